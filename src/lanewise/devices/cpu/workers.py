"""Owns a native worker pool (pool.c), and the stacks and arenas on which it runs kernels."""

import mmap
import os
from _weakrefset import WeakSet
from collections.abc import Callable
from sys import is_finalizing

from lanewise import built
from lanewise.devices.host_memory import Pages
from lanewise.devices.interface import OutOfResourcesError
from lanewise.rounding import round_up

native = built.module("pool")

TRACKS = 8  # As in jobs.h.

_GUARD_BYTES = 1 << 20  # Wide, so that a big frame cannot step over it.
_LEAST_BYTES = 4 << 20  # Only pages that get touched cost anything.


class Arenas:
    """For each of `count` threads: a guard, a stack, and an arena that begins where that ends."""

    def __init__(self, count: int, stack_bytes: int, arena_bytes: int) -> None:
        self.stack_bytes, self.arena_bytes = stack_bytes, arena_bytes
        self.stride = _GUARD_BYTES + stack_bytes + arena_bytes
        self._pages = Pages(count * self.stride, sparse=True)
        self.first = self._pages.address + _GUARD_BYTES + stack_bytes
        for index in range(count):
            self._pages.protect(index * self.stride, _GUARD_BYTES, 0)


class Workers:
    """Its threads start with the first job that needs them."""

    def __init__(self, threads: int, memory_bytes: int) -> None:
        self.threads = threads
        self.pool: int = native.create(threads, 0)
        self.lost: list[range] = []
        """The tickets that were unfinished when this process was forked off."""
        self._memory_bytes = memory_bytes
        self._arenas: Arenas | None = None
        _everyone.add(self)

    def arenas(self, stack_bytes: int, arena_bytes: int) -> Arenas:
        """Big enough ones. Outgrown ones last as long as the dispatches that use them."""
        old = self._arenas
        if old and stack_bytes <= old.stack_bytes and arena_bytes <= old.arena_bytes:
            return old
        needed = stack_bytes + arena_bytes
        refusal = f"each of {self.threads} threads would need {needed} bytes of private memory"
        if needed * self.threads > self._memory_bytes // 2:
            raise OutOfResourcesError(refusal)
        stack_bytes = max(_roomy(stack_bytes), old.stack_bytes if old else 0)
        arena_bytes = max(_roomy(arena_bytes), old.arena_bytes if old else 0)
        try:
            arenas = self._arenas = Arenas(self.threads + 1, stack_bytes, arena_bytes)
        except MemoryError:
            raise OutOfResourcesError(refusal) from None
        return arenas

    def restart(self) -> None:
        """A forked child has none of the threads, and cannot tell how far their jobs had got."""
        submitted = native.submitted(self.pool)
        for track in range(TRACKS):
            completed = native.completed(self.pool, track)
            self.lost.append(range(completed + TRACKS, submitted + 1, TRACKS))
        self.pool = native.create(self.threads, submitted)

    def __del__(self, exiting: Callable[[], bool] = is_finalizing) -> None:
        if not exiting():
            native.destroy(self.pool)


def _roomy(size: int) -> int:
    return round_up(max(size + size // 2, _LEAST_BYTES), max(mmap.PAGESIZE, 1 << 16))


_everyone: "WeakSet[Workers]" = WeakSet()


def _forked() -> None:
    for workers in _everyone:
        workers.restart()


os.register_at_fork(after_in_child=_forked)
