"""Lennard-Jones forces from neighbour lists, with a cut-off."""

import numpy as np
from harness import Bench, Host

SOURCE = """
__kernel void forces(__global float4 *force, __global const float4 *position,
                     __global const int *neighbours, const int listed, const float cutoff2,
                     const int atoms)
{
    uint idx = get_global_id(0);
    float4 mine = position[idx];
    float4 f = {0.0f, 0.0f, 0.0f, 0.0f};
    int j = 0;
    while (j < listed) {
        float4 other = position[neighbours[j * atoms + idx]];
        float dx = mine.x - other.x, dy = mine.y - other.y, dz = mine.z - other.z;
        float r2 = dx * dx + dy * dy + dz * dz;
        if (r2 < cutoff2) {
            float inv2 = 1.0f / r2, inv6 = inv2 * inv2 * inv2;
            float size = inv2 * inv6 * (48.0f * inv6 - 24.0f);
            f.x += dx * size;
            f.y += dy * size;
            f.z += dz * size;
        }
        j++;
    }
    force[idx] = f;
}
"""


def setup(b: Bench) -> None:
    side = b.pick(32, 88)
    n, grid = side**3, np.indices((side,) * 3).reshape(3, -1)
    position = b.uniform((n, 4), -0.1, 0.1)
    position[:, :3] += 1.1 * grid.T
    steps = [s for s in np.indices((5, 5, 5)).reshape(3, -1).T - 2 if 0 < s @ s <= 6]
    flat = [np.ravel_multi_index(grid + s[:, None], (side,) * 3, "wrap") for s in steps]
    lists, out = np.array(flat, np.int32), b.output((n, 4))
    b.launch("forces", n, 128, out, b.input(position), b.input(lists), len(steps), 6.25, n)
    at = b.sample(n, 2000)

    def reference() -> Host:
        d = (position[at].astype(float) - position[lists[:, at]]) * [1, 1, 1, 0]
        r2 = (d * d).sum(-1, keepdims=True)
        return np.asarray((d * (r2 < 6.25) * (48 / r2**7 - 24 / r2**4)).sum(0))

    b.expect(out, reference, at=at, rtol=1e-4, atol=1e-3, outliers=0.002)
