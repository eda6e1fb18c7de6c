"""Segments, addresses, atomic instructions, and which parameters become pointers."""

import mmap
import struct

import numpy as np
import pytest
from hsail.support import FINAL, build, host_queue, keep, kernel_of, launch, results

from lanewise import runtime
from lanewise.compiler.cpu.explain import explain
from lanewise.compiler.cpu.targets import host_target
from lanewise.compiler.facts import Facts
from lanewise.compiler.program import Kind

NO_RESERVE = 0x4000
ID = np.arange(40)
NEIGHBOUR = ID // 20 * 20 + (ID + 1) % 20


def test_loads_extend_and_stores_cut():
    body = f"""
        st_global_u64 0x8182838485868788, [$d0+200];
        st_global_u8 0x1ff, [$d0+209]; st_u16 0x12345, [$d0+211];
        ld_global_s8 $s1, [$d0+200]; ld_u8 $s2, [$d0+201];
        ld_global_s16 $s3, [$d0+201]; ld_global_align(2)_u16 $s4, [$d0+206];
        ld_v2_global_u32 ($s5, $s6), [$d0+208];
        add_u64 $d1, $d0, 210; ld_v3_global_s8 ($s7, $s8, $s9), [$d1-10];
        {keep(*(f"$s{n}" for n in range(1, 10)))}
        st_v4_global_align(4)_u32 ($s0, 5, WAVESIZE, $s2), [$d0+36];"""
    assert list(results(kernel_of(body))[:13, 7]) == [
        *(-0x78, 0x87, -0x7979, 0x8182, 0x4500FF00, 0x23, -0x78, -0x79, -0x7A, 7, 5, 16, 0x87)
    ]


def test_variables_of_every_segment():
    before = """
        readonly_s16 &table[] = s16[](-1, 2, -3, 4);
        align(8) const global_b8 &record[16] = {u8(9), align(4), f32(2.0f), u32[](5, 6)};
        global_u32 &counts[40];
        group_u32 &first; private_u32 &mine;"""
    declarations = "group_u32 %shared[20]; private_u32 %own[4]; spill_u64 %spilt; global_u8 %b = 3;"
    body = f"""
        and_b32 $s1, $s0, 3; shl_u32 $s2, $s1, 1; cvt_u64_u32 $d1, $s2;
        ld_readonly_s16 $s10, [&table][$d1];
        lda_global_u64 $d2, [&record][8]; ld_u32 $s11, [$d2+4];
        cvt_u64_u32 $d1, $s0; shl_u64 $d1, $d1, 2; st_global_u32 $s0, [&counts][$d1];
        workitemid_u32 $s3, 0; shl_u32 $s4, $s3, 2;
        st_group_u32 $s0, [%shared][$s4]; st_group_u32 77, [&first];
        st_v4_private_u32 (10, 20, 30, $s0), [%own]; st_private_u32 $s3, [&mine];
        st_spill_u64 $d1, [%spilt];
        barrier;
        add_u32 $s3, $s3, 1; rem_u32 $s3, $s3, 20;
        lda_group_u32 $s4, [%shared]; mad_u32 $s4, $s3, 4, $s4; ld_group_u32 $s12, [$s4];
        shl_u32 $s2, $s1, 2; ld_private_u32 $s13, [%own][$s2];
        ld_spill_u64 $d1, [%spilt]; ld_global_u32 $s14, [&counts][$d1];
        ld_group_u32 $s15, [&first]; ld_private_u32 $s16, [&mine]; ld_global_u8 $s17, [%b];
        {keep(*(f"$s{n}" for n in range(10, 18)))}"""
    own = np.where(ID % 4 == 3, ID, ID % 4 * 10 + 10)
    expected = np.broadcast_arrays(
        np.array([-1, 2, -3, 4])[ID % 4], 6, NEIGHBOUR, own, ID, 77, ID % 20, 3
    )
    np.testing.assert_array_equal(results(kernel_of(body, declarations, before))[:8], expected)


def test_flat_addresses_of_segments():
    tests = "".join(
        f"segmentp_{segment}_b1_u64 $c0, {address}; cvt_u32_b1 $s9, $c0; {keep('$s9', at=at)}"
        for at, (address, segment) in enumerate(
            ((a, s) for a in ("$d0", "$d2", "$d3", "0") for s in ("global", "group", "private")), 6
        )
    )
    body = f"""
        workitemid_u32 $s1, 0; shl_u32 $s1, $s1, 2;
        lda_group_u32 $s2, [%shared][$s1]; stof_group_u64_u32 $d2, $s2; st_u32 $s0, [$d2];
        lda_private_u32 $s3, [%own][4]; stof_private_nonull_u64_u32 $d3, $s3; st_u32 $s0, [$d3];
        ld_group_u32 $s10, [%shared][$s1]; ld_private_u32 $s11, [%own][4];
        ftos_group_u32_u64 $s4, $d2; sub_u32 $s12, $s4, $s2;
        ftos_private_u32_u64 $s4, $d3; sub_u32 $s13, $s4, $s3;
        nullptr_group_u32 $s4; stof_group_u64_u32 $d4, $s4; nullptr_u64 $d5;
        cmp_eq_u32_u64 $s14, $d4, $d5;
        ftos_group_u32_u64 $s5, $d5; cmp_eq_u32_u32 $s15, $s4, $s5;
        {keep(*(f"$s{n}" for n in range(10, 16)))} {tests}"""
    got = results(kernel_of(body, "group_u32 %shared[20]; private_u32 %own[2];"))
    expected = np.broadcast_arrays(ID, ID, 0, 0, -1, -1, 1, 0, 0, 0, 1, 0, 0, 0, 1, 1, 1, 1)
    np.testing.assert_array_equal(got[:18], expected)


def test_alloca_lasts_until_its_function_returns():
    before = """function &scratch(arg_u32 %address)() {
        alloca_u32 $s0, 8; st_private_u32 -1, [$s0]; st_arg_u32 $s0, [%address]; ret; };"""
    call = "{{ arg_u32 %a; call &scratch (%a) (); ld_arg_u32 {}, [%a]; }}".format
    body = f"""
        add_u32 $s1, $s0, 5; alloca_u32 $s2, $s1; st_private_u32 $s0, [$s2];
        alloca_align(16)_u32 $s3, 4; st_private_u32 9, [$s3]; and_b32 $s4, $s3, 15;
        {call("$s5")} {call("$s6")} sub_u32 $s5, $s5, $s6;
        ld_private_u32 $s2, [$s2]; ld_private_u32 $s3, [$s3];
        {keep("$s2", "$s3", "$s4", "$s5")}"""
    got = results(kernel_of(body, before=before))[:4]
    np.testing.assert_array_equal(got, np.broadcast_arrays(ID, 9, 0, 0))


def test_kernel_arguments():
    parameters = ", kernarg_s8 %a, kernarg_f64 %b, kernarg_u16 %c[4], kernarg_b128 %e"
    body = f"""
        ld_kernarg_s8 $s1, [%a]; ld_kernarg_f64 $d1, [%b]; cvt_s32_f64 $s2, $d1;
        and_b32 $s3, $s0, 3; cvt_u64_u32 $d1, $s3; shl_u64 $d1, $d1, 1;
        ld_kernarg_u16 $s3, [%c][$d1]; ld_kernarg_u32 $s4, [%e][12];
        kernargbaseptr_u64 $d1; ld_kernarg_u16 $s5, [$d1+26];
        {keep("$s1", "$s2", "$s3", "$s4", "$s5")}"""
    values = (
        np.int8(-5),
        np.float64(6.5),
        struct.pack("4H", 1, 2, 3, 4),
        struct.pack("4I", 5, 6, 7, 8),
    )
    text = kernel_of(body, parameters=parameters)
    got = results(text, (40,), (20,), *values)[:5]
    np.testing.assert_array_equal(got, np.broadcast_arrays(-5, 6, ID % 4 + 1, 8, 2))
    assert [(p.name, p.type_name, p.size) for p in build(text).kernels["k"].parameters] == [
        *(("out", "u64", 8), ("a", "s8", 1), ("b", "f64", 8), ("c", "u16[4]", 8), ("e", "b128", 16))
    ]


@pytest.mark.parametrize(
    ("segment", "bits"), [("global", 32), ("global", 64), ("group", 32), ("", 64)]
)
def test_atomics(segment, bits):
    """Each cell starts as 12, and each of the group's work-items updates it."""
    r, size, ids = "$s" if bits == 32 else "$d", bits // 8, range(40)
    cases = {
        "add_{}_u": (f"{r}5", 12 + sum(ids)),
        "sub_{}_s": (f"{r}5", 12 - sum(ids)),
        "and_{}_b": ("6", 4),
        "or_{}_b": (f"{r}5", 63),
        "xor_{}_b": (f"{r}6", 12 ^ np.bitwise_xor.reduce(np.arange(40) - 3)),
        "min_{}_s": (f"{r}6", -3),
        "min_{}_u": (f"{r}6", 0),
        "max_{}_s": (f"{r}6", 36),
        "max_{}_u": (f"{r}6", -1),
        "wrapinc_{}_u": ("14", (12 + 40) % 15),
        "wrapdec_{}_u": ("14", (12 - 40) % 15),
        "exch_{}_b": ("7", 7),
        "cas_{}_b": ("12, 99", 99),
    }
    relaxed, strong = ("_".join(filter(None, (segment, each))) for each in ("rlx_wg", "scar_wg"))
    cell = ("[%cells][{}]" if segment else "[$d9+{}]").format
    starts, updates, reads = "", "", ""
    for n, (name, (operands, _)) in enumerate(cases.items()):
        starts += f"atomicnoret_st_{relaxed}_b{bits} {cell(n * size)}, 12;"
        if n % 2 and n < 11:
            updates += f"atomicnoret_{name.format(relaxed)}{bits} {cell(n * size)}, {operands};"
        else:
            updates += f"atomic_{name.format(strong)}{bits} {r}7, {cell(n * size)}, {operands};"
        reads += f"atomic_ld_{relaxed}_b{bits} {r}8, {cell(n * size)};"
        reads += keep(f"{r}8", type=f"u{bits}", at=n)
    body = f"""
        {"" if segment else "lda_global_u64 $d9, [%cells];"}
        workitemabsid_u{bits} {r}5, 0; sub_u{bits} {r}6, {r}5, 3;
        {starts} barrier; {updates} memfence_scar_system; barrier; {reads}
        {keep(f"{r}7", type=f"u{bits}", at=13)}"""
    text = kernel_of(body, f"{segment or 'global'}_u{bits} %cells[13];")
    got = results(text, (40,), (40,), dtype=f"int{bits}")
    assert list(got[:13, 5]) == [value for _, value in cases.values()]
    assert sorted(got[13]) == [12] + [99] * 39


def test_pointers_inside_structures_are_followed():
    values = np.arange(40, dtype=np.int32) * 3
    table = np.array([values.ctypes.data + 4 * int(n) for n in ID[::-1]], np.uint64)
    record = np.array([0, table.ctypes.data], np.uint64)
    body = f"""
        ld_kernarg_u64 $d2, [%record]; ld_global_u64 $d2, [$d2+8];
        mad_u64 $d2, $d1, 8, $d2; ld_global_u64 $d2, [$d2]; ld_global_u32 $s1, [$d2];
        {keep("$s1")}"""
    text = kernel_of(body, parameters=", kernarg_u64 %record")
    np.testing.assert_array_equal(results(text, (40,), None, record)[0], values[::-1])


USES = {
    "add_u64 $d2, $d1, 8; st_global_u32 1, [$d2];": True,
    "and_b64 $d2, $d1, -16; st_u32 1, [$d2];": True,
    "cmov_b64 $d2, $c0, $d1, $d0; st_u32 1, [$d2];": True,
    "add_u64 $d2, $d1, $d0; st_u32 1, [$d2];": True,  # Either could be the pointer.
    "st_spill_u64 $d1, [%s]; ld_spill_u64 $d2, [%s]; st_u32 1, [$d2];": True,
    "{ arg_u64 %p; st_arg_u64 $d1, [%p]; call &clear () (%p); }": True,
    "st_u64 $d1, [$d0]; ld_u64 $d2, [$d0]; st_u32 1, [$d2];": True,
    "mov_b64 $d2, $d0; @a: st_u32 1, [$d2]; mov_b64 $d2, $d1; cbr_b1 $c0, @a;": True,
    "mad_u64 $d2, $d1, 4, $d0; st_u32 1, [$d2];": False,
    "st_u64 $d1, [$d0];": False,
    "cmp_lt_b1_u64 $c0, $d0, $d1; mov_b64 $d1, $d0; st_u32 1, [$d1];": False,
}


def test_a_parameter_is_a_pointer_if_it_may_be_an_address():
    text = FINAL + "function &clear()(arg_u64 %p) { ld_arg_u64 $d5, [%p]; st_u32 0, [$d5]; };"
    for index, use in enumerate(USES):
        text += f"""kernel &k{index}(kernarg_u64 %a, kernarg_u64 %b) {{ spill_u64 %s;
            ld_kernarg_u64 $d0, [%a]; ld_kernarg_u64 $d1, [%b]; {use} }};"""
    kinds = [each.parameters[1].kind == Kind.BUFFER for each in build(text).kernels.values()]
    assert dict(zip(USES, kinds, strict=True)) == USES


def test_a_separate_buffer_is_still_reached_by_its_stored_address(monkeypatch):
    """The hot variant is told that nothing overlaps the buffers."""
    monkeypatch.setenv("LANEWISE_SPECIALISE", "always")
    program = build(f"""{FINAL}kernel &k(kernarg_u64 %data, kernarg_u64 %cells) {{
        workitemabsid_u64 $d2, 0;
        ld_kernarg_u64 $d0, [%data]; mad_u64 $d0, $d2, 4, $d0;
        ld_kernarg_u64 $d1, [%cells]; mad_u64 $d1, $d2, 16, $d1;
        ld_global_u64 $d4, [$d1+8]; mad_u64 $d4, $d4, 8, $d1;
        st_global_u64 $d0, [$d1]; ld_global_u64 $d3, [$d4];
        st_global_u32 1, [$d0]; st_global_u32 20, [$d3];
        ld_global_u32 $s0, [$d0]; add_u32 $s0, $s0, 1; st_global_u32 $s0, [$d0];
    }};""")
    queue, data, zeros = host_queue(), np.zeros(64, np.int32), np.zeros(128, np.int64)
    kernel = runtime.Kernel(runtime.Program(queue.context, program), "k")
    buffers = [
        runtime.Memory.allocate(queue.context, a.nbytes, a.ctypes.data) for a in (data, zeros)
    ]
    for index, buffer in enumerate(buffers):
        kernel.set_buffer(index, buffer)
    queue.launch(kernel, (64,))
    queue.copy(runtime.Memory.wrap(queue.context, data.ctypes.data, 256), 0, buffers[0], 0, 256)
    queue.finish()
    assert set(data) == {21}


def test_an_offset_may_be_a_parameter():
    data = np.zeros(50, np.int32)
    program = build(f"""{FINAL}kernel &k(kernarg_u64 %offset, kernarg_u64 %data) {{
        ld_kernarg_u64 $d0, [%offset]; ld_kernarg_u64 $d1, [%data]; workitemabsid_u64 $d2, 0;
        mad_u64 $d0, $d2, 4, $d0; add_u64 $d0, $d0, $d1; atomicnoret_add_rlx_agent_u32 [$d0], 1;
    }};""")
    for offset in (0, 40):
        launch(program, (40,), None, np.uint64(offset), data)
    assert list(data) == [1] * 10 + [2] * 30 + [1] * 10


@pytest.mark.parametrize("sign", ["s", "u"])
def test_an_index_that_wraps_in_a_vector_reaches_both_ends(sign, monkeypatch):
    """Host memory has no known extent, so hot code must test that its lanes are adjacent."""
    monkeypatch.setenv("LANEWISE_SPECIALISE", "always")
    program = build(f"""{FINAL}kernel &k(kernarg_u64 %start, kernarg_u64 %data, kernarg_u64 %out) {{
        ld_kernarg_u64 $d0, [%start]; ld_global_u32 $s1, [$d0];
        workitemabsid_u32 $s0, 0; add_u32 $s1, $s1, $s0; cvt_u64_{sign}32 $d1, $s1;
        ld_kernarg_u64 $d0, [%data]; mad_u64 $d1, $d1, 2, $d0;
        ld_global_u16 $s2, [$d1]; st_global_u16 $s0, [$d1];
        cvt_u64_u32 $d1, $s0; ld_kernarg_u64 $d0, [%out]; mad_u64 $d1, $d1, 4, $d0;
        st_global_u32 $s2, [$d1];
    }};""")
    facts = Facts(hot=True, small_ids=True, no_offset=True)
    remarks = [text for _, _, text in explain(program, "k", facts, host_target(None))]
    assert sum("its index does not wrap" in text for text in remarks) == 2
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | NO_RESERVE
    data, out = np.frombuffer(mmap.mmap(-1, 2**33, flags), np.uint16), np.zeros(200, np.int32)
    origin, places = 2**31 * (sign == "s"), np.arange(200) - 71
    data[places] = places + 1000
    launch(program, (200,), None, np.array([(origin - 71) % 2**32]), data[origin:], out)
    assert list(out) == list(places + 1000)
    assert list(data[places]) == list(range(200))
