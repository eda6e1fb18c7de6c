"""Padded 3x3 max pooling with stride 2 over a stack of feature maps."""

import numpy as np
from harness import Bench

SOURCE = """
__kernel void max_pool(const int total, __global const float *in, __global float *out,
                       const int size, const int pooled, const int window, const int stride,
                       const int pad)
{
    for (int index = get_global_id(0); index < total; index += get_global_size(0)) {
        const int px = index % pooled;
        const int py = (index / pooled) % pooled;
        const int map = index / pooled / pooled;
        const int x0 = px * stride - pad, y0 = py * stride - pad;
        const int x1 = min(x0 + window, size), y1 = min(y0 + window, size);
        __global const float *slice = in + map * size * size;
        float best = -FLT_MAX;
        for (int y = max(y0, 0); y < y1; ++y)
            for (int x = max(x0, 0); x < x1; ++x)
                if (slice[y * size + x] > best)
                    best = slice[y * size + x];
        out[index] = best;
    }
}
"""


def setup(b: Bench) -> None:
    maps = b.pick(192, 3840)
    x, out, total = b.uniform((maps, 112, 112)), b.output((maps, 56, 56)), maps * 56 * 56
    b.launch("max_pool", 65536, 128, total, b.input(x), out, 112, 56, 3, 2, 1)
    at = b.sample(maps, 20)
    padded = np.pad(x[at], ((0, 0), (1, 1), (1, 1)), "edge")
    taps = [padded[:, i : i + 112 : 2, j : j + 112 : 2] for i, j in np.ndindex(3, 3)]
    b.expect(out, lambda: np.max(taps, axis=0), at=at)
