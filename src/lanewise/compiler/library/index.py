"""The precompiled library: one file, of which only the table and the entries in use are read."""

import marshal
import os
from functools import cache

from lanewise import built
from lanewise.compiler.library.definition import Definition

FILE = "index"
_LENGTH_BYTES = 8

# A function, or a whole line: a table of constants or a primitive's declaration.
Entry = Definition | str


def encode(entries: dict[str, Entry]) -> bytes:
    table, contents = {}, bytearray()
    for key, entry in sorted(entries.items()):
        data = marshal.dumps(entry if isinstance(entry, str) else tuple(entry))
        table[key] = len(contents) << 32 | len(data)
        contents += data
    head = marshal.dumps(table)
    return len(head).to_bytes(_LENGTH_BYTES, "little") + head + contents


def find(key: str) -> Entry | None:
    file, start, table = _open()
    if (place := table.get(key)) is None:
        return None
    entry = marshal.loads(os.pread(file, place & 0xFFFFFFFF, start + (place >> 32)))
    return entry if isinstance(entry, str) else Definition(*entry)


def all_keys() -> list[str]:
    return list(_open()[2])


@cache
def _open() -> tuple[int, int, dict[str, int]]:
    file = os.open(built.path(f"library/{FILE}"), os.O_RDONLY)
    length = int.from_bytes(os.pread(file, _LENGTH_BYTES, 0), "little")
    return file, _LENGTH_BYTES + length, marshal.loads(os.pread(file, length, _LENGTH_BYTES))
