"""Copies to or from ordinary host memory, through pinned chunks on several threads."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator

from lanewise import threads
from lanewise.devices import host_memory
from lanewise.devices.gpu.context import GpuContext
from lanewise.devices.interface import DeviceError

CHUNK_BYTES = 2 << 20
_MOST_LANES = 8  # Of one transfer: that many cores copy as fast as the bus.

Span = tuple[int, int, int]  # A target, a source and a length.


class Lane(ABC):
    """The host fills or empties the chunk of one side while the other's crosses the bus."""

    def __init__(self, pinned: int) -> None:
        self.chunks = pinned, pinned + CHUNK_BYTES

    @abstractmethod
    def start(self, side: int, target: int, source: int, length: int, to_host: bool) -> None: ...

    @abstractmethod
    def finish(self, side: int) -> None:
        """Wait for the copy that was last started on that side, if any."""


class Staging:
    def __init__(self, context: GpuContext, make_lane: Callable[[], Lane]) -> None:
        self._context, self._make_lane = context, make_lane
        self._lanes: list[Lane] = []

    def move(self, spans: Iterable[Span], to_host: bool) -> None:
        pieces = [
            (target + start, source + start, min(CHUNK_BYTES, size - start))
            for target, source, size in spans
            for start in range(0, size, CHUNK_BYTES)
        ]
        total = sum(length for _, _, length in pieces)
        count = min(total // (2 * CHUNK_BYTES), _MOST_LANES, len(os.sched_getaffinity(0)))
        remaining = iter(pieces)  # Each goes to whichever thread is free.
        errors: list[DeviceError] = []

        def work() -> None:
            try:
                with self._context:
                    lane = self._lane()
                    (_download if to_host else _upload)(lane, remaining)
                    self._lanes.append(lane)
            except DeviceError as error:
                errors.append(error)

        helpers = [threads.spawn(work) for _ in range(count - 1)]
        work()
        for finished in helpers:
            finished.acquire()
        if errors:
            raise errors[0]

    def _lane(self) -> Lane:
        try:
            return self._lanes.pop()
        except IndexError:
            return self._make_lane()


def _upload(lane: Lane, pieces: Iterator[Span]) -> None:
    for turn, (target, source, length) in enumerate(pieces):
        side = turn % 2
        lane.finish(side)
        host_memory.copy(lane.chunks[side], source, length)
        lane.start(side, target, lane.chunks[side], length, False)
    lane.finish(0)
    lane.finish(1)


def _download(lane: Lane, pieces: Iterator[Span]) -> None:
    arriving: list[tuple[int, int, int]] = []

    def unload() -> None:
        side, target, length = arriving.pop(0)
        lane.finish(side)
        host_memory.copy(target, lane.chunks[side], length)

    for turn, (target, source, length) in enumerate(pieces):
        side = turn % 2
        lane.start(side, lane.chunks[side], source, length, True)
        arriving.append((side, target, length))
        if turn:
            unload()
    if arriving:
        unload()
