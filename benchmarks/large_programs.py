#!/usr/bin/env python3
"""Time CLBlast's matrix product and a generated kernel of 20,000 lines, builds included.

Only the first round finds the caches empty. It needs CLBlast's shared library.
"""

from __future__ import annotations

import ctypes
import random
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl
from overheads import compare, seconds
from platforms import Record, open_device, serve

LINES = 20_000
VARIABLES = 16
ROW_MAJOR, AS_IT_IS = 101, 111


def generated_source() -> str:
    """Mostly arithmetic, with a branch, a loop or a maths function every few lines."""
    rng = random.Random(1)
    forms = {
        "{0} = {1} * {n}.5f + {2} - {3};": 90,
        "if ({0} > {1}) {2} = in[i + {n}] * {3};": 6,
        "{0} += exp({1});": 3,
        "for (int j = 0; j < n; j++) {0} = {0} * {1} + in[i + j];": 1,
    }
    names = [f"v{number}" for number in range(VARIABLES)]
    lines = [f"float {name} = in[i + {number}];" for number, name in enumerate(names)]
    for form in rng.choices(list(forms), list(forms.values()), k=LINES):
        lines.append(form.format(*rng.choices(names, k=4), n=rng.randrange(100)))
    head = "kernel void k(global const float *in, global float *out, int n) {"
    return "\n".join(
        [head, "int i = get_global_id(0);", *lines, f"out[i] = {'+'.join(names)};", "}"]
    )


def time_gemm(context: Any, queue: Any, n: int) -> tuple[float, float]:
    """Seconds for the first product, and for a later one."""
    matrix = np.random.default_rng(1).random((n, n), np.float32)
    a, b, c = (cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=matrix) for _ in range(3))
    size, handle, sgemm = (
        ctypes.c_size_t,
        ctypes.c_void_p,
        ctypes.CDLL("libclblast.so.1").CLBlastSgemm,
    )
    a_at, b_at, c_at = ((handle(each.int_ptr), size(0), size(n)) for each in (a, b, c))
    one, zero, on = ctypes.c_float(1), ctypes.c_float(0), ctypes.byref(handle(queue.int_ptr))

    def product() -> None:
        sizes = size(n), size(n), size(n)
        if sgemm(ROW_MAJOR, AS_IT_IS, AS_IT_IS, *sizes, one, *a_at, *b_at, zero, *c_at, on, None):
            raise RuntimeError("CLBlast failed")
        queue.finish()

    start = time.perf_counter()
    product()
    first = time.perf_counter() - start
    while time.perf_counter() < start + first + 1.5:
        product()
    later, got = seconds(product, 15), np.empty_like(matrix)
    cl.enqueue_copy(queue, got, c)
    np.testing.assert_allclose(got, matrix @ matrix, rtol=1e-4)
    return first, later


def measure(job: Record) -> Record:
    context, queue = open_device(job)
    values = {}
    for n in (256, 1024):
        first, later = time_gemm(context, queue, n)
        values.setdefault("gemm: build and first result, s", first)
        values[f"gemm {n}, GFLOP/s"] = 2 * n**3 / later / 1e9
    source, buffers = generated_source(), [cl.Buffer(context, 0, 8192) for _ in range(2)]
    start = time.perf_counter()
    cl.Kernel(cl.Program(context, source).build(), "k")(queue, (1024,), None, *buffers, np.int32(3))
    queue.finish()
    values["20,000 lines: build and result, s"] = time.perf_counter() - start
    return {"status": "ok", "values": values}


if __name__ == "__main__":
    if sys.argv[1:2] == ["--job"]:
        serve(measure)
    else:
        sys.exit(compare(Path(__file__), __doc__, default_rounds=1))
