"""Four levels of a Gaussian pyramid of an RGBA image, with reflected borders."""

import numpy as np
from harness import Bench, Host

SOURCE = """
inline int reflect(int i, int n)
{
    return i < 0 ? -i : i >= n ? 2 * n - 2 - i : i;
}

inline float4 column(__global const uchar4 *src, int x, int y, int cols, int rows)
{
    x = reflect(x, cols);
#define AT(dy) convert_float4(src[mad24(reflect(y + (dy), rows), cols, x)])
    return 0.0625f * (AT(-2) + AT(2)) + 0.25f * (AT(-1) + AT(1)) + 0.375f * AT(0);
}

__kernel void pyr_down(__global const uchar4 *src, __global uchar4 *dst, int cols, int rows)
{
    __local float4 line[128 + 4];
    const int x = get_global_id(0), y = get_global_id(1), tid = get_local_id(0);
    if (x < cols + 2)
        line[tid + 2] = column(src, x, 2 * y, cols, rows);
    if (tid < 2)
        line[tid] = column(src, x - 2, 2 * y, cols, rows);
    if (tid >= 126 && x < cols)
        line[tid + 4] = column(src, x + 2, 2 * y, cols, rows);
    barrier(CLK_LOCAL_MEM_FENCE);
    const int dx = get_group_id(0) * 64 + tid;
    if (tid < 64 && dx < cols / 2) {
        const int c = 2 * tid + 2;
        float4 sum = 0.0625f * (line[c - 2] + line[c + 2]) +
                     0.25f * (line[c - 1] + line[c + 1]) + 0.375f * line[c];
        dst[mad24(y, cols / 2, dx)] = convert_uchar4_sat_rte(sum);
    }
}
"""


def setup(b: Bench) -> None:
    w, h = b.pick((800, 608), (3200, 2432))
    image = b.integers((h, w, 4), 0, 256, np.uint8)
    levels = [b.input(image)]
    for _ in range(4):
        levels.append(b.output((h // 2, w // 2, 4), np.uint8))
        b.launch("pyr_down", (w, h // 2), (128, 1), *levels[-2:], w, h)
        w, h = w // 2, h // 2

    def down(level: Host, times: int) -> Host:
        for _ in range(times):
            for _axis in range(2):
                p = np.pad(level.astype(np.float32), ((2, 2), (0, 0), (0, 0)), "reflect")
                level = (p[:-4:2] + p[4::2] + 4 * (p[1:-3:2] + p[3:-1:2]) + 6 * p[2:-2:2]) / 16
                level = level.swapaxes(0, 1)
            level = np.rint(level)
        return level

    b.expect(levels[1], lambda: down(image, 1))
    b.expect(levels[4], lambda: down(image, 4))
