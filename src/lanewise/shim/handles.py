"""Addresses that a host can use as handles."""

from array import array
from collections import deque

_SLAB_HANDLES = 4096
_QUARANTINE = 1024


class HandlePool:
    """Hands out addresses of words that hold the address of a dispatch table.

    A loader reads that word before we see the call, so the memory is never freed: a stale handle
    gives an error, not a crash. Handles are reused oldest first, and only after many others have
    been, so a stale one rarely names a new object. It needs no lock.
    """

    def __init__(self, dispatch: int) -> None:
        self._dispatch = dispatch
        self._slabs: list[array[int]] = []
        self._free: deque[int] = deque()
        self.release = self._free.append
        """Take a handle back."""

    def take(self) -> int:
        if len(self._free) <= _QUARANTINE:
            slab = array("Q", [self._dispatch]) * _SLAB_HANDLES
            self._slabs.append(slab)
            start, _ = slab.buffer_info()
            self._free.extendleft(range(start, start + 8 * _SLAB_HANDLES, 8))
        return self._free.popleft()
