"""Where the members of a value lie in memory.

Buffers and push constants state their layout in decorations. All other memory is laid out here,
with no more padding than scalars need, and a word for each boolean.
"""

from collections.abc import Iterator
from typing import NamedTuple

from lanewise.compiler.frontends.spirv.core.module import string
from lanewise.compiler.frontends.spirv.core.translation import Translation
from lanewise.compiler.frontends.spirv.core.values import INT, InvalidError, Type
from lanewise.rounding import round_up

MOST_BYTES = 1 << 31
ROW_MAJOR, ARRAY_STRIDE, MATRIX_STRIDE, VOLATILE, OFFSET = 4, 6, 7, 21, 35  # Decorations.
MATRIX, RUNTIME_ARRAY, STRUCTURE = 24, 29, 30  # Opcodes.


class Layout(NamedTuple):
    type: Type
    size: int  # From its start to the end of its last scalar.
    alignment: int
    members: tuple["Layout", ...] = ()  # One for an array, matrix or vector; none for a scalar.
    stride: int = 0  # Between those.
    offsets: tuple[int, ...] = ()  # In a structure.
    names: tuple[str, ...] = ()
    scalars: int = 1
    is_volatile: bool = False

    @property
    def is_plain(self) -> bool:
        """One instruction moves it: a scalar, or a vector without gaps."""
        if self.type.lanes:
            return self.stride == self.members[0].size
        return self.type.kind not in ("array", "struct")

    @property
    def stored(self) -> Type:
        """What a plain value is in memory."""
        return self.type.like("int", INT.bits) if self.type.kind == "bool" else self.type

    def member(self, index: int) -> tuple["Layout", int]:
        """With its offset."""
        if self.type.kind == "struct":
            self.type.member(index)
            return self.members[index], self.offsets[index]
        return self.members[0], index * self.stride

    def name(self, index: int) -> str:
        """What follows the whole's name in that of a member."""
        return f".{self.names[index] or index}" if self.names else f"[{index}]"

    def each(self) -> Iterator[tuple["Layout", int]]:
        return map(self.member, range(self.type.size))


class _Style(NamedTuple):
    """What a structure says of one member, which holds for all that is in it."""

    is_explicit: bool
    is_volatile: bool = False
    matrix_stride: int = 0
    is_row_major: bool = False


class Layouts:
    def __init__(self, translation: Translation) -> None:
        self._translation = translation
        self._module = translation.module
        self._known: dict[tuple[int, _Style], Layout] = {}

    def of(self, id: int, is_explicit: bool, is_volatile: bool = False) -> Layout:
        return self._of(id, _Style(is_explicit, is_volatile))

    def _of(self, id: int, style: _Style) -> Layout:
        if (id, style) not in self._known:
            layout = self._known[id, style] = self._make(id, style)
            if layout.size > MOST_BYTES or layout.stride >= MOST_BYTES:
                raise InvalidError(f"%{id} takes over {MOST_BYTES >> 30} GB")
        return self._known[id, style]

    def _make(self, id: int, style: _Style) -> Layout:
        type = self._translation.sized(id)
        opcode, (_, *operands) = self._module.at(self._module.definitions[id])
        if opcode == STRUCTURE:
            return self._structure(id, type, operands, style)
        if type.kind == "struct":  # An image with its sampler.
            parts = tuple(_plain(member, style) for member in type.members)
            return Layout(type, 16, 8, parts, offsets=(0, 8), scalars=2)
        if type.kind != "array":
            return _plain(type, style)
        member = self._of(operands[0], style)
        if not style.is_explicit:
            return _series(type, member, round_up(member.size, member.alignment))
        if opcode != MATRIX:
            if not (stated := self._module.decoration(id, ARRAY_STRIDE, 1)) or not stated[0]:
                raise InvalidError(f"the array %{id} has no ArrayStride")
            return _series(type, member, stated[0])
        if not style.matrix_stride:
            raise InvalidError(f"the matrix %{id} has no MatrixStride")
        if not style.is_row_major:
            return _series(type, member, style.matrix_stride)
        scalar = member.members[0]
        return _series(type, _series(member.type, scalar, style.matrix_stride), scalar.size)

    def _structure(self, id: int, type: Type, fields: list[int], outer: _Style) -> Layout:
        members, offsets, names, size = [], [], [], 0
        for index, field in enumerate(fields):
            stated = self._module.member_decorations.get((id, index), {})
            style = _Style(
                outer.is_explicit,
                outer.is_volatile or VOLATILE in stated,
                next(iter(stated.get(MATRIX_STRIDE, ())), 0),
                ROW_MAJOR in stated,
            )
            members.append(member := self._of(field, style))
            if outer.is_explicit and not stated.get(OFFSET):
                raise InvalidError(f"member {index} of %{id} has no Offset")
            start = stated[OFFSET][0] if outer.is_explicit else round_up(size, member.alignment)
            offsets.append(start)
            name = self._module.member_names.get((id, index), (0,))
            names.append(string(name).decode(errors="replace"))
            size = max(size, start + member.size)
        return Layout(
            type,
            size,
            max((member.alignment for member in members), default=1),
            tuple(members),
            offsets=tuple(offsets),
            names=tuple(names),
            scalars=max(sum(member.scalars for member in members), 1),
        )


def _plain(type: Type, style: _Style) -> Layout:
    if type.lanes:
        scalar = _plain(type.element, style)
        return _series(type, scalar, scalar.size)
    if type.kind == "int" and type.bits not in (8, 16, 32, 64):
        raise InvalidError(f"integers of {type.bits} bits cannot be stored")
    if style.is_explicit and type.kind not in ("int", "float", "pointer"):
        raise InvalidError(f"no {type.kind} can be in a buffer or in push constants")
    size = 4 if type.kind == "bool" else type.bits // 8 or 8
    return Layout(type, size, size, is_volatile=style.is_volatile)


def _series(type: Type, member: Layout, stride: int) -> Layout:
    size = (type.size - 1) * stride + member.size if type.size else 0
    scalars = max(type.size * member.scalars, 1)
    return Layout(
        type, size, member.alignment, (member,), stride, (), (), scalars, member.is_volatile
    )
