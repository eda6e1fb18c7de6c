"""A GPU's allocations, and the limits that follow from how its kernels are compiled."""

from abc import abstractmethod
from contextlib import suppress
from math import prod

from lanewise import settings
from lanewise.compiler.facts import Size
from lanewise.compiler.gpu.code import MAX_GROUP_ITEMS, SCRATCH_SLACK
from lanewise.devices.gpu.context import GpuContext
from lanewise.devices.interface import Backend, Device, OutOfMemoryError
from lanewise.rounding import round_up

_SPARE_BYTES, _SPARE_COUNT = 256 << 20, 32
_GRAIN = 512


def local_memory_bytes(shared_bytes: int) -> int:
    """What is left for programs, beside the scratch of work-group functions."""
    return (shared_bytes - 8 * MAX_GROUP_ITEMS - SCRATCH_SLACK) & -1024


class GpuDevice(Device):
    def __init__(self, context: GpuContext, backend: Backend) -> None:
        self.context, self.backend = context, backend
        if (forced := settings.TILING.get()).isdecimal():
            self.backend = backend._replace(target=(*backend.target, int(forced)))
        self._spares: list[tuple[int, int]] = []  # To free memory makes the host wait for the GPU.

    @abstractmethod
    def _acquire(self, size: int) -> int:
        """Zero if there is no room."""

    @abstractmethod
    def _release(self, address: int) -> None: ...

    def allocate(self, size: int) -> int:
        size = round_up(size, _GRAIN)
        with self.context:
            for spare in self._spares[::-1]:
                with suppress(ValueError):  # Another thread took it.
                    if spare[1] == size:
                        self._spares.remove(spare)
                        return spare[0]
            if not (address := self._acquire(size)):
                self._trim(0)
                address = self._acquire(size)
        if not address:
            raise OutOfMemoryError(f"{self.info.name} cannot spare {size} bytes")
        return address

    def free(self, address: int, size: int) -> None:
        self._spares.insert(
            len(self._spares) * (size <= _SPARE_BYTES), (address, round_up(size, _GRAIN))
        )
        self._trim(_SPARE_BYTES)

    def _trim(self, room: int) -> None:
        spares = self._spares
        with suppress(IndexError):
            while len(spares) > _SPARE_COUNT or sum(size for _, size in spares) > room:
                self._release(spares.pop(0)[0])

    def local_size(self, global_size: Size) -> Size:
        """Small ranges get small groups, to spread over more multiprocessors."""
        group = super().local_size(global_size)
        pair, units = 2 * self.info.sub_group_size, self.info.compute_units
        while group[0] % pair == 0 and prod(global_size) < prod(group) * units:
            group = group[0] // 2, group[1], group[2]
        return group
