"""Cone-beam CT: back-project flat-panel views into a volume with bilinear interpolation."""

import numpy as np
from harness import Bench, Host

SOURCE = """
__kernel void backproject(__global const float *views, __constant float2 *angles,
                          __global float *volume, int nviews, int det, float dist, float zoom)
{
    const int ix = get_global_id(0), iy = get_global_id(1), iz = get_global_id(2);
    const int n = get_global_size(0);
    const float x = ix - 0.5f * (n - 1), y = iy - 0.5f * (n - 1), z = iz - 0.5f * (n - 1);
    float sum = 0.0f;
    for (int a = 0; a < nviews; a++) {
        float c = angles[a].x, s = angles[a].y;
        float w = dist / (dist - (x * c + y * s));
        float u = (y * c - x * s) * w * zoom + 0.5f * (det - 1);
        float v = z * w * zoom + 0.5f * (det - 1);
        int iu = (int)floor(u), iv = (int)floor(v);
        if (iu < 0 || iv < 0 || iu >= det - 1 || iv >= det - 1)
            continue;
        __global const float *p = &views[(a * det + iv) * det + iu];
        float fu = u - iu, fv = v - iv;
        sum += w * w * mix(mix(p[0], p[1], fu), mix(p[det], p[det + 1], fu), fv);
    }
    volume[(iz * n + iy) * n + ix] = sum;
}
"""


def setup(b: Bench) -> None:
    n, count, det = b.pick((40, 24, 64), (80, 60, 128))
    views, dist, zoom = b.uniform((count, det, det), 0, 1), 3.0 * n, 1.25
    views[:, [0, -1]] = views[:, :, [0, -1]] = 0
    theta = np.arange(count) * 2 * np.pi / count
    angles = np.stack([np.cos(theta), np.sin(theta)], 1).astype(np.float32)
    volume, data = b.output(n**3), (b.input(views), b.input(angles))
    b.launch("backproject", (n, n, n), (8, 8, 4), *data, volume, count, det, dist, zoom)
    at = b.sample(n**3, 3000)

    def reference() -> Host:
        z, y, x = np.array(np.unravel_index(at, (n, n, n))) - (n - 1) / 2
        total = np.zeros(len(at))
        for view, (c, s) in zip(views, angles, strict=True):
            w = dist / (dist - x * c - y * s)
            uv = (np.stack([y * c - x * s, z]) * w * zoom + (det - 1) / 2).clip(0, det - 1 - 1e-9)
            (iu, iv), (fu, fv) = uv.astype(int), uv % 1
            for row, share in ((iv, 1 - fv), (iv + 1, fv)):
                total += w * w * share * (view[row, iu] * (1 - fu) + view[row, iu + 1] * fu)
        return total

    b.expect(volume, reference, at=at, atol=1e-3)
