"""One training step of a wide perceptron layer: tiled forward sums, then a momentum update."""

import numpy as np
from harness import Bench, Host

SOURCE = """
#define TILE 16
__kernel void forward(__global const float *input, __global const float *weights,
                      __global float *partial, int hidden)
{
    __local float node[TILE];
    __local float prod[TILE][TILE];
    int tx = get_local_id(0), ty = get_local_id(1), by = get_group_id(1);
    int row = by * TILE + ty, col = get_global_id(0);
    if (tx == 0)
        node[ty] = input[row];
    barrier(CLK_LOCAL_MEM_FENCE);
    prod[ty][tx] = weights[row * hidden + col] * node[ty];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int span = 2; span <= TILE; span *= 2) {
        if (ty % span == 0)
            prod[ty][tx] += prod[ty + span / 2][tx];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (ty == 0)
        partial[by * hidden + col] = prod[0][tx];
}

__kernel void errors(__global const float *partial, __global const float *target,
                     __global float *delta, int blocks, int hidden)
{
    int j = get_global_id(0);
    float sum = 0.0f;
    for (int k = 0; k < blocks; k++)
        sum += partial[k * hidden + j];
    float o = 1.0f / (1.0f + exp(-sum));
    delta[j] = o * (1.0f - o) * (target[j] - o);
}

__kernel void adjust(__global const float *delta, __global const float *input,
                     __global float *weights, __global float *change, int hidden)
{
    int col = get_global_id(0), row = get_global_id(1);
    int index = row * hidden + col;
    float dw = 0.3f * delta[col] * input[row] + 0.5f * change[index];
    weights[index] += dw;
    change[index] = dw;
}
"""


def setup(b: Bench) -> None:
    n, hidden = b.pick((12_288, 64), (98_304, 128))
    x, target = b.uniform(n), b.uniform(hidden, 0.0, 1.0)
    weights, change = (b.uniform((n, hidden), -(n**-0.5), n**-0.5) for _ in range(2))
    d_x, d_w = b.input(x), b.inout(weights)
    partial, delta = b.output((n // 16, hidden)), b.output(hidden)
    b.launch("forward", (hidden, n), (16, 16), d_x, d_w, partial, hidden)
    b.launch("errors", hidden, 32, partial, b.input(target), delta, n // 16, hidden)
    b.launch("adjust", (hidden, n), (16, 16), delta, d_x, d_w, b.inout(change), hidden)

    def reference() -> Host:
        o = 1 / (1 + np.exp(-x.astype(float) @ weights))
        return np.asarray(weights + 0.3 * np.outer(x, o * (1 - o) * (target - o)) + 0.5 * change)

    b.expect(d_w, reference, rtol=1e-4, atol=2e-6)
