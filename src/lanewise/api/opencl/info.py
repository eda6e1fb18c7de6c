"""Info queries. Each is a row: a name, how its answer is encoded, and how it is found."""

import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from lanewise.api.opencl import constants as cl
from lanewise.api.opencl import pointers
from lanewise.api.opencl.errors import CLError
from lanewise.api.opencl.pointers import MEMORY

# A row's answer is a constant, or a function of the objects that are asked about.
Table = Mapping[int, tuple[Callable[[Any], bytes], Any]]

uint = pointers.UINT.pack  # Also cl_bool and enumerations.
sint = struct.Struct("i").pack
word = pointers.WORD.pack  # size_t, cl_ulong, bit fields, handles and pointers.

_NAME_VERSION = struct.Struct("I64s")


def words(values: Sequence[int]) -> bytes:
    return b"".join(map(word, values))


def text(value: str) -> bytes:
    return value.encode(errors="surrogateescape") + b"\0"


def version(major: int, minor: int) -> int:
    return major % 1024 << 22 | minor << 12  # As CL_MAKE_VERSION, which cuts a year short.


def name_versions(pairs: Iterable[tuple[str, int]]) -> bytes:
    return b"".join(_NAME_VERSION.pack(number, name.encode()) for name, number in pairs)


def answer(
    table: Table, name: int, room: int, value_out: int, size_out: int, *subjects: object
) -> None:
    if name not in table:
        raise CLError(cl.INVALID_VALUE, f"{name:#x} is not a query that this object answers")
    encode, value = table[name]
    reply(encode(value(*subjects) if callable(value) else value), room, value_out, size_out)


def reply(data: bytes, room: int, value_out: int, size_out: int) -> None:
    size = len(data)
    if value_out:
        if room < size:
            check_room(size, room)
        MEMORY[value_out : value_out + size] = data
    if size_out:
        pointers.write_word(size_out, size)


def check_room(size: int, room: int) -> None:
    if room < size:
        raise CLError(
            cl.INVALID_VALUE, f"the answer has {size} bytes, but there is room for {room}"
        )
