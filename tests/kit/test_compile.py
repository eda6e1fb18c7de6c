"""`lanewise compile`, and its binaries where no compiler is installed."""

import json
import platform
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from commands import output

import lanewise
from lanewise.compiler.frontends import binary

SOURCE = """// Déjà vu.
#include "façtor.h"
global int calls;
kernel void scale(global float *data) {
    if (get_global_id(0) == get_global_offset(0)) calls++;
    data[get_global_id(0) - get_global_offset(0)] *= FACTOR + EXTRA;
}
kernel void count(global float *data) { data[0] = calls + (half)data[0]; }
kernel void narrow(global half *data) { data[0] *= data[1]; }
"""
HOST = """
import importlib.util, json, sys, numpy as np, pyopencl as cl

def attempt(device, content):
    context = cl.Context([device])
    queue, data = cl.CommandQueue(context), np.arange(4, dtype=np.float32)
    try:
        program = cl._cl._Program(context, *content)
        program._build(b"", None)
    except cl.Error as error:
        return error.code
    assert program.get_info(cl.program_info.BINARIES) == content[1]
    buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=data)
    for name, items, offset in ("scale", 4, 0), ("scale", 4, 1 << 40), ("count", 1, 0):
        kernel = cl.Kernel(program, name)
        kernel.set_arg(0, buffer)
        cl.enqueue_nd_range_kernel(queue, kernel, (items,), None, (offset,))
    cl.enqueue_copy(queue, data, buffer)
    return data.tolist()

assert not any(map(importlib.util.find_spec, ("ziglang", "llvmlite")))
print(json.dumps([
    [device.compiler_available, device.linker_available, attempt(device, ["kernel void k() {}"])]
    + [attempt(device, ([device], [open(name, "rb").read()])) for name in sys.argv[1:]]
    for device in cl.get_platforms()[0].get_devices()
]))
"""
RIGHT = [2, 9, 18, 27]
NO_COMPILER, INVALID_BINARY = -3, -42


@pytest.fixture
def build(tmp_path, invoke):
    folder = tmp_path / "my 'sourcés'"
    (folder / "the headers").mkdir(parents=True)
    (folder / "the headers/façtor.h").write_text("#define FACTOR 2\n")

    def build(*options, source=None, out="out"):
        (file := folder / "kérnel.cl").write_bytes(SOURCE.encode() if source is None else source)
        usual = "-D", "EXTRA=(3 - 2)", file, f"-I{folder}/the headers", "-cl-std=CL3.0"
        return invoke("compile", *usual, *options, "-o", tmp_path / out)

    return build


def test_binaries_run_without_a_compiler(build, tmp_path):
    ours, theirs = (
        ("x86-64", "aarch64") if platform.machine() == "x86_64" else ("aarch64", "x86-64")
    )
    files = {"host": ["host"], "both": [theirs, "riscv64", ours], "foreign": [theirs, "riscv64-v"]}
    for name, targets in files.items():
        assert build(*(f"--target={each}" for each in targets), out=name).exit_code == 0
    portable = binary.load((tmp_path / "host").read_bytes())._replace(prebuilt=(), origin=b"")
    (tmp_path / "portable").write_bytes(binary.dump(portable._replace(digest="portable")))

    venv.create(tmp_path / "bare", symlinks=True)
    site = tmp_path / f"bare/lib/python3.{sys.version_info.minor}/site-packages"
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if (
            not entry.name.startswith(("ziglang", "llvmlite", "lanewise"))
            and entry.suffix != ".pth"
        ):
            (site / entry.name).symlink_to(entry)
    shutil.copytree(Path(lanewise.__file__).parent, site / "lanewise", copy_function=shutil.copy)
    (site / "lanewise/_built/python").unlink(missing_ok=True)  # It names a Python that has both.
    command = tmp_path / "bare/bin/python", "-c", HOST, *files, "portable"
    variables = {"LANEWISE_DEVICES": "cpu,riscv", "LANEWISE_SPECIALISE": "always"}
    variables["OCL_ICD_VENDORS"] = site / "lanewise/_built/liblanewise.so"
    printed = output(*command, cwd=tmp_path, LANEWISE_NO_CACHE=1, PYTHONPATH=None, **variables)
    assert json.loads(printed) == [
        [0, 0, NO_COMPILER, RIGHT, RIGHT, INVALID_BINARY, INVALID_BINARY],
        [0, 0, NO_COMPILER, INVALID_BINARY, RIGHT, INVALID_BINARY, INVALID_BINARY],
    ]


def test_a_binary_for_another_target_is_compiled_again(build, tmp_path, context, queue):
    import numpy as np
    import pyopencl as cl

    build("--target", "riscv64")
    program = cl.Program(context, context.devices, [(tmp_path / "out").read_bytes()]).build()
    buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=(data := np.float32([5])))
    program.scale(queue, (1,), None, buffer)
    cl.enqueue_copy(queue, data, buffer)
    assert data[0] == 15


def test_a_cpu_takes_only_code_whose_instructions_it_has():
    from lanewise.devices.cpu.device import backend_for, devices

    (cpu,) = devices()
    cpu.backend = cpu.backend._replace(target=("", "x86_64", "old", "", "sse2 sse4_2 popcnt avx"))
    taken = [cpu.accepts(backend_for(name)) for name in ("x86-64", "x86-64-v3", "aarch64")]
    assert taken == [True, False, False]


def test_crlf_and_a_bom_change_nothing(build, tmp_path):
    build("--emit", "object", out="clean")
    build("--emit", "object", source=SOURCE.replace("\n", "\r\n").encode("utf-8-sig"))
    assert (tmp_path / "out").read_bytes() == (tmp_path / "clean").read_bytes()


@pytest.mark.parametrize(
    ("target", "form", "wanted"),
    [
        ("x86-64", "asm", b"lanewise_entry_narrow:"),
        ("x86-64-v3", "asm", b"%ymm"),
        ("aarch64", "ir", b'target triple = "aarch64'),
        ("riscv64", "object", b"\x01\x00\xf3\x00"),  # Relocatable, for RISC-V.
    ],
)
def test_each_form(target, form, wanted, build, tmp_path, invoke):
    assert f"\n{target} " in invoke("compile", "--list-targets").stdout
    assert build("--target", target, "--emit", form).exit_code == 0
    assert wanted in (tmp_path / "out").read_bytes()


@pytest.mark.parametrize(
    ("options", "source", "reason"),
    [
        ((), b"kernel void k() { oops; }", "undeclared identifier 'oops'"),
        (("-cl-nonsense",), b"", "unknown build option"),
        (("--target", "z80"), b"", "no target 'z80'"),
        (("second.cl",), b"", "one file"),
        (("--target=host", "--target=aarch64", "--emit=asm"), b"", "one target"),
    ],
)
def test_a_failure_leaves_the_output_untouched(options, source, reason, build, tmp_path):
    (tmp_path / "out").write_text("precious")
    result = build(*options, source=source)
    assert result.exit_code != 0
    assert reason in result.stderr
    assert [file.read_text() for file in tmp_path.iterdir() if file.is_file()] == ["precious"]


def test_files_that_cannot_be_used(build, tmp_path, invoke):
    assert "cannot write" in build(out="no/such/folder").stderr
    assert "is the input" in build(out="my 'sourcés'/kérnel.cl").stderr
    assert "cannot read" in invoke("compile", tmp_path / "absent.cl", "-o", tmp_path / "out").stderr


def test_the_output_keeps_its_mode(build, tmp_path):
    (tmp_path / "out").touch(0o600)
    assert build().exit_code == 0
    assert (tmp_path / "out").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", ["/dev/stdout", "-"])
def test_stdout_keeps_what_else_the_shell_sends_there(name, artefacts, tmp_path):
    (tmp_path / "k.cl").write_text("kernel void k(global int *x) { *x = 1; }")
    script = '{ echo before; "$@"; echo after; } >log'
    command = sys.executable, "-m", "lanewise", "compile", "k.cl", "--emit=asm", "-o", name
    subprocess.run(("sh", "-c", script, "sh", *command), cwd=tmp_path, check=True)
    first, *assembly, last = (tmp_path / "log").read_text().splitlines()
    assert (first, last) == ("before", "after")
    assert any(line.startswith("lanewise_entry_k:") for line in assembly)
