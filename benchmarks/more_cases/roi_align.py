"""Region-of-interest pooling with bilinear samples, ported from CUDA with a flat index."""

import numpy as np
from harness import Bench, Host

SOURCE = """
#define KERNEL_LOOP(i, n) for (int i = get_global_id(0); i < (n); i += get_global_size(0))

float bilinear(__global const float *plane, int height, int width, float y, float x)
{
    y = clamp(y, 0.0f, height - 1.0f);
    x = clamp(x, 0.0f, width - 1.0f);
    int y0 = (int)y, x0 = (int)x;
    int y1 = min(y0 + 1, height - 1), x1 = min(x0 + 1, width - 1);
    float ly = y - y0, lx = x - x0, hy = 1.0f - ly, hx = 1.0f - lx;
    return hy * hx * plane[y0 * width + x0] + hy * lx * plane[y0 * width + x1] +
           ly * hx * plane[y1 * width + x0] + ly * lx * plane[y1 * width + x1];
}

__kernel void roi_align(const int count, __global const float *features,
                        __global const float *rois, __global float *top, const float scale,
                        const int channels, const int height, const int width,
                        const int pooled, const int samples)
{
    KERNEL_LOOP(index, count) {
        int pw = index % pooled;
        int ph = (index / pooled) % pooled;
        int c = (index / pooled / pooled) % channels;
        int n = index / pooled / pooled / channels;
        __global const float *roi = rois + 4 * n;
        float left = roi[0] * scale, upper = roi[1] * scale;
        float bin_w = fmax(roi[2] * scale - left, 1.0f) / pooled;
        float bin_h = fmax(roi[3] * scale - upper, 1.0f) / pooled;
        __global const float *plane = features + c * height * width;
        float sum = 0.0f;
        for (int iy = 0; iy < samples; iy++) {
            float y = upper + (ph + (iy + 0.5f) / samples) * bin_h;
            for (int ix = 0; ix < samples; ix++) {
                float x = left + (pw + (ix + 0.5f) / samples) * bin_w;
                sum += bilinear(plane, height, width, y, x);
            }
        }
        top[index] = sum / (samples * samples);
    }
}
"""


def setup(b: Bench) -> None:
    n, channels = b.pick((48, 64), (192, 256))
    h, w = 38, 50
    features, corner = b.uniform((channels, h, w)), b.uniform((n, 2), 0.0, 480.0)
    rois = np.hstack([corner, corner + b.uniform((n, 2), 24.0, 300.0)])
    out, count = b.output((n, channels, 7, 7)), n * channels * 49
    arrays = b.input(features), b.input(rois), out
    b.launch("roi_align", count, 256, count, *arrays, 1 / 16, channels, h, w, 7, 2)

    def weights(low: Host, high: Host, size: int) -> Host:
        at = (low[:, None] + np.outer(high - low, (np.arange(14) + 0.5) / 14)) / 16
        hat = np.maximum(1 - np.abs(np.clip(at, 0, size - 1)[..., None] - np.arange(size)), 0)
        return np.asarray(hat.reshape(n, 1, 7, 2, size).mean(3))

    def reference() -> Host:
        wx, wy = weights(rois[:, 0], rois[:, 2], w), weights(rois[:, 1], rois[:, 3], h)
        return np.asarray(wy @ features @ wx.swapaxes(2, 3))

    b.expect(out, reference, rtol=1e-4, atol=5e-5)
