"""An NVIDIA GPU: what it is, and its memory."""

import ctypes
from contextlib import suppress
from ctypes import byref, c_int, c_size_t

from lanewise import log
from lanewise.compiler.gpu.code import MAX_GROUP_ITEMS
from lanewise.devices.gpu.device import GpuDevice, local_memory_bytes
from lanewise.devices.interface import (
    Backend,
    Device,
    DeviceError,
    DeviceInfo,
    Module,
    OutOfMemoryError,
    Stream,
    UnavailableError,
)
from lanewise.devices.nvidia import backend_for
from lanewise.devices.nvidia.cuda import OUT_OF_MEMORY, Context, check, cu, output
from lanewise.devices.nvidia.modules import NvidiaModule
from lanewise.devices.nvidia.stream import NvidiaStream
from lanewise.devices.nvidia.supplies import Supplies

_OLDEST_DRIVER = 12010  # CUDA 12.1, which came with driver 530.
_ARCHITECTURES = (75, 80, 86, 89, 90)  # The driver translates PTX for any later GPU.
_CLOCK_KHZ, _MULTIPROCESSORS, _L2_BYTES, _MAJOR, _MINOR = 13, 16, 38, 75, 76
_CONCURRENT_MANAGED_ACCESS, _MOST_SHARED_BYTES = 89, 97
_ATTACH_GLOBAL, _POINTER_ORDINAL, _DLPACK_CUDA = 1, 9, 2


class NvidiaDevice(GpuDevice):
    context: Context

    def __init__(self, ordinal: int, driver: int) -> None:
        handle = output(cu.cuDeviceGet, ordinal, type_=c_int)
        self.dlpack_device = _DLPACK_CUDA, ordinal

        def attribute(number: int) -> int:
            return output(cu.cuDeviceGetAttribute, number, handle, type_=c_int)

        name = ctypes.create_string_buffer(256)
        check(cu.cuDeviceGetName(name, len(name), handle))
        capability = 10 * attribute(_MAJOR) + attribute(_MINOR)
        if capability < _ARCHITECTURES[0]:
            raise UnavailableError(f"{name.value.decode()} is sm_{capability}, older than sm_75")
        memory = output(cu.cuDeviceTotalMem_v2, handle)
        architecture = max(each for each in _ARCHITECTURES if each <= capability)
        super().__init__(Context(handle), backend_for(f"sm_{architecture}"))
        self.shared_bytes = attribute(_MOST_SHARED_BYTES)
        self.info = DeviceInfo(
            name=name.value.decode(),
            vendor="NVIDIA Corporation",
            kind="gpu",
            compute_units=attribute(_MULTIPROCESSORS),
            memory_bytes=memory,
            max_allocation_bytes=memory // 2 & -4096,
            local_memory_bytes=local_memory_bytes(self.shared_bytes),
            max_group_items=MAX_GROUP_ITEMS,
            sub_group_size=32,
            shares_addresses=bool(attribute(_CONCURRENT_MANAGED_ACCESS)),
            vendor_id=0x10DE,
            clock_mhz=attribute(_CLOCK_KHZ) // 1000,
            cache_bytes=attribute(_L2_BYTES),
            cache_line_bytes=128,
        )
        self._assembler = capability, driver
        self._supplies = Supplies(self.context)
        self._managed_bytes = 0

    def _acquire(self, size: int) -> int:
        address = c_size_t()
        if (status := cu.cuMemAlloc_v2(byref(address), size)) == OUT_OF_MEMORY:
            return 0
        check(status)
        return address.value

    def _release(self, address: int) -> None:
        with suppress(DeviceError), self.context:  # After a fault or a fork, nothing is ours.
            cu.cuMemFree_v2(address)

    def allocate_shared(self, size: int) -> int:
        """Managed memory, but no more than fits: a GPU that must evict pages crawls."""
        free, total = c_size_t(), c_size_t()
        with self.context:
            check(cu.cuMemGetInfo_v2(byref(free), byref(total)))
            if size > min(free.value, total.value - self._managed_bytes):
                raise OutOfMemoryError(f"{self.info.name} cannot spare {size} bytes")
            address = output(cu.cuMemAllocManaged, size, _ATTACH_GLOBAL)
        self._managed_bytes += size
        return address

    def free_shared(self, address: int, size: int) -> None:
        self._managed_bytes -= size
        self._release(address)

    def holds(self, address: int) -> bool:
        ordinal = c_int()
        failed = cu.cuPointerGetAttribute(byref(ordinal), _POINTER_ORDINAL, address)
        return not failed and (_DLPACK_CUDA, ordinal.value) == self.dlpack_device

    def wait_for_others(self) -> None:
        with self.context:
            check(cu.cuCtxSynchronize())

    def accepts(self, backend: Backend) -> bool:
        is_ours = backend.module == self.backend.module
        return is_ours and int(backend.target[0]) <= self._assembler[0]

    def load(self, variables: bytes | None) -> Module:
        return NvidiaModule(self.context, self._assembler, self.shared_bytes, variables)

    def open_stream(self, timed: bool) -> Stream:
        return NvidiaStream(self._supplies, timed)


def open_all() -> list[Device]:
    found: list[Device] = []
    reasons = []
    try:
        check(cu.cuInit(0))
        if (driver := output(cu.cuDriverGetVersion, type_=c_int)) < _OLDEST_DRIVER:
            raise DeviceError("NVIDIA's driver is older than version 530")
        count = output(cu.cuDeviceGetCount, type_=c_int)
    except DeviceError as error:
        raise UnavailableError(str(error)) from None
    for ordinal in range(count):
        try:
            found.append(NvidiaDevice(ordinal, driver))
        except DeviceError as error:
            reasons.append(str(error))
            log.debug(f"GPU {ordinal} is left out: {error}")
    if not found:
        raise UnavailableError("; ".join(reasons) or "NVIDIA's driver finds no GPU")
    return found
