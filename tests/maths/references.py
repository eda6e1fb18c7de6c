"""What the inexact functions should return, and the error that the specification allows them.

A reference returns an mpf, or a Python float where the result is prescribed exactly.
"""

import math

import mpmath as mp
import numpy as np
from maths.harness import INF, NAN
from under_test import IS_GPU


def unary(function, zero, infinity, minus_infinity, minus_zero=None, exact=()):
    """A reference from an mpmath function and its special values. `zero` keeps its sign if 0."""
    prescribed = {INF: infinity, -INF: minus_infinity, **dict(exact)}

    def reference(x):
        if x == 0:
            negative = minus_zero is not None and math.copysign(1, x) < 0
            return minus_zero if negative else x if zero == 0 else zero
        if math.isnan(x) or x in prescribed:
            return prescribed.get(x, NAN)
        value = function(mp.mpf(x))
        if isinstance(value, mp.mpc):
            return NAN
        return float(value) if mp.isinf(value) else value

    return reference


def saturating(function):
    """Spares mpmath the arguments whose results are far outside every format."""
    return lambda x: function(max(-2000, min(2000, x)))


def sinpi(x):
    return math.copysign(0, x) if mp.isint(x) else mp.sinpi(x)


def cospi(x):
    return mp.cospi(x) or 0.0


def tanpi(x):
    if mp.isint(x):
        return sinpi(x) * float(cospi(x))
    return mp.sinpi(x) / mp.cospi(x) if cospi(x) else INF * float(mp.sinpi(x))


def tgamma(x):
    return NAN if x < 0 and mp.isint(x) else mp.gamma(x)


def lgamma(x):
    return INF if x < 0 and mp.isint(x) else mp.loggamma(x).real


def is_ordinary(*values):
    return all(value != 0 and math.isfinite(value) for value in values)


def from_c(function, *values):
    """C99's special values, which OpenCL adopts."""
    with np.errstate(all="ignore"):
        return float(function(*values))


def power(x, y):
    if not is_ordinary(x, y) or abs(x) == 1 or (x < 0 and y % 1):
        return from_c(np.float_power, x, float(y))
    return saturating(mp.exp)(y * mp.log(abs(x))) * (-1 if x < 0 and y % 2 else 1)


def powr(x, y):
    undefined = (y == 0 and x in (0, INF)) or (x == 1 and math.isinf(y))
    return NAN if undefined or not x >= 0 or math.isnan(y) else power(abs(x), y)


def rootn(x, n):
    if n == 0 or (x < 0 and n % 2 == 0):
        return NAN
    magnitude = mp.mpf(abs(x)) ** (1 / mp.mpf(n)) if is_ordinary(x) else power(abs(x), 1 / n)
    return magnitude * (math.copysign(1, x) if n % 2 else 1)


def atan2(y, x):
    return mp.atan2(y, x) if is_ordinary(x, y) else inexact_angle(math.atan2(y, x))


def inexact_angle(radians):
    return mp.mpf(radians) if is_ordinary(radians) else radians


def atan2pi(y, x):
    return mp.atan2(y, x) / mp.pi if is_ordinary(x, y) else math.atan2(y, x) / math.pi


def hypot(x, y):
    return mp.hypot(x, y) if math.isfinite(x) and math.isfinite(y) else math.hypot(x, y)


def logarithm(function):
    return unary(function, -INF, INF, NAN, exact={1: 0.0})


def exponential(function):
    return unary(saturating(function), 1.0, INF, 0.0)


def in_half_turns(function):
    return lambda x: function(x) / mp.pi


RIGHT_ANGLE = mp.mpf(math.pi / 2)

# Name: (reference, limit for float and double, limit for half).
UNARY = {
    "acos": (unary(mp.acos, RIGHT_ANGLE, NAN, NAN, exact={1: 0.0}), 4, 2),
    "acosh": (unary(mp.acosh, NAN, INF, NAN, exact={1: 0.0}), 4, 2),
    "acospi": (unary(in_half_turns(mp.acos), 0.5, NAN, NAN, exact={1: 0.0}), 5, 2),
    "asin": (unary(mp.asin, 0, NAN, NAN), 4, 2),
    "asinh": (unary(mp.asinh, 0, INF, -INF), 4, 2),
    "asinpi": (unary(in_half_turns(mp.asin), 0, NAN, NAN), 5, 2),
    "atan": (unary(mp.atan, 0, RIGHT_ANGLE, -RIGHT_ANGLE), 5, 2),
    "atanh": (unary(mp.atanh, 0, NAN, NAN), 5, 2),
    "atanpi": (unary(in_half_turns(mp.atan), 0, 0.5, -0.5), 5, 2),
    "cbrt": (unary(lambda x: mp.sign(x) * mp.cbrt(abs(x)), 0, INF, -INF), 2, 2),
    "cos": (unary(mp.cos, 1.0, NAN, NAN), 4, 2),
    "cosh": (unary(saturating(mp.cosh), 1.0, INF, INF), 4, 2),
    "cospi": (unary(cospi, 1.0, NAN, NAN), 4, 2),
    "degrees": (unary(mp.degrees, 0, INF, -INF), 2, 2),
    "erf": (unary(saturating(mp.erf), 0, 1.0, -1.0), 16, 4),
    "erfc": (unary(saturating(mp.erfc), 1.0, 0.0, 2.0), 16, 4),
    "exp": (exponential(mp.exp), 3, 2),
    "exp2": (exponential(lambda x: mp.power(2, x)), 3, 2),
    "exp10": (exponential(lambda x: mp.power(10, x)), 3, 2),
    "expm1": (unary(saturating(mp.expm1), 0, INF, -1.0), 3, 2),
    "log": (logarithm(mp.log), 3, 2),
    "log2": (logarithm(lambda x: mp.log(x, 2)), 3, 2),
    "log10": (logarithm(mp.log10), 3, 2),
    "log1p": (unary(mp.log1p, 0, INF, NAN), 2, 2),
    "radians": (unary(mp.radians, 0, INF, -INF), 2, 2),
    "rsqrt": (unary(lambda x: 1 / mp.sqrt(x), INF, 0.0, NAN, minus_zero=-INF), 2, 1),
    "sin": (unary(mp.sin, 0, NAN, NAN), 4, 2),
    "sinh": (unary(saturating(mp.sinh), 0, INF, -INF), 4, 2),
    "sinpi": (unary(sinpi, 0, NAN, NAN), 4, 2),
    "sqrt": (unary(mp.sqrt, 0, INF, NAN), 3 if IS_GPU else 0.5, 0.5),
    "tan": (unary(mp.tan, 0, NAN, NAN), 5, 2),
    "tanh": (unary(saturating(mp.tanh), 0, 1.0, -1.0), 5, 2),
    "tanpi": (unary(tanpi, 0, NAN, NAN), 6, 2),
    "tgamma": (unary(tgamma, INF, INF, NAN, minus_zero=-INF), 16, 4),
}
BINARY = {
    "atan2": (atan2, 6, 2),
    "atan2pi": (atan2pi, 6, 2),
    "hypot": (hypot, 4, 2),
    "pow": (power, 16, 4),
    "powr": (powr, 16, 4),
}
WITH_INTEGER = {"pown": (power, 16, 4), "rootn": (rootn, 16, 4)}
LGAMMA = unary(lgamma, INF, INF, INF, exact={1: 0.0, 2: 0.0})
