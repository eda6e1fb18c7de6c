"""Finds loops in which a work-item may wait for another, as it does for a spin lock.

Work-items that run in step would never get past one.
"""

from collections.abc import Iterable, Iterator

from lanewise.compiler.ir.core import Value
from lanewise.compiler.ir.flow import Flow, Loop


def find_wait(flow: Flow) -> int | None:
    """The line of an atomic or volatile read that decides how long a loop goes on."""
    return next((line for _, line in waiting_loops(flow)), None)


def waiting_loops(flow: Flow) -> Iterator[tuple[Loop, int]]:
    """Each with the line of its read."""
    for loop in flow.loops:
        inside = {value for block in loop.blocks for value in block.body}
        if not any(value.is_ordered for value in inside) or _is_counted(loop, inside, flow):
            continue
        branches = (block.terminator for block in loop.blocks)
        if lines := [value.line for value in _inputs(branches, inside) if value.is_ordered]:
            yield loop, min(lines)


def _is_counted(loop: Loop, inside: set[Value], flow: Flow) -> bool:
    """Whether every iteration tests a counter against a limit that no one else can move."""
    carried = set(loop.header.phis())
    for block in loop.blocks:
        leaves = not loop.exits.keys().isdisjoint(block.successors)
        if leaves and len(loop.latches) == 1 and flow.dominates(block, loop.latches[0]):
            test = _inputs(block.terminator.args, inside)
            steps = any(value.op == "add" and value.args[0] in carried for value in test)
            if steps and all(value.is_pure or value in carried for value in test):
                return True
    return False


def _inputs(values: Iterable[Value], inside: set[Value]) -> set[Value]:
    """These values, and all in the loop that they are computed from."""
    found = inside.intersection(values)
    pending = list(found)
    while pending:
        new = inside.intersection(pending.pop().args) - found
        found |= new
        pending += new
    return found
