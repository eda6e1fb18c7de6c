"""5x5 median of a grey byte image, by insertion sort of each window."""

import numpy as np
from harness import Bench

SOURCE = """
__kernel void median(__global const uchar *src, __global uchar *dst, int cols, int rows)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= cols || y >= rows)
        return;
    uchar window[25];
    int count = 0;
    for (int dy = -2; dy <= 2; dy++) {
        for (int dx = -2; dx <= 2; dx++) {
            uchar v = src[clamp(y + dy, 0, rows - 1) * cols + clamp(x + dx, 0, cols - 1)];
            int k = count++;
            for (; k > 0 && window[k - 1] > v; k--)
                window[k] = window[k - 1];
            window[k] = v;
        }
    }
    dst[y * cols + x] = window[12];
}
"""


def setup(b: Bench) -> None:
    h, w = b.pick((150, 200), (720, 960))
    image = b.integers((h, w), 0, 256, np.uint8)
    out = b.output((h, w), np.uint8)
    b.launch("median", (w, h), (16, 8), b.input(image), out, w, h)
    at, padded = b.sample(h, 40), np.pad(image, 2, "edge")
    taps = [padded[at + i, j : j + w] for i, j in np.ndindex(5, 5)]
    b.expect(out, lambda: np.sort(taps, axis=0)[12], at=at)
