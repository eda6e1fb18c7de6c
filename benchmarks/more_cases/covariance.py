"""Covariance matrix of a table: column means, centring, then products."""

import numpy as np
from harness import Bench

SOURCE = """
typedef float DATA_TYPE;

__kernel void column_mean(__global DATA_TYPE *data, __global DATA_TYPE *mean, int m, int n)
{
    int j = get_global_id(0);
    if (j < m) {
        mean[j] = 0;
        for (int i = 0; i < n; i++)
            mean[j] += data[i * m + j];
        mean[j] /= n;
    }
}

__kernel void centre(__global DATA_TYPE *data, __global DATA_TYPE *mean, int m, int n)
{
    int i = get_global_id(0), j = get_global_id(1);
    if (i < n && j < m)
        data[i * m + j] -= mean[j];
}

__kernel void products(__global DATA_TYPE *data, __global DATA_TYPE *cov, int m, int n)
{
    int p = get_global_id(0), q = get_global_id(1);
    if (p < m && q < m && q >= p) {
        cov[p * m + q] = 0;
        for (int i = 0; i < n; i++)
            cov[p * m + q] += data[i * m + p] * data[i * m + q];
        cov[p * m + q] /= n - 1;
        cov[q * m + p] = cov[p * m + q];
    }
}
"""


def setup(b: Bench) -> None:
    m, n = b.pick((200, 400), (600, 1000))
    table = b.uniform((n, m), 0, 2)
    data, mean, cov = b.inout(table), b.output(m), b.output((m, m))
    b.launch("column_mean", m, 64, data, mean, m, n)
    b.launch("centre", (n, m), (32, 8), data, mean, m, n)
    b.launch("products", (m, m), (32, 8), data, cov, m, n)
    b.expect(cov, lambda: np.cov(table.T), atol=1e-5)
