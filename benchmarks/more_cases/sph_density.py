"""Smoothed-particle hydrodynamics: density and pressure from the 27 cells around a particle."""

import numpy as np
from harness import Bench, Host

SOURCE = """
__kernel void density(__global const float4 *pos, __global const uint *cell_start,
                      __global float2 *rho_p, int n, int side, float h, float norm)
{
    int i = get_global_id(0);
    if (i >= n)
        return;
    float3 p = pos[i].xyz;
    int3 home = convert_int3(p / h);
    float rho = 0.0f;
    for (int dz = -1; dz <= 1; dz++)
        for (int dy = -1; dy <= 1; dy++)
            for (int dx = -1; dx <= 1; dx++) {
                int3 c = home + (int3)(dx, dy, dz);
                if (any(c < 0) || any(c >= side))
                    continue;
                int cell = (c.z * side + c.y) * side + c.x;
                uint end = cell_start[cell + 1];
                for (uint j = cell_start[cell]; j < end; j++) {
                    float4 other = pos[j];
                    float3 d = p - other.xyz;
                    float r2 = dot(d, d);
                    if (r2 < h * h) {
                        float q = h * h - r2;
                        rho += other.w * q * q * q;
                    }
                }
            }
    rho *= norm;
    rho_p[i] = (float2)(rho, 0.1f * (pown(rho / 400.0f, 7) - 1.0f));
}
"""


def setup(b: Bench) -> None:
    side, h = b.pick(13, 32), 0.25
    n, norm = 6 * side**3, 315 / (64 * np.pi * h**9)
    pos = b.uniform((n, 4), 0.0, side * h * 0.9999)
    pos[:, 3] = b.uniform(n, 0.9, 1.1)
    cell = (pos[:, :3] / h).astype(int) @ np.array([1, side, side * side])
    pos = pos[np.argsort(cell)]
    start = np.searchsorted(np.sort(cell), np.arange(side**3 + 1)).astype(np.uint32)
    out = b.output((n, 2))
    b.launch("density", n, 128, b.input(pos), b.input(start), out, n, side, h, norm)
    at = b.sample(n, 200)

    def reference() -> Host:
        xyz = pos[:, :3].astype(float)
        gaps = (np.maximum(h * h - ((xyz - p) ** 2).sum(1), 0) for p in xyz[at])
        rho = norm * np.array([q * q * q @ pos[:, 3] for q in gaps])
        return np.stack([rho, 0.1 * ((rho / 400) ** 7 - 1)], 1)

    b.expect(out, reference, at=at, rtol=1e-4, atol=1e-4)
