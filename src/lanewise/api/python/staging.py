"""Takes the host's arrays to a device with memory of its own for one launch, and back."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from lanewise.api.python.arrays import DeviceArray
from lanewise.api.python.choice import Device
from lanewise.api.python.views import View, download, upload
from lanewise.runtime import Kernel, Memory

_PHASE = 16  # An array keeps its alignment up to this.


class Buffer(NamedTuple):
    """An array that is an argument."""

    parameter: int
    name: str
    view: View
    reads: bool
    writes: bool
    is_filled: bool = False  # The launch stores to every element, unless it fails.

    @property
    def needs_contents(self) -> bool:
        return self.reads or (self.writes and not self.is_filled)


_Viewed = TypeVar("_Viewed", Buffer, DeviceArray)


class Stage:
    """Arrays that overlap share an allocation, as they do on the host."""

    def __init__(self, device: Device, kernel: Kernel, buffers: Sequence[Buffer]) -> None:
        self._device = device
        self._allocations: list[Memory] = []
        self._results: list[tuple[Buffer, Memory, bool]] = []
        self.bytes_in = self.bytes_out = 0
        for span, members in overlapping(buffers):
            phase = span.start % _PHASE
            memory = Memory.allocate(device.context, phase + len(span))
            self._allocations.append(memory)
            if is_sent := any(buffer.needs_contents for buffer in members):
                upload(device, memory, phase, span.start, len(span))
                self.bytes_in += len(span)
            for buffer in members:
                own = buffer.view.span
                part = memory.part(phase + own.start - span.start, len(own))
                self._allocations.append(part)
                kernel.set_buffer(buffer.parameter, part)
                self._results += [(buffer, part, is_sent)] * buffer.writes

    def bring_back(self, is_complete: bool) -> None:
        for buffer, memory, was_sent in self._results:
            view = buffer.view
            if not (is_complete or was_sent):
                continue
            if view.is_dense:
                download(self._device, view.span.start, memory, memory.size)
            else:  # What lies between its elements is not ours to overwrite.
                copy, start = view.mirror()
                download(self._device, start, memory, memory.size)
                view.as_numpy()[...] = copy
            self.bytes_out += memory.size

    def release(self) -> None:
        for memory in self._allocations:
            memory.release()


def overlapping(buffers: Sequence[_Viewed]) -> list[tuple[range, list[_Viewed]]]:
    groups: list[tuple[range, list[_Viewed]]] = []
    for buffer in sorted(buffers, key=lambda each: each.view.span.start):
        span, members = buffer.view.span, [buffer]
        if groups and span.start < groups[-1][0].stop:
            earlier, others = groups.pop()
            span, members = range(earlier.start, max(earlier.stop, span.stop)), others + members
        groups.append((span, members))
    return groups
