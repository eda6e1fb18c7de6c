"""FAST-9 corner detection with non-maximum suppression and keypoint counts per cell."""

import numpy as np
from harness import Bench, Host

SOURCE = """
__constant int RING_X[16] = {0, 1, 2, 3, 3, 3, 2, 1, 0, -1, -2, -3, -3, -3, -2, -1};
__constant int RING_Y[16] = {3, 3, 2, 1, 0, -1, -2, -3, -3, -3, -2, -1, 0, 1, 2, 3};

inline bool has_arc(uint mask)
{
    mask |= mask << 16;
    uint run = mask;
    for (int i = 1; i < 9; i++)
        run &= mask >> i;
    return run != 0;
}

inline int corner_score(__global const uchar *p, int step, int threshold)
{
    const int hi = p[0] + threshold, lo = p[0] - threshold;
    int n = p[-3 * step], s = p[3 * step];
    if (n <= hi && n >= lo && s <= hi && s >= lo)
        return 0;
    uint brighter = 0, darker = 0;
    int score = 0;
    for (int k = 0; k < 16; k++) {
        int v = p[RING_Y[k] * step + RING_X[k]];
        if (v > hi) {
            brighter |= 1u << k;
            score += v - hi;
        } else if (v < lo) {
            darker |= 1u << k;
            score += lo - v;
        }
    }
    return has_arc(brighter) || has_arc(darker) ? score : 0;
}

__kernel void detect(__global const uchar *img, __global short *scores, int rows, int cols,
                     int threshold)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= cols || y >= rows)
        return;
    int idx = mad24(y, cols, x);
    bool inside = x >= 3 && y >= 3 && x < cols - 3 && y < rows - 3;
    scores[idx] = inside ? corner_score(img + idx, cols, threshold) : 0;
}

__kernel void suppress(__global const short *scores, __global uchar *mask,
                       volatile __global int *cell_count, int rows, int cols)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= cols || y >= rows)
        return;
    __global const short *p = scores + mad24(y, cols, x);
    short s = p[0];
    bool keep = s > 0 && s > p[-1] && s > p[1]
        && s > p[-cols - 1] && s > p[-cols] && s > p[-cols + 1]
        && s > p[cols - 1] && s > p[cols] && s > p[cols + 1];
    mask[mad24(y, cols, x)] = keep;
    if (keep)
        atomic_inc(cell_count + (y / 40) * (cols / 40) + x / 40);
}
"""

RING_X = [0, 1, 2, 3, 3, 3, 2, 1, 0, -1, -2, -3, -3, -3, -2, -1]
RING_Y = RING_X[4:] + RING_X[:4]


def corner_scores(img: Host, threshold: int) -> Host:
    a = img.astype(np.int16)
    ring = [np.roll(a, (-y, -x), (0, 1)) - a for x, y in zip(RING_X, RING_Y, strict=True)]
    diff = np.stack(ring)[:, 3:-3, 3:-3]
    corner = np.zeros(diff.shape[1:], bool)
    for side in (diff > threshold, diff < -threshold):
        for k in range(16):
            corner |= side[np.arange(k, k + 9) % 16].all(0)
    return np.pad(np.maximum(np.abs(diff) - threshold, 0).sum(0, dtype=np.int16) * corner, 3)


def setup(b: Bench) -> None:
    rows, cols = b.pick((600, 800), (2400, 3200))
    img = b.integers((rows, cols), 0, 12, np.uint8)
    for size in (25, 40):
        patches = b.integers((rows // size, cols // size), 0, 120, np.uint8)
        img += patches.repeat(size, 0).repeat(size, 1)
    scores, mask = b.output(img.shape, np.int16), b.output(img.shape, np.uint8)
    counts = b.inout(np.zeros((rows // 40, cols // 40), np.int32))
    b.launch("detect", (cols, rows), (32, 8), b.input(img), scores, rows, cols, 20)
    b.launch("suppress", (cols, rows), (32, 8), scores, mask, counts, rows, cols)
    want = corner_scores(img, 20)
    around = [np.roll(want, (y, x), (0, 1)) for y in (-1, 0, 1) for x in (-1, 0, 1) if x or y]
    keep = want > np.max(around, axis=0)
    b.expect(scores, lambda: want)
    b.expect(mask, lambda: keep)
    b.expect(counts, lambda: keep.reshape(rows // 40, 40, -1, 40).sum((1, 3)))
