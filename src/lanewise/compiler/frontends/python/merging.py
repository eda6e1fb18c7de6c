"""One value from several: where paths meet, and where a condition chooses."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from lanewise.compiler.frontends.python.conversions import convert, stand_in, zero
from lanewise.compiler.frontends.python.values import (
    RECORDS,
    UNSET,
    Array,
    Maybe,
    Number,
    RefusalError,
    Scalar,
    Value,
    describe,
    is_tuple,
    type_of,
)
from lanewise.compiler.frontends.python.writer import Writer

Maker = Callable[[Sequence[Value]], Scalar]


def unify(
    values: Sequence[Value], make: Maker, *, scalars: bool = False, constants: bool = False
) -> Value:
    """Their common structure, with a Scalar from `make` for each number in which they differ.

    With `scalars` every Scalar is taken to differ, and with `constants` so is every number that is
    not part of a record.
    """
    first = values[0]
    if any(value is UNSET or isinstance(value, Maybe) for value in values):
        if all(value is UNSET for value in values):
            return UNSET
        split = [_split(value) for value in values]
        held = [value for value, _ in split if value is not UNSET]
        return Maybe(
            unify(held, make, scalars=True, constants=constants),
            unify([is_set for _, is_set in split], make, scalars=scalars),
        )
    if all(map(type_of, values)):
        differs = scalars if isinstance(first, Scalar) else constants
        return make(values) if differs or not all(_same(first, v) for v in values) else first
    if not scalars and all(value is first for value in values):
        return first
    for other in values:
        if not _same_outline(first, other):
            raise RefusalError(f"it would be both {describe(first)} and {describe(other)}")
    if isinstance(first, frozenset):
        return frozenset().union(*values)
    if not _has_members(first):
        return first
    members = [
        unify(column, make, scalars=scalars, constants=constants and is_tuple(first))
        for column in zip(*values, strict=True)
    ]
    return type(first)._make(members) if hasattr(first, "_make") else tuple(members)


def _split(value: Value) -> tuple[Value, Value]:
    return value if isinstance(value, Maybe) else (value, value is not UNSET)


def _has_members(value: Value) -> bool:
    return is_tuple(value) or isinstance(value, RECORDS)


def _same(first: Value, second: Value) -> bool:
    if first is second:
        return True
    by_value = int, float, complex, str, frozenset, range, Number, np.generic, np.dtype
    if type(first) is not type(second) or not isinstance(first, by_value):
        return False
    return bool(first == second) and (not type_of(first) or repr(first) == repr(second))


def _same_outline(first: Value, second: Value) -> bool:
    if isinstance(first, Array) and isinstance(second, Array):
        return (first.element, len(first.shape)) == (second.element, len(second.shape))
    if _has_members(first) and _has_members(second):
        same_kind = type(first) is type(second) or (is_tuple(first) and is_tuple(second))
        return same_kind and len(first) == len(second)
    return type(first) is type(second) is frozenset or _same(first, second)


def alike(first: Value, second: Value) -> bool:
    """Whether two results of `unify` differ only in the names of their Scalars."""
    if isinstance(first, Scalar) and isinstance(second, Scalar):
        return (first.type, first.natural) == (second.type, second.natural)
    if _has_members(first) and _same_outline(first, second):
        return all(map(alike, first, second))
    return _same(first, second)


def leaves(unified: Value, value: Value) -> Iterator[tuple[Scalar, Value]]:
    """Each Scalar of a result of `unify`, with what one of the values has in its place."""
    if isinstance(unified, Scalar):
        yield unified, zero(unified.type) if value is UNSET else value
    elif _has_members(unified):
        if isinstance(unified, Maybe):
            value = _split(value)
        for position, member in enumerate(unified):
            yield from leaves(member, UNSET if value is UNSET else value[position])


def choose(out: Writer, condition: Scalar | bool, *options: Value, narrows: bool = True) -> Value:
    """The first of two options if the condition holds, else the second."""
    if not isinstance(condition, Scalar):
        return options[not condition]

    def select(values: Sequence[Value]) -> Scalar:
        result = stand_in(values, "", narrows)
        result.text = out.select(condition, *(convert(out, v, result.type) for v in values)).text
        return result

    return unify(options, select)


class Junction:
    """A block that several paths lead to."""

    def __init__(self, out: Writer) -> None:
        self._out = out
        self.block = out.new_block()

    def phi(self, values: Sequence[Value]) -> Scalar:
        result = stand_in(values, self._out.name())
        self.block.phis[result] = []
        return result

    def enter(self, unified: Value, value: Value) -> None:
        """End the open block with a jump here, at which the phis in `unified` take `value`."""
        out, phis = self._out, self.block.phis
        pairs = [pair for pair in leaves(unified, value) if pair[0] in phis]
        converted = [(phi, convert(out, source, phi.type)) for phi, source in pairs]
        for phi, source in converted:
            phis[phi].append(f"[ {source.text}, %{out.block.label} ]")
        out.do(f"br label %{self.block.label}")
