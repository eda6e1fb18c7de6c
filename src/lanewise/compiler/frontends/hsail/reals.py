"""Floating-point arithmetic and conversions, with their rounding modes and flushing to zero."""

import math
import struct

from lanewise.compiler.frontends.hsail.model import Form
from lanewise.compiler.frontends.hsail.writer import Writer, integer
from lanewise.compiler.frontends.text import value_type
from lanewise.compiler.ir.types import FLOAT_BITS, c_name
from lanewise.compiler.library.conversions import redirect

_FRACTION_BITS = {"half": 10, "float": 23, "double": 52}
_ROUNDINGS = {"": "", "near": "_rte", "zero": "_rtz", "up": "_rtp", "down": "_rtn"}
_OPERATORS = {"add": "fadd", "sub": "fsub", "mul": "fmul", "div": "fdiv"}
_FUNCTIONS = {
    **{name: name for name in ("ceil", "floor", "rint", "trunc", "copysign", "sqrt", "fma")},
    **{"abs": "fabs", "min": "fmin", "max": "fmax", "nsqrt": "sqrt", "nrsqrt": "rsqrt"},
    **{"nsin": "sin", "ncos": "cos", "nexp2": "exp2", "nlog2": "log2"},
}
OPCODES = frozenset((*_OPERATORS, *_FUNCTIONS, "neg", "mad", "nfma", "nrcp", "fract"))


def constant(type: str, number: float) -> str:
    """It must be exact in the type."""
    return f"{type} 0x{struct.pack('>d', number).hex().upper()}"


def flush(code: Writer, value: str) -> str:
    type, bits = value_type(value), code.bits(value)
    word, sign = value_type(bits), 1 << FLOAT_BITS[type] - 1
    is_tiny = code.compare("ult", code.binary("and", bits, sign - 1), 1 << _FRACTION_BITS[type])
    zero = code.binary("and", bits, integer(word, sign))
    return code.resize(code.select(is_tiny, zero, bits), type)


def compute(code: Writer, form: Form, *values: str) -> str:
    return _compute(code, form.opcode, "" if form.round == "near" else form.round, *values)


def _compute(code: Writer, opcode: str, rounding: str, *values: str) -> str:
    type = value_type(values[0])
    if opcode == "fract":
        return _fraction(code, rounding, *values)
    if rounding:
        return _directed(code, opcode, rounding, *values)
    if opcode in _OPERATORS:
        return code.binary(_OPERATORS[opcode], *values)
    if opcode == "neg":
        return _negated(code, *values)
    if opcode == "nrcp":
        return code.binary("fdiv", constant(type, 1), *values)
    if opcode in ("mad", "nfma") and type != "half":
        return code.intrinsic(f"fmuladd.f{FLOAT_BITS[type]}", *values)
    if opcode in ("nsin", "ncos", "nexp2", "nlog2") and type == "float":
        return code.function("native_" + _FUNCTIONS[opcode], *values)
    return code.function(_FUNCTIONS.get(opcode, "fma"), *values)


def _negated(code: Writer, value: str) -> str:
    return code.emit(value_type(value), f"fneg {value}")


def _is_below(code: Writer, value: str, limit: float) -> str:
    return code.compare("olt", code.function("fabs", value), constant(value_type(value), limit))


def _fraction(code: Writer, rounding: str, value: str) -> str:
    type = value_type(value)
    part = _compute(code, "sub", rounding, value, code.function("floor", value))
    most = constant(type, 1 - 2.0 ** -(_FRACTION_BITS[type] + 1))
    part = code.select(code.compare("ogt", part, most), most, code.function("fabs", part))
    size = code.function("fabs", value)
    keeps_sign = code.binary(
        "or", *(code.compare("oeq", size, constant(type, edge)) for edge in (0, math.inf))
    )
    return code.select(keeps_sign, code.function("copysign", constant(type, 0), value), part)


def _directed(code: Writer, opcode: str, rounding: str, *values: str) -> str:
    """Round to nearest, find on which side of the exact result that lies, and step if need be."""
    if opcode == "sub":
        opcode, values = "add", (values[0], _negated(code, values[1]))
    opcode = "fma" if opcode == "mad" else opcode
    if rounding == "down" and opcode in ("add", "fma"):  # Terms that cancel give -0.
        mirrored = _negated(code, values[0]), *values[1:-1], _negated(code, values[-1])
        return _negated(code, _directed(code, opcode, "up", *mirrored))
    nearest = _compute(code, opcode, "", *values)
    result, *terms = (_between(code, value, "double") for value in (nearest, *values))
    is_finite = code.compare("ord", result, result)
    for term in terms:
        is_finite = code.binary("and", is_finite, _is_below(code, term, math.inf))
    zero, one = constant("double", 0), constant("double", 1)
    if opcode == "div":
        is_finite = code.binary("and", is_finite, code.compare("one", terms[1], zero))
        dividend = code.binary("fmul", terms[0], code.function("copysign", one, terms[1]))
        above, below = _sides(code, result, code.function("fabs", terms[1]), zero, dividend)
    elif opcode == "sqrt":
        above, below = _sides(code, result, result, zero, terms[0])
    else:
        a, b, c = {"add": [terms[0], one, terms[1]], "mul": [*terms, zero]}.get(opcode, terms)
        below, above = _sides(code, a, b, c, result)
    above, below = (code.binary("and", side, is_finite) for side in (above, below))
    return redirect(code, nearest, above, below, _ROUNDINGS[rounding])


def _sides(code: Writer, a: str, b: str, c: str, near: str) -> tuple[str, str]:
    """Whether the exact a * b + c of these doubles is more than `near`, and whether it is less."""

    def scale(condition: str, factor: float, *values: str) -> list[str]:
        chosen = code.select(condition, constant("double", factor), constant("double", 1))
        return [code.binary("fmul", value, chosen) for value in values]

    def by_size(first: str, second: str) -> tuple[str, str]:
        swaps = code.compare("olt", code.function("fabs", first), code.function("fabs", second))
        return code.select(swaps, second, first), code.select(swaps, first, second)

    # Write near - c exactly as high + low, scaled so that nothing overflows or is lost.
    large, small = by_size(a, b)
    overflows = code.binary("xor", _is_below(code, code.binary("fsub", near, c), math.inf), 1)
    large, near, c = scale(overflows, 0.5, large, near, c)
    major, minor = by_size(near, _negated(code, c))
    high = code.binary("fadd", major, minor)
    low = code.binary("fsub", minor, code.binary("fsub", high, major))
    low = code.select(_is_below(code, high, math.inf), low, constant("double", 0))
    small, high, low = scale(_is_below(code, high, 2.0**-900), 2.0**200, small, high, low)
    # A difference that is too small to show still leaves its sign on a zero. An exact zero is +0.
    excess = code.function("fma", large, small, _negated(code, high))
    lack = code.function("fma", _negated(code, large), small, high)
    by_sign = code.binary("and", code.compare("oeq", low, 0.0), code.compare("one", small, 0.0))
    more, less = (
        code.select(
            by_sign, code.compare("slt", code.bits(sign), 0), code.compare(how, excess, low)
        )
        for sign, how in ((lack, "ogt"), (excess, "olt"))
    )
    return more, less


def _between(code: Writer, value: str, type: str, rounding: str = "") -> str:
    if value_type(value) == type:
        return value
    return code.builtin(f"convert_{type}{rounding}", type, value)


def convert(code: Writer, form: Form, value: str) -> str:
    source, target = form.source, form.type
    if target.bits == 1:
        return (
            code.compare("une", value, 0.0) if source.kind == "f" else code.compare("ne", value, 0)
        )
    if "f" not in (source.kind, target.kind):
        return code.resize(value, target.ir, (target if source.bits == 1 else source).kind == "s")
    if source.bits == 1:
        return code.select(value, constant(target.ir, 1), constant(target.ir, 0))
    mode = (form.round or "zeroi" * (target.kind != "f")).removeprefix("s").removesuffix("i")
    spelled = c_name(target.ir, target.kind == "s")
    name = f"convert_{spelled}{'_sat' * bool(form.sat)}{_ROUNDINGS[mode]}"
    result = code.builtin(name, target.ir, value, sign=source.kind)
    # Out of range the result is only unknown, where LLVM's would spoil all that uses it.
    return result if target.kind == "f" else code.emit(target.ir, f"freeze {result}")


def classify(code: Writer, form: Form, value: str, conditions: str) -> str:
    bits, fraction = code.bits(value), _FRACTION_BITS[form.source.ir]
    largest = (1 << form.source.bits - 1) - 1
    size, infinity = code.binary("and", bits, largest), largest >> fraction << fraction
    place = "i32 6"  # Of the bit for a positive zero. The negative classes mirror the positive.
    for least, number in ((1, 7), (1 << fraction, 8), (infinity, 9)):
        place = code.select(code.compare("uge", size, least), f"i32 {number}", place)
    place = code.select(code.compare("slt", bits, 0), code.binary("sub", "i32 11", place), place)
    for least, number in ((infinity + 1, 0), (infinity + (1 << fraction - 1), 1)):
        place = code.select(code.compare("uge", size, least), f"i32 {number}", place)
    return code.resize(code.binary("lshr", conditions, place), "i1")
