"""Operators and NumPy's ufuncs on scalars. NumPy itself is asked which types they work in."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lanewise.compiler.frontends.python import routines
from lanewise.compiler.frontends.python.conversions import (
    convert,
    literal,
    make_complex,
    parts,
    truth,
    zero,
)
from lanewise.compiler.frontends.python.values import (
    BOOL,
    FLOAT,
    HALF,
    INT,
    PYTHON_TYPES,
    SINGLE,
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
)
from lanewise.compiler.frontends.python.writer import Writer

OPERATORS: dict[str, tuple[Callable[..., Any], np.ufunc]] = {
    "+": (operator.add, np.add),
    "-": (operator.sub, np.subtract),
    "*": (operator.mul, np.multiply),
    "/": (operator.truediv, np.divide),
    "//": (operator.floordiv, np.floor_divide),
    "%": (operator.mod, np.remainder),
    "**": (operator.pow, np.power),
    "<<": (operator.lshift, np.left_shift),
    ">>": (operator.rshift, np.right_shift),
    "&": (operator.and_, np.bitwise_and),
    "|": (operator.or_, np.bitwise_or),
    "^": (operator.xor, np.bitwise_xor),
    "<": (operator.lt, np.less),
    "<=": (operator.le, np.less_equal),
    ">": (operator.gt, np.greater),
    ">=": (operator.ge, np.greater_equal),
    "==": (operator.eq, np.equal),
    "!=": (operator.ne, np.not_equal),
    "negative": (operator.neg, np.negative),
    "positive": (operator.pos, np.positive),
    "invert": (operator.invert, np.invert),
    "abs": (abs, np.absolute),
}
_PREDICATES = {"less": "lt", "less_equal": "le", "greater": "gt", "greater_equal": "ge"}
_PREDICATES |= {"equal": "eq", "not_equal": "ne"}
_BITWISE = {"bitwise_and": "and", "bitwise_or": "or", "bitwise_xor": "xor"}
_LOGICAL = {"logical_and": "and", "logical_or": "or", "logical_xor": "xor"}
_OF_BOOLEANS = _BITWISE | _LOGICAL | {"add": "or", "maximum": "or", "fmax": "or"}
_OF_BOOLEANS |= {"multiply": "and", "minimum": "and", "fmin": "and"}
_OF_INTEGERS = _BITWISE | {"add": "add", "subtract": "sub", "multiply": "mul"}
_OF_REALS = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv"}
_SAME_NAME = """sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh hypot fabs
    floor ceil trunc rint copysign fmod fmin fmax nextafter degrees radians"""
_BUILT_INS = {name: name for name in _SAME_NAME.split()}
_BUILT_INS |= {f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "tan2")}
_BUILT_INS |= {f"arc{name}h": f"a{name}h" for name in ("sin", "cos", "tan")}
_BUILT_INS |= {"absolute": "fabs", "power": "pow", "float_power": "pow"}
_BUILT_INS |= {"rad2deg": "degrees", "deg2rad": "radians"}
_REAL_ROUTINES: dict[str, Callable[..., Any]] = {
    "remainder": routines.real_remainder,
    "floor_divide": routines.real_floor_divide,
    "minimum": routines.minimum,
    "maximum": routines.maximum,
    "sign": routines.sign,
}
_KEEPS_NATURAL = ("add", "multiply", "floor_divide", "right_shift", "minimum", *_BITWISE)
_KEEPS_AXES = ("add", "subtract", "minimum", "maximum", "remainder", "bitwise_and", "absolute")
_MOST_MULTIPLIED = 4  # The highest power of a real number that is made by multiplying.


def fold(function: Callable[..., Any], *arguments: Value, **keywords: Value) -> Value:
    """Let Python work out what depends only on constants."""
    try:
        with np.errstate(all="ignore"):
            return function(*arguments, **keywords)
    except RefusalError:
        raise
    except Exception as error:
        raise RefusalError(f"{type(error).__name__}: {error}") from None


def operate(out: Writer, symbol: str, *operands: Value) -> Value:
    if symbol not in OPERATORS:
        raise RefusalError(f"kernels have no operator `{symbol}`")
    function, ufunc = OPERATORS[symbol]
    if is_constant(operands):
        return fold(function, *operands)
    if all(map(is_tuple, operands)) and symbol in ("==", "!="):
        return _compare_tuples(out, symbol, *operands)
    if symbol in ("+", "*") and all(is_tuple(each) or isinstance(each, int) for each in operands):
        return fold(function, *operands)
    if not all(number(operand).weak for operand in operands):
        return apply(out, ufunc, *operands)
    kinds = {number(operand).kind for operand in operands}
    if kinds == {"b"} and symbol not in "&|^":
        operands = tuple(convert(out, operand, INT) for operand in operands)
    if kinds <= {"b", "i"}:
        operands = _as_python_does(out, symbol, *operands)
    result = apply(out, ufunc, *operands, weak=True)
    return Scalar(result.type._replace(weak=True), result.text, result.natural, result.axes)


def _as_python_does(out: Writer, symbol: str, *operands: Value) -> tuple[Value, ...]:
    """Where Python's integers differ from NumPy's."""
    last = operands[-1]
    if symbol in ("/", "//", "%") and (isinstance(last, Scalar) or not last):
        is_usable = out.compare("ne", convert(out, last, INT), 0)
        out.check(is_usable, ZeroDivisionError, "division by zero")
    if symbol in ("<<", ">>") and not is_natural(last):
        is_usable = out.compare("sge", convert(out, last, INT), 0)
        out.check(is_usable, ValueError, "negative shift count")
    if symbol == "**" and is_constant(last) and last < 0:
        return convert(out, operands[0], FLOAT), last
    return operands


def _compare_tuples(out: Writer, symbol: str, left: Value, right: Value) -> Value:
    equal: Value = len(left) == len(right)
    for pair in zip(left, right, strict=True) if equal else ():
        equal = operate(out, "&", equal, truth(out, operate(out, "==", *pair)))
    return equal if symbol == "==" else operate(out, "^", equal, True)


def apply(out: Writer, ufunc: np.ufunc, *operands: Value, weak: bool = False) -> Scalar:
    """With `weak`, the operands and the result are Python's own numbers."""
    name, types = ufunc.__name__, [number(operand) for operand in operands]
    if len(operands) != ufunc.nin or ufunc.nout != 1:
        raise RefusalError(f"kernels cannot call `numpy.{name}` with {len(operands)} arguments")
    if name in _PREDICATES and all(type.kind in "biu" for type in types):
        return Scalar(Number("b", 1), _compare_integers(out, ufunc, *operands).text)
    if name in _LOGICAL or name == "logical_not":
        operands = tuple(convert(out, operand, BOOL) for operand in operands)
        types = [BOOL] * len(operands)
    *inputs, result = _loop(ufunc, types)
    if result.kind == "c" or (result.kind == "f" and name == "power"):
        exponent = operands[-1]
        if name == "power" and is_constant(exponent) and (short := _short_power(exponent, result)):
            return convert(out, short(out, convert(out, operands[0], result)), result)
    values = [convert(out, *pair) for pair in zip(operands, inputs, strict=True)]
    if inputs[0] == HALF and name != "nextafter":
        values = [convert(out, value, SINGLE) for value in values]
    perform = _BY_KIND[inputs[0].kind]
    if (found := perform(out, name, *values)) is None:
        raise RefusalError(f"kernels have no `numpy.{name}` for {inputs[0]}")
    found = convert(out, found, result)
    # Narrow sums and products wrap round in earnest.
    natural = (weak or name not in ("add", "multiply")) and name in _KEEPS_NATURAL
    natural = natural and all(map(is_natural, values))
    natural |= name == "remainder" and is_natural(values[1])
    natural |= name in ("maximum", "bitwise_and") and any(map(is_natural, values))
    axes = axes_of(*operands) if name in _KEEPS_AXES else frozenset()
    return Scalar(result, found.text, natural and result.is_integer, axes)


def _loop(ufunc: np.ufunc, types: Sequence[Number]) -> list[Number]:
    """The types of the inputs, and then of the result."""
    is_mixed = not all(type.weak for type in types)
    asked: list[Any] = [
        PYTHON_TYPES[type.kind] if type.weak and is_mixed and type != BOOL else type.dtype
        for type in types
    ]
    try:
        return [*map(number_for, ufunc.resolve_dtypes((*asked, None)))]
    except TypeError:
        listed = " and ".join(map(str, types))
        raise RefusalError(f"`numpy.{ufunc.__name__}` is not defined for {listed}") from None


def _short_power(exponent: Value, type: Number) -> Callable[[Writer, Scalar], Value] | None:
    if exponent == 0.5:
        return lambda out, base: apply(out, np.sqrt, base)
    most = 100 if type.kind == "c" else _MOST_MULTIPLIED
    if exponent not in range(-1, most + 1) or type == HALF:
        return None

    def power(out: Writer, base: Scalar, count: int = int(exponent.real)) -> Value:
        if count < 2:
            return 1 if count == 0 else base if count == 1 else apply(out, np.divide, 1, base)
        square = apply(out, np.square, power(out, base, count // 2))
        return apply(out, np.multiply, square, base) if count % 2 else square

    return power


def _compare_integers(out: Writer, ufunc: np.ufunc, left: Value, right: Value) -> Scalar:
    """By value, whatever their types."""
    predicate, pair = _PREDICATES[ufunc.__name__], (left, right)
    types = {value.type._replace(weak=False) for value in pair if isinstance(value, Scalar)}
    if len(types) == 1:
        (type,) = types
        if any(is_constant(value) and int(value) not in type.limits for value in pair):
            numbers = (int(value) if is_constant(value) else 0 for value in pair)
            return literal(getattr(operator, predicate)(*numbers), BOOL)
    else:
        is_wide = Number("u", 8) in types
        type = Number("u", 8) if is_wide else number_for(np.result_type(*(t.dtype for t in types)))
    first, second = (
        convert(
            out, Scalar(v.type._replace(weak=False), v.text) if isinstance(v, Scalar) else v, type
        )
        for v in pair
    )
    order = "" if predicate in ("eq", "ne") else "s" if type.kind == "i" else "u"
    result = out.compare(order + predicate, first, second)
    for position, value in enumerate(pair):
        if type.kind == "u" and isinstance(value, Scalar) and value.type.kind == "i":
            if_negative = getattr(operator, predicate)(*((-1, 0), (0, -1))[position])
            result = out.select(out.compare("slt", value, 0), literal(if_negative, BOOL), result)
    return result


def _on_booleans(out: Writer, name: str, a: Scalar, b: Any = None) -> Value:
    if name in _OF_BOOLEANS:
        return out.binary(_OF_BOOLEANS[name], a, b)
    if name in ("invert", "logical_not"):
        return out.binary("xor", a, 1)
    return _unchanged(name, a)


def _unchanged(name: str, a: Scalar) -> Value:
    """What many functions make of a whole number."""
    if name in ("isnan", "isinf", "isfinite"):
        return name == "isfinite"
    return a if name in ("absolute", "positive", "conjugate", "floor", "ceil", "trunc") else None


def _on_integers(out: Writer, name: str, a: Scalar, b: Any = None) -> Value:
    type, order = a.type, "s" if a.type.kind == "i" else "u"
    if name in _OF_INTEGERS:
        return out.binary(_OF_INTEGERS[name], a, b)
    if name in ("floor_divide", "remainder", "fmod"):
        return _divide(out, name, a, b)
    if name in ("minimum", "maximum", "fmin", "fmax"):
        return out.call(f"@llvm.{order}{name.lstrip('f')[:3]}.{type.ir}", type, a, b)
    if name in ("left_shift", "right_shift"):
        shift = "shl" if name == "left_shift" else "ashr" if order == "s" else "lshr"
        beyond = out.binary("ashr", a, type.bits - 1) if shift == "ashr" else zero(type)
        shifted = out.binary(shift, a, out.binary("and", b, type.bits - 1))
        return out.select(out.compare("ult", b, type.bits), shifted, beyond)
    if name == "power":
        if not is_natural(b):
            message = "integers to negative integer powers are not allowed"
            out.check(out.compare("sge", b, 0), ValueError, message)
        if b.text in ("2", "3"):
            square = out.binary("mul", a, a)
            return square if b.text == "2" else out.binary("mul", square, a)
        return out.inline(routines.repeated_product, a, b)
    if name == "negative":
        return out.binary("sub", zero(type), a)
    if name in ("absolute", "bitwise_count") and order == "s":
        a = out.select(out.compare("slt", a, 0), out.binary("sub", zero(type), a), a)
    if name == "bitwise_count":
        return out.built_in("popcount", type, a)
    if name in ("invert", "square"):
        return out.binary("xor", a, -1) if name == "invert" else out.binary("mul", a, a)
    return out.inline(routines.sign, a) if name == "sign" else _unchanged(name, a)


def _divide(out: Writer, name: str, a: Scalar, b: Scalar) -> Scalar:
    """Rounding down, and with zero for a division by zero."""
    wants_quotient, one = name == "floor_divide", literal(1, a.type)
    if b.text.isdigit() and int(b.text).bit_count() == 1 and name != "fmod":
        shift, count = "ashr" if a.type.kind == "i" else "lshr", int(b.text).bit_length() - 1
        return out.binary(shift, a, count) if wants_quotient else out.binary("and", a, 2**count - 1)
    if a.type.kind == "u":
        is_zero = out.compare("eq", b, 0)
        result = out.binary("udiv" if wants_quotient else "urem", a, out.select(is_zero, one, b))
        return out.select(is_zero, zero(a.type), result) if wants_quotient else result
    traps = out.compare("ult", out.binary("add", b, 1), 2)  # With 0 or -1, `a * b` is the answer.
    divisor = out.select(traps, one, b)
    rest = out.binary("srem", a, divisor)
    if name == "fmod":
        return rest
    is_over = out.select(
        out.compare("slt", divisor, 0), out.compare("sgt", rest, 0), out.compare("slt", rest, 0)
    )
    if not wants_quotient:
        return out.select(is_over, out.binary("add", rest, divisor), rest)
    quotient = out.binary("sub", out.binary("sdiv", a, divisor), out.cast("zext", is_over, a.type))
    return out.select(traps, out.binary("mul", a, b), quotient)


def _on_reals(out: Writer, name: str, *values: Scalar) -> Value:
    a, b = values[0], values[-1]
    if name in _OF_REALS or name == "square":
        return out.binary(_OF_REALS.get(name, "fmul"), a, b)
    if name in _PREDICATES:
        return out.compare("une" if name == "not_equal" else "o" + _PREDICATES[name], a, b)
    if name in _BUILT_INS:
        return out.built_in(_BUILT_INS[name], a.type, *values)
    if name in _REAL_ROUTINES:
        return out.inline(_REAL_ROUTINES[name], *values)
    if name == "isnan":
        return out.compare("uno", a, a)
    if name in ("isinf", "isfinite"):
        magnitude, infinity = out.built_in("fabs", a.type, a), literal(math.inf, a.type)
        return out.compare("oeq" if name == "isinf" else "olt", magnitude, infinity)
    if name == "signbit":
        return out.compare("slt", out.cast("bitcast", a, Number("i", a.type.size)), 0)
    if name == "reciprocal":
        return out.binary("fdiv", literal(1, a.type), a)
    if name == "negative":
        return out.emit(a.type, f"fneg {a}")
    return a if name in ("positive", "conjugate") else None


def _on_complex(out: Writer, name: str, *values: Scalar) -> Value:
    a = values[0]
    if name in ("square", "reciprocal"):
        name, values = (
            ("multiply", (a, a)) if name == "square" else ("divide", (literal(1, a.type), a))
        )
    if routine := getattr(routines, f"complex_{name}", None):
        return make_complex(out, a.type, *out.inline(routine, *values))
    reals, imaginaries = zip(*(parts(out, value) for value in values), strict=True)
    if name == "absolute":
        return out.built_in("hypot", a.type.part, *reals, *imaginaries)
    if name == "conjugate":
        return make_complex(out, a.type, reals[0], _on_reals(out, "negative", *imaginaries))
    joins = {"equal": "and", "isfinite": "and", "not_equal": "or", "isnan": "or", "isinf": "or"}
    if name not in (*joins, "add", "subtract", "negative", "positive"):
        return None
    real, imaginary = _on_reals(out, name, *reals), _on_reals(out, name, *imaginaries)
    if name in joins:
        return out.binary(joins[name], real, imaginary)
    return make_complex(out, a.type, real, imaginary)


_BY_KIND: dict[str, Callable[..., Value]] = {"b": _on_booleans, "f": _on_reals, "c": _on_complex}
_BY_KIND |= dict.fromkeys("iu", _on_integers)
