"""Makes, uses and releases each kind of object again and again, and sees what the process keeps."""

import ctypes
import gc
import os
import struct
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from opencl.binding import World, callback, words

from lanewise.api.opencl import constants as cl

SOURCE = b"kernel void add(global uint *data, uint n) { data[get_global_id(0)] += n; }"
NO_WAITS = 0, 0, 0
_WARM_UP = 600  # Enough to fill every pool and table that has a limit.


class _Heap(ctypes.Structure):
    _fields_ = [("fields", ctypes.c_size_t * 10)]


_mallinfo = ctypes.CDLL(None).mallinfo2
_mallinfo.restype = _Heap


class Usage(NamedTuple):
    objects: int
    heap_bytes: int
    resident_bytes: int
    mappings: int
    files: int

    @classmethod
    def now(cls):
        gc.collect()
        heap = _mallinfo().fields
        return cls(
            sys.getallocatedblocks(),
            heap[4] + heap[7],  # Mapped, and in use in arenas.
            int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE"),
            Path("/proc/self/maps").read_text().count("\n"),
            len(os.listdir("/proc/self/fd")),
        )

    def is_leak(self, count):
        """Of a growth. Pools may grow a little, but not by an object or a word for each cycle."""
        slack = Usage(min(count // 2, 5000), 1 << 20, 16 << 20, 100, 8)
        return any(grown > allowed for grown, allowed in zip(self, slack, strict=True))


def all_devices(api):
    found, count = np.zeros(16, np.uint64), np.zeros(1, np.uint32)
    api.GetDeviceIDs(api.platform, cl.DEVICE_TYPE_ALL, len(found), found, count)
    return found[: count[0]].tolist()


class Cycles(World):
    """Each method named in KINDS is one cycle."""

    def __init__(self, api):
        super().__init__(api, all_devices(api)[-1:])
        self.data = self.buffer(1 << 18)
        self.adder = self.api.CreateKernel(program := self.built(SOURCE), b"add")
        self.shared_program = program
        self.ignore = callback(lambda: None)
        self.set_arguments(self.adder, self.data, 1)

    def set_arguments(self, kernel, buffer, number):
        self.api.SetKernelArg(kernel, 0, 8, [buffer])
        self.api.SetKernelArg(kernel, 1, 4, struct.pack("I", number))

    def run(self, kernel, items=4, queue=None, event=0):
        self.api.EnqueueNDRangeKernel(queue or self.queue, kernel, 1, 0, [items], 0, 0, 0, event)

    def launch(self, number):
        self.api.SetKernelArg(self.adder, 1, 4, struct.pack("I", number))
        self.run(self.adder, 1 << 16 if number % 64 == 0 else 1 + number % 300)

    def contexts(self, number):
        context = self.api.CreateContext(0, 1, self.devices, 0, 0)
        self.api.SetContextDestructorCallback(context, self.ignore, 0)
        self.api.ReleaseContext(context)

    def queues(self, number):
        """They are abandoned with a command in flight."""
        queue = self.api.CreateCommandQueue(self.context, self.device, number % 4)
        self.run(self.adder, 1 << 16, queue)
        self.api.ReleaseCommandQueue(queue)
        if number % 16 == 0:  # Without a wait of its own, this would outrun the device.
            self.run(self.adder, 1 << 16)
            self.api.Finish(self.queue)

    def buffers(self, number):
        buffer = self.buffer(2 << 20 if number % 100 == 0 else 256 + number % 5000)
        part = self.part(buffer, 128, 64)
        if number % 8 == 0:
            self.api.SetMemObjectDestructorCallback(buffer, self.ignore, 0)
        self.api.EnqueueFillBuffer(self.queue, part, b"1234", 4, 0, 64, *NO_WAITS)
        address = self.api.EnqueueMapBuffer(self.queue, buffer, 1, cl.MAP_READ, 0, 8, *NO_WAITS)
        self.api.EnqueueUnmapMemObject(self.queue, buffer, address, *NO_WAITS)
        self.api.ReleaseMemObject(buffer)
        self.api.ReleaseMemObject(part)

    def images(self, number):
        image = self.image()
        self.api.EnqueueFillImage(self.queue, image, bytes(16), [0, 0, 0], [8, 8, 1], *NO_WAITS)
        self.api.ReleaseMemObject(image)

    def samplers(self, number):
        sampler = self.api.CreateSampler(self.context, 0, cl.ADDRESS_CLAMP, cl.FILTER_NEAREST)
        self.api.ReleaseSampler(sampler)

    def programs(self, number):
        kernel = self.api.CreateKernel(program := self.built(SOURCE), b"add")
        self.set_arguments(kernel, self.data, 1)
        self.run(kernel)
        self.api.ReleaseProgram(program)
        self.api.ReleaseKernel(kernel)

    def kernels(self, number):
        kernel = self.api.CreateKernel(self.shared_program, b"add")
        self.set_arguments(kernel, self.data, number)
        self.run(twin := self.api.CloneKernel(kernel))
        self.api.ReleaseKernel(kernel)
        self.api.ReleaseKernel(twin)

    def events(self, number):
        gate, done = self.user_event(), words(0)
        self.api.EnqueueMarkerWithWaitList(self.queue, 1, [gate], done)
        if number % 8 == 0:
            self.api.SetEventCallback(done[0], cl.COMPLETE, self.ignore, 0)
        self.api.SetUserEventStatus(gate, -(number % 2))
        self.api.ReleaseEvent(gate)
        self.api.ReleaseEvent(done[0])

    def shared_memory(self, number):
        address = self.api.DeviceMemAllocINTEL(self.context, self.device, 0, 4096, 0)
        self.api.MemFreeINTEL(self.context, address)
        if self.api.number("Device", self.device, cl.DEVICE_SVM_CAPABILITIES):
            address = self.api.SVMAlloc(self.context, cl.MEM_READ_WRITE, 4096, 0)
            self.api.EnqueueSVMMemFill(self.queue, address, b"1", 1, 4096, *NO_WAITS)
            self.api.SVMFree(self.context, address)

    def command_buffers(self, number):
        commands = self.api.CreateCommandBufferKHR(1, [self.queue], 0)
        self.api.CommandNDRangeKernelKHR(commands, 0, 0, self.adder, 1, 0, [4], 0, 0, 0, 0, 0)
        self.api.FinalizeCommandBufferKHR(commands)
        self.api.EnqueueCommandBufferKHR(0, 0, commands, *NO_WAITS)
        self.api.ReleaseCommandBufferKHR(commands)

    def sub_devices(self, number):
        if self.api.number("Device", self.device, cl.DEVICE_PARTITION_MAX_SUB_DEVICES):
            scheme = [cl.DEVICE_PARTITION_BY_COUNTS, 1, 0, 0]
            self.api.CreateSubDevices(self.device, scheme, 1, part := words(0), 0)
            context = self.api.CreateContext(0, 1, part, 0, 0)
            queue = self.api.CreateCommandQueue(context, part[0], 0)
            buffer = self.api.CreateBuffer(context, 0, 1 << 18, 0)
            self.api.EnqueueFillBuffer(queue, buffer, b"1", 1, 0, 1 << 18, *NO_WAITS)
            self.api.Finish(queue)
            self.api.ReleaseMemObject(buffer)
            self.api.ReleaseCommandQueue(queue)
            self.api.ReleaseContext(context)
            self.api.ReleaseDevice(part[0])


KINDS = (
    *("launch", "contexts", "queues", "buffers", "images", "samplers", "programs", "kernels"),
    *("events", "shared_memory", "command_buffers", "sub_devices"),
)


def measure(api, kind, count):
    """How much the process grows in `count` cycles."""
    world = Cycles(api)
    cycle, usages = getattr(world, kind), []
    start = max(_WARM_UP * (8 if kind == "events" else 1), count // 10)
    for numbers in range(start), range(start, start + count):
        for number in numbers:
            cycle(number)
            if number % 256 == 0:
                api.Finish(world.queue)
        api.Finish(world.queue)
        usages.append(Usage.now())
    return Usage(*(after - before for before, after in zip(*usages, strict=True)))
