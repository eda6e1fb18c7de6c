"""Finds the three sections of a BRIG module, which may be inside an ELF file."""

import struct

from lanewise.compiler.frontends.hsail import BRIG_MAGIC, ELF_MAGIC
from lanewise.compiler.frontends.hsail.errors import BrigError, ElfError, MissingSectionError

# By class and byte order: where the table of sections is; a section's type, offset and size.
_ELF = {b"\1\1": ("<32xI10xHH", "<4xI8xII"), b"\2\1": ("<40xQ10xHH", "<4xI16xQQ")}
_NO_BITS = 8
_MODULE = struct.Struct("<8xIIQ68xIQ")  # The version, size, and number and index of sections.
_SECTION = struct.Struct("<QII")  # The sizes of the whole, the header and the name.


def sections(data: bytes) -> list[tuple[bytes, int]]:
    """The data, code and operand sections, each with the offset of its first entry."""
    if data.startswith(ELF_MAGIC):
        data = _inside_elf(data)
    try:
        major, minor, size, count, index = _MODULE.unpack_from(data)
        if (major, minor) != (1, 0):
            raise BrigError(f"error: this is BRIG {major}.{minor}; only 1.0 is supported\n")
        if size > len(data):
            raise BrigError(f"error: the BRIG has {len(data)} of its {size} bytes\n")
        found = []
        for number, name in enumerate(("data", "code", "operand")):
            if number >= count:
                raise MissingSectionError(name)
            (start,) = struct.unpack_from("<Q", data, index + 8 * number)
            length, first, name_length = _SECTION.unpack_from(data, start)
            if start + length > size or not _SECTION.size + name_length <= first <= length:
                raise BrigError(f"error: the BRIG's {name} section has a wrong size\n")
            if data[start + _SECTION.size :][:name_length] != f"hsa_{name}".encode():
                raise MissingSectionError(name)
            found.append((data[start : start + length], first))
    except (struct.error, OverflowError):
        raise BrigError("error: the BRIG's header points past its end\n") from None
    return found


def _inside_elf(data: bytes) -> bytes:
    if data[4:6] not in _ELF:
        raise ElfError("error: this is not a little-endian ELF file\n")
    header, section = _ELF[data[4:6]]
    try:
        table, stride, count = struct.unpack_from(header, data)
        for number in range(count):
            type, start, size = struct.unpack_from(section, data, table + number * stride)
            if type != _NO_BITS and data[start : start + len(BRIG_MAGIC)] == BRIG_MAGIC:
                return data[start : start + size]
    except (struct.error, OverflowError):
        raise ElfError("error: the ELF file's table of sections is cut short\n") from None
    raise ElfError("error: no section of the ELF file holds BRIG 1.0\n")
