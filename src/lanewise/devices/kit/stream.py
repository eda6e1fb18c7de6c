"""Makes a device's blocking operations asynchronous: a thread runs them in turn."""

import os
from _thread import LockType, RLock
from collections import deque
from collections.abc import Callable
from time import monotonic_ns
from typing import TYPE_CHECKING

from lanewise import log, threads
from lanewise.devices import host_memory
from lanewise.devices.interface import DONE, Completion, DeviceError, Dispatch, Stream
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


class KitStream(Stream):
    def __init__(self, device: "Accelerator", worker: Worker, timed: bool) -> None:
        self._device, self._worker, self._timed = device, worker, timed
        self._last = DONE
        self._times: deque[tuple[Completion, list[int]]] = deque()

    def write(self, address: int, host: int, size: int) -> Completion:
        return self._transfer(lambda: self._device.write(address, host_memory.view(host, size)))

    def read(self, host: int, address: int, size: int) -> Completion:
        return self._transfer(lambda: self._device.read(address, host_memory.view(host, size)))

    def copy(self, target: int, source: int, size: int) -> Completion:
        def action() -> None:
            staging = memoryview(bytearray(min(size, _PIECE_BYTES)))
            for offset in range(0, size, _PIECE_BYTES):
                self._device.read(source + offset, staging[: size - offset])
                self._device.write(target + offset, staging[: size - offset])

        return self._transfer(action)

    def copy_shared(self, target: int, source: int, size: int) -> Completion:
        return self._transfer(lambda: host_memory.copy(target, source, size))

    def fill(self, address: int, pattern: bytes, size: int) -> Completion:
        def action() -> None:
            piece = memoryview(pattern * (min(size, _PIECE_BYTES) // len(pattern)))
            for offset in range(0, size, _PIECE_BYTES):
                self._device.write(address + offset, piece[: size - offset])

        return self._transfer(action)

    def launch(self, dispatch: Dispatch, arguments: bytes, print_buffer: int) -> Completion:
        assert isinstance(dispatch, KitDispatch)
        return self._submit(lambda: dispatch.run(arguments, print_buffer))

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
