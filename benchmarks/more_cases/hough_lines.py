"""The Hough transform for lines: each edge pixel votes once for every angle."""

import numpy as np
from harness import Bench, Host

SOURCE = """
__kernel void vote(__global const uchar *edges, __constant int2 *trig, __global int *accum,
                   int angles, int bins)
{
    int x = get_global_id(0);
    int y = get_global_id(1);
    if (!edges[y * get_global_size(0) + x])
        return;
    for (int a = 0; a < angles; ++a) {
        int rho = (x * trig[a].x + y * trig[a].y + 2048) >> 12;
        atomic_inc(&accum[a * bins + rho + bins / 2]);
    }
}
"""


def setup(b: Bench) -> None:
    w, h = b.pick((640, 480), (2560, 1920))
    angles, bins = 180, 2 * (w + h)
    edges = (b.uniform((h, w), 0.0, 1.0) < 0.012).astype(np.uint8)
    theta = np.radians(np.arange(angles))
    trig = np.rint(4096 * np.stack([np.cos(theta), np.sin(theta)], 1)).astype(np.int32)
    accum = b.inout(np.zeros((angles, bins), np.int32))
    b.launch("vote", (w, h), None, b.input(edges), b.input(trig), accum, angles, bins)

    def reference() -> Host:
        y, x = np.nonzero(edges)
        rhos = (((x * c + y * s + 2048) >> 12) + bins // 2 for c, s in trig)
        return np.stack([np.bincount(rho, minlength=bins) for rho in rhos])

    b.expect(accum, reference)
