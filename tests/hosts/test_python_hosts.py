"""Programs in Python, whose interpreter the library has to share."""

import sys
import venv

import pytest
from commands import output
from hosts.support import PROGRAMS, assert_done, compile_host

from lanewise import built


@pytest.mark.parametrize(
    "scenario",
    [
        "release_while_unwinding",
        "ctrl_c",
        "exit_from_a_signal_handler",
        "finalisers_inside_calls",
        "release_after_shutdown",
        "build_from_atexit",
        "exit_beside_busy_threads",
        "fork",
    ],
)
def test_pyopencl_host(artefacts, scenario):
    assert_done(sys.executable, PROGRAMS / "python_host.py", scenario)


def test_an_interrupted_read_leaves_the_array_alone(artefacts):
    script = PROGRAMS / "python_host.py"
    assert_done(sys.executable, script, "ctrl_c_in_a_blocking_read", LANEWISE_DEVICES="riscv")


FOREIGN_HOST = """
import ctypes, importlib.util, sys
assert not importlib.util.find_spec("typer")
ctypes.CDLL(sys.argv[1]).Java_Host_compute()
assert not importlib.util.find_spec("typer"), "only our own packages are lent"
print("done")
"""


def test_a_python_that_lacks_lanewise(artefacts, tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)
    (tmp_path / "lanewise").mkdir()  # As in the folder above a clone.
    library = compile_host("jni.c", tmp_path / "libhost.so", "-shared", "-fPIC")
    python = tmp_path / "bare/bin/python"
    assert_done(python, "-c", FOREIGN_HOST, library, cwd=tmp_path, XDG_CACHE_HOME=tmp_path)


def test_launching_imports_nothing_heavy(artefacts):
    """Once the cache is warm, that is."""
    script = """
import ctypes, sys
from array import array
from lanewise.cli.client import Client, Session
client = Client()
session = Session(client, client.devices()[0], "kernel void k(global int *x) { *x = 7; }")
values = array("i", [0])
buffer = session.buffer(values)
session.run(session.kernel("k", buffer), [1])
session.read(buffer, values)
print(values[0], *sorted({"typer", "rich", "llvmlite", "numpy"} & set(sys.modules)))
"""
    output(sys.executable, "-c", script)
    assert output(sys.executable, "-c", script) == "7\n"


def test_builtins_refuse_bad_arguments(artefacts):
    pool = built.module("pool")
    function = next(value for value in vars(pool).values() if isinstance(value, type(len)))
    with pytest.raises(TypeError, match="arguments, got 17"):
        function(*range(17))


def test_a_python_built_for_an_old_glibc(artefacts, tmp_path):
    """As conda's is."""
    script = "import os, runpy; del os.memfd_create; runpy.run_path('python_host.py')"
    assert_done(sys.executable, "-c", script, "compute", cwd=PROGRAMS, XDG_CACHE_HOME=tmp_path)
