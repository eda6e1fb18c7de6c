"""A CUDA stream."""

import struct
from collections import deque
from time import monotonic_ns
from typing import Any

from lanewise.compiler.facts import Size
from lanewise.devices.gpu.kernels import Trial
from lanewise.devices.gpu.stream import Action, GpuStream
from lanewise.devices.interface import Completion, DeviceError, Dispatch, Layout
from lanewise.devices.nvidia.cuda import NOT_READY, Context, check, cu
from lanewise.devices.nvidia.supplies import Supplies, nanoseconds

_STAGED_BYTES = 4 << 20
_SHARING_AN_EVENT = 16  # Brief launches. An event costs as much as one of them.
_COPY_2D = struct.Struct("<" + "QQI4xQQQQ" * 2 + "QQ")  # A CUDA_MEMCPY2D.
_HOST, _DEVICE = 1, 2


class NvidiaStream(GpuStream):
    _handle = 0

    def __init__(self, supplies: Supplies, timed: bool) -> None:
        super().__init__(supplies.context, timed)
        self._supplies = supplies
        # An event follows an operation only once another needs to, which spares a lone launch.
        self._events: dict[Completion, int] = {}
        self._trials: deque[tuple[Completion, Trial, int, int]] = deque()
        self._backwards = 0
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
                is_brief = dispatch.is_brief  # type: ignore[attr-defined]
                if last > self._reached and not (is_brief and last % _SHARING_AN_EVENT):
                    with self._context:
                        self._event_after(last)
                if not launcher.launch(arguments, self._backwards, print_buffer):
                    self._started = self._submitted = last + 1
                    return last + 1
            return self._start(self._launch, dispatch, arguments, self._backwards, print_buffer)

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
        if completion > self._submitted:
            self._await_submission(completion)
        if completion <= self._reached:
            return
        if not (self._events or self._trials or cu.cuStreamSynchronize(self._handle)):
            with self._lock:
                self._advance(completion)
            return
        try:
            with self._context:
                if event := self._next_event(completion):
                    check(cu.cuEventSynchronize(event))
                else:
                    check(cu.cuStreamSynchronize(self._handle))
                with self._lock:
                    self._advance(completion)
        except DeviceError:  # `reached` will raise it.
            return

    def _query(self, completion: Completion) -> int:
        event = self._events and self._next_event(completion)
        return cu.cuEventQuery(event) if event else cu.cuStreamQuery(self._handle)

    def _next_event(self, completion: Completion) -> int:
        """If there is none, only brief launches follow."""
        later = range(completion, completion + _SHARING_AN_EVENT)
        return next(filter(None, map(self._events.get, later)), 0)

    # Below, the context is current.

    def _perform(self, action: Action, arguments: tuple[Any, ...]) -> None:
        if not self._timed:
            action(*arguments)
            return
        now, first = monotonic_ns(), self._supplies.timer(self._handle)
        action(*arguments)
        self._timers[self._submitted + 1] = now, first, self._supplies.timer(self._handle)

    def _interval(self, first: int, second: int) -> tuple[int, int]:
        length, start = nanoseconds(first, second), self._supplies.host_time(first)
        self._supplies.timers += first, second
        return start, length

    def _event_after(self, completion: Completion) -> int:
        """The lock is held."""
        if not (event := self._next_event(completion)):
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

    def _copy(self, target: int, source: int | bytes, size: int) -> None:
        if size:
            check(cu.cuMemcpyAsync(target, source, size, self._handle))

    _put = _copy  # The driver takes a copy of a small write.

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
            super()._fill(address, pattern, size)

    def _copy_box(self, target: Layout, source: Layout, extent: Size) -> None:
        self._copy_slices(target, _DEVICE, source, _DEVICE, extent)

    def _transfer_box(self, target: Layout, source: Layout, extent: Size, to_host: bool) -> None:
        target_kind, source_kind = (_HOST, _DEVICE) if to_host else (_DEVICE, _HOST)
        self._copy_slices(target, target_kind, source, source_kind, extent)
        check(cu.cuStreamSynchronize(self._handle))

    def _copy_slices(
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
