"""A CUDA stream, behind a backlog of the operations that must wait for the host.

To copy ordinary host memory takes the host's own time. So a thread does that, and then submits
whatever was started meanwhile. Such a copy has finished by the time that it counts as submitted.
"""

import struct
from _thread import LockType, RLock
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from time import monotonic_ns
from typing import Any

from lanewise import threads
from lanewise.compiler.facts import Size
from lanewise.devices.interface import DONE, Completion, DeviceError, Dispatch, Layout, Stream
from lanewise.devices.nvidia.cuda import NOT_READY, Context, check, cu
from lanewise.devices.nvidia.dispatch import Trial
from lanewise.devices.nvidia.supplies import Supplies, nanoseconds

_INLINE_BYTES = 64 << 10  # The driver takes a copy of a write this small, and does not wait.
_IDLE_READ_BYTES = 256 << 10  # Quicker than starting a thread.
_STAGED_BYTES = 4 << 20
_COPY_2D = struct.Struct("<" + "QQI4xQQQQ" * 2 + "QQ")  # A CUDA_MEMCPY2D.
_HOST, _DEVICE = 1, 2

Action = Callable[..., None]


class NvidiaStream(Stream):
    _handle = 0

    def __init__(self, supplies: Supplies, timed: bool) -> None:
        self._supplies, self._context, self._timed = supplies, supplies.context, timed
        self._lock = RLock()
        self._started = self._submitted = self._reached = DONE
        self._backlog: deque[tuple[Action, tuple[Any, ...]]] = deque()
        self._sleepers: list[LockType] = []
        # An event follows an operation only once another needs to, which spares a lone launch.
        self._events: dict[Completion, int] = {}
        self._failures: dict[Completion, DeviceError] = {}
        self._trials: deque[tuple[Completion, Trial, int, int]] = deque()
        self._timers: dict[Completion, tuple[int, int, int]] = {}
        self._last_end = self._backwards = 0
        with self._context:
            self._handle = supplies.stream()

    def __del__(self) -> None:
        if self._handle and self._reached == self._started:
            self._supplies.streams.append(self._handle)

    def launch(self, dispatch: Dispatch, arguments: bytes, print_buffer: int) -> Completion:
        """The usual launch needs no current context: the driver finds it from the stream."""
        launcher = dispatch.settled.get(self._handle)  # type: ignore[attr-defined]
        with self._lock:
            self._backwards ^= 1
            if launcher and not (self._backlog or self._timed or Context.forked):
                last = self._submitted
                if last > self._reached:
                    with self._context:
                        self._event_after(last)
                if not launcher.launch(arguments, self._backwards, print_buffer):
                    self._started = self._submitted = last + 1
                    return last + 1
            return self._start(self._launch, dispatch, arguments, self._backwards, print_buffer)

    def write(self, address: int, host: int, size: int) -> Completion:
        if size <= _INLINE_BYTES:
            return self.copy(address, host, size)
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
        return self._defer(self._copy_box, target, _DEVICE, host, _HOST, extent)

    def read_box(self, host: Layout, source: Layout, extent: Size) -> Completion:
        if size := _dense_bytes(extent, host, source):
            return self.read(host.start, source.start, size)
        return self._defer(self._copy_box, host, _HOST, source, _DEVICE, extent)

    def copy_box(self, target: Layout, source: Layout, extent: Size) -> Completion:
        if size := _dense_bytes(extent, target, source):
            return self.copy(target.start, source.start, size)
        return self._start(self._copy_box, target, _DEVICE, source, _DEVICE, extent)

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
        if not isinstance(other, NvidiaStream) or other._context is not self._context:
            return False
        with suppress(DeviceError), other._lock, self._lock, self._context:
            if completion <= other._submitted and not (other._failures or self._backlog):
                if completion > other._reached:
                    self._start(self._await, other._event_after(completion))
                    self._timers.pop(self._started, None)
                return True
        return False

    def reached(self, completion: Completion) -> bool:
        if completion > self._reached:
            if completion > self._submitted and not Context.forked:
                return False
            if (status := Context.forked or self._query(completion)) == NOT_READY:
                return False
            if not (status or self._trials):  # The usual case needs no current context.
                with self._lock:
                    self._advance(completion)
            else:
                with self._context, self._lock:
                    if (status := self._query(completion)) == NOT_READY:
                        return False
                    check(status)
                    self._advance(completion)
        if self._failures and completion in self._failures:
            raise self._failures.pop(completion)
        return True

    def wait(self, completion: Completion) -> None:
        if Context.forked:
            return
        while completion > self._submitted:
            signal = threads.new_signal()
            with self._lock:
                if completion <= self._submitted:
                    break
                self._sleepers.append(signal)
            signal.acquire()
        if completion <= self._reached:
            return
        if not (self._events or self._trials or cu.cuStreamSynchronize(self._handle)):
            with self._lock:
                self._advance(completion)
            return
        try:
            with self._context:
                if event := self._events.get(completion):
                    check(cu.cuEventSynchronize(event))
                else:
                    check(cu.cuStreamSynchronize(self._handle))
                with self._lock:
                    self._advance(completion)
        except DeviceError:  # `reached` will raise it.
            return

    def times(self, completion: Completion) -> tuple[int, int] | None:
        if not (timers := self._timers.pop(completion, None)):
            return None
        submitted, first, second = timers
        with suppress(DeviceError), self._context:
            length, start = nanoseconds(first, second), self._supplies.host_time(first)
            self._supplies.timers += first, second
            # The two clocks agree only to some microseconds.
            start = max(min(start, monotonic_ns() - length), submitted, self._last_end)
            self._last_end = start + length
            return start, self._last_end
        return None

    def _query(self, completion: Completion) -> int:
        event = self._events.get(completion)
        return cu.cuEventQuery(event) if event else cu.cuStreamQuery(self._handle)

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

    # Below, the context is current.

    def _perform(self, action: Action, arguments: tuple[Any, ...]) -> None:
        if not self._timed:
            action(*arguments)
            return
        now, first = monotonic_ns(), self._supplies.timer(self._handle)
        action(*arguments)
        self._timers[self._submitted + 1] = now, first, self._supplies.timer(self._handle)

    def _event_after(self, completion: Completion) -> int:
        """The lock is held. Only the last operation submitted can lack one."""
        if not (event := self._events.get(completion)):
            event = self._supplies.event()
            check(cu.cuEventRecord(event, self._handle))
            self._events[completion] = event
        return event

    def _advance(self, completion: Completion) -> None:
        """The lock is held."""
        events, trials = self._events, self._trials
        if completion > self._reached:
            for passed in range(self._reached + 1, completion + 1) if events else ():
                if event := events.pop(passed, 0):
                    self._supplies.events.append(event)
            self._reached = completion
        while trials and trials[0][0] <= completion:
            _, (dispatch, entrant, arguments), first, second = trials.popleft()
            dispatch.record(entrant, arguments, nanoseconds(first, second))
            self._supplies.timers += first, second

    def _launch(self, dispatch: Any, arguments: bytes, backwards: int, print_buffer: int) -> None:
        launcher, trial = dispatch.choose(arguments, self._handle)
        if not trial:
            check(launcher.launch(arguments, backwards, print_buffer))
            return
        first = self._supplies.timer(self._handle)
        check(launcher.launch(arguments, backwards, print_buffer))
        self._trials.append((self._submitted + 1, trial, first, self._supplies.timer(self._handle)))

    def _await(self, event: int) -> None:
        check(cu.cuStreamWaitEvent(self._handle, event, 0))

    def _copy(self, target: int, source: int, size: int) -> None:
        if size:
            check(cu.cuMemcpyAsync(target, source, size, self._handle))

    def _transfer(self, target: int, source: int, size: int, to_host: bool) -> None:
        if size < _STAGED_BYTES:
            self._copy(target, source, size)
        check(cu.cuStreamSynchronize(self._handle))
        if size >= _STAGED_BYTES:
            self._supplies.stage(target, source, size, to_host)

    def _fill(self, address: int, pattern: bytes, size: int) -> None:
        word = (pattern * 4)[:4]
        if not size:
            return
        if pattern == pattern[:1] * len(pattern):
            check(cu.cuMemsetD8Async(address, pattern[0], size, self._handle))
        elif (address | size) % 4 == 0 and pattern * 4 == word * len(pattern):
            number = int.from_bytes(word, "little")
            check(cu.cuMemsetD32Async(address, number, size // 4, self._handle))
        else:
            seed = pattern * (min(size, _INLINE_BYTES) // len(pattern))
            check(cu.cuMemcpyAsync(address, seed, done := len(seed), self._handle))
            while done < size:
                self._copy(address + done, address, min(done, size - done))
                done *= 2

    def _fill_box(self, target: Layout, pattern: bytes, extent: Size) -> None:
        """One row is filled, and doubles down its slice, which is then copied to the others."""
        (width, height, depth), done = extent, 1
        self._fill(target.start, pattern, width)
        while done < height:
            rows = width, min(done, height - done), 1
            self._copy_box(target.moved(done * target.row_pitch), _DEVICE, target, _DEVICE, rows)
            done *= 2
        others, first = target.moved(target.slice_pitch), target._replace(slice_pitch=0)
        self._copy_box(others, _DEVICE, first, _DEVICE, (width, height, depth - 1))

    def _copy_box(
        self, target: Layout, target_kind: int, source: Layout, source_kind: int, extent: Size
    ) -> None:
        width, height, depth = extent
        for z in range(depth):
            sides: list[int] = []
            for (start, row_pitch, slice_pitch), kind in (
                (source, source_kind),
                (target, target_kind),
            ):
                at = start + z * slice_pitch
                sides += 0, 0, kind, at, at, 0, row_pitch if height > 1 else width
            check(cu.cuMemcpy2DAsync_v2(_COPY_2D.pack(*sides, width, height), self._handle))
        if _HOST in (target_kind, source_kind):
            check(cu.cuStreamSynchronize(self._handle))


def _nothing() -> None:
    return


def _dense_bytes(extent: Size, *layouts: Layout) -> int:
    """The size of a box that has no gaps in any of the layouts, or zero."""
    width, height, depth = extent
    for _, row_pitch, slice_pitch in layouts:
        if (height > 1 and row_pitch != width) or (depth > 1 and slice_pitch != width * height):
            return 0
    return width * height * depth
