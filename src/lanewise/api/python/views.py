"""Where an array's elements are, on the host or on a device, and copies between the two."""

from collections.abc import Callable
from itertools import product
from math import prod
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lanewise.api.python.choice import Device
from lanewise.runtime import Event, Layout, Memory, Queue


class View(NamedTuple):
    address: int  # Of the first element.
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: np.dtype[Any]
    writeable: bool
    device: Device | None = None  # Or None for the host's memory.

    @classmethod
    def of(cls, array: NDArray[Any], device: Device | None = None) -> "View":
        address, is_read_only = array.__array_interface__["data"]
        return cls(address, array.shape, array.strides, array.dtype, not is_read_only, device)

    @property
    def nbytes(self) -> int:
        return prod(self.shape) * self.dtype.itemsize

    @property
    def span(self) -> range:
        """From its lowest byte to its highest."""
        if 0 in self.shape:
            return range(self.address, self.address)
        reaches = [(size - 1) * step for size, step in zip(self.shape, self.strides, strict=True)]
        low = self.address + sum(reach for reach in reaches if reach < 0)
        return range(low, low + sum(map(abs, reaches)) + self.dtype.itemsize)

    @property
    def is_dense(self) -> bool:
        """Its elements fill its span, each byte once."""
        covered = self.dtype.itemsize
        for stride, size in sorted(zip(map(abs, self.strides), self.shape, strict=True)):
            if size > 1 and stride != covered:
                return 0 in self.shape
            covered *= size
        return True

    def as_numpy(self, owner: object = None) -> NDArray[Any]:
        """It keeps `owner` alive. If the memory is a device's, only its layout may be used."""
        interface = {
            "version": 3,
            "data": (self.address, not self.writeable),
            "shape": self.shape,
            "strides": self.strides,
            "typestr": f"|V{self.dtype.itemsize}",
        }
        return np.asarray(SimpleNamespace(__array_interface__=interface, owner=owner)).view(
            self.dtype
        )

    def mirror(self) -> "tuple[NDArray[Any], int]":
        """A new array on the host with the same strides, and its lowest address."""
        span = self.span
        space = np.empty(len(span), np.uint8)
        array = np.ndarray(self.shape, self.dtype, space, self.address - span.start, self.strides)
        return array, View.of(space).address


def finish(event: Event) -> None:
    event.wait()
    if event.error:
        raise event.error


def upload(device: Device, target: Memory, offset: int, address: int, size: int) -> None:
    _copy(device, Queue.copy, target, offset, None, address, size)


def upload_elements(device: Device, target: Memory, view: View, address: int) -> None:
    """From a mirror at `address` to the view's span. Others may be writing between its elements."""
    width, axes = view.dtype.itemsize, []
    for stride, size in sorted(zip(map(abs, view.strides), view.shape, strict=True)):
        if stride == width:
            width *= size
        elif stride and size > 1:
            axes.append(range(0, stride * size, stride))
    if not axes:
        upload(device, target, 0, address, width)
        return
    rows = max((axis for axis in axes if axis.step >= width), key=len, default=range(0, 1, width))
    pitches, extent = (rows.step, rows.step * len(rows)), (width, len(rows), 1)
    for offset in map(sum, product(*(axis for axis in axes if axis is not rows))):
        layouts = Layout(offset, *pitches), Layout(address + offset, *pitches)
        _copy(device, Queue.copy_box, target, layouts[0], None, layouts[1], extent)


def download(device: Device, address: int, source: Memory, size: int) -> None:
    _copy(device, Queue.copy, None, address, source, 0, size)


def _copy(device: Device, start: Callable[..., Event], *details: Any) -> None:
    queue = device.queue()
    try:
        finish(start(queue, *details))
    finally:
        queue.finish()  # After an interruption, the host's side must outlive the copy.
