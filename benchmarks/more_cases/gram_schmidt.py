"""QR factorisation of a tall matrix by modified Gram-Schmidt, three launches a column."""

import numpy as np
from harness import Bench, Host

SOURCE = """
__kernel void column_norm(__global const float *a, __global float *r, __local float *part,
                          int k, int m, int n)
{
    int tid = get_local_id(0);
    float sum = 0.0f;
    for (int i = tid; i < m; i += get_local_size(0))
        sum += a[i * n + k] * a[i * n + k];
    part[tid] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int s = get_local_size(0) / 2; s > 0; s >>= 1) {
        if (tid < s)
            part[tid] += part[tid + s];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (tid == 0)
        r[k * n + k] = sqrt(part[0]);
}

__kernel void normalise(__global const float *a, __global const float *r, __global float *q,
                        int k, int m, int n)
{
    int i = get_global_id(0);
    if (i < m)
        q[i * n + k] = a[i * n + k] / r[k * n + k];
}

__kernel void project(__global float *a, __global float *r, __global const float *q,
                      int k, int m, int n)
{
    int j = get_global_id(0);
    if (j > k && j < n) {
        float along = 0.0f;
        for (int i = 0; i < m; i++)
            along += q[i * n + k] * a[i * n + j];
        r[k * n + j] = along;
        for (int i = 0; i < m; i++)
            a[i * n + j] -= q[i * n + k] * along;
    }
}
"""


def setup(b: Bench) -> None:
    m, n = b.pick((800, 72), (2000, 180))
    matrix = b.uniform((m, n))
    a, r, q = b.inout(matrix), b.inout(np.zeros((n, n), np.float32)), b.output((m, n))
    for k in range(n):
        b.launch("column_norm", 128, 128, a, r, b.local(4 * 128), k, m, n)
        b.launch("normalise", m, 256, a, r, q, k, m, n)
        b.launch("project", n, 32, a, r, q, k, m, n)

    def reference() -> Host:
        basis, upper = np.linalg.qr(matrix.astype(float))
        return np.asarray(basis * np.sign(np.diag(upper)))

    b.expect(q, reference, rtol=1e-4, atol=1e-5)
