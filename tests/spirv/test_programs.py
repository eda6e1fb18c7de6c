"""Whole programs: SYCL ones compiled by DPC++, and modules given to the command line."""

import os
import subprocess
import sys
from pathlib import Path

import pyopencl as cl
import pytest
from spirv.assembly import assemble, module

DPCPP = Path.home() / ".cache" / "lanewise-dpcpp"
SOURCES = Path(__file__).parent / "sycl"
CHECKS = {"vector_add": 2, "usm": 4, "features": 9}

pytestmark = pytest.mark.usefixtures("artefacts")


def lanewise(*arguments, **environment):
    command = [sys.executable, "-m", "lanewise", *map(str, arguments)]
    done = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.mark.parametrize("name", CHECKS)
def test_sycl_runs_unchanged_on_each_device(name, tmp_path):
    assert DPCPP.exists(), "run .ci/install-dpcpp"
    compiler = ["micromamba", "run", "-p", DPCPP.resolve(), "icpx", "-fsycl", "-w"]
    subprocess.run([*compiler, SOURCES / f"{name}.cpp", "-o", tmp_path / name], check=True)
    for device, options in (("cpu", []), ("riscv", ["--trace"])):
        environment = {"LANEWISE_DEVICES": device, "LD_LIBRARY_PATH": str(DPCPP / "lib")}
        done = lanewise("run", "--only", *options, "--", tmp_path / name, **environment)
        assert done.stdout.count(": right\n") == CHECKS[name]
    assert all(f"riscv: {step}(" in done.stderr for step in ("allocate", "argument", "launch"))


def test_the_command_line_takes_modules(context, tmp_path):
    body = "%to = OpInBoundsPtrAccessChain %gint %out %id\nOpStore %to %i"
    (tmp_path / "k.spv").write_bytes(assemble(module(body)))
    assert "store: contiguous" in lanewise("explain", tmp_path / "k.spv").stdout
    lanewise("compile", tmp_path / "k.spv", "-o", tmp_path / "k.bin")
    program = cl.Program(context, context.devices, [(tmp_path / "k.bin").read_bytes()]).build()
    assert program.kernel_names == "k"
