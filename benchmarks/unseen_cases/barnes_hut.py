"""Repulsive forces of a t-SNE embedding from a Barnes-Hut walk over a quadtree."""

import numpy as np
from harness import Bench, Host

SOURCE = """
#define STACK_SIZE 48

/* cells: centre of mass in xy, point count in z, squared width in w; links: first child, count */
__kernel void repulsion(__global const float2 *points, __global const float4 *cells,
                        __global const int2 *links, __global float2 *forces,
                        __global float *norms, int n, float theta2)
{
    int i = get_global_id(0);
    if (i >= n) return;

    float2 pos = points[i], force = (float2)(0.0f, 0.0f);
    float norm = 0.0f;
    int stack[STACK_SIZE];
    int top = 0;
    stack[top++] = 0;
    while (top > 0) {
        int node = stack[--top];
        float4 cell = cells[node];
        int2 link = links[node];
        float2 d = pos - cell.xy;
        float dist2 = dot(d, d);
        if (link.y == 0 || cell.w < theta2 * dist2) {
            float q = 1.0f / (1.0f + dist2);
            norm += cell.z * q;
            force += cell.z * q * q * d;
        } else {
            for (int c = 0; c < link.y; c++)
                stack[top++] = link.x + c;
        }
    }
    forces[i] = force;
    norms[i] = norm - 1.0f;
}
"""

DEPTH = 12
WIDTH = 128.0


def quadtree(unsorted: Host) -> tuple[Host, Host, Host]:
    """The points in Morton order, then cells and links with the root first."""
    grid = (unsorted * (2**DEPTH / WIDTH)).astype(np.int64)
    code = np.sum([((grid >> k & 1) @ [1, 2]) << 2 * k for k in range(DEPTH)], axis=0)
    points, code = unsorted[code.argsort()], np.sort(code)
    starts = [np.unique(code >> 2 * k, return_index=True)[1] for k in range(DEPTH, -1, -1)]
    cells, links, base = [], [], 0
    for level, start in enumerate(starts):
        count = np.diff(np.r_[start, len(points)])
        centre = np.add.reduceat(points.astype(float), start) / count[:, None]
        cells.append(np.c_[centre, count, np.full(len(start), (WIDTH / 2**level) ** 2)])
        base += len(start)
        below = starts[min(level + 1, DEPTH)]
        first = np.searchsorted(below, start)
        children = np.diff(np.r_[first, len(below)]) * (count > 1) * (level < DEPTH)
        links.append(np.c_[base + first, children])
    return points, np.vstack(cells).astype(np.float32), np.vstack(links).astype(np.int32)


def setup(b: Bench) -> None:
    n = b.pick(8000, 90_000)
    clusters = b.uniform((20, 2), 20, 108)[b.integers(n, 0, 20)] + b.rng.normal(0, 4, (n, 2))
    points, cells, links = quadtree(clusters.clip(0, WIDTH - 1).astype(np.float32))
    forces, norms = b.output((n, 2)), b.output(n)
    b.launch("repulsion", n, 128, *map(b.input, (points, cells, links)), forces, norms, n, 0.25)
    at = b.sample(n, 1000)
    who, node, total = np.arange(len(at)), np.zeros(len(at), int), np.zeros((len(at), 3))
    while len(who):
        d = points[at[who]].astype(float) - cells[node, :2]
        dist2 = (d * d).sum(1)
        done = (links[node, 1] == 0) | (cells[node, 3] < 0.25 * dist2)
        q = 1 / (1 + dist2[:, None])
        np.add.at(total, who[done], (cells[node, 2:3] * q * np.c_[q * d, np.ones(len(q))])[done])
        parent, child = np.nonzero(~done[:, None] & (np.arange(4) < links[node, 1:]))
        who, node = who[parent], links[node[parent], 0] + child
    b.expect(forces, lambda: total[:, :2], at=at, rtol=1e-4, atol=n * 1e-8, outliers=0.005)
    b.expect(norms, lambda: total[:, 2] - 1, at=at, rtol=1e-4, outliers=0.005)
