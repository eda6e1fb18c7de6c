"""Softmax of each row of a matrix, one group per row."""

import numpy as np
from harness import Bench

SOURCE = """
__kernel void softmax(__global const float *logits, __global float *probs, uint cols,
                      __local float *scratch)
{
    const uint tid = get_local_id(0), threads = get_local_size(0);
    logits += get_group_id(0) * cols;
    probs += get_group_id(0) * cols;
    float top = -INFINITY;
    for (uint c = tid; c < cols; c += threads)
        top = fmax(top, logits[c]);
    scratch[tid] = top;
    for (uint s = threads / 2; s > 0; s /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (tid < s) scratch[tid] = fmax(scratch[tid], scratch[tid + s]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    top = scratch[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0.0f;
    for (uint c = tid; c < cols; c += threads)
        sum += probs[c] = exp(logits[c] - top);
    scratch[tid] = sum;
    for (uint s = threads / 2; s > 0; s /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (tid < s) scratch[tid] += scratch[tid + s];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint c = tid; c < cols; c += threads)
        probs[c] /= scratch[0];
}
"""


def setup(b: Bench) -> None:
    rows, cols = b.pick(2000, 40_000), 1000
    logits, out = b.uniform((rows, cols), -6, 6), b.output((rows, cols))
    b.launch("softmax", rows * 128, 128, b.input(logits), out, cols, b.local(128 * 4))
    at = b.sample(rows, 100)
    e = np.exp(logits[at].astype(float))
    b.expect(out, lambda: e / e.sum(1, keepdims=True), at=at, rtol=1e-5)
