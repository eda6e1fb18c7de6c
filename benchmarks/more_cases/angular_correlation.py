"""Two-point angular correlation of galaxies: pair counts in logarithmic bins."""

import numpy as np
from harness import Bench, Host

SOURCE = """
#define BLOCK 128
#define BINS 20
#define COPIES 8
__kernel void count_pairs(__global const float4 *data, __global const float4 *mock, int n,
                          __constant float *edges, __global uint *counts)
{
    __local float4 tile[BLOCK];
    __local uint hist[BINS][COPIES];
    const int tid = get_local_id(0), set = get_group_id(1);
    for (int w = tid; w < BINS * COPIES; w += BLOCK)
        hist[w / COPIES][w % COPIES] = 0;
    const float4 p = mock[set * n + get_global_id(0)];
    for (int start = 0; start < n; start += BLOCK) {
        tile[tid] = data[start + tid];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < BLOCK; k++) {
            float c = p.x * tile[k].x + p.y * tile[k].y + p.z * tile[k].z;
            if (c < edges[0] && c >= edges[BINS]) {
                int lo = 0, hi = BINS;
                while (hi > lo + 1) {
                    int mid = (lo + hi) / 2;
                    if (c >= edges[mid])
                        hi = mid;
                    else
                        lo = mid;
                }
                atomic_inc(&hist[lo][tid % COPIES]);
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (tid < BINS) {
        uint sum = 0;
        for (int c = 0; c < COPIES; c++)
            sum += hist[tid][c];
        atomic_add(&counts[set * BINS + tid], sum);
    }
}
"""


def setup(b: Bench) -> None:
    n, sets = b.pick((512, 3), (2048, 3))
    points = b.rng.normal(size=(sets + 1, n, 4)) * [1, 1, 1, 0]
    points /= np.linalg.norm(points, axis=2, keepdims=True)
    # On this grid the dot products are exact, so that no pair's bin depends on rounding.
    points = (np.rint(points * 2048) / 2048).astype(np.float32)
    edges = np.cos(np.geomspace(0.05, 2.0, 21)).astype(np.float32)
    counts = b.inout(np.zeros((sets, 20), np.uint32))
    data, mock = b.input(points[0]), b.input(points[1:])
    b.launch("count_pairs", (n, sets), (128, 1), data, mock, n, b.input(edges), counts)

    def reference() -> Host:
        bins = (np.searchsorted(-edges, -(p @ points[0].T).ravel()) for p in points[1:])
        return np.stack([np.bincount(k, minlength=22)[1:21] for k in bins])

    b.expect(counts, reference)
