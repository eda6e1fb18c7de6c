"""Remove radial and tangential lens distortion from a BGR frame, sampling bilinearly."""

import numpy as np
from harness import Bench, Host

SOURCE = """
typedef struct { float fx, fy, cx, cy, k1, k2, k3, p1, p2; } Camera;

inline float3 fetch(__global const uchar *src, int x, int y, int rows, int cols)
{
    if (x < 0 || y < 0 || x >= cols || y >= rows)
        return (float3)(0.0f);
    return convert_float3(vload3(y * cols + x, src));
}

__kernel void undistort(__global const uchar *src, __global uchar *dst, int rows, int cols,
                        __constant Camera *cam)
{
    const int u = get_global_id(0), v = get_global_id(1);
    if (u < cols && v < rows) {
        float x = (u - cam->cx) / cam->fx, y = (v - cam->cy) / cam->fy;
        float r2 = x * x + y * y;
        float radial = 1.0f + r2 * (cam->k1 + r2 * (cam->k2 + r2 * cam->k3));
        float xd = x * radial + 2.0f * cam->p1 * x * y + cam->p2 * (r2 + 2.0f * x * x);
        float yd = y * radial + 2.0f * cam->p2 * x * y + cam->p1 * (r2 + 2.0f * y * y);
        float2 pos = (float2)(xd * cam->fx + cam->cx, yd * cam->fy + cam->cy);
        int2 p = convert_int2_rtn(pos);
        float2 t = pos - convert_float2(p);
        float3 top = mix(fetch(src, p.x, p.y, rows, cols),
                         fetch(src, p.x + 1, p.y, rows, cols), t.x);
        float3 bottom = mix(fetch(src, p.x, p.y + 1, rows, cols),
                            fetch(src, p.x + 1, p.y + 1, rows, cols), t.x);
        vstore3(convert_uchar3_sat_rte(mix(top, bottom, t.y)), v * cols + u, dst);
    }
}
"""


def setup(b: Bench) -> None:
    rows, cols = b.pick((480, 640), (1920, 2560))
    img = b.integers((rows, cols, 3), 0, 256, np.uint8)
    lens = [0.12, -0.05, 0.01, 0.002, -0.001]
    camera = np.array([0.8 * cols, 0.81 * cols, 0.49 * cols, 0.52 * rows, *lens], np.float32)
    out = b.output(img.shape, np.uint8)
    b.launch("undistort", (cols, rows), None, b.input(img), out, rows, cols, b.input(camera))
    at = b.sample(rows, 100)

    def reference() -> Host:
        fx, fy, cx, cy, k1, k2, k3, p1, p2 = camera.tolist()
        x, y = (np.arange(cols) - cx) / fx, (at[:, None] - cy) / fy
        r2 = x * x + y * y
        radial = 1 + r2 * (k1 + r2 * (k2 + r2 * k3))
        sx = (x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x)) * fx + cx
        sy = (y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y)) * fy + cy
        total = np.zeros((len(at), cols, 3))
        for j in (np.floor(sy), np.floor(sy) + 1):
            for i in (np.floor(sx), np.floor(sx) + 1):
                inside = (i >= 0) & (j >= 0) & (i < cols) & (j < rows)
                weight = (1 - np.abs(sx - i)) * (1 - np.abs(sy - j)) * inside
                total += weight[..., None] * img[j.astype(int) % rows, i.astype(int) % cols]
        return total

    b.expect(out, reference, at=at, atol=0.9)
