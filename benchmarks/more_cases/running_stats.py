"""Mean, variance and range of consecutive chunks of doubles (Welford)."""

import numpy as np
from harness import Bench

SOURCE = """
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef struct { double mean, variance, low, high; } stats_t;

__kernel void chunk_stats(__global const double *data, __global stats_t *out, uint n, uint chunk)
{
    size_t begin = get_global_id(0) * chunk;
    size_t end = begin + chunk < n ? begin + chunk : n;
    if (begin >= end) return;
    stats_t s = {0.0, 0.0, DBL_MAX, -DBL_MAX};
    for (size_t i = begin; i < end; ++i) {
        double delta = data[i] - s.mean;
        s.mean += delta / (double)(i - begin + 1);
        s.variance += delta * (data[i] - s.mean);
        s.low = fmin(s.low, data[i]);
        s.high = fmax(s.high, data[i]);
    }
    s.variance /= end - begin;
    out[get_global_id(0)] = s;
}
"""


def setup(b: Bench) -> None:
    chunks, chunk = b.pick(6000, 100_000), 500
    data, out = b.rng.random((chunks, chunk)), b.output((chunks, 4), np.float64)
    b.launch("chunk_stats", chunks, 64, b.input(data), out, data.size, chunk)
    at = b.sample(chunks, 500)
    d = data[at]
    b.expect(out, lambda: np.c_[d.mean(1), d.var(1), d.min(1), d.max(1)], at=at, atol=1e-12)
