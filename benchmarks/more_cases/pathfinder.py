"""Cheapest paths down a grid by dynamic programming, several rows a launch in local memory."""

import numpy as np
from harness import Bench, Host

SOURCE = """
#define MIN(a, b) ((a) < (b) ? (a) : (b))
__kernel void descend(__global const int *wall, __global const int *src, __global int *dst,
                      __local int *prev, int cols, int first_row, int steps)
{
    int size = get_local_size(0);
    int tx = get_local_id(0);
    int x = (int)get_group_id(0) * (size - 2 * steps) - steps + tx;
    bool inside = x >= 0 && x < cols;
    int west = x > 0 ? tx - 1 : tx;
    int east = x < cols - 1 ? tx + 1 : tx;
    if (inside)
        prev[tx] = src[x];
    barrier(CLK_LOCAL_MEM_FENCE);

    int cost = 0;
    bool live = false;
    for (int i = 0; i < steps; i++) {
        live = inside && tx > i && tx < size - 1 - i;
        if (live) {
            int best = MIN(prev[west], prev[tx]);
            best = MIN(best, prev[east]);
            cost = best + wall[(first_row + i) * cols + x];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (live)
            prev[tx] = cost;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (live)
        dst[x] = cost;
}
"""


def setup(b: Bench) -> None:
    rows, cols = b.pick((101, 20_000), (201, 160_000))
    wall, steps = b.integers((rows, cols), 0, 10), 20
    d_wall, src, dst = b.input(wall), b.inout(wall[0]), b.output(cols, np.int32)
    items = -(-cols // (256 - 2 * steps)) * 256
    for row in range(1, rows, steps):
        b.launch("descend", items, 256, d_wall, src, dst, b.local(1024), cols, row, steps)
        src, dst = dst, src

    def reference() -> Host:
        cost = wall[0]
        for line in wall[1:]:
            padded = np.pad(cost, 1, "edge")
            cost = line + np.minimum(np.minimum(padded[:-2], padded[2:]), cost)
        return np.asarray(cost)

    b.expect(src, reference)
