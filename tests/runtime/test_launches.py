"""Kernels on the CPU device."""

import numpy as np
import pytest
from runtime.support import Rig, set_arguments

from lanewise import runtime
from lanewise.devices.cpu.dispatch import regroup

COUNT = """kernel void k(global int *a) {
    a[(get_global_id(2) - get_global_offset(2)) * get_global_size(1) * get_global_size(0)
      + (get_global_id(1) - get_global_offset(1)) * get_global_size(0)
      + get_global_id(0) - get_global_offset(0)] += %s;
}"""


@pytest.mark.parametrize("amount", ["1", "1 + get_local_id(0) / 5000"])
@pytest.mark.parametrize("threads", [1, 3])
def test_each_item_runs_once(cpu, threads, amount):
    rig = Rig(cpu.part(threads))
    kernel = rig.kernel(COUNT % amount, options="-cl-std=CL3.0")
    for items, group, offset in [
        ((0, 5), None, None),
        ((1,), None, None),
        ((100_003,), None, (7,)),
        ((1000,), (64,), None),
        ((4099, 19), (16, 4), (1, 2**40)),
        ((5, 7, 11), (2, 3, 4), None),
    ]:
        memory = rig.buffer(np.zeros(np.prod(items) + 1, np.int32))
        rig.queue.launch(set_arguments(kernel, memory), items, group, offset)
        assert list(rig.read(memory)) == [1] * np.prod(items) + [0]


def test_bad_launches_are_named(rig):
    kernel = rig.kernel("kernel void k(global int *a, local int *b) { *a = *b; }", None)
    with pytest.raises(runtime.ArgumentError, match=r"argument 1 \(b\)"):
        rig.queue.launch(kernel, (1,))
    kernel.set_local(1, 2**64 - 1)
    for error, *sizes in [
        (runtime.GroupSizeError, (10,), (3,)),
        (runtime.GroupSizeError, (10,), (0,)),
        (runtime.GroupSizeError, (128, 128), (128, 128)),
        (runtime.ItemSizeError, (8192,), (8192,)),
        (runtime.GlobalSizeError, (2**32, 2**32)),
        (runtime.OffsetError, (2,), None, (2**64 - 1,)),
        (runtime.OutOfResourcesError, (1,)),
    ]:
        with pytest.raises(error):
            rig.queue.launch(kernel, *sizes)


def test_local_arguments_do_not_overlap(rig):
    memory = rig.buffer([0] * 64)
    source = """kernel void k(global int *out, local int *a, local int *b) {
        size_t i = get_local_id(0);
        a[i] = i, b[i] = 100 * i;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[i] = a[63 - i] + b[63 - i];
    }"""
    kernel = rig.kernel(source, memory)
    for index, size in (2, 256), (1, 4), (1, 256):
        kernel.set_local(index, size)
    rig.queue.launch(kernel.clone(), (64,), (64,))
    assert list(rig.read(memory)) == [101 * (63 - i) for i in range(64)]


def test_private_memory_grows_and_has_a_limit(rig):
    source = """kernel void k(global int *a) {
        int big[SIZE];
        for (long i = 0; i < SIZE; i += 1024) big[i] = i;
        *a = big[*a];
    }"""
    memory = rig.buffer([4096])
    with pytest.raises(runtime.OutOfResourcesError, match="private memory"):
        rig.queue.launch(rig.kernel(source, memory, options="-DSIZE=(1L<<38)"), (1,))
    rig.queue.launch(rig.kernel(source, memory, options="-DSIZE=(1<<22)"), (1,))
    assert list(rig.read(memory)) == [4096]


def test_groups_that_wait_for_earlier_ones_finish(cpu):
    rig = Rig(cpu.part(2))
    source = """kernel void k(volatile global int *turn) {
        while (atomic_add(turn, 0) != get_group_id(0)) {}
        atomic_inc(turn);
    }"""
    memory = rig.buffer([0])
    rig.queue.launch(rig.kernel(source, memory), (200,), (1,))
    assert list(rig.read(memory)) == [200]


@pytest.mark.parametrize("options, want", [("", 2), ("-cl-denorms-are-zero", 0)])
def test_denormals_are_flushed_only_on_request(rig, options, want):
    memory = rig.buffer([1])
    kernel = rig.kernel("kernel void k(global float *a) { *a += *a; }", memory, options=options)
    rig.queue.launch(kernel, (1,))
    assert list(rig.read(memory)) == [want]
    assert np.float32(1e-45) * np.float32(2) > 0


def test_variables_belong_to_the_program(rig):
    source = """
        global int values[2] = {5, 6}; global int zero; global int *global chosen = &values[1];
        kernel void add() { *chosen += 10, zero++; }
        kernel void k(global int *out) { *out = values[1] + zero; }"""
    memory, results = rig.buffer([0]), []
    for additions in (2, 0):
        program = rig.program(source, "-cl-std=CL2.0")
        for _ in range(additions):
            rig.queue.launch(runtime.Kernel(program, "add"), (1,))
        rig.queue.launch(set_arguments(runtime.Kernel(program, "k"), memory), (1,))
        results += list(rig.read(memory))
    assert results == [28, 6]


def test_initializers_run_once_before_the_first_kernel(rig):
    source = """
        struct Counter { int n; Counter() : n(get_global_size(0) * 40) {} };
        global Counter counter;
        kernel void k(global int *out) { *out = ++counter.n; }"""
    memory = rig.buffer([0])
    kernel = rig.kernel(source, memory, options="-cl-std=CLC++")
    rig.queue.launch(kernel, (1,))
    rig.queue.launch(kernel, (1,))
    assert list(rig.read(memory)) == [42]


def test_printed_text_is_out_when_the_event_completes(rig, capfd):
    kernel = rig.kernel('kernel void k(int n) { printf("<%d>", n); }')
    for n in range(30):
        event = rig.queue.launch(set_arguments(kernel, n), (1,))
    event.wait()
    assert capfd.readouterr().out == "".join(f"<{n}>" for n in range(30))


def test_chosen_local_sizes(cpu):
    sizes = [(1024, 1, 1), (1000, 1, 1), (4099, 6, 1), (16, 64, 2), (2160, 1, 1)]
    want = [(256, 1, 1), (250, 1, 1), (1, 6, 1), (16, 16, 1), (240, 1, 1)]
    assert [cpu.local_size(size) for size in sizes] == want


def test_regrouping_makes_rows_and_enough_of_them():
    assert regroup((2048, 2048, 1), (16, 8, 1), 2) == (2048, 8, 1)
    assert regroup((1 << 24, 1, 1), (64, 1, 1), 2) == (4096, 1, 1)
    assert regroup((4096, 1, 1), (64, 1, 1), 2) == (128, 1, 1)
    assert regroup((3, 2, 1), (16, 8, 1), 2) == (3, 2, 1)
