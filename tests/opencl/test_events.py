"""The order of commands, callbacks, profiling, and calls from threads and finalisers."""

import ctypes
import gc
import struct
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyopencl
from numpy.testing import assert_array_equal
from opencl.binding import callback, words

from lanewise.api.opencl import constants as cl

NOW = 0, 0, 0  # No wait list and no event.


def fill(api, queue, buffer, value, *waits):
    pattern, event = struct.pack("i", value), words(0)
    api.EnqueueFillBuffer(queue, buffer, pattern, 4, 0, 4, len(waits), [*waits] or 0, event)
    return int(event[0])


def status_callback(seen):
    types = ctypes.c_uint64, ctypes.c_int32, ctypes.c_uint64
    return callback(lambda event, status, _: seen.append((event, status)), *types)


def test_in_order_queue_waits_behind_a_user_event(api, world):
    buffer, gate = world.buffer(4), world.user_event()
    first, second = fill(api, world.queue, buffer, 1, gate), fill(api, world.queue, buffer, 2)
    assert min(world.status(first), world.status(second)) > cl.RUNNING
    api.SetUserEventStatus(gate, cl.COMPLETE)
    assert world.download(buffer)[0] == 2
    assert world.status(first) == cl.COMPLETE


def test_out_of_order_queue_overtakes_until_a_barrier(api, world):
    flags = cl.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
    queue = api.CreateCommandQueue(world.context, world.device, flags)
    buffer, gate = world.buffer(4), world.user_event()
    held = fill(api, queue, buffer, 1, gate)
    api.WaitForEvents(1, [fill(api, queue, buffer, 2)])
    api.EnqueueBarrier(queue)
    last = fill(api, queue, buffer, 3)
    assert min(world.status(held), world.status(last)) > cl.RUNNING
    api.SetUserEventStatus(gate, cl.COMPLETE)
    api.Finish(queue)
    assert world.download(buffer)[0] == 3


def test_callbacks_outlive_a_released_event_and_queue(api, world):
    seen, buffer, gate = [], world.buffer(4), world.user_event()
    queue = api.CreateCommandQueue(world.context, world.device, 0)
    event, note = fill(api, queue, buffer, 9, gate), status_callback(seen)
    for status in cl.COMPLETE, cl.SUBMITTED, cl.RUNNING:
        api.SetEventCallback(event, status, note, 0)
    api.ReleaseEvent(event)
    api.ReleaseCommandQueue(queue)
    api.SetUserEventStatus(gate, cl.COMPLETE)
    world.await_callbacks()
    assert seen == [(event, cl.SUBMITTED), (event, cl.RUNNING), (event, cl.COMPLETE)]
    assert world.download(buffer)[0] == 9


def test_failed_user_event_fails_only_its_dependants(api, world):
    seen, buffer, gate = [], world.upload(np.int32([5])), world.user_event()
    event, note = fill(api, world.queue, buffer, 1, gate), status_callback(seen)
    api.SetEventCallback(event, cl.COMPLETE, note, 0)
    api.SetUserEventStatus(gate, -99)
    world.await_callbacks()
    assert seen == [(event, cl.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)]
    assert world.status(gate) == -99
    assert world.download(buffer)[0] == 5


def test_profiling_times_lie_between_readings_of_the_timer(api, world):
    api.SetCommandQueueProperty(world.queue, cl.QUEUE_PROFILING_ENABLE, 1, old := words(7))
    assert old[0] == 0
    kernel, before, after, event = world.scaler(world.buffer(), 2), words(0), words(0), words(0)
    api.GetDeviceAndHostTimer(world.device, before, words(0))
    api.EnqueueNDRangeKernel(world.queue, kernel, 1, 0, [64], 0, 0, 0, event)
    api.WaitForEvents(1, event)
    api.GetHostTimer(world.device, after)
    names = range(cl.PROFILING_COMMAND_QUEUED, cl.PROFILING_COMMAND_COMPLETE + 1)
    times = [before[0], *(api.number("EventProfiling", event[0], name) for name in names), after[0]]
    assert times == sorted(times)
    assert api.number("Event", event[0], cl.EVENT_COMMAND_TYPE) == cl.COMMAND_NDRANGE_KERNEL


def test_native_kernel_gets_a_copy_of_its_arguments(api, world):
    def store(block):
        value, address = struct.unpack("2Q", ctypes.string_at(block, 16))
        ctypes.c_int32.from_address(address).value = value

    buffer, gate, function = world.buffer(4), world.user_event(), callback(store)
    block = words(77, buffer)
    places = [block.ctypes.data + 8]
    api.EnqueueNativeKernel(world.queue, function, block, 16, 1, [buffer], places, 1, [gate], 0)
    block[0] = 0
    api.SetUserEventStatus(gate, cl.COMPLETE)
    assert world.download(buffer)[0] == 77


def test_threads_share_a_queue_and_a_program(api, world):
    program = world.built()

    def work(factor):
        kernel, event = api.CreateKernel(program, b"scale"), words(0)
        api.SetKernelArg(kernel, 1, 4, struct.pack("i", factor))
        for _ in range(100):
            buffer = world.upload(np.arange(32, dtype=np.int32))
            api.SetKernelArg(kernel, 0, 8, [buffer])
            api.EnqueueNDRangeKernel(world.queue, kernel, 1, 0, [32], 0, 0, 0, event)
            api.ReleaseEvent(event[0])
            assert_array_equal(world.download(buffer), np.arange(32) * factor)
            api.ReleaseMemObject(buffer)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(work, range(6)))
    finally:
        sys.setswitchinterval(interval)
    assert world.messages == []


def test_finalisers_may_release_objects_during_any_call(context, queue):
    thresholds = gc.get_threshold()
    gc.set_threshold(3)
    try:
        for value in range(300):
            gate, got = pyopencl.UserEvent(context), np.zeros(4, np.int32)
            buffer = pyopencl.Buffer(context, 0, 16)
            event = pyopencl.enqueue_fill_buffer(queue, buffer, np.int32(value), 0, 16, [gate])
            garbage = [buffer, event, gate]
            garbage.append(garbage)
            gate.set_status(0)
            pyopencl.enqueue_copy(queue, got, buffer)
            assert_array_equal(got, value)
    finally:
        gc.set_threshold(*thresholds)
