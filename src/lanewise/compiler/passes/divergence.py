"""Where work-items part and meet again, given the branches on which they disagree.

Each loop's body, and the function's, is viewed as an acyclic graph in which inner loops are single
nodes. A divergent branch labels its successors, and the labels flow on until only one node holds
any. A node that two labels reach is a join.
"""

from __future__ import annotations

from heapq import heappop, heappush

from lanewise.compiler.ir.core import Block
from lanewise.compiler.ir.flow import Flow, Loop

# A block stands for itself, or for the loop that it heads. A loop stands for its next iteration.
Node = Block | Loop


class Divergence:
    def __init__(self, flow: Flow) -> None:
        self.flow = flow
        self.branches: set[Block] = set()
        self.loops: set[Loop] = set()  # Work-items leave these at different times.
        self.joins: set[Node] = set()  # Their phis depend on the way that each work-item came.
        self.partial: set[Node] = set()  # Reached by only some of their dominator's work-items.

    def add_branch(self, block: Block) -> None:
        if block not in self.branches:
            self.branches.add(block)
            self._spread(block, self.flow.loop_of.get(block), block.successors)

    def scope_of(self, block: Block) -> Loop | None:
        """The loop in whose graph `block` is a node."""
        loop = self.flow.loop_of.get(block)
        return loop.parent if loop and loop.header is block else loop

    def dominator(self, block: Block) -> Node:
        """The block, or whole inner loop, that immediately dominates `block` in its graph."""
        upper, scope = self.flow.parent[block], self.scope_of(block)
        loop = self.flow.loop_of.get(upper)
        if loop is scope:
            return upper
        while loop and loop.parent is not scope:
            loop = loop.parent
        assert loop
        return loop

    def _spread(self, source: Block, scope: Loop | None, successors: list[Block]) -> None:
        index = self.flow.index
        labels: dict[Node, Node] = {}
        pending: list[tuple[int, Block]] = []
        leaves = ends = False

        def arrive(target: Block, label: Node) -> None:
            nonlocal leaves
            if scope and target not in scope.blocks:
                leaves = True
                return
            node: Node = scope if scope and target is scope.header else target
            if node not in labels:
                labels[node] = label
                heappush(pending, (len(index) if node is scope else index[target], target))
            elif labels[node] is not label:
                labels[node] = node
                self.joins.add(node)

        for successor in successors:
            arrive(successor, successor)
        while pending and (len(pending) > 1 or leaves or ends):
            position, block = heappop(pending)
            if position == len(index):
                break
            upper = self.dominator(block)
            if index[upper.header if isinstance(upper, Loop) else upper] <= index[source]:
                self.partial.add(block)
            inner = self.flow.loop_of.get(block)
            targets = list(inner.exits) if inner and inner is not scope else block.successors
            ends = ends or not targets
            for target in targets:
                arrive(target, labels[block])
        if leaves and scope and scope not in self.loops:
            self.loops.add(scope)
            self.partial.add(scope)
            self.joins.update(self._exit_node(scope, target) for target in scope.exits)
            self._spread(scope.header, scope.parent, list(scope.exits))

    def _exit_node(self, loop: Loop, target: Block) -> Node:
        outer = self.flow.loop_of.get(target)
        repeats = outer and outer.header is target and loop.header in outer.blocks
        return outer if outer and repeats else target
