"""The base class of a device whose compute units are processors that LLVM has a target for."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from lanewise.compiler.primitives import MAX_GROUP_ITEMS, SUB_GROUP_SIZE
from lanewise.devices.interface import Backend, Device, DeviceInfo, Module, Stream


class Target(NamedTuple):
    """A 64-bit little-endian processor with floating point, whose objects are ELF.

    `support` is LLVM IR to link with each kernel. If it defines this function, asynchronous copies
    call it once for their work-group, to move `count` elements of `size` bytes; the steps are the
    bytes from one element to the next:

        void @lanewise_dma(ptr %to, ptr %from, i64 %size, i64 %count, i64 %to_step, i64 %from_step)
    """

    triple: str
    features: str = ""  # LLVM's list, such as "+m,+a,+f,+d".
    support: str = ""

    @property
    def backend(self) -> Backend:
        return Backend("lanewise.devices.kit.backend", tuple(self))


class Call(NamedTuple):
    """One compute unit's share of a launch: a C function that returns nothing."""

    kernel: str  # Its name, for messages.
    unit: int
    entry: int  # The function's address.
    arguments: tuple[int, int, int, int]  # Each is a 64-bit integer.
    stack: range  # Addresses that suffice as its stack, if the unit has none of its own.


def describe(
    name: str, vendor: str, compute_units: int, memory_bytes: int, local_memory_bytes: int = 1 << 16
) -> DeviceInfo:
    """An accelerator, with the limits of the kit's compiler."""
    return DeviceInfo(
        name=name,
        vendor=vendor,
        kind="accelerator",
        compute_units=compute_units,
        memory_bytes=memory_bytes,
        max_allocation_bytes=memory_bytes // 2,
        local_memory_bytes=local_memory_bytes,
        max_group_items=MAX_GROUP_ITEMS,
        sub_group_size=SUB_GROUP_SIZE,
    )


class Accelerator(Device):
    """Define `allocate`, `free`, `write`, `read` and `run`. Each blocks, and may raise DeviceError.

    One thread calls `run`. Any may call the others, also meanwhile, for memory that is not in use.
    """

    scratchpads: Sequence[range] = ()
    """The addresses of each unit's own fast memory, if it has any. A work-group's local and private
    memory go there when they fit."""

    def __init__(self, info: DeviceInfo, target: Target) -> None:
        from lanewise.devices.kit.stream import Worker

        self.info, self.backend = info, target.backend
        self._worker = Worker()

    @abstractmethod
    def write(self, address: int, data: memoryview) -> None:
        """Copy bytes to the device."""

    @abstractmethod
    def read(self, address: int, into: memoryview) -> None:
        """Fill `into` with bytes from the device."""

    @abstractmethod
    def run(self, calls: Sequence[Call]) -> None:
        """Make every call, all at once or else in order. No two are for the same unit."""

    def allocate_code(self, size: int) -> int:
        """Memory that `write` can fill, and the units can then read and execute."""
        return self.allocate(size)

    def free_code(self, address: int, size: int) -> None:
        self.free(address, size)

    def load(self, variables: bytes | None) -> Module:
        from lanewise.devices.kit.kernels import KitModule

        return KitModule(self, variables)

    def open_stream(self, timed: bool) -> Stream:
        from lanewise.devices.kit.stream import KitStream

        return KitStream(self, self._worker, timed)
