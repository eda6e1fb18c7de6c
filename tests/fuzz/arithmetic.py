"""What OpenCL C's operators, conversions and built-in functions compute, in plain Python.

No operation here can tell the signs of zeros or the payloads of NaNs apart, as neither is fixed.
"""

import math
import operator
from ctypes import c_float
from itertools import accumulate

from fuzz import tree as t


class Undefined(Exception):
    """The kernel has no single right result, or takes too long to evaluate."""


class Unspecified(Undefined):
    """A quotient that may be any value. Computing it is harmless; using it is not."""


def wrapping(type):
    """The function that makes an exact result fit `type`."""
    if type.real:
        return float if type == t.DOUBLE else lambda value: c_float(value).value
    mask, lowest = (1 << type.bits) - 1, type.lowest
    return lambda value: (value - lowest & mask) + lowest


def _checked(type):
    if type.real or not type.signed:
        return wrapping(type)
    lowest, highest = type.lowest, type.highest

    def check(value):
        if lowest <= value <= highest:
            return value
        raise Undefined("signed overflow")

    return check


def _saturate(type, value):
    return int(min(max(value, type.lowest), type.highest)) if value == value else 0


def _round_to_odd(value):
    """Shortens an integer to fit a double, so that rounding on to a float rounds only once."""
    spare = abs(value).bit_length() - 53
    if spare <= 0:
        return value
    return (value >> spare | (value & (1 << spare) - 1 != 0)) << spare


def conversion(source, type):
    fit = wrapping(type)
    if source.real and not type.real:
        return lambda value: _saturate(type, value)
    if type == t.FLOAT and not source.real:
        return lambda value: fit(_round_to_odd(value))
    return fit


def _exact(function):
    def make(type):
        fit = _checked(type)
        return lambda a, b: fit(function(a, b))

    return make


def _wrapped(function):
    def make(type):
        fit = wrapping(type)
        return lambda *operands: fit(function(type, *operands))

    return make


def _plain(function):
    return lambda type: function


def _divide(type, a, b):
    if type.real:
        if b == 0:
            raise Undefined("the sign of zero decides")
        return a / b
    if b == 0 or (b == -1 and a == type.lowest):
        raise Unspecified("no quotient")
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _clamp(value, lowest, highest):
    if lowest > highest:
        raise Undefined("crossed bounds")
    return min(max(value, lowest), highest)


def _unsigned(type, value):
    return value & (1 << type.bits) - 1


def _rotate(type, value, count):
    shifted = _unsigned(type, value) << count % type.bits
    return shifted | shifted >> type.bits


COMPARISONS = {
    "({} < {})": operator.lt,
    "({} <= {})": operator.le,
    "({} > {})": operator.gt,
    "({} >= {})": operator.ge,
    "({} == {})": operator.eq,
    "({} != {})": operator.ne,
}

# From a spelling to a function that takes the scalar result type and returns the operation.
OPERATIONS = {
    **{spelling: _plain(function) for spelling, function in COMPARISONS.items()},
    "({} + {})": _exact(operator.add),
    "({} - {})": _exact(operator.sub),
    "({} * {})": _exact(operator.mul),
    "({} / {})": _wrapped(_divide),
    "({} % {})": _wrapped(lambda type, a, b: a - b * _divide(type, a, b)),
    "({} & {})": _plain(operator.and_),
    "({} | {})": _plain(operator.or_),
    "({} ^ {})": _plain(operator.xor),
    "({} << {})": _wrapped(lambda type, a, b: a << b % type.bits),
    "({} >> {})": _wrapped(lambda type, a, b: a >> b % type.bits),
    "(!{})": _plain(operator.not_),
    "min({}, {})": _plain(min),
    "max({}, {})": _plain(max),
    "clamp({}, {}, {})": _plain(_clamp),
    "add_sat({}, {})": _wrapped(lambda type, a, b: _saturate(type, a + b)),
    "sub_sat({}, {})": _wrapped(lambda type, a, b: _saturate(type, a - b)),
    "mul_hi({}, {})": _wrapped(lambda type, a, b: a * b >> type.bits),
    "hadd({}, {})": _plain(lambda a, b: a + b >> 1),
    "rotate({}, {})": _wrapped(_rotate),
    "popcount({})": _wrapped(lambda type, a: _unsigned(type, a).bit_count()),
    "clz({})": _wrapped(lambda type, a: type.bits - _unsigned(type, a).bit_length()),
    "select({}, {}, {} < {})": _plain(lambda a, b, left, right: b if left < right else a),
    "({0} + {1} < {0})": _plain(lambda a, b: a + b >> 32),  # Of two uints.
    "as_ulong((uint2)({}, {}))": _plain(lambda low, high: high << 32 | low),
    "as_uint((ushort2)({}, {}))": _plain(lambda low, high: high << 16 | low),
    "as_uchar4({}).s2": _plain(lambda a: a >> 16 & 0xFF),
    "as_ushort8({}).s5": _plain(lambda a: a[2] >> 16),  # Of a uint4.
    "any({} < {})": _plain(lambda a, b: any(map(operator.lt, a, b))),
    "all({} >= {})": _plain(lambda a, b: all(map(operator.ge, a, b))),
    "{}[{} & 3]": _plain(lambda vector, index: vector[index & 3]),
    "(-{})": _plain(operator.neg),
    "fabs({})": _plain(abs),
    "floor({})": _plain(lambda a: float(math.floor(a)) if math.isfinite(a) else a),
    "rint({})": _plain(lambda a: round(a, 0)),
    "sqrt(fabs({}))": _wrapped(lambda type, a: math.sqrt(abs(a))),
    "fmin({}, {})": _plain(lambda a, b: b if a != a or b < a else a),
    "fmax({}, {})": _plain(lambda a, b: b if a != a or b > a else a),
}

ATOMICS = {
    "add": operator.add,
    "sub": operator.sub,
    "min": min,
    "max": max,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "retry": operator.add,
}


def _everyone(function):
    return lambda values: [function(values)] * len(values)


# From the values of the work-items that take part, in order, to their results. All are unsigned.
_SHARED_COLLECTIVES = {
    "reduce_add({})": _everyone(sum),
    "reduce_min({})": _everyone(min),
    "reduce_max({})": _everyone(max),
    "scan_inclusive_add({})": accumulate,
    "scan_inclusive_max({})": lambda values: accumulate(values, max),
    "scan_exclusive_add({})": lambda values: accumulate(values[:-1], initial=0),
}
COLLECTIVES = {
    **{
        prefix + name: function
        for prefix in ("work_group_", "sub_group_", "sub_group_non_uniform_")
        for name, function in _SHARED_COLLECTIVES.items()
    },
    "sub_group_broadcast({}, 0)": _everyone(operator.itemgetter(0)),
    "sub_group_shuffle({}, get_sub_group_size() - 1 - get_sub_group_local_id())": reversed,
}
