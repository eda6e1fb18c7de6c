"""A GPU's streams, events and pinned memory, which are slow to make and so are used again."""

import os
from collections.abc import Iterator
from ctypes import byref, c_float
from time import monotonic_ns
from typing import NamedTuple

from lanewise import threads
from lanewise.devices import host_memory
from lanewise.devices.interface import DeviceError
from lanewise.devices.nvidia.cuda import (
    NON_BLOCKING_STREAM,
    UNTIMED_EVENT,
    Context,
    check,
    cu,
    output,
)

CHUNK_BYTES = 2 << 20
_MOST_LANES = 8  # Of one transfer: that many cores copy as fast as the bus.
_CLOCK_LIFE_NS = 500_000_000  # The driver gives intervals as floats, so they must stay short.


class _Lane(NamedTuple):
    """The host fills or empties one chunk while the other crosses the bus."""

    chunks: tuple[int, int]
    events: tuple[int, int]


class Supplies:
    """The context must be current for each method."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.streams: list[int] = []
        self.events: list[int] = []
        self.timers: list[int] = []  # Events that record the time.
        self._buses = [0, 0]  # A stream for each direction. More would share queues with kernels.
        self._lanes: list[_Lane] = []
        self._clock = 0, -_CLOCK_LIFE_NS  # A timer, and the host's time when it was reached.

    def stream(self) -> int:
        return _take(self.streams) or output(cu.cuStreamCreate, NON_BLOCKING_STREAM)

    def event(self) -> int:
        return _take(self.events) or output(cu.cuEventCreate, UNTIMED_EVENT)

    def timer(self, stream: int) -> int:
        """One that is recorded in `stream`."""
        timer = _take(self.timers) or output(cu.cuEventCreate, 0)
        check(cu.cuEventRecord(timer, stream))
        return timer

    def host_time(self, timer: int) -> int:
        """When a timer was reached, by `time.monotonic_ns`."""
        if monotonic_ns() - self._clock[1] >= _CLOCK_LIFE_NS:
            stream = self.stream()
            reference = self.timer(stream)
            check(cu.cuEventSynchronize(reference))
            self.timers += filter(None, self._clock[:1])
            self._clock = reference, monotonic_ns()
            self.streams.append(stream)
        return self._clock[1] + nanoseconds(self._clock[0], timer)

    def stage(self, target: int, source: int, size: int, to_host: bool) -> None:
        """Copy to or from ordinary host memory, through pinned chunks on several threads."""
        starts = iter(range(0, size, CHUNK_BYTES))  # Each goes to whichever thread is free.
        count = min(size // (2 * CHUNK_BYTES), _MOST_LANES, len(os.sched_getaffinity(0)))
        errors: list[DeviceError] = []
        stream = self._buses[to_host] = self._buses[to_host] or self.stream()

        def work() -> None:
            try:
                with self.context:
                    lane = self._lane()
                    (_download if to_host else _upload)(lane, stream, target, source, size, starts)
                    self._lanes.append(lane)
            except DeviceError as error:
                errors.append(error)

        helpers = [threads.spawn(work) for _ in range(count - 1)]
        work()
        for finished in helpers:
            finished.acquire()
        if errors:
            raise errors[0]

    def _lane(self) -> _Lane:
        try:
            return self._lanes.pop()
        except IndexError:
            pinned = output(cu.cuMemHostAlloc, 2 * CHUNK_BYTES, 0)
            return _Lane((pinned, pinned + CHUNK_BYTES), (self.event(), self.event()))


def nanoseconds(first: int, second: int) -> int:
    """From one timer to another. Both have been reached."""
    milliseconds = c_float()
    check(cu.cuEventElapsedTime(byref(milliseconds), first, second))
    return round(milliseconds.value * 1e6)


def _take(handles: list[int]) -> int:
    try:
        return handles.pop()
    except IndexError:
        return 0


def _upload(
    lane: _Lane, stream: int, target: int, source: int, size: int, starts: Iterator[int]
) -> None:
    for turn, start in enumerate(starts):
        chunk, event = lane.chunks[turn % 2], lane.events[turn % 2]
        length = min(CHUNK_BYTES, size - start)
        if cu.cuEventQuery(event):
            check(cu.cuEventSynchronize(event))
        host_memory.copy(chunk, source + start, length)
        check(cu.cuMemcpyAsync(target + start, chunk, length, stream))
        check(cu.cuEventRecord(event, stream))
    for event in lane.events:
        check(cu.cuEventSynchronize(event))


def _download(
    lane: _Lane, stream: int, target: int, source: int, size: int, starts: Iterator[int]
) -> None:
    arriving: list[tuple[int, int, int, int]] = []

    def unload() -> None:
        event, to, chunk, length = arriving.pop(0)
        if cu.cuEventQuery(event):
            check(cu.cuEventSynchronize(event))
        host_memory.copy(to, chunk, length)

    for turn, start in enumerate(starts):
        chunk, event = lane.chunks[turn % 2], lane.events[turn % 2]
        length = min(CHUNK_BYTES, size - start)
        check(cu.cuMemcpyAsync(chunk, source + start, length, stream))
        check(cu.cuEventRecord(event, stream))
        arriving.append((event, target + start, chunk, length))
        if turn:
            unload()
    if arriving:
        unload()
