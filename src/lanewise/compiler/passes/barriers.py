"""Cuts a kernel into regions, each of which all work-items finish before any starts the next.

A region starts at the entry or after a barrier, and holds a copy of all that can be reached before
the next barrier, whatever the control flow. On the way out it names the next region in a cell.
Values that cross are recomputed if that is cheap, kept in a cell if the group agrees on them, and
otherwise kept in each work-item's frame.
"""

from typing import NamedTuple

from lanewise.compiler import primitives
from lanewise.compiler.ir import types
from lanewise.compiler.ir.core import Block, Builder, Function, Value, integer, named_input
from lanewise.compiler.ir.edit import (
    clone_blocks,
    merge_blocks,
    remove_dead,
    repair,
    split_block,
    substitute,
)
from lanewise.compiler.ir.flow import Flow
from lanewise.compiler.passes.divergence import Divergence, Node
from lanewise.compiler.passes.frames import Frames
from lanewise.compiler.passes.gang import EXACT
from lanewise.compiler.passes.memory import Memory, root_of
from lanewise.compiler.passes.shapes import Shapes

_LONGEST_RECOMPUTATION = 10
MOST_COPIES = 4  # Of a block that leads to a barrier, each in a region of its own.


class Cell(NamedTuple):
    """One value for the whole group. Gangs still read the old one while others write the new."""

    old: Value
    new: Value  # A pointer.


class Region(NamedTuple):
    function: Function
    frequency: float  # A guess at how often it runs.
    following: list[int]  # The regions that may come next; 0 stands for the end.
    writes: list[Cell]


NEXT = Cell(named_input("i32", "%next"), named_input("ptr", "%next.new"))


def limit_copies(divergence: Divergence) -> None:
    """Add barriers where many regions meet, or n conditional ones would make n copies of the code.

    One can go wherever all the work-items that have yet to wait arrive together.
    """
    flow = divergence.flow
    waits = {b for b in flow.order if any(v.detail == primitives.BARRIER for v in b.body)}
    ahead, pending = set(waits), list(waits)
    while pending:
        new = set(flow.predecessors[pending.pop()]) - ahead
        ahead |= new
        pending += new
    partial = set(divergence.partial)
    for block in ahead:
        first, *others = flow.predecessors[block] or [block]
        if not others and ahead.intersection(first.successors) == {block}:
            partial.discard(block)
    starts: dict[Block, set[Block]] = {}  # Of the regions that leave each block.
    for block in filter(ahead.__contains__, flow.order):
        met = {start for source in flow.predecessors[block] for start in starts.get(source, ())}
        if len(met) > MOST_COPIES and not is_partial_block(block, divergence, partial):
            barrier = Value("call", "void", [], primitives.BARRIER, line=block.terminator.line)
            block.body.insert(len(list(block.phis())), barrier)
            waits.add(block)
        starts[block] = met if met and block not in waits else {block}


def is_partial_block(block: Block, divergence: Divergence, partial: set[Node]) -> bool:
    if any(block in loop.blocks for loop in divergence.loops):
        return True
    while block not in partial and block is not divergence.flow.order[0]:
        upper = divergence.dominator(block)
        block = upper if isinstance(upper, Block) else upper.header
    return block in partial


def isolate_barriers(function: Function) -> dict[Block, Block]:
    """End a block at each barrier. Returns the block that follows each such block."""
    cuts: dict[Block, Block] = {}
    for block in list(function.blocks):
        for position in reversed(range(len(block.body))):
            if block.body[position].detail == primitives.BARRIER:
                rest = split_block(function, block, position + 1)
                if block in cuts:
                    cuts[rest] = cuts.pop(block)
                Builder(block.body, block.body.pop().line).jump(rest)
                cuts[block] = rest
    return cuts


class Cutter:
    """`shapes` must call uniform only what the whole group shares, and give strides along x."""

    def __init__(
        self, cuts: dict[Block, Block], shapes: Shapes, frames: Frames, memory: Memory, rank: Value
    ) -> None:
        self.cuts, self.shapes, self.frames, self.memory = cuts, shapes, frames, memory
        self.rank = rank  # A work-item's lane in its gang.
        self.flow: Flow = shapes.divergence.flow
        starts = sorted(cuts.values(), key=self.flow.index.__getitem__)
        self.numbers = {start: number for number, start in enumerate(starts, 1)}
        self.home = {value: block for block in self.flow.order for value in block.body}
        self.position = {value: position for position, value in enumerate(self.home)}
        self.recomputed = self._find_recomputable()
        self.live = self._find_live()
        self.cells: dict[Value, Cell] = {}
        self.slots: dict[Value, int] = {}
        # Where it may be that not all arrive, each work-item notes what it waits for. Those that
        # returned early then stay out, as they do on a GPU.
        divergence = shapes.divergence
        is_partial = any(is_partial_block(each, divergence, divergence.partial) for each in cuts)
        self.waiting = frames.reserve(4, 4) if is_partial else None

    def regions(self) -> list[Region]:
        return [self._region(start) for start in (self.flow.order[0], *self.numbers)]

    def _find_recomputable(self) -> set[Value]:
        """Index arithmetic on ids and uniform values. Keeping it would hide its strides."""
        depth: dict[Value, int] = {}
        for value in self.home:
            is_uniform = self.shapes.of(value).is_uniform
            if not value.is_pure or value.may_trap or not (is_uniform or value.type[0] in "ip"):
                continue
            if all(
                arg.is_leaf or arg in depth or (not is_uniform and self.shapes.of(arg).is_uniform)
                for arg in value.args
            ):
                length = 1 + max(depth.get(arg, 0) for arg in value.args)
                if length <= _LONGEST_RECOMPUTATION or value.op == "gep":
                    depth[value] = length
        return set(depth)

    def _find_live(self) -> dict[Block, set[Value]]:
        """What is live at the start of each region."""
        live: dict[Block, set[Value]] = {block: set() for block in self.flow.order}
        for user, block in self.home.items():
            for position, value in enumerate(user.args):
                if value.is_leaf:
                    continue
                pending = [user.blocks[position] if user.op == "phi" else block]
                while pending:
                    place = pending.pop()
                    if place is not self.home[value] and value not in live[place]:
                        live[place].add(value)
                        pending += self.flow.predecessors[place]
        return live

    def _needed(self, start: Block) -> list[Value]:
        """The live values, and those from which they are recomputed, in order."""
        needed, pending = set(), list(self.live[start])
        while pending:
            value = pending.pop()
            if not value.is_leaf and value not in needed:
                needed.add(value)
                pending += value.args if value in self.recomputed else ()
        return sorted(needed, key=self.position.__getitem__)

    def _region(self, start: Block) -> Region:
        members, pending = {start: None}, [start]
        while pending:
            block = pending.pop()
            for successor in () if block in self.cuts else block.successors:
                if successor not in members:
                    members[successor] = None
                    pending.append(successor)
        blocks, values = clone_blocks(members)
        entry = Block()
        function = Function([entry, *blocks.values()])
        copies = set(blocks.values())
        following: set[int] = set()
        writes: dict[Cell, None] = {}
        for original, block in blocks.items():
            for value in block.phis():
                kept = [i for i, source in enumerate(value.blocks) if source in copies]
                value.args = [value.args[i] for i in kept]
                value.blocks = [value.blocks[i] for i in kept]
            if original in self.cuts or not original.successors:
                target = self.cuts.get(original)
                number = self.numbers[target] if target else 0
                following.add(number)
                out = Builder(block.body, block.body.pop().line)
                for value in self._needed(target) if target else ():
                    if value in values and value not in self.recomputed:
                        writes |= dict.fromkeys(self._save(out, value, values[value]))
                self._leave(out, number)
        restored = self._enter(function, start, blocks[start])
        substitute(function, {old: new for old, new in restored.items() if old not in values})
        twice = {
            values[old]: {entry: new, blocks[self.home[old]]: values[old]}
            for old, new in restored.items()
            if old in values
        }
        repair(function, twice)
        remove_dead(function)
        merge_blocks(function)
        return Region(function, self.shapes.frequency(start), sorted(following), list(writes))

    def _leave(self, out: Builder, number: int) -> None:
        if self.waiting is not None:
            out.store(self.frames.address(out, self.waiting, 4), integer("i32", number), 4)
        if number:
            out.store(NEXT.new, integer("i32", number), 4)
        out.leave()

    def _enter(self, function: Function, start: Block, first: Block) -> dict[Value, Value]:
        out = Builder(function.blocks[0].body)
        restored: dict[Value, Value] = {}
        for value in self._needed(start):
            if value in self.recomputed:
                args = [restored.get(arg, arg) for arg in value.args]
                restored[value] = out.add(value.like(value.type, args))
            else:
                restored[value] = self._restore(out, value)
        if self.waiting is None or start not in self.numbers:
            out.jump(first)
            return restored
        function.blocks.append(absent := Block())
        Builder(absent.body).leave()
        waits_for = out.load("i32", self.frames.address(out, self.waiting, 4), 4)
        out.branch(out.compare("eq", waits_for, self.numbers[start]), first, absent)
        return restored

    def _stored_form(self, value: Value) -> tuple[str, Value | None]:
        """A pointer is kept as its distance from its root, so that the root stays known."""
        root = root_of(value) if value.type == "ptr" else None
        if root in self.memory.roots:
            return "i64", root
        if types.is_integer(value.type) and types.bit_width(value.type) not in (8, 16, 32, 64):
            return f"i{max(32, 8 * types.layout(value.type)[0])}", None
        return value.type, None

    def _cell(self, value: Value, type_: str) -> Cell:
        name = f"%kept{self.position[value]}"
        new = Cell(named_input(type_, name), named_input("ptr", name + ".new"))
        return self.cells.setdefault(value, new)

    def _slot(self, out: Builder, value: Value, type_: str, lane: Value | None = None) -> Value:
        size, alignment = types.layout(type_)
        if value not in self.slots:
            self.slots[value] = self.frames.reserve(size, alignment)
        return self.frames.address(out, self.slots[value], size, lane)

    def _save(self, out: Builder, value: Value, current: Value) -> list[Cell]:
        type_, root = self._stored_form(value)
        if root:
            address, origin = (out.cast("ptrtoint", each, type_) for each in (current, root))
            current = out.binary("sub", address, origin)
        current = out.cast("zext", current, type_)
        if self.shapes.of(value).is_uniform:
            out.store(self._cell(value, type_).new, current, 1)
            return [self.cells[value]]
        out.store(self._slot(out, value, type_), current, types.layout(type_)[1])
        return []

    def _restore(self, out: Builder, value: Value) -> Value:
        type_, root = self._stored_form(value)
        shape, alignment = self.shapes.of(value), types.layout(type_)[1]
        stride = shape.strides[0] if self.waiting is None and self.frames.lanes > 1 else None
        is_steady = shape.bits == EXACT or self.memory.is_within(root, shape.bits)
        if shape.is_uniform:
            kept = self._cell(value, type_).old
        elif stride is None or not is_steady:
            kept = out.load(type_, self._slot(out, value, type_), alignment)
        else:  # Rebuilt from the gang's first lane, so that the stride is not lost.
            leader = out.binary("sub", self.frames.lane, self.rank)
            kept = out.load(type_, self._slot(out, value, type_, leader), alignment)
            if stride and type_ == "ptr":
                kept = out.offset(kept, self.rank, stride)
            elif stride:
                rank = out.cast(
                    "trunc" if types.bit_width(type_) < 64 else "zext", self.rank, type_
                )
                kept = out.binary("add", kept, out.binary("mul", rank, stride))
            if shape.bits != EXACT:
                kept = out.binary("ashr", out.binary("shl", kept, 64 - shape.bits), 64 - shape.bits)
        return out.offset(root, kept) if root else out.cast("trunc", kept, value.type)
