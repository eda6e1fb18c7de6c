"""One step of chip temperature from a power map, through local tiles with halos."""

import numpy as np
from harness import Bench

SOURCE = """
#define BLOCK 16

__kernel void hotspot(global const float *temp, global const float *power, global float *result,
                      int n, float conduct, float cool, float ambient)
{
    local float tile[BLOCK + 2][BLOCK + 2];
    int tx = get_local_id(0), ty = get_local_id(1);
    int col = get_group_id(0) * BLOCK + tx, row = get_group_id(1) * BLOCK + ty;
    int index = row * n + col;
    tile[ty + 1][tx + 1] = temp[index];
    if (tx == 0) tile[ty + 1][0] = temp[col > 0 ? index - 1 : index];
    if (tx == BLOCK - 1) tile[ty + 1][BLOCK + 1] = temp[col < n - 1 ? index + 1 : index];
    if (ty == 0) tile[0][tx + 1] = temp[row > 0 ? index - n : index];
    if (ty == BLOCK - 1) tile[BLOCK + 1][tx + 1] = temp[row < n - 1 ? index + n : index];
    barrier(CLK_LOCAL_MEM_FENCE);
    float t = tile[ty + 1][tx + 1];
    float around = tile[ty][tx + 1] + tile[ty + 2][tx + 1] + tile[ty + 1][tx]
                 + tile[ty + 1][tx + 2];
    result[index] = t + power[index] + conduct * (around - 4.0f * t) + cool * (ambient - t);
}
"""


def setup(b: Bench) -> None:
    n = b.pick(1600, 6400)
    temp, power, out = b.uniform((n, n), 40, 90), b.uniform((n, n), 0, 1), b.output((n, n))
    b.launch("hotspot", (n, n), (16, 16), b.input(temp), b.input(power), out, n, 0.1, 0.01, 25.0)
    at, p = b.sample(n, 60), np.pad(temp, 1, "edge")
    t = temp[at].astype(float)
    around = p[at, 1:-1] + p[at + 2, 1:-1] + p[at + 1, :-2] + p[at + 1, 2:]
    change = power[at] + 0.1 * (around - 4 * t) + 0.01 * (25 - t)
    b.expect(out, lambda: t + change, at=at, rtol=2e-6)
