"""The symmetric rank-2k update C = alpha (A B' + B A') + beta C, one item for each element."""

import numpy as np
from harness import Bench, Host

SOURCE = """
__kernel void syr2k(__global const float *a, __global const float *b, __global float *c,
                    float alpha, float beta, int n, int m)
{
    int j = get_global_id(0);
    int i = get_global_id(1);
    if (i < n && j < n) {
        c[i * n + j] *= beta;
        for (int k = 0; k < m; k++)
            c[i * n + j] += alpha * a[i * m + k] * b[j * m + k] +
                            alpha * b[i * m + k] * a[j * m + k];
    }
}
"""


def setup(b: Bench) -> None:
    n, m = b.pick((160, 144), (400, 368))
    left, right, c = b.uniform((n, m)), b.uniform((n, m)), b.uniform((n, n))
    out = b.inout(c)
    b.launch("syr2k", (n, n), (32, 8), b.input(left), b.input(right), out, 1.5, 0.75, n, m)

    def reference() -> Host:
        product = left.astype(float) @ right.T
        return np.asarray(1.5 * (product + product.T) + 0.75 * c)

    b.expect(out, reference, rtol=1e-4, atol=2e-4)
