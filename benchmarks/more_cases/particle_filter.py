"""A particle filter tracking a disc: random motion, image likelihood, normalised weights."""

import numpy as np
from harness import Bench, Host

SOURCE = """
float next_uniform(uint *state)
{
    *state = *state * 1664525u + 1013904223u;
    return ((*state >> 8) + 1) * (1.0f / 16777216.0f);
}

__kernel void likelihood(__global float2 *pos, __global uint *seeds,
                         __global const uchar *frame, __global const int *disc, int points,
                         __global float *weight, __global float *partial, __local float *buf,
                         int n, int width, int height)
{
    int i = get_global_id(0), tid = get_local_id(0);
    float w = 0.0f;
    if (i < n) {
        uint state = seeds[i];
        float radius = sqrt(-2.0f * log(next_uniform(&state)));
        float angle = 2.0f * M_PI_F * next_uniform(&state);
        seeds[i] = state;
        float2 p = pos[i] + (float2)(1.0f + 5.0f * radius * cos(angle),
                                     -2.0f + 2.0f * radius * sin(angle));
        pos[i] = p;
        int cx = (int)round(p.x), cy = (int)round(p.y);
        float sum = 0.0f;
        for (int k = 0; k < points; k++) {
            int x = clamp(cx + disc[2 * k], 0, width - 1);
            int y = clamp(cy + disc[2 * k + 1], 0, height - 1);
            float v = frame[y * width + x];
            sum += ((v - 100.0f) * (v - 100.0f) - (v - 160.0f) * (v - 160.0f)) / 2000.0f;
        }
        w = exp(sum / points);
        weight[i] = w;
    }
    buf[tid] = w;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint s = get_local_size(0) / 2; s > 0; s >>= 1) {
        if (tid < s)
            buf[tid] += buf[tid + s];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (tid == 0)
        partial[get_group_id(0)] = buf[0];
}

__kernel void total(__global float *partial, int groups)
{
    if (get_global_id(0) == 0) {
        float sum = 0.0f;
        for (int g = 0; g < groups; g++)
            sum += partial[g];
        partial[0] = sum;
    }
}

__kernel void normalise(__global float *weight, __global const float *partial, int n)
{
    int i = get_global_id(0);
    if (i < n)
        weight[i] /= partial[0];
}
"""


def setup(b: Bench) -> None:
    n, side = b.pick(30_000, 480_000), 256
    frame = b.integers((side, side), 70, 130, np.uint8)
    frame[np.hypot(*(np.indices(frame.shape) - 128)) < 12] += 60
    disc = (np.argwhere(np.hypot(*(np.indices((9, 9)) - 4)) < 5) - 4).astype(np.int32)
    pos, seeds = b.uniform((n, 2), 90.0, 166.0), b.integers(n, 0, 2**32, np.uint32)
    groups = -(-n // 256)
    weight, partial = b.output(n), b.output(groups)
    model = b.inout(pos), b.inout(seeds), b.input(frame), b.input(disc), len(disc)
    b.launch("likelihood", n, 256, *model, weight, partial, b.local(1024), n, side, side)
    b.launch("total", 1, 1, partial, groups)
    b.launch("normalise", n, 256, weight, partial, n)

    def reference() -> Host:
        first = seeds * np.uint32(1664525) + np.uint32(1013904223)
        second = first * np.uint32(1664525) + np.uint32(1013904223)
        u, v = (((s >> 8) + 1) / 2**24 for s in (first, second))
        z = np.sqrt(-2 * np.log(u)) * np.exp(2j * np.pi * v)
        x = np.rint(pos[:, 0] + 1 + 5 * z.real).astype(int)
        y = np.rint(pos[:, 1] - 2 + 2 * z.imag).astype(int)
        score = ((frame - 100.0) ** 2 - (frame - 160.0) ** 2) / 2000
        w = np.exp(sum(score[y + dy, x + dx] for dx, dy in disc) / len(disc))
        return np.asarray(w / w.sum())

    b.expect(weight, reference, rtol=5e-4, atol=1e-12, outliers=1e-3)
