"""One AdamW optimizer step with the gradient clipped to a global norm."""

import numpy as np
from harness import Bench

SOURCE = """
#define BLOCK 256

float block_sum(float value, __local float *shared)
{
    const int tid = get_local_id(0);
    shared[tid] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int offset = BLOCK / 2; offset > 0; offset >>= 1) {
        if (tid < offset)
            shared[tid] += shared[tid + offset];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    return shared[0];
}

__kernel void sum_squares(__global const float4 *grad, __global float *partial, int n4)
{
    __local float shared[BLOCK];
    float acc = 0.0f;
    for (int i = get_global_id(0); i < n4; i += get_global_size(0))
        acc += dot(grad[i], grad[i]);
    acc = block_sum(acc, shared);
    if (get_local_id(0) == 0)
        partial[get_group_id(0)] = acc;
}

__kernel void clip_factor(__global const float *partial, int count, float max_norm,
                          __global float *factor)
{
    __local float shared[BLOCK];
    float acc = 0.0f;
    for (int i = get_local_id(0); i < count; i += BLOCK)
        acc += partial[i];
    acc = block_sum(acc, shared);
    if (get_local_id(0) == 0)
        *factor = fmin(1.0f, max_norm / (sqrt(acc) + 1e-6f));
}

__kernel void adamw(__global float *param, __global float *exp_avg, __global float *exp_avg_sq,
                    __global const float *grad, __global const float *factor, int n, float lr,
                    float beta1, float beta2, float bias1, float bias2, float eps, float decay)
{
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) {
        float g = grad[i] * factor[0];
        float m = beta1 * exp_avg[i] + (1.0f - beta1) * g;
        float v = beta2 * exp_avg_sq[i] + (1.0f - beta2) * g * g;
        exp_avg[i] = m;
        exp_avg_sq[i] = v;
        param[i] -= lr * ((m / bias1) / (sqrt(v / bias2) + eps) + decay * param[i]);
    }
}
"""


def setup(b: Bench) -> None:
    n, groups = b.pick((1_000_000, 128), (16_000_000, 1024))
    p, g, m, v = b.uniform(n), b.uniform(n), b.uniform(n, -0.1, 0.1), b.uniform(n, 0.001, 0.01)
    param, avg, avg_sq, grad = b.inout(p), b.inout(m), b.inout(v), b.input(g)
    partial, factor = b.output(groups), b.output(1)
    bias1, bias2 = 1 - 0.9**20, 1 - 0.99**20
    hyper = (0.01, 0.9, 0.99, bias1, bias2, 1e-8, 0.1)
    b.launch("sum_squares", groups * 256, 256, grad, partial, n // 4)
    b.launch("clip_factor", 256, 256, partial, groups, 200.0, factor)
    b.launch("adamw", 4 * groups * 256, 256, param, avg, avg_sq, grad, factor, n, *hyper)
    at = b.sample(n, 50_000)
    clipped = g[at] * min(1.0, 200 / np.sqrt(np.square(g).sum(dtype=float)))
    m1, v1 = 0.9 * m[at] + 0.1 * clipped, 0.99 * v[at] + 0.01 * clipped**2
    step = m1 / bias1 / (np.sqrt(v1 / bias2) + 1e-8) + 0.1 * p[at]
    b.expect(param, lambda: p[at] - 0.01 * step, at=at, atol=1e-6)
    b.expect(avg, lambda: m1, at=at, atol=2e-7)
    b.expect(avg_sq, lambda: v1, at=at, rtol=1e-5)
