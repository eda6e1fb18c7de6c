"""Threads that make random calls on shared queues, each checking its buffers against NumPy.

Any command may first be tried with one argument spoilt: that must be refused, and do nothing.
"""

import ctypes
import faulthandler
import random
import struct
import threading
import time
import traceback
from collections import Counter

import numpy as np
from opencl.binding import RefusedError, World, callback, words

from lanewise.api.opencl import constants as cl
from lanewise.api.opencl.entry_points import LIBRARY
from soak.leaks import SOURCE, all_devices

_PATIENCE = 120  # Seconds without a step, before the run counts as hung.
_QUERIES = {"Context": 0x1080, "CommandQueue": 0x1090, "MemObject": 0x1100, "Kernel": 0x1190}
_BROKEN = cl.OUT_OF_RESOURCES, cl.OUT_OF_HOST_MEMORY  # What an internal error looks like.
_WITHOUT_HANDLES = ("clGetPlatform", "clGetDeviceIDs", "clUnloadCompiler")


class Handle(int):
    """An argument that can be spoilt with another object's handle."""


class Bytes(int):
    """An offset or size, which can be spoilt by making it vast."""


class Common(World):
    def __init__(self, api):
        super().__init__(api, all_devices(api))
        self.queues = [
            api.CreateCommandQueue(self.context, device, flags)
            for device in self.devices
            for flags in range(4)
        ]
        self.adders = self.built(SOURCE)
        self.sampler = api.CreateSampler(self.context, 0, cl.ADDRESS_CLAMP, cl.FILTER_NEAREST)
        self.stranger = World(api)
        self.strange_event = self.stranger.user_event(cl.COMPLETE)
        self.called = Counter()
        self.count_call = callback(lambda event, status, key: self.called.update([key]))


class Host:
    """Each command waits for the one before, so that any queue will do."""

    def __init__(self, common, seed):
        self.common, self.api, self.seed = common, common.api, seed
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.kernel = self.api.CreateKernel(common.adders, b"add")
        self.last = common.user_event(cl.COMPLETE)
        self.buffers = {}  # What each should hold.
        self.kept = []  # Memory that commands may still be reading.
        self.callbacks = 0
        self.create()

    def step(self):
        steps = {
            self.launch: 10,
            self.write: 3,
            self.fill: 3,
            self.copy: 3,
            self.read: 3,
            self.map: 2,
            self.through_image: 1,
            self.replay: 1,
            self.gate: 3,
            self.create: 2,
            self.watch: 1,
            self.query: 2,
            self.call_with_nothing: 2,
            self.rebuild: 0.2,
            self.migrate: 1,
        }
        self.random.choices(list(steps), steps.values())[0]()

    def finish(self):
        for buffer in list(self.buffers):
            self.read(buffer)
            self.api.ReleaseMemObject(buffer)
        self.common.await_callbacks()
        assert self.common.called[self.seed] == self.callbacks

    def pick(self):
        """A buffer, what a range of it should hold, and that range in bytes."""
        buffer, model = self.random.choice(list(self.buffers.items()))
        start = self.random.randrange(len(model))
        count = self.random.randint(1, len(model) - start)
        return Handle(buffer), model[start : start + count], Bytes(4 * start), Bytes(4 * count)

    def refused(self, name, *arguments):
        try:
            getattr(self.api, name)(*arguments)
        except RefusedError as refusal:
            assert refusal.code not in _BROKEN, (name, arguments, self.common.messages[-3:])
        else:
            raise AssertionError(f"{name} accepted {arguments}")

    def spoil(self, name, arguments):
        common, choose = self.common, self.random.choice
        places = [i for i, each in enumerate(arguments) if isinstance(each, Handle | Bytes)]
        spoilt, place = [*arguments, 1, [self.last], 0], choose([*places, -2])
        if place == -2:
            spoilt[place] = choose([0, [0], [common.sampler], [common.strange_event]])
        elif isinstance(spoilt[place], Handle):
            spoilt[place] = choose([0, 8, 2**64 - 8, common.sampler, common.stranger.context])
        else:
            spoilt[place] = choose([2**31, 2**32, 2**63, 2**64 - 4])
        self.refused(name, *spoilt)

    def enqueue(self, name, *arguments, queue=None, also=()):
        arguments = Handle(queue or self.random.choice(self.common.queues)), *arguments
        if self.random.random() < 0.3:
            self.spoil(name, arguments)
        done = words(0)
        result = getattr(self.api, name)(*arguments, 1 + len(also), [self.last, *also], done)
        self.follow(done)
        return result

    def follow(self, done):
        self.api.ReleaseEvent(self.last)
        self.last = int(done[0])

    def create(self):
        if len(self.buffers) > 3:  # Commands on it may be in flight.
            self.api.ReleaseMemObject(buffer := self.random.choice(list(self.buffers)))
            del self.buffers[buffer]
        count = self.random.choices([64, 1000, 40_000, 1_100_000], [20, 20, 5, 0.3])[0]
        model = self.numbers.integers(0, 2**32, count, np.uint32)
        self.buffers[self.common.upload(model)] = model

    def aim(self):
        """Set the kernel's arguments. Returns its offset and size, and the model's update."""
        buffer, model, start, size = self.pick()
        number = self.random.choice([1, 7, self.random.getrandbits(32)])
        self.refused("SetKernelArg", self.kernel, self.random.choice([0, 1, 2]), 3, b"123")
        self.api.SetKernelArg(self.kernel, 0, 8, [buffer])
        self.api.SetKernelArg(self.kernel, 1, 4, struct.pack("I", number))
        return [start // 4], [size // 4], lambda: np.add(model, np.uint32(number), out=model)

    def launch(self, also=()):
        offset, size, update = self.aim()
        self.enqueue("EnqueueNDRangeKernel", Handle(self.kernel), 1, offset, size, 0, also=also)
        update()

    def replay(self):
        offset, size, update = self.aim()
        commands = self.api.CreateCommandBufferKHR(1, [self.random.choice(self.common.queues)], 0)
        self.api.CommandNDRangeKernelKHR(commands, 0, 0, self.kernel, 1, offset, size, *[0] * 5)
        self.api.FinalizeCommandBufferKHR(commands)
        for _ in range(2):
            self.api.EnqueueCommandBufferKHR(0, 0, commands, 1, [self.last], done := words(0))
            self.follow(done)
            update()
        self.api.ReleaseCommandBufferKHR(commands)

    def write(self):
        buffer, model, start, size = self.pick()
        model[:] = values = self.numbers.integers(0, 2**32, len(model), np.uint32)
        self.kept.append(values)
        self.enqueue("EnqueueWriteBuffer", buffer, self.random.random() < 0.3, start, size, values)

    def fill(self):
        buffer, model, start, size = self.pick()
        model[:] = self.random.getrandbits(32)
        self.enqueue("EnqueueFillBuffer", buffer, model[:1].tobytes(), 4, start, size)

    def copy(self):
        (source, values, start, size), (target, model, to, room) = self.pick(), self.pick()
        if source != target:
            size = min(size, room)
            self.enqueue("EnqueueCopyBuffer", source, target, start, to, size)
            model[: size // 4] = values[: size // 4]

    def read(self, buffer=None):
        buffer = buffer or self.pick()[0]
        found = np.zeros_like(self.buffers[buffer])
        self.enqueue("EnqueueReadBuffer", Handle(buffer), 1, Bytes(0), Bytes(found.nbytes), found)
        assert (found == self.buffers[buffer]).all()
        self.kept.clear()

    def map(self):
        buffer, model, start, size = self.pick()
        flags = cl.MAP_READ | cl.MAP_WRITE
        address = self.enqueue("EnqueueMapBuffer", buffer, 1, flags, start, size)
        found = np.ctypeslib.as_array((ctypes.c_uint32 * len(model)).from_address(address))
        assert (found == model).all()
        found[:] = model[:] = ~model
        self.enqueue("EnqueueUnmapMemObject", buffer, address)

    def through_image(self):
        source, target, image = self.pick()[0], self.pick()[0], Handle(self.common.image())
        self.enqueue("EnqueueCopyBufferToImage", source, image, Bytes(0), [0, 0, 0], [8, 8, 1])
        self.enqueue("EnqueueCopyImageToBuffer", image, target, [0, 0, 0], [8, 8, 1], Bytes(0))
        self.api.ReleaseMemObject(image)
        self.buffers[target][:64] = self.buffers[source][:64]

    def migrate(self):
        self.enqueue("EnqueueMigrateMemObjects", 1, [self.pick()[0]], self.random.randrange(2))

    def gate(self):
        """Hold a launch. If the gate fails, the launch must not run."""
        common, gate = self.common, self.common.user_event()
        if self.random.random() < 0.5:
            self.launch(also=[gate])
            self.api.SetUserEventStatus(gate, cl.COMPLETE)
        else:
            device, (offset, size, _) = self.random.choice(common.devices), self.aim()
            queue, done = self.api.CreateCommandQueue(common.context, device, 0), words(0)
            self.api.EnqueueNDRangeKernel(queue, self.kernel, 1, offset, size, 0, 1, [gate], done)
            self.api.ReleaseCommandQueue(queue)
            self.api.SetUserEventStatus(gate, -1)
            self.refused("WaitForEvents", 1, done)
            self.api.ReleaseEvent(done[0])
        self.refused("SetUserEventStatus", gate, cl.COMPLETE)
        self.api.ReleaseEvent(gate)

    def watch(self):
        self.api.SetEventCallback(self.last, cl.COMPLETE, self.common.count_call, self.seed)
        self.callbacks += 1
        if self.random.random() < 0.3:
            self.api.Finish(self.random.choice(self.common.queues))

    def query(self):
        kind, first = self.random.choice(list(_QUERIES.items()))
        objects = self.common.context, self.common.queues[0], self.pick()[0], self.kernel
        handle = objects[list(_QUERIES).index(kind)]
        getattr(self.api, f"Retain{kind}")(handle)
        assert self.api.info(kind, handle, first + self.random.randrange(2))
        self.refused(f"Get{kind}Info", handle, first + 0x4000, 8, words(0), 0)
        self.refused(f"Get{kind}Info", handle, first, 1, words(0), 0)
        getattr(self.api, f"Release{kind}")(handle)
        del self.common.messages[:-10]

    def call_with_nothing(self):
        """Any entry point, with no handle or a wrong one, and zero for all else."""
        entry = self.random.choice(LIBRARY.entries)
        has_status = entry.result == "status" or entry.arguments.endswith("e")
        if has_status and not entry.name.startswith(_WITHOUT_HANDLES):
            arguments = [0] * len(entry.arguments.removesuffix("e"))
            if entry.arguments[0] == "p" and not entry.name.startswith("clCreateContext"):
                arguments[0] = self.random.choice([0, 8, 2**64 - 8])
            self.refused(entry.name.removeprefix("cl"), *arguments)

    def rebuild(self):
        program = self.common.program(SOURCE)
        self.refused("CreateKernel", program, b"add")
        self.refused("BuildProgram", program, 0, 0, b"-no-such-option", 0, 0)
        self.api.BuildProgram(program, 0, 0, b"-DN=%d" % self.random.randrange(3), 0, 0)
        self.api.ReleaseKernel(self.kernel)
        self.kernel = self.api.CreateKernel(program, b"add")
        self.api.ReleaseProgram(program)


def run(api, threads, seed, seconds, most_steps):
    """The number of steps made, and what went wrong."""
    common, errors, steps = Common(api), [], Counter()
    deadline = time.monotonic() + seconds

    def work(own_seed):
        try:
            host = Host(common, own_seed)
            while not errors and steps[own_seed] < most_steps and time.monotonic() < deadline:
                host.step()
                steps[own_seed] += 1
            host.finish()
        except Exception:
            errors.append(f"the thread with seed {own_seed}: {traceback.format_exc()}")

    seeds = range(seed * threads, (seed + 1) * threads)
    hosts = [threading.Thread(target=work, args=[each]) for each in seeds]
    for host in hosts:
        host.start()
    seen = dict.fromkeys(seeds, -1)
    while alive := [each for each, host in zip(seeds, hosts, strict=True) if host.is_alive()]:
        if all(steps[each] > seen[each] for each in alive):
            seen = {each: steps[each] for each in seeds}
            faulthandler.dump_traceback_later(_PATIENCE, exit=True)
        hosts[seeds.index(alive[0])].join(1)
    faulthandler.cancel_dump_traceback_later()
    return steps.total(), errors
