"""The Lomb-Scargle periodogram of an unevenly sampled series."""

import numpy as np
from harness import Bench, Host

SOURCE = """
__kernel void periodogram(__global const float *t, __global const float *y,
                          __global const float *freq, __global float *power, int n, int nfreq)
{
    int k = get_global_id(0);
    if (k >= nfreq) return;
    float omega = 2.0f * M_PI_F * freq[k];
    float yc = 0, ys = 0, cc = 0, ss = 0, cs = 0;
    for (int j = 0; j < n; j++) {
        float c, s = sincos(omega * t[j], &c);
        yc += y[j] * c;
        ys += y[j] * s;
        cc += c * c;
        ss += s * s;
        cs += c * s;
    }
    float tau = 0.5f * atan2(2.0f * cs, cc - ss);
    float ct = cos(tau), st = sin(tau);
    power[k] = 0.5f * (pown(ct * yc + st * ys, 2) / (ct * ct * cc + 2 * ct * st * cs + st * st * ss)
        + pown(ct * ys - st * yc, 2) / (ct * ct * ss - 2 * ct * st * cs + st * st * cc));
}
"""


def setup(b: Bench) -> None:
    n, count = 600, b.pick(10_000, 200_000)
    t = np.sort(b.uniform(n, 0.0, 20.0))
    y = (0.3 * np.sin(7 * t) + b.uniform(n)).astype(np.float32)
    freq = np.linspace(0.2, 3, count, dtype=np.float32)
    power = b.output(count)
    b.launch("periodogram", count, 64, b.input(t), b.input(y), b.input(freq), power, n, count)
    at = b.sample(count, 1000)

    def reference() -> Host:
        phase = 2 * np.pi * freq[at, None].astype(float) * t
        phase -= np.angle(np.exp(2j * phase).sum(1, keepdims=True)) / 2
        c, s = np.cos(phase), np.sin(phase)
        return np.asarray(((c @ y) ** 2 / (c * c).sum(1) + (s @ y) ** 2 / (s * s).sum(1)) / 2)

    b.expect(power, reference, at=at, rtol=1e-3, atol=1e-3)
