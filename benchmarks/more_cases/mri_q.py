"""The Q matrix of non-Cartesian MRI reconstruction, with k-space in constant-memory chunks."""

import numpy as np
from harness import Bench, Host

SOURCE = """
#define TWO_PI 6.2831853071795864f
typedef struct { float kx, ky, kz, mag; } Sample;

__kernel void accumulate_q(int count, __global const float *x, __global const float *y,
                           __global const float *z, __global float *Qr, __global float *Qi,
                           __constant Sample *k)
{
    int v = get_group_id(0) * get_local_size(0) + get_local_id(0);
    float px = x[v], py = y[v], pz = z[v];
    float re = Qr[v], im = Qi[v];
    for (int s = 0; s < count; s++) {
        float phase = TWO_PI * (k[s].kx * px + k[s].ky * py + k[s].kz * pz);
        re += k[s].mag * cos(phase);
        im += k[s].mag * sin(phase);
    }
    Qr[v] = re;
    Qi[v] = im;
}
"""


def setup(b: Bench) -> None:
    side, chunk = b.pick((16, 128), (32, 256))
    n = side**3
    voxels = (np.indices((side,) * 3).reshape(3, -1) / side - 0.5).astype(np.float32)
    k = b.uniform((2 * chunk, 4), -side / 2, side / 2)
    k[:, 3] = b.uniform(len(k), 0.0, 1.0)
    xyz = [b.input(axis) for axis in voxels]
    re, im = (b.inout(np.zeros(n, np.float32)) for _ in range(2))
    for part in np.split(k, 2):
        b.launch("accumulate_q", n, 256, chunk, *xyz, re, im, b.input(part))
    at = b.sample(n, 1000)

    def q() -> Host:
        return np.asarray(np.exp(2j * np.pi * (voxels.T[at].astype(float) @ k.T[:3])) @ k[:, 3])

    b.expect(re, lambda: q().real, at=at, rtol=1e-4, atol=1e-3)
    b.expect(im, lambda: q().imag, at=at, rtol=1e-4, atol=1e-3)
