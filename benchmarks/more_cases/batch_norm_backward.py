"""The backward pass of batch normalisation in NCHW: channel sums, then input gradients."""

import numpy as np
from harness import Bench, Host

SOURCE = """
#define WG 256
__kernel __attribute__((reqd_work_group_size(WG, 1, 1)))
void channel_sums(__global const float *restrict x, __global const float *restrict dy,
                  __global const float *mean, __global const float *inv_std,
                  __global float *dgamma, __global float *dbeta, int N, int C, int HW)
{
    __local float2 part[WG];
    const int c = get_group_id(0), lid = get_local_id(0);
    const float mu = mean[c];
    float2 acc = (float2)(0.0f);
    for (int n = 0; n < N; n++)
        for (int i = lid; i < HW; i += WG) {
            const int at = (n * C + c) * HW + i;
            acc.x = mad(dy[at], x[at] - mu, acc.x);
            acc.y += dy[at];
        }
    part[lid] = acc;
    for (int s = WG / 2; s > 0; s >>= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lid < s)
            part[lid] += part[lid + s];
    }
    if (lid == 0) {
        dgamma[c] = part[0].x * inv_std[c];
        dbeta[c] = part[0].y;
    }
}

__kernel void input_grad(__global const float *x, __global const float *dy,
                         __global const float *mean, __global const float *inv_std,
                         __global const float *dgamma, __global const float *dbeta,
                         __global const float *gamma, __global float *dx, int N, int C, int HW)
{
    const float inv_m = 1.0f / (N * HW);
    for (int i = get_global_id(0); i < N * C * HW; i += get_global_size(0)) {
        const int c = (i / HW) % C;
        const float xhat = (x[i] - mean[c]) * inv_std[c];
        dx[i] = gamma[c] * inv_std[c] * (dy[i] - (dbeta[c] + xhat * dgamma[c]) * inv_m);
    }
}
"""


def setup(b: Bench) -> None:
    n, c, hw = b.pick((16, 64, 28 * 28), (32, 128, 56 * 56))
    x, dy, gamma = b.uniform((n, c, hw), -1.0, 3.0), b.uniform((n, c, hw)), b.uniform(c, 0.5, 1.5)
    mean, inv_std = x.mean((0, 2)), 1 / x.std((0, 2))
    shared = [b.input(a) for a in (x, dy, mean, inv_std)] + [b.output(c), b.output(c)]
    dx = b.output(x.shape)
    b.launch("channel_sums", c * 256, 256, *shared, n, c, hw)
    b.launch("input_grad", min(x.size, 1024 * 256), 256, *shared, b.input(gamma), dx, n, c, hw)

    def reference() -> Host:
        xhat = (x.astype(float) - mean[:, None]) * inv_std[:, None]
        shift, slope = (a.mean((0, 2), float)[:, None] for a in (dy, dy * xhat))
        return np.asarray((gamma * inv_std)[:, None] * (dy - shift - xhat * slope))

    b.expect(dx, reference, rtol=1e-4, atol=1e-5)
