"""Bicubic enlargement of a packed three-channel image."""

import numpy as np
from harness import Bench, Host

SOURCE = """
inline void cubic_weights(float t, float *w)
{
    const float A = -0.75f;
    w[0] = A * t * (t - 1.0f) * (t - 1.0f);
    w[1] = ((A + 2.0f) * t - (A + 3.0f)) * t * t + 1.0f;
    w[3] = A * t * t * (1.0f - t);
    w[2] = 1.0f - w[0] - w[1] - w[3];
}

__kernel void resize(__global const uchar *src, int src_step, int src_rows, int src_cols,
                     __global uchar *dst, int dst_step, int dst_rows, int dst_cols,
                     float ifx, float ify)
{
    int dx = get_global_id(0), dy = get_global_id(1);
    if (dx < dst_cols && dy < dst_rows) {
        float fx = (dx + 0.5f) * ifx - 0.5f, fy = (dy + 0.5f) * ify - 0.5f;
        int sx = (int)floor(fx), sy = (int)floor(fy);
        float wx[4], wy[4];
        cubic_weights(fx - sx, wx);
        cubic_weights(fy - sy, wy);
        float3 sum = (float3)(0.0f);
        #pragma unroll
        for (int j = 0; j < 4; j++) {
            __global const uchar *row = src + clamp(sy + j - 1, 0, src_rows - 1) * src_step;
            float3 line = (float3)(0.0f);
            #pragma unroll
            for (int i = 0; i < 4; i++)
                line += wx[i] * convert_float3(vload3(clamp(sx + i - 1, 0, src_cols - 1), row));
            sum += wy[j] * line;
        }
        vstore3(convert_uchar3_sat_rte(sum), dx, dst + dy * dst_step);
    }
}
"""


def setup(b: Bench) -> None:
    w, h = b.pick((480, 320), (1920, 1280))
    sw, sh = w * 5 // 8, h * 5 // 8
    image = b.integers((sh, sw, 3), 0, 256, np.uint8)
    dst = b.output((h, w, 3), np.uint8)
    source = b.input(image), 3 * sw, sh, sw
    b.launch("resize", (w, h), None, *source, dst, 3 * w, h, w, sw / w, sh / h)

    def stretch(rows: Host, n: int) -> Host:
        centre = (np.arange(n) + 0.5) * len(rows) / n - 0.5
        taps = np.floor(centre).astype(int) + np.arange(-1, 3)[:, None]
        d = np.abs(taps - centre)
        k = np.where(d <= 1, (1.25 * d - 2.25) * d * d + 1, -0.75 * (d - 1) * (d - 2) ** 2)
        return np.asarray(np.einsum("tn,tnxc->xnc", k, rows[np.clip(taps, 0, len(rows) - 1)]))

    b.expect(dst, lambda: np.clip(stretch(stretch(image, h), w), 0, 255), atol=0.52)
