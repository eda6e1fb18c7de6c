"""Changes to a hot kernel's range, loops and atomics, which are made only where they are safe."""

import numpy as np
import pyopencl as cl
import pytest
from numpy.testing import assert_array_equal

from lanewise.compiler.cpu.explain import explain
from lanewise.compiler.cpu.targets import host_target
from lanewise.compiler.facts import SMALL_BYTES, Facts
from lanewise.compiler.frontends import opencl_c

N = 5003
IDS = np.arange(N)
DATA = np.random.default_rng(5).integers(-1000, 1000, 4 * N, np.int32)


@pytest.fixture
def run(queue, monkeypatch):
    """Runs a body's specialised form on DATA as `in`. Returns `out`, and what `explain` says."""
    monkeypatch.setenv("LANEWISE_SPECIALISE", "always")

    def launch(body, size, out, type="int"):
        source = f"""kernel void k(global const int *in, global {type} *out) {{
            int id = get_global_id(0), size = get_global_size(0);
            {body}
        }}"""
        kernel = cl.Kernel(cl.Program(queue.context, source).build(), "k")
        flags = cl.mem_flags.COPY_HOST_PTR
        buffers = [cl.Buffer(queue.context, flags, hostbuf=array) for array in (DATA, out)]
        kernel(queue, (size,), None, *buffers)
        cl.enqueue_copy(queue, out, buffers[1])
        facts = Facts(True, True, 31, True, global_size=(size, 1, 1), separate=(0, 1))
        facts = facts._replace(small_buffers=((1, SMALL_BYTES),) * (out.nbytes <= SMALL_BYTES))
        remarks = explain(opencl_c.build(source.encode())[0], "k", facts, host_target())
        return out, "\n".join(remark.text for remark in remarks)

    return launch


@pytest.mark.parametrize("length", [30, 32, 100])
def test_a_range_is_folded_into_the_rows_that_its_id_is_divided_into(run, length):
    body = f"""int x = id % {length}, y = id % {7 * length} / {length}, z = id / {7 * length};
        out[id] = in[x] + 3 * in[y] + 5 * in[z] + id % 3 * (id > 4000);"""
    out, said = run(body, N, np.zeros(N + 200, np.int32))
    z, y, x = np.unravel_index(IDS, (N, 7, length))
    assert_array_equal(out[:N], DATA[x] + 3 * DATA[y] + 5 * DATA[z] + IDS % 3 * (IDS > 4000))
    assert not out[N:].any()
    assert f"a range of {length} by {-(-N // length)}" in said


def test_a_striding_loop_becomes_the_range(run):
    body = f"for (int i = id; i <= {N - 1}; i += size) out[2 * i] += in[i], out[2 * i + 1] = i;"
    out, said = run(body, 256, np.ones((N + 256, 2), np.int32))
    assert_array_equal(out[:N].T, [DATA[:N] + 1, IDS])
    assert (out[N:] == 1).all()
    assert f"a range of {N} by 1" in said


def running_sums(values):
    return np.pad(values, (0, -N % 256)).reshape(-1, 256).cumsum(0).ravel()[:N]


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("out[i + size] = out[i] + in[i]", np.r_[[0] * 256, running_sums(DATA[:N])]),
        (
            "out[i + size] = *(global int *)((ulong)out + 4 * i) + in[i]",
            np.r_[[0] * 256, running_sums(DATA[:N])],
        ),
        ("out[i % size] += in[i]", np.bincount(IDS % 256, DATA[:N])),
        ("out[id] += in[i]", np.bincount(IDS % 256, DATA[:N])),
        ("{ if (in[i] > 900) break; out[i] = 1; }", running_sums(DATA[:N] > 900) == 0),
    ],
)
def test_a_striding_loop_stays_if_its_iterations_depend_on_each_other(run, statement, expected):
    body = f"for (int i = id; i < {N}; i += size) {statement};"
    out, said = run(body, 256, np.zeros(len(expected), np.int32))
    assert_array_equal(out, expected)
    assert "a range of" not in said


@pytest.mark.parametrize(
    ("function", "type", "reference"),
    [
        ("atomic_add", "int", np.add),
        ("atomic_sub", "int", np.subtract),
        ("atomic_min", "int", np.minimum),
        ("atomic_max", "uint", np.maximum),
        ("atomic_and", "int", np.bitwise_and),
        ("atom_xor", "long", np.bitwise_xor),
        ("atom_max", "long", np.maximum),
    ],
)
def test_tallied_updates_all_arrive(run, function, type, reference):
    """The last bin is in part of a line."""
    bins = (DATA[: 4 * N] + 1000) * 3 + IDS.repeat(4) % 2
    dtype = {"int": np.int32, "uint": np.uint32, "long": np.int64}[type]
    expected = np.full(bins.max() + 1, 77, dtype)
    body = f"{function}(out + (in[id] + 1000) * 3 + id / 4 % 2, ({type})(id - 9000));"
    out, said = run(body, 4 * N, expected.copy(), type)
    reference.at(expected, bins, (np.arange(4 * N) - 9000).astype(dtype))
    assert_array_equal(out, expected)
    assert "tallies" in said


def test_updates_are_not_tallied_if_the_kernel_looks(run):
    body = "atomic_inc(out + 2 * id); out[2 * id + 1] = out[2 * id];"
    out, said = run(body, N, np.zeros(2 * N, np.int32))
    assert (out == 1).all()
    assert "tallies" not in said


@pytest.mark.parametrize(
    "loop",
    [
        "do { old = *p; } while (atomic_cmpxchg(q, as_int(old), as_int(old + x)) != as_int(old));",
        """int seen = *q, wanted;
        do { wanted = seen; old = as_float(seen); seen = atomic_cmpxchg(q, wanted, as_int(x + old));
        } while (seen != wanted);""",
    ],
)
def test_adding_by_compare_and_swap_leaves_a_kernel_vectorised(run, loop):
    body = f"""volatile global float *p = out + (in[id] & 7);
        volatile global int *q = (volatile global int *)p;
        float old, x = 1;
        {loop}
        out[8 + id] = old;"""
    out, said = run(body, N, np.zeros(8 + N, np.float32), "float")
    bins = DATA[:N] & 7
    assert_array_equal(out[:8], np.bincount(bins))
    for number in range(8):
        assert_array_equal(np.sort(out[8:][bins == number]), np.arange(out[number]))
    assert "may wait" not in said
