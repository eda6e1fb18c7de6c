"""The suppression bit masks of non-maximum suppression, from the overlap of pairs of boxes."""

import numpy as np
from harness import Bench, Host

SOURCE = """
inline bool overlaps(float4 a, float4 b, float threshold)
{
    float w = fmax(fmin(a.z, b.z) - fmax(a.x, b.x), 0.0f);
    float h = fmax(fmin(a.w, b.w) - fmax(a.y, b.y), 0.0f);
    float both = (a.z - a.x) * (a.w - a.y) + (b.z - b.x) * (b.w - b.y);
    return w * h / (both - w * h) > threshold;
}

__kernel void nms_mask(__global const float4 *boxes, __global ulong *mask, int n, float threshold)
{
    __local float4 block[64];
    const int t = get_local_id(0), col = get_group_id(0), row = get_group_id(1);
    block[t] = boxes[col * 64 + t];
    barrier(CLK_LOCAL_MEM_FENCE);
    const int me = row * 64 + t;
    const float4 box = boxes[me];
    ulong bits = 0;
    if (col >= row)
        for (int i = row == col ? t + 1 : 0; i < 64; i++)
            if (overlaps(box, block[i], threshold))
                bits |= 1UL << i;
    mask[me * (n / 64) + col] = bits;
}
"""


def setup(b: Bench) -> None:
    n, threshold = b.pick(5120, 20_480), 0.31416
    corner = b.integers((n, 2), 0, 400)
    boxes = np.hstack([corner, corner + b.integers((n, 2), 20, 120)]).astype(np.float32)
    mask = b.output((n, n // 64), np.uint64)
    b.launch("nms_mask", (n, n // 64), (64, 1), b.input(boxes), mask, n, threshold)
    at = b.sample(n, 100)

    def reference() -> Host:
        every = boxes.astype(float)
        mine = every[at, None]
        sides = np.minimum(mine[..., 2:], every[:, 2:]) - np.maximum(mine[..., :2], every[:, :2])
        shared = sides.clip(0).prod(2)
        area = (every[:, 2:] - every[:, :2]).prod(1)
        hit = shared / (area[at, None] + area - shared) > threshold
        hit &= np.arange(n) > at[:, None]
        return np.packbits(hit, axis=1, bitorder="little").view(np.uint64)

    b.expect(mask, reference, at=at, outliers=0.001)
