"""Recognises loops that go on while a rising counter is below a limit."""

from typing import NamedTuple

from lanewise.compiler.ir.core import Value
from lanewise.compiler.ir.flow import Loop


class Counter(NamedTuple):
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
        if len(phi.args) == 2:
            start, following = phi.args[::-1] if phi.blocks[0] is latch else phi.args
            steps = following.op == "add" and following.args[0] is phi
            if steps and test.args[0] in (phi, following):
                return Counter(phi, start, following.args[1], test, test.detail[1:] == rising[1])
    return None
