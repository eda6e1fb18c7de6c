"""The half_ and native_ forms, and the functions that relaxed maths replaces."""

import mpmath as mp
import numpy as np
import pytest
from maths import references
from maths.harness import arguments, assert_within, call, cast, evaluate

RELAXED = "-cl-fast-relaxed-math"
REFERENCES = references.UNARY | references.BINARY | references.WITH_INTEGER
SMALLEST_NORMAL = 2.0**-126


def uniform(low, high, seed=0):
    return cast(np.random.default_rng(seed).uniform(low, high, 500), np.float32)


def positive(reach, seed=0):
    return 2 ** uniform(-reach, min(reach, 127), seed)


@pytest.mark.parametrize(
    "name",
    ["cos", "exp", "exp2", "exp10", "log", "log2", "log10", "powr", "rsqrt", "sin", "sqrt", "tan"],
)
def test_half_forms_keep_special_values(queue, name):
    reference = REFERENCES[name][0]
    inputs = arguments(np.float32, 2 if name == "powr" else 1)
    results = call(queue, f"half_{name}", inputs)

    def flushing(result, *row):
        exact = reference(*row)
        return 0.0 if result == 0 and 0 < abs(exact) < SMALLEST_NORMAL else exact

    assert_within(8192, results, flushing, [results, *inputs])


@pytest.mark.parametrize("prefix", ["half_", "native_"])
def test_quotients_and_roots(queue, prefix):
    x, y = positive(60, 0), positive(60, 1)
    assert_within(4, call(queue, prefix + "divide", [x, y]), mp.fdiv, [x, y])
    body = f"a = {prefix}recip(x); b = {prefix}rsqrt(x); c = {prefix}sqrt(x)"
    results = evaluate(queue, body, [x], [np.float32] * 3)
    for result, exponent in zip(results, (-1, -0.5, 0.5), strict=True):
        assert_within(4, result, mp.power, [x, np.full(len(x), exponent)])


# Name: (arguments, limit in ulp).
CASES = {
    "exp10": ([uniform(-37, 38)], 8192),
    "log": ([positive(140)], 3),
    "log2": ([positive(140)], 3),
    "log10": ([positive(140)], 3),
    "powr": ([positive(10), uniform(-12, 12, 1)], 8192),
    "tan": ([uniform(-1000, 1000)], 8192),
}
BASES = np.append(uniform(-9, 9)[1:], np.float32(0))
ODD = np.random.default_rng(1).integers(-6, 6, len(BASES), np.int32) * 2 + 1
RELAXED_ONLY = {
    "pow": ([BASES, np.rint(uniform(0, 12, 1))], 8192),
    "pown": ([BASES, abs(ODD)], 8192),
    "rootn": ([BASES[:-1], ODD[:-1]], 8192),
    "rsqrt": ([positive(120)], 4),
}


@pytest.mark.parametrize("name", CASES | RELAXED_ONLY)
def test_relaxed_error(queue, name):
    inputs, limit = (CASES | RELAXED_ONLY)[name]
    assert_within(limit, call(queue, name, inputs, RELAXED), REFERENCES[name][0], inputs)


@pytest.mark.parametrize("name", CASES)
def test_native_error(queue, name):
    inputs, limit = CASES[name]
    assert_within(limit, call(queue, f"native_{name}", inputs), REFERENCES[name][0], inputs)


@pytest.mark.parametrize(("prefix", "options"), [("", RELAXED), ("native_", "")])
@pytest.mark.parametrize(("name", "low", "high"), [("exp", -87.3, 88.7), ("exp2", -126, 127.9)])
def test_exponentials_lose_accuracy_in_step_with_x(queue, prefix, options, name, low, high):
    x = np.concatenate([uniform(low, high), uniform(-1, 1), cast([low, high], np.float32)])
    exact = getattr(np, name)(x.astype(float))
    error = abs(call(queue, prefix + name, [x], options) - exact)
    assert (error <= (3 + np.floor(abs(2 * x))) * np.spacing(cast(exact, np.float32))).all()


@pytest.mark.parametrize(
    ("body", "options", "half_turn"),
    [
        ("a = native_sin(x); b = native_cos(x)", "", np.pi),
        ("a = sin(x); b = cos(x)", RELAXED, np.pi),
        ("a = sincos(x, &b)", RELAXED, np.pi),
        ("a = sinpi(x); b = cospi(x)", RELAXED, 1),
    ],
)
def test_sine_and_cosine_have_a_small_absolute_error(queue, body, options, half_turn):
    x = np.linspace(-4 * half_turn, 4 * half_turn, 100_001, dtype=np.float32)
    sine, cosine = evaluate(queue, body, [x], [np.float32] * 2, options)
    radians = x.astype(float) * (np.pi / half_turn)
    assert abs(sine - np.sin(radians)).max() < 2**-14
    assert abs(cosine - np.cos(radians)).max() < 2**-17
    assert max(abs(sine).max(), abs(cosine).max()) <= 1
