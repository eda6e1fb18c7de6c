"""GLSL's functions, matrices and sub-group operations, against NumPy."""

import numpy as np
import pytest
from spirv.shaders import arrays, glsl

COUNT = 32


def dot(a, b):
    return (a * b).sum(1, keepdims=True)


def length(a):
    return np.sqrt(dot(a, a))


def refract(incident, normal, ratio):
    k = 1 - ratio**2 * (1 - dot(normal, incident) ** 2)
    bent = ratio * incident - (ratio * dot(normal, incident) + np.sqrt(abs(k))) * normal
    return np.where(k < 0, 0, bent)


def smooth(t):
    return t * t * (3 - 2 * t)


# Of vectors of three: `a` is in (-1, 1), `b` in (-4, 4) and `p` in (1, 3).
EXACT = {
    **{
        f"{n}(b)": lambda a, b, p, n=n: getattr(np, n)(b) for n in ("trunc", "floor", "ceil", "abs")
    },
    "sign(b)": lambda a, b, p: np.sign(b),
    "round(b)": lambda a, b, p: np.rint(b),
    "roundEven(floor(b) + T(0.5))": lambda a, b, p: np.rint(np.floor(b) + 0.5),
    "fract(b)": lambda a, b, p: b % 1,
    "mod(b, p)": lambda a, b, p: b % p,
    "min(a, b) + max(a, b) * T(2)": lambda a, b, p: np.minimum(a, b) + np.maximum(a, b) * 2,
    "clamp(b, a, p)": lambda a, b, p: np.clip(b, a, p),
    "mix(b, p, a)": lambda a, b, p: b + (p - b) * a,
    "mix(a, p, lessThan(a, b))": lambda a, b, p: np.where(a < b, p, a),
    "step(a, b)": lambda a, b, p: b >= a,
    "smoothstep(a, p + T(1), b)": lambda a, b, p: smooth(np.clip((b - a) / (p + 1 - a), 0, 1)),
    "fma(a, b, p) - a * p + (b - a * a)": lambda a, b, p: a * b + p - a * p + b - a * a,
    "sqrt(p) + inversesqrt(p)": lambda a, b, p: p**0.5 + p**-0.5,
    "modf(b, w) * T(2) + w": lambda a, b, p: np.modf(b)[0] * 2 + np.modf(b)[1],
    "frexp(b, e) + V(e)": lambda a, b, p: sum(np.frexp(b)),
    "ldexp(a, ivec3(-2, 0, 3))": lambda a, b, p: a * [0.25, 1, 8],
    "V(length(b), distance(a, p), length(b.x))": lambda a, b, p: np.hstack(
        [length(b), length(a - p), abs(b[:, :1])]
    ),
    "cross(a, b)": lambda a, b, p: np.cross(a, b),
    "normalize(b)": lambda a, b, p: b / length(b),
    "faceforward(p, a, b)": lambda a, b, p: np.where(dot(a, b) < 0, p, -p),
    "reflect(p, a)": lambda a, b, p: p - 2 * dot(a, p) * a,
    "refract(a.yzx, a, T(1.25))": lambda a, b, p: refract(np.roll(a, -1, 1), a, 1.25),
    "V(isnan(sqrt(b))) + V(isinf(p / (a - a)))": lambda a, b, p: (b < 0) + 1,
}
TRANSCENDENTAL = {
    **{
        f"{n}(a)": lambda a, b, p, n=n: getattr(np, n)(a)
        for n in "radians degrees sin cos tan sinh cosh tanh exp exp2".split()  # noqa: SIM905
    },
    **{
        f"a{n}(a)": lambda a, b, p, n=n: getattr(np, f"arc{n}")(a)
        for n in ("sin", "cos", "tan", "sinh", "tanh")
    },
    "acosh(p)": lambda a, b, p: np.arccosh(p),
    "atan(a, b)": lambda a, b, p: np.arctan2(a, b),
    "pow(p, a)": lambda a, b, p: p**a,
    "log(p) + T(2) * log2(p)": lambda a, b, p: np.log(p) + 2 * np.log2(p),
    "exp(-p / (a - a))": lambda a, b, p: 0 * a,
}


@pytest.mark.parametrize(
    ("bits", "cases", "tolerance"),
    [(32, EXACT | TRANSCENDENTAL, 2e-5), (64, EXACT, 1e-12), (16, EXACT | TRANSCENDENTAL, 2e-2)],
    ids=["float", "double", "half"],
)
def test_real_functions(rig, bits, cases, tolerance):
    declarations = f"#define T float{bits}_t\n#define V f{bits}vec3\n" + arrays(x="V", o="V")
    body = "V a = x[3 * i], b = x[3 * i + 1], p = x[3 * i + 2], w; ivec3 e;\n"
    body += "".join(f"o[{n * COUNT} + i] = {case};\n" for n, case in enumerate(cases))
    ends = np.array([[-0.95, -4, 1], [0.95, 4, 3]])[:, :, None]
    given = np.random.default_rng(3).uniform(*ends, (COUNT, 3, 3)).astype(f"float{bits}")
    out = np.zeros((len(cases), COUNT, 3), given.dtype)
    rig.run(glsl(declarations, body), [given, out])
    for (case, reference), got in zip(cases.items(), out, strict=True):
        wanted = reference(*given.astype(float).swapaxes(0, 1))
        assert np.allclose(got, wanted, tolerance, tolerance), case


@pytest.mark.usefixtures("both_variants")
def test_a_sum_absorbs_a_product_unless_it_is_precise(rig):
    body = "precise float apart = x[0] * x[0] - x[1]; o[0] = apart; o[1] = x[0] * x[0] - x[1];"
    out = np.ones(2, np.float32)
    rig.run(glsl(arrays(x="float", o="float"), body), [np.float32([1 + 2**-13, 1 + 2**-12]), out])
    assert out[0] == 0 and out[1] in (0, 2**-26)  # Not every machine can fuse.


def test_matrices(rig):
    declarations = arrays(x="mat4", o="mat4")
    cases = {
        "m * transpose(m) * 0.5 - m": lambda m: m @ m.T * 0.5 - m,
        "inverse(m)": np.linalg.inv,
        "mat4(inverse(mat3(m)))": lambda m: corner(np.linalg.inv(m[:3, :3])),
        "mat4(inverse(mat2(m)))": lambda m: corner(np.linalg.inv(m[:2, :2])),
        "mat4(determinant(m))": lambda m: np.eye(4) * np.linalg.det(m),
        "mat4(mat2x3(m) * mat4x2(m))": lambda m: corner(m[:3, :2] @ m[:2]),
        "outerProduct(m * m[1], m[2] * m)": lambda m: np.outer(m @ m[:, 1], m[:, 2] @ m),
        "matrixCompMult(m, m)": lambda m: m * m,
    }

    def corner(part):
        whole = np.eye(4)
        whole[: len(part), : part.shape[1]] = part
        return whole

    body = "mat4 m = x[i];" + "".join(f"o[{n * COUNT} + i] = {c};" for n, c in enumerate(cases))
    given = (np.random.default_rng(4).uniform(-1, 1, (COUNT, 4, 4)) + 3 * np.eye(4)).astype("f4")
    out = np.zeros((len(cases), COUNT, 4, 4), np.float32)
    rig.run(glsl(declarations, body), [given, out])
    for (case, reference), got in zip(cases.items(), out, strict=True):
        assert np.allclose(got, [reference(m.T).T for m in given.astype(float)], 1e-4, 1e-5), case


def signed(x):
    return x - (x >> 31 << 32)


def bytes_of(x, type):
    return np.array([x], "u4").view(type)


def word_of(values, type):
    return int(np.array(values).astype(type).view("u4")[0])


def half_bits(x):
    return word_of([x % 1000 / 7, -1.5], "f2")


INTEGERS = {
    "findLSB(x)": lambda x: (x & -x).bit_length() - 1,
    "findMSB(x)": lambda x: x.bit_length() - 1,
    "findMSB(s)": lambda x: max(signed(x), ~signed(x)).bit_length() - 1,
    "abs(s) + sign(s)": lambda x: abs(signed(x)) + np.sign(signed(x)),
    "min(x, 9u) + max(x, 9u) * 2 + clamp(x, 3u, 99u)": lambda x: (
        min(x, 9) + max(x, 9) * 2 + min(max(x, 3), 99)
    ),
    "min(s, 9) + max(s, 9) * 2 + clamp(s, -3, 99)": lambda x: (
        min(signed(x), 9) + max(signed(x), 9) * 2 + min(max(signed(x), -3), 99)
    ),
    "bitCount(x) + bitfieldReverse(x)": lambda x: x.bit_count() + int(f"{x:032b}"[::-1], 2),
    "bitfieldExtract(s, 28, 4)": lambda x: signed(x) >> 28,
    "bitfieldInsert(x, 5u, 4, 8)": lambda x: x & ~0xFF0 | 0x50,
    "x << (x & 31) | x >> (32 - (x & 31))": lambda x: x << (x & 31) | x >> (32 - (x & 31)),
    "s % 7 + x / 7 + x / (x & 0) * 0": lambda x: signed(x) % 7 + x // 7,
    "(umulExtended(x, x, h, l), h ^ l)": lambda x: x * x >> 32 ^ x * x,
    "(l = uaddCarry(x, x, h), l + h)": lambda x: 2 * x + (x >> 31),
    "packUnorm4x8(unpackUnorm4x8(x).wzyx)": lambda x: word_of(bytes_of(x, "u1")[::-1], "u1"),
    "packSnorm4x8(unpackSnorm4x8(x))": lambda x: word_of(bytes_of(x, "i1").clip(-127), "i1"),
    "packUnorm2x16(unpackUnorm2x16(x) * 2)": lambda x: word_of(
        (bytes_of(x, "u2").astype(int) * 2).clip(0, 65535), "u2"
    ),
    "packSnorm2x16(-unpackSnorm2x16(x))": lambda x: word_of(-bytes_of(x, "i2").clip(-32767), "i2"),
    "floatBitsToUint(unpackUnorm4x8(x).y)": lambda x: word_of([(x >> 8 & 255) / 255], "f4"),
    "packHalf2x16(vec2(x % 1000 / 7.0, -1.5))": half_bits,
    "floatBitsToUint(unpackHalf2x16(x & 0xBFFFFFFFu).y)": lambda x: word_of(
        bytes_of(x & 0xBFFFFFFF, "f2")[1:], "f4"
    ),
    "unpackDouble2x32(-packDouble2x32(uvec2(1, x))).y": lambda x: x ^ 1 << 31,
    "uint(int64_t(s) * 3 >> 32) + uint(int8_t(x))": lambda x: (
        (signed(x) * 3 >> 32) + int(bytes_of(x, "i1")[0])
    ),
}


def test_integer_functions_and_packing(rig):
    body = "uint x = given[i], h, l; int s = int(x);\n"
    body += "".join(f"o[{n * COUNT} + i] = uint({case});\n" for n, case in enumerate(INTEGERS))
    given = np.random.default_rng(5).integers(0, 2**32, COUNT, np.uint32)
    given[:6] = 0, 1, 64, 2**32 - 1, 2**31, 2**31 - 1
    out = np.zeros((len(INTEGERS), COUNT), np.uint32)
    rig.run(glsl(arrays(given="uint", o="uint"), body), [given, out])
    for (case, reference), got in zip(INTEGERS.items(), out.tolist(), strict=True):
        assert got == [int(reference(x)) % 2**32 for x in given.tolist()], case


@pytest.mark.parametrize("pick", [None, min, max])
def test_sub_groups(rig, pick):
    width = pick(rig.device.info.sub_group_sizes) if pick else 0
    lanes = np.arange(size := width or rig.device.info.sub_group_size)
    cases = {
        "gl_SubgroupSize * 100 + gl_NumSubgroups": lambda x: size * 100 + COUNT // size,
        "i - gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID": lambda x: 2 * lanes,
        "subgroupAdd(vec2(x, 1)).x + float(subgroupMax(float16_t(x)))": lambda x: x.sum() + x.max(),
        "subgroupExclusiveAdd(x) + subgroupMin(x - 50)": lambda x: x.cumsum() - x + x.min() - 50,
        "x % 2 == 0 ? subgroupInclusiveAdd(x) : 0": lambda x: (
            (x * (x % 2 == 0)).cumsum() * (x % 2 == 0)
        ),
        "subgroupClusteredOr(x, 4)": lambda x: np.bitwise_or.reduce(x.reshape(-1, 4), 1).repeat(4),
        "subgroupBallot(x > 50).x": lambda x: signed(((x > 50) << lanes).sum()),
        "subgroupBroadcast(x, given[0] & 7)": lambda x: x[given[0] & 7],
        "subgroupShuffleUp(x, 1) * min(gl_SubgroupInvocationID, 1)": lambda x: [0, *x[:-1]],
        "int(subgroupAllEqual(x)) + subgroupAdd(int64_t(x) << 32) / (1l << 32)": sum,
        "subgroupBallotBitCount(gl_SubgroupLtMask)": lambda x: lanes,
        "int(subgroupElect()) + 2 * int(subgroupAll(x > 9)) + 4 * int(subgroupOr(x > 90))": (
            lambda x: (lanes == 0) + 2 * (x > 9).all() + 4 * (x > 90).any()
        ),
        "subgroupBroadcast(x, 3) - subgroupBroadcastFirst(x)": lambda x: x[3] - x[0],
        "subgroupShuffle(x, x & 7) - subgroupShuffleXor(x, 5)": lambda x: x[x & 7] - x[lanes ^ 5],
        "subgroupQuadBroadcast(x, 2) - subgroupQuadSwapVertical(x)": lambda x: (
            x[lanes & -4 | 2] - x[lanes ^ 2]
        ),
    }
    body = "int x = given[i];\n"
    body += "".join(f"o[{n * COUNT} + i] = int({case});\n" for n, case in enumerate(cases))
    given = np.random.default_rng(6).integers(0, 100, COUNT, np.int32)
    out = np.zeros((len(cases), COUNT // size, size), np.int32)
    rig.run(glsl(arrays(given="int", o="int"), body), [given, out], sub_group_size=width)
    for (case, reference), got in zip(cases.items(), out, strict=True):
        for row, x in zip(got, given.reshape(-1, size), strict=True):
            assert (row == reference(x)).all(), case
