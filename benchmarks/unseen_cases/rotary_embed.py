"""Rotary position embedding of transformer query heads stored in half precision."""

import numpy as np
from harness import Bench, Host

SOURCE = """
__kernel void rope(__global const half *src, __global const int *positions, __global half *dst,
                   const int head_dim, const int n_heads, const float freq_base)
{
    const int pair = get_global_id(0);
    const int head = get_global_id(1);
    const int token = get_global_id(2);
    const int half_dim = head_dim / 2;
    if (pair >= half_dim || head >= n_heads)
        return;

    const float theta = positions[token] * pow(freq_base, -2.0f * pair / head_dim);
    const float c = cos(theta);
    const float s = sin(theta);

    const size_t offset = ((size_t)token * n_heads + head) * head_dim + pair;
    const float x0 = vload_half(offset, src);
    const float x1 = vload_half(offset + half_dim, src);
    vstore_half(x0 * c - x1 * s, offset, dst);
    vstore_half(x0 * s + x1 * c, offset + half_dim, dst);
}
"""


def setup(b: Bench) -> None:
    tokens, heads, dim = b.pick(224, 3584), 32, 128
    x, positions = b.uniform((tokens, heads, dim)).astype(np.float16), b.integers(tokens, 0, 1024)
    out = b.output(x.shape, np.float16)
    args = (b.input(x), b.input(positions), out, dim, heads, 10000.0)
    b.launch("rope", (dim // 2, heads, tokens), (64, 4, 1), *args)
    at = b.sample(tokens, 60)

    def reference() -> Host:
        theta = positions[at, None, None] * 10000.0 ** (-np.arange(0, dim, 2) / dim)
        z = (x[at, :, : dim // 2].astype(float) + 1j * x[at, :, dim // 2 :]) * np.exp(1j * theta)
        return np.concatenate([z.real, z.imag], axis=2)

    b.expect(out, reference, at=at, atol=3e-3)
