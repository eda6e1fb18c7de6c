"""A depth buffer of small flat triangles, by edge functions over each bounding box."""

import numpy as np
from harness import Bench, Host

SOURCE = """
typedef struct { int x0, y0, x1, y1, x2, y2; uint depth; } Triangle;

static int edge(int ax, int ay, int bx, int by, int px, int py)
{
    return (bx - ax) * (py - ay) - (by - ay) * (px - ax);
}

__kernel void raster(__global const Triangle *tris, volatile __global uint *zbuf, int n, int width)
{
    size_t id = get_global_id(0);
    if (id >= n) return;
    Triangle t = tris[id];
    if (edge(t.x0, t.y0, t.x1, t.y1, t.x2, t.y2) <= 0) return;
    int left = min(t.x0, min(t.x1, t.x2)), right = max(t.x0, max(t.x1, t.x2));
    int top = min(t.y0, min(t.y1, t.y2)), bottom = max(t.y0, max(t.y1, t.y2));
    for (int y = top; y <= bottom; y++)
        for (int x = left; x <= right; x++)
            if (edge(t.x0, t.y0, t.x1, t.y1, x, y) >= 0 &&
                edge(t.x1, t.y1, t.x2, t.y2, x, y) >= 0 &&
                edge(t.x2, t.y2, t.x0, t.y0, x, y) >= 0)
                atomic_min(&zbuf[y * width + x], t.depth);
}
"""


def setup(b: Bench) -> None:
    n, size = b.pick((40_000, 512), (640_000, 2048))
    origin, points = b.integers((n, 1, 2), 0, size - 12), b.integers((n, 3, 2), 0, 12)
    depth = b.integers(n, 0, 1 << 24)
    triangles = np.column_stack([(origin + points).reshape(n, 6), depth])
    far = np.full((size, size), 1 << 24, np.int32)
    zbuf = b.inout(far)
    b.launch("raster", n, 64, b.input(triangles), zbuf, n, size)

    def reference() -> Host:
        near = origin[:, 0, 1] < 128
        p, corner, z, out = points[near], origin[near, 0], depth[near], far.copy()
        e = np.roll(p, -1, 1) - p
        front = e[:, 0, 0] * e[:, 1, 1] > e[:, 0, 1] * e[:, 1, 0]
        for y, x in np.ndindex(12, 12):
            hit = front & (e[..., 0] * (y - p[..., 1]) >= e[..., 1] * (x - p[..., 0])).all(1)
            np.minimum.at(out, (corner[hit, 1] + y, corner[hit, 0] + x), z[hit])
        return out[:128]

    b.expect(zbuf, reference, at=slice(128))
