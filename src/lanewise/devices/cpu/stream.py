"""Operations on the CPU. The streams of a device share its pool, whose tickets are completions."""

from array import array
from collections import deque
from struct import Struct

from lanewise.compiler.facts import Size
from lanewise.devices.cpu.workers import TRACKS, Workers, native
from lanewise.devices.interface import (
    DONE,
    Completion,
    DeviceError,
    Dispatch,
    Layout,
    OutOfMemoryError,
    Stream,
)

_PATTERN_BYTES = 128
_TRANSFER = Struct(f"<9Q{_PATTERN_BYTES}s")  # Its twin is in transfer.h.
_NOWHERE = Layout(0, 0, 0)
_LAST, _TIMES = range(2)
_launch, _copy, _completed = native.launch, native.copy, native.completed
_launch_now, _copy_now = native.launch_now, native.copy_now


class CpuStream(Stream):
    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        # Its twin is in jobs.h. The pool moves it, so that an interruption cannot lose a ticket.
        self._cursor = array("Q", (DONE, 0))
        self._at = self._cursor.buffer_info()[0]

    def launch(self, dispatch: Dispatch, arguments: bytes, print_buffer: int) -> Completion:
        address = dispatch.address  # type: ignore[attr-defined]
        pool = self._workers.pool
        ticket: int = _launch(pool, self._at, address, arguments, len(arguments), print_buffer)
        return ticket and self._queued(ticket)

    def copy(self, target: int, source: int, size: int) -> Completion:
        ticket: int = _copy(self._workers.pool, self._at, target, source, size)
        return ticket and self._queued(ticket)

    def launch_now(self, dispatch: Dispatch, arguments: bytes) -> int:
        address = dispatch.address  # type: ignore[attr-defined]
        ran: int = _launch_now(self._workers.pool, self._at, address, arguments, len(arguments))
        return ran

    def copy_now(self, target: int, source: int, size: int) -> int:
        ran: int = _copy_now(self._workers.pool, self._at, target, source, size)
        return ran

    def copy_box(self, target: Layout, source: Layout, extent: Size) -> Completion:
        return self._transfer(target, source, extent, b"")

    read = write = copy  # type: ignore[assignment]
    read_box = write_box = copy_box  # type: ignore[assignment]

    def fill(self, address: int, pattern: bytes, size: int) -> Completion:
        return self.fill_box(Layout(address, 0, 0), pattern, (size, 1, 1))

    def fill_box(self, target: Layout, pattern: bytes, extent: Size) -> Completion:
        return self._transfer(target, _NOWHERE, extent, pattern * (_PATTERN_BYTES // len(pattern)))

    def reached(self, completion: Completion) -> bool:
        workers = self._workers
        if workers.lost and any(completion in tickets for tickets in workers.lost):
            raise DeviceError("the process forked while the command was unfinished")
        finished: int = _completed(workers.pool, completion)
        return finished >= completion

    def wait(self, completion: Completion) -> None:
        native.wait_for(self._workers.pool, completion)

    def mark(self) -> Completion:
        # A job of its own gets a time of its own, and fails only if it is lost itself.
        return self.copy(0, 0, 0)

    def follow(self, other: Stream, completion: Completion) -> bool:
        if not (isinstance(other, CpuStream) and other._workers is self._workers):
            return False
        pool, last = self._workers.pool, self._cursor[_LAST]
        if _completed(pool, completion) >= completion:
            return True
        if _completed(pool, last) >= last:
            self._cursor[_LAST] = completion
        elif last % TRACKS == completion % TRACKS:
            self._cursor[_LAST] = max(last, completion)
        else:
            return False
        return True

    def _transfer(self, target: Layout, source: Layout, extent: Size, pattern: bytes) -> Completion:
        transfer = _TRANSFER.pack(*target, *source, *extent, pattern)
        ticket: int = native.transfer(self._workers.pool, self._at, transfer)
        return ticket and self._queued(ticket)

    def _queued(self, ticket: int) -> Completion:
        if ticket < 0:
            raise OutOfMemoryError("the host has no memory for another command")
        return ticket


class TimedStream(CpuStream):
    def __init__(self, workers: Workers) -> None:
        super().__init__(workers)
        self._recorded: deque[tuple[Completion, array[int]]] = deque()
        self._renew()

    def times(self, completion: Completion) -> tuple[int, int] | None:
        while self._recorded and self._recorded[0][0] <= completion:
            ticket, (start, end) = self._recorded.popleft()
            if ticket == completion:
                return start, end
        return None

    def _queued(self, ticket: int) -> Completion:
        self._recorded.append((super()._queued(ticket), self._next_times))
        self._renew()
        return ticket

    def _renew(self) -> None:
        self._next_times = array("Q", (0, 0))
        self._cursor[_TIMES] = self._next_times.buffer_info()[0]
