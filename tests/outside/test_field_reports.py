"""Kinds of fault that users have reported against OpenCL implementations.

OPENCL_PLATFORM picks the platform by a case-insensitive part of its name
(default "lanewise"); OPENCL_DEVICE picks the device the same way (default: the
first). A missing platform or device is a failure. Each test runs in a process
of its own, so a crash or a hang fails that test alone.
"""

import ctypes
import mmap
import os
import signal
import struct
import subprocess
import sys
import tempfile

import numpy as np
import pyopencl as cl
from numpy.testing import assert_array_equal

TIME_LIMIT_S = 60
CASES = {}


def isolated(case):
    """Turn case(queue) into a test that runs it in a fresh interpreter."""
    CASES[case.__name__] = case

    def test(artefacts):
        done = subprocess.run(
            [sys.executable, os.path.abspath(__file__), case.__name__],
            env={**os.environ, "PYOPENCL_NO_CACHE": "1"},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIME_LIMIT_S,
            check=False,
        )
        code = done.returncode
        ending = f"killed by {signal.Signals(-code).name}" if code < 0 else f"exit status {code}"
        assert code == 0, f"{ending}\n{done.stderr[-3000:]}"
        assert f"finished {case.__name__}" in done.stdout, "the process left before the checks"

    test.__name__, test.__doc__ = case.__name__, case.__doc__
    return test


def pick(candidates, variable, default):
    wanted = os.environ.get(variable, default).lower()
    found = [c for c in candidates if wanted in c.name.lower()]
    assert found, f"{variable}: no {wanted!r} among {[c.name for c in candidates]}"
    return found[0]


def run_case(name):
    platform = pick(cl.get_platforms(), "OPENCL_PLATFORM", "lanewise")
    context = cl.Context([pick(platform.get_devices(), "OPENCL_DEVICE", "")])
    CASES[name](cl.CommandQueue(context))
    print("finished", name)


def build(queue, source, name="k"):
    return cl.Kernel(cl.Program(queue.context, source).build(), name)


def upload(queue, array):
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    return cl.Buffer(queue.context, flags, hostbuf=array)


def blank(queue, count, dtype=np.int32):
    """A buffer full of -1, so that a missing or stray store shows."""
    return upload(queue, np.full(count, -1, dtype))


def download(queue, buffer, dtype=np.int32):
    array = np.empty(buffer.size // np.dtype(dtype).itemsize, dtype)
    cl.enqueue_copy(queue, array, buffer)
    return array


def random_ints(shape, low, high):
    return np.random.default_rng(7).integers(low, high, shape, dtype=np.int32)


@isolated
def test_barrier_in_loop_with_uneven_trip_counts(queue):
    """All work-items meet the barriers in the early rounds, then leave at different times."""
    kernel = build(
        queue,
        """
        kernel void k(global const int *trips, global int *out, int shared_rounds) {
            local int ring[32];
            int me = get_local_id(0), at = get_global_id(0), value = at;
            for (int turn = 0; turn < trips[at]; turn++) {
                if (turn < shared_rounds) {
                    ring[me] = value;
                    barrier(CLK_LOCAL_MEM_FENCE);
                    value += ring[(me + 1) % 32];
                    barrier(CLK_LOCAL_MEM_FENCE);
                }
                value += turn;
            }
            out[at] = value;
        }""",
    )
    trips, out = random_ints((3, 32), 3, 12), blank(queue, 96)
    kernel(queue, (96,), (32,), upload(queue, trips), out, np.int32(3))
    want = np.arange(96).reshape(3, 32)
    for turn in range(trips.max()):
        if turn < 3:
            want = want + np.roll(want, -1, axis=1)
        want = want + np.where(turn < trips, turn, 0)
    assert_array_equal(download(queue, out), want.ravel())


@isolated
def test_conditional_barriers_in_nested_loops(queue):
    """Code between barriers that depend on arguments runs once per work-item and round."""
    kernel = build(
        queue,
        """
        kernel void k(global int *visits, int rows, int columns, int mode) {
            global int *mine = visits + 4 * get_global_id(0);
            for (int r = 0; r < rows; r++)
                for (int c = 0; c < columns; c++) {
                    atomic_inc(mine);
                    if (mode & 1) barrier(CLK_GLOBAL_MEM_FENCE);
                    atomic_add(mine + 1, r);
                    if (mode & 2) barrier(CLK_GLOBAL_MEM_FENCE);
                    atomic_add(mine + 2, c);
                }
            if (mode & 4) barrier(CLK_GLOBAL_MEM_FENCE);
            atomic_inc(mine + 3);
        }""",
    )
    for rows, columns in (3, 5), (2, 0):
        r, c = np.indices((rows, columns))
        for mode in range(8):
            visits = upload(queue, np.zeros(4 * 24, np.int32))
            kernel(queue, (24,), (12,), visits, *np.int32([rows, columns, mode]))
            want = np.tile([r.size, r.sum(), c.sum(), 1], 24)
            assert_array_equal(download(queue, visits), want, f"{rows}x{columns}, mode {mode}")


@isolated
def test_early_return_before_barrier(queue):
    """The return looks divergent, but whole work-groups take it or none of their items do."""
    kernel = build(
        queue,
        """
        kernel void k(global const int *leave, global int *out) {
            local int ids[16];
            if (leave[get_global_id(0)]) return;
            ids[get_local_id(0)] = get_global_id(0);
            barrier(CLK_LOCAL_MEM_FENCE);
            out[get_global_id(0)] = 1000 * get_global_id(0) + ids[15 - get_local_id(0)];
        }""",
    )
    leave = np.repeat(np.int32([0, 1, 0, 0, 1]), 16)
    out = blank(queue, 112)
    kernel(queue, (80,), (16,), upload(queue, leave), out)
    ids = np.arange(80).reshape(5, 16)
    want = np.full(112, -1)
    want[:80] = np.where(leave, -1, (1000 * ids + ids[:, ::-1]).ravel())
    assert_array_equal(download(queue, out), want)


@isolated
def test_goto_out_of_nested_loops(queue):
    """Work-items jump out of one or both loops at different times; the last store still runs."""
    kernel = build(
        queue,
        """
        kernel void k(global const int *tables, global int *out, int side) {
            int at = get_global_id(0), total = 0;
            for (int r = 0; r < side; r++) {
                for (int c = 0; c < side; c++) {
                    int cell = tables[(at * side + r) * side + c];
                    if (cell == 0) goto stopped;
                    if (cell < 5) goto next_row;
                    total += cell;
                }
                total += 1000;
            next_row:;
            }
            total = -total - 2;
        stopped:
            out[at] = total;
        }""",
    )

    def reference(table):
        total = 0
        for row in table:
            for cell in row:
                if cell == 0:
                    return total
                if cell < 5:
                    break
                total += cell
            else:
                total += 1000
        return -total - 2

    tables, out = random_ints((192, 5, 5), 0, 30), blank(queue, 192)
    kernel(queue, (192,), (64,), upload(queue, tables), out, np.int32(5))
    assert_array_equal(download(queue, out), [reference(t) for t in tables.tolist()])


@isolated
def test_struct_arguments_by_value(queue):
    """Small and padded structs count as one argument each, and each work-item has its own copy."""
    kernel = build(
        queue,
        """
        typedef struct { long low, high; } span;
        typedef struct { char tag; int4 lanes; short steps[3]; } record;
        kernel void k(char first, span s, record r, short last, global long *out) {
            int at = get_global_id(0);
            r.steps[at % 3] += at;
            s.low += at;
            global long *mine = out + 8 * at;
            mine[0] = first;   mine[1] = s.low;      mine[2] = s.high;
            mine[3] = r.tag;   mine[4] = r.lanes.x;  mine[5] = r.lanes.w;
            mine[6] = r.steps[0] + r.steps[1] + r.steps[2];
            mine[7] = last;
        }""",
    )
    assert kernel.num_args == 5
    span = struct.pack("=qq", 1 << 40, -(1 << 35))
    record = struct.pack("=b15x4i3h10x", -9, 11, 22, 33, 44, 100, 200, 300)
    out = blank(queue, 8 * 64, np.int64)
    kernel(queue, (64,), (32,), np.int8(-3), span, record, np.int16(-777), out)
    want = [[-3, (1 << 40) + i, -(1 << 35), -9, 11, 44, 600 + i, -777] for i in range(64)]
    assert_array_equal(download(queue, out, np.int64).reshape(64, 8), want)


@isolated
def test_vec3_layout_and_packed_access_at_buffer_end(queue):
    """int3 takes four slots, but vload3 and vstore3 touch three: an unreadable page follows."""
    kernel = build(
        queue,
        """
        kernel void k(global int *packed, global int3 *padded, int3 shift, int base) {
            size_t at = base + get_global_id(0);
            int3 v = vload3(at, packed);
            padded[at] = v.zyx + shift;
            vstore3(v.yzx, at, packed);
        }""",
    )
    page = mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, 4 * page), np.int32)
    fence = ctypes.c_void_p(memory.ctypes.data + 3 * page)
    assert ctypes.CDLL(None).mprotect(fence, ctypes.c_size_t(page), 0) == 0
    count = page // 4
    start = random_ints((count, 3), 0, 10000)
    host = memory[: 3 * count]
    host[:] = start.ravel()
    packed = cl.Buffer(queue.context, cl.mem_flags.USE_HOST_PTR, hostbuf=host)
    padded, shift = blank(queue, 4 * count), np.int32([1, 2, 3, 0])
    kernel(queue, (count - 1,), None, packed, padded, shift, np.int32(0))
    kernel(queue, (1,), None, packed, padded, shift, np.int32(count - 1))
    assert_array_equal(download(queue, padded).reshape(-1, 4)[:, :3], start[:, ::-1] + shift[:3])
    assert_array_equal(download(queue, packed).reshape(-1, 3), start[:, [1, 2, 0]])


@isolated
def test_big_private_array_across_barrier(queue):
    """16 KiB per work-item outlives a barrier. A group size may be refused, but never crash."""
    kernel = build(
        queue,
        """
        kernel void k(global const int *picks, global int *out, int stride) {
            int table[4096];
            int at = get_global_id(0);
            for (int i = 0; i < 4096; i++) table[(i * stride) & 4095] = at * 4096 + i;
            barrier(CLK_GLOBAL_MEM_FENCE);
            out[at] = table[(picks[at] * stride) & 4095];
        }""",
    )
    picks, out = random_ints(2048, 0, 4096), blank(queue, 2048)
    picks_buffer = upload(queue, picks)
    limit = kernel.get_work_group_info(cl.kernel_work_group_info.WORK_GROUP_SIZE, queue.device)
    group = min(1024, 1 << (limit.bit_length() - 1))
    while True:
        try:
            kernel(queue, (2048,), (group,), picks_buffer, out, np.int32(37))
            break
        except cl.Error as error:
            if error.code != cl.status_code.OUT_OF_RESOURCES or group == 1:
                raise
            group //= 2
    assert_array_equal(download(queue, out), np.arange(2048) * 4096 + picks)


@isolated
def test_integer_division_by_zero_does_not_trap(queue):
    """Guarded off, it must not run; unguarded, it gives some value and harms no neighbour."""
    program = cl.Program(
        queue.context,
        """
        kernel void guarded(global const int *top, global const int *bottom, global int *out) {
            int at = get_global_id(0);
            if (bottom[at] != 0) out[at] = top[at] / bottom[at] * 100 + top[at] % bottom[at];
        }
        kernel void bare(global const int *top, global const int *bottom, global int *out) {
            int at = get_global_id(0);
            out[at] = top[at] / bottom[at] * 100 + top[at] % bottom[at];
        }""",
    ).build()
    top, bottom = random_ints(180, 0, 100000), np.arange(180, dtype=np.int32) * 3 % 7
    live = bottom != 0
    quotient, remainder = np.divmod(top[live], bottom[live])
    inputs = upload(queue, top), upload(queue, bottom)
    for name in "guarded", "bare":
        out = blank(queue, 180)
        cl.Kernel(program, name)(queue, (180,), (60,), *inputs, out)
        got = download(queue, out)
        assert_array_equal(got[live], quotient * 100 + remainder, name)
        if name == "guarded":
            assert_array_equal(got[~live], -1)


@isolated
def test_printf_of_narrow_and_wide_vectors(queue):
    """Vectors from 2 to 128 bytes reach printf whole, and so do the arguments after them."""
    kernel = build(
        queue,
        r"""
        kernel void k(global const long *in) {
            long16 v = vload16(0, in);
            printf("a %v2hhd %v3hd %d\n", convert_char2(v.s01), convert_short3(v.s234), 5);
            printf("b %.2v2hlf %.2v8hlf\n", convert_float2(v.sef) * 0.25f,
                   convert_float8(v.lo) * 0.5f);
            printf("c %v16ld %s\n", v * 10000000000L, "end");
        }""",
    )
    values = random_ints(16, -100, 100).astype(np.int64)
    with tempfile.TemporaryFile("w+", errors="replace") as printed:
        stdout = os.dup(1)
        os.dup2(printed.fileno(), 1)
        kernel(queue, (1,), (1,), upload(queue, values))
        queue.finish()
        ctypes.CDLL(None).fflush(None)
        os.dup2(stdout, 1)
        printed.seek(0)
        got = printed.read().splitlines()

    def commas(form, numbers):
        return ",".join(form % n for n in numbers)

    want = [
        f"a {commas('%d', values[:2])} {commas('%d', values[2:5])} 5",
        f"b {commas('%.2f', values[14:] / 4)} {commas('%.2f', values[:8] / 2)}",
        f"c {commas('%d', values * 10**10)} end",
    ]
    assert got == want, f"printed {got}, expected {want}"


@isolated
def test_global_offset_changes_between_launches(queue):
    """Code made for a launch with no offset must not be reused for one that has an offset."""
    kernel = build(
        queue,
        """
        kernel void k(global int *out) {
            size_t x = get_group_id(0) * get_local_size(0) + get_local_id(0);
            size_t y = get_group_id(1) * get_local_size(1) + get_local_id(1);
            int4 seen = (int4)((int)get_global_id(0), (int)get_global_id(1),
                               (int)get_global_offset(0), (int)get_global_offset(1));
            vstore4(seen, y * get_global_size(0) + x, out);
        }""",
    )
    for offset in None, (0, 0), (13, 0), (0, 5), (1000003, 70001), None:
        out = blank(queue, 4 * 16 * 6)
        kernel(queue, (16, 6), (8, 3), out, global_offset=offset)
        dx, dy = offset or (0, 0)
        want = [[x + dx, y + dy, dx, dy] for y in range(6) for x in range(16)]
        assert_array_equal(download(queue, out).reshape(-1, 4), want, f"offset {offset}")


if __name__ == "__main__":
    run_case(sys.argv[1])
