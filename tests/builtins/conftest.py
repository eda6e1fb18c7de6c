"""Evaluates many expressions in one kernel, and compares them with values worked out in Python."""

import numpy as np
import pyopencl as cl
import pytest

C_NAMES = {
    **{"int8": "char", "int16": "short", "int32": "int", "int64": "long"},
    **{"uint8": "uchar", "uint16": "ushort", "uint32": "uint", "uint64": "ulong"},
    **{"float16": "half", "float32": "float", "float64": "double"},
}


@pytest.fixture
def c_name():
    return lambda dtype: C_NAMES[np.dtype(dtype).name]


@pytest.fixture
def run(queue):
    """Launch the kernel `k` on copies of some arrays, and return what they hold afterwards."""

    def run(source, size, local, *arrays, options="-cl-std=CL3.0", **launch):
        kernel = cl.Program(queue.context, source).build(options).k
        flags = cl.mem_flags.COPY_HOST_PTR
        buffers = [cl.Buffer(queue.context, flags, hostbuf=array) for array in arrays]
        kernel(queue, size, local, *buffers, **launch)
        results = [np.empty_like(array) for array in arrays]
        for result, buffer in zip(results, buffers, strict=True):
            cl.enqueue_copy(queue, result, buffer)
        return results

    return run


@pytest.fixture
def check(run, c_name):
    """Each work-item gets `width` elements of every input, in a variable of that input's name.

    `expected` maps expressions to arrays, whose masked elements are not compared. In an
    expression, `#` stands for the width. Results are stored only where `when` holds.
    """

    def check(inputs, expected, width=1, local=None, when="true"):
        n = "" if width == 1 else str(width)
        load = "vload#(i, {})" if n else "{}[i]"
        store = "vstore#({1}, i, {0})" if n else "{0}[i] = {1}"
        parameters = [f"global {c_name(a.dtype)} *in_{name}" for name, a in inputs.items()]
        lines = [f"{c_name(a.dtype)}# {v} = {load.format('in_' + v)};" for v, a in inputs.items()]
        lines.append(f"if ({when}) {{")
        count = len(next(iter(inputs.values())))
        for row, (expression, values) in enumerate(expected.items()):
            place = f"((global {c_name(values.dtype)} *)(out + {row * count}))"
            lines.append(store.format(place, expression) + ";")
        body = "\n".join(lines).replace("#", n)
        source = f"""kernel void k({", ".join(parameters)}, global ulong *out) {{
            size_t i = get_global_id(0);\n{body}\n}}}}"""
        out = np.zeros((len(expected), count), np.uint64)
        *_, out = run(source, (count // width,), local and (local,), *inputs.values(), out)
        for row, (expression, values) in zip(out, expected.items(), strict=True):
            got, wanted = row.view(values.dtype)[:count], np.ma.getdata(values)
            bits = f"u{values.itemsize}"
            same = (got.view(bits) == wanted.view(bits)) | ((got != got) & (wanted != wanted))
            for i in np.flatnonzero(~same & ~np.ma.getmaskarray(values))[:1]:
                given = {name: array[i] for name, array in inputs.items()}
                pytest.fail(f"{expression} at {i} of {given} is {got[i]!r}, not {wanted[i]!r}")

    return check


@pytest.fixture
def samples():
    """`samples(dtype)` gives 960 shuffled values: edge cases, then random bits of any magnitude."""
    random = np.random.default_rng(7)

    def samples(dtype):
        dtype = np.dtype(dtype)
        values = np.frombuffer(random.bytes(960 * dtype.itemsize), dtype).copy()
        powers = [s * 2**p + d for p in range(65) for s in (1, -1) for d in (-1, 0, 1)]
        if dtype.kind == "f":
            info = np.finfo(dtype)
            edges = [0.0, -0.0, np.inf, -np.inf, np.nan, info.max, info.min, info.tiny, 65520]
            edges += [info.smallest_subnormal, 1 + 2**-11 + 2**-40, 2**-25, *np.arange(-4, 4, 0.25)]
            edges += [
                *map(float, powers),
                *(random.normal(size=300) * 10 ** random.uniform(-8, 8, 300)),
            ]
            with np.errstate(over="ignore"):
                edges = np.array(edges, np.float64).astype(dtype)
        else:
            info = np.iinfo(dtype)
            values[-300:] >>= random.integers(0, info.bits, 300).astype(dtype)
            edges = [info.min, info.max, 0] * 60 + [p for p in powers if info.min <= p <= info.max]
        values[: len(edges)] = edges
        return random.permutation(values)

    return samples
