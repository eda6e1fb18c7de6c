"""One D2Q9 stream-and-collide step on a periodic grid with obstacles."""

import numpy as np
from harness import Bench, Host

SOURCE = """
typedef struct { float speed[9]; } Cell;
__constant int CX[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
__constant int CY[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
__constant int BACK[9] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
__constant float W[9] = {4.f/9, 1.f/9, 1.f/9, 1.f/9, 1.f/9, 1.f/36, 1.f/36, 1.f/36, 1.f/36};

__kernel void timestep(__global const Cell *cells, __global Cell *next,
                       __global const uchar *solid, int nx, int ny, float omega)
{
    int x = get_global_id(0), y = get_global_id(1);
    float f[9], rho = 0, ux = 0, uy = 0;
    for (int k = 0; k < 9; k++) {
        f[k] = cells[(y - CY[k] + ny) % ny * nx + (x - CX[k] + nx) % nx].speed[k];
        rho += f[k];
        ux += CX[k] * f[k];
        uy += CY[k] * f[k];
    }
    if (solid[y * nx + x]) {
        for (int k = 0; k < 9; k++)
            next[y * nx + x].speed[k] = f[BACK[k]];
        return;
    }
    ux /= rho;
    uy /= rho;
    for (int k = 0; k < 9; k++) {
        float cu = 3 * (CX[k] * ux + CY[k] * uy);
        float eq = W[k] * rho * (1 + cu + 0.5f * cu * cu - 1.5f * (ux * ux + uy * uy));
        next[y * nx + x].speed[k] = f[k] + omega * (eq - f[k]);
    }
}
"""


def setup(b: Bench) -> None:
    n = b.pick(512, 2048)
    cells, solid = b.uniform((n, n, 9), 0.05, 0.15), b.uniform((n, n)) > 0.9
    out = b.output((n, n, 9))
    b.launch("timestep", (n, n), (64, 1), b.input(cells), out, b.input(solid), n, n, 1.5)
    at = b.sample(n, 30)

    def reference() -> Host:
        c = np.array([[0, 1, 0, -1, 0, 1, -1, -1, 1], [0, 0, 1, 0, -1, 1, 1, -1, -1]])
        rows, cols = (at[:, None, None] - c[1]) % n, (np.arange(n)[:, None] - c[0]) % n
        f = cells[rows, cols, np.arange(9)].astype(float)
        rho = f.sum(-1, keepdims=True)
        u = f @ c.T / rho
        cu, w = 3 * u @ c, np.array([16, 4, 4, 4, 4, 1, 1, 1, 1]) / 36
        eq = w * rho * (1 + cu + cu * cu / 2 - 1.5 * (u * u).sum(-1, keepdims=True))
        back = f[..., [0, 3, 4, 1, 2, 7, 8, 5, 6]]
        return np.asarray(np.where(solid[at, :, None], back, f + 1.5 * (eq - f)))

    b.expect(out, reference, at=at, atol=2e-6)
