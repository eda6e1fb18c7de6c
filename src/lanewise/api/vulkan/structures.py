"""Vulkan's structures as ctypes classes, each made when it is first named: `structures.Extent3D`.

A row of a table is a name, the `sType` if the structure begins with one and a `pNext`, and after
`=` the other members. A member is a `uint32_t`, or an address if its name is like `pData`, unless
a type follows it: `q` (64 bits), `i` (signed), `f`, `b` (a byte), `c` (a character) or a structure.
"""

import ctypes
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from lanewise.api.vulkan import constants as vk
from lanewise.api.vulkan import object_layouts, query_layouts
from lanewise.api.vulkan.errors import invalid

uint, word = ctypes.c_uint32, ctypes.c_uint64

_SCALARS = {
    **{"": uint, "q": word, "i": ctypes.c_int32},
    **{"f": ctypes.c_float, "b": ctypes.c_uint8, "c": ctypes.c_char},
}


def _rows(table: str) -> Iterator[tuple[str, tuple[int | None, str]]]:
    for row in table.replace("\n    ", " ").strip().splitlines():
        head, _, members = row.partition(" = ")
        name, _, code = head.partition(" ")
        yield name, (int(code) if code else None, members)


ROWS = dict(_rows(object_layouts.TABLE + query_layouts.TABLE.lstrip()))
_NAMES = {code: name for name, (code, _) in ROWS.items()}


class _Link(ctypes.Structure):
    _fields_ = (("sType", uint), ("pNext", word))


def __getattr__(name: str) -> Any:
    if name not in ROWS:
        raise AttributeError(name)
    if name not in globals():
        code, members = ROWS[name]
        fields = [*(() if code is None else _Link._fields_), *map(_member, members.split())]
        made = type(name, (ctypes.Structure,), {"_fields_": fields, "code": code})
        globals().setdefault(name, made)
    return globals()[name]


def _member(text: str) -> tuple[str, Any]:
    text, _, length = text.removesuffix("]").partition("[")
    name, _, spelt = text.partition(":")
    is_address = name[0] == "p" and name.lstrip("p")[0].isupper()
    kind: Any = word if is_address else _SCALARS.get(spelt) or __getattr__(spelt)
    return name, kind * int(length) if length else kind


def at(kind: Any, address: int) -> Any:
    """The host's own structure or number, to read or to write."""
    if not address:
        raise invalid(f"a pointer to a {kind.__name__} is NULL")
    return kind.from_address(address)


def array(kind: Any, count: int, address: int) -> Sequence[Any]:
    return at(kind * count, address) if count else ()


def chain(head: Any) -> Iterator[Any]:
    """The structures that extend `head`, less those that we do not know."""
    address = head.pNext
    while address:
        link = _Link.from_address(address)
        if name := _NAMES.get(link.sType):
            yield __getattr__(name).from_address(address)
        address = link.pNext


def find(head: Any, kind: Any) -> Any:
    """The extension of `head` that has this type, or None."""
    return next((each for each in chain(head) if type(each) is kind), None) if head.pNext else None


def members(structure: Any) -> Iterator[tuple[Any, str, Any]]:
    """Each member's owner, name and type, with those of nested structures, but for the header."""
    for name, kind in structure._fields_[0 if structure.code is None else 2 :]:
        if issubclass(kind, ctypes.Structure):
            yield from members(getattr(structure, name))
        else:
            yield structure, name, kind


def fill(structure: Any, values: Mapping[str, object]) -> None:
    """Set every member to the value of that name, or else to zero."""
    for owner, name, kind in members(structure):
        value = values.get(name, 0)
        if issubclass(kind, ctypes.Array):
            ctypes.memset(
                ctypes.addressof(owner) + getattr(type(owner), name).offset, 0, ctypes.sizeof(kind)
            )
            if not value:
                continue
        setattr(owner, name, value)


def fill_chain(head: Any, values: Mapping[str, object]) -> None:
    for structure in (head, *chain(head)):
        fill(structure, values)


def list_out(kind: Any, items: Sequence[Any], count_at: int, address: int) -> int:
    """Answer a query for a list. An item is a number, or the values of a structure's members."""
    count = at(uint, count_at)
    count.value = min(count.value, len(items)) if address else len(items)
    room: Any = array(kind, count.value if address else 0, address)
    for index in range(len(room)):
        if isinstance(items[index], int):
            room[index] = items[index]
        else:
            fill(room[index], items[index])
    return vk.INCOMPLETE if count.value < len(items) else vk.SUCCESS
