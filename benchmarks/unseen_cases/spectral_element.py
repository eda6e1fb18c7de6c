"""Matrix-free Laplacian on high-order hexahedral elements, in double precision."""

import numpy as np
from harness import Bench, Host

OPTIONS = "-DNQ=8"

SOURCE = """
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define NP (NQ * NQ * NQ)

__kernel __attribute__((reqd_work_group_size(NQ, NQ, 1)))
void apply_laplacian(__global const double *restrict u, __global const double *restrict geo,
                     __global const double *restrict deriv, __global double *restrict w)
{
    __local double D[NQ][NQ], slice[NQ][NQ], flux_r[NQ][NQ], flux_s[NQ][NQ];
    const int e = get_group_id(0), i = get_local_id(0), j = get_local_id(1);
    double column[NQ], result[NQ];

    D[j][i] = deriv[j * NQ + i];
    for (int k = 0; k < NQ; k++) {
        column[k] = u[e * NP + (k * NQ + j) * NQ + i];
        result[k] = 0.0;
    }
    for (int k = 0; k < NQ; k++) {
        slice[j][i] = column[k];
        barrier(CLK_LOCAL_MEM_FENCE);
        double ur = 0.0, us = 0.0, ut = 0.0;
        #pragma unroll
        for (int m = 0; m < NQ; m++) {
            ur += D[i][m] * slice[j][m];
            us += D[j][m] * slice[m][i];
            ut += D[k][m] * column[m];
        }
        __global const double *g = geo + e * 6 * NP + (k * NQ + j) * NQ + i;
        flux_r[j][i] = g[0] * ur + g[NP] * us + g[2 * NP] * ut;
        flux_s[j][i] = g[NP] * ur + g[3 * NP] * us + g[4 * NP] * ut;
        const double flux_t = g[2 * NP] * ur + g[4 * NP] * us + g[5 * NP] * ut;
        barrier(CLK_LOCAL_MEM_FENCE);
        double sum = 0.0;
        #pragma unroll
        for (int m = 0; m < NQ; m++) {
            sum += D[m][i] * flux_r[j][m] + D[m][j] * flux_s[m][i];
            result[m] += D[k][m] * flux_t;
        }
        result[k] += sum;
    }
    for (int k = 0; k < NQ; k++)
        w[e * NP + (k * NQ + j) * NQ + i] = result[k];
}
"""


def setup(b: Bench) -> None:
    elements = b.pick(512, 8192)
    u, geo = b.rng.uniform(-1, 1, (elements, 8, 8, 8)), b.rng.random((elements, 6, 8, 8, 8))
    d, out = b.rng.uniform(-1, 1, (8, 8)), b.output(u.shape, np.float64)
    args = (b.input(u), b.input(geo), b.input(d), out)
    b.launch("apply_laplacian", (elements * 8, 8), (8, 8), *args)
    at = b.sample(elements, 100)

    def reference() -> Host:
        along = ("im,ekjm->ekji", "jm,ekmi->ekji", "km,emji->ekji")
        gradient = np.stack([np.einsum(axis, d, u[at]) for axis in along], axis=1)
        total = np.zeros(u[at].shape)
        for axis, row in zip(along, ([0, 1, 2], [1, 3, 4], [2, 4, 5]), strict=True):
            total += np.einsum(axis, d.T, (geo[at][:, row] * gradient).sum(1))
        return total

    b.expect(out, reference, at=at, atol=1e-11)
