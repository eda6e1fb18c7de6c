"""Gives every cycle a single entry, so that it is a loop. `goto` and barriers make other kinds."""

from lanewise.compiler.ir.core import Block, Builder, Function, Value, integer, phi, poison
from lanewise.compiler.ir.edit import close_loops, repair
from lanewise.compiler.ir.flow import Flow


def canonical_flow(function: Function) -> Flow:
    """Make the function reducible and close its loops, as shape analysis needs."""
    flow = Flow(function)
    while not flow.is_reducible:
        _add_dispatcher(function, flow, _entries_of_a_tangle(flow))
        repair(function, {v: {b: v} for b in function.blocks for v in b.body if v.type != "void"})
        flow = Flow(function)
    close_loops(flow)
    return flow


def _entries_of_a_tangle(flow: Flow) -> list[Block]:
    """Of the outermost cycle that has several."""
    for first in flow.order:
        later = set(flow.order[flow.index[first] :])
        backward = _reach(first, flow.predecessors, later)
        cycle = _reach(first, {block: block.successors for block in backward}, backward)
        entries = [
            b for b in flow.order if b in cycle and not cycle.issuperset(flow.predecessors[b])
        ]
        if len(entries) > 1:
            return entries
    raise AssertionError("the function is reducible")


def _reach(start: Block, edges: dict[Block, list[Block]], within: set[Block]) -> set[Block]:
    found, pending = {start}, [start]
    while pending:
        new = within.intersection(edges[pending.pop()]) - found
        found |= new
        pending += new
    return found


def _add_dispatcher(function: Function, flow: Flow, entries: list[Block]) -> None:
    """Route all edges to the entries through one block, which switches to the one meant."""
    dispatcher = Block()
    edges = [
        (source, target, Block()) for target in entries for source in flow.predecessors[target]
    ]
    bridges = [bridge for _, _, bridge in edges]
    for source, target, bridge in edges:
        source.terminator.blocks = [bridge if b is target else b for b in source.successors]
        Builder(bridge.body).jump(dispatcher)
    for entry in entries:
        for value in list(entry.phis()):
            given = dict(zip(value.blocks, value.args, strict=True))
            value.args = [
                given[source] if target is entry else poison(value.type)
                for source, target, _ in edges
            ]
            moved = phi(value.type, value.args, bridges, value.line)
            dispatcher.body.append(moved)
            value.args, value.blocks = [moved], [dispatcher]
    numbers = {entry: integer("i32", number) for number, entry in enumerate(entries)}
    choice = phi("i32", [numbers[target] for _, target, _ in edges], bridges)
    switch = Value("switch", "void", [choice, *list(numbers.values())[1:]])
    switch.blocks = entries
    dispatcher.body += [choice, switch]
    function.blocks += [dispatcher, *bridges]
