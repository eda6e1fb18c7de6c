"""Edge-preserving bilateral blur of a four-channel float image."""

import numpy as np
from harness import Bench, Host

SOURCE = """
kernel void bilateral(global const float4 *in, global float4 *out, const int width,
                      const int height, const int radius, const float space, const float range)
{
    const int x = get_global_id(0);
    const int y = get_global_id(1);
    if (x >= width || y >= height) return;
    const float4 centre = in[mad24(y, width, x)];
    float4 sum = 0.0f;
    float total = 0.0f;
    for (int j = -radius; j <= radius; j++)
        for (int i = -radius; i <= radius; i++) {
            const int xx = clamp(x + i, 0, width - 1), yy = clamp(y + j, 0, height - 1);
            const float4 pixel = in[mad24(yy, width, xx)];
            const float3 d = pixel.xyz - centre.xyz;
            const float weight = exp(-(i * i + j * j) * space - dot(d, d) * range);
            sum += weight * pixel;
            total += weight;
        }
    out[mad24(y, width, x)] = sum / total;
}
"""


def setup(b: Bench) -> None:
    h, w = b.pick((240, 360), (1080, 1920))
    image = b.uniform((h, w, 4), 0, 1)
    out = b.output((h, w, 4))
    b.launch("bilateral", (w, h), (16, 16), b.input(image), out, w, h, 3, 0.125, 4.0)
    at = b.sample(h, 16)

    def reference() -> Host:
        padded = np.pad(image, ((3, 3), (3, 3), (0, 0)), "edge")
        taps = np.array([padded[at + j, i : i + w] for j, i in np.ndindex(7, 7)], float)
        far = np.array([(j - 3) ** 2 + (i - 3) ** 2 for j, i in np.ndindex(7, 7)])
        unlike = ((taps - image[at])[..., :3] ** 2).sum(-1)
        weight = np.exp(-far[:, None, None] / 8 - 4 * unlike)[..., None]
        return np.asarray((weight * taps).sum(0) / weight.sum(0))

    b.expect(out, reference, at=at, atol=1e-5)
