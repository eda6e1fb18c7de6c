"""How a gang can best perform each load and store."""

from enum import Enum
from typing import NamedTuple

from lanewise.compiler.ir.core import DIVISIONS, Block, Value
from lanewise.compiler.ir.types import bit_width, stored_bytes
from lanewise.compiler.passes.gang import EXACT, Stride
from lanewise.compiler.passes.machine import Machine
from lanewise.compiler.passes.memory import Memory, Terms, root_of, split_address
from lanewise.compiler.passes.shapes import Shapes

_GENTLE = frozenset(("add", "sub", "and", "or", "xor", "lshr", "ashr", "sext", "zext", "trunc"))
_GENTLE |= {"select", "smin", "smax", "umin", "umax", "abs", "usub.sat", *DIVISIONS}
_STEPS = frozenset(("gep", "add", "sub", "mul", "shl", "inttoptr", "ptrtoint"))
_TABLE_VECTORS = 4
_MOST_FIELDS = 16
_LONGEST_RECORD = 32  # Bytes.
_MOST_OPEN_CLUSTERS = 64


def record_fields(size: int) -> int:
    """The most elements of that size that one lane moves at once."""
    return min(_MOST_FIELDS, _LONGEST_RECORD // size)


class Pattern(Enum):
    SCALAR = "one address for all lanes"
    CONTIGUOUS = "contiguous"
    UNWRAPPED = "contiguous, after a test that its index does not wrap"
    REVERSED = "contiguous, backwards"
    INTERLEAVED = "strided: whole vectors and shuffles"
    RECORDS = "a short vector for each lane, and shuffles"
    COLUMNS = "transposed: a short vector for each lane serves all the gang's rows"
    WINDOW = "one vector and a permutation, when the lanes read near each other"
    TABLE = "a few neighbouring elements, permuted in registers"
    LOOKUP = "a small table, permuted in registers"
    EXCHANGED = "one vector and a permutation"
    SCATTERED = "an address for each lane"


class Pack(NamedTuple):
    """Loads, or stores, of fields of one record. They are all performed at the `leader`."""

    pattern: Pattern
    leader: Value
    start: int  # Of the record, in bytes from the leader's address.
    fields: int  # The record's length, in elements.
    members: list[tuple[int, Value]]  # Each with its field.


def fits_a_word(pack: Pack, machine: Machine) -> bool:
    """Whether one gather of words loads it."""
    size = pack.fields * stored_bytes(pack.leader.accessed_type)
    return machine.gathers_words and pack.leader.op == "load" and size <= 4


def true_stride(pointer: Value, shapes: Shapes, memory: Memory, axis: int = 0) -> Stride:
    """Addresses inside one allocation that agree in enough low bits agree in all."""
    stride, bits = shapes.of(pointer).strides[axis], shapes.of(pointer).bits
    if not stride or bits == EXACT:
        return stride
    root = root_of(pointer)
    is_steady = root and shapes.of(root).strides[axis] == 0
    return stride if is_steady and memory.is_within(root, bits) else None


def find_packs(block: Block, shapes: Shapes, memory: Memory) -> dict[Value, list[Pack]]:
    """The packs to perform at each leader. Other plain loads and stores are members of these."""
    packs: dict[Value, list[Pack]] = {}
    clusters: list[_Cluster] = []
    still_open: dict[object, _Cluster] = {}
    for value in block.body:
        if value.is_pure or value.op == "phi":
            continue
        if value.op not in ("load", "store") or value.is_ordered:
            still_open.clear()
            continue
        pointer, size = value.args[0], stored_bytes(value.accessed_type)
        stride = true_stride(pointer, shapes, memory)
        simple = {0: Pattern.SCALAR, size: Pattern.CONTIGUOUS, -size: Pattern.REVERSED}
        if stride is not None and stride in simple:
            packs[value] = [Pack(simple[stride], value, 0, 1, [(0, value)])]
            if not still_open:
                continue
        root, (terms, offset) = root_of(pointer), split_address(pointer, memory)
        key = value.op, terms, size, value.accessed_type == "ptr", value.mask
        for other, cluster in list(still_open.items()):
            if memory.may_overlap(root, cluster.root) and not cluster.allows(value, terms, offset):
                del still_open[other]
        if value in packs:
            continue
        if key not in still_open or not still_open[key].accepts(offset):
            if len(still_open) >= _MOST_OPEN_CLUSTERS:
                del still_open[next(iter(still_open))]
            clusters.append(_Cluster(value.op, root, terms, size, stride))
            for cluster in still_open.values():
                clusters[-1].follow(cluster)
            still_open[key] = clusters[-1]
        still_open[key].members[offset] = value
    for cluster in clusters:
        for pack in cluster.packs():
            if pack.pattern is Pattern.SCATTERED and memory.is_worth_effort:
                pack = _without_gather(pack, shapes, memory)
            packs.setdefault(pack.leader, []).append(pack)
    return packs


def _without_gather(pack: Pack, shapes: Shapes, memory: Memory) -> Pack:
    access, rows = pack.leader, shapes.gang.tall
    pointer, size = access.args[0], stored_bytes(access.accessed_type)
    if rows > 1 and not access.mask and true_stride(pointer, shapes, memory, axis=2) == size:
        return Pack(Pattern.COLUMNS, access, 0, rows, [(row, access) for row in range(rows)])
    if shapes.of(pointer).strides[0] == size and extension_of(pointer, shapes):
        return pack._replace(pattern=Pattern.UNWRAPPED)
    if access.op == "load" and lookup_unit(access, shapes.gang.lanes, memory):
        return pack._replace(pattern=Pattern.LOOKUP)
    if f"<{shapes.gang.lanes} x i{8 * size}>" not in memory.machine.permutations:
        return pack
    if access.op == "load" and table_index(pointer, size, shapes):
        return pack._replace(pattern=Pattern.TABLE)
    if exchange_of(pointer, size, shapes):
        return pack._replace(pattern=Pattern.EXCHANGED)
    index = _varying_index(pointer, size, shapes)
    if index and access.op == "load" and _slope(index, shapes) == 1:
        return pack._replace(pattern=Pattern.WINDOW)
    return pack


def lookup_unit(load: Value, lanes: int, memory: Memory) -> int:
    """The bytes that each lane picks, if all that a load can reach fits a few vectors. Else 0."""
    size, base = stored_bytes(load.type), load.args[0]
    while base.op == "gep":
        base = base.args[0]
    for unit in (size, max(size, 4)) if load.number >= size and load.type != "ptr" else ():
        fits = 0 < memory.tables.get(base, 0) <= _TABLE_VECTORS * lanes * unit
        if fits and f"<{lanes} x i{8 * unit}>" in memory.machine.permutations:
            return unit
    return 0


def extension_of(value: Value, shapes: Shapes) -> Value | None:
    """The widening of an index, if that is all that makes the stride of an address inexact."""
    while value.op in _STEPS:
        varying = [arg for arg in value.args if shapes.of(arg).strides[0] != 0]
        if len(varying) != 1:
            return None
        (value,) = varying
    if value.op not in ("sext", "zext"):
        return None
    (stride, _, _), bits = shapes.of(index := value.args[0])
    is_short = stride and 0 < stride * shapes.gang.lanes < 1 << bit_width(index.type) - 1
    return value if is_short and bits == EXACT else None


def _varying_index(pointer: Value, size: int, shapes: Shapes) -> Value | None:
    """The index, in elements, if it is the only part of an address that lanes differ in."""
    found = []
    while pointer.op == "gep":
        found += [pointer] * (shapes.of(pointer.args[1]).strides[0] != 0)
        pointer = pointer.args[0]
    if len(found) != 1 or found[0].number != size or shapes.of(pointer).strides[0] != 0:
        return None
    index = found[0].args[1]
    return index.args[0] if index.op in ("sext", "zext") else index


def table_index(pointer: Value, size: int, shapes: Shapes) -> Value | None:
    """The index, if it is all that varies in an address and it picks from only a few vectors."""
    varying = []
    while pointer.op == "gep":
        varying += [pointer] * (not shapes.of(pointer.args[1]).is_uniform)
        pointer = pointer.args[0]
    if len(varying) != 1 or varying[0].number != size or not shapes.of(pointer).is_uniform:
        return None
    low, high = shapes.ranges.of(varying[0].args[1])
    return varying[0].args[1] if high - low < _TABLE_VECTORS * shapes.gang.lanes else None


def exchange_of(pointer: Value, size: int, shapes: Shapes) -> Value | None:
    """The `id ^ distance` that indexes a pointer."""
    index = _varying_index(pointer, size, shapes)
    if not index or index.op != "xor" or index.type not in ("i32", "i64"):
        return None
    sides = [shapes.of(arg) for arg in index.args]
    is_exact = all(side.bits == EXACT for side in sides)
    return index if is_exact and {side.strides[0] for side in sides} == {0, 1} else None


def _slope(index: Value, shapes: Shapes, depth: int = 0) -> int:
    """How much an index usually changes from lane to lane: 0, up to 1, or more."""
    if (stride := shapes.of(index).strides[0]) is not None:
        return min(abs(stride), 2)
    op = index.operation
    if depth > 6 or op not in _GENTLE:
        return 2
    slopes = [_slope(arg, shapes, depth + 1) for arg in index.args[op == "select" :]]
    return max(slopes) if op in ("select", "smin", "smax", "umin", "umax") else sum(slopes)


class _Cluster:
    """Accesses at constant distances. Loads may move up to the first, stores down to the last."""

    def __init__(
        self, op: str, root: Value | None, terms: Terms, size: int, stride: Stride
    ) -> None:
        self.op, self.root, self.terms, self.size, self.stride = op, root, terms, size, stride
        self.members: dict[int, Value] = {}
        self.overwritten: set[int] = set()

    def allows(self, access: Value, terms: Terms, offset: int) -> bool:
        """Whether the cluster can stay open past an access that may overlap it."""
        if self.op == "load" and access.op == "load":
            return True
        if terms != self.terms:
            return False
        touched = range(offset - self.size + 1, offset + stored_bytes(access.accessed_type))
        if self.op == "load":
            self.overwritten.update(touched)
            return True
        return self.members.keys().isdisjoint(touched)

    def follow(self, earlier: "_Cluster") -> None:
        """Stores of an open cluster may yet move down, so count as coming after these loads."""
        if (earlier.op, self.op) == ("store", "load") and earlier.terms == self.terms:
            for offset in earlier.members:
                self.overwritten.update(range(offset - self.size + 1, offset + earlier.size))

    def accepts(self, offset: int) -> bool:
        aligned = (offset - next(iter(self.members))) % self.size == 0
        return aligned and offset not in self.members and offset not in self.overwritten

    def packs(self) -> list[Pack]:
        order = {value: position for position, value in enumerate(self.members.values())}
        offset_of = {value: offset for offset, value in self.members.items()}
        offsets, packs = sorted(self.members), []
        while offsets:
            pattern, fields, count = self._choose(offsets)
            members = [((at - offsets[0]) // self.size, self.members[at]) for at in offsets[:count]]
            pick = min if self.op == "load" else max
            leader = pick((value for _, value in members), key=order.__getitem__)
            packs.append(Pack(pattern, leader, offsets[0] - offset_of[leader], fields, members))
            del offsets[:count]
        return packs

    def _choose(self, offsets: list[int]) -> tuple[Pattern, int, int]:
        """The pattern for the lowest offsets, its number of fields, and how many it serves."""
        stride, size, head = self.stride or 0, self.size, offsets[:_MOST_FIELDS]
        if stride > 0 and stride % size == 0 and (fields := stride // size) <= _MOST_FIELDS:
            count = sum(at < head[0] + stride for at in head)
            if fields <= 4 + 4 * count:
                return Pattern.INTERLEAVED, fields, count
        dense = sum(at == head[0] + i * size for i, at in enumerate(head[: record_fields(size)]))
        return Pattern.RECORDS if dense > 1 else Pattern.SCATTERED, max(dense, 1), max(dense, 1)
