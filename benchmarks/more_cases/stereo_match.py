"""Stereo disparity by the least sum of absolute differences over 5x5 windows."""

import numpy as np
from harness import Bench, Host

SOURCE = """
#define WINDOW 5

__kernel void disparity(__global const uchar *left, __global const uchar *right,
                        __global ushort *out, int step, int levels)
{
    const int row = get_global_id(0), col = get_global_id(1);
    uint best_cost = UINT_MAX;
    ushort best = 0;
    for (int d = 0; d < levels; d++) {
        uint cost = 0;
        for (int i = 0; i < WINDOW; i++)
            for (int j = 0; j < WINDOW; j++) {
                int at = (row + i) * step + col + j;
                cost += abs_diff(left[at], right[at + d]);
            }
        if (cost < best_cost) {
            best_cost = cost;
            best = d;
        }
    }
    out[row * get_global_size(1) + col] = best;
}
"""


def setup(b: Bench) -> None:
    (h, w), levels = b.pick((120, 192), (480, 960)), 16
    step = w + levels + 4
    left, right = b.integers((2, h + 4, step), 0, 256, np.uint8)
    out = b.output((h, w), np.uint16)
    b.launch("disparity", (h, w), (8, 16), b.input(left), b.input(right), out, step, levels)
    at = b.sample(h, 20)

    def reference() -> Host:
        cost = np.zeros((levels, len(at), w), int)
        for d, i, j in np.ndindex(levels, 5, 5):
            cost[d] += abs(left[at + i, j : j + w].astype(int) - right[at + i, j + d : j + d + w])
        return np.asarray(cost.argmin(0))

    b.expect(out, reference, at=at)
