"""Splits vectors and aggregates into scalars, which can then be widened across work-items."""

from functools import cache, reduce

from lanewise.compiler.frontends.text import unescape
from lanewise.compiler.ir import types
from lanewise.compiler.ir.core import (
    REARRANGING,
    Builder,
    Function,
    Value,
    constant,
    integer,
    phi,
    poison,
)
from lanewise.compiler.ir.edit import remove_dead, substitute
from lanewise.compiler.ir.flow import reverse_postorder
from lanewise.compiler.ir.types import bit_width, is_scalar, is_vector
from lanewise.rounding import divide_up

_REDUCTION = "@llvm.vector.reduce."


@cache
def leaves(type_: str) -> tuple[tuple[str, int], ...]:
    """Each scalar inside a type, with its byte offset."""
    if is_scalar(type_):
        return ((type_, 0),)
    fields = types.members(type_)
    if type_[0] == "[" or is_vector(type_):
        offsets = tuple(i * types.layout(field)[0] for i, field in enumerate(fields))
    else:
        offsets = types.field_offsets(type_)
    pairs = zip(fields, offsets, strict=False)
    return tuple((leaf, start + at) for field, start in pairs for leaf, at in leaves(field))


def scalarise(function: Function) -> None:
    function.blocks = reverse_postorder(function.blocks[0])
    splitter = _Splitter()
    phis = []
    for block in function.blocks:
        old, block.body = block.body, []
        splitter.out.body = block.body
        for value in old:
            if _is_plain(value):
                block.body.append(value)
                continue
            splitter.out.line = value.line
            splitter.known[value] = splitter.split(value)
            if value.op == "phi":
                phis.append(value)
    for value in phis:
        columns = zip(*map(splitter.parts, value.args), strict=True)
        for part, column in zip(splitter.known[value], columns, strict=True):
            part.args = list(column)
    done = splitter.known.items()
    substitute(function, {old: new[0] for old, new in done if new and is_scalar(old.type)})
    remove_dead(function)


def _is_plain(value: Value) -> bool:
    if value.op in ("load", "store") and _is_odd(value.accessed_type):
        return False
    return is_scalar(value.type) and all(is_scalar(arg.type) for arg in value.args)


def _is_odd(type_: str) -> bool:
    """Vectors of such integers are not laid out in memory as arrays of them are."""
    return types.is_integer(type_) and bit_width(type_) not in (8, 16, 32, 64)


class _Splitter:
    def __init__(self) -> None:
        self.known: dict[Value, list[Value]] = {}
        self.out = Builder([])

    def parts(self, value: Value) -> list[Value]:
        if value in self.known:
            return self.known[value]
        if is_scalar(value.type):
            return [value]
        if value.args:
            return [part for member in value.args for part in self.parts(member)]
        if value.detail.startswith('c"'):
            return [integer("i8", byte) for byte in unescape(value.detail[2:-1])]
        if value.is_undefined:
            return [poison(leaf) for leaf, _ in leaves(value.type)]
        return [
            integer(leaf, 0) if types.is_integer(leaf) else constant(leaf, "zeroinitializer")
            for leaf, _ in leaves(value.type)
        ]

    def split(self, value: Value) -> list[Value]:
        out, op = self.out, value.op
        if op == "phi":
            return [out.add(phi(leaf, [], value.blocks)) for leaf, _ in leaves(value.type)]
        args = [self.parts(arg) for arg in value.args]
        if op in REARRANGING:
            return self.rearrange(value, args)
        if op in ("load", "store"):
            return self.access(value, args)
        if op == "bitcast":
            return self.reinterpret(args[0], value.type)
        if value.detail.startswith(_REDUCTION):
            return [self.fold(value, [part for arg in args for part in arg])]
        rows = [[arg[min(i, len(arg) - 1)] for arg in args] for i in range(max(map(len, args)))]
        if value.detail.endswith(".with.overflow"):
            pairs = [self.with_overflow(value.detail[6:10], *row) for row in rows]
            return [pair[field] for field in (0, 1) for pair in pairs]
        fields = zip(leaves(value.type), rows, strict=True)
        return [out.add(value.like(leaf, row)) for (leaf, _), row in fields]

    def rearrange(self, value: Value, args: list[list[Value]]) -> list[Value]:
        out, whole = self.out, args[0]
        if value.op == "shufflevector":
            both, absent = whole + args[1], poison(whole[0].type)
            return [both[index.number] if index.op == "int" else absent for index in args[2]]
        if value.op in ("extractvalue", "insertvalue"):
            start, type_ = 0, value.args[0].type
            for position in map(int, value.detail.split(", ")):
                start += sum(len(leaves(field)) for field in types.members(type_)[:position])
                type_ = types.members(type_)[position]
            end = start + len(leaves(type_))
            return whole[start:end] if len(args) == 1 else whole[:start] + args[1] + whole[end:]
        (index,) = args[-1]

        def picks(position: int) -> Value:
            if index.op == "int":
                return integer("i1", index.number == position)
            return out.compare("eq", index, position)

        if value.op == "insertelement":
            return [out.select(picks(i), args[1][0], part) for i, part in enumerate(whole)]
        chosen = whole[0]
        for position, part in enumerate(whole[1:], 1):
            chosen = out.select(picks(position), part, chosen)
        return [chosen]

    def access(self, value: Value, args: list[list[Value]]) -> list[Value]:
        """Narrow elements move a word at a time: shifts are cheaper than byte shuffles."""
        moved = type_ = value.accessed_type
        stored = args[1] if value.op == "store" else []
        if _is_odd(type_) or (is_vector(type_) and bit_width(leaves(type_)[0][0]) < 32):
            unit = 8 if bit_width(type_) % 32 else 32
            moved = f"<{divide_up(bit_width(type_), unit)} x i{unit}>"
            stored = stored and self.reinterpret(stored, moved)
        loaded = []
        for position, (leaf, offset) in enumerate(leaves(moved)):
            address = self.out.offset(args[0][0], offset)
            if not stored:
                loaded.append(part := value.like(leaf, [address]))
            elif stored[position].is_undefined:
                continue
            else:
                part = value.like("void", [address, stored[position]])
            part.number = min(value.number, offset & -offset or value.number)
            self.out.add(part)
        return self.reinterpret(loaded, type_) if loaded and moved != type_ else loaded

    def reinterpret(self, parts: list[Value], type_: str) -> list[Value]:
        """The same bits as the scalars of another type, least significant first."""
        out, target = self.out, leaves(type_)[0][0]
        old, new = bit_width(parts[0].type), bit_width(target)
        if old == new:
            return [out.cast("bitcast", part, target) for part in parts]
        # A poisoned element, such as the fourth of a 3-vector, must not spoil its neighbours.
        words = [
            out.cast(
                "bitcast", out.add(Value("freeze", p.type, [p])) if old < new else p, f"i{old}"
            )
            for p in parts
        ]
        results = []
        for start in range(0, bit_width(type_), new):
            pieces = []
            for position in range(start // old, min((start + new - 1) // old + 1, len(words))):
                shift = position * old - start
                piece = out.binary("lshr", words[position], max(-shift, 0))
                piece = out.cast("zext" if old < new else "trunc", piece, f"i{new}")
                pieces.append(out.binary("shl", piece, max(shift, 0)))
            joined = reduce(lambda low, high: out.binary("or", low, high), pieces)
            results.append(out.cast("bitcast", joined, target))
        return results

    def fold(self, value: Value, parts: list[Value]) -> Value:
        op = value.detail.removeprefix(_REDUCTION)
        if op[1:] in ("min", "max"):
            callee = f"@llvm.{op[1:]}num" if op[0] == "f" else f"@llvm.{op}"
            return reduce(lambda a, b: self.out.call(value.type, callee, a, b), parts)
        return reduce(lambda a, b: self.out.binary(op, a, b), parts)

    def with_overflow(self, name: str, left: Value, right: Value) -> tuple[Value, Value]:
        out, op = self.out, name[1:]
        extend, wide = "sext" if name[0] == "s" else "zext", f"i{2 * bit_width(left.type)}"
        result = out.binary(op, left, right)
        exact = out.binary(op, out.cast(extend, left, wide), out.cast(extend, right, wide))
        return result, out.compare("ne", out.cast(extend, result, wide), exact)
