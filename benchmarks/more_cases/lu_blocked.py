"""In-place blocked LU decomposition: diagonal block, perimeter, then trailing update."""

import numpy as np
from harness import Bench, Host

SOURCE = """
#define BS 16
__kernel void lu_diagonal(__global float *m, int n, int off)
{
    __local float d[BS][BS];
    int tx = get_local_id(0);
    for (int i = 0; i < BS; i++)
        d[i][tx] = m[(off + i) * n + off + tx];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < BS - 1; k++) {
        if (tx > k) {
            float f = d[tx][k] / d[k][k];
            d[tx][k] = f;
            for (int j = k + 1; j < BS; j++)
                d[tx][j] -= f * d[k][j];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int i = 1; i < BS; i++)
        m[(off + i) * n + off + tx] = d[i][tx];
}

__kernel void lu_perimeter(__global float *m, int n, int off)
{
    __local float d[BS][BS], row[BS][BS], col[BS][BS];
    int tx = get_local_id(0), t = tx % BS;
    int other = off + (get_group_id(0) + 1) * BS;
    for (int i = tx / BS; i < BS; i += 2) {
        d[i][t] = m[(off + i) * n + off + t];
        row[i][t] = m[(off + i) * n + other + t];
        col[i][t] = m[(other + i) * n + off + t];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (tx < BS) {
        for (int i = 1; i < BS; i++)
            for (int j = 0; j < i; j++)
                row[i][t] -= d[i][j] * row[j][t];
    } else {
        for (int i = 0; i < BS; i++) {
            for (int j = 0; j < i; j++)
                col[t][i] -= col[t][j] * d[j][i];
            col[t][i] /= d[i][i];
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = tx / BS; i < BS; i += 2) {
        m[(off + i) * n + other + t] = row[i][t];
        m[(other + i) * n + off + t] = col[i][t];
    }
}

__kernel void lu_trailing(__global float *m, int n, int off)
{
    __local float row[BS * BS], col[BS * BS];
    int tx = get_local_id(0), ty = get_local_id(1);
    int x = off + (get_group_id(0) + 1) * BS + tx;
    int y = off + (get_group_id(1) + 1) * BS + ty;
    row[ty * BS + tx] = m[(off + ty) * n + x];
    col[ty * BS + tx] = m[y * n + off + tx];
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0.0f;
    for (int k = 0; k < BS; k++)
        sum += col[ty * BS + k] * row[k * BS + tx];
    m[y * n + x] -= sum;
}
"""


def setup(b: Bench) -> None:
    n = b.pick(304, 768)
    matrix = b.uniform((n, n)) + 60 * np.eye(n, dtype=np.float32)
    m = b.inout(matrix)
    for off in range(0, n, 16):
        b.launch("lu_diagonal", 16, 16, m, n, off)
        if rest := n - off - 16:
            b.launch("lu_perimeter", 2 * rest, 32, m, n, off)
            b.launch("lu_trailing", (rest, rest), (16, 16), m, n, off)

    def reference() -> Host:
        lu = matrix.astype(float)
        for k in range(n - 1):
            lu[k + 1 :, k] /= lu[k, k]
            lu[k + 1 :, k + 1 :] -= np.outer(lu[k + 1 :, k], lu[k, k + 1 :])
        return np.asarray(lu)

    b.expect(m, reference, rtol=1e-4, atol=1e-5)
