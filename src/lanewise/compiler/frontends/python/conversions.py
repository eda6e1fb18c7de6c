"""Changes of type, and the type that can stand for several."""

import struct
from collections.abc import Sequence

import numpy as np

from lanewise.compiler.frontends.python.interface import Site
from lanewise.compiler.frontends.python.values import (
    BOOL,
    INT,
    INT32,
    PYTHON_TYPES,
    SINGLE,
    Array,
    Number,
    RefusalError,
    Scalar,
    Value,
    axes_of,
    is_constant,
    is_natural,
    is_tuple,
    number,
    number_for,
    type_of,
)
from lanewise.compiler.frontends.python.writer import Writer
from lanewise.compiler.ir.types import signed


def zero(type: Number) -> Scalar:
    return Scalar(type, "zeroinitializer")


def literal(value: Value, type: Number) -> Scalar:
    try:
        with np.errstate(all="ignore"):
            cast = np.array(value, type.dtype) if number(value).weak else value.astype(type.dtype)
    except (OverflowError, ValueError):
        raise RefusalError(f"the number {value} is out of bounds for {type.dtype}") from None
    if type.kind == "c":
        parts = (literal(part[()], type.part) for part in (cast.real, cast.imag))
        return Scalar(type, f"<{', '.join(map(str, parts))}>")
    if type.kind == "f" and type.size == 2:
        return Scalar(type, f"0xH{int(cast.view(np.uint16)):04X}")
    if type.kind == "f":
        return Scalar(type, "0x" + struct.pack(">d", cast).hex().upper())
    text = str(bool(cast)).lower() if type.kind == "b" else str(signed(int(cast), type.bits))
    return Scalar(type, text, bool(cast >= 0))


def scalar(value: Value) -> Scalar:
    return value if isinstance(value, Scalar) else literal(value, number(value))


def convert(out: Writer, value: Value, to: Number) -> Scalar:
    """As `astype` would, except that a Python integer must fit."""
    if isinstance(value, Scalar) and value.type == to:
        return value
    source = number(value)
    if source.kind == "c" and to.kind not in "cb":
        raise RefusalError(f"{source} cannot become {to}: take its `.real` or its `abs`")
    if not isinstance(value, Scalar):
        return literal(value, to)
    if to.kind == "b":
        return Scalar(to, _is_nonzero(out, value).text)
    if to.kind == "c":
        real, imaginary = parts(out, value)
        return make_complex(out, to, real, imaginary)
    if to.kind == "f":
        return _to_float(out, value, to)
    if source.kind == "f":
        return _from_float(out, value, to)
    if source.is_integer and (source.weak or to.weak):
        _check_fit(out, value, to)
    extend = "sext" if source.kind == "i" else "zext"
    result = out.cast("trunc" if to.bits < source.bits else extend, value, to)
    keeps_value = source.weak or to.weak or to.bits > source.bits
    result.natural, result.axes = is_natural(value) and keeps_value, value.axes
    return result


def _check_fit(out: Writer, value: Scalar, to: Number) -> None:
    if not out.checked or value.type.size < 8 or (to.size == 8 and to.kind == value.type.kind):
        return
    if to.size == 8:
        message = "a negative integer is out of bounds for uint64"
        if to.weak:
            message = "a uint64 of 2**63 or more does not fit a kernel's Python integer"
        out.check(out.compare("sge", value, 0), OverflowError, message)
        return

    def error(distance: int, _: int) -> OverflowError:
        number = signed(distance + to.limits.start, 64)
        return OverflowError(f"Python integer {number} out of bounds for {to.dtype}")

    distance = out.binary("sub", value, to.limits.start)
    out.check_below(distance, literal(1 << to.bits, INT), Site(error, takes_numbers=True))


def _to_float(out: Writer, value: Scalar, to: Number) -> Scalar:
    if value.type.kind == "f":
        return out.cast("fptrunc" if to.size < value.type.size else "fpext", value, to)
    if to.size == 2:
        return _to_float(out, _to_float(out, value, SINGLE), to)
    if value.type.kind == "b":
        return out.select(value, literal(1, to), literal(0, to))
    return out.cast("sitofp" if value.type.kind == "i" else "uitofp", value, to)


def _from_float(out: Writer, value: Scalar, to: Number) -> Scalar:
    if value.type.size == 2:
        value = _to_float(out, value, SINGLE)
    if to.weak:
        magnitude = out.built_in("fabs", value.type, value)
        fits = out.compare("olt", magnitude, literal(2.0**63, value.type))
        out.check(fits, ValueError, "cannot convert NaN, infinity or a float over 2**63 to int")
    # As C does it, so that small negative numbers wrap. Out of range, the result is some number.
    wide = to if to.size == 8 else INT if to == Number("u", 4) else INT32
    whole = out.cast("fptoui" if wide.kind == "u" else "fptosi", value, wide)
    return out.cast("trunc", out.emit(wide, f"freeze {whole}"), to)


def parts(out: Writer, value: Scalar) -> tuple[Scalar, Scalar]:
    if value.type.kind != "c":
        return value, zero(value.type)
    real, imaginary = (
        out.emit(value.type.part, f"extractelement {value}, i32 {i}") for i in (0, 1)
    )
    return real, imaginary


def make_complex(out: Writer, type: Number, real: Value, imaginary: Value) -> Scalar:
    result = zero(type)
    for lane, part in enumerate((real, imaginary)):
        part = convert(out, part, type.part)
        result = out.emit(type, f"insertelement {result}, {part}, i32 {lane}")
    return result


def _is_nonzero(out: Writer, value: Scalar) -> Scalar:
    if value.type.kind == "b":
        return value
    if value.type.kind == "c":
        real, imaginary = (_is_nonzero(out, part) for part in parts(out, value))
        return out.binary("or", real, imaginary)
    return out.compare("une" if value.type.kind == "f" else "ne", value, zero(value.type))


def truth(out: Writer, value: Value) -> Scalar | bool:
    if isinstance(value, Array | np.ndarray):
        raise RefusalError("an array is neither true nor false: test one element")
    if isinstance(value, dict):
        return bool(out.captures.take(lambda owner, _: bool(owner), value, bool))
    return bool(value) if is_tuple(value) or is_constant(value) else convert(out, value, BOOL)


def index(out: Writer, value: Value) -> Value:
    """As `operator.index` does."""
    number(value, "biu")
    return convert(out, value, INT) if isinstance(value, Scalar) else int(value)


def common_type(values: Sequence[Value], narrows: bool = True) -> Number:
    """The type for a variable that holds any of the numbers: NumPy's for their sum, if it fits.

    With `narrows`, a Python integer that is not constant may become 32 bits wide, under a check.
    """
    types = [found for value in values if (found := type_of(value))]
    if len(set(types)) == 1:
        return types[0]
    if any(type.kind == "p" for type in types):
        raise RefusalError("it would be an array in two kinds of memory")
    examples = (PYTHON_TYPES[type.kind]() if type.weak else type.dtype for type in types)
    common = number_for(np.result_type(*examples))._replace(weak=all(t.weak for t in types))
    if common.kind == "f" and all(type.kind in "biu" for type in types):
        raise RefusalError("it would be both uint64 and a signed integer, which no type can hold")
    for value, type in zip(values, types, strict=True):
        if type == INT and common.is_integer and common.size < 8:
            if isinstance(value, Scalar):
                fits = narrows and common.size == 4 and (common.kind == "i" or value.natural)
            else:
                fits = int(value) in common.limits
            common = common if fits else INT
    return common


def stand_in(values: Sequence[Value], text: str, narrows: bool = True) -> Scalar:
    """A Scalar that may be any of the numbers."""
    type = common_type(values, narrows)
    natural = type.is_integer and all(map(is_natural, values))
    return Scalar(type, text, natural, axes_of(*values))
