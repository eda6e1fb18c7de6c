import numpy as np
import pytest

TYPES = [
    ("i1", 16),
    ("u1", 3),
    ("i2", 8),
    ("u2", 1),
    ("i4", 1),
    ("i4", 4),
    ("u4", 2),
    ("i8", 1),
    ("u8", 3),
]


def table(dtype, function, *arrays):
    """Apply a function to Python's exact integers, and wrap the results."""
    values = [function(*map(int, row)) % 2**64 for row in zip(*arrays, strict=True)]
    return np.array(values, np.uint64).astype(dtype)


@pytest.mark.parametrize(("code", "width"), TYPES)
def test_integer_functions(check, samples, code, width):
    a, b, c = (samples(code) for _ in range(3))
    info, size = np.iinfo(code), a.itemsize
    bits, mask, unsigned = info.bits, 2**info.bits - 1, f"u{size}"

    def saturate(x):
        return min(max(x, info.min), info.max)

    def signed_field(x):
        return ((x >> 2 & 31) ^ 16) - 16

    functions = {
        "add_sat(a, b)": lambda a, b, c: saturate(a + b),
        "sub_sat(a, b)": lambda a, b, c: saturate(a - b),
        "hadd(a, b)": lambda a, b, c: (a + b) >> 1,
        "rhadd(a, b)": lambda a, b, c: (a + b + 1) >> 1,
        "min(a, b)": lambda a, b, c: min(a, b),
        "max(a, b)": lambda a, b, c: max(a, b),
        "clamp(a, min(b, c), max(b, c))": lambda a, b, c: sorted((a, b, c))[1],
        "max(a, *in_b)": lambda x, _, c: max(x, int(b[0])),
        "clz(a)": lambda a, b, c: bits - (a & mask).bit_length(),
        "ctz(a)": lambda a, b, c: (a & -a).bit_length() - 1 if a else bits,
        "popcount(a)": lambda a, b, c: (a & mask).bit_count(),
        "rotate(a, b)": lambda a, b, c: (a & mask) << b % bits | (a & mask) >> bits - b % bits,
        "mul_hi(a, b)": lambda a, b, c: a * b >> bits,
        "mad_hi(a, b, c)": lambda a, b, c: (a * b >> bits) + c,
        "mad_sat(a, b, c)": lambda a, b, c: saturate(a * b + c),
        "bit_reverse(a)": lambda a, b, c: int(f"{a & mask:0{bits}b}"[::-1], 2),
        "bitfield_insert(a, b, 2, 5)": lambda a, b, c: a & ~124 | b << 2 & 124,
        f"bitfield_insert(a, b, 0, {bits})": lambda a, b, c: b,
        "bitselect(a, b, c)": lambda a, b, c: a & ~c | b & c,
        "select(a, b, c)": lambda a, b, c: b if (c if width == 1 else c >> bits - 1) else a,
    }
    expected = {name: table(code, function, a, b, c) for name, function in functions.items()}
    expected["abs(a)"] = table(unsigned, abs, a)
    expected["abs_diff(a, b)"] = table(unsigned, lambda a, b: abs(a - b), a, b)
    expected["bitfield_extract_unsigned(a, 2, 5)"] = table(unsigned, lambda a: a >> 2 & 31, a)
    expected["bitfield_extract_signed(a, 2, 5)"] = table(f"i{size}", signed_field, a)
    expected["bitfield_extract_signed(a, 3, 0)"] = np.zeros(len(a), f"i{size}")
    low = samples(unsigned)
    if size < 8:
        wide = f"{code[0]}{2 * size}"
        expected["upsample(a, low)"] = table(wide, lambda a, low: a << bits | low, a, low)
    if size == 4:
        expected["mul24(a >> 8, b >> 8)"] = table(code, lambda a, b: (a >> 8) * (b >> 8), a, b)
        expected["mad24(a >> 8, b >> 8, c)"] = expected["mul24(a >> 8, b >> 8)"] + c
    check({"a": a, "b": b, "c": c, "low": low}, expected, width)


@pytest.mark.parametrize(("code", "width"), [("i1", 4), ("i4", 1), ("u4", 3), ("i8", 1)])
def test_division_never_traps_and_is_right_where_defined(check, samples, code, width):
    a, b = samples(code), samples(code)
    a[:2], b[:2] = np.iinfo(code).min, np.array([-1, 0]).astype(code)

    def divide(a, b):
        return b and abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)

    quotient = table(code, divide, a, b)
    expected = {"a / b": quotient, "a % b": a - quotient * b}
    check({"a": a, "b": b}, {k: np.ma.masked_where(b == 0, v) for k, v in expected.items()}, width)
