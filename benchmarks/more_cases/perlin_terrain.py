"""A 16-bit terrain height map from octaves of Perlin gradient noise."""

import numpy as np
from harness import Bench, Host

OPTIONS = "-cl-fast-relaxed-math"
SOURCE = """
__constant float2 GRADIENTS[8] = {
    (float2)(1, 0), (float2)(-1, 0), (float2)(0, 1), (float2)(0, -1),
    (float2)(1, 1), (float2)(-1, 1), (float2)(1, -1), (float2)(-1, -1)};

static float corner(__constant int *perm, int2 cell, float2 f, int2 offset)
{
    int2 c = cell + offset;
    int h = perm[(perm[c.x & 255] + c.y) & 255];
    return dot(GRADIENTS[h & 7], f - convert_float2(offset));
}

static float perlin(__constant int *perm, float2 p)
{
    float2 base = floor(p), f = p - base;
    int2 cell = convert_int2(base);
    float2 t = f * f * f * (f * (f * 6.0f - 15.0f) + 10.0f);
    float lo = mix(corner(perm, cell, f, (int2)(0, 0)), corner(perm, cell, f, (int2)(1, 0)), t.x);
    float hi = mix(corner(perm, cell, f, (int2)(0, 1)), corner(perm, cell, f, (int2)(1, 1)), t.x);
    return mix(lo, hi, t.y);
}

__kernel void terrain(__global ushort *heights, __constant int *perm, float scale, int octaves)
{
    int2 pos = (int2)(get_global_id(0), get_global_id(1));
    float2 p = convert_float2(pos) * scale;
    float h = 0.5f, amplitude = 0.35f;
    for (int o = 0; o < octaves; o++) {
        h += amplitude * perlin(perm, p);
        p *= 2.0f;
        amplitude *= 0.5f;
    }
    heights[pos.y * get_global_size(0) + pos.x] = convert_ushort_sat_rte(h * 65535.0f);
}
"""


def setup(b: Bench) -> None:
    width, height = b.pick((320, 200), (1280, 1024))
    perm, scale, octaves = b.rng.permutation(256).astype(np.int32), 0.011, 6
    heights = b.output((height, width), np.uint16)
    b.launch("terrain", (width, height), (8, 8), heights, b.input(perm), scale, octaves)
    y, x = np.divmod(b.sample(width * height, 10_000), width)

    def reference() -> Host:
        gx, gy = np.array([[1, -1, 0, 0, 1, -1, 1, -1], [0, 0, 1, -1, 1, 1, -1, -1]])
        h = np.full(len(x), 0.5)
        for o in range(octaves):
            p = np.stack([x, y]) * scale * 2**o
            cell, f = p.astype(int), p % 1
            t = f**3 * (f * (f * 6 - 15) + 10)
            for i, j in np.ndindex(2, 2):
                g = perm[(perm[(cell[0] + i) & 255] + cell[1] + j) & 255] & 7
                share = (t[0] if i else 1 - t[0]) * (t[1] if j else 1 - t[1])
                h += 0.35 / 2**o * share * (gx[g] * (f[0] - i) + gy[g] * (f[1] - j))
        return h.clip(0, 1) * 65535

    b.expect(heights, reference, at=(y, x), atol=2.0)
