"""The functions that have one right answer."""

import math
from fractions import Fraction

import mpmath as mp
import numpy as np
import pytest
from maths.harness import (
    INF,
    NAN,
    REALS,
    arguments,
    assert_same,
    assert_within,
    call,
    cast,
    evaluate,
    samples,
)

pytestmark = [
    pytest.mark.parametrize("dtype", REALS.values(), ids=REALS),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]


def round_away(x):
    return np.where(abs(x - np.trunc(x)) >= 0.5, np.trunc(x) + np.sign(x), np.trunc(x))


def logb(x):
    return np.select([x == 0, ~np.isfinite(x)], [-INF, abs(x)], np.frexp(x)[1] - 1)


UNARY = {
    "ceil": np.ceil,
    "fabs": np.abs,
    "floor": np.floor,
    "logb": logb,
    "rint": np.rint,
    "round": round_away,
    "sign": lambda x: np.select([np.isnan(x), x == 0], [0, x], np.sign(x)),
    "trunc": np.trunc,
}
BINARY = {
    "copysign": np.copysign,
    "fdim": lambda x, y: np.where(x <= y, 0, x - y),
    "fmod": np.fmod,
    "nextafter": lambda x, y: np.where(x == y, y, np.nextafter(x, y)),
    "step": lambda edge, x: np.where(x < edge, 0.0, 1.0),
}
CHOICES = {
    "fmax": np.fmax,
    "fmin": np.fmin,
    "maxmag": lambda x, y: np.select([abs(x) > abs(y), abs(x) < abs(y)], [x, y], np.fmax(x, y)),
    "minmag": lambda x, y: np.select([abs(x) < abs(y), abs(x) > abs(y)], [x, y], np.fmin(x, y)),
}


@pytest.mark.parametrize("name", UNARY | BINARY)
def test_result_is_exact(queue, name, dtype):
    inputs = arguments(dtype, 1 if name in UNARY else 2)
    assert_same(call(queue, name, inputs), (UNARY | BINARY)[name](*inputs), inputs)


@pytest.mark.parametrize("name", CHOICES)
def test_choice_ignores_nan(queue, name, dtype):
    inputs = arguments(dtype, 2)  # Between zeros, either sign is right.
    np.testing.assert_array_equal(call(queue, name, inputs), CHOICES[name](*inputs))


def test_fract(queue, dtype):
    (x,) = arguments(dtype, 1)
    fraction, whole = evaluate(queue, "a = fract(x, &b)", [x], [dtype, dtype])
    below_one = np.minimum(x - np.floor(x), 1 - np.finfo(dtype).epsneg)
    assert_same(fraction, np.where((x == 0) | np.isinf(x), np.copysign(0, x), below_one), [x])
    assert_same(whole, np.floor(x), [x])


@pytest.mark.parametrize(("name", "second"), [("modf", None), ("frexp", np.int32)])
def test_splitting(queue, name, second, dtype):
    (x,) = arguments(dtype, 1)
    results = evaluate(queue, f"a = {name}(x, &b)", [x], [dtype, second or dtype])
    expected = zip(*map(getattr(math, name), x.tolist()), strict=True)
    for got, part in zip(results, expected, strict=True):
        assert_same(got, part, [x])


def test_ilogb(queue, dtype):
    (x,) = arguments(dtype, 1)
    body = "a = ilogb(x); b = FP_ILOGB0; c = FP_ILOGBNAN"
    got, of_zero, of_nan = evaluate(queue, body, [x], [np.int32] * 3)
    specials = [x == 0, np.isnan(x), np.isinf(x)]
    assert_same(got, np.select(specials, [of_zero, of_nan, 2**31 - 1], np.frexp(x)[1] - 1), [x])


def test_ldexp(queue, dtype):
    x = np.tile(arguments(dtype, 1)[0], 20)
    reach = 3 * np.finfo(dtype).maxexp
    n = np.random.default_rng(0).integers(-reach, reach, len(x), np.int32)
    n[::7], n[1::7] = 2**31 - 1, -(2**31)
    assert_same(call(queue, "ldexp", [x, n]), np.ldexp(x, n), [x, n])


def test_nan_is_quiet(queue, dtype):
    size = np.dtype(dtype).itemsize
    word = {2: "ushort", 4: "uint", 8: "ulong"}[size]
    codes = np.array([0, 1, -1, 12345], np.int32)
    (got,) = evaluate(queue, f"a = nan(({word})x)", [codes], [dtype])
    assert np.isnan(got).all()
    assert (got.view(f"u{size}") >> (np.finfo(dtype).nmant - 1) & 1).all()


def remquo(x, y):
    if not math.isfinite(x) or y == 0 or math.isnan(y):
        return NAN, 0
    quotient = round(Fraction(x) / Fraction(y)) if math.isfinite(y) else 0
    return math.remainder(x, y), abs(quotient) % 128 * (1 if quotient > 0 else -1)


def test_remainder_and_remquo(queue, dtype):
    inputs = arguments(dtype, 2)
    body = "a = remquo(x, y, &b); c = remainder(x, y)"
    rest, quotient, plain = evaluate(queue, body, inputs, [dtype, np.int32, dtype])
    rests, quotients = zip(*map(remquo, *(array.tolist() for array in inputs)), strict=True)
    assert_same(rest, rests, inputs)
    assert_same(plain, rests, inputs)
    assert_same(quotient, quotients, inputs)


def test_fma_rounds_once(queue, dtype):
    x, y, z = (samples(dtype, seed) for seed in range(3))
    z[::2] = -(x * y)[::2]
    # This product is a tie, which an addend far below its last place must break.
    x[:2], y[:2], z[:2] = 1 + np.finfo(dtype).eps, 192, cast([2.0**-24, -(2.0**-24)], dtype)
    inputs = [array[np.isfinite(z)] for array in (x, y, z)]

    def exact(x, y, z):
        return mp.fadd(mp.fmul(x, y, exact=True), z, exact=True)

    assert_within(0.5, call(queue, "fma", inputs), exact, inputs)
