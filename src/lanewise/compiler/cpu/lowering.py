"""Turns a kernel into regions for gangs of a given number of lanes."""

from lanewise.compiler import primitives
from lanewise.compiler.checks.placement import raise_checks
from lanewise.compiler.cpu import inputs
from lanewise.compiler.cpu.code import MAX_LANES
from lanewise.compiler.cpu.inputs import GLOBAL_IDS, POSITIONS, input_shapes
from lanewise.compiler.cpu.kernel import Kernel
from lanewise.compiler.dump import Dump
from lanewise.compiler.ir.core import Builder, Function, Value, integer, named_input
from lanewise.compiler.ir.edit import clone, join_exits, remove_dead, substitute
from lanewise.compiler.ir.flow import Flow
from lanewise.compiler.passes.barriers import (
    MOST_COPIES,
    Cutter,
    Region,
    isolate_barriers,
    limit_copies,
)
from lanewise.compiler.passes.copies import expand_copies
from lanewise.compiler.passes.frames import Frames, place_variables
from lanewise.compiler.passes.gang import Gang, Shape
from lanewise.compiler.passes.layouts import transpose_arrays
from lanewise.compiler.passes.narrowing import narrow
from lanewise.compiler.passes.ranges import Ranges
from lanewise.compiler.passes.reducible import canonical_flow
from lanewise.compiler.passes.rows import unroll_row_walks
from lanewise.compiler.passes.scalarise import scalarise
from lanewise.compiler.passes.shapes import Shapes
from lanewise.compiler.primitives import MAX_GROUP_ITEMS
from lanewise.rounding import round_up

_SMALL_FRAMES = 1 << 30  # In all; well under what a 32-bit index can reach.


class Lowering:
    def __init__(self, kernel: Kernel, lanes: int, dump: Dump) -> None:
        self.kernel, self.lanes = kernel, lanes
        function = clone(kernel.function)
        if lanes > 1:
            expand_copies(function)
            scalarise(function)
            join_exits(Flow(function))
            dump.after("scalarise", function)
        # These two vary, but how they are found depends on the size of a frame.
        self.frames = Frames(lanes, named_input("ptr", "%frame"), named_input("i64", "%lane"))
        place_variables(function, self.frames)
        out = Builder([])
        ids = self._ids(out)
        function.blocks[0].body[:0] = out.body
        self.arguments = kernel.bind_inputs(function, ids)
        if lanes > 1 and kernel.facts.hot and kernel.local_sizes:
            transpose_arrays(function, self._vector_shapes(function), kernel.local_sizes)
        self.regions = [Region(function, 1.0, [0], [])]
        if kernel.has_barriers:
            self.regions = self._cut(function)
        if self.frames.item_bytes * self._most_frames() > _SMALL_FRAMES:
            kernel.memory.unbounded.add(inputs.FRAMES)
        for number, region in enumerate(self.regions):
            self._bind_frames(region.function)
            if lanes > 1 and kernel.facts.hot:
                shapes = self._vector_shapes(region.function)
                if narrow(region.function, shapes):
                    shapes = self._vector_shapes(region.function)
                unroll_row_walks(region.function, shapes, kernel.memory)
            if kernel.signature.hidden:
                raise_checks(region.function)
            dump.after(f"region{number}", region.function)

    def _vector_shapes(self, function: Function) -> Shapes:
        flow, gang = canonical_flow(function), Gang(self.lanes)
        return Shapes(flow, gang, input_shapes(gang), Ranges(self.kernel.ranges(self.lanes), flow))

    def _most_frames(self) -> int:
        """Rows are padded to whole gangs, so a group of one column has the most."""
        if not self.kernel.has_barriers:
            return MAX_GROUP_ITEMS
        x, y, z = self.kernel.facts.local_size or (1, MAX_GROUP_ITEMS, 1)
        return round_up(x, self.lanes) * y * z

    def _ids(self, out: Builder) -> dict[str, Value]:
        """The primitives that follow from a work-item's position, by name."""
        kernel = self.kernel
        ids = {f"local_id_{d}": position for d, position in enumerate(POSITIONS)}
        if kernel.is_flat:
            rest = out.cast("trunc", POSITIONS[0], "i32")
            for d in range(3):
                size = out.cast("trunc", self._local_size(d), "i32")
                quotient = out.binary("udiv", rest, size)
                remainder = out.binary("sub", rest, out.binary("mul", quotient, size))
                ids[f"local_id_{d}"], rest = out.cast("zext", remainder, "i64"), quotient
                origin = kernel.input("i64", f"%origin_{d}")
                ids[f"global_id_{d}"] = out.binary("add", origin, ids[f"local_id_{d}"])
        if kernel.has_sub_groups:
            leader = out.binary("sub", self._slot(out), inputs.RANK)
            number = out.binary("udiv", leader, kernel.sub_group_size)
            ids["sub_group_id"] = out.cast("trunc", number, "i32")
            ids["sub_group_lane"] = out.cast("trunc", inputs.RANK, "i32")
        return ids

    def _local_size(self, dimension: int) -> Value:
        if known := self.kernel.facts.local_size:
            return integer("i64", known[dimension])
        return self.kernel.input("i64", f"%local_size_{dimension}")

    def _slot(self, out: Builder) -> Value:
        """A work-item's number in its group, with each row padded to whole gangs."""
        x, y, z = POSITIONS
        if self.kernel.is_flat:
            return x
        width = self.kernel.extent(0)
        pitch = integer("i64", round_up(width, self.lanes)) if width else inputs.PITCH
        row = out.binary("add", out.binary("mul", z, self._local_size(1)), y)
        return out.binary("add", out.binary("mul", row, pitch), x)

    def _cut(self, function: Function) -> list[Region]:
        if sum(value.detail == primitives.BARRIER for value in function.values()) >= MOST_COPIES:
            limit_copies(self._group_shapes(function).divergence)
        cuts = isolate_barriers(function)
        group = self._group_shapes(function)
        return Cutter(cuts, group, self.frames, self.kernel.memory, inputs.RANK).regions()

    def _group_shapes(self, function: Function) -> Shapes:
        flow = canonical_flow(function)
        along_x, across_rows = Shape((1, None, 0)), Shape((0, None, 0))
        shapes = dict.fromkeys((*POSITIONS, *GLOBAL_IDS, self.frames.block), across_rows)
        shapes |= dict.fromkeys(
            (POSITIONS[0], GLOBAL_IDS[0], inputs.RANK, self.frames.lane), along_x
        )
        ranges = Ranges(self.kernel.ranges(self.lanes), flow)
        return Shapes(flow, Gang(MAX_LANES, 2), shapes, ranges)

    def _bind_frames(self, function: Function) -> None:
        """Frames that need not outlive a gang are used again by the next."""
        out = Builder([])
        if self.lanes == 1:
            lane = integer("i64", 0)
        elif self.kernel.has_barriers:
            lane = out.binary("add", inputs.RANK, inputs.PHASE)
        else:
            lane = inputs.RANK
        slot = self._slot(out) if self.kernel.has_barriers else inputs.SEAT
        block = out.offset(inputs.FRAMES, out.binary("sub", slot, lane), self.frames.item_bytes)
        function.blocks[0].body[:0] = out.body
        substitute(function, {self.frames.block: block, self.frames.lane: lane})
        remove_dead(function)
