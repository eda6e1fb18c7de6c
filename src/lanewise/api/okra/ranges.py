"""Ranges of the host's memory, as a device with memory of its own reaches them."""

from _thread import RLock
from bisect import bisect_right

from lanewise import runtime
from lanewise.api.okra.errors import OkraError, Status


class Range:
    def __init__(self, start: int, size: int, read_only: bool) -> None:
        self.start, self.size, self.read_only = start, size, read_only
        self.in_place = False
        """The device reaches it at the host's address, so it needs no copy."""
        self._margin = start % runtime.ALIGNMENT  # So that the copy is aligned as the range is.
        self._copy: runtime.Memory | None = None

    def copy_from(self, address: int, context: runtime.Context) -> runtime.Memory:
        """The part of the device's copy that begins at one of the range's addresses."""
        if self._copy is None:
            self._copy = runtime.Memory.allocate(context, self._margin + self.size)
        offset = address - self.start
        return self._copy.part(self._margin + offset, self.size - offset)

    def send(self, queue: runtime.Queue) -> runtime.Event:
        return queue.copy(self._copy, self._margin, None, self.start, self.size)

    def fetch(self, queue: runtime.Queue) -> runtime.Event:
        return queue.copy(None, self.start, self._copy, self._margin, self.size)


class Ranges:
    """They do not overlap."""

    def __init__(self) -> None:
        self._ranges: list[Range] = []  # In order.
        self._lock = RLock()

    def _count_up_to(self, address: int) -> int:
        return bisect_right(self._ranges, address, key=lambda each: each.start)

    def add(self, start: int, size: int, read_only: bool = False) -> Range:
        failed = Status.MEMORY_REGISTRATION_FAILED
        if not start or not 0 < size <= 2**63 - start:
            raise OkraError(f"{size} bytes at {start:#x} are not a range of memory", failed)
        with self._lock:
            index = self._count_up_to(start + size - 1)
            if index and (other := self._ranges[index - 1]).start + other.size > start:
                raise OkraError(
                    f"it overlaps the {other.size} bytes registered at {other.start:#x}", failed
                )
            self._ranges.insert(index, added := Range(start, size, read_only))
        return added

    def remove(self, start: int) -> None:
        with self._lock:
            index = self._count_up_to(start)
            if not index or self._ranges[index - 1].start != start:
                raise OkraError(
                    f"no registered range starts at {start:#x}", Status.MEMORY_DEREGISTRATION_FAILED
                )
            del self._ranges[index - 1]

    def find(self, address: int) -> Range | None:
        with self._lock:
            index = self._count_up_to(address)
            found = self._ranges[index - 1] if index else None
        return found if found and address < found.start + found.size else None
