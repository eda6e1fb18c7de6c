"""Contrast-limited adaptive equalisation: a table for each tile, then bilinear blending."""

import numpy as np
from harness import Bench, Host

SOURCE = """
__kernel void tile_tables(__global const uchar *src, int step, __global uchar *lut,
                          int tile_w, int tile_h, int limit)
{
    __local int hist[256];
    __local int excess;
    const int tx = get_group_id(0), ty = get_group_id(1);
    const int tid = get_local_id(1) * get_local_size(0) + get_local_id(0);
    hist[tid] = 0;
    if (tid == 0)
        excess = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = get_local_id(1); i < tile_h; i += get_local_size(1)) {
        __global const uchar *row = src + mad24(ty * tile_h + i, step, tx * tile_w);
        for (int j = get_local_id(0); j < tile_w; j += get_local_size(0))
            atomic_inc(&hist[row[j]]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    int v = hist[tid];
    if (v > limit) {
        atomic_add(&excess, v - limit);
        v = limit;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    v += excess / 256 + (tid < excess % 256);
    for (int d = 1; d < 256; d *= 2) {
        hist[tid] = v;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (tid >= d)
            v += hist[tid - d];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    lut[(ty * get_num_groups(0) + tx) * 256 + tid] =
        convert_uchar_sat(v * 255 / (tile_w * tile_h));
}

__kernel void blend(__global const uchar *src, __global uchar *dst, __global const uchar *lut,
                    int cols, int rows, int tile_w, int tile_h, int tiles)
{
    const int x = get_global_id(0), y = get_global_id(1);
    if (x >= cols || y >= rows)
        return;
    const float fx = (float)x / tile_w - 0.5f, fy = (float)y / tile_h - 0.5f;
    int x0 = convert_int_rtn(fx), y0 = convert_int_rtn(fy);
    const float ax = fx - x0, ay = fy - y0;
    const int x1 = min(x0 + 1, tiles - 1), y1 = min(y0 + 1, tiles - 1);
    x0 = max(x0, 0);
    y0 = max(y0, 0);
    const int v = src[mad24(y, cols, x)];
    float top = lut[mad24(y0, tiles, x0) * 256 + v] * (1.0f - ax) +
                lut[mad24(y0, tiles, x1) * 256 + v] * ax;
    float low = lut[mad24(y1, tiles, x0) * 256 + v] * (1.0f - ax) +
                lut[mad24(y1, tiles, x1) * 256 + v] * ax;
    dst[mad24(y, cols, x)] = convert_uchar_sat_rte(top * (1.0f - ay) + low * ay);
}
"""


def setup(b: Bench) -> None:
    w, h = b.pick((800, 600), (3200, 2400))
    tw, th = w // 8, h // 8
    limit = tw * th // 100
    y, x = np.ogrid[:h, :w]
    shade = 120 + 70 * np.sin(5 * x / w) * np.cos(4 * y / h) + 25 * b.uniform((h, w))
    image = shade.astype(np.uint8)
    src, lut, dst = b.input(image), b.output((8, 8, 256), np.uint8), b.output((h, w), np.uint8)
    b.launch("tile_tables", (8 * 32, 8 * 8), (32, 8), src, w, lut, tw, th, limit)
    b.launch("blend", (w, h), (32, 8), src, dst, lut, w, h, tw, th, 8)

    def reference() -> Host:
        hist = np.bincount(((y // th * 8 + x // tw) * 256 + image).ravel(), minlength=64 * 256)
        hist = np.minimum(hist, limit).reshape(8, 8, 256)
        excess = tw * th - hist.sum(2, keepdims=True)
        hist += excess // 256 + (np.arange(256) < excess % 256)
        table = np.pad(hist.cumsum(2) * 255 // (tw * th), ((1, 1), (1, 1), (0, 0)), "edge")
        (i, ay), (j, ax) = np.divmod(y / th + 0.5, 1), np.divmod(x / tw + 0.5, 1)
        i, j = i.astype(int), j.astype(int)
        pair = i, i + 1
        top, low = (table[r, j, image] * (1 - ax) + table[r, j + 1, image] * ax for r in pair)
        return np.asarray(top * (1 - ay) + low * ay)

    b.expect(dst, reference, atol=0.501)
