"""Computes in 32 bits the 64-bit integers that fit, so that twice as many go in a vector."""

from lanewise.compiler.ir.core import Builder, Function, Value, integer
from lanewise.compiler.ir.edit import remove_dead, substitute
from lanewise.compiler.passes.ranges import type_range
from lanewise.compiler.passes.shapes import Shapes

# Given numbers that fit, these yield one that does.
_CLOSED = frozenset(("phi", "select", "and", "or", "xor"))
_CLOSED |= {"@llvm.smin", "@llvm.smax", "@llvm.umin", "@llvm.umax"}
_ARITHMETIC = frozenset(("add", "sub", "mul"))
_READERS = frozenset(("icmp", "sitofp"))


def narrow(function: Function, shapes: Shapes) -> bool:
    """Returns whether anything changed. What has a stride is scalar, so is left alone."""
    fitting = _fitting(function, shapes)
    twins: dict[Value, Value] = {}
    for value in function.values():
        op, wide = _operation(value), [arg for arg in value.args if arg.type == "i64"]
        is_exact = op in _READERS or (op in _CLOSED | _ARITHMETIC and value in fitting)
        if is_exact and wide and fitting.issuperset(wide) and shapes.of(value).strides[0] is None:
            twin = twins[value] = value.like(value.type if op in _READERS else "i32", value.args[:])
            twin.blocks, twin.flags = value.blocks, value.flags * (op == "sitofp")
    if not twins:
        return False

    def low_half(out: Builder, value: Value) -> Value:
        if value.type != "i64":
            return value
        if value.op == "int":
            return integer("i32", value.number)
        return twins.get(value) or out.cast("trunc", value, "i32")

    replacements: dict[Value, Value] = {}
    for block in function.blocks:
        phis, out = [twins.get(value, value) for value in block.phis()], Builder([])
        for value in block.body:
            out.line = value.line
            if value not in twins:
                out.body += [value] * (value.op != "phi")
                continue
            twin = twins[value]
            if value.op != "phi":
                twin.args = [low_half(out, arg) for arg in value.args]
                out.add(twin)
            replacements[value] = out.cast("sext", twin, value.type)
        block.body = phis + out.body
    for twin in twins.values():
        for position, source in enumerate(twin.blocks):
            out = Builder([], twin.line)
            twin.args[position] = low_half(out, twin.args[position])
            source.body[-1:-1] = out.body
    substitute(function, replacements)
    remove_dead(function)
    return True


def _operation(value: Value) -> str:
    return value.detail if value.op == "call" else value.op


def _fitting(function: Function, shapes: Shapes) -> set[Value]:
    """What goes round a loop is taken to fit, until something that it is made from does not."""
    least, most = type_range("i32")
    users: dict[Value, list[Value]] = {}
    for value in function.values():
        for arg in value.args:
            if arg.type == "i64":
                users.setdefault(arg, []).append(value)
    ranges = {value: shapes.ranges.of(value) for value in users}
    known = {value for value, (low, high) in ranges.items() if least <= low and high <= most}
    known |= {value for value in users if value.is_undefined}
    hoped = {value for value in users if _operation(value) in _CLOSED} - known
    pending = [value for value in users if value not in known and value not in hoped]
    while pending:
        lost = hoped.intersection(users[pending.pop()])
        hoped -= lost
        pending += lost
    return known | hoped
