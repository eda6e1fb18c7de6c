"""Three levels of the reversible 5/3 wavelet transform of an image, as in JPEG 2000."""

import numpy as np
from harness import Bench, Host

SOURCE = """
#define TX 32
#define TY 8

int mirror(int i, int n)
{
    if (i < 0) i = -i;
    return i >= n ? 2 * (n - 1) - i : i;
}

__kernel void lift_rows(__global const int *src, __global int *dst, int width, int pitch)
{
    __local int line[TY][2 * TX + 3];
    const int lx = get_local_id(0), ly = get_local_id(1);
    const int row = get_global_id(1) * pitch, first = get_group_id(0) * 2 * TX - 2;
    for (int i = lx; i < 2 * TX + 3; i += TX)
        line[ly][i] = src[row + mirror(first + i, width)];
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int i = 2 * lx + 1; i < 2 * TX + 2; i += 2 * TX)
        line[ly][i] -= (line[ly][i - 1] + line[ly][i + 1]) >> 1;
    barrier(CLK_LOCAL_MEM_FENCE);

    const int x = get_global_id(0), c = 2 * lx + 2;
    dst[row + x] = line[ly][c] + ((line[ly][c - 1] + line[ly][c + 1] + 2) >> 2);
    dst[row + width / 2 + x] = line[ly][c + 1];
}

__kernel void lift_columns(__global const int *src, __global int *dst, int height, int pitch)
{
    const int x = get_global_id(0), y = get_global_id(1);
    int s[5];
    for (int k = 0; k < 5; k++)
        s[k] = src[mad24(mirror(2 * y + k - 2, height), pitch, x)];
    int above = s[1] - ((s[0] + s[2]) >> 1);
    int below = s[3] - ((s[2] + s[4]) >> 1);
    dst[mad24(y, pitch, x)] = s[2] + ((above + below + 2) >> 2);
    dst[mad24(height / 2 + y, pitch, x)] = below;
}
"""


def lift(a: Host) -> Host:
    even = a[::2]
    high = a[1::2] - ((even + np.vstack([even[1:], even[-1:]])) >> 1)
    return np.vstack([even + ((np.vstack([high[:1], high[:-1]]) + high + 2) >> 2), high])


def setup(b: Bench) -> None:
    width, height = b.pick((1024, 768), (4096, 3072))
    pixels = b.integers((height, width), -128, 128)
    image, scratch = b.inout(pixels), b.output(pixels.shape, np.int32)
    levels = [(width >> level, height >> level) for level in range(3)]
    for w, h in levels:
        b.launch("lift_rows", (w // 2, h), (32, 8), image, scratch, w, width)
        b.launch("lift_columns", (w, h // 2), (32, 8), scratch, image, h, width)

    def reference() -> Host:
        a = pixels.copy()
        for w, h in levels:
            a[:h, :w] = lift(lift(a[:h, :w].T).T)
        return a

    b.expect(image, reference)
