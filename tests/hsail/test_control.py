"""Branches, calls, barriers, ids and cross-lane instructions."""

import numpy as np
import pytest
from hsail.support import build, keep, kernel_of, results

from lanewise.compiler.ir.types import signed

ID = np.arange(40)
WAVE = 16


def check(got, *expected):
    np.testing.assert_array_equal(got[: len(expected)], np.broadcast_arrays(*expected, ID)[:-1])


def test_branches():
    body = f"""
        mov_u32 $s1, 0; mov_u32 $s2, $s0;
        @loop: cmp_eq_b1_u32 $c0, $s2, 0; cbr_b1 $c0, @done;
        add_u32 $s1, $s1, $s2; sub_u32 $s2, $s2, 1; br @loop;
        @done: rem_u32 $s2, $s0, 3; mov_u32 $s3, 0; sbr_u32 $s2 [@a, @b, @c];
        @b: add_u32 $s3, $s3, 10;
        @a: add_u32 $s3, $s3, 1;
        @c: nop; {keep("$s1", "$s3")}
        and_b32 $s4, $s0, 1; cvt_b1_u32 $c0, $s4; mov_u32 $s5, 0; cbr_b1 $c0, @inside;
        @top: add_u32 $s5, $s5, 10;
        @inside: add_u32 $s5, $s5, 1; cmp_lt_b1_u32 $c1, $s5, 30; cbr_b1 $c1, @top;
        {keep("$s5", at=2)} cbr_b1 $c0, @on; ret; @on: {keep("7", at=3)}"""
    check(
        results(kernel_of(body)),
        ID * (ID + 1) // 2,
        np.array([1, 11, 0])[ID % 3],
        33 + ID % 2,
        ID % 2 * 7,
    )


def test_calls():
    before = """
        decl function &twice(arg_u32 %r)(arg_u32 %x);
        signature &unary(arg_u32)(arg_u32);
        indirect function &negate(arg_u32 %r)(arg_u32 %x) {
            ld_arg_s32 $s0, [%x]; neg_s32 $s0, $s0; st_arg_s32 $s0, [%r]; };
        indirect function &fourfold(arg_u32 %r)(arg_u32 %x) {
            ld_arg_u32 $s0, [%x];
            { arg_u32 %a; arg_u32 %b; st_arg_u32 $s0, [%a]; call &twice (%b) (%a);
              ld_arg_u32 $s1, [%b]; }
            mad_u32 $s0, $s0, 2, $s1; st_arg_u32 $s0, [%r]; ret; };
        function &twice(arg_u32 %r)(arg_u32 %x) {
            ld_arg_u32 $s1, [%x]; mov_u32 $s0, 0; st_arg_u32 0, [%r];
            cmp_eq_b1_u32 $c0, $s1, 0; cbr_b1 $c0, @zero;
            add_u32 $s0, $s1, $s1; st_arg_u32 $s0, [%r]; ret;
            @zero: ret; };
        function &pick(arg_u32 %r)(arg_u32 %n, arg_u32 %rest[]) {
            ld_arg_u32 $s0, [%n]; shl_u32 $s0, $s0, 2; ld_arg_u32 $s0, [%rest][$s0];
            st_arg_u32 $s0, [%r]; };"""
    block = "{{ arg_u32 %r; arg_u32 %x; st_arg_u32 $s0, [%x]; {}; ld_arg_u32 {}, [%r]; }}".format
    body = f"""
        and_b32 $s9, $s0, 1; cvt_u64_u32 $d2, $s9; add_u64 $d2, $d2, 1;
        {block("call &fourfold (%r) (%x)", "$s1")}
        {block("scall_u32 $s9 (%r) (%x) [&twice, &negate]", "$s2")}
        {block("icall_u64 $d2 (%r) (%x) &unary", "$s3")}
        {{ arg_u32 %r; arg_u32 %n; arg_u32 %list[2]; st_arg_u32 $s9, [%n];
          st_v2_arg_u32 (5, $s0), [%list]; call &pick (%r) (%n, %list); ld_arg_u32 $s4, [%r]; }}
        {keep("$s1", "$s2", "$s3", "$s4")}"""
    odd = ID % 2
    got = results(kernel_of(body, before=before))
    check(got, 4 * ID, np.where(odd, -ID, 2 * ID), np.where(odd, 4 * ID, -ID), np.where(odd, ID, 5))


def test_ids_with_partial_groups():
    items, group = np.array([7, 5, 3]), np.array([4, 2, 2])
    at = np.array(np.unravel_index(np.arange(105), items[::-1])[::-1])
    size, whole = group[:, None], items[:, None]
    local, current = at % size, np.minimum(size, whole - at // size * size)
    by_dimension = {
        **{"workitemabsid": at, "workitemid": local, "workgroupid": at // size, "gridsize": whole},
        **{"gridgroups": -(-whole // size), "workgroupsize": size, "currentworkgroupsize": current},
    }
    expected = {
        f"{name}_u32 $s1, {d}": rows[d] for name, rows in by_dimension.items() for d in range(3)
    }
    flat = local[0] + current[0] * (local[1] + current[1] * local[2])
    singles = {
        **{"workitemflatid": local[0] + 4 * (local[1] + 2 * local[2]), "dim": 3},
        **{"currentworkitemflatid": flat, "laneid": flat % WAVE, "waveid": flat // WAVE},
        **{"cuid": 0, "maxcuid": 0, "maxwaveid": 255, "groupbaseptr": 0, "getdetectexcept": 0},
    }
    expected |= {f"{name}_u32 $s1": value for name, value in singles.items()}
    body = "".join(f"{code}; {keep('$s1', at=n)}" for n, code in enumerate(expected))
    got = results(kernel_of(body), (7, 5, 3), (4, 2, 2))
    for row, (code, wanted) in zip(got, expected.items(), strict=False):
        assert (row == wanted).all(), code


def test_the_clock_does_not_go_back():
    body = f"clock_u64 $d1; clock_u64 $d2; {keep('$d1', '$d2', type='u64')}"
    first, second = results(kernel_of(body), dtype=np.uint64)[:2]
    assert ((first > 0) & (first <= second)).all()


def test_cross_lane_instructions_see_only_active_lanes():
    body = f"""
        rem_u32 $s1, $s0, 3; cmp_eq_b1_u32 $c0, $s1, 0; cbr_b1 $c0, @skip;
        and_b32 $s1, $s0, 1; cvt_b1_u32 $c1, $s1; laneid_u32 $s9; add_u32 $s9, $s9, 1;
        activelanecount_u32_b1 $s2, $c1; activelaneid_u32 $s3;
        activelanemask_v4_b64_b1 ($d2, $d3, $d4, $d5), $c1; cvt_u32_u64 $s4, $d2;
        activelanepermute_b32 $s5, $s0, $s9, -1, 0;
        wavebarrier;
        combine_v4_b128_b32 $q0, (1, 2, 3, $s0);
        activelanepermute_b128 $q1, $q0, $s9, u32x4(-2, 0, 0, 0), $c1;
        unpack_u32_u32x4 $s6, $q1, 3; cvt_u32_u64 $s7, $d5;
        {keep("$s2", "$s3", "$s4", "$s5", "$s6", "$s7")}
        @skip:"""
    got = results(kernel_of(body), (40,), (40,))
    for item in ID[ID % 3 > 0]:
        start = item // WAVE * WAVE
        active = [each for each in ID[start : start + WAVE] if each % 3]
        odd = [int(each) for each in active if each % 2]
        mask = signed(sum(1 << each % WAVE for each in odd), 32)
        other = start + (item + 1) % WAVE
        received = other if other in active else -1
        wide = -2 if item % 2 or other not in active else other
        assert list(got[:6, item]) == [
            len(odd),
            active.index(item),
            mask,
            received,
            wide,
            0,
        ]


@pytest.mark.parametrize("specialise", ["never", "always"])
def test_fbarriers_join_some_wavefronts(specialise, monkeypatch):
    """Wavefront 0 hands three values to wavefront 1. The third takes no part."""
    monkeypatch.setenv("LANEWISE_SPECIALISE", specialise)
    body = f"""
        workitemid_u32 $s1, 0; waveid_u32 $s2; laneid_u32 $s3; shl_u32 $s3, $s3, 2;
        mov_u32 $s4, 0; mov_u32 $s5, 0; ldf_u32 $s7, %emptied;
        cmp_ne_b1_u32 $c0, $s1, 0; cbr_b1 $c0, @made; initfbar %filled; initfbar $s7;
        @made: barrier;
        cmp_eq_b1_u32 $c2, $s2, 2; cbr_b1 $c2, @joined; joinfbar %filled; joinfbar %emptied;
        @joined: barrier;
        sbr_u32 $s2 [@produce, @consume, @end];
        @produce: add_u32 $s6, $s0, $s4; st_group_u32 $s6, [%box][$s3];
        arrivefbar %filled; waitfbar $s7;
        add_u32 $s4, $s4, 1; cmp_lt_b1_u32 $c1, $s4, 3; cbr_b1 $c1, @produce; br @leave;
        @consume: waitfbar %filled; ld_group_u32 $s6, [%box][$s3]; mad_u32 $s5, $s5, 100, $s6;
        arrivefbar %emptied;
        add_u32 $s4, $s4, 1; cmp_lt_b1_u32 $c1, $s4, 3; cbr_b1 $c1, @consume;
        st_group_u32 $s5, [%box][$s3];
        @leave: nop;
        @end: barrier;
        cbr_b1 $c2, @left; leavefbar %filled; leavefbar %emptied;
        @left: ld_group_u32 $s5, [%box][$s3]; {keep("$s5")}
        barrier; cbr_b1 $c0, @over; releasefbar %filled; releasefbar %emptied; @over:"""
    text = kernel_of(body, "fbarrier %filled; fbarrier %emptied; group_u32 %box[16];")
    items = np.arange(96)
    first = items // 48 * 48 + items % WAVE
    np.testing.assert_array_equal(results(text, (96,), (48,))[0], first * 10101 + 102)


def test_control_directives_reach_the_signature():
    directives = (
        "requiredworkgroupsize 8, 2, 1; requirenopartialworkgroups; maxdynamicgroupsize 64;"
    )
    signature = build(kernel_of("st_group_u32 1, [%g];", directives + "group_u32 %g;")).kernels["k"]
    assert (signature.required_group, signature.uniform_groups) == ((8, 2, 1), True)
    assert signature.local_bytes == 68
    text = kernel_of(keep("WAVESIZE"), "requiredworkgroupsize WAVESIZE, 1, 1;")
    assert set(results(text, (64,), (32,))[0]) == {32}
