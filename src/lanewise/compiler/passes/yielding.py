"""Lets work-items that run in step wait for each other, as a sub-group's may for a spin lock.

Whoever leaves a loop idles until the rest have left it too, so would never release the lock. A
*stretch* is code with one entry and no barrier or sub-group function. Here all of it becomes the
loop: a work-item that must try again goes to the end, and comes back once the others got there.
"""

from lanewise.compiler import primitives
from lanewise.compiler.ir.core import Block, Builder, Function, Value, integer, poison
from lanewise.compiler.ir.edit import repair, split_block
from lanewise.compiler.ir.flow import Flow, Loop, predecessors_of
from lanewise.compiler.passes.reducible import canonical_flow
from lanewise.compiler.passes.waits import waiting_loops

Edge = tuple[Block, Block]


def yield_while_waiting(function: Function) -> None:
    """The function must be reducible, and stays so."""
    stops = _isolate_stops(function)
    flow = Flow(function)
    leaders = _leaders(flow, stops)
    waits: dict[Block, list[Loop]] = {}
    for loop, _ in waiting_loops(flow):
        if loop.header not in stops and _may_release(loop, leaders):
            waits.setdefault(leaders[loop.header], []).append(loop)
    way = poison("i32")  # The edge that each work-item is on.
    numbers: dict[Block, Value] = {}
    for leader, loops in waits.items():
        stretch = [block for block, entry in leaders.items() if entry is leader]
        retries = [(latch, loop.header) for loop in loops for latch in loop.latches]
        numbers |= _enclose(function, stretch, retries, way)
    values = {v: {b: v} for b in function.blocks for v in b.body if v.type != "void"}
    repair(function, values | {way: numbers})
    canonical_flow(function)


def _is_stop(value: Value) -> bool:
    return value.op == "ret" or value.detail in primitives.MEETINGS


def _isolate_stops(function: Function) -> set[Block]:
    """Blocks that belong to no stretch: the first, those where work-items meet or end, and the
    headers of loops in which they meet. Their branches move out, to start a stretch.
    """
    stops = {function.blocks[0]}
    for block in function.blocks[:]:
        if positions := [at for at, value in enumerate(block.body) if _is_stop(value)]:
            stops.add(_split(function, block, positions[0]))
    stops |= {loop.header for loop in Flow(function).loops if not stops.isdisjoint(loop.blocks)}
    for block in [each for each in function.blocks if each in stops and each.successors]:
        _split(function, block, -1)
    return stops


def _split(function: Function, block: Block, position: int) -> Block:
    rest = split_block(function, block, position)
    Builder(block.body).jump(rest)
    return rest


def _leaders(flow: Flow, stops: set[Block]) -> dict[Block, Block]:
    """The entry of each block's stretch. A stop stands for itself."""
    leaders: dict[Block, Block] = {}
    for block in flow.order:
        above = {leaders[each] for each in flow.predecessors[block] if each in leaders}
        continues = len(above) == 1 and stops.isdisjoint((block, *above))
        leaders[block] = above.pop() if continues else block
    return leaders


def _may_release(loop: Loop, leaders: dict[Block, Block]) -> bool:
    """Whether anything is written between the loop and the end of its stretch."""
    seen, pending = set(loop.blocks), list(loop.exits)
    while pending:
        if (block := pending.pop()) not in seen and leaders[block] is leaders[loop.header]:
            if any(value.op == "store" or value.is_ordered for value in block.body):
                return True
            seen.add(block)
            pending += block.successors
    return False


def _enclose(
    function: Function, stretch: list[Block], retries: list[Edge], way: Value
) -> dict[Block, Value]:
    """Send the edges that enter, retry or leave through two switches on `way`.

    Returns the blocks that must set it, and to what.
    """
    top, bottom, inside = Block(), Block(), set(stretch)
    sources = predecessors_of(function.blocks)[stretch[0]]
    entries = [(source, stretch[0]) for source in sources if source not in inside]
    exits = [(b, to) for b in stretch for to in dict.fromkeys(b.successors) if to not in inside]
    numbers: dict[Block, Value] = {}
    cases: dict[Block, dict[Value, Block]] = {top: {}, bottom: {}}
    routes = (entries, top, top), (retries, bottom, top), (exits, bottom, bottom)
    for edges, first, last in routes:
        for source, target in edges:
            departure, arrival = Block(), Block()
            source.terminator.blocks = [departure if b is target else b for b in source.successors]
            for value in target.phis():
                value.blocks = [arrival if each is source else each for each in value.blocks]
            Builder(departure.body).jump(first)
            Builder(arrival.body).jump(target)
            numbers[departure] = integer("i32", len(numbers))
            cases[last][numbers[departure]] = arrival
            function.blocks += [departure, arrival]
    for block, otherwise in ((top, cases[top].popitem()[1]), (bottom, top)):
        block.body = [Value("switch", "void", [way, *cases[block]])]
        block.terminator.blocks = [otherwise, *cases[block].values()]
    function.blocks += [top, bottom]
    return numbers
