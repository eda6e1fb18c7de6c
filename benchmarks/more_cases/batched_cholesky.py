"""Cholesky factors of many 16 by 16 matrices, one work-group to a matrix."""

import numpy as np
from harness import Bench, Host

SOURCE = """
#define N 16
__kernel __attribute__((reqd_work_group_size(N, 1, 1)))
void potrf(__global const float *restrict A, __global float *restrict L)
{
    __local float s[N][N + 1];
    const int tx = get_local_id(0);
    A += get_group_id(0) * N * N;
    L += get_group_id(0) * N * N;
    for (int r = 0; r < N; r++)
        s[r][tx] = A[r * N + tx];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < N; k++) {
        if (tx >= k) {
            float sum = s[tx][k];
            for (int j = 0; j < k; j++)
                sum -= s[tx][j] * s[k][j];
            s[tx][k] = sum;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        const float pivot = sqrt(s[k][k]);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (tx >= k)
            s[tx][k] /= pivot;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int r = 0; r < N; r++)
        L[r * N + tx] = tx <= r ? s[r][tx] : 0.0f;
}
"""


def setup(b: Bench) -> None:
    batch = b.pick(5000, 100_000)
    half = b.uniform((batch, 16, 16), -0.5, 0.5)
    matrices = half + half.transpose(0, 2, 1) + 16 * np.eye(16, dtype=np.float32)
    factors = b.output(matrices.shape)
    b.launch("potrf", batch * 16, 16, b.input(matrices), factors)
    at = b.sample(batch, 500)

    def reference() -> Host:
        return np.linalg.cholesky(matrices[at].astype(float))

    b.expect(factors, reference, at=at, rtol=1e-5, atol=1e-5)
