"""The host's pages that stand in for the simulated chip's memories."""

import ctypes
import mmap

from lanewise.devices.kit import DeviceError, OutOfMemoryError

Banks = dict[int, memoryview]  # By the address at which harts see each.

_MAP_NORESERVE = 0x4000


def zeroes(size: int) -> memoryview:
    """Whole pages. The host pays only for those that are touched."""
    try:
        length = -(-size // mmap.PAGESIZE) * mmap.PAGESIZE
        return memoryview(mmap.mmap(-1, length, mmap.MAP_PRIVATE | _MAP_NORESERVE))
    except OSError:
        raise OutOfMemoryError(f"the host cannot spare {size} bytes") from None


def host_address(bank: memoryview) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(bank))


def view(banks: Banks, address: int, size: int) -> memoryview:
    for start, bank in banks.items():
        if start <= address <= start + len(bank) - size:
            return bank[address - start :][:size]
    raise DeviceError(f"the device has no {size} bytes at {address:#x}")
