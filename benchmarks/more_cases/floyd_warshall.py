"""All-pairs shortest paths, one launch per intermediate node."""

import numpy as np
from harness import Bench, Host

SOURCE = """
__kernel void relax(__global unsigned int *dist, const unsigned int nodes, const unsigned int via)
{
    int to = get_global_id(0);
    int from = get_global_id(1);
    unsigned int detour = dist[from * nodes + via] + dist[via * nodes + to];
    if (detour < dist[from * nodes + to])
        dist[from * nodes + to] = detour;
}
"""


def setup(b: Bench) -> None:
    n = b.pick(256, 768)
    edges = b.integers((n, n), 1, 1000, np.uint32)
    np.fill_diagonal(edges, 0)
    dist = b.inout(edges)
    for via in range(n):
        b.launch("relax", (n, n), (16, 16), dist, n, via)

    def reference() -> Host:
        d = edges.copy()
        for k in range(n):
            np.minimum(d, d[:, k, None] + d[k], out=d)
        return d

    b.expect(dist, reference)
