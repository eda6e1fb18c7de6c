"""What each pointer points into, and what is known of those allocations."""

from typing import NamedTuple

from lanewise.compiler.ir.core import Value
from lanewise.compiler.ir.types import signed
from lanewise.compiler.passes.machine import Machine

Terms = frozenset[tuple[object, int]]  # The variable part of an address: values and their factors.

MARGIN = 512  # The bytes of the longest vector.


class Update(NamedTuple):
    operation: str  # As `atomicrmw` spells it.
    type: str


class Memory:
    """What is known of the allocations that a kernel's pointers come from, its *roots*."""

    def __init__(self, span_bits: int, is_worth_effort: bool, machine: Machine) -> None:
        self.machine = machine
        self.is_worth_effort = is_worth_effort  # Longer code is welcome if it avoids a gather.
        self.span_bits = span_bits  # No allocation is as large as 2**span_bits bytes.
        self.roots: set[Value] = set()  # Pointers that were loaded may stem from any of these.
        self.separate: set[Value] = set()  # Those whose memory no other root reaches.
        self.unshared: set[Value] = set()  # Those that only the running thread can touch.
        self.frames: Value | None = None  # The root of private memory.
        self.padded: set[Value] = set()  # Unshared ones with a MARGIN that nothing else uses.
        self.unbounded: set[Value] = set()  # Those that `span_bits` says nothing about.
        self.tables: dict[Value | None, int] = {}  # Small ones that start a line, and their bytes.
        self.tallied: dict[Value | None, Update] = {}  # Those whose atomic updates may wait.

    def may_overlap(self, first: Value | None, second: Value | None) -> bool:
        if first not in self.roots or second not in self.roots or first is second:
            return True
        return first not in self.separate and second not in self.separate

    def is_within(self, root: Value | None, bits: int) -> bool:
        """Whether each valid offset from `root` fits a signed integer of that many bits."""
        if root is None or root in self.unbounded or bits <= self.span_bits:
            return False
        return root.op in ("input", "load") or root.detail.startswith("@")


def sources_of(pointer: Value) -> set[Value]:
    """The pointers that this one is computed from."""
    sources, seen, pending = set(), set(), [pointer]
    while pending:
        value = pending.pop()
        while value.op in ("gep", "freeze", "addrspacecast"):
            value = value.args[0]
        if value not in seen and not value.is_undefined:
            seen.add(value)
            if value.op in ("phi", "select"):
                pending += value.args[value.op == "select" :]
            else:
                sources.add(value)
    return sources


def root_of(pointer: Value) -> Value | None:
    sources = sources_of(pointer)
    return sources.pop() if len(sources) == 1 else None


def split_address(pointer: Value, memory: Memory | None = None) -> tuple[Terms, int]:
    """The variable part, and the constant offset from it.

    Where `memory` knows the allocation to be small, only 32 bits matter, so an index may wrap.
    """
    is_small = memory is not None and memory.is_within(root_of(pointer), 32)
    terms: dict[object, int] = {}
    offset = 0
    pending: list[tuple[Value, int, str]] = []
    while pointer.op == "gep":
        pending.append((pointer.args[1], pointer.number, ""))
        pointer = pointer.args[0]
    budget = 32
    while pending:
        value, factor, promise = pending.pop()
        budget -= 1
        op, last = value.op, value.args[-1] if value.args else value
        distributes = budget > 0 and (promise == "wraps" or promise in value.flags)
        if op == "int" and (promise != "nuw" or value.number >= 0):
            offset += factor * value.number
        elif op in ("sext", "zext") and not promise:
            needed = "nsw" if op == "sext" else "nuw"
            pending.append((last, factor, "wraps" if is_small and last.type == "i32" else needed))
        elif distributes and op == "add":
            pending += [(arg, factor, promise) for arg in value.args]
        elif distributes and op in ("mul", "shl") and last.op == "int" and 0 <= last.number < 2**30:
            times = last.number if op == "mul" else 1 << last.number % 64
            pending.append((value.args[0], factor * times, promise))
        else:
            terms[value, promise] = terms.get((value, promise), 0) + factor
    return frozenset([(pointer, 1), *terms.items()]), signed(offset, 32) if is_small else offset
