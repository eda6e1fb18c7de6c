"""A kernel as plain data, with its expected results, and how to run that through PyOpenCL."""

import ctypes
import mmap
import re
from typing import NamedTuple

import numpy as np

from fuzz import tree as t
from fuzz.source import KERNEL_NAME, spell_kernel

UNTOUCHED = 0xA5  # Fills the rest of a buffer's pages.
PROT_NONE = 0


class Failure(NamedTuple):
    kind: str  # "build", "launch", "wrong", "crash" or "hang".
    detail: str


class Launch(NamedTuple):
    source: str
    options: str
    grid: t.Grid
    arguments: dict  # By name: ("value", number), ("local", bytes) or ("buffer", seed).
    before: dict  # Arrays by seed.
    after: dict


def _dtype(type):
    if isinstance(type, t.Aggregate):
        return np.dtype([(f"m{n}", _dtype(m)) for n, m in enumerate(type.members)], align=True)
    return np.dtype(f"{'f' if type.real else 'i' if type.signed else 'u'}{type.bits // 8}")


def prepare(kernel, buffers):
    """`buffers` is the reference's result."""
    arguments, before, after = {}, {}, {}
    for parameter in kernel.parameters:
        type, name, value = parameter.variable.type, parameter.variable.name, parameter.value
        if not isinstance(type, t.Pointer):
            arguments[name] = ("value", np.array(value, _dtype(type))[()])
        elif type.space == "local":
            arguments[name] = ("local", value * _dtype(type.target).itemsize)
        else:
            arguments[name] = ("buffer", value)
            buffer, dtype = buffers[value], _dtype(type.target)
            before[value] = np.array(buffer.pattern, dtype).take(range(buffer.length), mode="wrap")
            after[value] = before[value].copy()
            after[value][list(buffer.written)] = np.array(list(buffer.written.values()), dtype)
    options = "-w -cl-fp32-correctly-rounded-divide-sqrt"
    source = spell_kernel(kernel)
    if not kernel.grid.uniform or re.search("generic|(work|sub)_group_", source):
        options += " -cl-std=CL3.0"
    return Launch(source, options, kernel.grid, arguments, before, after)


class _Fenced:
    """A copy of an array that lies against a page which cannot be touched, at one end."""

    def __init__(self, array, at_end):
        page = mmap.PAGESIZE
        room = -(-array.nbytes // page) * page
        pages = np.frombuffer(mmap.mmap(-1, room + 2 * page), np.uint8)
        for fence in (pages[:page], pages[-page:]):
            address, size = ctypes.c_void_p(fence.ctypes.data), ctypes.c_size_t(page)
            assert ctypes.CDLL(None).mprotect(address, size, PROT_NONE) == 0
        inside = pages[page:-page]
        inside[:] = UNTOUCHED
        first, second = np.split(inside, [room - array.nbytes if at_end else array.nbytes])
        self.slack, used = (first, second) if at_end else (second, first)
        self.array = used.view(array.dtype)
        self.array[:] = array


def _difference(name, actual, expected):
    for field in expected.dtype.names or [None]:
        got, wanted = (actual[field], expected[field]) if field else (actual, expected)
        wrong = np.flatnonzero((got != wanted) & ((got == got) | (wanted == wanted)))
        if wrong.size:
            place = f"{name}[{wrong[0]}]{'.' + field if field else ''}"
            return (
                f"{place} is {got[wrong[0]]}, not {wanted[wrong[0]]}; "
                f"{wrong.size} of {got.size} are wrong: {wrong[:12].tolist()}"
            )
    return None


class Device:
    def __init__(self, platform):
        import pyopencl as cl  # Not before the process has its settings.

        self.cl = cl
        named = [each for each in cl.get_platforms() if platform.lower() in each.name.lower()]
        if not named:
            raise LookupError(f"no OpenCL platform is called {platform!r}")
        self.context = cl.Context(named[0].get_devices()[:1])
        self.queue = cl.CommandQueue(self.context)

    def check(self, launch):
        """Returns a Failure or None. Buffers are the platform's own, then fenced at either end."""
        try:
            program = self.cl.Program(self.context, launch.source).build(launch.options)
        except self.cl.Error as error:
            return Failure("build", str(error))
        try:
            kernel = self.cl.Kernel(program, KERNEL_NAME)
            for fence in (None, "end", "start"):
                if difference := self._run(kernel, launch, fence):
                    return Failure("wrong", difference)
        except self.cl.Error as error:
            return Failure("launch", str(error))
        return None

    def _run(self, kernel, launch, fence):
        cl, grid = self.cl, launch.grid
        hosts = {seed: _Fenced(array, fence == "end") for seed, array in launch.before.items()}
        flags = cl.mem_flags.USE_HOST_PTR if fence else cl.mem_flags.COPY_HOST_PTR
        buffers = {
            seed: cl.Buffer(self.context, flags, hostbuf=host.array) for seed, host in hosts.items()
        }
        make = {"value": lambda value: value, "local": cl.LocalMemory, "buffer": buffers.get}
        for position, (kind, value) in enumerate(launch.arguments.values()):
            kernel.set_arg(position, make[kind](value))
        offset = grid.offset if any(grid.offset) else None
        cl.enqueue_nd_range_kernel(self.queue, kernel, grid.size, grid.group, offset).wait()
        for name, (kind, seed) in launch.arguments.items():
            if kind == "buffer":
                actual = np.empty_like(launch.after[seed])
                cl.enqueue_copy(self.queue, actual, buffers[seed])
                if difference := _difference(name, actual, launch.after[seed]):
                    return difference
                if (hosts[seed].slack != UNTOUCHED).any():
                    return f"memory beside {name} was written"
        return None
