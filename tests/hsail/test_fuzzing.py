"""Damaged modules either get a clear error, or become IR that LLVM accepts."""

import random
import re

import llvmlite.binding as llvm
import pytest
from hsail.support import EARLY, FINAL, assemble

from lanewise.compiler.frontends.hsail.errors import SourceError
from lanewise.compiler.frontends.hsail.translate import read, translate
from lanewise.compiler.program import CompileError

CURRENT = f"""{FINAL}
prog global_u32 &table[] = u32[](1, 2, 3, 4);
align(8) const readonly_b8 &record[16] = {{u8(9), align(4), f32(2.0f), u16x4(1, 2, 3, 4)}};
fbarrier &meeting;
signature &unary(arg_u64)(arg_u64);
indirect function &next(arg_u64 %r)(arg_u64 %x) {{
    ld_arg_u64 $d0, [%x]; add_u64 $d0, $d0, 4; st_arg_u64 $d0, [%r]; ret;
}};
kernel &k(kernarg_u64 %out, kernarg_f32 %scale, kernarg_u8 %bytes[4]) {{
    requiredworkgroupsize 16, 1, 1;
    group_f32 %shared[16]; private_u32 %own[2]; spill_u64 %spilt;
    workitemabsid_u32 $s0, 0; cvt_u64_u32 $d1, $s0; ld_kernarg_u64 $d0, [%out];
    mad_u64 $d0, $d1, 4, $d0; ld_kernarg_f32 $s1, [%scale]; st_spill_u64 $d0, [%spilt];
@again:
    fma_ftz_up_f32 $s1, $s1, 0.5f, 0F3f800000; cmp_ltu_b1_f32 $c0, $s1, 2.0f; cbr_b1 $c0, @again;
    st_group_f32 $s1, [%shared][$s0+4]; barrier; waitfbar &meeting; sbr_u32 $s0 [@a, @b];
@a: {{ arg_u64 %r; arg_u64 %x; st_arg_u64 $d0, [%x]; icall_u64 $d1 (%r) (%x) &unary; }}
    {{ arg_u64 %r; arg_u64 %x; scall_u32 $s0 (%r) (%x) [&next]; ld_arg_u64 $d0, [%r]; }}
@b: lda_private_u32 $s2, [%own]; stof_private_u64_u32 $d2, $s2; alloca_u32 $s2, 8;
    add_ps_sat_u8x4 $s2, $s2, u8x4(1, 2, 3, 4); shuffle_u8x4 $s2, $s2, $s0, 27;
    ld_v2_global_u32 ($s3, $s4), [&table][$d1]; combine_v2_b64_b32 $d3, ($s3, WAVESIZE);
    ld_readonly_u8 $s3, [&record][1]; activelanepermute_b64 $d3, $d3, $s0, 0, $c0;
    cvt_neari_sat_s16_f32 $s3, $s1; div_s32 $s3, $s3, $s4; cmov_b64 $d0, $c0, $d0, $d2;
    atomic_cas_scar_agent_b32 $s3, [$d0], $s3, 1; ret;
}};"""
OLD = f"""{EARLY}
extern function &abort()();
static global_f32 &table[] = {{1.0f, 2.0}};
function &f(arg_u32 %r)(align 8 arg_u32 %x) {{ lda_arg_u32 $s0, [%x]; st_arg_u32 $s0, [%r]; }};
kernel &k(align 8 kernarg_u64 %out) {{
    maxdynamicgroupsize 64; requiredworkgroupsize 1, 2, 3;
    align 4 spill_u8 %spills[16]; global_u64 %jumps[] = {{@a, @b}};
    ld_kernarg_u64 $d0, [%out]; workitemabsid_s32 $s0, 0; st_spill_u64 $d0, [%spills][8];
@a: ld_global_acq_u32 $d1, [$d0 + 12]; ldc_u64 $d2, &f; cbr $c0, $d1, [%jumps];
    {{ arg_u32 %r; arg_u32 %x; call $d2 (%r) (%x) [&f]; }} brn @b;
@b: masklane_b64 $d1, $s0; sendlane_b32 $s1, $s0, 1; sync; barrier_fgroup; ncos_f64 $d1, 1.0;
    ld_global_f32 $s1, [&table][4]; shuffle_u8x4 $s1, $s1, $s1, _u8x4(1, 2, 3, 4);
    atomic_inc_global_u32 $s1, [$d0], 5; ftos_group_u32_u64 $s1, $d0; cvt_u8_b1 $s1, $s0;
}};"""
EXTREMES = (
    "0",
    "-1",
    "255",
    "4294967296",
    "18446744073709551615",
    "9" * 5000,
    "1e999999999",
    '"',
    "\0",
)


def survives(data):
    """Whether it is still valid."""
    try:
        program = translate([data], strict=False)
    except CompileError as error:
        assert "error: " in str(error)
        return False
    llvm.parse_assembly(program.ir, llvm.create_context()).verify()
    return True


def mutants(text, count):
    pieces = re.findall(r"[$%&@]?[A-Za-z0-9.]+|\s+|.", text)
    words = [index for index, piece in enumerate(pieces) if not piece.isspace()]
    for seed in range(count):
        seeded, changed = random.Random(seed), list(pieces)
        for index in seeded.sample(words, seeded.choice((1, 1, 1, 2))):
            old = pieces[index]
            alike = [each for each in pieces if each[0] == old[0] and each != old]
            numbers = EXTREMES if old[0].isdigit() else alike
            changed[index] = seeded.choice(
                seeded.choice((alike, alike, numbers, pieces, [""])) or EXTREMES
            )
        yield "".join(changed)


@pytest.mark.parametrize("text", [CURRENT, OLD], ids=["1.0", "0.95"])
def test_damaged_text(text):
    assert survives(text.encode())
    assert 30 < sum(survives(each.encode()) for each in mutants(text, 1500)) < 1000


def test_the_assembler_agrees_on_damaged_text():
    disputed = []
    for text in mutants(CURRENT, 400):
        try:
            is_valid = bool(read(text.encode()))
        except SourceError:
            is_valid = False
        if is_valid != bool(assemble(text)):
            disputed += set(text.splitlines()) - set(CURRENT.splitlines())
    assert not disputed


@pytest.mark.parametrize("options", [[], ["-bif64"]], ids=["bare", "ELF"])
def test_damaged_brig(options):
    brig, survivors = assemble(CURRENT, *options), 0
    assert survives(brig)
    for seed in range(800):
        seeded, data = random.Random(f"{options}{seed}"), bytearray(brig)
        for _ in range(seeded.choice((1, 1, 2, 8))):
            at = seeded.randrange(8, len(data))
            data[at] = seeded.choice(
                (0, 255, data[at] ^ 1 << seeded.randrange(8), seeded.randrange(32))
            )
        survivors += survives(bytes(data if seed % 20 else data[: seeded.randrange(len(data))]))
    assert 30 < survivors < 700
