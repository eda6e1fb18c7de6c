"""Reading and writing the host's arguments, given their addresses."""

import ctypes
import struct
import sys
from collections.abc import Container, Sequence

from lanewise.api.opencl.errors import CLError

# The whole address space as one view: a third of the cost of a ctypes object for each access.
MEMORY = memoryview((ctypes.c_char * sys.maxsize).from_address(0)).cast("B")
WORD = struct.Struct("Q")  # A pointer, handle, size_t or cl_ulong.
UINT = struct.Struct("I")


def read_bytes(address: int, size: int) -> bytes:
    return bytes(MEMORY[address : address + size])


def write_bytes(address: int, data: bytes) -> None:
    MEMORY[address : address + len(data)] = data


def read_text(address: int) -> bytes:
    return ctypes.string_at(address)


def read_words(address: int, count: int) -> tuple[int, ...]:
    return struct.unpack_from(f"{count}Q", MEMORY, address)


def write_words(address: int, words: Sequence[int]) -> None:
    struct.pack_into(f"{len(words)}Q", MEMORY, address, *words)


def write_word(address: int, word: int) -> None:
    """Store a result that the host may decline by passing NULL."""
    if address:
        WORD.pack_into(MEMORY, address, word)


def write_uint(address: int, value: int) -> None:
    """Store a cl_uint or cl_int that the host may decline by passing NULL."""
    if address:
        UINT.pack_into(MEMORY, address, value & 0xFFFFFFFF)


def read_properties(address: int, known: Container[int], code: int) -> dict[int, int] | None:
    """A list of names and values that ends with 0, or None for NULL. Faults raise `code`."""
    if not address:
        return None
    properties: dict[int, int] = {}
    while name := read_words(address, 1)[0]:
        if name not in known:
            raise CLError(code, f"{name:#x} is not a supported property")
        if name in properties:
            raise CLError(code, f"the property {name:#x} is given twice")
        properties[name] = read_words(address + 8, 1)[0]
        address += 16
    return properties


def property_words(properties: dict[int, int] | None) -> list[int]:
    """The list that `read_properties` was given."""
    if properties is None:
        return []
    return [*(word for pair in properties.items() for word in pair), 0]
