"""Speckle-reducing anisotropic diffusion of an ultrasound image, with neighbour index tables."""

import numpy as np
from harness import Bench, Host

SOURCE = """
__kernel void coefficients(__global const float *img, __global const int *iN,
                           __global const int *iS, __global const int *jW,
                           __global const int *jE, __global float *dN, __global float *dS,
                           __global float *dW, __global float *dE, __global float *coef,
                           int rows, int cols, float q0)
{
    int e = get_group_id(0) * get_local_size(0) + get_local_id(0);
    if (e >= rows * cols)
        return;
    int r = e / cols, c = e % cols;
    float v = img[e];
    float n = img[iN[r] * cols + c] - v, s = img[iS[r] * cols + c] - v;
    float w = img[r * cols + jW[c]] - v, east = img[r * cols + jE[c]] - v;
    float grad2 = (n * n + s * s + w * w + east * east) / (v * v);
    float lap = (n + s + w + east) / v;
    float den = 1.0f + 0.25f * lap;
    float q = (0.5f * grad2 - 0.0625f * lap * lap) / (den * den);
    float k = 1.0f / (1.0f + (q - q0) / (q0 * (1.0f + q0)));
    if (k < 0.0f)
        k = 0.0f;
    else if (k > 1.0f)
        k = 1.0f;
    dN[e] = n;
    dS[e] = s;
    dW[e] = w;
    dE[e] = east;
    coef[e] = k;
}

__kernel void diffuse(__global float *img, __global const int *iS, __global const int *jE,
                      __global const float *dN, __global const float *dS,
                      __global const float *dW, __global const float *dE,
                      __global const float *coef, int rows, int cols, float lambda)
{
    int e = get_group_id(0) * get_local_size(0) + get_local_id(0);
    if (e >= rows * cols)
        return;
    int r = e / cols, c = e % cols;
    float flux = coef[e] * (dN[e] + dW[e]) + coef[iS[r] * cols + c] * dS[e] +
                 coef[r * cols + jE[c]] * dE[e];
    img[e] += 0.25f * lambda * flux;
}
"""


def setup(b: Bench) -> None:
    rows, cols = b.pick((350, 400), (1400, 1600))
    image, steps, q0 = np.exp(b.uniform((rows, cols), 0.0, 1.0)), 3, 0.08
    north, south, west, east = (
        np.clip(np.arange(n) + d, 0, n - 1).astype(np.int32) for n in (rows, cols) for d in (-1, 1)
    )
    tables = [b.input(t) for t in (north, south, west, east)]
    img, scratch = b.inout(image), [b.output(image.shape) for _ in range(5)]
    for _ in range(steps):
        b.launch("coefficients", image.size, 256, img, *tables, *scratch, rows, cols, q0)
        b.launch("diffuse", image.size, 256, img, *tables[1::2], *scratch, rows, cols, 0.5)

    def reference() -> Host:
        v = image.astype(float)
        for _ in range(steps):
            n, s, w, e = v[north] - v, v[south] - v, v[:, west] - v, v[:, east] - v
            lap = (n + s + w + e) / v
            q = ((n * n + s * s + w * w + e * e) / (2 * v * v) - lap**2 / 16) / (1 + lap / 4) ** 2
            k = np.clip(1 / (1 + (q - q0) / (q0 * (1 + q0))), 0, 1)
            v += (k * (n + w) + k[south] * s + k[:, east] * e) / 8
        return np.asarray(v)

    b.expect(img, reference, rtol=1e-4, atol=1e-5)
