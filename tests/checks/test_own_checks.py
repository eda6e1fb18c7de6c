"""Checks that a front end asks for, as that of Python kernels does, and the code that they get."""

import re

import numpy as np
import pytest
from checks.support import MODES, rig_for
from runtime.support import set_arguments

from lanewise import runtime
from lanewise.compiler.cpu import pipeline
from lanewise.compiler.cpu.code import CpuTarget
from lanewise.compiler.dump import Dump
from lanewise.compiler.facts import Facts
from lanewise.compiler.faults import with_hidden_parameters
from lanewise.compiler.frontends import opencl_c
from lanewise.compiler.frontends.describe import describe
from lanewise.compiler.frontends.units import Unit
from lanewise.compiler.primitives import CHECK

SOURCE = """
kernel void k(global int *in, global int *out, int rows, int width) {
    int i = get_global_id(0), sum = 0;
    for (int j = 0; j < width; j++) {
        prefetch(in + i, rows);
        prefetch(in + j, width);
        sum += in[j * rows + i];
    }
    out[i] = sum;
}
"""
AVX2 = CpuTarget("x86_64-unknown-linux-gnu", "", "+avx2,+fma")


@pytest.fixture(scope="module")
def code(artefacts):
    """Each `prefetch(in + index, limit)` becomes a check, whose site is its number."""
    ir = opencl_c.build(SOURCE.encode(), "")[0].ir
    sites = iter(range(9))
    ir = re.sub(
        r"getelementptr .*, (i64 %\w+)(.*\n(?:.*\n){2})  call .*prefetch.*, (i64 %\w+)\).*",
        lambda m: f"add {m[1]}, 0{m[2]}  call void {CHECK}({m[1]}, {m[3]}, i64 {next(sites)})",
        ir,
    )
    return describe(Unit(f"{ir}\ndeclare void {CHECK}(i64, i64, i64)\n", False, False))


@pytest.mark.parametrize("mode", MODES)
def test_a_fault_is_taken_once(code, mode, monkeypatch):
    rig = rig_for(mode, monkeypatch)
    values = np.arange(100 * 300, dtype=np.int32)
    kernel = runtime.Kernel(runtime.Program(rig.context, code), "k")
    set_arguments(kernel, rig.buffer(values), out := rig.buffer([0] * 100), 100, 300)
    twin = kernel.clone()
    assert rig.queue.launch(kernel, (101,)).wait() == runtime.COMPLETE
    assert twin.take_fault() is None
    assert kernel.take_fault()[:4] == (0, 100, 100, (100, 0, 0))
    assert rig.queue.launch(kernel, (100,)).wait() == runtime.COMPLETE
    assert kernel.take_fault() is None
    assert (rig.read(out) == values.reshape(300, 100).sum(0)).all()
    assert kernel.ordinary == rig.context.unified


@pytest.mark.parametrize(("items", "left"), [(None, 1), ((100, 1, 1), 0)])
def test_checks_fold_or_leave_the_loop(code, items, left):
    rows = (16, np.int32(100).tobytes())
    facts = Facts(True, True, 31, True, global_size=items, constants=(rows,))
    plan, _ = pipeline.plan_kernel(with_hidden_parameters(code, False), "k", facts, AVX2, Dump("k"))
    kernel = plan.lowering.kernel
    blocks = [b for b in kernel.function.blocks for value in b.body if value.op == "check"]
    assert len(blocks) == left and not any(block in block.successors for block in blocks)
    assert kernel.is_tiled and kernel.unaliased == kernel.memory.separate
