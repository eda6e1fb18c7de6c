"""Finite-difference time-domain steps of a 2D electromagnetic field, three launches a step."""

import numpy as np
from harness import Bench, Host

SOURCE = """
typedef float DATA_TYPE;

__kernel void update_ey(__global DATA_TYPE *source, __global DATA_TYPE *ey,
                        __global DATA_TYPE *hz, int t, int nx, int ny)
{
    int j = get_global_id(0);
    int i = get_global_id(1);
    if (i < nx && j < ny) {
        if (i == 0)
            ey[j] = source[t];
        else
            ey[i * ny + j] -= 0.5f * (hz[i * ny + j] - hz[(i - 1) * ny + j]);
    }
}

__kernel void update_ex(__global DATA_TYPE *ex, __global DATA_TYPE *hz, int nx, int ny)
{
    int j = get_global_id(0);
    int i = get_global_id(1);
    if (i < nx && j < ny && j > 0)
        ex[i * ny + j] -= 0.5f * (hz[i * ny + j] - hz[i * ny + j - 1]);
}

__kernel void update_hz(__global DATA_TYPE *ex, __global DATA_TYPE *ey,
                        __global DATA_TYPE *hz, int nx, int ny)
{
    int j = get_global_id(0);
    int i = get_global_id(1);
    if (i < nx - 1 && j < ny - 1)
        hz[i * ny + j] -= 0.7f * (ex[i * ny + j + 1] - ex[i * ny + j] +
                                  ey[(i + 1) * ny + j] - ey[i * ny + j]);
}
"""


def setup(b: Bench) -> None:
    n, steps = b.pick(500, 2000), 6
    fields, source = b.uniform((3, n, n)), b.uniform(steps)
    d_ex, d_ey, d_hz = (b.inout(f) for f in fields)
    d_source = b.input(source)
    for t in range(steps):
        b.launch("update_ey", (n, n), (32, 8), d_source, d_ey, d_hz, t, n, n)
        b.launch("update_ex", (n, n), (32, 8), d_ex, d_hz, n, n)
        b.launch("update_hz", (n, n), (32, 8), d_ex, d_ey, d_hz, n, n)

    def reference() -> Host:
        ex, ey, hz = fields.astype(float)
        for value in source:
            ey[0] = value
            ey[1:] -= 0.5 * np.diff(hz, axis=0)
            ex[:, 1:] -= 0.5 * np.diff(hz, axis=1)
            hz[:-1, :-1] -= 0.7 * (np.diff(ex[:-1], axis=1) + np.diff(ey[:, :-1], axis=0))
        return np.asarray(hz)

    b.expect(d_hz, reference, rtol=1e-4, atol=1e-4)
