"""The value of every arithmetic, packed, compare and conversion instruction."""

import math
import random
import re

import numpy as np
import pytest
from hsail import reference
from hsail.reference import decode, encode, shape
from hsail.support import FINAL, build, keep, kernel_of, launch, results

ITEMS = 400
OLD = 5  # The column that a destination starts with.

FAMILIES = {
    "integers": reference.integer_cases,
    **{type: lambda type=type: reference.real_cases(type) for type in reference.REALS},
    "comparisons": reference.comparison_cases,
    "conversions": reference.conversion_cases,
    "packed": reference.packed_cases,
}


def sample(type, random):
    kind, bits, lanes = shape(type)
    if lanes:
        return sum(sample(f"{kind}{bits}", random) << bits * lane for lane in range(lanes))
    if kind != "f":
        edge = random.choice((0, 1, 1 << bits - 1, 1 << bits // 2, 2**23)) + random.randint(-2, 2)
        return random.choice((edge, edge, random.getrandbits(bits), random.randrange(64))) % 2**bits
    limits = np.finfo(f"float{bits}")
    tiny, huge = float(limits.smallest_normal), float(limits.max)
    size = random.choice(
        (
            random.choice((0, 0.5, 1, 1, 2.5, 255.5, math.inf, math.nan, huge, tiny)),
            random.uniform(0, 4),
            random.uniform(0, 4),
            random.uniform(0, 300),
            random.uniform(0.5, 1) * random.choice((huge, 3 * tiny, tiny**0.5, 8 * tiny**0.5)),
            min(abs(decode(type, random.getrandbits(bits))), huge),
        )
    )
    return encode(type, random.choice((size, -size)))


def transfer(opcode, type, number, address):
    """The register's name, and code that moves it."""
    _, bits, lanes = shape(type)
    width = bits * (lanes or 1)
    register = f"${ ({64: 'd', 128: 'q'}.get(width, 's')) }{number}"
    code = (
        f"{opcode}_global_{ ({64: 'u64', 128: 'b128'}.get(width, 'u32')) } {register}, {address};"
    )
    if width > 1:
        return register, code
    if opcode == "ld":
        return f"$c{number}", f"{code} cvt_b1_u32 $c{number}, {register};"
    return f"$c{number}", f"cvt_u32_b1 {register}, $c{number}; {code}"


def same(type, got, wanted):
    kind, bits, lanes = shape(type)
    if kind != "f":  # A short integer is extended to fill its register.
        extended = decode(type, encode(type, wanted)) % 2**32 if not lanes and bits < 32 else None
        return got == (encode(type, wanted) if extended is None else extended)
    pairs = zip(decode(type, got), wanted, strict=True) if lanes else [(decode(type, got), wanted)]
    return all(repr(a) == repr(float(b)) for a, b in pairs)


@pytest.mark.parametrize("family", FAMILIES)
def test_values(family):
    cases, columns, lines = list(FAMILIES[family]()), {}, []
    for index, (mnemonic, (result, *sources), _) in enumerate(cases):
        operands = []
        for position, type in ((OLD, result), *enumerate(sources)):
            if isinstance(type, int):
                operands.append(str(type))
                continue
            column = columns.setdefault((type, position), len(columns))
            register, code = transfer("ld", type, 3 + position, f"[$d1+{16 * ITEMS * column}]")
            operands.append(register)
            lines.append(code)
        lines.append(f"{mnemonic} {', '.join(operands)};")
        lines.append(transfer("st", result, 3 + OLD, f"[$d0+{16 * ITEMS * index}]")[1])
    body = "\n".join(lines)
    program = build(f"""{FINAL}kernel &k(kernarg_u64 %out, kernarg_u64 %in) {{
        workitemabsid_u64 $d2, 0;
        ld_kernarg_u64 $d0, [%out]; mad_u64 $d0, $d2, 16, $d0;
        ld_kernarg_u64 $d1, [%in]; mad_u64 $d1, $d2, 16, $d1;
        {body}
    }};""")
    seeded = random.Random(family)
    inputs = {key: [sample(key[0], seeded) for _ in range(ITEMS)] for key in columns}
    data = b"".join(each.to_bytes(16, "little") for column in inputs.values() for each in column)
    out = np.zeros((len(cases), ITEMS, 16), np.uint8)
    launch(program, (ITEMS,), None, out, np.frombuffer(data, np.uint8))
    values = {key: [decode(key[0], each) for each in column] for key, column in inputs.items()}
    wrong = []
    for (mnemonic, (result, *sources), expect), rows in zip(cases, out, strict=True):
        keys = [(type, n) for n, type in enumerate(sources) if isinstance(type, str)]
        keys += [(result, OLD)] * bool(re.search("_ss?_", mnemonic))
        checked = 0
        for row, *operands in zip(rows, *(values[key] for key in keys), strict=True):
            if (wanted := expect(*operands)) is not None:
                checked += 1
                if not same(result, got := int.from_bytes(row, "little"), wanted):
                    wrong.append(f"{mnemonic} {operands}: {decode(result, got)}, not {wanted}")
                    break
        assert checked > 20 or wrong, mnemonic
    assert not wrong, "\n".join(wrong)


def test_native_functions_and_multiply_add_are_close():
    x = np.arange(40) * 0.25 + 0.5
    expected = {
        **{"nsin": np.sin(x), "ncos": np.cos(x), "nexp2": 2**x, "nlog2": np.log2(x)},
        **{"nsqrt": x**0.5, "nrsqrt": x**-0.5, "nrcp": 1 / x, "nfma": x * x + x, "mad": x * x + x},
    }
    body = "cvt_f32_u32 $s1, $s0; fma_f32 $s1, $s1, 0.25f, 0.5f;"
    for index, name in enumerate(expected):
        body += f"{name}_f32 $s2{', $s1' * (3 if name in ('nfma', 'mad') else 1)};"
        body += keep("$s2", at=index)
    got = results(kernel_of(body), dtype=np.float32)
    np.testing.assert_allclose(got[: len(expected)], list(expected.values()), rtol=1e-4, atol=1e-4)


def test_constants_combine_and_expand():
    body = f"""
        mov_b32 $s1, u8x4(1, 2, 3, 0xff); mov_f32 $s2, -0x1.8p1f; mov_u32 $s3, 0777;
        mov_f32 $s4, 1.00000005960464477539062500000001f; mov_f16 $s5, 1.5h;
        combine_v4_b128_b32 $q0, ($s0, 7, $s1, -1);
        expand_v2_b64_b128 ($d2, $d3), $q0;
        expand_v2_b32_b64 ($s6, $s7), $d2; expand_v2_b32_b64 ($s8, $s9), $d3;
        {keep(*(f"$s{n}" for n in range(1, 10)))}"""
    got = results(kernel_of(body), dtype=np.uint32)[:9, 3]
    assert list(got) == [
        0x010203FF,
        0xC0400000,
        511,
        0x3F800001,
        0x3E00,
        3,
        7,
        0x010203FF,
        2**32 - 1,
    ]


def test_the_header_sets_the_default_rounding():
    body = "add_f32 $s1, 1.0f, 1e-7f; add_near_f32 $s2, 1.0f, 1e-7f; cvt_f32_s32 $s3, 0x7fffffff;"
    text = kernel_of(body + keep("$s1", "$s2", "$s3"), header=FINAL.replace("$default", "$zero"))
    assert list(results(text, dtype=np.float32)[:3, 0]) == [1, 1 + 2**-23, 2**31 - 128]
