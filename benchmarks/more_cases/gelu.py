"""Elementwise gated GELU activation in its tanh form."""

import numpy as np
from harness import Bench

SOURCE = """
__kernel void gated_gelu(__global float *out, __global const float *x,
                         __global const float *gate, long n)
{
    int lid = get_local_id(0);
    int gsize = get_global_size(0);
    int start = get_local_size(0) * get_group_id(0);
    for (long i = start + lid; i < n; i += gsize) {
        float v = x[i];
        out[i] = gate[i] * 0.5f * v * (1.0f + tanh(0.7978846f * (v + 0.044715f * v * v * v)));
    }
}
"""


def setup(b: Bench) -> None:
    n = b.pick(2_000_000, 40_000_000)
    x, gate, out = b.uniform(n, -4, 4), b.uniform(n), b.output(n)
    b.launch("gated_gelu", 256 * 128, 128, out, b.input(x), b.input(gate), np.int64(n))
    at = b.sample(n, 20_000)
    v = x[at].astype(float)
    gelu = v / 2 * (1 + np.tanh(0.7978846 * (v + 0.044715 * v**3)))
    b.expect(out, lambda: gate[at] * gelu, at=at, atol=5e-6)
