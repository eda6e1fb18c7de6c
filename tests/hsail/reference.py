"""What each arithmetic instruction should give, in exact numbers.

A case is a mnemonic, the types of its result and sources, and a function of the sources' values.
An integer's value is a number, a real's is a float, and a packed value is a list. None stands for
a result that is undefined.
"""

import math
import operator
import re
from fractions import Fraction

import numpy as np

INTEGERS, REALS = ("s32", "u32", "s64", "u64"), ("f16", "f32", "f64")
MODES = ("near", "zero", "up", "down")
_FORMATS = {16: (10, -14, 15), 32: (23, -126, 127), 64: (52, -1022, 1023)}
_TO_WHOLE = {"near": round, "zero": math.trunc, "up": math.ceil, "down": math.floor}


def shape(type):
    """The kind, the bits of an element, and the lanes."""
    kind, bits, lanes = re.fullmatch(r"(\w)(\d+)(?:x(\d+))?", type).groups()
    return kind, int(bits), int(lanes or 0)


def decode(type, number):
    kind, bits, lanes = shape(type)
    if lanes:
        return [decode(f"{kind}{bits}", number >> bits * lane) for lane in range(lanes)]
    number %= 1 << bits
    if kind == "f":
        return float(np.frombuffer(number.to_bytes(bits // 8, "little"), f"float{bits}")[0])
    return number - (number >> bits - 1 << bits) * (kind == "s")


def encode(type, value):
    kind, bits, lanes = shape(type)
    if lanes:
        return sum(encode(f"{kind}{bits}", each) << bits * n for n, each in enumerate(value))
    if kind == "f":
        return int.from_bytes(np.array(value, f"float{bits}").tobytes(), "little")
    return int(value) % (1 << bits)


def clamp(type, number):
    kind, bits, _ = shape(type)
    low = -(1 << bits - 1) * (kind == "s")
    return max(low, min(number, low + (1 << bits) - 1))


def rounded(type, mode, exact):
    """A Fraction that is not zero, as a real."""
    fraction, least, most = _FORMATS[shape(type)[1]]
    exponent = exact.numerator.bit_length() - exact.denominator.bit_length()
    exponent -= abs(exact) < Fraction(2) ** exponent
    unit = Fraction(2) ** (max(exponent, least) - fraction)
    size, sign = abs(_TO_WHOLE[mode](exact / unit) * unit), 1 if exact > 0 else -1
    if size >= 2 ** (most + 1):
        stops = mode in ("zero", "down" if sign > 0 else "up")
        size = (2 - Fraction(2) ** -fraction) * 2**most if stops else math.inf
    return math.copysign(float(size), sign)


def _root(x):
    """Close enough to round as the true root does."""
    scaled = int(x * 4**1200)
    root = math.isqrt(scaled)
    return Fraction(2 * root + (root * root != scaled), 2**1201)


_EXACT = {
    **{"add": operator.add, "sub": operator.sub, "mul": operator.mul, "div": operator.truediv},
    **{"fma": lambda a, b, c: a * b + c, "sqrt": _root},
}


def arithmetic(name, type, mode="near"):
    def reference(*values):
        with np.errstate(all="ignore"):
            plain = (np.sqrt if name == "sqrt" else _EXACT[name])(*map(np.float64, values))
        if name == "fma" and all(map(math.isfinite, values[:2])) and math.isinf(values[2]):
            return values[2]
        is_special = (name == "div" and not values[1]) or (name == "sqrt" and values[0] < 0)
        if is_special or not all(map(math.isfinite, values)):
            return float(plain)
        if exact := _EXACT[name](*map(Fraction, values)):
            return rounded(type, mode, exact)
        if mode == "down" and name in ("add", "sub", "fma"):
            *factors, last = values
            signs = math.prod(math.copysign(1, x) for x in factors), math.copysign(1, last)
            return 0.0 if signs == (1, -1 if name == "sub" else 1) else -0.0
        return float(plain)

    return reference


def flushed(type, value):
    is_tiny = abs(value) < 2.0 ** _FORMATS[shape(type)[1]][1]
    return math.copysign(0, value) if is_tiny else value


def flushing(type, source, reference):
    return lambda *values: flushed(type, reference(*(flushed(source, x) for x in values)))


def _quotient(a, b):
    return math.trunc(Fraction(a, b))


def _whole(mode):
    return lambda x: math.copysign(_TO_WHOLE[mode](x), x) if math.isfinite(x) else x


def _first_bit(bits, x):
    x = ~x if x < 0 else x
    return bits - x.bit_length() if x else -1


def integer_cases():
    for t in INTEGERS:
        kind, n, _ = shape(t)
        word = f"u{n}"
        binary = {
            **{"add": operator.add, "sub": operator.sub, "mul": operator.mul},
            **{"min": min, "max": max, "mulhi": lambda a, b, n=n: a * b >> n},
            "div": lambda a, b: _quotient(a, b) if b else None,
            "rem": lambda a, b: a - b * _quotient(a, b) if b else None,
            "carry": lambda a, b, n=n: a % 2**n + b % 2**n >> n,
            "borrow": lambda a, b, n=n: a % 2**n < b % 2**n,
        }
        yield from ((f"{name}_{t}", [t, t, t], each) for name, each in binary.items())
        yield f"mad_{t}", [t] * 4, lambda a, b, c: a * b + c
        yield f"shl_{t}", [t, t, "u32"], lambda a, b, n=n: a << b % n
        yield f"shr_{t}", [t, t, "u32"], lambda a, b, n=n: a >> b % n
        yield f"firstbit_u32_{t}", ["u32", t], lambda a, n=n: _first_bit(n, a)
        yield f"lastbit_u32_{t}", ["u32", t], lambda a: (a & -a).bit_length() - 1

        def extract(a, offset, width, kind=kind, n=n):
            if offset % n + width % n > n:
                return None
            return decode(f"{kind}{width % n}", a >> offset % n) if width % n else 0

        def insert(a, b, offset, width, n=n):
            mask = (1 << width % n) - 1 << offset % n
            return None if mask >> n else a & ~mask | b << offset % n & mask

        yield f"bitextract_{t}", [t, t, "u32", "u32"], extract
        yield f"bitinsert_{t}", [t, t, t, "u32", "u32"], insert
        if kind == "s":
            yield f"abs_{t}", [t, t], abs
            yield f"neg_{t}", [t, t], operator.neg
            continue
        b = f"b{n}"
        yield f"popcount_u32_{b}", ["u32", word], int.bit_count
        yield f"bitrev_{b}", [b, b], lambda a, n=n: int(f"{a:0{n}b}"[::-1], 2)
        yield f"bitmask_{b}", [b, "u32", "u32"], lambda o, w, f=insert: f(0, -1, o, w)
        yield f"bitselect_{b}", [b] * 4, lambda mask, a, b: a & mask | b & ~mask
    for b in ("b1", "b32", "b64"):
        yield from (
            (f"{name}_{b}", [b] * 3, getattr(operator, f"__{name}__"))
            for name in ("and", "or", "xor")
        )
        yield f"not_{b}", [b, b], operator.invert
        yield f"cmov_{b}", [b, "b1", b, b], lambda c, a, b: a if c else b
    for t in ("s32", "u32"):
        for name, shift, count in (
            ("mul24", 0, 2),
            ("mul24hi", 32, 2),
            ("mad24", 0, 3),
            ("mad24hi", 32, 3),
        ):

            def short(a, b, c=0, t=t, shift=shift):
                fits = all(clamp(t[0] + "24", x) == x for x in (a, b))
                return (a * b >> shift) + c if fits else None

            yield f"{name}_{t}", [t] * (count + 1), short
    yield "bitalign_b32", ["b32"] * 4, lambda a, b, c: (b << 32 | a) >> c % 32
    yield "bytealign_b32", ["b32"] * 4, lambda a, b, c: (b << 32 | a) >> c % 4 * 8
    yield "mov_b128", ["b128"] * 2, lambda a: a


def _extreme(choose):
    def reference(a, b):
        if a == b == 0:
            return None
        return b if math.isnan(a) else a if math.isnan(b) else choose(a, b)

    return reference


def _fraction(type, mode):
    def reference(x):
        if math.isnan(x) or x == 0 or math.isinf(x):
            return x if math.isnan(x) else math.copysign(0, x)
        part = Fraction(x) % 1
        return (
            min(rounded(type, mode, part), 1 - 2.0 ** -(_FORMATS[shape(type)[1]][0] + 1))
            if part
            else 0.0
        )

    return reference


def _class_of(type, bits):
    x, fraction = decode(type, bits), _FORMATS[shape(type)[1]][0]
    if math.isnan(x):
        return bits >> fraction - 1 & 1
    rank = 3 if math.isinf(x) else 2 if flushed(type, x) else 1 if x else 0
    return 6 + rank if math.copysign(1, x) > 0 else 5 - rank


def real_cases(t):
    counts = {"add": 2, "sub": 2, "mul": 2, "div": 2, "fma": 3, "sqrt": 1}
    for name, count in counts.items():
        yield f"{name}_{t}", [t] * (count + 1), arithmetic(name, t)
        yield f"{name}_ftz_{t}", [t] * (count + 1), flushing(t, t, arithmetic(name, t))
        for mode in MODES[1:]:
            yield f"{name}_{mode}_{t}", [t] * (count + 1), arithmetic(name, t, mode)
    for name, mode in (("rint", "near"), ("trunc", "zero"), ("ceil", "up"), ("floor", "down")):
        yield f"{name}_{t}", [t, t], _whole(mode)
    for mode in ("near", "down"):
        yield f"fract_{mode}_{t}", [t, t], _fraction(t, mode)
    yield f"min_{t}", [t] * 3, _extreme(min)
    yield f"max_{t}", [t] * 3, _extreme(max)
    yield f"abs_{t}", [t, t], abs
    yield f"neg_{t}", [t, t], operator.neg
    yield f"copysign_{t}", [t] * 3, lambda a, b: None if math.isnan(b) else math.copysign(a, b)
    yield f"class_b1_{t}", ["b1", t, "u32"], lambda a, mask: mask >> _class_of(t, encode(t, a)) & 1


_RELATIONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}


def comparison_cases():
    for name, holds in _RELATIONS.items():
        for t in INTEGERS:
            yield f"cmp_{name}_b1_{t}", ["b1", t, t], holds
        for t, signals in zip(REALS, ("", "s", ""), strict=True):
            for suffix in ("", "u"):

                def relation(a, b, holds=holds, suffix=suffix):
                    return bool(suffix) if math.isnan(a) or math.isnan(b) else holds(a, b)

                yield f"cmp_{signals}{name}{suffix}_b1_{t}", ["b1", t, t], relation
    yield "cmp_nan_b1_f32", ["b1", "f32", "f32"], lambda a, b: math.isnan(a) or math.isnan(b)
    yield "cmp_snum_b1_f64", ["b1", "f64", "f64"], lambda a, b: a == a and b == b
    yield (
        "cmp_lt_ftz_b1_f32",
        ["b1", "f32", "f32"],
        lambda a, b: flushed("f32", a) < flushed("f32", b),
    )
    yield "cmp_ne_b1_b1", ["b1"] * 3, operator.ne
    for t in ("u32", "s64", *REALS):
        yield (
            f"cmp_lt_{t}_s32",
            [t, "s32", "s32"],
            lambda a, b, t=t: (a < b) * (1 if t[0] == "f" else -1),
        )


def conversion_cases():
    integers = ("s8", "u8", "s16", "u16", *INTEGERS)
    for t in integers:
        for s in integers:
            if s[1:] != t[1:]:
                yield f"cvt_{t}_{s}", [t, s], lambda a: a
        yield f"cvt_{t}_b1", [t, "b1"], lambda a, t=t: -a if t[0] == "s" else a
        yield f"cvt_b1_{t}", ["b1", t], bool
    for index, t in enumerate(REALS):
        yield f"cvt_b1_{t}", ["b1", t], bool
        yield f"cvt_{t}_b1", [t, "b1"], float
        for place, i in enumerate(integers):
            mode = MODES[(index + place) % 4]

            def to_real(a, t=t, mode=mode):
                return rounded(t, mode, Fraction(a)) if a else 0.0

            def saturate(x, i=i, mode=mode):
                return 0 if math.isnan(x) else clamp(i, x if math.isinf(x) else _TO_WHOLE[mode](x))

            def truncate(x, i=i):
                return int(x) if math.isfinite(x) and clamp(i, int(x)) == int(x) else None

            yield f"cvt_{mode}_{t}_{i}", [t, i], to_real
            yield f"cvt_{'s' * (place % 2)}{mode}i_sat_{i}_{t}", [i, t], saturate
            yield f"cvt_{i}_{t}", [i, t], truncate
        for s in REALS[:index]:
            yield f"cvt_{t}_{s}", [t, s], lambda x: x
            yield f"cvt_ftz_{t}_{s}", [t, s], flushing(t, s, lambda x: x)
            for mode in MODES:

                def narrow(x, s=s, mode=mode):
                    return rounded(s, mode, Fraction(x)) if x and math.isfinite(x) else x

                yield f"cvt_{mode}_{s}_{t}", [s, t], narrow


def _lanewise(control, element):
    """With `s` or `ss`, the destination's old value comes last."""

    def reference(*values):
        sources = [v if c == "p" else v[:1] * len(v) for v, c in zip(values, control, strict=False)]
        lanes = [element(*row) for row in zip(*sources, strict=True)]
        lanes = lanes if "p" in control else lanes[:1] + values[-1][1:]
        return None if None in lanes else lanes

    return reference


def packed_cases():
    controls = ("pp", "ps", "sp", "ss")
    for index, t in enumerate(("u8x4", "s8x8", "s16x2", "u16x8", "s32x2", "u32x4", "s64x2")):
        kind, n, lanes = shape(t)
        word, mask = f"{kind}{max(n, 32)}", f"u{n}x{lanes}"
        for place, name in enumerate(("add", "sub", "mul", "min", "max", "mulhi")):
            control = controls[(index + place) % 4]
            f = {"min": min, "max": max, "mulhi": lambda a, b, n=n: a * b >> n}.get(name) or _EXACT[
                name
            ]
            yield f"{name}_{control}_{t}", [t] * 3, _lanewise(control, f)
            if place < 3:
                saturated = _lanewise(control, lambda a, b, f=f, t=t: clamp(t, f(a, b)))
                yield f"{name}_{control}_sat_{t}", [t] * 3, saturated
        if kind == "s":
            yield f"abs_p_{t}", [t, t], _lanewise("p", abs)
            yield f"neg_s_{t}", [t, t], _lanewise("s", operator.neg)
        yield f"shl_{t}", [t, t, "u32"], lambda v, by, n=n: [x << by % n for x in v]
        yield f"shr_{t}", [t, t, "u32"], lambda v, by, n=n: [x >> by % n for x in v]
        yield f"cmp_lt_pp_{mask}_{t}", [mask, t, t], _lanewise("pp", lambda a, b: -(a < b))
        yield f"cmov_{t}", [t, mask, t, t], _lanewise("ppp", lambda c, a, b: a if c else b)
        yield f"unpack_{word}_{t}", [word, t, "u32"], lambda v, at: v[at % len(v)]
        yield (
            f"pack_{t}_{word}",
            [t, t, word, "u32"],
            lambda v, x, at: [x if i == at % len(v) else old for i, old in enumerate(v)],
        )
        if n * lanes < 128:
            mixed = lambda a, b: [x for pair in zip(a, b, strict=True) for x in pair]  # noqa: E731
            yield f"unpacklo_{t}", [t] * 3, lambda a, b, f=mixed: f(a, b)[: len(a)]
            yield f"unpackhi_{t}", [t] * 3, lambda a, b, f=mixed: f(a, b)[len(a) :]
    for t, control in zip(("f16x2", "f16x4", "f32x4", "f64x2"), controls, strict=True):
        real, mask = t[:3], "u" + t[1:]
        yield f"mul_{control}_{t}", [t] * 3, _lanewise(control, arithmetic("mul", real))
        yield f"floor_p_{t}", [t, t], _lanewise("p", _whole("down"))
        yield f"cmp_ge_pp_{mask}_{t}", [mask, t, t], _lanewise("pp", lambda a, b: -(a >= b))
        yield f"unpack_{real}_{t}", [real, t, "u32"], lambda v, at: v[at % len(v)]
    yield "add_up_ps_f32x2", ["f32x2"] * 3, _lanewise("ps", arithmetic("add", "f32", "up"))
    yield "shuffle_u8x4", ["u8x4"] * 3 + [0x1B], lambda a, b: [a[3], a[2], b[1], b[0]]
    yield "shuffle_u16x4", ["u16x4"] * 3 + [0x72], lambda a, b: [a[2], a[0], b[3], b[1]]
    yield "lerp_u8x4", ["u8x4"] * 4, _lanewise("ppp", lambda a, b, c: (a + b + c % 2) // 2)
    yield "unpackcvt_f32_u8x4", ["f32", "u8x4", 2], lambda v: float(v[2])
    yield (
        "packcvt_u8x4_f32",
        ["u8x4"] + ["f32"] * 4,
        lambda *xs: [0 if math.isnan(x) else round(clamp("u8", x)) for x in xs],
    )

    def distance(a, b):
        return sum(abs(x - y) for x, y in zip(a, b, strict=True))

    yield "sad_u32_u32", ["u32"] * 4, lambda a, b, c: abs(a - b) + c
    for t in ("u8x4", "u16x2"):
        yield f"sad_u32_{t}", ["u32", t, t, "u32"], lambda a, b, c: distance(a, b) + c
    yield (
        "sadhi_u16x2_u8x4",
        ["u16x2", "u8x4", "u8x4", "u16x2"],
        lambda a, b, c: [c[0], c[1] + distance(a, b)],
    )
