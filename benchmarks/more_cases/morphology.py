"""Morphological opening of a grey image: erosion then dilation by a disc, from local tiles."""

import numpy as np
from harness import Bench, Host

SOURCE = """
#define R 2
#define LW 16
#define TW (LW + 2 * R)
#define MORPH(NAME, OP, NEUTRAL)                                                  \\
__kernel void NAME(__global const uchar *src, __global uchar *dst,                \\
                   __constant uchar *element, int cols, int rows)                 \\
{                                                                                 \\
    __local uchar tile[TW * TW];                                                  \\
    int lx = get_local_id(0), ly = get_local_id(1);                               \\
    int x0 = (int)get_group_id(0) * LW - R, y0 = (int)get_group_id(1) * LW - R;   \\
    for (int i = mad24(ly, LW, lx); i < TW * TW; i += LW * LW) {                  \\
        int sx = x0 + i % TW, sy = y0 + i / TW;                                   \\
        bool in = sx >= 0 && sx < cols && sy >= 0 && sy < rows;                   \\
        tile[i] = in ? src[mad24(sy, cols, sx)] : NEUTRAL;                        \\
    }                                                                             \\
    barrier(CLK_LOCAL_MEM_FENCE);                                                 \\
    int x = get_global_id(0), y = get_global_id(1);                               \\
    if (x < cols && y < rows) {                                                   \\
        uchar res = NEUTRAL;                                                      \\
        for (int j = 0; j <= 2 * R; j++)                                          \\
            for (int i = 0; i <= 2 * R; i++)                                      \\
                if (element[j * (2 * R + 1) + i])                                 \\
                    res = OP(res, tile[mad24(ly + j, TW, lx + i)]);               \\
        dst[mad24(y, cols, x)] = res;                                             \\
    }                                                                             \\
}
MORPH(erode, min, 255)
MORPH(dilate, max, 0)
"""


def setup(b: Bench) -> None:
    w, h = b.pick((520, 360), (2080, 1440))
    image = b.integers((h, w), 0, 256, np.uint8)
    disc = (np.hypot(*(np.indices((5, 5)) - 2)) < 2.5).astype(np.uint8)
    element, eroded, opened = b.input(disc), b.output((h, w), np.uint8), b.output((h, w), np.uint8)
    b.launch("erode", (w, h), (16, 16), b.input(image), eroded, element, w, h)
    b.launch("dilate", (w, h), (16, 16), eroded, opened, element, w, h)

    def dilate(grey: Host) -> Host:
        padded = np.pad(grey, 2)
        return np.asarray(np.max([padded[j : j + h, i : i + w] for j, i in np.argwhere(disc)], 0))

    b.expect(opened, lambda: dilate(~dilate(~image)))
