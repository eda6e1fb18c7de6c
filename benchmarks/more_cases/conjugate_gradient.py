"""Conjugate-gradient iterations of an implicit heat step in double, with scalars on the device."""

import numpy as np
from harness import Bench, Host

SOURCE = """
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
void group_sum(double value, __local double *tmp, __global double *partial)
{
    const size_t lid = get_local_id(0);
    tmp[lid] = value;
    for (size_t s = get_local_size(0) / 2; s > 0; s /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lid < s)
            tmp[lid] += tmp[lid + s];
    }
    if (lid == 0)
        partial[get_group_id(0)] = tmp[0];
}

__kernel void apply(__global const double *p, __global double *w, __global double *partial,
                    __local double *tmp, int nx, int ny)
{
    double pw = 0.0;
    for (int i = get_global_id(0); i < nx * ny; i += get_global_size(0)) {
        const int x = i % nx, y = i / nx;
        double v = 4.25 * p[i];
        if (x > 0) v -= p[i - 1];
        if (x < nx - 1) v -= p[i + 1];
        if (y > 0) v -= p[i - nx];
        if (y < ny - 1) v -= p[i + nx];
        w[i] = v;
        pw += v * p[i];
    }
    group_sum(pw, tmp, partial);
}

__kernel void finish(__global const double *partial, __global double *dots,
                     __local double *tmp, int slot)
{
    group_sum(partial[get_local_id(0)], tmp, dots + slot);
}

__kernel void advance(__global double *u, __global double *r, __global const double *p,
                      __global const double *w, __global const double *dots,
                      __global double *partial, __local double *tmp, int slot, int n)
{
    const double alpha = dots[slot] / dots[slot + 1];
    double rr = 0.0;
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) {
        u[i] += alpha * p[i];
        r[i] -= alpha * w[i];
        rr += r[i] * r[i];
    }
    group_sum(rr, tmp, partial);
}

__kernel void redirect(__global double *p, __global const double *r,
                       __global const double *dots, int slot, int n)
{
    const int i = get_global_id(0);
    if (i < n)
        p[i] = r[i] + dots[slot + 2] / dots[slot] * p[i];
}
"""


def setup(b: Bench) -> None:
    side, steps = b.pick(360, 1440), 6
    rhs, n = b.rng.random((side, side)), side * side
    d_u, d_r, d_p = b.inout(np.zeros_like(rhs)), b.inout(rhs), b.inout(rhs)
    d_w, partial, tmp = b.output(n, np.float64), b.output(128, np.float64), b.local(8 * 128)
    dots = b.inout(np.r_[(rhs * rhs).sum(), np.zeros(2 * steps)])
    for slot in range(0, 2 * steps, 2):
        b.launch("apply", 128 * 128, 128, d_p, d_w, partial, tmp, side, side)
        b.launch("finish", 128, 128, partial, dots, tmp, slot + 1)
        b.launch("advance", 128 * 128, 128, d_u, d_r, d_p, d_w, dots, partial, tmp, slot, n)
        b.launch("finish", 128, 128, partial, dots, tmp, slot + 2)
        b.launch("redirect", n, 128, d_p, d_r, dots, slot, n)

    def reference() -> Host:
        u, r, p = np.zeros_like(rhs), rhs, rhs
        for _ in range(steps):
            q, rr = np.pad(p, 1), (r * r).sum()
            w = 4.25 * p - q[1:-1, :-2] - q[1:-1, 2:] - q[:-2, 1:-1] - q[2:, 1:-1]
            alpha = rr / (p * w).sum()
            u, r = u + alpha * p, r - alpha * w
            p = r + (r * r).sum() / rr * p
        return u

    b.expect(d_u, reference, rtol=1e-9, atol=1e-10)
