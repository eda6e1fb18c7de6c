"""Histograms of oriented gradients: per-pixel votes, cell histograms, normalised blocks."""

import numpy as np
from harness import Bench, Host

SOURCE = """
#define BINS 9
#define CELL 8
__kernel void gradients(__global const uchar *img, __global float2 *vote, __global uchar2 *bin,
                        int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    float dx = img[y * width + min(x + 1, width - 1)] - img[y * width + max(x - 1, 0)];
    float dy = img[min(y + 1, height - 1) * width + x] - img[max(y - 1, 0) * width + x];
    float mag = sqrt(dx * dx + dy * dy);
    float angle = (atan2(dy, dx) + M_PI_F) * (BINS / M_PI_F) - 0.5f;
    int h = (int)floor(angle);
    angle -= h;
    h = (h + BINS) % BINS;
    vote[y * width + x] = (float2)(mag * (1.0f - angle), mag * angle);
    bin[y * width + x] = (uchar2)((uchar)h, (uchar)((h + 1) % BINS));
}

__kernel void cells(__global const float2 *vote, __global const uchar2 *bin,
                    __global float *hists, int cells_x, int cells_y)
{
    int cx = get_global_id(0), cy = get_global_id(1);
    if (cx >= cells_x || cy >= cells_y)
        return;
    float hist[BINS] = {0.0f};
    for (int j = 0; j < CELL; j++)
        for (int i = 0; i < CELL; i++) {
            int at = (cy * CELL + j) * cells_x * CELL + cx * CELL + i;
            hist[bin[at].x] += vote[at].x;
            hist[bin[at].y] += vote[at].y;
        }
    for (int k = 0; k < BINS; k++)
        hists[(cy * cells_x + cx) * BINS + k] = hist[k];
}

__kernel void blocks(__global const float *hists, __global float *out, int cells_x, int cells_y)
{
    int bx = get_global_id(0), by = get_global_id(1);
    if (bx >= cells_x - 1 || by >= cells_y - 1)
        return;
    float v[4 * BINS], sum = 0.0f;
    for (int c = 0; c < 4; c++)
        for (int k = 0; k < BINS; k++) {
            float e = hists[((by + c / 2) * cells_x + bx + c % 2) * BINS + k];
            v[c * BINS + k] = e;
            sum += e * e;
        }
    float scale = rsqrt(sum + 1.0f);
    for (int k = 0; k < 4 * BINS; k++)
        out[(by * (cells_x - 1) + bx) * 4 * BINS + k] = fmin(v[k] * scale, 0.2f);
}
"""


def setup(b: Bench) -> None:
    w, h = b.pick((640, 480), (2560, 1920))
    cx, cy = w // 8, h // 8
    image = b.integers((h, w), 0, 256, np.uint8)
    vote, bins = b.output((h, w, 2)), b.output((h, w, 2), np.uint8)
    hists, out = b.output((cy, cx, 9)), b.output((cy - 1, cx - 1, 36))
    b.launch("gradients", (w, h), (32, 8), b.input(image), vote, bins, w, h)
    b.launch("cells", (cx, cy), (8, 8), vote, bins, hists, cx, cy)
    b.launch("blocks", (cx - 1, cy - 1), (8, 8), hists, out, cx, cy)

    def reference() -> Host:
        p = np.pad(image.astype(float), 1, "edge")
        dx, dy = p[1:-1, 2:] - p[1:-1, :-2], p[2:, 1:-1] - p[:-2, 1:-1]
        low, part = np.divmod((np.arctan2(dy, dx) + np.pi) * 9 / np.pi - 0.5, 1)
        y, x = np.ogrid[:h, :w]
        c = np.zeros((cy, cx, 9))
        for k, share in enumerate((1 - part, part)):
            np.add.at(c, (y // 8, x // 8, (low.astype(int) + k) % 9), np.hypot(dx, dy) * share)
        v = np.concatenate([c[:-1, :-1], c[:-1, 1:], c[1:, :-1], c[1:, 1:]], 2)
        return np.asarray(np.minimum(v / np.sqrt((v * v).sum(2, keepdims=True) + 1), 0.2))

    b.expect(out, reference, rtol=1e-4, atol=1e-5)
