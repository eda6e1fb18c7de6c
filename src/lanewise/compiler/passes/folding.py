"""Folds a long range into rows, where the kernel takes its id apart as `id / n` and `id % n`.

The quotient and the remainder become the two ids. A gang then never straddles two rows, so needs no
gathers, and can be several rows tall.
"""

from lanewise.compiler import primitives
from lanewise.compiler.ir.core import Block, Builder, Function, Value, integer
from lanewise.compiler.ir.edit import remove_dead, substitute
from lanewise.compiler.ir.types import bit_width

_SHORTEST_ROW = 8
_IDS = f"{primitives.PREFIX}global_id_0", f"{primitives.PREFIX}global_id_1"
_SIGNED = ("sext", "sdiv", "srem", "ashr")
_QUOTIENTS = ("udiv", "sdiv", "lshr", "ashr")


def row_length(function: Function, total: int) -> int | None:
    """The least useful divisor of an id that is below `total`."""
    copies, divisors = set(), set()
    for value in function.values():
        if value.detail == _IDS[0] or (is_copy(value, total) and value.args[0] in copies):
            copies.add(value)
        elif value.args and value.args[0] in copies:
            divisors.add(_divisor(value, total))
    return min((each for each in divisors if _SHORTEST_ROW <= each <= total // 2), default=None)


def fold(function: Function, total: int, length: int) -> None:
    """Make it a kernel over rows of `length`. The last of them may reach past `total`."""
    entry = Block()
    out = Builder(entry.body)
    column, row = (out.call("i64", name) for name in _IDS)
    flat = out.binary("add", out.binary("mul", row, length), column)
    rows: dict[Value, Value] = {}  # Of values that are a number of whole rows, plus the column.
    replacements: dict[Value, Value] = {}
    for value in function.values():
        if value.detail == _IDS[0]:
            rows[value], replacements[value] = row, flat
        elif not value.args or not (whole := rows.get(value.args[0])):
            continue
        elif is_copy(value, total):
            rows[value] = whole
        elif (divisor := _divisor(value, total)) and divisor % length == 0:
            times = integer("i64", divisor // length)
            if value.op in _QUOTIENTS:
                found = whole if times.number == 1 else out.binary("udiv", whole, times)
            elif times.number == 1:
                found = column
            else:
                rows[value] = out.binary("urem", whole, times)
                found = out.binary("add", out.binary("mul", rows[value], length), column)
            replacements[value] = out.cast("trunc", found, value.type)
    if total % length:
        function.blocks.append(beyond := Block())
        Builder(beyond.body).leave()
        out.branch(out.compare("slt", flat, total), function.blocks[0], beyond)
    else:
        out.jump(function.blocks[0])
    for block in function.blocks:
        block.body = [value for value in block.body if value not in replacements]
    function.blocks.insert(0, entry)
    substitute(function, replacements)
    remove_dead(function)


def _fits(value: Value, total: int) -> bool:
    """Whether the id is still whole in the operand and the result."""
    types = value.type, value.args[0].type
    if any(type_[0] != "i" or bit_width(type_) > 64 for type_ in types):
        return False
    return total <= 1 << (min(map(bit_width, types)) - (value.op in _SIGNED))


def is_copy(value: Value, total: int) -> bool:
    """Whether it passes on unchanged any number below `total`."""
    return value.op in ("trunc", "zext", "sext", "freeze") and _fits(value, total)


def _divisor(value: Value, total: int) -> int:
    """Of an operation that takes a quotient or a remainder by a constant. Otherwise 0."""
    if len(value.args) != 2 or value.args[1].op != "int" or not _fits(value, total):
        return 0
    if (number := value.args[1].number) <= 0:
        return 0
    if value.op in ("lshr", "ashr"):
        return 1 << number if number < bit_width(value.type) else 0
    if value.op == "and":
        return number + 1 if number & (number + 1) == 0 else 0
    return number if value.op in ("udiv", "sdiv", "urem", "srem") else 0
