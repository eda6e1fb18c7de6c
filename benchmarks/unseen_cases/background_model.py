"""Foreground masks for a few video frames from a mixture of Gaussians at every pixel."""

import numpy as np
from harness import Bench

OPTIONS = "-DMODES=4"

SOURCE = """
#define MATCH_SIGMA2 6.25f
#define VAR_INIT 225.0f
#define VAR_MIN 16.0f

__kernel void update_model(__global const uchar *frame, __global float *weight,
                           __global float *mean, __global float *variance, __global uchar *mask,
                           int rows, int cols, float alpha, float background_weight)
{
    const int x = get_global_id(0), y = get_global_id(1);
    if (x >= cols || y >= rows)
        return;
    const int idx = y * cols + x, plane = rows * cols;
    const float pixel = convert_float(frame[idx]);

    float w[MODES];
    int weakest = 0;
    for (int k = 0; k < MODES; k++) {
        w[k] = weight[k * plane + idx] * (1.0f - alpha);
        if (w[k] < w[weakest])
            weakest = k;
    }

    int hit = -1;
    for (int k = 0; k < MODES; k++) {
        const int m = k * plane + idx;
        float diff = pixel - mean[m], var = variance[m];
        if (diff * diff < MATCH_SIGMA2 * var) {
            w[k] += alpha;
            float rate = alpha / w[k];
            mean[m] += rate * diff;
            variance[m] = fmax(var + rate * (diff * diff - var), VAR_MIN);
            hit = k;
            break;
        }
    }
    if (hit < 0) {
        w[weakest] = alpha;
        mean[weakest * plane + idx] = pixel;
        variance[weakest * plane + idx] = VAR_INIT;
    }

    float total = 0.0f;
    for (int k = 0; k < MODES; k++)
        total += w[k];
    for (int k = 0; k < MODES; k++)
        weight[k * plane + idx] = w[k] / total;
    mask[idx] = hit >= 0 && w[hit] > background_weight * total ? 0 : 255;
}
"""


def setup(b: Bench) -> None:
    (rows, cols), alpha = b.pick((288, 352), (1152, 1408)), 0.02
    n = rows * cols
    w, mu = b.uniform((4, n), 0.02, 0.2), b.uniform((4, n), 20, 235)
    var = b.uniform((4, n), 16, 60)
    w[0] = 1 - w[1:].sum(0)
    model = [b.inout(a) for a in (w, mu, var)]
    scene, at = mu[0].copy(), b.sample(n, 20_000)
    w, mu, var = (a[:, at].astype(float) for a in (w, mu, var))
    modes = np.arange(4)[:, None]
    for t in range(4):
        frame = (scene + b.rng.normal(0, 5, n)).clip(0, 255).astype(np.uint8)
        moving = frame.reshape(rows, cols)[rows // 4 : rows // 2, t * cols // 8 :][:, : cols // 3]
        moving[:] = b.integers(moving.shape, 0, 256, np.uint8)
        mask = b.output(n, np.uint8)
        args = (b.input(frame), *model, mask, rows, cols, alpha, 0.15)
        b.launch("update_model", (cols, rows), (32, 8), *args)

        diff = frame[at] - mu
        near = diff**2 < 6.25 * var
        hit, fresh = near & (modes == near.argmax(0)), ~near.any(0) & (modes == w.argmin(0))
        w = np.where(fresh, alpha, w * (1 - alpha) + alpha * hit)
        rate = hit * alpha / w
        mu = np.where(fresh, frame[at], mu + rate * diff)
        var = np.where(fresh, 225, np.maximum(var + rate * (diff**2 - var), 16))
        w /= w.sum(0)
        b.expect(mask, (255 * ~(hit & (w > 0.15)).any(0)).copy, at=at, outliers=1e-3)
    for array, want in zip(model, (w, mu, var), strict=True):
        b.expect(array, want.copy, at=(slice(None), at), rtol=1e-4, atol=1e-6, outliers=1e-3)
