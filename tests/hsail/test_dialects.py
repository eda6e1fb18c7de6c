"""The spellings from before 1.0 mean what their successors do, unless the build is strict."""

import numpy as np
import pytest
from hsail.support import (
    EARLY,
    FINAL,
    PROVISIONAL,
    assemble,
    build,
    code_of,
    keep,
    kernel_of,
    results,
)

from lanewise.compiler.frontends import hsail
from lanewise.compiler.frontends.hsail.errors import SourceError

ID = np.arange(40)

# 0.95, 1.0 provisional and 1.0.
SPELLINGS = [
    ("brn @l; @l:", "br @l; @l:", None),
    ("cbr $c0, @l; @l:", "cbr_b1 $c0, @l; @l:", None),
    ("barrier_fgroup;", "barrier;", None),
    ("sync;", "memfence_scar_global(sys);", "memfence_scar_system;"),
    ("align 8 group_u32 %g;", "align(8) group_u32 %g;", None),
    ("workitemid_s32 $s1, 0;", "workitemid_u32 $s1, 0;", None),
    ("countuplane_u32 $s1;", "activelaneid_u32 $s1;", None),
    ("ld_global_aligned_v2_u32 ($s1, $s2), [$d0];", "ld_v2_global_u32 ($s1, $s2), [$d0];", None),
    (
        "ld_global_acq_u32 $s1, [$d0];",
        "atomic_ld_global_scacq_sys_b32 $s1, [$d0];",
        "atomic_ld_global_scacq_system_b32 $s1, [$d0];",
    ),
    (
        "st_global_rel_u64 $d1, [$d0];",
        "atomicnoret_st_screl_sys_b64 [$d0], $d1;",
        "atomicnoret_st_screl_system_b64 [$d0], $d1;",
    ),
    (
        "atomic_inc_global_u32 $s1, [$d0], 9;",
        "atomic_wrapinc_global_scar_cmp_u32 $s1, [$d0], 9;",
        "atomic_wrapinc_global_scar_agent_u32 $s1, [$d0], 9;",
    ),
    (
        "atomic_cas_global_ar_b32 $s1, [$d0], 1, 2;",
        "atomic_cas_global_scar_wv_b32 $s1, [$d0], 1, 2;",
        "atomic_cas_global_scar_wave_b32 $s1, [$d0], 1, 2;",
    ),
]


def module(header, code):
    is_variable = code.startswith("align")
    return kernel_of("" if is_variable else code, code * is_variable, header=header)


@pytest.mark.parametrize(("early", "provisional", "final"), SPELLINGS)
def test_every_dialect_gives_the_same_code(early, provisional, final):
    wanted = code_of(build(module(FINAL, final or provisional)))
    assert code_of(build(module(EARLY, early))) == wanted
    assert code_of(build(module(EARLY.replace("95", "96"), early))) == wanted
    for header in (EARLY, PROVISIONAL):  # OKRA leaves the header as it is.
        assert code_of(hsail.build(module(header, provisional).encode(), strict=True)) == wanted
        with pytest.raises(SourceError, match=r"^\d+:\d+: error: .* from before HSAIL 1\.0"):
            hsail.build(module(header, early).encode(), strict=True)
    for old in (early, provisional) if final else (early,):
        assert assemble(module(FINAL, old)) is None
        with pytest.raises(SourceError, match=r"from before HSAIL 1\.0"):
            hsail.build(module(FINAL, old).encode())


def test_instructions_that_1_0_dropped():
    before = """
        function &abort() ();
        static const global_u32 &table[4] = {7, 8};
        function &five(arg_u32 %r)() { st_arg_u32 5, [%r]; ret; };
        function &six(arg_u32 %r)() { st_arg_u32 6, [%r]; ret; };"""
    body = f"""
        and_b32 $s9, $s0, 1; cvt_b1_u32 $c0, $s9; laneid_u32 $s8; xor_b32 $s8, $s8, 1;
        countlane_u32 $s1, $s9; masklane_b64 $d2, $c0; cvt_u32_u64 $s2, $d2;
        receivelane_b32 $s3, $s0, $s8;
        laneid_u32 $s8; add_u32 $s8, $s8, 1; mov_b32 $s4, -1; sendlane_b32 $s4, $s0, $s8;
        global_u64 %targets[2] = {{@even, @odd}};
        shl_u32 $s7, $s9, 3; ld_global_u64 $d2, [%targets][$s7]; brn $d2, [%targets];
        @even: mov_b32 $s5, 1; ldc_u64 $d3, &five; ldc_b64 $d2, @join; cbr 1, $d2;
        @odd: mov_b32 $s5, 2; ldc_u64 $d3, &six;
        @join: {{ arg_u32 %r; call $d3 (%r) (); ld_arg_u32 $s6, [%r]; }}
        ld_global_u32 $d4, [&table][4]; ld_global_u32 $s7, [&table][12];
        cvt_u32_u64 $s8, $d4; add_u32 $s7, $s7, $s8;
        ncos_f64 $d4, 0.0; mov_f32 $s8, 2.0; cvt_f32_f64 $s9, $d4; add_f32 $s8, $s8, $s9;
        cvt_s32_f32 $s8, $s8; add_pp_u8x4 $s9, _u8x4(0, 0, 0, 255), 2;
        {keep(*(f"$s{n}" for n in range(1, 10)))}"""
    got = results(kernel_of(body, before=before, header=EARLY), (32,), (32,))[:9]
    at = ID[:32]
    sent = np.where(at % 16, at - 1, -1)
    expected = np.broadcast_arrays(8, 0xAAAA, at ^ 1, sent, 1 + at % 2, 5 + at % 2, 8, 3, 1)
    np.testing.assert_array_equal(got, expected)


def test_provisional_shuffles():
    body = "activelane{}_b32 $s1, $s0, 3, 0, 0;".format
    old, new = module(PROVISIONAL, body("shuffle")), module(FINAL, body("permute"))
    assert code_of(hsail.build(old.encode(), strict=True)) == code_of(build(new))


def test_line_ends_and_comments_change_nothing():
    text = kernel_of(keep("$s0"))
    odd = "\ufeff// Caf\u00e9\r\n/* * / */ " + text.replace("\n", " // ;\r\n") + "\0"
    assert hsail.is_module(odd.encode())
    assert not hsail.is_module(b"// module &m\nkernel void module() {}")
    assert code_of(hsail.build(odd.encode())) == code_of(build(text))
