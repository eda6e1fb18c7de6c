"""Which facts are compiled for, on a device that reports what it was given."""

import struct
import uuid

import numpy as np
import pytest
from runtime.mock_device import MockDevice
from runtime.support import Rig, eventually, set_arguments

from lanewise import runtime
from lanewise.compiler.facts import Facts
from lanewise.runtime import variants

COLD = Facts(small_ids=True, span_bits=31)


class Bench(Rig):
    def __init__(self, cost, name="k", source=None):
        super().__init__(MockDevice(cost))
        unique = uuid.uuid4().int % 2**60  # So that no other test's variants are remembered.
        self.source = source or (
            f"kernel void {name}(global long *a, global long *b, int m, int n) {{ *a = {unique}; }}"
        )
        self.built = self.program(self.source)
        self.name = name
        self.variants = self.built.variants(self.device, name)
        self.a, self.b = self.buffer([0] * 512), self.buffer([0] * 512)

    def launch(self, m=1, n=2, items=64, group=8, buffers=None, offset=0):
        """The facts of the variant that ran, which must be true. Each launch has a new Kernel."""
        a, b = buffers or (self.a, self.b)
        kernel = set_arguments(runtime.Kernel(self.built, self.name), a, b, m, n)
        self.queue.launch(kernel, (items,), (group,), (offset,))
        eventually(lambda: not self.variants._compiling)
        facts, grid, block = self.device.launched[-1]
        assert facts.global_size in (None, grid.global_size)
        assert facts.local_size in (None, grid.local_size)
        assert not (facts.no_offset and offset) and not (facts.small_ids and offset > 2**31)
        assert all(block[at : at + len(known)] == known for at, known in facts.constants)
        assert not (facts.separate and a is b)
        return facts


def known(**values):
    return tuple(({"m": 16, "n": 20}[name], struct.pack("<i", v)) for name, v in values.items())


@pytest.fixture(autouse=True)
def default_mode(monkeypatch, artefacts):
    monkeypatch.delenv("LANEWISE_SPECIALISE", raising=False)


def test_one_cold_variant_serves_cheap_launches_of_any_shape():
    bench = Bench(cost=1)
    assert {bench.launch(m, items=8 * m, group=m) for m in range(1, 40)} == {COLD}
    assert bench.launch(offset=2**32) == Facts(span_bits=31)


def test_a_hot_kernel_gets_all_that_is_known_and_the_next_process_starts_with_it():
    bench = Bench(cost=10_000)
    assert bench.launch() == COLD
    hot = [bench.launch() for _ in range(10)][-1]
    assert hot == Facts(True, True, 31, True, (8, 1, 1), (64, 1, 1), (0, 1), known(m=1, n=2))
    assert bench.launch(buffers=(bench.b, bench.a)) == hot
    for change in {"m": 3}, {"group": 4}, {"offset": 1}, {"buffers": (bench.a, bench.a)}:
        assert bench.launch(**change) != hot
    assert Bench(0, source=bench.source).launch() == hot


def test_a_vast_launch_is_hot_at_once(monkeypatch):
    monkeypatch.setattr(variants, "VAST_ITEMS", 64)
    bench = Bench(cost=100_000)
    bench.launch()
    assert [facts.global_size for facts in bench.variants.hot] == [(64, 1, 1)]


def test_a_changing_argument_is_dropped():
    bench = Bench(cost=100_000)
    last = [bench.launch(n=step) for step in range(50)][-1]
    assert last.constants == known(m=1) and len(bench.variants.hot) == 1


def test_the_costly_level_of_a_reduction_gets_its_own_variant():
    bench = Bench(cost=1000)
    for _ in range(20):
        top, *_ = [bench.launch(n=items, items=items) for items in (2048, 64, 8)]
    assert top.global_size == (2048, 1, 1) and top.constants == known(m=1, n=2048)


def test_ever_changing_launches_stop_being_compiled():
    bench, choices = Bench(cost=1_000_000), np.random.default_rng(1)
    for _ in range(150):
        m, n, groups, group = map(int, choices.integers(1, 20, 4))
        buffers = bench.a, choices.choice([bench.a, bench.b])
        for _ in range(3):
            facts = bench.launch(m, n, groups * group, group, buffers, offset=m % 2)
    assert facts.hot and len(bench.variants.hot) <= variants.MAX_HOT


def test_overlap_decides_which_buffers_are_separate(monkeypatch):
    monkeypatch.setenv("LANEWISE_SPECIALISE", "always")
    host = np.zeros(512, np.uint8)
    for first, second, want in [(0, 128, (0, 1)), (128, 0, (0, 1)), (0, 127, ()), (127, 0, ())]:
        bench = Bench(cost=0)
        parts = [bench.a.part(at, 128) for at in (first, second)]
        assert bench.launch(buffers=parts).separate == want
        bench = Bench(cost=0)
        wrapped = [
            runtime.Memory.wrap(bench.context, host.ctypes.data + at, 128) for at in (first, second)
        ]
        assert bench.launch(buffers=wrapped).separate == want


def test_a_device_with_its_own_memory_is_promised_only_aligned_buffers(monkeypatch):
    monkeypatch.setenv("LANEWISE_SPECIALISE", "always")
    bench = Bench(cost=0)
    assert bench.launch(buffers=(bench.a.part(4, 64), bench.b.part(16, 64))).separate == (1,)


def test_pointers_that_a_kernel_could_load_are_not_separate(rig):
    shared, own = runtime.Memory.shared(rig.context, 64), rig.buffer([0])
    kernel = rig.kernel("kernel void k(global int *a, global int *b) {}", own)
    kernel.set_pointer(1, shared.address)
    assert kernel.plan(rig.device, (1,), None, None).facts.separate == (0,)
    kernel.set_pointer(1, 4096)
    facts = kernel.plan(rig.device, (1,), None, None).facts
    assert (facts.separate, facts.span_bits) == ((), 64)


def test_never_means_never(monkeypatch):
    monkeypatch.setenv("LANEWISE_SPECIALISE", "never")
    bench = Bench(cost=1_000_000)
    assert {bench.launch() for _ in range(10)} == {COLD}


def test_a_failed_hot_compile_leaves_the_cold_variant():
    bench = Bench(cost=1_000_000, name="never_hot")
    assert {bench.launch() for _ in range(10)} == {COLD}


def test_scalar_code_runs_where_the_back_end_aborts_on_vectors():
    assert Bench(cost=1, name="only_scalar").launch() == COLD._replace(scalar=True)


def test_queued_launches_move_to_the_hot_variant(rig):
    memory, gate = rig.buffer([0] * 1000), runtime.UserEvent(rig.context)
    kernel = rig.kernel(
        "kernel void k(global int *a, int n) { a[get_global_id(0)] += n; }", memory, 3
    )
    rig.queue.barrier([gate])
    for _ in range(100):
        rig.queue.launch(kernel, (1000,))
    plan = kernel.plan(rig.device, (1000,), None, None)
    eventually(lambda: not plan.next_review)
    gate.finish()
    assert (rig.read(memory) == 300).all()
    assert plan.dispatch.usage()[1] == 100
