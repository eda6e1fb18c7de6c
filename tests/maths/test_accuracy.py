"""The inexact functions against mpmath, special values included."""

import mpmath as mp
import numpy as np
import pytest
from maths import references
from maths.harness import (
    REALS,
    arguments,
    assert_same,
    assert_within,
    call,
    cast,
    evaluate,
    landmarks,
    samples,
)

FUNCTIONS = references.UNARY | references.BINARY | references.WITH_INTEGER
each_type = pytest.mark.parametrize("dtype", REALS.values(), ids=REALS)
float_and_double = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def check(queue, name, inputs):
    reference, limit, half_limit = FUNCTIONS[name]
    limit = half_limit if inputs[0].dtype == np.float16 else limit
    assert_within(limit, call(queue, name, inputs), reference, inputs)


@each_type
@pytest.mark.parametrize("name", references.UNARY | references.BINARY)
def test_error_is_within_the_limit(queue, name, dtype):
    check(queue, name, arguments(dtype, 1 if name in references.UNARY else 2))


@each_type
@pytest.mark.parametrize("name", references.WITH_INTEGER)
def test_integer_exponents(queue, name, dtype):
    exponents = [0, 1, -1, 2, -2, 3, -3, 2**24 + 1, 2**29 + 33, 2**31 - 1, -(2**31)]
    x, n = (grid.ravel() for grid in np.meshgrid(landmarks(dtype), exponents))
    more = samples(dtype, 0)
    n = np.concatenate([n, np.random.default_rng(1).integers(-40, 40, len(more))])
    check(queue, name, [np.concatenate([x, more]), n.astype(np.int32)])


@float_and_double
def test_pow_near_overflow_and_underflow(queue, dtype):
    random = np.random.default_rng(0)
    x = cast(random.uniform(0.6, 1.5, 1000), dtype)
    y = random.uniform(-1.1, 1.1, len(x)) * np.log(np.finfo(dtype).max) / np.log(x)
    check(queue, "pow", [x, cast(y, dtype)])


@float_and_double
def test_pow_is_exact_for_small_integers(queue, dtype):
    x, y = (cast(grid.ravel(), dtype) for grid in np.meshgrid(range(1, 11), range(8)))
    assert_same(call(queue, "pow", [x, y]), x.astype(int) ** y.astype(int), [x, y])


@float_and_double
@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_angles_next_to_multiples_of_a_right_angle(queue, name, dtype):
    multiples = np.rint(2 ** np.random.default_rng(0).uniform(0, 45, 500))
    with mp.workprec(100):
        angles = [float(multiple * mp.pi / 2) for multiple in multiples]
    # Of all floats and of all doubles, these lie closest to such a multiple.
    closest = [16367173 * 2.0**72, 6381956970095103 * 2.0**797]
    check(queue, name, [cast(angles + closest, dtype)])


@each_type
def test_sincos_agrees_with_sin_and_cos(queue, dtype):
    inputs = arguments(dtype, 1)
    sine, cosine = evaluate(queue, "a = sincos(x, &b)", inputs, [dtype, dtype])
    assert_same(sine, call(queue, "sin", inputs), inputs)
    assert_same(cosine, call(queue, "cos", inputs), inputs)


@each_type
def test_lgamma(queue, dtype):
    (x,) = arguments(dtype, 1)
    body = "a = lgamma_r(x, &b); c = lgamma(x)"
    value, sign, plain = evaluate(queue, body, [x], [dtype, np.int32, dtype])
    assert_same(plain, value, [x])

    # The specification sets no limit. Ours is absolute among the zeros of negative arguments.
    among_zeros = (x < 0) & (abs(value) < 1)
    assert_within(32, value[~among_zeros], references.LGAMMA, [x[~among_zeros]])
    expected = [float(references.LGAMMA(number)) for number in x[among_zeros].tolist()]
    assert abs(value[among_zeros] - np.array(expected)).max() < 16 * np.finfo(dtype).eps

    x, sign = x[np.isfinite(x)], sign[np.isfinite(x)]
    pole = (x <= 0) & (x == np.floor(x))
    assert_same(sign, np.where(pole, 0, np.where((x < 0) & (np.floor(x) % 2 == 1), -1, 1)), [x])
