"""Loads a relocatable ELF object into this process: position-independent code, small model."""

import ctypes
import mmap
from collections.abc import Callable, Mapping
from functools import cache
from struct import Struct
from typing import NamedTuple

from lanewise.devices import host_memory
from lanewise.devices.cpu.relocations import MACHINES, STUB_BYTES
from lanewise.devices.host_memory import Pages
from lanewise.devices.interface import DeviceError, OutOfMemoryError
from lanewise.rounding import round_up

_FILE = Struct("<6s10xHH20xQ12xHH")  # Magic, type, machine; sections' offset, count and names.
_SECTION = Struct("<IIQ8xQQIIQ8x")
_SYMBOL = Struct("<IBxHQ8x")
_RELOCATION = Struct("<QIIq")
_MAGIC = b"\x7fELF\x02\x01"  # 64 bits, little-endian.
_SYMTAB, _RELA, _NOBITS = 2, 4, 8
_WRITE, _ALLOC = 1, 2
_UNDEFINED = 0
_LIBRARIES = ("libm.so.6", "libgcc_s.so.1")  # The first brings libc with it.


class _Section(NamedTuple):
    name: int
    type: int
    flags: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int


class Loaded(NamedTuple):
    pages: Pages
    symbols: dict[str, int]


class Object:
    """In memory: code and constants; a stub for each symbol; from a new page, writable data."""

    def __init__(self, image: bytes) -> None:
        magic, kind, machine, table, count, names = _FILE.unpack_from(image)
        if magic != _MAGIC or kind != 1 or machine not in MACHINES:
            raise DeviceError("the code is not a relocatable ELF object for a known processor")
        self._image = image
        self._machine = MACHINES[machine]
        rows = _SECTION.iter_unpack(image[table : table + count * _SECTION.size])
        self._sections = sections = [_Section(*row) for row in rows]
        symbols = next(section for section in sections if section.type == _SYMTAB)
        self._symbols = [
            (self._string(symbols.link, name), index, value)
            for name, _, index, value in _SYMBOL.iter_unpack(self._contents(symbols))
        ]
        wanted = [
            index
            for index, section in enumerate(sections)
            if section.flags & _ALLOC and self._string(names, section.name) != ".eh_frame"
        ]
        self.alignment = max([mmap.PAGESIZE, *(sections[index].alignment for index in wanted)])
        self._starts: dict[int, int] = {}
        self.size = 0
        self._place([index for index in wanted if not sections[index].flags & _WRITE])
        self._stubs = round_up(self.size, STUB_BYTES)
        self.size = round_up(self._stubs + STUB_BYTES * len(self._symbols), mmap.PAGESIZE)
        self.fixed_size = self.size
        self._place([index for index in wanted if sections[index].flags & _WRITE])

    def link(self, memory: memoryview, base: int, find: Callable[[str], int]) -> dict[str, int]:
        """Fill zeroed `memory`, which is to run at `base`, and return the symbols it defines."""
        for index, start in self._starts.items():
            if (section := self._sections[index]).type != _NOBITS:
                memory[start : start + section.size] = self._contents(section)
        addresses, defined = [], {}
        for number, (name, index, value) in enumerate(self._symbols):
            if index in self._starts:
                value = defined[name] = base + self._starts[index] + value
            elif index == _UNDEFINED and name and name != "_GLOBAL_OFFSET_TABLE_":
                value = find(name)
            addresses.append(value)
            stub = self._stubs + number * STUB_BYTES
            memory[stub : stub + STUB_BYTES] = self._machine.jump + value.to_bytes(8, "little")
        for section in self._sections:
            if section.type == _RELA and section.info in self._starts:
                for offset, kind, number, addend in _RELOCATION.iter_unpack(
                    self._contents(section)
                ):
                    at = self._starts[section.info] + offset
                    stub = base + self._stubs + number * STUB_BYTES
                    self._machine.apply(
                        memory, at, kind, base + at, addresses[number], addend, stub
                    )
        return defined

    def _place(self, indices: list[int]) -> None:
        for index in indices:
            section = self._sections[index]
            self._starts[index] = round_up(self.size, section.alignment or 1)
            self.size = self._starts[index] + section.size

    def _contents(self, section: _Section) -> bytes:
        return self._image[section.offset : section.offset + section.size]

    def _string(self, table: int, offset: int) -> str:
        start = self._sections[table].offset + offset
        return self._image[start : self._image.index(0, start)].decode("latin-1")


def load(image: bytes, imports: Mapping[str, int]) -> Loaded:
    """Undefined symbols come from `imports`, or else the C library."""
    unit = Object(image)
    try:
        pages = Pages(unit.size + unit.alignment - mmap.PAGESIZE)
        base = round_up(pages.address, unit.alignment)
        memory = host_memory.view(base, unit.size)
        symbols = unit.link(memory, base, lambda name: imports.get(name) or _library_symbol(name))
        # Linux also brings AArch64's instruction cache up to date here.
        pages.protect(base - pages.address, unit.fixed_size, mmap.PROT_READ | mmap.PROT_EXEC)
    except MemoryError as error:
        raise OutOfMemoryError(f"cannot load code: {error}") from None
    return Loaded(pages, symbols)


@cache
def _library_symbol(name: str) -> int:
    for library in _LIBRARIES:
        try:
            return ctypes.addressof(ctypes.c_char.in_dll(ctypes.CDLL(library), name))
        except (OSError, ValueError):
            continue
    raise DeviceError(f"the code needs `{name}`, which none of {', '.join(_LIBRARIES)} defines")
