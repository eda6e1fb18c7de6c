"""Hot code reads small tables from registers, and stores local arrays as they are used."""

import ctypes
import mmap

import numpy as np
import pyopencl as cl
import pytest
from numpy.testing import assert_array_equal

from lanewise.compiler.cpu.code import CpuTarget
from lanewise.compiler.cpu.explain import explain
from lanewise.compiler.facts import Facts
from lanewise.compiler.frontends import opencl_c

RANDOM = np.random.default_rng(8)
AVX512 = CpuTarget("x86_64-unknown-linux-gnu", "", "+avx2,+avx512f,+avx512bw,+fma")
TYPES = {"uchar": np.uint8, "short": np.int16, "float": np.float32, "long": np.int64}


@pytest.fixture
def launch(queue, monkeypatch):
    """Runs a kernel's specialised form on arrays, and returns the last."""
    monkeypatch.setenv("LANEWISE_SPECIALISE", "always")

    def run(kernel, size, group, *arrays, first=()):
        buffers = [cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=a) for a in arrays]
        kernel(queue, size, group, *first, *buffers)
        cl.enqueue_copy(queue, arrays[-1], buffers[-1])
        return arrays[-1]

    return run


def remarks_on(source, **facts):
    program, _ = opencl_c.build(source.encode())
    known = Facts(True, True, 31, True, **facts)
    return "\n".join(remark.text for remark in explain(program, "k", known, AVX512))


@pytest.mark.parametrize("type", TYPES)
def test_a_buffer_is_a_table_only_while_it_is_small(queue, launch, type):
    source = f"""kernel void k(global {type} *table, global int *at, global {type} *out) {{
        int i = get_global_id(0);
        out[i] = at[i] < 0 ? 7 : (table + 1)[at[i]];
    }}"""
    kernel, dtype = cl.Program(queue.context, source).build().k, np.dtype(TYPES[type])
    for size in (24, 72, 256, 264):
        table = RANDOM.integers(0, 250, size // dtype.itemsize).astype(dtype)
        at = RANDOM.integers(-1, len(table) - 1, 1000, np.int32)
        out = launch(kernel, at.shape, None, table, at, np.zeros(1000, dtype))
        assert_array_equal(out, np.where(at < 0, 7, table[at + 1]))
    assert "a small table" in remarks_on(source, small_buffers=((0, 256),))
    assert "a small table" not in remarks_on(source)


def test_a_program_s_own_constants_are_tables(queue, launch):
    source = """constant char letters[] = "abcdefghijklmnopqrstuvwxyz";
    kernel void k(global int *at, global int *out) {
        out[get_global_id(0)] = letters[at[get_global_id(0)]];
    }"""
    at = RANDOM.integers(0, 26, 1000, np.int32)
    out = launch(cl.Program(queue.context, source).build().k, at.shape, None, at, at.copy())
    assert_array_equal(out, at + ord("a"))
    assert "a small table" in remarks_on(source)


ROW_SUMS = """kernel void k(global int *in, global int *out) {
    local int tile[16][17];
    int i = get_local_id(0);
    for (int row = 0; row < 16; row++)
        tile[row][i] = in[16 * row + i];
    for (int k = 1; k < 16; k++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int sum = tile[k][k];
        for (int j = 0; j < k; j++)
            sum ^= tile[i][j] + tile[15 - i][k - 1];
        out[16 * k + i] = sum + EXTRA;
    }
}"""


@pytest.mark.parametrize("is_flat", [False, True])
def test_a_local_array_is_transposed_unless_an_index_may_cross_rows(queue, launch, is_flat):
    source = ROW_SUMS.replace("EXTRA", "((local int *)tile)[in[i] % 2 * 18]" if is_flat else "0")
    tile = RANDOM.integers(0, 1000, (16, 16), np.int32)
    out = launch(
        cl.Program(queue.context, source).build().k, (16,), (16,), tile, np.zeros_like(tile)
    )
    for k in range(1, 16):
        expected = tile[k, k] ^ np.bitwise_xor.reduce(tile[:, :k] + tile[::-1, k - 1 : k], axis=1)
        extra = tile.diagonal()[tile[0] % 2] * is_flat
        assert_array_equal(out[k], expected + extra)
    assert ("load: contiguous, backwards" in remarks_on(source, local_size=(16, 1, 1))) != is_flat


@pytest.mark.parametrize(
    ("type", "count"), [("uchar", 1), ("uchar", 3), ("uchar", 4), ("short", 2)]
)
def test_records_within_a_word_are_gathered_without_leaving_their_pages(queue, launch, type, count):
    fields = "+".join(f"{n + 1} * p[{n}]" for n in range(count))
    source = f"""kernel void k(global {type} *data, global int *at, global int *out) {{
        global {type} *p = data + at[get_global_id(0)];
        out[get_global_id(0)] = {fields};
    }}"""
    pages = mmap.mmap(-1, 3 * mmap.PAGESIZE)
    data = np.frombuffer(pages, np.uint8)[mmap.PAGESIZE : -mmap.PAGESIZE].view(TYPES[type])
    data[:] = RANDOM.integers(0, 256, len(data))
    for side in (-mmap.PAGESIZE, mmap.PAGESIZE):
        assert not ctypes.CDLL(None).mprotect(ctypes.c_void_p(data.ctypes.data + side), 1, 0)
    at = np.r_[0:100, len(data) - count : len(data) - 100 : -1].astype(np.int32)
    wrapped = cl.Buffer(queue.context, cl.mem_flags.USE_HOST_PTR, hostbuf=data)
    kernel = cl.Program(queue.context, source).build().k
    out = launch(kernel, at.shape, None, at, at.copy(), first=[wrapped])
    assert_array_equal(out, sum((n + 1) * data[at + n].astype(int) for n in range(count)))
