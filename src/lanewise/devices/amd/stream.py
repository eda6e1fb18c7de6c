"""A stream of AQL packets and asynchronous copies, each with a signal that the next waits for."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from ctypes import byref
from functools import cached_property
from time import monotonic_ns
from typing import Any, NamedTuple

from lanewise.compiler.facts import Size
from lanewise.devices import host_memory
from lanewise.devices.amd import abi
from lanewise.devices.amd.queues import COPY_FAILED, Gpu, Ring
from lanewise.devices.amd.rocr import check, hsa
from lanewise.devices.amd.system import Signal
from lanewise.devices.gpu.context import FORKED
from lanewise.devices.gpu.kernels import Trial
from lanewise.devices.gpu.stream import Action, GpuStream
from lanewise.devices.interface import Completion, DeviceError, Dispatch, Layout

_MOST_STEPS = 1024  # In flight. Each holds a signal, and the kernel driver has few.

Timer = list[int]  # The host's time at submission, then an operation's first and last tick.


class _Step(NamedTuple):
    """A packet or a copy. An operation may take any number."""

    completion: Completion
    signal: Signal
    is_copy: bool
    timer: Timer | None
    block: tuple[int, Callable[[int], None]] | None  # Lent by `System.block`.
    keeps: object  # Code that it runs, and signals that it waits for.


class AmdStream(GpuStream):
    def __init__(self, gpu: Gpu, timed: bool) -> None:
        super().__init__(gpu, timed)
        self._gpu, self._system = gpu, gpu.system
        self._steps: deque[_Step] = deque()
        self._trials: deque[tuple[Completion, Trial, Timer]] = deque()
        self._timer: Timer | None = None  # Of the operation that is being submitted.
        self._backwards = 0
        gpu.system.running.add(gpu.agent.handle)
        with gpu:
            if timed:
                check(hsa.amd_profiling_async_copy_enable(True))

    @cached_property
    def _ring(self) -> Ring:
        return self._gpu.ring()

    def launch(self, dispatch: Dispatch, arguments: bytes, print_buffer: int) -> Completion:
        return self._start(self._launch, dispatch, arguments, print_buffer)

    def write(self, address: int, host: int, size: int) -> Completion:
        if self._system.shares and not self._is_idle():  # A kernel may yet write to `host`.
            return self._defer(self._transfer, address, host, size, False)
        return super().write(address, host, size)

    def copy_shared(self, target: int, source: int, size: int) -> Completion:
        return self._defer(self._on_host, host_memory.copy, target, source, size)

    def reached(self, completion: Completion) -> bool:
        if completion > self._reached:
            if self._gpu.forked:
                raise DeviceError(FORKED)
            self._retire()
            if completion > self._reached:
                with self._gpu:  # After a fault, it never will be.
                    return False
        if self._failures and completion in self._failures:
            raise self._failures.pop(completion)
        return True

    def wait(self, completion: Completion) -> None:
        if not self._gpu.forked:
            self._await_submission(completion)
            with suppress(DeviceError):  # `reached` will raise it.
                self._drain(completion)

    def _drain(self, completion: Completion) -> None:
        with self._lock:
            signal = self._event_after(completion)
        if signal:
            self._system.await_signal(signal, self._gpu)
        self._retire()

    def _retire(self) -> None:
        steps, trials = self._steps, self._trials
        with self._lock:
            while steps:
                step = steps[0]
                if (value := hsa.signal_load_scacquire(step.signal.handle)) > 0:
                    break
                if steps and steps[0] is step:  # A finaliser may have come through here.
                    self._finish(steps.popleft(), value)
            self._reached = min(steps[0].completion - 1 if steps else 2**63, self._submitted)
            while trials and trials[0][0] <= self._reached:
                _, (dispatch, entrant, arguments), (_, first, last) = trials.popleft()
                dispatch.record(entrant, arguments, self._system.nanoseconds(last - first))

    def _finish(self, step: _Step, value: int) -> None:
        step.signal.has_ended = True
        if value < 0:
            self._failures[step.completion] = DeviceError(COPY_FAILED)
        if step.block:
            address, give_back = step.block
            give_back(address)
        if timer := step.timer:
            ticks, signal = abi.AmdProfilingDispatchTime(), step.signal.handle
            if step.is_copy:
                hsa.amd_profiling_get_async_copy_time(signal, byref(ticks))
            else:
                hsa.amd_profiling_get_dispatch_time(self._gpu.agent.handle, signal, byref(ticks))
            timer[1] = timer[1] or ticks.start
            timer[2] = max(timer[1], ticks.end)

    # Below, the context is entered.

    def _perform(self, action: Action, arguments: tuple[Any, ...]) -> None:
        if not self._timed:
            action(*arguments)
            return
        self._timer = timer = [monotonic_ns(), 0, 0]
        action(*arguments)
        with self._lock:
            if not (timer[1] or (self._steps and self._steps[-1].timer is timer)):
                self._await(None)  # A marker has a time too.
        self._timers[self._submitted + 1] = timer

    def _interval(self, first: int, second: int) -> tuple[int, int]:
        return self._system.host_time(first), self._system.nanoseconds(second - first)

    def _event_after(self, completion: Completion) -> Signal | None:
        step = self._steps[-1] if self._steps else None
        if step and step.completion > completion:  # A copy, since a finaliser may retire some.
            earlier = [each for each in tuple(self._steps) if each.completion <= completion]
            step = earlier[-1] if earlier else None
        return step.signal if step else None

    def _add(self, signal: Signal, is_copy: bool, block: Any, keeps: object) -> None:
        """The lock is held."""
        self._steps.append(_Step(self._submitted + 1, signal, is_copy, self._timer, block, keeps))

    def _last(self) -> _Step | None:
        """What a new step must follow, once there is room for it. The lock is held."""
        if len(self._steps) >= _MOST_STEPS:
            self._system.await_signal(self._steps[0].signal, self._gpu)
            self._retire()
        return self._steps[-1] if self._steps else None

    def _last_copy(self) -> list[Signal]:
        """Packets follow each other by themselves, but not copies."""
        last = self._last()
        return [last.signal] if last and last.is_copy else []

    def _launch(self, dispatch: Any, arguments: bytes, print_buffer: int) -> None:
        pieces, trial = dispatch.settled.get(0), None
        if pieces is None:
            pieces, trial = dispatch.choose(arguments, 0)
        if not self._timed:
            self._timer = [0, 0, 0] if trial else None
        timer, self._backwards = self._timer, self._backwards ^ 1
        try:
            for piece in pieces:
                content = piece.arguments(arguments, self._backwards, print_buffer)
                block, signal = self._system.block(len(content)), self._system.signal()
                host_memory.store(block[0], content)
                packet = abi.KernelDispatchPacket.from_buffer_copy(piece.packet)
                packet.kernarg_address, packet.completion_signal = block[0], signal.handle
                with self._lock:
                    if awaited := self._last_copy():
                        self._ring.barrier(awaited)
                    self._ring.submit(packet)
                    self._add(signal, False, block, (piece, awaited))
        finally:
            if not self._timed:
                self._timer = None
        if trial and timer:
            self._trials.append((self._submitted + 1, trial, timer))

    def _await(self, event: Signal | None) -> None:
        with self._lock:
            awaited, signal = self._last_copy() + ([event] if event else []), self._system.signal()
            self._ring.barrier(awaited, signal.handle)
            self._add(signal, False, None, awaited)

    def _put(self, target: int, source: int | bytes, size: int) -> None:
        if size:
            block = self._system.block(size)
            host_memory.copy(block[0], source, size)
            self._copy(target, block[0], size, block)

    def _copy(self, target: int, source: int, size: int, block: Any = None) -> None:
        if size:  # For an empty copy, ROCr would leave the signal as it is.
            with self._lock:
                after = last.signal if (last := self._last()) else None
                signal = self._gpu.copy(target, source, size, False if block else None, after)
                self._add(signal, True, block, after)

    def _copy_box(self, target: Layout, source: Layout, extent: Size) -> None:
        for row in _rows(target, source, extent):
            self._copy(*row)

    def _transfer(self, target: int, source: int, size: int, to_host: bool) -> None:
        self._on_host(self._gpu.staging.move, [(target, source, size)], to_host)

    def _transfer_box(self, target: Layout, source: Layout, extent: Size, to_host: bool) -> None:
        self._on_host(self._gpu.staging.move, _rows(target, source, extent), to_host)

    def _on_host(self, work: Callable[..., object], *arguments: object) -> None:
        self._drain(self._submitted + 1)
        first = self._system.ticks() if self._timer else 0
        work(*arguments)
        if self._timer:
            self._timer[1:] = first, self._system.ticks()


def _rows(target: Layout, source: Layout, extent: Size) -> list[tuple[int, int, int]]:
    pairs = zip(target.rows(extent), source.rows(extent), strict=True)
    return [(to, start, extent[0]) for to, start in pairs]
