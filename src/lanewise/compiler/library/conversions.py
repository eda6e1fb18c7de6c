"""The `convert_` functions, for scalars: thousands of names that differ in a few instructions."""

import re
from itertools import product

from lanewise.compiler.frontends.text import value_type
from lanewise.compiler.ir.types import FLOAT_BITS, bit_width
from lanewise.compiler.library import derive
from lanewise.compiler.library.definition import Definition, Writer
from lanewise.compiler.library.overloads import IR_TYPES, WIDTHS, Overload, Type

ROUNDINGS = ("", "_rte", "_rtz", "_rtp", "_rtn")
_TYPES = [name for name in IR_TYPES if name != "ocl_event"]
_NAME = re.compile(rf"convert_({'|'.join(_TYPES)})\d*(_sat)?(_rt[ezpn])?")
_TO_WHOLE = {"_rte": "roundeven", "_rtp": "ceil", "_rtn": "floor"}
_PRECISION = {"float": 24, "double": 53}


def names() -> list[str]:
    return [
        "".join(parts) for parts in product(["convert_"], _TYPES, WIDTHS, ("", "_sat"), ROUNDINGS)
    ]


def generate(overload: Overload) -> Definition | None:
    if not (name := _NAME.fullmatch(overload.name)) or len(overload.parameters) != 1:
        return None
    target, saturate, rounding = name[1], bool(name[2]), name[3] or ""
    source = overload.parameters[0].element
    code = Writer([IR_TYPES[source]])
    (value,) = code.arguments
    if source in FLOAT_BITS and target in FLOAT_BITS:
        value = _between_reals(code, value, target, rounding)
    elif source in FLOAT_BITS:
        value = _from_real(code, value, target, saturate, rounding)
    elif target in FLOAT_BITS:
        value = _to_real(code, value, source, target, rounding)
    else:
        value = _between_integers(code, value, source, target, saturate)
    scalar = code.finish(value)
    if overload.parameters[0].lanes:
        key = Overload(overload.name, (Type(source),)).key
        return derive.for_vectors(scalar, key, overload.parameters)
    return scalar


def _bits(integer: str) -> int:
    return bit_width(IR_TYPES[integer])


def _sign(integer: str) -> str:
    return "u" if integer.startswith("u") else "s"


def _limits(integer: str) -> tuple[int, int]:
    count = 1 << _bits(integer)
    return (0, count - 1) if _sign(integer) == "u" else (-count // 2, count // 2 - 1)


def _between_integers(code: Writer, value: str, source: str, target: str, saturate: bool) -> str:
    (source_low, source_high), (low, high) = _limits(source), _limits(target)
    if saturate and source_low < low:
        value = code.intrinsic("smax", value, f"{IR_TYPES[source]} {low}")
    if saturate and source_high > high:
        value = code.intrinsic(f"{_sign(source)}min", value, f"{IR_TYPES[source]} {high}")
    extend = "zext" if _sign(source) == "u" else "sext"
    return code.cast("trunc" if _bits(target) < _bits(source) else extend, value, IR_TYPES[target])


def _from_real(code: Writer, value: str, target: str, saturate: bool, rounding: str) -> str:
    if value_type(value) == "half":
        value = code.cast("fpext", value, "float")
    if rounding in _TO_WHOLE:
        value = code.intrinsic(_TO_WHOLE[rounding], value)
    type = IR_TYPES[target]
    result = code.cast(f"fpto{_sign(target)}i", value, type)
    if saturate:  # LLVM has intrinsics for this, but runs them lane by lane.
        low, high = _limits(target)
        result = code.select(code.compare("oge", value, float(high + 1)), f"{type} {high}", result)
        result = code.select(code.compare("ule", value, float(low)), f"{type} {low}", result)
        if low:
            result = code.select(code.compare("uno", value, 0.0), f"{type} 0", result)
    return result


def _to_real(code: Writer, value: str, source: str, target: str, rounding: str) -> str:
    sign = _sign(source)
    if target == "half":  # An integer that is inexact as a float is far beyond any half.
        return _between_reals(code, code.cast(f"{sign}itofp", value, "float"), target, rounding)
    nearest = code.cast(f"{sign}itofp", value, target)
    if rounding in ("", "_rte") or _bits(source) <= _PRECISION[target]:
        return nearest
    overflows = code.compare("oge", nearest, float(_limits(source)[1] + 1))
    back = code.cast(f"fpto{sign}i", nearest, IR_TYPES[source])
    above = code.select(overflows, "i1 true", code.compare(f"{sign}gt", back, value))
    below = code.select(overflows, "i1 false", code.compare(f"{sign}lt", back, value))
    return redirect(code, nearest, above, below, rounding)


def _between_reals(code: Writer, value: str, target: str, rounding: str) -> str:
    source = value_type(value)
    if source == "half" and target == "double":
        value = code.cast("fpext", value, "float")
    if FLOAT_BITS[target] >= FLOAT_BITS[source]:
        return code.cast("fpext", value, target)
    if source == "double" and target == "half":  # Few machines do this in one instruction.
        return _between_reals(code, _between_reals(code, value, "float", "odd"), target, rounding)
    nearest = code.cast("fptrunc", value, target)
    if rounding in ("", "_rte"):
        return nearest
    back = code.cast("fpext", nearest, source)
    above, below = code.compare("ogt", back, value), code.compare("olt", back, value)
    return redirect(code, nearest, above, below, rounding)


def redirect(code: Writer, nearest: str, above: str, below: str, rounding: str) -> str:
    """Step to the neighbour of `nearest` if it lies on the wrong side of the exact value.

    Rounding to "odd" marks inexact results, so that rounding them again gives the right answer.
    """
    type = value_type(nearest)
    integer = f"i{FLOAT_BITS[type]}"
    bits = code.cast("bitcast", nearest, integer)
    negative = code.compare("slt", bits, 0)
    if rounding in ("_rtz", "odd"):
        too_large = code.select(negative, below, above)
        bits = code.binary("sub", bits, code.cast("zext", too_large, integer))
        if rounding == "odd":
            bits = code.binary(
                "or", bits, code.cast("zext", code.binary("or", above, below), integer)
            )
    else:
        upwards = code.select(negative, f"{integer} -1", f"{integer} 1")
        operation, wrong = ("add", below) if rounding == "_rtp" else ("sub", above)
        bits = code.select(wrong, code.binary(operation, bits, upwards), bits)
    return code.cast("bitcast", bits, type)
