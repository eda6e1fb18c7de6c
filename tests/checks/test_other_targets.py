"""Checked code for GPUs is made without one, and the command reports through OpenCL."""

import sys

import pytest
from checks.test_checked_mode import FAULTS, PRELUDE
from commands import LANEWISE, run

from lanewise.compiler.facts import Facts
from lanewise.compiler.faults import with_hidden_parameters
from lanewise.compiler.frontends import opencl_c
from lanewise.compiler.gpu import amdgpu, nvptx, pipeline

pytestmark = pytest.mark.usefixtures("artefacts")

HOST = """
import numpy as np, pyopencl as cl
context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue, buffer = cl.CommandQueue(context), cl.Buffer(context, 0, 400)
source = "kernel void fill(global float *x) {\\n x[get_global_id(0)] = 1; }"
kernel = cl.Program(context, source).build().fill
assert kernel.num_args == 1
for items in 100, 101:
    event = kernel(queue, (items,), None, buffer)
    queue.finish()
    print(event.command_execution_status)
"""


@pytest.mark.parametrize("hot", [False, True])
@pytest.mark.parametrize("chip", [90, "gfx90a", "gfx1100"])
def test_every_kind_of_check_compiles_for_gpus(chip, hot):
    lines = (line if line.startswith("local ") else f"{{ {line} }}" for line, _ in FAULTS.values())
    source = PRELUDE + "\n".join(lines) + "}"
    program = with_hidden_parameters(opencl_c.build(source.encode(), "-cl-std=CL3.0")[0], True)
    target = nvptx.target(chip) if chip == 90 else amdgpu.target(chip)
    facts = {"k": Facts(hot, True, 31, local_size=(64, 1, 1) if hot else None)}
    assembly = pipeline.export(program, facts, target, "assembly").decode()
    assert ("exch.b32" if chip == 90 else "atomic_swap") in assembly


def test_the_command_reports_and_fails_although_the_host_succeeds(tmp_path):
    (log := tmp_path / "mine.log").write_text("an earlier report\n")
    command = *LANEWISE, "run", "--only", "--check", "--", sys.executable, "-c", HOST
    result = run(*command, LANEWISE_CHECK_LOG=log)
    assert log.read_text().splitlines() == ["an earlier report", result.stderr.splitlines()[0]]
    assert result.stderr.endswith("1 fault was found\n")
    assert (result.returncode, result.stdout) == (1, "0\n-5\n")
    assert result.stderr.splitlines()[0] == (
        "lanewise: kernel fill, line 2: work-item (100) writes index 100 of argument 0 (x), "
        "whose indices are 0 to 99 (4 bytes at offset 400 in an allocation of 400)"
    )
