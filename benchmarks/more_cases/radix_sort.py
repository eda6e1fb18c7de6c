"""Least-significant-digit radix sort of 16-bit keys: count, scan and scatter for each digit."""

import numpy as np
from harness import Bench

SOURCE = """
#define RADIX 16
#define GROUP 64
__kernel void count(__global const uint *keys, __global uint *hist, int per_item, int shift)
{
    __local uint mine[RADIX * GROUP];
    int lid = get_local_id(0), gid = get_global_id(0);
    for (int d = 0; d < RADIX; d++)
        mine[d * GROUP + lid] = 0;
    for (int i = 0; i < per_item; i++)
        mine[((keys[gid * per_item + i] >> shift) & (RADIX - 1)) * GROUP + lid]++;
    for (int d = 0; d < RADIX; d++)
        hist[d * get_global_size(0) + gid] = mine[d * GROUP + lid];
}

__kernel void offsets(__global uint *hist, __local uint *tmp, int n)
{
    int lid = get_local_id(0), size = get_local_size(0);
    int chunk = n / size;
    uint sum = 0;
    for (int i = 0; i < chunk; i++)
        sum += hist[lid * chunk + i];
    tmp[lid] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int d = 1; d < size; d <<= 1) {
        uint left = lid >= d ? tmp[lid - d] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        tmp[lid] += left;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    uint run = tmp[lid] - sum;
    for (int i = 0; i < chunk; i++) {
        uint c = hist[lid * chunk + i];
        hist[lid * chunk + i] = run;
        run += c;
    }
}

__kernel void scatter(__global const uint *keys, __global uint *sorted,
                      __global const uint *hist, int per_item, int shift)
{
    int gid = get_global_id(0);
    uint next[RADIX];
    for (int d = 0; d < RADIX; d++)
        next[d] = hist[d * get_global_size(0) + gid];
    for (int i = 0; i < per_item; i++) {
        uint key = keys[gid * per_item + i];
        sorted[next[(key >> shift) & (RADIX - 1)]++] = key;
    }
}
"""


def setup(b: Bench) -> None:
    items, per_item = b.pick((2048, 160), (16_384, 320))
    keys = b.integers(items * per_item, 0, 1 << 16, np.uint32)
    src, dst = b.inout(keys), b.output(keys.shape, np.uint32)
    hist = b.output(16 * items, np.uint32)
    for shift in range(0, 16, 4):
        b.launch("count", items, 64, src, hist, per_item, shift)
        b.launch("offsets", 256, 256, hist, b.local(1024), 16 * items)
        b.launch("scatter", items, 64, src, dst, hist, per_item, shift)
        src, dst = dst, src
    b.expect(src, lambda: np.sort(keys))
