"""Makes a device's blocking operations asynchronous: a thread runs them in turn."""

import os
from _thread import LockType, RLock
from collections import deque
from collections.abc import Callable
from time import monotonic_ns
from typing import TYPE_CHECKING

from lanewise import log, threads
from lanewise.compiler.facts import Size
from lanewise.devices import host_memory
from lanewise.devices.interface import DONE, Completion, DeviceError, Dispatch, Layout, Stream
from lanewise.devices.kit.kernels import KitDispatch

if TYPE_CHECKING:
    from lanewise.devices.kit.accelerator import Accelerator

Action = Callable[[], object]

_PIECE_BYTES = 1 << 20  # Copies and fills pass through the host in pieces of this size.


class Worker:
    """Jobs are numbered from 1. Its thread lasts while there are any."""

    def __init__(self) -> None:
        self.finished = self._last = 0
        self.errors: dict[int, str] = {}
        self._jobs: deque[Action] = deque()
        self._sleepers: list[tuple[int, LockType]] = []
        self._lock = RLock()
        os.register_at_fork(after_in_child=self._forked)

    def submit(self, action: Action) -> int:
        with self._lock:
            self._last = number = self._last + 1
            self._jobs.append(action)
            if len(self._jobs) == 1:
                threads.start(self._work)
            return number

    def wait(self, number: int) -> None:
        signal = threads.new_signal()
        sleeper = number, signal
        with self._lock:
            if self.finished >= number:
                return
            self._sleepers.append(sleeper)
        signal.acquire()

    def _work(self) -> None:
        while True:
            action = self._jobs[0]  # Held, so that nothing is finalised under the lock.
            try:
                attempt(action)
            except DeviceError as error:
                self.errors[self.finished + 1] = str(error)
            with self._lock:
                self.finished += 1
                self._jobs.popleft()
                for sleeper in [each for each in self._sleepers if each[0] <= self.finished]:
                    self._sleepers.remove(sleeper)
                    sleeper[1].release()
                if not self._jobs:
                    return

    def _forked(self) -> None:
        for number in range(self.finished + 1, self._last + 1):
            self.errors[number] = "the process forked while the command was unfinished"
        self.finished, self._lock = self._last, RLock()
        self._jobs, self._sleepers = deque(), []


def attempt(action: Action) -> None:
    """A bug in a device fails one command, as any other fault of the device does."""
    try:
        action()
    except DeviceError:
        raise
    except Exception as error:
        log.exception("a device's operation failed")
        raise DeviceError(f"the device raised {type(error).__name__}: {error}") from error


class _Blocking(Stream):
    """Each operation has finished when it returns."""

    def __init__(self, device: "Accelerator") -> None:
        self._device = device

    def write(self, address: int, host: int, size: int) -> Completion:
        self._device.write(address, host_memory.view(host, size))
        return DONE

    def read(self, host: int, address: int, size: int) -> Completion:
        self._device.read(address, host_memory.view(host, size))
        return DONE

    def copy(self, target: int, source: int, size: int) -> Completion:
        staging = memoryview(bytearray(min(size, _PIECE_BYTES)))
        for offset in range(0, size, _PIECE_BYTES):
            self._device.read(source + offset, staging[: size - offset])
            self._device.write(target + offset, staging[: size - offset])
        return DONE

    def fill(self, address: int, pattern: bytes, size: int) -> Completion:
        piece = memoryview(pattern * (min(size, _PIECE_BYTES) // len(pattern)))
        for offset in range(0, size, _PIECE_BYTES):
            self._device.write(address + offset, piece[: size - offset])
        return DONE

    def launch(self, dispatch: Dispatch, arguments: bytes, print_buffer: int) -> Completion:
        assert isinstance(dispatch, KitDispatch)
        dispatch.run(arguments, print_buffer)
        return DONE


class KitStream(Stream):
    """A box is one job, so that its time and its error cover every row."""

    def __init__(self, device: "Accelerator", worker: Worker, timed: bool) -> None:
        self._now, self._worker, self._timed = _Blocking(device), worker, timed
        self._last = DONE
        self._times: deque[tuple[Completion, list[int]]] = deque()

    def write(self, address: int, host: int, size: int) -> Completion:
        return self._transfer(lambda: self._now.write(address, host, size))

    def read(self, host: int, address: int, size: int) -> Completion:
        return self._transfer(lambda: self._now.read(host, address, size))

    def copy(self, target: int, source: int, size: int) -> Completion:
        return self._transfer(lambda: self._now.copy(target, source, size))

    def copy_shared(self, target: int, source: int, size: int) -> Completion:
        return self._transfer(lambda: host_memory.copy(target, source, size))

    def fill(self, address: int, pattern: bytes, size: int) -> Completion:
        return self._transfer(lambda: self._now.fill(address, pattern, size))

    def write_box(self, target: Layout, host: Layout, extent: Size) -> Completion:
        return self._transfer(lambda: self._now.write_box(target, host, extent))

    def read_box(self, host: Layout, source: Layout, extent: Size) -> Completion:
        return self._transfer(lambda: self._now.read_box(host, source, extent))

    def copy_box(self, target: Layout, source: Layout, extent: Size) -> Completion:
        return self._transfer(lambda: self._now.copy_box(target, source, extent))

    def fill_box(self, target: Layout, pattern: bytes, extent: Size) -> Completion:
        return self._transfer(lambda: self._now.fill_box(target, pattern, extent))

    def launch(self, dispatch: Dispatch, arguments: bytes, print_buffer: int) -> Completion:
        return self._submit(lambda: self._now.launch(dispatch, arguments, print_buffer))

    def reached(self, completion: Completion) -> bool:
        if self._worker.finished < completion:
            return False
        if completion in self._worker.errors:
            raise DeviceError(self._worker.errors[completion])
        return True

    def wait(self, completion: Completion) -> None:
        self._worker.wait(completion)

    def mark(self) -> Completion:
        return self._transfer(lambda: None)

    def times(self, completion: Completion) -> tuple[int, int] | None:
        while self._times and self._times[0][0] <= completion:
            number, (start, end) = self._times.popleft()
            if number == completion:
                return start, end
        return None

    def _transfer(self, action: Action) -> Completion:
        """At once if the stream is idle, so that it need not wait for other streams' kernels."""
        if self._worker.finished < self._last:
            return self._submit(action)
        attempt(action)
        return DONE

    def _submit(self, action: Action) -> Completion:
        times = [0, 0]

        def timed() -> None:
            times[:] = [monotonic_ns()] * 2
            action()
            times[1] = monotonic_ns()

        self._last = self._worker.submit(timed)
        if self._timed:
            self._times.append((self._last, times))
        return self._last
