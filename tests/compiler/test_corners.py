"""Valid kernels of kinds that the random generator does not write."""

import numpy as np
import pyopencl as cl
import pytest
from numpy.testing import assert_array_equal

from lanewise.compiler.cpu.inputs import FRAMES
from lanewise.compiler.cpu.pipeline import plan_kernel
from lanewise.compiler.cpu.targets import host_target
from lanewise.compiler.dump import Dump
from lanewise.compiler.facts import Facts
from lanewise.compiler.frontends import opencl_c

IDS = np.arange(64)
DATA = np.random.default_rng(3).integers(0, 1000, 64, np.int32)


def kernel_of(body, before=""):
    return f"""{before}
    kernel void k(global const int *in, global long *out) {{
        int i = get_local_id(0);
        {body}
    }}"""


def plan_of(body, facts):
    program, _ = opencl_c.build(kernel_of(body).encode())
    return plan_kernel(program, "k", facts, host_target(), Dump("k"))[0]


@pytest.fixture(params=["never", "always"])
def run(request, queue, monkeypatch):
    """Runs a body as one group of 64, with DATA as `in`. Returns `out`, in rows of 64."""
    monkeypatch.setenv("LANEWISE_SPECIALISE", request.param)

    def launch(body, before="", offset=0):
        source = f"// {request.param}\n{kernel_of(body, before)}"
        kernel = cl.Kernel(cl.Program(queue.context, source).build("-cl-std=CL3.0"), "k")
        out, flags = np.zeros((8, 64), np.int64), cl.mem_flags.COPY_HOST_PTR
        buffers = [cl.Buffer(queue.context, flags, hostbuf=array) for array in (DATA, out)]
        kernel(queue, (64,), (64,), *buffers, global_offset=(offset,))
        cl.enqueue_copy(queue, out, buffers[1])
        return out

    return launch


def test_addresses_of_variables_as_numbers(run):
    body = """local int a[64], b[64];
        a[i] = in[i], b[i] = -in[i];
        barrier(CLK_LOCAL_MEM_FENCE);
        out[i] = *(local int *)((ulong)a + 4 + i % 7 * 4);
        out[64 + i] = *(constant int *)((ulong)table + 8 + i % 2 * 4);
        ulong2 both = (ulong2)((ulong)a, (ulong)b);
        out[128 + i] = ((local int *)both[i % 2])[63 - i];
        switch ((ulong)a) { case 4: out[i] = 1; break; case 8: out[64 + i] = 2; }"""
    out = run(body, "constant int table[] = {1, 2, 3, 4};")
    assert_array_equal(out[:3], [DATA[IDS % 7 + 1], 3 + IDS % 2, DATA[::-1] * (-1) ** IDS])


def test_load_stays_below_a_store_that_waits_for_its_neighbour(run):
    body = """local int tile[64];
        global int *p = (global int *)(out + 64) + 4 * i;
        p[0] = in[i];
        tile[i] = p[1];
        p[2] = 7;
        long first = p[0];
        barrier(CLK_LOCAL_MEM_FENCE);
        out[i] = first + tile[63 - i];"""
    assert_array_equal(run(body)[0], DATA)


def test_strings_that_look_like_ir(run):
    text = "call float @llvm.fmuladd.f32(x) = comdat any, !dbg !1 addrspace(1) @text"[:64]
    body = "out[i] = text[i] + (long)(in[i] * 2.0f + 1.0f);"
    out = run(body, f'constant char text[] = "{text}";')
    assert_array_equal(out[0], list(text.encode()) + 2 * DATA + 1)


def test_attributes_and_hints_change_nothing(run):
    before = """__attribute__((noinline)) int a(int x) { return 3 * x; }
        __attribute__((optnone, annotate("note"))) int b(int x) { return x + 1; }
        __attribute__((used)) int uncalled(int x) { return x; }
        __attribute__((weak, visibility("protected"))) int c(int x) { return x + 2; }
        __attribute__((used)) constant int table[] = {3, 4};"""
    body = """__attribute__((annotate("note"))) int x = in[i];
        out[i] = a(b(c(x))) + table[i % 2] + __builtin_constant_p(in[i]);
        if (__builtin_expect_with_probability(x > 500, 1, 0.9)) out[64 + i] = 1;
        out[128 + i] = __builtin_object_size(in + x, 0) + __builtin_expect(x, 0);"""
    assert_array_equal(run(body, before)[:3], [3 * DATA + 12 + IDS % 2, DATA > 500, DATA - 1])


def test_variables_named_like_the_functions_that_kernels_need(run):
    body = """int a[64];
        for (int j = 0; j < 64; j++) a[j] = j;
        __builtin_memmove(a, a + 1, 4 * i);
        out[i] = a[in[i] % 64] + memmove[i % 2] + lanewise_entry[i % 2];"""
    out = run(body, "global int memmove[] = {10, 20}; constant int lanewise_entry[] = {1, 2};")
    assert_array_equal(out[0], DATA % 64 + (DATA % 64 < IDS) + 11 * (IDS % 2 + 1))


def test_constant_has_one_address(run):
    before = """constant int table[] = {1, 2, 3};
        constant int *global places[] = {table, table + 2};
        constant char *constant names[] = {"ab", "cd"};"""
    out = run("out[i] = places[i % 2] - table, out[64 + i] = names[i % 2][1];", before)
    assert_array_equal(out[:2], [IDS % 2 * 2, ord("b") + IDS % 2 * 2])


@pytest.mark.parametrize("between", ["", "barrier(CLK_LOCAL_MEM_FENCE);"])
def test_variables_with_large_alignments(run, between):
    body = f"""local int shared[64] __attribute__((aligned(8192)));
        int own[9] __attribute__((aligned(2048)));
        shared[i] = own[i % 9] = in[i];
        {between}
        out[i] = (ulong)shared, out[64 + i] = (ulong)own;
        int *either = in[i] % 2 ? (int *)(shared + i) : (int *)(own + i % 9);
        out[128 + i] = *either, out[192 + i] = !to_private(either) + !!to_local(either);"""
    out = run(body)
    assert not any(out[0] % 8192) and not any(out[1] % 2048)
    assert_array_equal(out[2:4], [DATA, DATA % 2 * 2])


@pytest.mark.parametrize("offset", [2**32 - 20, 2**63 - 20])
def test_vast_offsets(run, offset):
    body = """size_t id = get_global_id(0);
        out[i] = id >> 31, out[64 + i] = (long)id < 0, out[128 + i] = get_global_offset(0) >> 61;"""
    expected = [[id_ >> 31, id_ >> 63, offset >> 61] for id_ in range(offset, offset + 64)]
    assert_array_equal(run(body, offset=offset)[:3].T, expected)


def conditional_barriers(count, start=""):
    step = """
        if (in[{}] % 2) {{
            tile[i] = sum;
            barrier(CLK_LOCAL_MEM_FENCE);
            sum += tile[(i + 1) % 50];
            barrier(CLK_LOCAL_MEM_FENCE);
        }}
        sum ^= i;"""
    steps = "".join(map(step.format, range(count)))
    return f"local long tile[64]; long sum = in[i]; {start} {steps} out[i] = sum;"


@pytest.mark.parametrize("start", ["", "if (i >= 50) return;"])
def test_many_conditional_barriers(run, start):
    sums = DATA.astype(np.int64)
    for taken in DATA[:10] % 2:
        sums = (sums + taken * sums[(IDS + 1) % 50]) ^ IDS
    assert_array_equal(run(conditional_barriers(10, start))[0], sums * (IDS < 50 if start else 1))


@pytest.mark.parametrize("start", ["", "if (i >= 50) return;"])
def test_code_grows_in_step_with_conditional_barriers(artefacts, start):
    def size(count):
        plan = plan_of(conditional_barriers(count, start), Facts())
        return sum(choice.region.function.size() for choice in plan.choices)

    assert size(40) < 2.3 * size(20)


@pytest.mark.parametrize(("group", "fits"), [((64, 1, 1), True), ((1, 4096, 1), False)])
def test_frames_past_two_gibibytes_get_long_indices(artefacts, group, fits):
    """Running it would take more memory than a test may ask for."""
    body = """uchar own[200000];
        own[in[i]] = i;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[i] = own[in[i + 1]];"""
    plan = plan_of(body, Facts(span_bits=31, local_size=group))
    assert plan.lowering.kernel.memory.is_within(FRAMES, 32) == fits
