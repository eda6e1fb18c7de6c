"""A GPU's streams, events and pinned memory, which are slow to make and so are used again."""

from ctypes import byref, c_float
from time import monotonic_ns

from lanewise.devices.gpu.staging import CHUNK_BYTES, Lane, Staging
from lanewise.devices.nvidia.cuda import (
    NON_BLOCKING_STREAM,
    UNTIMED_EVENT,
    Context,
    check,
    cu,
    output,
)

_CLOCK_LIFE_NS = 500_000_000  # The driver gives intervals as floats, so they must stay short.


class _Lane(Lane):
    def __init__(self, buses: list[int], events: tuple[int, int]) -> None:
        super().__init__(output(cu.cuMemHostAlloc, 2 * CHUNK_BYTES, 0))
        self._buses, self._events = buses, events

    def start(self, side: int, target: int, source: int, length: int, to_host: bool) -> None:
        check(cu.cuMemcpyAsync(target, source, length, self._buses[to_host]))
        check(cu.cuEventRecord(self._events[side], self._buses[to_host]))

    def finish(self, side: int) -> None:
        if cu.cuEventQuery(self._events[side]):
            check(cu.cuEventSynchronize(self._events[side]))


class Supplies:
    """The context must be current for each method."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.streams: list[int] = []
        self.events: list[int] = []
        self.timers: list[int] = []  # Events that record the time.
        self._buses = [0, 0]  # A stream for each direction. More would share queues with kernels.
        self._staging = Staging(context, lambda: _Lane(self._buses, (self.event(), self.event())))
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
        """Copy to or from ordinary host memory."""
        self._buses[to_host] = self._buses[to_host] or self.stream()
        self._staging.move([(target, source, size)], to_host)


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
