"""A cascade of four biquad filters on each channel of interleaved 16-bit audio."""

import numpy as np
from harness import Bench, Host

SOURCE = """
#define STAGES 4
typedef struct { float b0, b1, b2, a1, a2; } biquad_t;

__kernel void equalise(__global const short *pcm, __constant biquad_t *sos, __global float *out,
                       int frames)
{
    const int ch = get_global_id(0), channels = get_global_size(0);
    float z1[STAGES] = {0}, z2[STAGES] = {0};
    for (int n = 0; n < frames; n++) {
        float x = pcm[n * channels + ch] * (1.0f / 32768.0f);
        for (int s = 0; s < STAGES; s++) {
            float y = sos[s].b0 * x + z1[s];
            z1[s] = sos[s].b1 * x - sos[s].a1 * y + z2[s];
            z2[s] = sos[s].b2 * x - sos[s].a2 * y;
            x = y;
        }
        out[n * channels + ch] = x;
    }
}
"""


def setup(b: Bench) -> None:
    channels, frames = b.pick((1440, 2048), (14_400, 4096))
    pcm = b.integers((frames, channels), -32768, 32768, np.int16)
    cosines = np.cos([0.5, 1.1, 1.7, 2.4])
    sos = np.array([[1, -1.4 * c, 0.49, -1.6 * c, 0.64] for c in cosines], np.float32)
    out = b.output(pcm.shape)
    b.launch("equalise", channels, 32, b.input(pcm), b.input(sos), out, frames)
    at = b.sample(channels, 32)

    def reference() -> Host:
        size = 2 * frames
        z = np.exp(-2j * np.pi * np.fft.rfftfreq(size))[:, None]
        spectrum = np.fft.rfft(pcm[:, at] / 32768.0, size, axis=0)
        for b0, b1, b2, a1, a2 in sos.astype(float):
            spectrum *= (b0 + b1 * z + b2 * z * z) / (1 + a1 * z + a2 * z * z)
        return np.fft.irfft(spectrum, size, axis=0)[:frames]

    b.expect(out, reference, at=(slice(None), at), atol=5e-5)
