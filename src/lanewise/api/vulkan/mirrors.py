"""Mappable memory of a device that cannot reach the host's. Commands move what they use."""

import ctypes
import re
from collections.abc import Sequence
from functools import partial

from lanewise import runtime
from lanewise.api.vulkan.memory import Range
from lanewise.api.vulkan.queues import Queue, Step
from lanewise.devices import host_memory

Uses = Sequence[tuple[Range, bool]]  # With whether the command may write there.

_CHANGES = rb"[^\0]++(?:\0{1,3}+[^\0]++)*+"  # They end at a word that has stayed the same.


class _Comparison:
    """Gives the host only what a command changed, as it may be writing the rest meanwhile."""

    def __init__(self, queue: Queue, range: Range) -> None:
        self._queue, self._range = queue, range
        self._copies: list[ctypes.Array[ctypes.c_char]] = []

    def look(self) -> runtime.Event:
        memory, offset, size = self._range
        self._copies.append(copy := ctypes.create_string_buffer(size))
        return self._queue.core.copy(None, ctypes.addressof(copy), memory.core, offset, size)

    def apply(self) -> None:
        (before, after), self._copies = map(bytes, self._copies), []
        memory, offset, size = self._range
        host = host_memory.view(memory.host_address + offset, size)
        difference = (int.from_bytes(before) ^ int.from_bytes(after)).to_bytes(size)
        for change in re.finditer(_CHANGES, difference):
            host[change.start() : change.end()] = after[change.start() : change.end()]


def around(queue: Queue, step: Step, uses: Uses, writes_all: bool) -> list[Step]:
    """`step`, after those that send the device its ranges and before those that fetch them."""
    sends: list[Step] = []
    fetches: list[Step] = []
    comparisons = []
    for range, writes in uses:
        memory, offset, size = range
        if memory.is_mirrored and size:
            host = memory.host_address + offset
            if writes and writes_all:
                fetches.append(partial(queue.core.copy, None, host, memory.core, offset, size))
                continue
            sends.append(partial(queue.core.copy, memory.core, offset, None, host, size))
            if writes:
                comparisons.append(_Comparison(queue, range))
    looks = [each.look for each in comparisons]
    if comparisons:
        fetches += *looks, queue.catch_up, *(each.apply for each in comparisons)
    return [*sends, *looks, step, *fetches]
