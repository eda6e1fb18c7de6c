"""FM radio: low-pass and decimate 16-bit I/Q samples, then take the phase step between them."""

import numpy as np
from harness import Bench, Host

OPTIONS = "-cl-mad-enable"
SOURCE = """
kernel void decimate(global const short2 *iq, constant float *taps, global float2 *baseband,
                     const uint ntaps, const uint factor)
{
    const uint i = get_global_id(0);
    global const short2 *window = iq + i * factor;
    float2 acc = 0.0f;
    for (uint k = 0; k < ntaps; ++k)
        acc += taps[k] * convert_float2(window[k]);
    baseband[i] = acc / 32768.0f;
}

kernel void discriminate(global const float2 *baseband, global float *audio)
{
    const uint i = get_global_id(0);
    float2 now = baseband[i], before = i ? baseband[i - 1] : now;
    audio[i] = M_1_PI_F * atan2(now.y * before.x - now.x * before.y, dot(now, before));
}
"""


def setup(b: Bench) -> None:
    n, ntaps, factor = b.pick(120_000, 2_400_000), 63, 5
    phase = np.cumsum(b.uniform(n * factor + ntaps, -0.3, 0.3))
    iq = (20_000 * np.stack([np.cos(phase), np.sin(phase)], 1)).astype(np.int16)
    taps = (np.sinc((np.arange(ntaps) - 31) / factor) * np.hamming(ntaps) / factor).astype("f4")
    baseband, audio = b.output((n, 2)), b.output(n)
    sizes = np.uint32(ntaps), np.uint32(factor)
    b.launch("decimate", n, None, b.input(iq), b.input(taps), baseband, *sizes)
    b.launch("discriminate", n, None, baseband, audio)
    at = b.sample(n, 5000)

    def filtered(i: Host) -> Host:
        return np.asarray((iq[i[:, None] * factor + np.arange(ntaps)] * [1, 1j]).sum(2) @ taps)

    want = np.angle(filtered(at) / filtered(np.maximum(at - 1, 0))) / np.pi
    b.expect(audio, lambda: want, at=at, atol=1e-5)
