"""Addresses as sums modulo 2**32, where neither wrapping nor extension makes a difference.

Two addresses in one small allocation whose sums differ by a constant lie that far apart.
"""

from lanewise.compiler.ir.core import Value
from lanewise.compiler.ir.types import bit_width
from lanewise.compiler.passes.memory import Terms

BITS = 32

_MOST_STEPS = 48


def split_modulo(pointer: Value) -> tuple[Terms, int]:
    """The variable part, and the constant offset from it."""
    terms: dict[object, int] = {}
    offset, steps, pending = 0, 0, [(pointer, 1)]
    while pending:
        value, factor = pending.pop()
        steps += 1
        if value.op == "int":
            offset += factor * value.number
        elif steps < _MOST_STEPS and (parts := _parts(value)):
            pending += [(part, factor * times) for part, times in parts]
        else:
            terms[value] = (terms.get(value, 0) + factor) % 2**BITS
    return frozenset(term for term in terms.items() if term[1]), offset


def extended(value: Value) -> Value | None:
    """The operand of a pair of shifts that keeps at least its low 32 bits."""
    if value.op not in ("ashr", "lshr") or (inner := value.args[0]).op != "shl":
        return None
    first, second = inner.args[1], value.args[1]
    is_undone = first.op == second.op == "int" and first.number == second.number
    return inner.args[0] if is_undone and first.number + BITS <= bit_width(value.type) else None


def _parts(value: Value) -> list[tuple[Value, int]]:
    op, args = value.op, value.args
    if op in ("sext", "zext", "trunc"):
        is_wide = args[0].type[0] == "i" and bit_width(args[0].type) >= BITS
        return [(args[0], 1)] if is_wide else []
    if op in ("add", "sub", "gep"):
        return [(args[0], 1), (args[1], {"add": 1, "sub": -1, "gep": value.number}[op])]
    if op in ("mul", "shl") and args[1].op == "int":
        return [(args[0], args[1].number if op == "mul" else 1 << args[1].number % 64)]
    if op == "and" and args[1].op == "int" and ~args[1].number % 2**BITS == 0:
        return [(args[0], 1)]
    return [(source, 1)] if (source := extended(value)) else []
