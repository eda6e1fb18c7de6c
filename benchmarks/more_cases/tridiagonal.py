"""Implicit vertical diffusion in the columns of an ocean model, by the Thomas algorithm."""

import numpy as np
from harness import Bench, Host

OPTIONS = "-DNZ=48"
SOURCE = """
#define IDX(i, j, k) ((i) + nx * ((j) + ny * (k)))

__kernel void diffuse(__global const float *kappa, __global const float *temp,
                      __global float *result, const int nx, const int ny, const float dt_dz2)
{
    const int i = get_global_id(0);
    const int j = get_global_id(1);
    if (i < nx && j < ny) {
        float cp[NZ], dp[NZ];
        float c = -dt_dz2 * kappa[IDX(i, j, 0)];
        cp[0] = c / (1.0f - c);
        dp[0] = temp[IDX(i, j, 0)] / (1.0f - c);
        for (int k = 1; k < NZ; k++) {
            float a = c;
            c = (k == NZ - 1) ? 0.0f : -dt_dz2 * kappa[IDX(i, j, k)];
            float m = 1.0f / (1.0f - a - c - a * cp[k - 1]);
            cp[k] = c * m;
            dp[k] = (temp[IDX(i, j, k)] - a * dp[k - 1]) * m;
        }
        result[IDX(i, j, NZ - 1)] = dp[NZ - 1];
        for (int k = NZ - 2; k >= 0; k--)
            result[IDX(i, j, k)] = dp[k] - cp[k] * result[IDX(i, j, k + 1)];
    }
}
"""


def setup(b: Bench) -> None:
    (nx, ny), nz = b.pick((270, 135), (1080, 540)), 48
    kappa, temp = b.uniform((nz - 1, nx * ny), 0.1, 2), b.uniform((nz, nx * ny), 2, 25)
    result = b.output(temp.shape)
    b.launch("diffuse", (nx, ny), (16, 4), b.input(kappa), b.input(temp), result, nx, ny, 0.75)
    at = b.sample(nx * ny, 200)

    def reference() -> Host:
        step = np.diff(np.eye(nz), axis=0)
        matrices = np.eye(nz) + 0.75 * step.T @ (kappa[:, at].T[:, :, None] * step)
        return np.linalg.solve(matrices, temp[:, at].T[:, :, None])[:, :, 0].T

    b.expect(result, reference, at=np.s_[:, at], atol=2e-4)
