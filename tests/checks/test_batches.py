"""On a GPU, a loop that keeps its checks runs in batches, whose loads overlap."""

import numpy as np
import pytest
from checks.support import rig_for
from runtime.support import set_arguments

from lanewise import runtime
from lanewise.compiler.checks.unrolling import batch_checked_loops
from lanewise.compiler.dump import Dump
from lanewise.compiler.facts import Facts
from lanewise.compiler.faults import with_hidden_parameters
from lanewise.compiler.frontends import opencl_c
from lanewise.compiler.gpu import nvptx, pipeline
from lanewise.compiler.ir.flow import Flow

pytestmark = pytest.mark.usefixtures("artefacts")

SOURCE = """kernel void k(global int *picks, global int *x, global int *out, int n) {{
    int i = get_global_id(0), sum = 0;
    for (int j = 0; j < i % n; j++) {}
    out[i] = sum;
}}"""
GATHER = "sum = 3 * sum + x[picks[j]];"
UNROLLING_TILING = "6"


@pytest.mark.parametrize(
    ("body", "loads"),
    [
        (GATHER, [0, 4, 4]),
        ("sum = x[sum];", None),
        ("x[picks[j]] = j;", None),
        ("{ if (!picks[j]) break; sum++; }", None),
    ],
)
def test_only_independent_reads_are_batched(body, loads):
    program = with_hidden_parameters(opencl_c.build(SOURCE.format(body).encode(), "")[0], True)
    facts = Facts(True, True, 31, True)
    kernel, _ = pipeline.read_kernel(program, "k", facts, nvptx.target(90), Dump("k"))
    assert batch_checked_loops(kernel.function) == bool(loads)
    if loads:
        (twin,) = (loop for loop in Flow(kernel.function).loops if len(loop.blocks) > 1)
        assert [sum(v.op == "load" for v in block.body) for block in twin.blocks] == loads


def test_results_and_reports_are_those_of_the_plain_loop(monkeypatch):
    monkeypatch.setenv("LANEWISE_CHECK", "1")
    monkeypatch.setenv("LANEWISE_TILING", UNROLLING_TILING)
    rig, x = rig_for("always", monkeypatch), np.arange(50, dtype=np.int32) * 7
    kernel, out = rig.kernel(SOURCE.format(GATHER)), rig.buffer([0] * 256)

    def launch(picks):
        set_arguments(kernel, rig.buffer(picks), rig.buffer(x), out, 15)
        (event := rig.queue.launch(kernel, (256,))).wait()
        return event

    picks = np.random.default_rng(0).integers(0, 50, 14, np.int32)
    assert launch(picks).status() == runtime.COMPLETE
    sums = [sum(3**p * int(x[j]) for p, j in enumerate(picks[:n][::-1])) for n in range(15)]
    assert rig.read(out).tolist() == [sums[i % 15] for i in range(256)]
    assert "reads index 6 of argument 0" in str(launch(picks[:6]).error)
    for place in range(14):
        wild = np.r_[picks[:place], 2**30 + np.arange(place, 14)].astype(np.int32)
        assert f"reads index {2**30 + place} of argument 1" in str(launch(wild).error)
