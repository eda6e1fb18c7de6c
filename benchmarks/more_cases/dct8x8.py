"""Discrete cosine transform of each 8x8 block of 16-bit samples."""

import numpy as np
from harness import Bench

SOURCE = """
__kernel void dct(__global const short *samples, __global float *coeffs, __constant float *basis,
                  __local float *block, __local float *partial, const uint width)
{
    uint r = get_local_id(0), c = get_local_id(1);
    uint index = get_global_id(0) * width + get_global_id(1);
    block[r * 8 + c] = samples[index];
    barrier(CLK_LOCAL_MEM_FENCE);
    float acc = 0.0f;
    for (uint k = 0; k < 8; k++)
        acc += basis[r * 8 + k] * block[k * 8 + c];
    partial[r * 8 + c] = acc;
    barrier(CLK_LOCAL_MEM_FENCE);
    acc = 0.0f;
    for (uint k = 0; k < 8; k++)
        acc += partial[r * 8 + k] * basis[c * 8 + k];
    coeffs[index] = acc;
}
"""


def setup(b: Bench) -> None:
    n = b.pick(1000, 4400)
    samples, out = b.integers((n, n), -128, 128, np.int16), b.output((n // 8, 8, n // 8, 8))
    basis = np.cos(np.outer(np.arange(8), np.arange(8) + 0.5) * np.pi / 8) / 2
    basis[0] /= np.sqrt(2)
    table, tiles = b.input(basis.astype(np.float32)), (b.local(256), b.local(256))
    b.launch("dct", (n, n), (8, 8), b.input(samples), out, table, *tiles, n)
    at = b.sample(n // 8, 8)
    blocks = samples.reshape(out.shape)[at]
    b.expect(out, lambda: np.einsum("ri,aibj,cj->arbc", basis, blocks, basis), at=at, atol=1e-3)
