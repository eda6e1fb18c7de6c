"""A direct 3x3 convolution layer with bias and ReLU, channels first."""

import numpy as np
from harness import Bench

SOURCE = """
__kernel void conv(__global const float *restrict input, __global const float *restrict weights,
                   __global const float *restrict bias, __global float *restrict output,
                   int channels, int height, int width)
{
    int x = get_global_id(0), y = get_global_id(1), filter = get_global_id(2);
    float acc = bias[filter];
    for (int c = 0; c < channels; c++)
        for (int ky = 0; ky < 3; ky++)
            for (int kx = 0; kx < 3; kx++) {
                int iy = y + ky - 1, ix = x + kx - 1;
                if (iy >= 0 && iy < height && ix >= 0 && ix < width)
                    acc += input[(c * height + iy) * width + ix]
                         * weights[((filter * channels + c) * 3 + ky) * 3 + kx];
            }
    output[(filter * height + y) * width + x] = fmax(acc, 0.0f);
}
"""


def setup(b: Bench) -> None:
    c, filters, n = b.pick((32, 48, 56), (64, 128, 112))
    x, w, bias = b.uniform((c, n, n)), b.uniform((filters, c, 3, 3)), b.uniform(filters)
    out = b.output((filters, n, n))
    b.launch("conv", (n, n, filters), None, *map(b.input, (x, w, bias)), out, c, n, n)
    at, padded = b.sample(filters, 8), np.pad(x.astype(float), ((0, 0), (1, 1), (1, 1)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, (n, n), (1, 2))
    summed = np.einsum("fcij,cijyx->fyx", w[at], windows) + bias[at, None, None]
    b.expect(out, lambda: np.maximum(summed, 0), at=at, atol=2e-4)
