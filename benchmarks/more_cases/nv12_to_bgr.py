"""Convert an NV12 video frame to packed BGR bytes in fixed point."""

import numpy as np
from harness import Bench, Host

SOURCE = """
__kernel void nv12_to_bgr(__global const uchar *src, int src_step, __global uchar *dst,
                          int dst_step, int rows, int cols)
{
    int x = get_global_id(0) << 1;
    int y = get_global_id(1) << 1;
    if (x < cols && y < rows) {
        __global const uchar *uv = src + mad24(rows + (y >> 1), src_step, x);
        int u = uv[0] - 128, v = uv[1] - 128;
        #pragma unroll
        for (int i = 0; i < 4; ++i) {
            int px = x + (i & 1), py = y + (i >> 1);
            int luma = 298 * max(0, src[mad24(py, src_step, px)] - 16) + 128;
            __global uchar *out = dst + mad24(py, dst_step, px * 3);
            out[0] = convert_uchar_sat((luma + 516 * u) >> 8);
            out[1] = convert_uchar_sat((luma - 100 * u - 208 * v) >> 8);
            out[2] = convert_uchar_sat((luma + 409 * v) >> 8);
        }
    }
}
"""


def setup(b: Bench) -> None:
    h, w = b.pick((1080, 1920), (4320, 7680))
    frame, out = b.integers((h * 3 // 2, w), 0, 256, np.uint8), b.output((h, w, 3), np.uint8)
    b.launch("nv12_to_bgr", (w // 2, h // 2), None, b.input(frame), w, out, w * 3, h, w)
    at = b.sample(h, 40)

    def reference() -> Host:
        luma = 298 * np.maximum(frame[at].astype(int) - 16, 0) + 128
        u, v = (frame[h + at // 2, k::2].repeat(2, 1).astype(int) - 128 for k in (0, 1))
        bgr = np.stack([luma + 516 * u, luma - 100 * u - 208 * v, luma + 409 * v], -1)
        return np.asarray(np.clip(bgr >> 8, 0, 255))

    b.expect(out, reference, at=at)
