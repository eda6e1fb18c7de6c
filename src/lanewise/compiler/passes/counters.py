"""Recognises the values that count a loop's iterations."""

from typing import NamedTuple

from lanewise.compiler.ir.core import Value
from lanewise.compiler.ir.flow import Loop


class Induction(NamedTuple):
    """A phi to which each iteration adds something."""

    start: Value
    following: Value  # The sum.
    step: Value


def induction_of(phi: Value, loop: Loop) -> Induction | None:
    if len(phi.args) != 2 or len(loop.latches) != 1:
        return None
    start, following = phi.args[::-1] if phi.blocks[0] is loop.latches[0] else phi.args
    steps = following.op == "add" and following.args[0] is phi
    return Induction(start, following, following.args[1]) if steps else None


class Counter(NamedTuple):
    """Its loop goes on while it is below a limit."""

    phi: Value
    start: Value
    step: Value  # Callers must see that it is positive.
    test: Value  # Ends each iteration. It compares the counter, or its next value, with the limit.
    is_inclusive: bool  # The loop also goes on at the limit.

    @property
    def limit(self) -> Value:
        return self.test.args[1]


def counter_of(loop: Loop) -> Counter | None:
    latch, *others = loop.latches
    branch = latch.terminator
    if others or branch.op != "br" or loop.exits.keys().isdisjoint(branch.blocks):
        return None
    test = branch.args[0]
    rising = ("lt", "le") if branch.blocks[0] is loop.header else ("ge", "gt")
    if test.op != "icmp" or test.detail[1:] not in rising:
        return None
    for phi in loop.header.phis():
        if (found := induction_of(phi, loop)) and test.args[0] in (phi, found.following):
            return Counter(phi, found.start, found.step, test, test.detail[1:] == rising[1])
    return None
