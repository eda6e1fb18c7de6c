"""Complex Stockham FFT, one launch per radix-2 pass."""

import numpy as np
from harness import Bench

SOURCE = """
inline float2 cmul(float2 a, float2 b)
{
    return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

__kernel void butterfly(__global const float2 *x, __global float2 *y, uint span)
{
    uint i = get_global_id(0);
    uint k = i & (span - 1);
    float c, s = sincos(-M_PI_F * k / span, &c);
    float2 even = x[i], odd = cmul(x[i + get_global_size(0)], (float2)(c, s));
    uint j = (i << 1) - k;
    y[j] = even + odd;
    y[j + span] = even - odd;
}
"""


def setup(b: Bench) -> None:
    bits = b.pick(18, 22)
    n = 1 << bits
    signal = b.uniform((n, 2))
    source, buffers = b.input(signal), [b.output((n, 2)), b.output((n, 2))]
    for step in range(bits):
        b.launch("butterfly", n // 2, None, source, buffers[step % 2], np.uint32(1 << step))
        source = buffers[step % 2]
    z = signal.astype(float).view(complex)[:, 0]
    b.expect(source, lambda: np.fft.fft(z).view(float).reshape(n, 2), atol=2e-5 * n**0.5)
