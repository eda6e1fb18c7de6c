"""Mistakes that a vectorising compiler is prone to, each tried in cold and specialised code."""

import ctypes
import mmap

import numpy as np
import pyopencl as cl
import pytest
from numpy.testing import assert_array_equal
from under_test import SUB_GROUP_SIZE


@pytest.fixture(params=["never", "always"])
def run(request, queue, monkeypatch):
    """Launches kernel `k` on copies of the arrays among its arguments, and returns them."""
    monkeypatch.setenv("LANEWISE_SPECIALISE", request.param)

    def launch(source, items, group, *args, options=""):
        program = cl.Program(queue.context, f"// {request.param}\n{source}").build(options)
        flags = cl.mem_flags.COPY_HOST_PTR
        arrays = {id(arg): arg.copy() for arg in args if isinstance(arg, np.ndarray)}
        buffers = {key: cl.Buffer(queue.context, flags, hostbuf=a) for key, a in arrays.items()}
        cl.Kernel(program, "k")(queue, items, group, *(buffers.get(id(arg), arg) for arg in args))
        for key, array in arrays.items():
            cl.enqueue_copy(queue, array, buffers[key])
        return list(arrays.values())

    return launch


def ints(count, fill=0):
    return np.full(count, fill, np.int32)


def test_check_after_division_survives(run):
    source = """kernel void k(global int *out, int d) {
        int q = get_global_id(0) / d;
        out[get_global_id(0)] = d == 0 ? -1 : q;
    }"""
    assert_array_equal(run(source, (40,), None, ints(40), np.int32(0))[0], -1)


@pytest.mark.parametrize("type_", ["char", "ushort", "int", "uint", "long"])
def test_vector_division_is_exact(run, type_):
    dtype = {"char": "i1", "ushort": "u2", "int": "i4", "uint": "u4", "long": "i8"}[type_]
    info, rng = np.iinfo(dtype), np.random.default_rng(1)
    top = rng.integers(info.min, info.max, 500, dtype, endpoint=True)
    bottom = rng.integers(info.min, info.max, 500, dtype) >> rng.integers(0, info.bits, 500, dtype)
    top[:2], bottom[:2] = (info.max, info.min + 1), (1, info.max)
    top[top == info.min] += 1
    source = f"""kernel void k(global {type_} *a, global {type_} *b) {{
        size_t i = get_global_id(0);
        {type_} top = a[i], bottom = b[i];
        a[i] = top / bottom;
        b[i] = top % bottom;
    }}"""
    quotient, remainder = run(source, (500,), None, top, bottom)
    live = bottom != 0
    assert_array_equal(remainder[live], np.fmod(top[live], bottom[live]))
    assert_array_equal(quotient[live], (top - remainder)[live] // bottom[live])


def test_restrict_does_not_carry_a_value_across_a_barrier(run):
    source = """kernel void k(global int *restrict p, global int *restrict out) {
        int l = get_local_id(0);
        int before = p[l];
        barrier(CLK_GLOBAL_MEM_FENCE);
        p[(l + 1) % 64] = 100 + l;
        barrier(CLK_GLOBAL_MEM_FENCE);
        out[l] = p[l] - before;
    }"""
    _, out = run(source, (64,), (64,), ints(64, 7), ints(64))
    assert_array_equal(out, np.roll(np.arange(64), 1) + 93)


def test_multiply_add_rounds_alike_with_known_and_unknown_operands(run):
    source = """kernel void k(global float *out, global int *same, int n) {
        float a = 1.0f + n * 0x1p-13f, b = 1.0f + same[0] * 0x1p-13f;
        out[0] = a * a - 1.0f;
        out[1] = b * b - 1.0f;
    }"""
    out, _ = run(source, (1,), None, np.zeros(2, np.float32), ints(1, 1), np.int32(1))
    assert out[0] == out[1] != 0


def test_spin_lock_finishes(run):
    source = """kernel void k(volatile global int *lock, volatile global int *total) {
        while (atomic_cmpxchg(lock, 0, 1) != 0) {}
        *total += 1;
        atomic_xchg(lock, 0);
    }"""
    assert run(source, (4096,), (64,), ints(1), ints(1))[1] == 4096


def test_groups_may_wait_for_earlier_ones(run):
    source = """kernel void k(volatile global int *sums) {
        int group = get_group_id(0);
        if (get_local_id(0) == 0) {
            while (sums[group] == 0) {}
            sums[group + 1] = sums[group] + group;
        }
    }"""
    start = ints(2001)
    start[0] = 1
    (sums,) = run(source, (2000 * 32,), (32,), start)
    assert_array_equal(sums[1:], 1 + np.arange(2000).cumsum())


def test_atomic_at_one_address_gives_each_work_item_its_own_value(run):
    source = """kernel void k(global int *count, global int *tickets) {
        int i = get_global_id(0);
        tickets[i] = i % 3 ? atomic_add(count, 2) : -1;
    }"""
    count, tickets = run(source, (999,), None, ints(1), ints(999))
    assert count == 2 * 666
    assert_array_equal(np.sort(tickets[tickets >= 0]), 2 * np.arange(666))


def test_index_that_wraps_in_an_idle_lane(run):
    source = """kernel void k(global const int *in, global int *out, uint back) {
        uint i = get_global_id(0), j = i - back;
        if (in[i] >= 3) out[i] = in[j];
    }"""
    _, out = run(source, (100,), None, np.arange(100, dtype=np.int32), ints(100, -1), np.uint32(3))
    assert_array_equal(out, np.maximum(np.arange(100) - 3, -1))


def test_index_hoisted_above_its_test(run):
    """LLVM computes it ahead of the loop, marked as not wrapping: true only where it is used."""
    source = """kernel void k(global const ulong *in, global ulong *out, int rounds) {
        uint i = get_global_id(0), j = i - 3;
        for (int r = 0; r < rounds; r++) {
            if (j < 1000) out[i] += in[j];
            barrier(CLK_GLOBAL_MEM_FENCE);
        }
    }"""
    ids = np.arange(64, dtype=np.uint64)
    _, out = run(source, (64,), (32,), ids + 1, np.zeros_like(ids), np.int32(2))
    assert_array_equal(out, 2 * np.maximum(np.arange(64) - 2, 0))


def test_widening_an_index_that_wraps_between_lanes(run):
    source = """kernel void k(global ulong *out, uint start) {
        out[get_global_id(0)] = start + (uint)get_global_id(0);
    }"""
    (out,) = run(source, (64,), None, np.zeros(64, np.uint64), np.uint32(2**32 - 21))
    assert_array_equal(out, (np.arange(64) - 21) % 2**32)


@pytest.mark.parametrize("index", ["i", "2 * i", "3 * i + 1", "1000 - i", "i * i", "n - 1"])
def test_idle_lanes_touch_no_memory(run, queue, index):
    page = mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, 3 * page), np.int32)
    for guard in (0, 2 * page):
        address = ctypes.c_void_p(memory.ctypes.data + guard)
        assert ctypes.CDLL(None).mprotect(address, ctypes.c_size_t(page), 0) == 0
    n = page // 4
    host = memory[n : 2 * n]
    source = f"""kernel void k(global int *data, int n) {{
        int i = get_global_id(0) - 7, j = {index};
        if (j >= 0 && j < n) data[j] |= 1;
    }}"""
    data = cl.Buffer(queue.context, cl.mem_flags.USE_HOST_PTR, hostbuf=host)
    run(source, (n + 50,), None, data, np.int32(n))
    cl.enqueue_map_buffer(queue, data, cl.map_flags.READ, 0, n, np.int32)
    reached = np.asarray(eval(index, {"i": np.arange(-7, n + 43), "n": n}))
    assert_array_equal(host, np.isin(np.arange(n), reached))


@pytest.mark.parametrize(("type_", "dtype"), [("uchar", "u1"), ("ushort", "u2"), ("uint", "u4")])
def test_narrowed_store_from_one_lane_spares_its_neighbours(run, type_, dtype):
    source = f"""kernel void k(global {type_} *data, global const ulong *shift) {{
        int i = get_global_id(0);
        barrier(CLK_GLOBAL_MEM_FENCE);
        if (get_local_id(0) % 16 == 0) data[i] = (ulong)data[i] << *shift;
    }}"""
    data, _ = run(source, (64,), (32,), np.ones(64, dtype), np.uint64([3]))
    assert_array_equal(data, np.where(np.arange(64) % 16, 1, 8))


def test_masked_load_stays_ahead_of_a_store(run):
    source = """kernel void k(global int *data, global int *out) {
        int i = get_global_id(0), before = data[i];
        data[i] = -1;
        barrier(CLK_GLOBAL_MEM_FENCE);
        out[i] = before;
    }"""
    ids = np.arange(30, dtype=np.int32)
    assert_array_equal(run(source, (30,), (10,), ids, ints(30))[1], ids)


def test_index_tested_for_alignment_keeps_its_stride(run):
    """Under the test, LLVM writes `lid + 8` as an `or`, which it is not in the other lanes."""
    source = """kernel void k(global int *data) {
        int lid = get_local_id(1) * 20 + get_local_id(0);
        if (lid % 16 == 0 && lid + 8 < 60) data[lid] += data[lid + 8];
    }"""
    ids = np.arange(60, dtype=np.int32)
    (data,) = run(source, (20, 3), (20, 3), ids)
    assert_array_equal(data, np.where(ids % 16, ids, 2 * ids + 8))


def test_work_items_that_return_early_stay_out(run):
    source = """kernel void k(global int *out, int n) {
        local int seen[64];
        int i = get_global_id(0);
        if (i >= n) return;
        seen[get_local_id(0)] = i;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[i] = seen[0] + i;
    }"""
    (out,) = run(source, (128,), (64,), ints(128, -1), np.int32(77))
    ids = np.arange(128)
    assert_array_equal(out, np.where(ids < 77, ids // 64 * 64 + ids, -1))


def test_pointer_that_advances_between_barriers(run):
    source = """kernel void k(global const int *in, global int *out, int rounds, int width) {
        local int tile[4][16];
        int x = get_local_id(0), y = get_local_id(1), sum = 0;
        in += y * width + x;
        for (int r = 0; r < rounds; r++, in += 16) {
            tile[y][x] = *in;
            barrier(CLK_LOCAL_MEM_FENCE);
            sum += tile[3 - y][15 - x];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        out[y * 16 + x] = sum;
    }"""
    data = np.arange(4 * 1600, dtype=np.int32) ** 2 % 1009
    _, out = run(source, (16, 4), (16, 4), data, ints(64), np.int32(100), np.int32(1600))
    assert_array_equal(out, data.reshape(4, 100, 16).sum(1).ravel()[::-1])


@pytest.mark.parametrize(("type_", "dtype"), [("uchar", "u1"), ("int", "i4"), ("long", "i8")])
@pytest.mark.parametrize("length", [256, 301])
def test_each_work_item_walks_a_row(run, type_, dtype, length):
    source = f"""kernel void k(global {type_} *rows, global {type_} *sums, int length) {{
        int row = get_global_id(0);
        {type_} sum = 0, before = 0;
        for (int i = 0; i < length; i++) {{
            {type_} item = rows[row * length + i];
            rows[row * length + i] = before;
            before = sum;
            sum += item;
        }}
        sums[row] = sum + before;
    }}"""
    data = np.random.default_rng(2).integers(0, 200, (70, length)).astype(dtype)
    rows, sums = run(source, (70,), None, data, np.zeros(70, dtype), np.int32(length))
    totals = data.cumsum(1, dtype=dtype)
    assert_array_equal(rows, np.pad(totals[:, :-2], ((0, 0), (2, 0))))
    assert_array_equal(sums, totals[:, -1] + totals[:, -2])


@pytest.mark.parametrize(("type_", "dtype", "entries"), [("uchar", "u1", 256), ("int", "i4", 64)])
@pytest.mark.parametrize("length", [5, 64, 1000])
def test_table_that_ends_before_its_index_could(run, queue, type_, dtype, entries, length):
    page = mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, 2 * page), dtype)
    fence = ctypes.c_void_p(memory.ctypes.data + page)
    assert ctypes.CDLL(None).mprotect(fence, ctypes.c_size_t(page), 0) == 0
    table = memory[: len(memory) // 2][-length:]
    rng = np.random.default_rng(3)
    table[:] = rng.integers(0, 200, length)
    source = f"""kernel void k(global const {type_} *table, global {type_} *data) {{
        size_t i = get_global_id(0);
        data[i] = table[data[i] & {entries - 1}];
    }}"""
    picks = rng.integers(0, min(entries, length), 1000).astype(dtype)
    buffer = cl.Buffer(queue.context, cl.mem_flags.USE_HOST_PTR, hostbuf=table)
    assert_array_equal(run(source, (1000,), None, buffer, picks)[0], table[picks])


def test_aliased_arguments_are_not_assumed_separate(run):
    source = """kernel void k(global int *a, global int *b) {
        int i = get_global_id(0), old = a[i];
        b[i] = old + 1;
        b[i] += a[i];
    }"""
    both = ints(64, 5)
    assert_array_equal(run(source, (64,), None, both, both)[0], 12)


@pytest.mark.parametrize("group", [(40, 1), (7, 5), (32, 2)])
def test_sub_groups_follow_linear_ids(run, group):
    source = """kernel void k(global int *out) {
        int i = get_local_linear_id();
        int place = get_sub_group_id() * 100 + get_sub_group_local_id();
        out[i] = sub_group_reduce_add(i) * 1000 + place;
    }"""
    ids = np.arange(np.prod(group))
    (out,) = run(source, group, group, ints(len(ids)), options="-cl-std=CL3.0")
    sums, (number, lane) = np.add.reduceat(ids, ids[::SUB_GROUP_SIZE]), divmod(ids, SUB_GROUP_SIZE)
    assert_array_equal(out, sums[number] * 1000 + number * 100 + lane)


def test_calls_that_inline_without_end_are_refused(run):
    levels = "".join(f"int f{n}(int x) {{ return f{n - 1}(f{n - 1}(x)); }}\n" for n in range(1, 40))
    source = f"""int f0(int x) {{ return x * x + 1; }}\n{levels}
        kernel void k(global int *out) {{ *out = f39(*out); }}"""
    with pytest.raises(cl.Error):
        run(source, (1,), None, ints(1))


@pytest.mark.parametrize("terms", range(2, 8))
def test_edge_test_on_a_long_sum(run, terms):
    """Part of the sum is known before the loop, and must count once in the test for an edge."""
    source = f"""kernel void k(global const int *in, global int *out) {{
        int start = (in[0] & 15) + 32, sum = 0;
        for (int j = 0; j < (in[1] & 3) + 2; j++) {{
            int at = (in[j] & 1) + start;
            {"".join(f"sum ^= at; at += in[j + {n}] & 1;" for n in range(1, terms))}
            sum ^= at;
            at += (int)get_global_id(0);
            if (at < 3000) sum += in[at];
        }}
        out[get_global_id(0)] = sum;
    }}"""
    data, expected = np.arange(6000, dtype=np.int32), ints(5003)
    for j in range(3):
        partial = 32 + np.cumsum(data[j : j + terms] & 1)
        expected ^= np.bitwise_xor.reduce(partial)
        at = partial[-1] + np.arange(5003)
        expected += np.where(at < 3000, at, 0)
    assert_array_equal(run(source, (5003,), None, data, ints(5003))[1], expected)


def test_window_that_wraps_for_some_work_items(run):
    source = """kernel void k(global uint *out, global const uint *width) {
        uint first = get_global_id(0) - 2000, end = first + *width, sum = 0;
        for (uint i = first; i < end; i += 3) sum = sum * 5 ^ i;
        out[get_global_id(0)] = sum;
    }"""
    first, expected = np.arange(5003, dtype=np.uint32) - 2000, np.zeros(5003, np.uint32)
    out, _ = run(source, (5003,), None, expected, np.uint32([9]))
    for step in (0, 3, 6):
        expected = expected * 5 ^ first + step
    assert_array_equal(out, expected * (first < first + 9))


def test_edge_that_only_distant_taps_cross(run):
    source = """kernel void k(global const int *in, global int *out) {
        int id = get_global_id(0), sum = 0;
        for (int tap = 0; tap < 251; tap++) sum += in[min(id + tap, 4000)];
        out[id] = sum;
    }"""
    _, out = run(source, (5003,), None, np.arange(4001, dtype=np.int32), ints(5003))
    assert_array_equal(out, np.minimum(np.arange(5003)[:, None] + np.arange(251), 4000).sum(1))
