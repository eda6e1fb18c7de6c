"""A GPU's stream, behind a backlog of the operations that must wait for the host.

To copy ordinary host memory takes the host's own time. So a thread does that, and then submits
whatever was started meanwhile. Such a copy has finished by the time that it counts as submitted.
"""

from _thread import LockType, RLock
from abc import abstractmethod
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from time import monotonic_ns
from typing import Any

from lanewise import threads
from lanewise.compiler.facts import Size
from lanewise.devices.gpu.context import GpuContext
from lanewise.devices.interface import DONE, Completion, DeviceError, Layout, Stream

INLINE_BYTES = 64 << 10  # A write this small is copied aside at once, and does not wait.
_IDLE_READ_BYTES = 256 << 10  # Quicker than starting a thread.

Action = Callable[..., None]


class GpuStream(Stream):
    def __init__(self, context: GpuContext, timed: bool) -> None:
        self._context, self._timed = context, timed
        self._lock = RLock()
        self._started = self._submitted = self._reached = DONE
        self._backlog: deque[tuple[Action, tuple[Any, ...]]] = deque()
        self._sleepers: list[LockType] = []
        self._failures: dict[Completion, DeviceError] = {}
        # The host's time at submission, and two marks for `_interval`.
        self._timers: dict[Completion, Any] = {}
        self._last_end = 0

    def write(self, address: int, host: int, size: int) -> Completion:
        if size <= INLINE_BYTES:
            return self._start(self._put, address, host, size)
        return self._defer(self._transfer, address, host, size, False)

    def read(self, host: int, address: int, size: int) -> Completion:
        if size <= _IDLE_READ_BYTES and not self._timed and self._is_idle():
            with self._context:
                self._transfer(host, address, size, True)
            return DONE
        return self._defer(self._transfer, host, address, size, True)

    def copy(self, target: int, source: int, size: int) -> Completion:
        return self._start(self._copy, target, source, size)

    def fill(self, address: int, pattern: bytes, size: int) -> Completion:
        return self._start(self._fill, address, pattern, size)

    def write_box(self, target: Layout, host: Layout, extent: Size) -> Completion:
        if size := _dense_bytes(extent, target, host):
            return self.write(target.start, host.start, size)
        return self._defer(self._transfer_box, target, host, extent, False)

    def read_box(self, host: Layout, source: Layout, extent: Size) -> Completion:
        if size := _dense_bytes(extent, host, source):
            return self.read(host.start, source.start, size)
        return self._defer(self._transfer_box, host, source, extent, True)

    def copy_box(self, target: Layout, source: Layout, extent: Size) -> Completion:
        if size := _dense_bytes(extent, target, source):
            return self.copy(target.start, source.start, size)
        return self._start(self._copy_box, target, source, extent)

    def fill_box(self, target: Layout, pattern: bytes, extent: Size) -> Completion:
        if size := _dense_bytes(extent, target):
            return self.fill(target.start, pattern, size)
        return self._start(self._fill_box, target, pattern, extent)

    def mark(self) -> Completion:
        with suppress(DeviceError):
            if self._timed:
                return self._start(_nothing)
        return DONE if self._is_idle() else self._started

    def follow(self, other: Stream, completion: Completion) -> bool:
        if not isinstance(other, GpuStream) or other._context is not self._context:
            return False
        with suppress(DeviceError), other._lock, self._lock, self._context:
            if completion <= other._submitted and not (other._failures or self._backlog):
                if completion > other._reached:
                    self._start(self._await, other._event_after(completion))
                    self._timers.pop(self._started, None)
                return True
        return False

    def times(self, completion: Completion) -> tuple[int, int] | None:
        if not (timers := self._timers.pop(completion, None)):
            return None
        submitted, first, second = timers
        with suppress(DeviceError), self._context:
            start, length = self._interval(first, second)
            # The two clocks agree only to some microseconds.
            start = max(min(start, monotonic_ns() - length), submitted, self._last_end)
            self._last_end = start + length
            return start, self._last_end
        return None

    def _await_submission(self, completion: Completion) -> None:
        while completion > self._submitted:
            signal = threads.new_signal()
            with self._lock:
                if completion <= self._submitted:
                    break
                self._sleepers.append(signal)
            signal.acquire()

    def _is_idle(self) -> bool:
        return self._reached == self._started and not self._failures

    def _start(self, action: Action, *arguments: Any) -> Completion:
        with self._lock:
            if self._backlog:
                return self._defer(action, *arguments)
            with self._context:
                if self._submitted > self._reached:
                    self._event_after(self._submitted)
                self._perform(action, arguments) if self._timed else action(*arguments)
            self._started = self._submitted = completion = self._started + 1
            return completion

    def _defer(self, action: Action, *arguments: Any) -> Completion:
        with self._context, self._lock:
            if not self._backlog:
                threads.start(self._work_off)
            self._backlog.append((action, arguments))
            self._started += 1
            return self._started

    def _work_off(self) -> None:
        while True:
            failure = None
            try:
                with threads.ExitDelay(), self._context:
                    with self._lock:
                        action, arguments = self._backlog[0]
                        if self._submitted > self._reached:
                            self._event_after(self._submitted)
                    self._perform(action, arguments)
            except DeviceError as error:
                failure = error
            with self._lock:
                self._backlog.popleft()
                self._submitted += 1
                if failure:
                    self._failures[self._submitted] = failure
                while self._sleepers:
                    self._sleepers.pop().release()
                if not self._backlog:
                    return

    # Below, the context is entered.

    @abstractmethod
    def _perform(self, action: Action, arguments: tuple[Any, ...]) -> None:
        """Call `action`, and fill `_timers` if the stream is timed."""

    @abstractmethod
    def _interval(self, first: int, second: int) -> tuple[int, int]:
        """When the first of two marks was passed, by `monotonic_ns`, and how long to the second."""

    @abstractmethod
    def _event_after(self, completion: Completion) -> Any:
        """What `_await` takes. The lock is held; this is called before the next operation."""

    @abstractmethod
    def _await(self, event: Any) -> None: ...

    @abstractmethod
    def _put(self, target: int, source: int | bytes, size: int) -> None:
        """Write at most INLINE_BYTES. `source` is the host's, and may be gone on return."""

    @abstractmethod
    def _copy(self, target: int, source: int, size: int) -> None: ...

    @abstractmethod
    def _copy_box(self, target: Layout, source: Layout, extent: Size) -> None: ...

    # These two return when they have finished.

    @abstractmethod
    def _transfer(self, target: int, source: int, size: int, to_host: bool) -> None: ...

    @abstractmethod
    def _transfer_box(
        self, target: Layout, source: Layout, extent: Size, to_host: bool
    ) -> None: ...

    def _fill(self, address: int, pattern: bytes, size: int) -> None:
        seed = pattern * (min(size, INLINE_BYTES) // len(pattern))
        self._put(address, seed, done := len(seed))
        while done < size:
            self._copy(address + done, address, min(done, size - done))
            done *= 2

    def _fill_box(self, target: Layout, pattern: bytes, extent: Size) -> None:
        """One row is filled, and doubles down its slice, which is then copied to the others."""
        (width, height, depth), done = extent, 1
        self._fill(target.start, pattern, width)
        while done < height:
            rows = width, min(done, height - done), 1
            self._copy_box(target.moved(done * target.row_pitch), target, rows)
            done *= 2
        others, first = target.moved(target.slice_pitch), target._replace(slice_pitch=0)
        self._copy_box(others, first, (width, height, depth - 1))


def _nothing() -> None:
    return


def _dense_bytes(extent: Size, *layouts: Layout) -> int:
    """The size of a box that has no gaps in any of the layouts, or zero."""
    width, height, depth = extent
    for _, row_pitch, slice_pitch in layouts:
        if (height > 1 and row_pitch != width) or (depth > 1 and slice_pitch != width * height):
            return 0
    return width * height * depth
