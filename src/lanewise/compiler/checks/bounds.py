"""Follows each pointer back to the allocation that it stems from, and checks its accesses.

A pointer that was loaded from memory, or made from an integer, stems from nothing known.
"""

from math import gcd
from typing import NamedTuple

from lanewise.compiler import faults
from lanewise.compiler.checks.placement import emit_test
from lanewise.compiler.faults import Action, Site
from lanewise.compiler.ir.core import ATOMICS, Builder, Function, Value, integer, phi
from lanewise.compiler.ir.types import is_scalar, is_vector, layout, stored_bytes

_ALIASES = ("bitcast", "freeze", "addrspacecast")
_COPIES = ("@llvm.memcpy", "@llvm.memmove", "@llvm.memset")
_LARGEST_UNIT = 128


class Extent(NamedTuple):
    """Where a pointer is in its allocation: at `start`, plus each index times its scale."""

    start: Value
    size: Value
    target: Value  # As `faults` numbers them.
    steps: tuple[tuple[Value, int], ...] = ()

    @classmethod
    def whole(cls, size: int, target: int, start: int = 0) -> "Extent":
        return cls(integer("i64", start), integer("i64", size), integer("i64", target))


_UNKNOWN = Extent.whole(faults.UNKNOWN_EXTENT[1], faults.UNKNOWN, faults.UNKNOWN_EXTENT[0])
_NULL = Extent.whole(0, faults.NULL)


class BoundsChecker:
    def __init__(self, roots: dict[Value, Extent]) -> None:
        self.extents = dict(roots)
        self.out = Builder([])

    def check(self, function: Function) -> None:
        """Blocks must be sorted so that definitions come first."""
        merges = []
        for block in function.blocks:
            old, block.body = block.body, []
            self.out.body = block.body
            for value in old:
                self.out.line = value.line
                if value.type == "ptr" and value.op == "phi":
                    start, size, target = (
                        self.out.add(phi("i64", [], value.blocks)) for _ in "123"
                    )
                    self.extents[value] = Extent(start, size, target)
                    merges.append(value)
                self._check(value)
                block.body.append(value)
                if value.type == "ptr" and (extent := self._derive(value)):
                    self.extents[value] = extent
        for value in merges:
            for arg, source in zip(value.args, value.blocks, strict=True):
                out = Builder([])
                for part, given in zip(
                    self.extents[value][:3], _flat(out, self.of(arg)), strict=True
                ):
                    part.args.append(given)
                source.body[-1:-1] = out.body

    def of(self, pointer: Value) -> Extent:
        return self.extents.get(pointer) or (_NULL if pointer.detail == "null" else _UNKNOWN)

    def _derive(self, pointer: Value) -> Extent | None:
        out, op, args = self.out, pointer.op, pointer.args
        if op == "alloca":
            return Extent.whole(pointer.number, faults.PRIVATE)
        if op == "select":
            sides = zip(*(_flat(out, self.of(arg)) for arg in args[1:]), strict=True)
            start, size, target = (out.select(args[0], *pair) for pair in sides)
            return Extent(start, size, target)
        if op not in ("gep", *_ALIASES) or (extent := self.of(args[0])) is _UNKNOWN:
            return None
        if op != "gep":
            return extent
        if args[1].op == "int":
            return extent._replace(start=_add(out, extent.start, args[1].number * pointer.number))
        return extent._replace(steps=(*extent.steps, (args[1], pointer.number)))

    def _check(self, value: Value) -> None:
        if value.op in ("load", "store", *ATOMICS):
            type_ = value.accessed_type
            size = stored_bytes(type_) if is_scalar(type_) or is_vector(type_) else layout(type_)[0]
            action = {"load": Action.READ, "store": Action.WRITE}.get(value.op, Action.UPDATE)
            self._check_access(value.args[0], integer("i64", size), action)
        elif value.op == "call" and value.detail.startswith(_COPIES):
            length = self.out.cast("zext", value.args[2], "i64")
            if value.args[1].type == "ptr":
                self._check_access(value.args[1], length, Action.READ)
            self._check_access(value.args[0], length, Action.WRITE)

    def _check_access(self, pointer: Value, length: Value, action: Action) -> None:
        """Counts in the largest unit that it can, so that the index is often the source's own."""
        out, extent = self.out, self.of(pointer)
        if extent is _UNKNOWN:
            return
        start, size, target, steps = extent
        is_fixed = not steps and start.op == size.op == length.op == "int"
        if is_fixed and 0 <= start.number <= size.number - length.number:
            return
        scales = [scale for _, scale in steps if scale]
        unit = gcd(_LARGEST_UNIT, *scales) if scales else 1
        shift = unit.bit_length() - 1
        index = out.binary("ashr", start, shift)
        for step, scale in steps:
            index = out.binary("add", index, out.binary("mul", step, scale // unit))
        rest = out.binary("and", start, unit - 1)
        room = out.call("i64", "@llvm.usub.sat", _add(out, size, unit), rest)
        limit = out.binary("lshr", out.call("i64", "@llvm.usub.sat", room, length), shift)
        detail = out.binary("or", out.binary("shl", size, 24), out.binary("shl", target, 8))
        site = Site(out.line, action, length.number, min(scales, default=length.number), shift)
        emit_test(out, index, limit, integer("i64", site.pack()), out.binary("or", detail, rest))


def _add(out: Builder, value: Value, number: int) -> Value:
    if value.op == "int":
        return integer("i64", value.number + number)
    return out.binary("add", value, number)


def _flat(out: Builder, extent: Extent) -> tuple[Value, Value, Value]:
    """With the steps added to the start."""
    start = extent.start
    for index, scale in extent.steps:
        start = out.binary("add", start, out.binary("mul", index, scale))
    return start, extent.size, extent.target
