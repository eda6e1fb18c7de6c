"""The geometric functions, and the common functions that interpolate or limit."""

import mpmath as mp
import numpy as np
import pytest
from maths.harness import INF, NAN, REALS, assert_same, assert_within, cast, evaluate

each_type = pytest.mark.parametrize("dtype", REALS.values(), ids=REALS)
each_width = pytest.mark.parametrize("width", [1, 2, 3, 4])
COUNT = 60


def points(dtype, width, seed, scaled=False):
    random, info = np.random.default_rng(seed), np.finfo(dtype)
    exponents = np.linspace(info.minexp - 4, info.maxexp - 3, COUNT)[:, None] if scaled else 0
    return cast(random.uniform(-1, 1, (COUNT, width)) * 2.0**exponents, dtype)


def norm(*components):
    return mp.sqrt(mp.fsum(components, squared=True))


def check_lengths(queue, prefix, x, y, limit):
    width = x.shape[1]
    body = f"a = {prefix}length(x); b = {prefix}distance(x, y); c = {prefix}normalize(x)"
    length, distance, unit = evaluate(queue, body, [x, y], [x.dtype] * 3, width=width)
    assert_within(limit, length[::width], norm, x.T)
    assert_within(limit, distance[::width], norm, (x.astype(float) - y).T)
    for axis in range(width):
        assert_within(limit, unit[axis::width], lambda a, *p: a / norm(*p), [x.T[axis], *x.T])


@each_type
@each_width
def test_lengths_neither_overflow_nor_underflow(queue, dtype, width):
    x, y = (points(dtype, width, seed, scaled=True) for seed in range(2))
    check_lengths(queue, "", x, y, 0.25 + width / 2 if dtype is np.float16 else 2 + width / 2)


@each_width
def test_fast_lengths(queue, width):
    check_lengths(queue, "fast_", points(np.float32, width, 0), points(np.float32, width, 1), 8192)


@each_type
def test_normalize_special_vectors(queue, dtype):
    x = cast([[0, -0.0, 0], [-INF, 5, -5], [1, NAN, INF], [INF, 0, NAN]], dtype)
    (got,) = evaluate(queue, "a = normalize(x)", [x], [dtype], width=3)
    assert_same(got, [0, -0.0, 0, -1, 0, -0.0] + [NAN] * 6, [x.ravel()])


def test_fast_normalize_keeps_a_zero_vector(queue):
    x = np.zeros(4, np.float32)
    assert_same(*evaluate(queue, "a = fast_normalize(x)", [x], [x.dtype], width=4), x, [x])


@each_type
@each_width
def test_dot_and_cross(queue, dtype, width):
    x, y = points(dtype, width, 0), points(dtype, width, 1)
    body = "a = dot(x, y)" + "; b = cross(x, y)" * (width > 2)
    dot, cross = evaluate(queue, body, [x, y], [dtype] * 2, width=width)
    x, y, eps = x.astype(float), y.astype(float), np.finfo(dtype).eps
    assert abs(dot[::width] - (x * y).sum(1)).max() <= (2 * width - 1) * eps
    if width > 2:
        expected = np.pad(np.cross(x[:, :3], y[:, :3]), [(0, 0), (0, width - 3)])
        assert abs(cross - expected.ravel()).max() <= 3 * eps


@each_type
def test_limits(queue, dtype):
    x, y = points(dtype, 4, 0).ravel(), points(dtype, 4, 1).ravel()
    body = "a = min(x, y); b = max(x, y); c = clamp(x, y, y + 1)"
    results = evaluate(queue, body, [x, y], [dtype] * 3, width=4)
    expected = np.minimum(x, y), np.maximum(x, y), np.clip(x, y, y + 1)
    np.testing.assert_array_equal(results, expected)


@each_type
def test_interpolation(queue, dtype):
    low, high, share = (points(dtype, 4, seed).ravel() for seed in range(3))
    inputs = [-abs(low), abs(high), abs(share)]
    body = "a = mix(x, y, z); b = smoothstep(x, y, z); c = mad(x, y, z)"
    results = evaluate(queue, body, inputs, [dtype] * 3, width=4)
    x, y, z = (array.astype(float) for array in inputs)
    t = np.clip((z - x) / (y - x), 0, 1)
    expected = x + (y - x) * z, t * t * (3 - 2 * t), x * y + z
    assert abs(np.array(results) - expected).max() <= 4 * np.finfo(dtype).eps
