"""The instructions whose result depends only on their operands."""

from collections.abc import Callable
from functools import partial, reduce

from lanewise.compiler.frontends.hsail import reals
from lanewise.compiler.frontends.hsail.model import Form, Instruction
from lanewise.compiler.frontends.hsail.writer import Writer
from lanewise.compiler.frontends.text import value_type

_Operation = Callable[..., str]  # It takes the writer, the form and each source's value.


def _signed(form: Form, if_signed: str, if_unsigned: str) -> str:
    return if_signed if form.type.kind == "s" else if_unsigned


def _basic(code: Writer, form: Form, a: str, b: str) -> str:
    if not form.sat:
        return code.binary(form.opcode, a, b)
    if form.opcode == "mul":
        return code.function("mad_sat", a, b, f"{value_type(a)} 0", sign=form.type.kind)
    return code.function(f"{form.opcode}_sat", a, b, sign=form.type.kind)


def _builtin(name: str) -> _Operation:
    return lambda code, form, *values: code.function(name, *values, sign=form.type.kind)


def _place(code: Writer, form: Form, count: str) -> str:
    """A number of bits, as the type of an element and less than its width."""
    return code.resize(code.binary("and", count, form.type.bits - 1), form.type.element.ir)


def _shift(code: Writer, form: Form, value: str, count: str) -> str:
    operation = "shl" if form.opcode == "shl" else _signed(form, "ashr", "lshr")
    return code.binary(operation, value, _place(code, form, count))


def _short_product(code: Writer, form: Form, a: str, b: str, addend: str = "i32 0") -> str:
    if not form.opcode.endswith("hi"):
        return code.binary("add", code.binary("mul", a, b), addend)
    return code.binary("add", code.function("mul_hi", a, b, sign=form.type.kind), addend)


def _ones(code: Writer, form: Form, width: str) -> str:
    return code.binary("sub", code.binary("shl", f"{form.type.ir} 1", _place(code, form, width)), 1)


def _mask(code: Writer, form: Form, offset: str, width: str) -> str:
    return code.binary("shl", _ones(code, form, width), _place(code, form, offset))


def _blend(code: Writer, form: Form, mask: str, ones: str, zeros: str) -> str:
    return code.binary("xor", zeros, code.binary("and", code.binary("xor", ones, zeros), mask))


def _insert(code: Writer, form: Form, base: str, field: str, offset: str, width: str) -> str:
    moved = code.binary("shl", field, _place(code, form, offset))
    return _blend(code, form, _mask(code, form, offset, width), moved, base)


def _extract(code: Writer, form: Form, value: str, offset: str, width: str) -> str:
    ones = _ones(code, form, width)
    field = code.binary("and", _shift(code, form, value, offset), ones)
    if form.type.kind == "u":
        return field
    sign = code.binary("xor", ones, code.binary("lshr", ones, 1))
    return code.binary("sub", code.binary("xor", field, sign), sign)


def _find_bit(code: Writer, form: Form, value: str) -> str:
    if form.opcode == "firstbit" and form.source.kind == "s":
        value = code.binary("xor", value, code.binary("ashr", value, form.source.bits - 1))
    count = code.resize(code.function("clz" if form.opcode == "firstbit" else "ctz", value), "i32")
    return code.select(code.compare("eq", value, 0), "i32 -1", count)


def _compare(code: Writer, form: Form, a: str, b: str) -> str:
    relation, kind = form.operation.removeprefix("s"), form.source.kind
    if kind == "f":
        ordered = ("u" if len(relation) == 3 else "o") + relation[:2]
        relation = {"num": "ord", "nan": "uno"}.get(relation, ordered)
    elif relation not in ("eq", "ne"):
        relation = kind + relation
    truth, type = code.compare(relation, a, b), form.type.element.ir
    if form.type.kind == "f":
        return code.select(truth, reals.constant(type, 1), reals.constant(type, 0))
    return code.resize(truth, type, is_signed=True)


def _align(code: Writer, form: Form, low: str, high: str, count: str) -> str:
    count = code.binary("shl", count, 3 * (form.opcode == "bytealign"))
    return code.intrinsic("fshr", high, low, count)


def _average(code: Writer, form: Form, a: str, b: str, bias: str) -> str:
    terms = [code.resize(term, "i32") for term in (a, b, code.binary("and", bias, 1))]
    return code.resize(code.binary("lshr", reduce(partial(code.binary, "add"), terms), 1), "i8")


def _truth(code: Writer, form: Form, condition: str) -> str:
    return code.resize(condition, form.type.ir)


_BY_ELEMENT: dict[str, _Operation] = {
    **dict.fromkeys(("add", "sub", "mul", "and", "or", "xor"), _basic),
    **dict.fromkeys(("div", "rem"), lambda c, f, a, b: c.binary(f.type.kind + f.opcode, a, b)),
    **{name: _builtin(name) for name in ("abs", "min", "max")},
    **dict.fromkeys(("shl", "shr"), _shift),
    **dict.fromkeys(("mul24", "mul24hi", "mad24", "mad24hi"), _short_product),
    **dict.fromkeys(("firstbit", "lastbit"), _find_bit),
    **dict.fromkeys(("bitalign", "bytealign"), _align),
    "mulhi": _builtin("mul_hi"),
    "bitrev": _builtin("bit_reverse"),
    "mad": lambda c, f, a, b, addend: c.binary("add", c.binary("mul", a, b), addend),
    "neg": lambda c, f, a: c.binary("sub", f"{value_type(a)} 0", a),
    "not": lambda c, f, a: c.binary("xor", a, -1),
    "carry": lambda c, f, a, b: _truth(c, f, c.compare("ult", c.binary("add", a, b), a)),
    "borrow": lambda c, f, a, b: _truth(c, f, c.compare("ult", a, b)),
    "popcount": lambda c, f, a: c.resize(c.function("popcount", a), "i32"),
    "cmov": lambda c, f, test, a, b: c.select(c.compare("ne", test, 0), a, b),
    "bitmask": _mask,
    "bitselect": _blend,
    "bitinsert": _insert,
    "bitextract": _extract,
    "lerp": _average,
    "cmp": _compare,
    "cvt": reals.convert,
    "class": reals.classify,
}


def _elements(code: Writer, form: Form, value: str) -> list[str]:
    return code.split(value, f"i{form.type.bits}")


def _choose(code: Writer, elements: list[str], index: str) -> str:
    index, chosen = code.binary("and", index, len(elements) - 1), elements[0]
    for lane, other in enumerate(elements[1:], 1):
        chosen = code.select(code.compare("eq", index, lane), other, chosen)
    return chosen


def _shuffle(code: Writer, form: Form, low: str, high: str, selectors: str) -> str:
    lanes, sources = form.type.lanes, [_elements(code, form, value) for value in (low, high)]
    indices = [code.binary("lshr", selectors, n * (lanes.bit_length() - 1)) for n in range(lanes)]
    return code.join([_choose(code, sources[2 * n // lanes], at) for n, at in enumerate(indices)])


def _interleave(code: Writer, form: Form, even: str, odd: str) -> str:
    pairs = zip(_elements(code, form, even), _elements(code, form, odd), strict=True)
    mixed, lanes = [element for pair in pairs for element in pair], form.type.lanes
    return code.join(mixed[:lanes] if form.opcode == "unpacklo" else mixed[lanes:])


def _pack(code: Writer, form: Form, packed: str, element: str, index: str) -> str:
    index, element = (
        code.binary("and", index, form.type.lanes - 1),
        code.resize(element, f"i{form.type.bits}"),
    )
    olds = enumerate(_elements(code, form, packed))
    return code.join([code.select(code.compare("eq", index, n), element, old) for n, old in olds])


def _unpack(code: Writer, form: Form, packed: str, index: str) -> str:
    chosen = _choose(code, code.split(packed, f"i{form.source.bits}"), index)
    if form.opcode == "unpackcvt":
        return code.cast("uitofp", chosen, "float")
    return code.resize(chosen, form.type.ir, form.source.kind == "s")


def _sum_of_differences(code: Writer, form: Form, a: str, b: str, total: str) -> str:
    for pair in zip(*(code.split(value, form.source.element.ir) for value in (a, b)), strict=True):
        distance = code.resize(code.function("abs_diff", *pair), "i32")
        total = code.binary(
            "add", total, code.binary("shl", distance, 16 * (form.opcode == "sadhi"))
        )
    return total


_WHOLE: dict[str, _Operation] = {
    **dict.fromkeys(("unpacklo", "unpackhi"), _interleave),
    **dict.fromkeys(("unpack", "unpackcvt"), _unpack),
    **dict.fromkeys(("sad", "sadhi"), _sum_of_differences),
    "mov": lambda c, f, value: value,
    "shuffle": _shuffle,
    "pack": _pack,
    "packcvt": lambda c, f, *all: c.join(
        [c.builtin("convert_uchar_sat_rte", "i8", x) for x in all]
    ),
}
OPCODES = frozenset((*_BY_ELEMENT, *_WHOLE, *reals.OPCODES))


def evaluate(code: Writer, step: Instruction) -> str:
    """The value for the destination."""
    form, (destination, *sources) = step.form, step.operands
    types = [form.operand_type(slot) for slot in form.slots[1:]]
    values = [code.read(source, type) for source, type in zip(sources, types, strict=True)]
    if form.opcode in _WHOLE:
        return _WHOLE[form.opcode](code, form, *values)
    lanes, columns = form.type.lanes, []
    if not lanes:
        return _one_element(code, form, values)
    for value, type, control in zip(values, types, form.pack.ljust(4, "p"), strict=False):
        parts = code.split(value, type.element.ir) if type.lanes else [value]
        columns.append(parts if type.lanes and control == "p" else parts[:1] * lanes)
    rows = [list(row) for row in zip(*columns, strict=True)]
    if form.pack in ("s", "ss"):
        kept = code.split(code.read(destination, form.type), form.type.element.ir)[1:]
        return code.join([_one_element(code, form, rows[0]), *kept])
    return code.join([_one_element(code, form, row) for row in rows])


def _one_element(code: Writer, form: Form, values: list[str]) -> str:
    if form.ftz:
        values = [reals.flush(code, value) for value in values]
    is_real = form.type.kind == "f" and form.opcode in reals.OPCODES
    result = (reals.compute if is_real else _BY_ELEMENT[form.opcode])(code, form, *values)
    return reals.flush(code, result) if form.ftz and form.type.kind == "f" else result
