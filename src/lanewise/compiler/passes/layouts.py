"""Stores a local array by columns, if neighbouring work-items mostly use neighbouring rows."""

from collections import Counter
from typing import NamedTuple

from lanewise.compiler.ir.core import Block, Builder, Function, Value
from lanewise.compiler.ir.edit import remove_dead
from lanewise.compiler.ir.types import stored_bytes
from lanewise.compiler.passes.memory import sources_of, split_address
from lanewise.compiler.passes.shapes import Shapes

_SHORTEST_ROW = 5  # Shorter ones are records, which shuffles take apart well enough.
_CLEAR_MAJORITY = 1.5


class _Term(NamedTuple):
    value: Value
    extension: str
    factor: int  # In elements.


class _Access(NamedTuple):
    value: Value
    terms: list[_Term]
    offset: int  # In elements.
    weight: int


def transpose_arrays(function: Function, shapes: Shapes, sizes: dict[Value, int]) -> None:
    """`sizes` has the bytes of each array."""
    users: dict[Value, list[tuple[Value, Block]]] = {root: [] for root in sizes}
    for block in function.blocks:
        for value in block.body:
            for arg in value.args if value.op != "gep" else ():
                for root in sources_of(arg) & users.keys() if arg.type == "ptr" else ():
                    users[root].append((value, block))
    steps: dict[Value, list[Value]] = {}
    for root, size in sizes.items():
        if accesses := _accesses(root, users[root], shapes):
            element = stored_bytes(accesses[0].value.accessed_type)
            steps |= _transposed(root, accesses, element, size // element, shapes)
    if steps:
        for block in function.blocks:
            block.body = [each for v in block.body for each in (*steps.get(v, ()), v)]
        remove_dead(function)


def _accesses(root: Value, users: list[tuple[Value, Block]], shapes: Shapes) -> list[_Access]:
    """None, unless every use is a load or store of one element."""
    found = []
    for value, block in users:
        if value.op not in ("load", "store") or value.accessed_type == "ptr":
            return []
        size, (parts, offset) = stored_bytes(value.accessed_type), split_address(value.args[0])
        terms = [(term, factor) for term, factor in parts if isinstance(term, tuple)]
        if (root, 1) not in parts or size != stored_bytes(users[0][0].accessed_type):
            return []
        if offset % size or any(factor % size for _, factor in terms):
            return []
        scaled = [_Term(v, "zext" if how == "nuw" else "sext", f // size) for (v, how), f in terms]
        found.append(_Access(value, scaled, offset // size, shapes.frequency(block)))
    return found


def _transposed(
    root: Value, accesses: list[_Access], element: int, count: int, shapes: Shapes
) -> dict[Value, list[Value]]:
    """Points each access at its new place. Returns the instructions that must come before it."""
    pitches: Counter[int] = Counter()
    for access in accesses:
        varying = [term.factor for term in access.terms if shapes.of(term.value).strides[0] != 0]
        pitches[min(map(abs, varying), default=0)] += access.weight
    del pitches[0]
    pitch = max(pitches, key=lambda each: (pitches[each], each), default=0)
    if pitch < _SHORTEST_ROW or count % pitch or pitches[pitch] < _CLEAR_MAJORITY * pitches[1]:
        return {}
    rows = [_row(access, pitch, shapes) for access in accesses]
    if None in rows:
        return {}
    steps, height = {}, count // pitch
    for access, row in zip(accesses, rows, strict=True):
        assert row is not None
        out = Builder([], access.value.line)
        pointer = out.offset(root, row + (access.offset - row * pitch) * height, element)
        for value, extension, factor in access.terms:
            scale = (columns := _columns(factor, pitch)) * height + (factor - columns) // pitch
            pointer = out.offset(pointer, out.cast(extension, value, "i64"), scale * element)
        access.value.args[0], access.value.number = pointer, min(access.value.number, element)
        steps[access.value] = out.body
    return steps


def _columns(factor: int, pitch: int) -> int:
    """What is left of a step once its whole rows are taken."""
    return factor % pitch if factor > 0 else -(-factor % pitch)


def _row(access: _Access, pitch: int, shapes: Shapes) -> int | None:
    """The rows in its constant offset, if the rest of the address surely stays within one row."""
    low = high = access.offset
    for value, extension, factor in access.terms:
        if columns := _columns(factor, pitch):
            if extension == "zext" and not shapes.ranges.is_natural(value):
                return None
            ends = [columns * end for end in shapes.ranges.of(value)]
            low, high = low + min(ends), high + max(ends)
    return low // pitch if low // pitch == high // pitch else None
