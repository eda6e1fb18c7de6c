"""Hosts that bring another Python, another LLVM or another vendor, and hosts that are stopped."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hosts.support import PROGRAMS, assert_done, compile_host

from lanewise import built

OTHER_PYTHON = Path.home() / ".cache/lanewise-python/bin/python"
OCLGRIND = "/usr/lib/oclgrind/liboclgrind-rt-icd.so"  # It is built on LLVM 14.

FOREIGN_HOST = """
import ctypes, sys
assert str(sys.version_info.minor) != sys.argv[2]
ctypes.CDLL(sys.argv[1]).Java_Host_compute()
print("done")
"""
NEIGHBOURS = """
import ctypes, sys
import numpy as np, pyopencl as cl

def opencl(name, number):
    (platform,) = [each for each in cl.get_platforms() if each.name == name]
    queue = cl.CommandQueue(context := cl.Context(platform.get_devices()[:1]))
    source = f"kernel void k(global int *x) {{ x[get_global_id(0)] = {number}; }}"
    buffer, values = cl.Buffer(context, 0, 256), np.zeros(64, np.int32)
    cl.Program(context, source).build().k(queue, (64,), None, buffer)
    cl.enqueue_copy(queue, values, buffer)
    return values

def numba(number):
    import numba
    return numba.njit(lambda x: x + number, parallel=True)(np.zeros(64))

def llvm(number):
    library = ctypes.CDLL("libLLVM-22.so", ctypes.RTLD_GLOBAL)
    library.LLVMContextCreate.restype = ctypes.c_void_p
    library.LLVMContextDispose(ctypes.c_void_p(library.LLVMContextCreate()))
    return np.array(number)

for number, name in enumerate(sys.argv[1:] * 2, 1):
    values = globals()[name](number) if name in ("numba", "llvm") else opencl(name, number)
    assert (values == number).all(), name
print("done")
"""
# It spins until it is stopped, on the thread that waits or on a worker.
ENDLESS = """
import signal, sys, time
import numpy as np, pyopencl as cl
signal.signal(signal.SIGINT, getattr(signal, sys.argv[1]))
queue = cl.CommandQueue(context := cl.Context(cl.get_platforms()[0].get_devices()[:1]))
flags = np.zeros(2, np.int32)
buffer = cl.Buffer(context, cl.mem_flags.USE_HOST_PTR, hostbuf=flags)
source = "kernel void k(volatile global int *f) { while (!f[0]) f[1] = 1; }"
kernel = cl.Program(context, source).build().k
for _ in range(100):
    kernel(queue, (1,), None, buffer)
while not flags[1]:
    time.sleep(0.01)
print("running", flush=True)
exec(sys.argv[2])
"""


def test_a_python_of_another_version(artefacts, tmp_path):
    assert OTHER_PYTHON.exists(), "run .ci/install-python"
    library = compile_host("jni.c", tmp_path / "libhost.so", "-shared", "-fPIC")
    ours = str(sys.version_info.minor)
    assert_done(OTHER_PYTHON, "-c", FOREIGN_HOST, library, ours, XDG_CACHE_HOME=tmp_path)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("other", ["Oclgrind", "numba", "llvm"])
def test_another_llvm_in_the_process(artefacts, tmp_path, other, order):
    (tmp_path / "lanewise.icd").write_text(built.path("liblanewise.so"))
    if other == "Oclgrind":
        (tmp_path / "oclgrind.icd").write_text(OCLGRIND)
    names, folders = ["lanewise", other][::order], ["OCL_ICD_VENDORS", "XDG_CACHE_HOME"]
    assert_done(sys.executable, "-c", NEIGHBOURS, *names, **dict.fromkeys(folders, tmp_path))


@pytest.mark.parametrize(
    ("handler", "ending", "status"),
    [
        ("SIG_IGN", "sys.exit(3)", 3),
        ("SIG_DFL", "queue.finish()", -signal.SIGINT),
        ("default_int_handler", "time.sleep(600)", -signal.SIGINT),
    ],
)
def test_exit_and_ctrl_c_beside_an_endless_kernel(artefacts, handler, ending, status):
    command = [sys.executable, "-c", ENDLESS, handler, ending]
    pipes = dict.fromkeys(["stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, cwd=PROGRAMS, start_new_session=True, **pipes) as host:
        try:
            assert host.stdout.readline() == b"running\n"
            os.killpg(host.pid, signal.SIGINT)
            assert host.wait(120) == status, host.stderr.read()
        finally:
            host.kill()
