"""Block order, dominators and loops."""

from __future__ import annotations

from lanewise.compiler.ir.core import Block, Function


class Loop:
    def __init__(self, header: Block) -> None:
        self.header = header
        self.parent: Loop | None = None
        self.blocks: dict[Block, None] = {}  # In order, those of inner loops included.
        self.latches: list[Block] = []
        self.exits: dict[Block, None] = {}  # The outside blocks that it branches to.
        self.is_innermost = True


def reverse_postorder(entry: Block) -> list[Block]:
    order, seen = [], {entry}
    stack = [(entry, reversed(entry.successors))]
    while stack:
        for successor in stack[-1][1]:
            if successor not in seen:
                seen.add(successor)
                stack.append((successor, reversed(successor.successors)))
                break
        else:
            order.append(stack.pop()[0])
    return order[::-1]


def predecessors_of(blocks: list[Block]) -> dict[Block, list[Block]]:
    predecessors: dict[Block, list[Block]] = {block: [] for block in blocks}
    for block in blocks:
        for successor in dict.fromkeys(block.successors):
            predecessors[successor].append(block)
    return predecessors


class Flow:
    """Facts about a function's control flow, valid until a branch changes.

    Making one sorts the function's blocks so that definitions come before their uses.
    """

    def __init__(self, function: Function) -> None:
        self.order = function.blocks = reverse_postorder(function.blocks[0])
        self.index = {block: position for position, block in enumerate(self.order)}
        self.predecessors = predecessors_of(self.order)
        self.parent = self._dominator_tree()
        self.is_reducible = True
        self.loops: list[Loop] = []  # Inner ones first.
        self.loop_of: dict[Block, Loop] = {}  # The innermost.
        self._find_loops()

    def dominates(self, upper: Block, lower: Block) -> bool:
        while self.index[lower] > self.index[upper]:
            lower = self.parent[lower]
        return lower is upper

    def _dominator_tree(self) -> dict[Block, Block]:
        """By the iteration of Cooper, Harvey and Kennedy. The entry is its own parent."""
        index, parent = self.index, {self.order[0]: self.order[0]}
        changed = True
        while changed:
            changed = False
            for block in self.order[1:]:
                common, *others = (p for p in self.predecessors[block] if p in parent)
                for other in others:
                    while common is not other:
                        if index[common] > index[other]:
                            common = parent[common]
                        else:
                            other = parent[other]
                if parent.get(block) is not common:
                    parent[block], changed = common, True
        return parent

    def _find_loops(self) -> None:
        for header in reversed(self.order):
            latches = [p for p in self.predecessors[header] if self.index[p] >= self.index[header]]
            if not latches:
                continue
            if not all(self.dominates(header, latch) for latch in latches):
                self.is_reducible = False
                continue
            loop, inside, pending = Loop(header), {header}, list(latches)
            while pending:
                if (block := pending.pop()) not in inside:
                    inside.add(block)
                    pending += self.predecessors[block]
            loop.latches = latches
            loop.blocks = dict.fromkeys(sorted(inside, key=self.index.__getitem__))
            loop.exits = {s: None for b in loop.blocks for s in b.successors if s not in inside}
            for block in loop.blocks:
                inner = self.loop_of.setdefault(block, loop)
                if inner is not loop and inner.parent is None:
                    inner.parent, loop.is_innermost = loop, False
            self.loops.append(loop)
