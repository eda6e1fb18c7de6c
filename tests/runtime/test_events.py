import gc
import random
import threading

import numpy as np
import pytest
from runtime.mock_device import MockDevice
from runtime.support import Rig, eventually, set_arguments

from lanewise import runtime
from lanewise.runtime import COMPLETE, FAILED, QUEUED, RUNNING, SUBMITTED, UserEvent

STEP = "kernel void k(global uint *a, int n) { size_t i = get_global_id(0); a[i] = a[i] * 3 + n; }"
BLOCKER = "kernel void k(volatile global int *flag) { while (!*flag) {} }"


class Blocker:
    """A command that stays in flight until `open`."""

    def __init__(self, rig, queue):
        self.flag = np.zeros(1, np.int32)
        memory = runtime.Memory.wrap(rig.context, self.flag.ctypes.data, 4)
        self.event = queue.launch(rig.kernel(BLOCKER, memory), (1,))

    def open(self):
        self.flag[0] = 1


def test_a_user_event_holds_back_an_in_order_queue(rig):
    memory, gate = rig.buffer([1]), UserEvent(rig.context)
    kernel = rig.kernel(STEP, memory, 1)
    first = rig.queue.launch(kernel, (1,), waits=[gate])
    second = rig.queue.launch(set_arguments(kernel, memory, 2), (1,))
    set_arguments(kernel, memory, 100)
    assert (gate.status(), first.status(), second.status()) == (SUBMITTED, QUEUED, QUEUED)
    threading.Timer(0.01, gate.finish).start()
    assert second.wait() == first.status() == COMPLETE
    assert list(rig.read(memory)) == [14]
    assert not gate.finish(-5) and gate.status() == COMPLETE


def test_out_of_order_commands_pass_held_ones_but_not_barriers(rig):
    queue, memory, gate = rig.new_queue(in_order=False), rig.buffer([0]), UserEvent(rig.context)
    held = queue.fill(memory, 0, b"\1", 1, [gate])
    marker = queue.marker()
    assert queue.fill(memory, 0, b"\2", 2).wait() == COMPLETE
    queue.barrier()
    late = queue.fill(memory, 1, b"\3", 1)
    assert held.status() == marker.status() == late.status() == QUEUED
    gate.finish()
    queue.finish()
    assert marker.status() == COMPLETE and list(rig.read(memory)) == [0x0301]


def test_failure_spreads_along_waits_only(rig):
    memory, gate, seen = rig.buffer([0]), UserEvent(rig.context), []
    first = rig.queue.fill(memory, 0, b"\1", 1, [gate])
    second = rig.new_queue().fill(memory, 1, b"\1", 1, [first])
    second.add_callback(COMPLETE, seen.append)
    unrelated = rig.queue.fill(memory, 2, b"\1", 1)
    gate.finish(-42)
    assert (gate.wait(), first.wait(), second.wait(), unrelated.wait()) == (-42, FAILED, FAILED, 0)
    assert isinstance(second.error, runtime.DependencyError)
    assert list(rig.read(memory)) == [0x010000]
    eventually(lambda: seen == [FAILED])


def test_a_device_fault_fails_its_event():
    rig = Rig(MockDevice())
    gate = UserEvent(rig.context)
    event = rig.queue.launch(rig.kernel(STEP, None, 1), (1,), waits=[gate])
    gate.finish()
    assert event.wait() == FAILED and "null pointer" in str(event.error)


def test_callbacks_come_in_order_without_the_host_asking(rig):
    gate, seen = UserEvent(rig.context), []
    blocker = Blocker(rig, rig.queue)
    event = rig.queue.marker([gate])
    for status in (COMPLETE, SUBMITTED, RUNNING):
        event.add_callback(status, seen.append)
    gate.finish()
    eventually(lambda: seen == [SUBMITTED])
    blocker.open()
    eventually(lambda: seen == [SUBMITTED, RUNNING, COMPLETE])
    event.add_callback(RUNNING, seen.append)
    assert seen[3:] == [RUNNING]


def test_events_cross_queues_and_devices(cpu):
    part = cpu.part(1)
    rig = Rig(cpu, part)
    memory, blocker = rig.buffer([0, 0]), Blocker(rig, rig.queue)
    same = rig.new_queue().fill(memory, 0, b"\1", 1, [blocker.event])
    other = rig.new_queue(part).copy(memory, 4, memory, 0, 4, [same])
    assert same.status() > COMPLETE and other.status() == QUEUED
    assert list(rig.read(memory, queue=rig.new_queue())) == [0, 0]
    blocker.open()
    assert other.wait() == COMPLETE and list(rig.read(memory)) == [1, 1]


def test_a_host_function_takes_its_turn(rig):
    host = np.zeros(1, np.int32)
    memory, blocker = runtime.Memory.wrap(rig.context, host.ctypes.data, 4), Blocker(rig, rig.queue)
    kernel = rig.kernel(STEP, memory, 1)
    rig.queue.launch(kernel, (1,))
    rig.queue.call(lambda: np.multiply(host, 10, out=host), [memory])
    rig.queue.launch(kernel, (1,))
    blocker.open()
    assert rig.queue.call(lambda: 1 / 0).wait() == FAILED
    assert host[0] == 31


def test_times_are_ordered(rig):
    queue, memory = rig.new_queue(timed=True), rig.buffer([0] * 100_000)
    kernel = rig.kernel(STEP, memory, 1)
    events = []
    for size in [1, 100_000] * 20:
        events += [queue.launch(kernel, (size,)), queue.marker(), queue.fill(memory, 0, b"x", size)]
    queue.finish()
    for event in events:
        assert 0 < event.queued_ns <= event.submitted_ns <= event.started_ns <= event.ended_ns
    times = [time for event in events for time in (event.started_ns, event.ended_ns)]
    assert times == sorted(times)


def test_commands_outlive_all_that_the_host_dropped(cpu):
    rig, host = Rig(cpu), np.zeros(1000, np.int32)
    blocker = Blocker(rig, rig.queue)
    memory = rig.buffer([2] * 1000)
    rig.queue.launch(rig.kernel(STEP, memory, 1), (1000,))
    rig.queue.copy(None, host.ctypes.data, memory, 0, host.nbytes)
    del rig, memory, blocker.event
    gc.collect()
    blocker.open()
    eventually(lambda: (host == 7).all())


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_many_hosts_share_a_pool(cpu, threads):
    rig, wrong = Rig(cpu.part(threads)), []
    program = rig.program(STEP)

    def host(seed):
        choices, want = random.Random(seed), np.zeros(50_000, np.uint32)
        memory, queues = rig.buffer(want), [rig.new_queue(), rig.new_queue(in_order=False)]
        kernel, event = runtime.Kernel(program, "k"), rig.queue.marker()
        for step in range(500):
            size = choices.choice([1, 33, 1000, 50_000])
            set_arguments(kernel, memory, step)
            event = choices.choice(queues).launch(kernel, (size,), waits=[event])
            want[:size] = want[:size] * 3 + step
            if choices.random() < 0.2:
                event.wait()
        event.wait()
        wrong.append(not np.array_equal(rig.read(memory, np.uint32, queues[0]), want))

    hosts = [threading.Thread(target=host, args=(seed,)) for seed in range(3)]
    for thread in hosts:
        thread.start()
    for thread in hosts:
        thread.join()
    assert wrong == [False] * 3


def test_independent_queues_run_side_by_side(cpu):
    rig = Rig(cpu.part(3))
    first, second = Blocker(rig, rig.new_queue()), Blocker(rig, rig.new_queue())
    memory = rig.buffer([1] * 100_000)
    kernel = rig.kernel(STEP, memory, 1)
    assert rig.queue.launch(kernel, (100_000,)).wait() == COMPLETE
    joined = rig.queue.launch(kernel, (100_000,), waits=[first.event, second.event])
    second.open()
    assert second.event.wait() == COMPLETE and joined.status() > COMPLETE
    first.open()
    assert (rig.read(memory) == 13).all()
