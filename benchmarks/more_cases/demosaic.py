"""Bilinear demosaicing of a 12-bit RGGB Bayer frame to white-balanced 8-bit RGBA."""

import numpy as np
from harness import Bench, Host

SOURCE = """
kernel void debayer(global const ushort *raw, global uchar4 *rgba, uint width, uint pitch)
{
    const uint x = get_global_id(0), y = get_global_id(1);
    global const ushort *p = raw + (y + 1) * pitch + x + 1;
    global const ushort *up = p - pitch, *down = p + pitch;
    int c = p[0];
    int hor = (p[-1] + p[1]) / 2, ver = (up[0] + down[0]) / 2;
    int plus = (p[-1] + p[1] + up[0] + down[0]) / 4;
    int diag = (up[-1] + up[1] + down[-1] + down[1]) / 4;
    int3 rgb;
    switch ((y & 1) * 2 + (x & 1)) {
    case 0: rgb = (int3)(c, plus, diag); break;
    case 1: rgb = (int3)(hor, c, ver); break;
    case 2: rgb = (int3)(ver, c, hor); break;
    default: rgb = (int3)(diag, plus, c); break;
    }
    rgb = (rgb * (int3)(410, 256, 350)) >> 12;
    rgba[y * width + x] = (uchar4)(convert_uchar3_sat(rgb), (uchar)255);
}
"""


def setup(b: Bench) -> None:
    w, h = b.pick((2560, 1440), (10_240, 5760))
    raw = b.integers((h + 2, w + 2), 0, 4096, np.uint16)
    rgba = b.output((h * w, 4), np.uint8)
    b.launch("debayer", (w, h), (32, 8), b.input(raw), rgba, w, w + 2)
    at = b.sample(w * h, 30_000)

    def reference() -> Host:
        y, x = np.divmod(at, w)
        nw, n, ne, west, c, east, sw, s, se = (
            raw[y + j, x + i].astype(int) for j in range(3) for i in range(3)
        )
        hor, ver = (west + east) // 2, (n + s) // 2
        plus, diag = (west + east + n + s) // 4, (nw + ne + sw + se) // 4
        sites = np.array([[c, plus, diag], [hor, c, ver], [ver, c, hor], [diag, plus, c]])
        rgb = sites[y % 2 * 2 + x % 2, :, np.arange(len(at))]
        return np.column_stack([((rgb * [410, 256, 350]) >> 12).clip(0, 255), np.full_like(c, 255)])

    b.expect(rgba, reference, at=at)
