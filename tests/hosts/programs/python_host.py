"""A Python host. Its argument names the scenario, and it prints "done" when that has passed."""

import atexit
import ctypes
import gc
import os
import signal
import sys
import threading
import time
from contextlib import suppress

import numpy as np
import pyopencl as cl

from lanewise import built

context = cl.Context(cl.get_platforms()[0].get_devices())
queue = cl.CommandQueue(context)


def new_buffer():
    return cl.Buffer(context, cl.mem_flags.READ_WRITE, 4 << 20)


def compute(value=3, queue=queue):
    source = f"kernel void fill(global int *x) {{ x[get_global_id(0)] = {value}; }}"
    buffer, result = new_buffer(), np.empty(1 << 20, np.int32)
    cl.Program(context, source).build().fill(queue, result.shape, None, buffer)
    cl.enqueue_copy(queue, result, buffer)
    assert (result == value).all()


def release_while_unwinding():
    try:
        [new_buffer(), cl.UserEvent(context), 1 / 0]
    except ZeroDivisionError:
        compute()
    else:
        raise AssertionError("the exception was lost")


def signal_inside_a_call(number, expected):
    package = os.path.dirname(built.__file__)

    def raise_on_entry(frame, event, _):
        if event == "call" and frame.f_code.co_filename.startswith(package):
            sys.setprofile(None)
            signal.raise_signal(number)

    compute()
    for _ in range(20):
        try:
            try:
                sys.setprofile(raise_on_entry)
                [new_buffer()]
            except cl.Error:
                for _ in range(1000):  # Python delivers it at the next jump or call.
                    os.getpid()
        except expected:
            continue
        raise AssertionError(f"{expected.__name__} was lost")
    compute()


def ctrl_c():
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal_inside_a_call(signal.SIGINT, KeyboardInterrupt)


def exit_from_a_signal_handler():
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(3))
    signal_inside_a_call(signal.SIGTERM, SystemExit)


def ctrl_c_in_a_blocking_read():
    """The host frees the array once the call has failed, so nothing may write to it later."""
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    source = """kernel void k(volatile global int *x) {
        for (int i = 1; i <= 5000000; i++) *x = i;
    }"""
    slow, buffer, gate = cl.Program(context, source).build().k, new_buffer(), cl.UserEvent(context)
    cl.enqueue_fill_buffer(queue, buffer, np.int32(7), 0, 4)
    for waits in [gate], []:  # The read is held back, or is in the device's hands.
        result = np.zeros(1, np.int32)
        if not waits:
            slow(queue, (1,), None, buffer)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.2 if waits else 0.02)
            with suppress(cl.Error):
                cl.enqueue_copy(queue, result, buffer, wait_for=waits)
            while True:
                time.sleep(0.01)
        except KeyboardInterrupt:
            on_return = result[0]
        if waits:
            gate.set_status(cl.command_execution_status.COMPLETE)
        queue.finish()
        assert result[0] == on_return, (waits, result)


def finalisers_inside_calls():
    """The collector runs in the middle of our functions, and releases objects from there."""
    compute()
    gc.set_threshold(1, 1, 1000)
    for _ in range(100):
        cycle = [new_buffer(), cl.enqueue_marker(queue), cl.CommandQueue(context)]
        cycle.append(cycle)
        cl.enqueue_fill_buffer(queue, cycle[0], np.int32(1), 0, 4096)
        del cycle
        queue.finish()
    gc.set_threshold(700, 10, 10)
    compute()


def release_after_shutdown():
    """A C library in a Python process releases its objects after Python has gone."""
    driver = ctypes.CDLL(built.path("loader/libOpenCL.so.1"))
    register = ctypes.CDLL(None)["__cxa_atexit"]
    for function in (driver.clReleaseCommandQueue, driver.clFinish):
        register(function, ctypes.c_void_p(queue.int_ptr), None)
    sys.kept_to_the_end = new_buffer()
    compute()


def build_from_atexit():
    compute()
    atexit.register(lambda: (compute(4), print("done")))
    sys.exit()


def exit_beside_busy_threads():
    """They are mostly inside our functions, which PyOpenCL calls from C++ destructors too."""
    busy = threading.Semaphore(0)

    def work():
        while True:
            cl.UserEvent(context).set_status(cl.command_execution_status.COMPLETE)
            busy.release()

    for _ in range(8):
        threading.Thread(target=work, daemon=True).start()
    for _ in range(20000):
        busy.acquire()


def fork():
    compute()
    if (child := os.fork()) == 0:
        signal.alarm(60)
        compute()
        compute(5)
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
    compute(6)


globals()[sys.argv[1]]()
print("done")
