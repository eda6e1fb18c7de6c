"""Sobel edge strength of each channel of an RGBA byte image."""

import numpy as np
from harness import Bench, Host

SOURCE = """
#define PIXEL(dx, dy) convert_float4(src[(y + (dy)) * width + x + (dx)])

__kernel void sobel(__global const uchar4 *src, __global uchar4 *dst)
{
    uint x = get_global_id(0), y = get_global_id(1);
    uint width = get_global_size(0), height = get_global_size(1);
    uchar4 edge = (uchar4)(0);
    if (x >= 1 && x < width - 1 && y >= 1 && y < height - 1) {
        float4 gx = PIXEL(1, -1) + 2.0f * PIXEL(1, 0) + PIXEL(1, 1)
                  - PIXEL(-1, -1) - 2.0f * PIXEL(-1, 0) - PIXEL(-1, 1);
        float4 gy = PIXEL(-1, 1) + 2.0f * PIXEL(0, 1) + PIXEL(1, 1)
                  - PIXEL(-1, -1) - 2.0f * PIXEL(0, -1) - PIXEL(1, -1);
        edge = convert_uchar4_sat_rte(0.5f * sqrt(gx * gx + gy * gy));
    }
    dst[y * width + x] = edge;
}
"""


def setup(b: Bench) -> None:
    h, w = b.pick((720, 1280), (3200, 5120))
    image = b.integers((h, w, 4), 0, 256, np.uint8)
    out = b.output((h, w, 4), np.uint8)
    b.launch("sobel", (w, h), None, b.input(image), out)
    at = b.sample(h, 40)

    def reference() -> Host:
        up, mid, down = (image[(at + d) % h].astype(float) for d in (-1, 0, 1))
        s, d = up + 2 * mid + down, down - up
        edge = np.hypot(s[:, 2:] - s[:, :-2], d[:, :-2] + 2 * d[:, 1:-1] + d[:, 2:]) / 2
        edge[[0, -1]] = 0
        return np.pad(np.minimum(edge, 255), ((0, 0), (1, 1), (0, 0)))

    b.expect(out, reference, at=at, atol=0.51)
