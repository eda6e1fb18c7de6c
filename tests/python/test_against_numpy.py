"""Properties: compiled kernels agree with NumPy over dtypes, values, shapes and strides."""

import operator
from functools import cache

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import lanewise as lw

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=25, phases=[Phase.generate]
)

DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]
MIXED = ["i1 u1", "u4 i4", "i8 u8", "u8 i2", "? i2", "i2 f2", "i4 f4", "f4 f8", "u1 c8", "f8 c8"]
WEAK = ["i1 int", "u1 int", "u8 int", "? int", "f4 int", "f2 float", "f4 float", "i2 float"]
EXACT = """add subtract multiply divide floor_divide remainder fmod left_shift right_shift
    bitwise_and bitwise_or bitwise_xor less less_equal greater greater_equal equal not_equal
    minimum maximum fmin fmax logical_and logical_xor copysign nextafter"""
UNARY = """negative positive invert absolute square sign floor ceil trunc rint isnan isinf isfinite
    signbit logical_not conjugate bitwise_count"""
ROUNDED = """sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan sinh
    cosh tanh arcsinh arccosh arctanh degrees radians reciprocal arctan2 hypot power"""
OF_COMPLEX = """add subtract equal not_equal logical_and logical_xor negative positive isnan isinf
    isfinite logical_not conjugate"""
ROUNDED_OF_COMPLEX = "multiply divide square absolute reciprocal sqrt exp log sin cos power"


def apply_each(ufuncs, a, b, outputs, i):
    if ufuncs:
        outputs[0][i] = ufuncs[0](a, b) if ufuncs[0].nin == 2 else ufuncs[0](a)
        apply_each(ufuncs[1:], a, b, outputs[1:], i)


def apply_all(ufuncs, a, b, outputs, i):
    """In halves, to keep within the depth that calls may have."""
    apply_each(ufuncs[:24], a, b, outputs[:24], i)
    apply_each(ufuncs[24:], a, b, outputs[24:], i)


@cache
def batch(ufuncs, is_weak):
    @lw.kernel
    def run(x, y, outputs):
        i = lw.global_id(0)
        apply_all(ufuncs, x[i], y if is_weak else y[i], outputs, i)

    return run


def check(names, x, y, compare):
    wanted = {}
    with np.errstate(all="ignore"):
        for ufunc in (getattr(np, name) for name in names.split()):
            try:
                wanted[ufunc] = ufunc(*(x, y)[: ufunc.nin])
            except TypeError:
                continue
    # Wider outputs than NumPy's show a result that was computed in the wrong type.
    wide = {"b": "i8", "i": "i8", "u": "u8", "f": "f8", "c": "c16"}
    outputs = tuple(np.zeros(len(x), wide[each.dtype.kind]) for each in wanted.values())
    batch(tuple(wanted), not isinstance(y, np.ndarray))[len(x)](x, y, outputs)
    for (ufunc, expected), got in zip(wanted.items(), outputs, strict=True):
        compare(got, expected, err_msg=f"{ufunc.__name__} of {x!r} and {y!r}")


@st.composite
def values(draw, dtype, count=19):
    """A mixture of any bits, small numbers, and those at the edges."""
    dtype, rng = np.dtype(dtype), np.random.default_rng(draw(st.integers(0, 2**32)))
    if dtype.kind == "c":
        return draw(values(f"f{dtype.itemsize // 2}", 2 * count)).view(dtype)
    if dtype.kind == "b":
        return rng.random(count) < 0.5
    info = (np.finfo if dtype.kind == "f" else np.iinfo)(dtype)
    edges = [info.min, info.max, 0, 1, info.bits - 1, info.bits]
    edges += [-0.0, -1, 0.5, np.inf, -np.inf, np.nan] if dtype.kind == "f" else [info.max // 2]
    small = rng.uniform(-9, 9, count)
    with np.errstate(all="ignore"):
        bits = np.frombuffer(rng.bytes(count * dtype.itemsize), dtype)
        choices = (
            np.where(np.isnan(bits), 1, bits),  # NumPy's own loops differ on signalling NaNs.
            (small if dtype.kind == "f" else small.astype(int)).astype(dtype),
            rng.choice(np.array(edges, dtype), count),
        )
    return np.choose(rng.integers(0, 3, count), choices)


@pytest.mark.parametrize("pair", [*(f"{dtype} {dtype}" for dtype in DTYPES), *MIXED, *WEAK])
@seeded
@given(data=st.data())
def test_exact_operations(pair, data):
    first, second = pair.split()
    weak = {"int": st.integers(0, 127), "float": st.floats()}
    x, y = data.draw(values(first)), data.draw(weak[second] if second in weak else values(second))
    names = OF_COMPLEX if "c" in pair else f"{EXACT} {UNARY * (first == second)}"
    check(names, x, y, np.testing.assert_array_equal)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c8", "c16"])
@seeded
@given(data=st.data())
def test_rounded_operations(dtype, data):
    is_complex, info = "c" in dtype, np.finfo(dtype)
    modest = st.complex_numbers(min_magnitude=0.125, max_magnitude=3).map(np.dtype(dtype).type)
    strategy = arrays.arrays(dtype, 19, elements=modest) if is_complex else values(dtype)
    x, y = data.draw(strategy), data.draw(strategy)

    def compare(got, wanted, err_msg):
        tolerance = (64 if is_complex else 16) * float(info.eps)
        least = tolerance if is_complex else 16 * float(info.smallest_subnormal)
        np.testing.assert_allclose(got, wanted.astype(got.dtype), tolerance, least, err_msg=err_msg)

    check(ROUNDED_OF_COMPLEX if is_complex else ROUNDED, x, y, compare)


@lw.kernel
def operators(x, y, out):
    i = lw.global_id(0)
    a, b = x[i], y[i]
    out[i, :8] = a + b, a - b, a * b, a // b, a % b, a << b, a >> b, a ** (b & 7)
    out[i, 8:] = a // 4, a % 8, a // -3, a % 7, a < 300, a >= -(2**70), -a, ~a, a / b


@pytest.mark.parametrize("dtype", ["i1", "i4", "i8"])
@seeded
@given(data=st.data())
def test_operators(dtype, data):
    a, b, out = data.draw(values(dtype)), data.draw(values(dtype)), np.zeros((19, 17))
    operators[19](a, b, out)
    names = ["add", "sub", "mul", "floordiv", "mod", "lshift", "rshift"]
    with np.errstate(all="ignore"):
        wanted = [*(getattr(operator, name)(a, b) for name in names), a ** (b & 7)]
        wanted += a // 4, a % 8, a // -3, a % 7, a < 300, a >= -(2**70), -a, ~a, a / b
    np.testing.assert_array_equal(out, np.array(wanted, float).T)


@lw.kernel
def copy(source, target):
    target[lw.global_ids()] = source[lw.global_ids()]


@st.composite
def strided(draw, shape, dtype):
    """A view of that shape with any order, steps and alignment; and all the bytes under it."""
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 1, 2, -1, -3])) for _ in shape]
    full = [shape[axis] * abs(steps[axis]) for axis in order]
    offset = draw(st.sampled_from([0, 0, 0, 1]))
    raw = np.zeros(offset + int(np.prod(full)) * np.dtype(dtype).itemsize, np.uint8)
    base = raw[offset:].view(dtype).reshape(full).transpose(np.argsort(order))
    return base[(*(slice(None, None, step) for step in steps), ...)], raw


@settings(seeded, max_examples=60)
@given(data=st.data(), shape=arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=19))
def test_any_layout_and_cast(data, shape):
    source_type = data.draw(st.sampled_from(DTYPES))
    target_type = data.draw(st.sampled_from(DTYPES[-2:] if "c" in source_type else DTYPES))
    shape = shape if len(shape) < 4 else tuple(min(side, 5) for side in shape)
    source, _ = data.draw(strided(shape, source_type))
    target, raw = data.draw(strided(shape, target_type))
    source[...] = np.random.default_rng(0).uniform(0, 100, shape)
    if shape and data.draw(st.booleans()):
        source = np.broadcast_to(source[:1], shape)
    target[...] = source
    wanted = raw.copy()
    raw[:] = 0
    copy[shape](source, target)
    assert np.array_equal(raw, wanted)


@lw.kernel
def take(x, rows, columns, out):
    i = lw.global_id(0)
    out[i] = x[rows[i], columns[i]]


@settings(seeded, max_examples=150)
@given(data=st.data(), shape=arrays.array_shapes(min_dims=2, max_dims=2, min_side=0))
def test_indices_fail_just_when_numpy_s_do(data, shape):
    x, count = np.arange(np.prod(shape)).reshape(shape), data.draw(st.integers(1, 40))
    rows, columns = (
        data.draw(arrays.arrays(dtype, count, elements=st.integers(-size - 1, size)))
        for dtype, size in zip(("i1", "i8"), shape, strict=True)
    )
    out = np.zeros(count, int)
    try:
        wanted = x[rows, columns]
    except IndexError:
        with pytest.raises(IndexError):
            take[count](x, rows, columns, out)
    else:
        take[count](x, rows, columns, out)
        assert np.array_equal(out, wanted)
