"""Replaces divergent branches by masks. Uniform branches stay branches.

The function is emitted again along its dominator tree, each subtree under a test that someone
reaches it. An edge does not jump: it records that its target is reached, and what that target's
phis receive. These records are variables, put back into SSA form as the code is emitted.
"""

from __future__ import annotations

from collections.abc import Callable

from lanewise.compiler.ir.core import (
    ANY,
    FALSE,
    TRUE,
    UNLIKELY,
    Block,
    Builder,
    Function,
    Value,
    phi,
    poison,
)
from lanewise.compiler.ir.edit import remove_dead, remove_trivial_phis, substitute
from lanewise.compiler.ir.flow import Loop
from lanewise.compiler.passes.divergence import Divergence, Node
from lanewise.compiler.passes.shapes import Shapes

# A node's key holds its mask if it is partial, and otherwise a uniform flag.
Key = Node | tuple[Node, Value]
Variables = dict[Key, Value]

_CHEAPER_THAN_A_TEST = 12  # Instructions.


def is_cold(block: Block) -> bool:
    """Built-in functions keep calls only for their rare arguments."""
    return any(
        value.op == "call" and not value.detail.startswith(("@llvm.", "@__lw_"))
        for value in block.body
    )


def linearise(function: Function, shapes: Shapes, mask: Value) -> None:
    """`mask` tells the gang's work-items from its idle lanes; at least one is a work-item."""
    divergence = shapes.divergence
    if not divergence.branches:
        for value in function.values():
            _predicate(value, mask)
        return
    emitter = _Emitter(shapes)
    emitter.subtree(function.blocks[0], mask)
    emitter.out.leave()
    function.blocks = emitter.blocks
    substitute(function, emitter.phi_values)
    remove_trivial_phis(function)
    remove_dead(function)


def _predicate(value: Value, mask: Value) -> None:
    if mask is not TRUE:
        value.mask = mask


class _Emitter:
    def __init__(self, shapes: Shapes) -> None:
        self.shapes = shapes
        self.divergence: Divergence = shapes.divergence
        self.flow = self.divergence.flow
        self.blocks = [Block()]
        self.block = self.blocks[0]
        self.out = Builder(self.block.body)
        self.variables: Variables = {}
        self.phi_values: dict[Value, Value] = {}
        self.phis = {block: list(block.phis()) for block in self.flow.order}
        self.frozen: dict[Block, list[Value]] = {}  # By latch; see `freeze`.
        self.settled: set[tuple[Block, Value]] = set()  # Edges that these phis ignore, by source.
        self.children: dict[Node, list[Block]] = {}
        for block in self.flow.order[1:]:
            self.children.setdefault(self.divergence.dominator(block), []).append(block)

    def start(self, block: Block) -> None:
        self.blocks.append(block)
        self.block, self.out.body = block, block.body

    def subtree(self, block: Block, mask: Value) -> None:
        """Emit a node that has been reached, and all that it dominates in its graph."""
        self.descend(self.node(block, mask), mask)

    def descend(self, children: list[Block], mask: Value) -> None:
        pending = children[::-1]
        while pending:
            child = pending.pop()
            reached = self.variables.pop(child, FALSE)
            if reached is TRUE and child not in self.divergence.partial:
                pending += reversed(self.node(child, mask))
            elif child not in self.divergence.partial:
                self.guarded(reached, child, mask)
            elif self.is_cheap(child):
                self.subtree(child, reached)
            else:
                self.guarded(self.out.call("i1", ANY, reached), child, reached)

    def node(self, block: Block, mask: Value) -> list[Block]:
        """Returns the children that remain to be emitted."""
        loop = self.flow.loop_of.get(block)
        if loop and loop.header is block:
            self.loop(loop, mask)
            return self.children.get(loop, [])
        for value in self.phis[block]:
            self.phi_values[value] = self.variables.pop((block, value), poison(value.type))
        return self.straight(block, mask)

    def is_cheap(self, block: Block) -> bool:
        """Whether a block may as well run with an empty mask."""
        if len(self.flow.predecessors[block]) > 1 or len(block.successors) > 1:
            return False
        if block in self.children or len(block.body) > _CHEAPER_THAN_A_TEST:
            return False
        source = self.flow.predecessors[block][0]
        if self.flow.loop_of.get(source) is not self.flow.loop_of.get(block):
            return False
        return all(v.op == "phi" or (v.is_pure and not v.may_trap) for v in block.body[:-1])

    def guarded(self, condition: Value, child: Block, mask: Value) -> None:
        branch = Value("br", "void", [condition], flags=UNLIKELY if is_cold(child) else "")

        def take(arm: Block | None) -> None:
            if arm:
                self.subtree(arm, mask)

        self.fork(branch, [child, None], take)
        for value in self.phis[child]:
            self.variables.pop((child, value), None)

    def fork(
        self, branch: Value, arms: list[Block | None], emit: Callable[[Block | None], object]
    ) -> None:
        """Emit a real branch and each of its arms, and merge the variables after them."""
        starts = {arm: Block() for arm in arms}
        self.out.add(branch).blocks = [starts[arm] for arm in arms]
        before, merge = self.variables, Block()
        ends: dict[Block, Variables] = {}
        for arm, start in starts.items():
            self.start(start)
            self.variables = dict(before)
            emit(arm)
            self.out.jump(merge)
            ends[self.block] = self.variables
        self.start(merge)
        self.variables = {}
        for key, some in {k: v for end in ends.values() for k, v in end.items()}.items():
            args = [end.get(key) or _unset(key, some.type) for end in ends.values()]
            same = args.count(args[0]) == len(args)
            self.variables[key] = some if same else self.out.add(phi(some.type, args, list(ends)))

    def straight(self, block: Block, mask: Value) -> list[Block]:
        """Emit one block and its edges. Returns its children that remain."""
        for value in block.body[len(self.phis[block]) : -1]:
            _predicate(value, mask)
            self.out.body.append(value)
        branch, children = block.terminator, self.children.get(block, [])
        self.out.line = branch.line
        for value in self.frozen.get(block, ()):
            key = self.flow.loop_of[block], value
            self.variables[key] = self.out.select(mask, value.incoming(block), self.variables[key])
        divergent = block in self.divergence.branches
        arms = [c for c in children if self.flow.predecessors[c] == [block]]
        nodes = [self.target_node(block, target) for target in branch.blocks]
        is_simple = not arms and self.divergence.partial.isdisjoint(nodes)
        if divergent or is_simple or len(set(branch.blocks)) < 2:
            for target, condition in self.conditions(branch).items():
                self.edge(block, target, mask, condition, divergent)
            return children

        def take(target: Block | None) -> None:
            assert target
            self.edge(block, target, mask, TRUE, divergent=False)
            if target in arms:
                del self.variables[target]
                self.subtree(target, mask)

        self.fork(branch.like("void", branch.args), list(branch.blocks), take)
        return [child for child in children if child not in arms]

    def conditions(self, branch: Value) -> dict[Block, Value]:
        out, targets = self.out, branch.blocks
        if len(set(targets)) < 2:
            return dict.fromkeys(targets, TRUE)
        if branch.op == "br":
            return {targets[0]: branch.args[0], targets[1]: out.negate(branch.args[0])}
        found: dict[Block, Value] = {}
        elsewhere = FALSE
        for case, target in zip(branch.args[1:], targets[1:], strict=True):
            if target is not targets[0]:
                matches = out.compare("eq", branch.args[0], case)
                found[target] = out.either(found.get(target, FALSE), matches)
                elsewhere = out.either(elsewhere, matches)
        return found | {targets[0]: out.negate(elsewhere)}

    def target_node(self, source: Block, target: Block) -> Node:
        loop = self.flow.loop_of.get(target)
        return loop if loop and loop.header is target and source in loop.blocks else target

    def edge(
        self, source: Block, target: Block, mask: Value, condition: Value, divergent: bool
    ) -> None:
        out, variables, node = self.out, self.variables, self.target_node(source, target)
        is_partial, is_join = node in self.divergence.partial, node in self.divergence.joins
        # Whoever splits up before a node that is not partial will all get there.
        arrives = out.both(mask, condition) if is_partial else TRUE if divergent else condition
        variables[node] = out.either(variables.get(node, FALSE), arrives)
        for value in self.phis[target]:
            if (source, value) in self.settled:
                continue
            given, old = value.incoming(source), variables.get((node, value))
            blends = is_join and old and not given.is_undefined
            if old is None or not given.is_undefined:
                # Those who go another way get their own values later, if they come at all.
                variables[node, value] = out.select(mask, given, old) if blends and old else given

    def loop(self, loop: Loop, mask: Value) -> None:
        out, header = self.out, loop.header
        entry, top = self.block, Block()
        out.jump(top)
        self.start(top)
        carried: dict[Key, Value] = {}

        def carry(key: Key, type_: str, first: Value | None) -> Value:
            carried[key] = out.add(phi(type_, [first or _unset(key, type_)], [entry]))
            return carried[key]

        for value in self.phis[header]:
            first = self.variables.pop((header, value), None)
            self.phi_values[value] = carry((loop, value), value.type, first)
        divergent = loop in self.divergence.loops
        holders = self.freeze(loop) if divergent and self.shapes.gang.lanes > 1 else {}
        entrants = mask
        if divergent:
            mask = carry(loop, "i1", mask)
            for target in loop.exits:
                node = self.target_node(header, target)
                self.variables[node] = carry(node, "i1", self.variables.get(node))
                for value in self.phis[target]:
                    key: Key = node, value
                    if (header, value) not in self.settled:
                        self.variables[key] = carry(key, value.type, self.variables.get(key))
        self.descend(self.straight(header, mask), mask)
        for key, value in carried.items():
            value.args.append(self.variables.get(key) or _unset(key, value.type))
            value.blocks.append(self.block)
        again = self.variables.pop(loop, FALSE)
        last = {value: self.variables.pop((loop, value), None) for value in self.phis[header]}
        after = Block()
        out.branch(out.call("i1", ANY, again) if divergent else again, top, after)
        self.start(after)
        for (node, value), holder in holders.items():
            kept, old = last[holder], self.variables.get((node, value))
            assert kept
            self.variables[node, value] = out.select(entrants, kept, old) if old else kept

    def freeze(self, loop: Loop) -> dict[tuple[Node, Value], Value]:
        """Let a loop's own variables stop changing for work-items that leave, where that gives the
        values that they leave with. Copies would need twice the registers.

        Returns the variable that holds each such phi of the exits.
        """
        latch, *others = loop.latches
        if others or self.flow.loop_of[latch] is not loop:
            return {}
        holders: dict[tuple[Node, Value], Value] = {}
        variables = [v for v in self.phis[loop.header] if self.shapes.of(v) == self.shapes.varying]
        by_exit = {(v, False): v for v in variables} | {
            (v.incoming(latch), True): v for v in variables
        }
        for target in loop.exits:
            node = self.target_node(loop.header, target)
            sources = [each for each in self.flow.predecessors[target] if each in loop.blocks]
            for value in self.phis[target]:
                found = {
                    by_exit.get((value.incoming(source), source is latch)) for source in sources
                }
                is_new = (sources[0], value) not in self.settled and node is target
                if len(found) == 1 and (holder := found.pop()) and is_new:
                    holders[node, value] = holder
                    self.settled.update((source, value) for source in loop.blocks)
        self.frozen[latch] = list(dict.fromkeys(holders.values()))
        for holder in self.frozen[latch]:
            self.settled.add((latch, holder))
            self.variables[loop, holder] = self.phi_values[holder]
        return holders


def _unset(key: Key, type_: str) -> Value:
    return poison(type_) if isinstance(key, tuple) else FALSE
