"""The host's memory, by address: aligned allocations, on huge pages where they are big."""

import ctypes
import mmap
from collections.abc import Callable
from itertools import cycle
from sys import is_finalizing

from lanewise.rounding import round_up

HUGE_PAGE = 2 << 20
_BIG = 1 << 20  # From here on, rounding up to a huge page pays for itself.
_SPARE_BYTES = 64 << 20
_SPARE_COUNT = 8
_MAP_NORESERVE = 0x4000
_FAILED = 2**64 - 1

libc = ctypes.PyDLL(None)  # These calls are short, so they keep the GIL.
_pointer, _size, _int = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int
for _name, _result, _arguments in (
    ("aligned_alloc", _size, (_size, _size)),
    ("free", None, (_pointer,)),
    ("mmap", _size, (_pointer, _size, _int, _int, _int, _size)),
    ("munmap", _int, (_pointer, _size)),
    ("madvise", _int, (_pointer, _size, _int)),
    ("mprotect", _int, (_pointer, _size, _int)),
):
    _function = getattr(libc, _name)
    _function.restype, _function.argtypes = _result, _arguments

# Equal indices into buffers that began on huge pages would all fall in the same cache sets.
_staggers = cycle([(4096 + 384) * step for step in range(10)])
_mappings: dict[int, tuple[int, int]] = {}  # The start and length behind each big allocation.
_spares: list[tuple[int, int]] = []  # Lately freed: a new huge page takes 50 us to clear.


def allocate(size: int, alignment: int = 128) -> int:
    """Raises MemoryError. `alignment` is a power of two."""
    if size < _BIG or alignment > HUGE_PAGE:
        if address := libc.aligned_alloc(alignment, round_up(size, alignment)):
            return int(address)
        raise MemoryError(f"the host cannot spare {size} bytes")
    stagger = round_up(next(_staggers), alignment)
    length = max(round_up(size + stagger, 1 << 16), HUGE_PAGE)
    start, length = _take_spare(length) or (_map_huge(length), length)
    _mappings[start + stagger] = start, length
    return start + stagger


def free(address: int) -> None:
    if (mapping := _mappings.pop(address, None)) is None:
        libc.free(address)
    elif mapping[1] > _SPARE_BYTES:
        libc.munmap(*mapping)
    else:
        _spares.append(mapping)
        while len(_spares) > _SPARE_COUNT or sum(spare[1] for spare in _spares) > _SPARE_BYTES:
            libc.munmap(*_spares.pop(0))


def _take_spare(length: int) -> tuple[int, int] | None:
    for spare in _spares[::-1]:
        if abs(spare[1] - length - (1 << 15)) <= 1 << 15:
            try:
                _spares.remove(spare)
            except ValueError:  # Another thread took it.
                continue
            return spare
    return None


def _map_huge(length: int) -> int:
    mapped = map_pages(length + HUGE_PAGE)
    start = round_up(mapped, HUGE_PAGE)
    libc.munmap(mapped, start - mapped)
    libc.munmap(start + length, mapped + HUGE_PAGE - start)
    libc.madvise(start, length, mmap.MADV_HUGEPAGE)
    return start


def map_pages(length: int, sparse: bool = False) -> int:
    """Zeroed pages, for `libc.munmap`. Few of them will be touched if `sparse`."""
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | (_MAP_NORESERVE if sparse else 0)
    if length < 2**62:
        address: int = libc.mmap(0, length, mmap.PROT_READ | mmap.PROT_WRITE, flags, -1, 0)
        if address != _FAILED:
            return address
    raise MemoryError(f"the host cannot spare {length} bytes")


def store(address: int, data: bytes) -> None:
    ctypes.memmove(address, data, len(data))


def view(address: int, size: int) -> memoryview:
    return memoryview((ctypes.c_char * size).from_address(address)).cast("B")


load = ctypes.string_at
copy = ctypes.memmove


class Scratch:
    """A context manager that lends the address of `size` bytes."""

    def __init__(self, size: int) -> None:
        self._size = size

    def __enter__(self) -> int:
        self._address = allocate(self._size)
        return self._address

    def __exit__(self, *exception: object) -> None:
        free(self._address)


class Pages:
    """Zeroed pages that last as long as this object, and to the very end of the process."""

    address = 0

    def __init__(self, length: int, sparse: bool = False) -> None:
        self.length = length
        self.address = map_pages(length, sparse)

    def protect(self, offset: int, length: int, protection: int) -> None:
        if length and libc.mprotect(self.address + offset, length, protection):
            raise MemoryError("the system refused to change the protection of memory")

    def __del__(self, exiting: Callable[[], bool] = is_finalizing) -> None:
        if self.address and not exiting():  # Workers may outlive the interpreter.
            libc.munmap(self.address, self.length)
