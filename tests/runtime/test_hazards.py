"""Launches that meet another thread, an interruption, or what was remembered of earlier ones."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from runtime.mock_device import MockDevice
from runtime.support import Rig, eventually, set_arguments

from lanewise import runtime
from lanewise.devices.cpu import stream
from lanewise.runtime import variants

ADD = "kernel void k(global int *a, int n) { a[get_global_id(0)] += n; }"


def test_a_launch_on_another_device_cannot_swap_the_variant(artefacts, monkeypatch):
    first, second = MockDevice(), MockDevice()
    rig = Rig(first, second)
    kernel = rig.kernel(ADD, rig.buffer([0]), 1)
    check = kernel._check_arguments

    def switch_threads():
        monkeypatch.undo()
        check()
        other.append(kernel.plan(second, (1,), None, None))

    other = []
    monkeypatch.setattr(kernel, "_check_arguments", switch_threads)
    assert kernel.plan(first, (1,), None, None) is not other[0]


def test_a_repeated_launch_sees_every_change(rig):
    a, b = rig.buffer([0] * 4), rig.buffer([0] * 4)
    kernel = rig.kernel(ADD, a, 1)

    def twice(*sizes):
        for _ in range(2):
            rig.queue.launch(kernel, *sizes)

    for _ in range(5):
        twice((1,))
    twice((2,))
    twice((2,), None, (2,))
    set_arguments(kernel, a, 100)
    twice((2,), None, (2,))
    kernel.set_buffer(0, b)
    twice((2,), None, (2,))
    assert [*rig.read(a), *rig.read(b)] == [12, 2, 202, 202, 0, 0, 200, 200]
    with pytest.raises(runtime.GroupSizeError):
        twice((2,), (0,), (2,))
    b.release()
    with pytest.raises(runtime.ArgumentError):
        twice((2,), None, (2,))


def test_a_kept_plan_serves_only_the_values_that_it_assumes(rig, monkeypatch):
    monkeypatch.setenv("LANEWISE_SPECIALISE", "always")
    memory = rig.buffer([0])
    kernel, amounts = rig.kernel(ADD), [1, 1, 1, 20, 20, 1, *range(300, 310), 1]
    for n in amounts:
        rig.queue.launch(set_arguments(kernel, memory, n), (1,))
    assert rig.read(memory)[0] == sum(amounts)


def test_a_plan_that_was_crowded_out_still_gets_hot(artefacts, monkeypatch):
    monkeypatch.delenv("LANEWISE_SPECIALISE", raising=False)
    monkeypatch.setenv("LANEWISE_NO_CACHE", "1")
    monkeypatch.setattr(variants, "MAX_PLANS", 8)
    rig = Rig(MockDevice(cost=1))
    kernel = rig.kernel(ADD, rig.buffer([0] * 4))
    for n in range(9):  # The fifth value empties the table of plans, but not the list of cold ones.
        rig.queue.launch(set_arguments(kernel, kernel._memory[0], n), (1 + n,))
    rig.device.cost = 10**9
    for _ in range(10):
        rig.queue.launch(kernel, (8,))
    eventually(lambda: not kernel.program.variants(rig.device, "k")._compiling)
    rig.queue.launch(kernel, (8,))
    assert rig.device.launched[-1][0].hot


@pytest.mark.parametrize("timed", [False, True])
def test_an_interrupted_enqueue_leaves_nothing_running(rig, monkeypatch, timed):
    def interrupted(*arguments):
        monkeypatch.undo()
        stream._launch(*arguments)
        raise KeyboardInterrupt

    host = np.zeros(1, np.int32)
    source = "kernel void k(volatile global int *a) { for (int i = 0; i < 9999999; i++) ++*a; }"
    kernel = rig.kernel(source, runtime.Memory.wrap(rig.context, host.ctypes.data, 4))
    monkeypatch.setattr(stream, "_launch", interrupted)
    with pytest.raises(KeyboardInterrupt):
        rig.new_queue(timed=timed).launch(kernel, (1,))
    assert host[0] == 9999999


def test_a_kernel_that_is_slow_at_times_stays_out_of_the_enqueue_call(rig, monkeypatch):
    monkeypatch.setenv("LANEWISE_SPECIALISE", "never")
    source = """kernel void k(global uint *a, int n) {
        uint x = *a;
        for (int i = 0; i < n; i++) x = x * x + i;
        *a = x;
    }"""
    memory = rig.buffer([0])
    kernel = rig.kernel(source)

    def is_queued(n):
        event = rig.queue.launch(set_arguments(kernel, memory, n), (1,))
        event.wait()
        return bool(event.completion)

    is_queued(1_000_000)
    for _ in range(5):
        is_queued(0)
        assert is_queued(1_000_000)


def test_threads_that_share_a_queue_never_overlap_their_commands(rig):
    """Mostly tiny launches run in the enqueue call, where one that is slow must still go alone."""
    source = """kernel void k(global uint *a, int n) {
        uint count = a[0], x = a[1];
        for (int i = 0; i < n; i++) x = x * x + i;
        a[1] = x;
        a[0] = count + 1 + (x == 0x12345678);
    }"""
    memory = rig.buffer([0, 0])
    program = rig.program(source)

    def host(seed):
        kernel = runtime.Kernel(program, "k")
        for step in range(1, 601):
            n = step % 7 if (step + seed) % 50 else 300_000
            rig.queue.launch(set_arguments(kernel, memory, n), (1,)).wait()

    with ThreadPoolExecutor(3) as hosts:
        list(hosts.map(host, (0, 17, 34)))
    assert rig.read(memory)[0] == 1800
