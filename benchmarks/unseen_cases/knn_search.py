"""Brute-force search for the k nearest reference points of each query."""

import numpy as np
from harness import Bench

OPTIONS = "-DDIM=12 -DK=8 -DTILE=64"

SOURCE = """
__kernel void knn(__global const float *queries, __global const float *points, int num_queries,
                  int num_points, __global float *distances, __global int *indices)
{
    __local float tile[TILE * DIM];
    const int gid = get_global_id(0), lid = get_local_id(0);
    float query[DIM], best[K];
    int best_index[K];
    for (int d = 0; d < DIM; d++)
        query[d] = gid < num_queries ? queries[gid * DIM + d] : 0.0f;
    for (int k = 0; k < K; k++) {
        best[k] = FLT_MAX;
        best_index[k] = -1;
    }
    for (int base = 0; base < num_points; base += TILE) {
        const int count = min(TILE, num_points - base);
        for (int i = lid; i < count * DIM; i += get_local_size(0))
            tile[i] = points[base * DIM + i];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int j = 0; j < count; j++) {
            float dist = 0.0f;
            #pragma unroll
            for (int d = 0; d < DIM; d++) {
                float diff = query[d] - tile[j * DIM + d];
                dist += diff * diff;
            }
            if (dist < best[K - 1]) {
                int k = K - 1;
                for (; k > 0 && best[k - 1] > dist; k--) {
                    best[k] = best[k - 1];
                    best_index[k] = best_index[k - 1];
                }
                best[k] = dist;
                best_index[k] = base + j;
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (gid < num_queries) {
        for (int k = 0; k < K; k++) {
            distances[gid * K + k] = sqrt(best[k]);
            indices[gid * K + k] = best_index[k];
        }
    }
}
"""


def setup(b: Bench) -> None:
    n, m = b.pick((1000, 1200), (4000, 4800))
    queries, points = b.uniform((n, 12)), b.uniform((m, 12))
    distances, indices = b.output((n, 8)), b.output((n, 8), np.int32)
    b.launch("knn", n, 64, b.input(queries), b.input(points), n, m, distances, indices)
    at = b.sample(n, 150)
    apart = np.linalg.norm(queries[at, None].astype(float) - points, axis=2)
    b.expect(distances, lambda: np.sort(apart)[:, :8], at=at, rtol=1e-5)
    b.expect(indices, lambda: np.argsort(apart)[:, :8], at=at, outliers=0.005)
