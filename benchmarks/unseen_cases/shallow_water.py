"""Finite-volume steps of a dam break in a walled basin, in double precision."""

import numpy as np
from harness import Bench, Host

SOURCE = """
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define GRAVITY 9.81

typedef struct { double h, hu, hv; } State;

inline State load_cell(__global const double *q, int i, int j, int nx, int ny)
{
    int cell = clamp(j, 0, ny - 1) * nx + clamp(i, 0, nx - 1);
    State s = {q[cell], q[nx * ny + cell], q[2 * nx * ny + cell]};
    if (i < 0 || i >= nx) s.hu = -s.hu;
    if (j < 0 || j >= ny) s.hv = -s.hv;
    return s;
}

inline State rusanov(State l, State r, double ex, double ey)
{
    double ul = (l.hu * ex + l.hv * ey) / l.h, ur = (r.hu * ex + r.hv * ey) / r.h;
    double a = fmax(fabs(ul) + sqrt(GRAVITY * l.h), fabs(ur) + sqrt(GRAVITY * r.h));
    double p = 0.5 * GRAVITY * (l.h * l.h + r.h * r.h);
    State f;
    f.h = 0.5 * (l.h * ul + r.h * ur - a * (r.h - l.h));
    f.hu = 0.5 * (l.hu * ul + r.hu * ur + p * ex - a * (r.hu - l.hu));
    f.hv = 0.5 * (l.hv * ul + r.hv * ur + p * ey - a * (r.hv - l.hv));
    return f;
}

__kernel void advance(__global const double *q, __global double *next, int nx, int ny, double dtdx)
{
    int i = get_global_id(0), j = get_global_id(1);
    if (i < nx && j < ny) {
        State c = load_cell(q, i, j, nx, ny);
        State w = rusanov(load_cell(q, i - 1, j, nx, ny), c, 1.0, 0.0);
        State e = rusanov(c, load_cell(q, i + 1, j, nx, ny), 1.0, 0.0);
        State s = rusanov(load_cell(q, i, j - 1, nx, ny), c, 0.0, 1.0);
        State n = rusanov(c, load_cell(q, i, j + 1, nx, ny), 0.0, 1.0);
        int cell = j * nx + i;
        next[cell] = c.h - dtdx * (e.h - w.h + n.h - s.h);
        next[nx * ny + cell] = c.hu - dtdx * (e.hu - w.hu + n.hu - s.hu);
        next[2 * nx * ny + cell] = c.hv - dtdx * (e.hv - w.hv + n.hv - s.hv);
    }
}
"""


def flux_difference(q: Host, normal: int) -> Host:
    """Net outflow along the last axis; `normal` is the momentum component along it."""
    p = np.pad(q, ((0, 0), (0, 0), (1, 1)), "edge")
    p[normal][:, [0, -1]] *= -1
    u = p[normal] / p[0]
    speed, f = np.abs(u) + np.sqrt(9.81 * p[0]), p * u
    f[normal] += 0.5 * 9.81 * p[0] ** 2
    a = np.maximum(speed[:, 1:], speed[:, :-1])
    return np.diff(0.5 * (f[..., 1:] + f[..., :-1] - a * np.diff(p)))


def setup(b: Bench) -> None:
    (nx, ny), steps, dtdx = b.pick((300, 200), (1200, 800)), 4, 0.05
    start = b.uniform((3, ny, nx), -0.1, 0.1).astype(float)
    start[0] += np.where(np.arange(nx) < nx // 3, 2.5, 1.0)
    src, dst = b.inout(start), b.output(start.shape, np.float64)
    for _ in range(steps):
        b.launch("advance", (nx, ny), (16, 16), src, dst, nx, ny, np.float64(dtdx))
        src, dst = dst, src

    def reference() -> Host:
        q = start
        for _ in range(steps):
            across = flux_difference(q.swapaxes(1, 2), 2).swapaxes(1, 2)
            q = q - dtdx * (flux_difference(q, 1) + across)
        return q

    b.expect(src, reference, atol=1e-12)
