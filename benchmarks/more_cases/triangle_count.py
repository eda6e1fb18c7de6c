"""Triangles at each vertex of a skewed graph, by merging sorted adjacency lists for each edge."""

import numpy as np
from harness import Bench, Host

SOURCE = """
__kernel void triangles(__global const int *row, __global const int *src,
                        __global const int *dst, __global int *count, int edges)
{
    for (int e = get_global_id(0); e < edges; e += get_global_size(0)) {
        int u = src[e], v = dst[e];
        int i = row[u], i_end = row[u + 1];
        int j = row[v], j_end = row[v + 1];
        int common = 0;
        while (i < i_end && j < j_end) {
            int a = dst[i], b = dst[j];
            if (a == b)
                common++;
            if (a <= b)
                i++;
            if (a >= b)
                j++;
        }
        if (common)
            atomic_add(&count[u], common);
    }
}
"""


def setup(b: Bench) -> None:
    n = b.pick(6000, 96_000)
    tails = np.repeat(np.arange(n), np.minimum(5 + 9 * b.rng.pareto(2.0, n), 200).astype(int))
    heads = tails + b.rng.geometric(1 / 60, len(tails))
    pairs = np.unique((tails * n + heads)[heads < n])
    src, dst = (a.astype(np.int32) for a in np.divmod(pairs, n))
    row = np.searchsorted(src, np.arange(n + 1)).astype(np.int32)
    count = b.inout(np.zeros(n, np.int32))
    b.launch("triangles", 16_384, 64, b.input(row), b.input(src), b.input(dst), count, len(src))
    at = b.sample(n, 1500)

    def reference() -> Host:
        def after(u: int) -> set[int]:
            return set(dst[row[u] : row[u + 1]].tolist())

        return np.array([sum(len(near & after(v)) for v in near) for near in map(after, at)])

    b.expect(count, reference, at=at)
