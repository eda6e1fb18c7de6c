"""Linked code that can be placed at any address, with no knowledge of its processor."""

from collections.abc import Mapping
from struct import Struct
from typing import NamedTuple

from lanewise.compiler.program import CompileError

PAGE = 4096

_FILE = Struct("<6s34xQ12xH")  # Magic, and the sections' offset and count.
_SECTION = Struct("<4xIQQQQI4xQ8x")
_SYMBOL = Struct("<I2xHQ8x")
_RELOCATION = Struct("<Q4xIq")
_MAGIC = b"\x7fELF\x02\x01"
_RELA, _NOBITS, _DYNSYM = 4, 8, 11
_ALLOC = 2


class Image(NamedTuple):
    content: bytes
    alignment: int
    exports: dict[str, int]  # Offsets, by symbol.
    # Each is the offset of a pointer, the symbol that it follows or "" for the image, and how far.
    pointers: list[tuple[int, str, int]]

    def at(self, base: int, imports: Mapping[str, int]) -> bytearray:
        content = bytearray(self.content)
        for offset, symbol, distance in self.pointers:
            address = (imports[symbol] if symbol else base) + distance
            content[offset : offset + 8] = (address % 2**64).to_bytes(8, "little")
        return content


def flatten(library: bytes) -> Image:
    """Of a shared library that binds its own symbols: all its relocations then set pointers."""
    magic, table, count = _FILE.unpack_from(library)
    if magic != _MAGIC:
        raise CompileError("error: the kit needs a target that is 64-bit and little-endian")
    sections = list(_SECTION.iter_unpack(library[table : table + count * _SECTION.size]))
    content, strictest, symbols = bytearray(), PAGE, []
    relocations: list[tuple[int, ...]] = []
    for kind, flags, address, offset, size, link, alignment in sections:
        data = bytes(size) if kind == _NOBITS else library[offset : offset + size]
        if kind == _DYNSYM:
            strings = sections[link][3]
            for name, section, value in _SYMBOL.iter_unpack(data):
                text = library[strings + name : library.index(0, strings + name)]
                symbols.append((text.decode(errors="replace"), section, value))
        elif kind == _RELA:
            relocations += _RELOCATION.iter_unpack(data)
        elif flags & _ALLOC:
            content += bytes(address - len(content)) + data
            strictest = max(strictest, alignment)
    return Image(
        bytes(content),
        strictest,
        {name: value for name, section, value in symbols if section},
        [(offset, symbols[number][0], addend) for offset, number, addend in relocations],
    )
