"""Compiled kernels do what Python itself does with the same function."""

import cmath
import math
from typing import NamedTuple

import numpy as np
import pytest

import lanewise as lw


def agree(kernel, sizes, *arguments, rtol=0.0):
    """The arrays after a compiled launch, which must match those after an interpreted one."""
    compiled, interpreted = (
        [np.copy(each) if isinstance(each, np.ndarray) else each for each in arguments]
        for _ in range(2)
    )
    kernel[sizes](*compiled)
    lw.interpret(kernel)[sizes](*interpreted)
    for got, wanted in zip(compiled, interpreted, strict=True):
        if isinstance(got, np.ndarray):
            np.testing.assert_allclose(got, wanted, rtol=rtol, atol=rtol)
    return compiled


def collatz(n):
    steps = 0
    while True:
        if n <= 1:
            return steps
        n = 3 * n + 1 if n % 2 else n // 2
        steps += 1


def test_control_flow():
    @lw.kernel
    def flow(out, limit):
        i = lw.global_id(0)
        out[i, 0] = collatz(i)
        total = 0
        for j in range(i, -3, -2):
            if j == 7:
                continue
            for k in range(j):
                if k * j > limit:
                    break
                total += k
            else:
                total -= 100
        out[i, 1] = total
        out[i, 2] = (i > 3 and i) or -5
        out[i, 3] = 2 < i <= 9 and i not in (4, 6)
        a, b, n = 0, 1, i
        while n:
            a, b, n = b, a + b, n - 1
            if n == 20:
                continue
        out[i, 4] = a
        match i % 3:
            case 0 | 2:
                out[i, 5] = 10
            case _:
                out[i, 5] = sum(range(0, 50, i + 1)) + len(range(i, 9, i % 2 * 4 - 2))
        for j in reversed(range(2, i, 3)):
            out[i, 6] = out[i, 6] * 3 + j

    out, _ = agree(flow, 37, np.zeros((37, 7), int), 30)
    assert out[27, 0] == 111


class Point(NamedTuple):
    x: float
    y: float


def scaled(point, factor=2, *rest, shift=0.0):
    return Point(point.x * factor + shift, point.y * factor + sum(rest))


def test_tuples_helpers_and_closures():
    steps, table = ((0, 1), (1, 0), (-1, 2)), np.arange(10, dtype=np.float32) ** 2
    primes, config = [2, 3, 5, 7, 11, 13], {"gain": 1.5}

    @lw.kernel
    def tuples(out, origin, pair, absent=None):
        i = lw.global_id(0)
        x, y = scaled(origin, 3, i, 1, shift=0.5)
        first, *middle, last = (i, *steps[1], x)
        out[i, 0:3] = x + y, first + last, len(middle)
        for number, (dx, dy) in enumerate(steps, 1):
            out[i, 3] += number * dx + dy * i
        out[i, 4] = table[i] + primes[i % 6 - 3] * config["gain"] + (x, y)[i & 1]
        out[i, 5] = pair[i % 2][i] + scaled(*(origin, i)).y + (absent is None)
        out[i, 6] = (divmod(i, 3) == (1, 2)) + max(steps[i % 3]) + min(i, 4, 9 - i)

    pair = np.arange(10.0), np.arange(10.0) * -7
    out, *_ = agree(tuples, 10, np.zeros((10, 7)), Point(1.0, 2.5), pair)
    assert out[2, :3].tolist() == [14.0, 5.5, 2.0]


def test_inner_functions_see_the_kernel_s_variables_as_they_are():
    bonus = 100

    @lw.kernel
    def inner(out):
        i = lw.global_id(0)

        def weigh(value: int, extra=2):
            return value * weight + extra + bonus + out.shape[0] + (lambda: i)()

        for weight in range(i):  # noqa: B007
            out[i] += weigh(i) + weigh(1, extra=i)
        out[i] += math.gcd(i, -12) + math.modf(i / 4)[0] + np.divmod(i, 4)[0]

    (out,) = agree(inner, 9, np.zeros(9))
    assert out[1] == 112 + 111 + 1.25


def test_views_and_negative_indices():
    @lw.kernel
    def views(x, out):
        i = lw.global_id(0)
        row = x[i - 3]
        out[i, 0] = row[-1] + x[-1 - i, 0] + x.T[1, i] + x.size + x.ndim
        out[i, 1] = sum(row[i - 2 : -1]) + len(row[i::-2]) + max(x[:, i]) + min(row[::-1])
        for a, b in zip(row[1:], x[0], strict=False):
            out[i, 2] += a * b
        p, q = row[:2]
        out[i, 3:5] = p - q
        chosen = x[0] if i % 2 else x[:, 1]
        out[i, -1] = chosen[2] + any(row) + (7 in row)
        scratch = np.zeros((2, 4), x.dtype)
        scratch[i % 2, i % 4] = 5
        out[i, 5] = scratch[1, 3] + scratch[0, 2] + lw.private_array(3, np.int8)[i % 3]

    agree(views, 6, np.arange(42, dtype=np.int32).reshape(6, 7) % 11, np.zeros((6, 7), int))


def test_a_variable_takes_the_type_that_numpy_gives_it():
    @lw.kernel
    def sums(small, single, out):
        wrapped, rounded, widened = 0, 0.0, 1
        for k in range(len(small)):
            wrapped += small[k]
            rounded += single[k] * k
            widened = widened * 1.5
        out[:] = wrapped, rounded, widened

    small, single = np.full(9, 200, np.uint8), np.linspace(0, 1, 9, dtype=np.float32) / 3
    *_, out = agree(sums, (), small, single, np.zeros(3))
    assert out[0] == 1800 % 256


def test_python_numbers_and_math():
    @lw.kernel
    def numbers(out, z, flag, scale):
        i = lw.global_id(0) - 8
        x = i * scale
        out[i, :6] = i // 3, i % -3, i**3, abs(i) ** -1 if i else 0, x // 0.7, x % -0.7
        out[i, 6:11] = round(x), int(x), math.floor(x), math.ceil(x), flag + (i > 0)
        out[i, 11:14] = math.hypot(x, i, 2), math.log(9 + i, 3), math.atan2(x, 2)
        out[i, 14:17] = math.erf(x), math.ldexp(x, i), math.gamma(x * x + 1) ** 0.5
        out[i, 17:20] = i << 40 >> 3, ~i & 0xF0 ^ 3, lw.fma(x, x, 1) * lw.rsqrt(i + 9)
        out[i, 20:22] = np.clip(x, -1, 2) + np.where(i > 2, i, x), np.float32(x).view(np.int32)
        z[i] = cmath.exp(complex(x, 1)) / (i + 2j) + cmath.sqrt(i) ** 3 + (x + 1j).conjugate()

    agree(numbers, 17, np.zeros((17, 22)), np.zeros(17, complex), True, 0.5, rtol=1e-13)


def test_local_memory_barriers_and_group_functions():
    @lw.kernel
    def groups(x, spare, out):
        i, lid, size = lw.global_id(0), lw.local_id(0), lw.local_size(0)
        tile = lw.local_array(64, np.int32)
        tile[lid], spare[lid] = x[i], i
        lw.barrier()
        out[i, 0] = tile[size - 1 - lid] + spare[0] + lw.group_id(0) * lw.num_groups(0)
        out[i, 1:4] = lw.group_sum(x[i]), lw.group_min(x[i]), lw.group_max(x[i] / 2)
        out[i, 4:7] = lw.group_cumsum(i > 5), lw.group_any(x[i] > 90), lw.group_all(x[i] > 3)
        out[i, 7:9] = lw.group_broadcast(x[i], 2), lw.sub_group_shuffle(x[i], 1)
        out[i, 9:12] = lw.sub_group_sum(x[i]), lw.sub_group_min(i), lw.sub_group_max(x[i])
        out[i, 12:15] = lw.sub_group_cumsum(x[i]), lw.sub_group_any(i == 3), lw.sub_group_all(i)
        out[i, 15:] = lw.sub_group_id(), lw.sub_group_lane(), lw.sub_group_size()

    x = np.random.default_rng(1).integers(0, 100, 90, np.int32)
    *_, out = agree(groups, ((90,), (40,)), x, lw.local_array(40, int), np.zeros((90, 18)))
    assert out[85, 1] == x[80:].sum()


@pytest.mark.parametrize("dtype", [np.int32, np.uint64, np.float32])
def test_atomics(dtype):
    @lw.kernel
    def atomics(x, cells, bits, winners):
        i = lw.global_id(0)
        lw.atomic_add(cells, (0, i % 2), x[i])
        lw.atomic_sub(cells, (1, -1), 1)
        lw.atomic_min(cells[2], 0, x[i])
        lw.atomic_max(cells[2], 1, x[i])
        lw.atomic_and(bits, 0, ~(1 << i % 9))
        lw.atomic_or(bits, 1, 1 << i % 9)
        lw.atomic_xor(bits, 2, i)
        lw.atomic_add(winners, 0, lw.atomic_exchange(cells, (3, 0), 1) == 500)
        lw.atomic_add(winners, 1, lw.atomic_compare_exchange(cells, (3, 1), 500, 7) == 500)

    x, cells = np.arange(3, 303).astype(dtype) * 2, np.full((4, 2), 500, dtype)
    *_, winners = agree(atomics, 300, x, cells, np.array([-1, 0, 0]), np.zeros(2, np.int32))
    assert winners.tolist() == [1, 1]


@lw.kernel
def number_cells(out):
    position = 0
    for axis, size in zip(lw.global_ids(), out.shape, strict=True):
        position = position * size + axis
    out[lw.global_ids()] = position + lw.global_size(-1)


@pytest.mark.parametrize("shape", [(5,), (3, 20), (2, 3, 4), (2, 3, 1, 4, 5)])
@pytest.mark.parametrize("order", "CF")
def test_global_id_follows_the_axis(shape, order):
    out = np.zeros(shape, int, order)
    number_cells[shape](out)
    assert np.array_equal(out, np.arange(out.size).reshape(shape) + shape[-1])


@pytest.mark.parametrize(("order", "fastest"), [("C", 1), ("F", 0)])
def test_lanes_follow_the_contiguous_axis(order, fastest):
    @lw.kernel
    def tiles(out):
        i, j = lw.global_ids()
        out[i, j] = 10 * lw.local_id(0) + lw.local_id(1) + 100 * lw.group_id(1)

    agree(tiles, ((4, 9), (2, 3)), np.zeros((4, 9), int, order))
    ((translation, _),) = tiles._forms.values()
    assert translation.order[0] == fastest


GAIN = 2


def test_a_change_to_what_it_closes_over_is_seen(monkeypatch):
    table, offset = np.array([1, 2]), 0

    @lw.kernel
    def read(out):
        out[0] = GAIN * table[1] + offset

    out, seen = np.zeros(1, int), []
    for change in range(4):
        table[1] += change == 1
        offset += change == 2
        monkeypatch.setitem(globals(), "GAIN", 10 if change == 3 else 2)
        read[1](out)
        seen.append(out[0])
    assert seen == [4, 6, 7, 31]


def test_fast_math_and_no_checks():
    @lw.kernel(check=False, fast_math=True)
    def wave(x, out):
        i = lw.global_id(0)
        out[i] = math.sin(x[i - 1]) * 2 + 1

    agree(wave, 50, np.linspace(-3, 3, 50, dtype="f4"), np.zeros(50, "f4"), rtol=1e-3)
    assert not any(translation.sites for translation, _ in wave._forms.values())


def test_python_integers_wrap_like_int64():
    @lw.kernel
    def mix(out):
        i = lw.global_id(0)
        out[i] = i * 6364136223846793005 % 1000 + i * 3**39 // 7

    out, i = np.zeros(20, int), np.arange(20)
    mix[20](out)
    assert np.array_equal(out, i * 6364136223846793005 % 1000 + i * 3**39 // 7)


OF_ONE = """sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh
    asinh atanh erfc lgamma fabs degrees radians trunc isnan isinf isfinite"""
OTHERS = """math.acosh(x+1) math.copysign(x,-1) math.fmod(7,x) math.remainder(7,x) math.pow(x,i)
    cmath.log(x+1j) cmath.sin(x+1j) cmath.cos(x) cmath.phase(x-1j) np.angle(1j-x) np.round(9*x)
    np.real(x+1j) np.imag(x*1j) np.modf(5*x)[1] np.ones(2)[1]*x np.float64(9*x).astype(np.int8)
    float(i) bool(i) pow(x,5) all(out[i,:2]) sum(tuple(np.ones(3))) complex(x) out.itemsize"""


def test_every_other_function():
    calls = [*(f"math.{name}(x)" for name in OF_ONE.split()), *OTHERS.split()]
    stores = "".join(f"\n out[i, {column}] = {call}" for column, call in enumerate(calls))
    scope = {"lw": lw, "np": np, "math": math, "cmath": cmath}
    exec(f"def every(out):\n i = lw.global_id(0)\n x = (i + 1) / 8.25{stores}", scope)
    agree(lw.kernel(scope["every"]), 7, np.zeros((7, len(calls)), complex), rtol=1e-13)
