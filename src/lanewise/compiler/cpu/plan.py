"""Chooses the number of lanes for a kernel, and a gang for each of its regions."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from lanewise.compiler.cpu import inputs
from lanewise.compiler.cpu.code import MAX_LANES
from lanewise.compiler.cpu.inputs import input_shapes
from lanewise.compiler.cpu.kernel import Kernel
from lanewise.compiler.cpu.lowering import Lowering
from lanewise.compiler.dump import Dump
from lanewise.compiler.ir.core import Function, Value
from lanewise.compiler.ir.flow import Flow, Loop
from lanewise.compiler.ir.types import bit_width, is_scalar, is_vector, sequence
from lanewise.compiler.passes.barriers import NEXT, Region
from lanewise.compiler.passes.cost import estimate, from_data
from lanewise.compiler.passes.gang import Gang
from lanewise.compiler.passes.machine import Machine
from lanewise.compiler.passes.memory import root_of
from lanewise.compiler.passes.ranges import Ranges
from lanewise.compiler.passes.reducible import canonical_flow
from lanewise.compiler.passes.shapes import Shapes
from lanewise.compiler.passes.shrink import Limit, find_limit
from lanewise.compiler.passes.speculate import Speculation
from lanewise.compiler.prepare import ARGUMENTS
from lanewise.rounding import divide_up

_COPIES = ((2, 1), (4, 1), (1, 2), (1, 4), (1, 8), (2, 4))
_SCALAR_COPIES = ((4, 1), (8, 1))
_MOST_INSTRUCTIONS = 2400  # In all the copies of a region; more take too long to compile.
_WORTH_THE_CODE = 0.95  # A larger gang must beat a smaller one by this factor.
_SHORT_ROW = 1000  # Several rows this short, read side by side, defeat the prefetcher.
_LARGEST_SPLIT_AT_FIRST = 1500
_LARGEST_GUESSED = 400
_LARGEST_SEARCHED = 6000
_GAIN_OF_INTERLEAVING = 5
_WELL_USED = 0.6  # Lanes that do this much of a scalar's work need not try the other dimension.
_ARITHMETIC_SHARE = 0.6


class Choice(NamedTuple):
    region: Region
    gang: Gang
    limit: Limit | None
    cycles: float
    scalar_cycles: float = 0.0


class Plan(NamedTuple):
    lowering: Lowering
    choices: list[Choice]
    reason: str = ""  # Why there was no choice in the number of lanes.
    is_settled: bool = False  # Launch facts could do little for it.

    @property
    def costliest(self) -> Choice:
        return max(self.choices, key=lambda choice: choice.cycles * choice.region.frequency)

    @property
    def cycles(self) -> float:
        return sum(choice.cycles * choice.region.frequency for choice in self.choices)


def make_plan(kernel: Kernel, machine: Machine, dump: Dump) -> Plan:
    options, reason = _lane_options(kernel, machine)
    is_settled = not kernel.facts.hot and _is_all_arithmetic(kernel)
    searches = (kernel.facts.hot or is_settled) and kernel.function.size() < _LARGEST_SEARCHED
    plans: list[Plan] = []
    for lanes in options if searches else options[:1]:
        if lanes == 1 and plans and _leaves_scalars_behind(plans[0]):
            continue
        lowering = Lowering(kernel, lanes, dump)
        choices = [
            _search(lowering, region, dump) if searches else _guess(lowering, region)
            for region in lowering.regions
        ]
        plans.append(Plan(lowering, choices, reason, is_settled))
    return min(plans, key=lambda plan: plan.cycles)


def _leaves_scalars_behind(plan: Plan) -> bool:
    """By more than interleaving work-items, or the kernel's own vectors, could make up."""
    has_vectors = any(is_vector(value.type) for value in plan.lowering.kernel.function.values())
    scalar = sum(choice.scalar_cycles * choice.region.frequency for choice in plan.choices)
    return not has_vectors and scalar > _GAIN_OF_INTERLEAVING * plan.cycles


def _is_all_arithmetic(kernel: Kernel) -> bool:
    """Whether nearly all the work is in loops of a fixed length that only compute."""
    flow = Flow(kernel.function)
    if not flow.loops or any(
        len(loop.blocks) > 1 or not _only_computes(loop) for loop in flow.loops
    ):
        return False
    ranges = Ranges({}, flow)
    work = sum(ranges.trips[loop] * len(loop.header.body) for loop in ranges.exact)
    outside = kernel.function.size() - sum(len(loop.header.body) for loop in flow.loops)
    return len(ranges.exact) == len(flow.loops) and work >= _ARITHMETIC_SHARE * (work + outside)


def _only_computes(loop: Loop) -> bool:
    return all(v.is_pure or v.op == "phi" for block in loop.blocks for v in block.body[:-1])


def _lane_options(kernel: Kernel, machine: Machine) -> tuple[list[int], str]:
    """The likeliest first."""
    if kernel.has_sub_groups:
        return [kernel.sub_group_size], "a gang is one sub-group"
    if kernel.waiting_line is not None:
        return [1], f"the loop at line {kernel.waiting_line} may wait for another work-item"
    if kernel.facts.scalar:
        return [1], "LLVM gave up on the vector code"
    if not machine.has_vectors:
        return [1], "the processor has no vectors"
    natural = machine.vector_bits // 32
    values = list(kernel.function.values())
    moved = [
        type_
        for value in values
        if value.op in ("load", "store") and root_of(value.args[0]) is not kernel.inputs[ARGUMENTS]
        if is_scalar(type_ := value.accessed_type) or is_vector(type_)
    ]
    widths = list(map(bit_width, moved))
    scalars = sum(sequence(value.type)[0] if is_vector(value.type) else 1 for value in values)
    options = [natural, 1]
    is_long = scalars > max(_LARGEST_SPLIT_AT_FIRST, 4 * len(values))
    if is_long or 2 * sum(width for width in widths if width >= 256) > sum(widths):
        options.reverse()  # It was vectorised by hand.
    widths = [bit_width(sequence(each)[1] if is_vector(each) else each) for each in moved]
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


def _guess(lowering: Lowering, region: Region) -> Choice:
    """One vector, unless a short loop only computes: that waits on itself, so has time for more."""
    kernel, function, gang = lowering.kernel, region.function, Gang(lowering.lanes)
    is_short = function.size() <= _LARGEST_GUESSED
    if is_short and not kernel.cooperates and any(map(_only_computes, Flow(function).loops)):
        gang = gang._replace(wide=4 if function.size() <= _LARGEST_GUESSED // 2 else 2)
    return Choice(region, gang, None, 0.0)


def _search(lowering: Lowering, region: Region, dump: Dump) -> Choice:
    model, cells = _Costs(lowering, region), {c.new for c in (NEXT, *region.writes)}
    has_limit = lowering.kernel.facts.hot and not lowering.kernel.has_sub_groups
    limit = find_limit(region.function, model.probe, cells) if has_limit else None
    gangs, share = list(_gangs(lowering, region)), 1.0
    width = lowering.kernel.extent(0)
    if (
        limit
        and width
        and lowering.kernel.has_barriers
        and (most := limit.most(model.ranges)) < width
    ):
        # Few work-items take part, so large gangs would be long to compile and seldom full.
        gangs = [
            gang for gang in gangs if gang.items <= max(most // 2, gang.lanes) and gang.tall == 1
        ]
        share = max(most, lowering.lanes) / width
    best, scalar = Gang(lowering.lanes), share * model.of(Gang(1))
    costs = {best: share * model.of(best)}
    fills_lanes = scalar > costs[best] * lowering.lanes * _WELL_USED
    for gang in gangs:
        if not (gang.along and fills_lanes) and _is_promising(gang, costs):
            costs[gang] = share * model.of(gang)
            best = gang if costs[gang] < costs[best] * _WORTH_THE_CODE else best
    dump.after("costs", lambda: "".join(f"{c:10.3f} {g}\n" for g, c in costs.items()), "txt")
    return Choice(region, best, None if best.along or best.tall > 1 else limit, costs[best], scalar)


def _is_promising(gang: Gang, costs: dict[Gang, float]) -> bool:
    """A gang stops growing along an axis once that has ceased to pay."""
    if gang.lanes == 1 or min(gang.wide, gang.tall) > 1 or gang.items < 4 * gang.lanes:
        return True
    half, quarter = (
        gang._replace(wide=max(gang.wide // parts, 1), tall=max(gang.tall // parts, 1))
        for parts in (2, 4)
    )
    return half in costs and costs[half] < costs[quarter]


class _Costs:
    """Cycles for each work-item of a region, by gang, with the edges of the range counted in."""

    def __init__(self, lowering: Lowering, region: Region) -> None:
        self.kernel = lowering.kernel
        self.flow = canonical_flow(region.function)
        self.ranges = Ranges(self.kernel.ranges(lowering.lanes), self.flow)
        self.probe = Shapes(self.flow, Gang(2), input_shapes(Gang(2)), self.ranges)
        self.from_data = from_data(self.probe)
        self.inside = cache(self._inside)

    def _inside(self, gang: Gang, *, assumes: bool) -> tuple[float, bool]:
        """The cost away from the edges, and whether that relies on assumptions."""
        speculation = Speculation(self.flow)
        assume = speculation.assume if assumes and self.kernel.facts.hot else None
        shapes = Shapes(self.flow, gang, input_shapes(gang), self.ranges, assume)
        cycles = estimate(shapes, self.probe, self.from_data, self.kernel.memory)
        return cycles, bool(speculation.shapes)

    def of(self, gang: Gang) -> float:
        """A gang that is not full, or fails its test, runs as single vectors."""
        length, height = self.kernel.extent(gang.along), self.kernel.extent(gang.down)
        cycles, has_edges = self.inside(gang, assumes=True)
        if not length or gang.items == 1:
            return cycles
        single, reach = gang._replace(wide=1, tall=1), gang.reach(gang.along)
        whole, vectors = length // reach, divide_up(length, gang.lanes)
        general = int(length % gang.lanes > 0)
        if has_edges and self.kernel.is_tiled:
            whole, general = max(min(whole, divide_up(length, reach) - 2), 0), min(2, vectors)
        share = whole * gang.wide * (1 - (height or 0) % gang.tall / (height or 1))
        if gang.tall > 1 and self.kernel.is_tiled and length < _SHORT_ROW and not self.flow.loops:
            cycles *= 2
        total = share * cycles + (vectors - share - general) * self.inside(single, assumes=True)[0]
        total += general and general * self.inside(single, assumes=False)[0]
        return total * gang.lanes / length


def _gangs(lowering: Lowering, region: Region) -> Iterator[Gang]:
    """The smaller first."""
    kernel, lanes, function = lowering.kernel, lowering.lanes, region.function
    yield Gang(lanes)
    if kernel.has_sub_groups or kernel.waiting_line is not None:
        return
    if lanes > 1 and kernel.has_barriers:
        yield Gang(1)
    has_rows = [
        _uses(function, inputs.POSITIONS[d], inputs.GLOBAL_IDS[d]) and kernel.extent(d) != 1
        for d in range(2)
    ]
    has_rows[1] &= kernel.facts.hot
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


def _uses(function: Function, *given: Value) -> bool:
    return any(arg in given for value in function.values() for arg in value.args)
