"""Calls and attributes: Python's built-in functions, `math`, and NumPy's scalar functions."""

import cmath
import inspect
import math
from collections.abc import Callable, Hashable
from functools import partial, reduce
from types import FunctionType

import numpy as np

from lanewise.compiler.frontends.python import arrays, groups, iteration, language, routines
from lanewise.compiler.frontends.python.arithmetic import apply, fold, operate
from lanewise.compiler.frontends.python.conversions import (
    common_type,
    convert,
    index,
    make_complex,
    parts,
    scalar,
    truth,
)
from lanewise.compiler.frontends.python.merging import choose
from lanewise.compiler.frontends.python.values import (
    BOOL,
    COMPLEX,
    FLOAT,
    INT,
    INT32,
    SINGLE,
    Array,
    Cursor,
    Method,
    Number,
    Range,
    RefusalError,
    Scalar,
    Value,
    Zip,
    describe,
    is_constant,
    is_natural,
    is_tuple,
    number,
    number_for,
)
from lanewise.compiler.frontends.python.writer import Writer
from lanewise.compiler.program import PRIVATE

_REAL_FUNCTIONS = """sqrt cbrt exp exp2 expm1 log2 log10 log1p sin cos tan asin acos atan atan2 sinh
    cosh tanh asinh acosh atanh erf erfc lgamma fabs copysign fmod remainder pow degrees radians"""
_ARGUMENTS = dict.fromkeys(("atan2", "copysign", "fmod", "hypot", "pow", "remainder"), 2) | {
    "fma": 3
}
_PURE = (abs, bool, complex, divmod, float, int, max, min, pow, round, sum)
_PURE += (np.dtype, np.finfo, np.iinfo, np.result_type)  # type: ignore[assignment]
_INTERPRET = "; run the kernel with `lanewise.interpret(kernel)[shape](...)` to debug it"


def call(out: Writer, function: Value, arguments: list[Value], keywords: dict[str, Value]) -> Value:
    if isinstance(function, Method):
        function, arguments = function.function, [function.owner, *arguments]
    if not all((is_constant(function), callable(function), isinstance(function, Hashable))):
        raise RefusalError(f"{describe(function)} cannot be called")
    name = getattr(function, "__name__", type(function).__name__)
    module = (getattr(function, "__module__", None) or "").partition(".")[0]
    is_type = inspect.isclass(function)
    is_cast = is_type and issubclass(function, np.number | np.bool)
    is_pure = is_cast or isinstance(function, np.ufunc) or module in ("math", "cmath")
    is_pure = is_pure or function in _PURE or (is_type and issubclass(function, BaseException))
    values = (*arguments, *keywords.values())
    # A dictionary is watched for changes only item by item.
    if is_pure and is_constant(values) and not any(isinstance(each, dict) for each in values):
        return fold(function, *arguments, **keywords)
    if is_type and issubclass(function, tuple) and hasattr(function, "_fields"):
        return fold(function, *arguments, **keywords)
    if isinstance(function, np.ufunc) and function.nout == 1 and not keywords and name in vars(np):
        return apply(out, function, *arguments)
    if handler := partial(_cast, function) if is_cast else _HANDLERS.get(function):
        try:
            inspect.signature(handler).bind(out, *arguments, **keywords)
        except TypeError as error:
            raise RefusalError(f"in a kernel, `{name}` cannot be called so: {error}") from None
        return handler(out, *arguments, **keywords)
    if function in _ROUTINES or (isinstance(function, FunctionType) and module != "numpy"):
        return out.inline(_ROUTINES.get(function, function), *arguments, **keywords)
    if is_type and issubclass(function, BaseException):
        raise RefusalError("the arguments of an exception must be constant")
    raise RefusalError(
        f"kernels cannot call `{name}`" + _INTERPRET * (function in (print, breakpoint))
    )


def attribute(out: Writer, owner: Value, name: str) -> Value:
    if isinstance(owner, np.ndarray) or (isinstance(owner, np.generic) and name in _OF_SCALARS):
        owner = arrays.as_array(out, owner) if isinstance(owner, np.ndarray) else scalar(owner)
    if isinstance(owner, Array) and name in _OF_ARRAYS:
        return _OF_ARRAYS[name](out, owner)
    if isinstance(owner, Scalar):
        if name in _OF_SCALARS:
            return Method(_OF_SCALARS[name], owner)
        if name in ("real", "imag"):
            return parts(out, owner)[name == "imag"]
        if name == "dtype" and not owner.type.weak:
            return owner.type.dtype
    if is_constant(owner) or (is_tuple(owner) and name in getattr(owner, "_fields", ())):
        return fold(out.captures.take, getattr, owner, name)
    raise RefusalError(f"in a kernel, {describe(owner)} has no attribute `{name}`")


def _cast(type: type, out: Writer, value: Value, /) -> Scalar:
    return convert(out, value, number_for(fold(np.dtype, type)))


def _astype(out: Writer, value: Value, dtype: Value) -> Scalar:
    return _cast(dtype, out, value)


def _view(out: Writer, value: Scalar, dtype: Value) -> Scalar:
    to = number_for(fold(np.dtype, dtype))
    if to.bits != value.type.bits or value.type.weak:
        raise RefusalError(f"{value.type} cannot be viewed as {to}")
    return out.cast("bitcast", value, to)


def _complex(out: Writer, real: Value, imag: Value = None) -> Scalar:
    """As in `math`, float32 parts keep their precision."""
    if imag is None:
        return convert(out, real, COMPLEX)
    is_single = common_type([real, imag, 0.0]) == SINGLE
    return make_complex(out, Number("c", 8) if is_single else COMPLEX, real, imag)


def _extreme(symbol: str, out: Writer, first: Value, /, *others: Value) -> Value:
    def better(best: Value, other: Value) -> Value:
        wins = truth(out, operate(out, symbol, other, best))
        result = choose(out, wins, other, best, narrows=False)
        if symbol == ">" and isinstance(result, Scalar) and result.type.is_integer:
            natural = is_natural(best) or is_natural(other)
            return Scalar(result.type, result.text, natural, result.axes)
        return result

    if others or (is_tuple(first) and first):
        return reduce(better, (first, *others) if others else first)
    return out.inline(routines.least if symbol == "<" else routines.greatest, first)


def _sum(out: Writer, iterable: Value, /, start: Value = 0) -> Value:
    if is_tuple(iterable):
        return reduce(partial(operate, out, "+"), iterable, start)
    return out.inline(routines.total, iterable, start)


def _precision(*arguments: Value) -> Number:
    sizes = {
        type.size * (type.kind == "f")
        for each in arguments
        if not (type := number(each, "biuf")).weak
    }
    return SINGLE if sizes and sizes <= {2, 4} else FLOAT


def _real(name: str, out: Writer, *arguments: Value) -> Scalar:
    """Here float32 stays so, and all else is Python's float."""
    if len(arguments) != _ARGUMENTS.get(name, 1):
        raise RefusalError(f"`{name}` cannot take {len(arguments)} arguments")
    type = _precision(*arguments)
    return out.built_in(name, type, *(convert(out, each, type) for each in arguments))


def _to_integer(name: str, out: Writer, value: Value, /) -> Scalar:
    is_real = number(value, "biuf").kind == "f"
    return convert(out, _real(name, out, value) if is_real else value, INT)


def _log(out: Writer, value: Value, base: Value = None, /) -> Value:
    logarithm = _real("log", out, value)
    return (
        logarithm if base is None else operate(out, "/", logarithm, call(out, math.log, [base], {}))
    )


def _ldexp(out: Writer, value: Value, exponent: Value, /) -> Scalar:
    clamped = out.inline(routines.clip, index(out, exponent), -(2**15), 2**15)
    real = convert(out, value, _precision(value))
    return out.built_in("ldexp", real.type, real, convert(out, clamped, INT32))


def _of_complex(ufunc: np.ufunc, out: Writer, value: Value, /) -> Scalar:
    return apply(out, ufunc, convert(out, value, common_type([scalar(value), 0j])))


def _zeros(out: Writer, shape: Value, dtype: Value = float) -> Array:
    return arrays.allocate(out, PRIVATE, shape, dtype)


def _ones(out: Writer, shape: Value, dtype: Value = float) -> Array:
    array = _zeros(out, shape, dtype)
    arrays.set_item(out, array, ..., 1)
    return array


def _where(out: Writer, condition: Value, x: Value, y: Value, /) -> Value:
    type = common_type([scalar(x), scalar(y)])._replace(weak=False)
    return choose(out, truth(out, condition), convert(out, x, type), convert(out, y, type))


def _enumerate(out: Writer, iterable: Value, start: Value = 0) -> Zip:
    counter = Cursor(Range(convert(out, index(out, start), INT), None, 1))
    return Zip((counter, iteration.iterate(out, iterable)))


def _zip(out: Writer, *iterables: Value, strict: Value = False) -> Zip:
    for other in iterables[1:] if strict else ():
        lengths = (iteration.length(out, each) for each in (iterables[0], other))
        message = "the arguments of zip() differ in length"
        out.check(convert(out, operate(out, "==", *lengths), BOOL), ValueError, message)
    return Zip(tuple(iteration.iterate(out, each) for each in iterables))


def _divmod(out: Writer, a: Value, b: Value, /) -> Value:
    return operate(out, "//", a, b), operate(out, "%", a, b)


def _test(ufunc: np.ufunc, out: Writer, value: Value, /) -> Scalar:
    return convert(out, apply(out, ufunc, value), BOOL)


_HANDLERS: dict[object, Callable[..., Value]] = {
    **groups.HANDLERS,
    **{getattr(math, name): partial(_real, name) for name in _REAL_FUNCTIONS.split()},
    **{getattr(math, name): partial(_to_integer, name) for name in ("floor", "ceil", "trunc")},
    **{getattr(math, n): partial(_test, getattr(np, n)) for n in ("isnan", "isinf", "isfinite")},
    **{
        getattr(cmath, name): partial(_of_complex, getattr(np, name))
        for name in ("sqrt", "exp", "log", "sin", "cos")
    },
    abs: lambda out, value, /: operate(out, "abs", value),
    bool: lambda out, value, /: truth(out, value),
    complex: _complex,
    divmod: _divmod,
    enumerate: _enumerate,
    float: lambda out, value, /: convert(out, value, FLOAT),
    int: lambda out, value, /: convert(out, value, INT),
    len: iteration.length,
    max: partial(_extreme, ">"),
    min: partial(_extreme, "<"),
    pow: lambda out, base, exp: operate(out, "**", base, exp),
    range: iteration.make_range,
    reversed: lambda out, sequence, /: iteration.iterate(out, sequence, backwards=True),
    round: partial(_to_integer, "rint"),
    sum: _sum,
    tuple: lambda out, iterable, /: iteration.unpack(out, iterable),
    zip: _zip,
    math.gamma: partial(_real, "tgamma"),
    math.hypot: lambda out, x, /, *others: reduce(partial(_real, "hypot", out), others or (0,), x),
    math.gcd: lambda out, a, b, /: out.inline(routines.gcd, index(out, a), index(out, b)),
    math.modf: lambda out, x, /: out.inline(routines.modf, convert(out, x, _precision(x))),
    math.ldexp: _ldexp,
    math.log: _log,
    np.empty: _zeros,
    np.zeros: _zeros,
    np.ones: _ones,
    np.where: _where,
    np.round: lambda out, a: apply(out, np.rint, a) if number(a).kind == "f" else scalar(a),
    np.real: lambda out, val: parts(out, scalar(val))[0],
    np.imag: lambda out, val: parts(out, scalar(val))[1],
    language.rsqrt: partial(_real, "rsqrt"),
    language.fma: partial(_real, "fma"),
    np.generic.astype: _astype,
    np.generic.view: _view,
}
_ROUTINES: dict[object, object] = {
    all: routines.every,
    any: routines.some,
    cmath.phase: routines.angle,
    np.angle: routines.angle,
    np.clip: routines.clip,
    np.divmod: routines.both_parts,
    np.modf: routines.modf,
}
_OF_SCALARS = {"astype": np.generic.astype, "view": np.generic.view, "conjugate": np.conjugate}
_OF_ARRAYS: dict[str, Callable[[Writer, Array], Value]] = {
    "shape": lambda out, array: array.shape,
    "ndim": lambda out, array: len(array.shape),
    "size": lambda out, array: reduce(partial(operate, out, "*"), array.shape, 1),
    "dtype": lambda out, array: array.element.dtype,
    "itemsize": lambda out, array: array.element.size,
    "T": lambda out, array: array._replace(shape=array.shape[::-1], strides=array.strides[::-1]),
}
