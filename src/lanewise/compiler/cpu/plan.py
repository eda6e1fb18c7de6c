"""Chooses the number of lanes for a kernel, and a gang for each of its regions."""

from collections.abc import Iterator
from typing import NamedTuple

from lanewise.compiler.cpu import kernel as inputs
from lanewise.compiler.cpu.code import MAX_LANES, SUB_GROUP_SIZE
from lanewise.compiler.cpu.kernel import Kernel, input_shapes, uses
from lanewise.compiler.cpu.lowering import Lowering
from lanewise.compiler.dump import Dump
from lanewise.compiler.ir.types import bit_width, is_scalar, is_vector
from lanewise.compiler.passes.barriers import NEXT, Region
from lanewise.compiler.passes.cost import Machine, estimate
from lanewise.compiler.passes.gang import Gang
from lanewise.compiler.passes.ranges import Ranges
from lanewise.compiler.passes.reducible import canonical_flow
from lanewise.compiler.passes.shapes import Shapes
from lanewise.compiler.passes.shrink import Limit, find_limit
from lanewise.compiler.passes.speculate import Speculation

_COPIES = ((2, 1), (4, 1), (1, 2), (1, 4), (2, 4), (1, 8))
_SCALAR_COPIES = ((4, 1), (8, 1))
_MOST_INSTRUCTIONS = 2400  # In all the copies of a region; more take too long to compile.
_WORTH_THE_CODE = 0.92  # A larger gang must beat a smaller one by this factor.
_LARGEST_SEARCHED = 6000


class Choice(NamedTuple):
    region: Region
    gang: Gang
    limit: Limit | None
    cycles: float


class Plan(NamedTuple):
    lowering: Lowering
    choices: list[Choice]
    reason: str = ""  # Why there was no choice in the number of lanes.

    @property
    def cycles(self) -> float:
        return sum(choice.cycles * choice.region.frequency for choice in self.choices)


def make_plan(kernel: Kernel, machine: Machine, dump: Dump) -> Plan:
    options, reason = _lane_options(kernel, machine)
    searches = kernel.facts.hot and kernel.function.size() < _LARGEST_SEARCHED
    plans = []
    for lanes in options if searches else options[:1]:
        lowering = Lowering(kernel, lanes, dump)
        choices = [
            _search(lowering, region, machine) if searches else Choice(region, Gang(lanes), None, 0)
            for region in lowering.regions
        ]
        plans.append(Plan(lowering, choices, reason))
    return min(plans, key=lambda plan: plan.cycles * (1 if plan is plans[0] else 1.1))


def _lane_options(kernel: Kernel, machine: Machine) -> tuple[list[int], str]:
    """The likeliest first."""
    if kernel.has_sub_groups:
        return [SUB_GROUP_SIZE], "a gang is one sub-group"
    if kernel.waiting_line is not None:
        return [1], f"the loop at line {kernel.waiting_line} may wait for another work-item"
    natural = machine.vector_bits // 32
    widths = [
        bit_width(type_)
        for value in kernel.function.values()
        if value.op in ("load", "store", "fadd", "fmul", "call")
        if is_scalar(type_ := value.accessed_type) or is_vector(type_)
        if type_ != "void" and not value.detail.startswith("@__lw_")
    ]
    options = [natural, 1]
    if sum(width >= 256 for width in widths) * 3 > len(widths):
        options.reverse()  # It was vectorised by hand.
    width = kernel.extent(0)
    if width and width % natural and width < 4 * natural and not kernel.is_tiled:
        options += [
            lanes for lanes in (natural // 2, natural // 4) if lanes >= 4 and width >= lanes
        ]
    elif 64 in widths and natural > 4:
        options.append(natural // 2)
    elif widths and min(widths) <= 16:
        options.append(min(machine.vector_bits // min(widths), MAX_LANES))
    return options, ""


def _search(lowering: Lowering, region: Region, machine: Machine) -> Choice:
    kernel, function = lowering.kernel, region.function
    flow = canonical_flow(function)
    ranges = Ranges(kernel.ranges(lowering.lanes), flow)
    probe = Shapes(flow, Gang(2), input_shapes(Gang(2)), ranges)
    cells = {cell.new for cell in (NEXT, *region.writes)}
    limit = None if kernel.has_sub_groups else find_limit(function, probe, cells)
    costs: dict[Gang, float] = {}
    best = Gang(lowering.lanes)
    for gang in _gangs(lowering, region):
        shapes = Shapes(flow, gang, input_shapes(gang), ranges, Speculation(flow).assume)
        cycles = estimate(shapes, probe, kernel.memory, machine)
        costs[gang] = _with_edges(kernel, gang, cycles, costs)
        if costs[gang] < costs[best] * _WORTH_THE_CODE:
            best = gang
    return Choice(region, best, None if best.along or best.tall > 1 else limit, costs[best])


def _with_edges(kernel: Kernel, gang: Gang, cycles: float, costs: dict[Gang, float]) -> float:
    """What does not fill a gang runs in single vectors, some of them part empty."""
    length, height = kernel.extent(gang.along), kernel.extent(gang.down)
    single = costs.get(gang._replace(wide=1, tall=1), cycles)
    filled = padded = 1.0
    if length:
        filled = (length - length % gang.reach(gang.along)) / length
        padded = -(-length // gang.lanes) * gang.lanes / length
    if height:
        filled *= (height - height % gang.tall) / height
    return filled * cycles + (padded - filled) * single


def _gangs(lowering: Lowering, region: Region) -> Iterator[Gang]:
    """The smaller first."""
    kernel, lanes, function = lowering.kernel, lowering.lanes, region.function
    yield Gang(lanes)
    if kernel.has_sub_groups or kernel.waiting_line is not None:
        return
    if lanes > 1 and kernel.has_barriers:
        yield Gang(1)
    has_rows = [
        uses(function, inputs.POSITIONS[d], inputs.GLOBAL_IDS[d]) and kernel.extent(d) != 1
        for d in range(2)
    ]
    directions = [(0, 1), (1, 0)] if kernel.is_tiled and has_rows[1] and lanes > 1 else [(0, 1)]
    for along, down in directions:
        if along:
            yield Gang(lanes, 1, 1, along, down)
        length, height = kernel.extent(along), kernel.extent(down)
        for wide, tall in _COPIES if lanes > 1 else _SCALAR_COPIES:
            fits = lanes * wide <= (length or 64) and tall <= (height or 1)
            is_small = function.size() * wide * tall <= _MOST_INSTRUCTIONS
            if fits and is_small and (tall == 1 or has_rows[down]):
                yield Gang(lanes, wide, tall, along, down)
