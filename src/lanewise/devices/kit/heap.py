"""An allocator for a range of device addresses."""

from _thread import allocate_lock
from bisect import bisect

from lanewise.devices.interface import ALIGNMENT, OutOfMemoryError
from lanewise.rounding import round_up


class Heap:
    """First fit. It never touches the memory, and any thread or finaliser may call it."""

    def __init__(self, start: int, size: int) -> None:
        first = round_up(max(start, 1), ALIGNMENT)  # Address zero is the null pointer.
        self._gaps = [(first, start + size)]
        self._freed: list[tuple[int, int]] = []
        self._lock = allocate_lock()

    def allocate(self, size: int) -> int:
        length = _length(size)
        with self._lock:
            while self._freed:
                self._merge(*self._freed.pop())
            for index, (start, end) in enumerate(self._gaps):
                if start + length <= end:
                    self._gaps[index : index + 1] = [(start + length, end)] * (start + length < end)
                    return start
        raise OutOfMemoryError(f"the device has no {size} free bytes in a row")

    def free(self, address: int, size: int) -> None:
        # Put off, as a finaliser may have interrupted `allocate`.
        self._freed.append((address, address + _length(size)))

    def _merge(self, start: int, end: int) -> None:
        gaps = self._gaps
        low = high = bisect(gaps, (start, end))
        if high < len(gaps) and gaps[high][0] == end:
            end, high = gaps[high][1], high + 1
        if low and gaps[low - 1][1] == start:
            start, low = gaps[low - 1][0], low - 1
        gaps[low:high] = [(start, end)]


def _length(size: int) -> int:
    return round_up(size or 1, ALIGNMENT)
