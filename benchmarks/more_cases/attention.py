"""Causal multi-head attention with a running softmax."""

import numpy as np
from harness import Bench, Host

SOURCE = """
#define D 32
__kernel void attend(__global const float *Q, __global const float *K, __global const float *V,
                     __global float *O, const int len, const float scale)
{
    const int i = get_global_id(0);
    const int base = get_global_id(1) * len * D;
    float q[D], acc[D];
    for (int d = 0; d < D; d++) {
        q[d] = Q[base + i * D + d] * scale;
        acc[d] = 0.0f;
    }
    float m = -INFINITY, l = 0.0f;
    for (int j = 0; j <= i; j++) {
        float s = 0.0f;
        for (int d = 0; d < D; d++)
            s += q[d] * K[base + j * D + d];
        float m_new = fmax(m, s);
        float keep = exp(m - m_new), p = exp(s - m_new);
        l = l * keep + p;
        for (int d = 0; d < D; d++)
            acc[d] = acc[d] * keep + p * V[base + j * D + d];
        m = m_new;
    }
    for (int d = 0; d < D; d++)
        O[base + i * D + d] = acc[d] / l;
}
"""


def setup(b: Bench) -> None:
    heads, length = b.pick((16, 256), (80, 512))
    q, k, v = (b.uniform((heads, length, 32), -2.0, 2.0) for _ in range(3))
    out, scale = b.output(q.shape), 1 / 32**0.5
    b.launch(
        "attend", (length, heads), (64, 1), b.input(q), b.input(k), b.input(v), out, length, scale
    )
    at = b.sample(heads, 3)

    def reference() -> Host:
        scores = q[at].astype(float) @ k[at].transpose(0, 2, 1) * scale
        weights = np.tril(np.exp(scores))
        return np.asarray(weights @ v[at] / weights.sum(2, keepdims=True))

    b.expect(out, reference, at=at, rtol=1e-4, atol=3e-5)
