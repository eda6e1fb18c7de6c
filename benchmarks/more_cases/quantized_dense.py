"""A dense layer whose weights are blocks of 32 bytes with a half-float scale."""

import numpy as np
from harness import Bench

SOURCE = """
__kernel void dense_q8(__global const char *weights, __global const half *scales,
                       __global const float *x, __global float *y, uint blocks)
{
    const size_t row = get_global_id(0), token = get_global_id(1);
    x += token * blocks * 32;
    float8 acc = (float8)(0.0f);
    for (uint k = 0; k < blocks; ++k) {
        const size_t block = row * blocks + k;
        float8 part = (float8)(0.0f);
        for (uint j = 0; j < 4; ++j)
            part += convert_float8(vload8(block * 4 + j, weights)) * vload8(k * 4 + j, x);
        acc += part * vload_half(block, scales);
    }
    const float4 sum = acc.lo + acc.hi;
    y[token * get_global_size(0) + row] = sum.s0 + sum.s1 + sum.s2 + sum.s3;
}
"""


def setup(b: Bench) -> None:
    rows, blocks, tokens = b.pick((2048, 64, 6), (8192, 128, 16))
    weights = b.integers((rows, blocks, 32), -127, 128, np.int8)
    scales = b.uniform((rows, blocks, 1), 0.001, 0.01).astype(np.float16)
    x, out = b.uniform((tokens, blocks * 32)), b.output((tokens, rows))
    b.launch("dense_q8", (rows, tokens), (64, 1), *map(b.input, (weights, scales, x)), out, blocks)
    at = b.sample(rows, 100)
    full = (weights[at] * scales[at].astype(float)).reshape(len(at), -1)
    b.expect(out, lambda: x @ full.T, at=(slice(None), at), atol=5e-4)
