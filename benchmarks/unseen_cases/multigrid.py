"""One multigrid V-cycle for the 3D Poisson equation on a cell-centred grid."""

import numpy as np
from harness import Array, Bench, Host

SOURCE = """
/* n^3 cells inside one layer of ghost cells that stay zero */
#define IDX(i, j, k, n) ((((k) * ((n) + 2)) + (j)) * ((n) + 2) + (i))

inline float neighbours(__global const float *u, int c, int n)
{
    const int sy = n + 2, sz = sy * sy;
    return u[c - 1] + u[c + 1] + u[c - sy] + u[c + sy] + u[c - sz] + u[c + sz];
}

__kernel void relax(__global float *u, __global const float *f, int n, float h2, int colour)
{
    int j = get_global_id(1) + 1, k = get_global_id(2) + 1;
    int i = 2 * get_global_id(0) + 1 + ((j + k + colour) & 1);
    if (i > n || j > n || k > n) return;
    int c = IDX(i, j, k, n);
    u[c] = (neighbours(u, c, n) + h2 * f[c]) * (1.0f / 6.0f);
}

__kernel void restrict_residual(__global const float *u, __global const float *f,
                                __global float *coarse_f, int nc, float h2)
{
    int i = get_global_id(0) + 1, j = get_global_id(1) + 1, k = get_global_id(2) + 1;
    if (i > nc || j > nc || k > nc) return;
    float sum = 0.0f;
    for (int dk = -1; dk <= 0; dk++)
        for (int dj = -1; dj <= 0; dj++)
            for (int di = -1; di <= 0; di++) {
                int c = IDX(2 * i + di, 2 * j + dj, 2 * k + dk, 2 * nc);
                sum += f[c] + (neighbours(u, c, 2 * nc) - 6.0f * u[c]) / h2;
            }
    coarse_f[IDX(i, j, k, nc)] = 0.125f * sum;
}

__kernel void prolong(__global float *u, __global const float *coarse_u, int n)
{
    int i = get_global_id(0) + 1, j = get_global_id(1) + 1, k = get_global_id(2) + 1;
    if (i > n || j > n || k > n) return;
    u[IDX(i, j, k, n)] += coarse_u[IDX((i + 1) / 2, (j + 1) / 2, (k + 1) / 2, n / 2)];
}
"""

COARSEST = 10
COLOURS = (0, 1, 0, 1)


def neighbours(u: Host) -> Host:
    p, c = np.pad(u, 1), slice(1, -1)
    total: Host = p[:-2, c, c] + p[2:, c, c] + p[c, :-2, c] + p[c, 2:, c]
    total += p[c, c, :-2] + p[c, c, 2:]
    return total


def v_cycle(f: Host, h2: float) -> Host:
    n, u = len(f), np.zeros(f.shape)
    parity = sum(np.ogrid[:n, :n, :n]) % 2

    def smooth() -> None:
        for colour in COLOURS:
            np.copyto(u, (neighbours(u) + h2 * f) / 6, where=parity == colour)

    smooth()
    if n > COARSEST:
        residual = (f + (neighbours(u) - 6 * u) / h2).reshape((n // 2, 2) * 3)
        u += v_cycle(residual.mean((1, 3, 5)), 4 * h2).repeat(2, 0).repeat(2, 1).repeat(2, 2)
    smooth()
    return u


def setup(b: Bench) -> None:
    group = (16, 4, 2)

    def cycle(f: Array, n: int, h2: float) -> Array:
        u, nc = b.inout(np.zeros(f.shape, np.float32)), n // 2
        for colour in COLOURS:
            b.launch("relax", (nc, n, n), group, u, f, n, h2, colour)
        if n > COARSEST:
            coarse = b.inout(np.zeros((nc + 2,) * 3, np.float32))
            b.launch("restrict_residual", (nc, nc, nc), group, u, f, coarse, nc, h2)
            b.launch("prolong", (n, n, n), group, u, cycle(coarse, nc, 4 * h2), n)
        for colour in COLOURS:
            b.launch("relax", (nc, n, n), group, u, f, n, h2, colour)
        return u

    size = b.pick(64, 160)
    rhs = b.uniform((size,) * 3)
    result = cycle(b.input(np.pad(rhs, 1)), size, 1.0)
    b.expect(result, lambda: np.pad(v_cycle(rhs, 1.0), 1), atol=5e-5)
