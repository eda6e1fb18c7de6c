"""Short ways to drive the runtime."""

import struct
import sys
import textwrap
import time
from pathlib import Path

import numpy as np
from commands import run

from lanewise import runtime
from lanewise.compiler.frontends import opencl_c


class Rig:
    def __init__(self, *devices):
        self.context = runtime.Context(devices)
        self.device = devices[0]
        self.queue = self.new_queue()

    def new_queue(self, device=None, **options):
        return runtime.Queue(self.context, device or self.device, **options)

    def program(self, source, options=""):
        return runtime.Program(self.context, opencl_c.build(source.encode(), options)[0])

    def kernel(self, source, *arguments, options=""):
        program = self.program(source, options)
        return set_arguments(runtime.Kernel(program, "k"), *arguments)

    def buffer(self, values):
        array = np.ascontiguousarray(values, dtype=getattr(values, "dtype", np.int32))
        return runtime.Memory.allocate(self.context, array.nbytes, array.ctypes.data)

    def read(self, memory, dtype=np.int32, queue=None):
        array = np.empty(memory.size, np.uint8)
        assert (queue or self.queue).copy(
            None, array.ctypes.data, memory, 0, memory.size
        ).wait() == 0
        return array.view(dtype)


def set_arguments(kernel, *arguments):
    for index, argument in enumerate(arguments):
        if isinstance(argument, int):
            kernel.set_value(index, struct.pack("<i", argument))
        else:
            kernel.set_buffer(index, argument)
    return kernel


def eventually(condition):
    """Wait for another thread. The limit only turns a hang into a failure."""
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def has_ended(pid):
    try:
        return "zombie" in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return True


def run_script(body):
    """The output of a fresh process in which `rig` is on the CPU."""
    prelude = f"""
        import os, sys
        sys.path.insert(0, {str(Path(__file__).parents[1])!r})
        from lanewise import runtime
        from runtime.support import *
        rig = Rig(runtime.survey().devices[0])
    """
    done = run(sys.executable, "-c", textwrap.dedent(prelude) + textwrap.dedent(body))
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout
