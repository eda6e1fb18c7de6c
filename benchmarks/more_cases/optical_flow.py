"""Dense Lucas-Kanade optical flow between two grey frames, over a 5 by 5 window."""

import numpy as np
from harness import Bench, Host

SOURCE = """
#define AT(img, x, y) img[clamp(y, 0, h - 1) * w + clamp(x, 0, w - 1)]
__kernel void lucas_kanade(__global const uchar *prev, __global const uchar *next,
                           __global float2 *flow, int w, int h)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= w || y >= h) return;
    float xx = 100.0f, xy = 0.0f, yy = 100.0f, xt = 0.0f, yt = 0.0f;
    for (int v = y - 2; v <= y + 2; v++) {
        for (int u = x - 2; u <= x + 2; u++) {
            float ix = 0.5f * (AT(prev, u + 1, v) - AT(prev, u - 1, v));
            float iy = 0.5f * (AT(prev, u, v + 1) - AT(prev, u, v - 1));
            float it = AT(next, u, v) - AT(prev, u, v);
            xx += ix * ix; xy += ix * iy; yy += iy * iy;
            xt += ix * it; yt += iy * it;
        }
    }
    flow[y * w + x] = (float2)(xy * yt - yy * xt, xy * xt - xx * yt) / (xx * yy - xy * xy);
}
"""


def setup(b: Bench) -> None:
    w, h = b.pick((480, 270), (1920, 1080))
    first = b.integers((h, w), 0, 256, np.uint8)
    second = np.roll(first, 1, 1)
    flow = b.output((h * w, 2))
    b.launch("lucas_kanade", (w, h), (16, 16), b.input(first), b.input(second), flow, w, h)
    at = b.sample(w * h, 5000)

    def reference() -> Host:
        dy, dx = np.mgrid[-2:3, -2:3].reshape(2, 25)
        y, x = at[:, None] // w + dy, at[:, None] % w + dx

        def pixel(frame: Host, u: Host, v: Host) -> Host:
            return np.asarray(frame[v.clip(0, h - 1), u.clip(0, w - 1)], float)

        ix = (pixel(first, x + 1, y) - pixel(first, x - 1, y)) / 2
        iy = (pixel(first, x, y + 1) - pixel(first, x, y - 1)) / 2
        it = pixel(second, x, y) - pixel(first, x, y)
        g = np.stack([ix, iy], 1)
        normal = g @ g.transpose(0, 2, 1) + 100 * np.eye(2)
        return np.asarray(np.linalg.solve(normal, -g @ it[..., None])[..., 0])

    b.expect(flow, reference, at=at, rtol=1e-4, atol=1e-4)
