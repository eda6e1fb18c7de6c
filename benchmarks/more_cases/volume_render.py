"""Front-to-back ray casting through a byte volume, with trilinear sampling."""

import numpy as np
from harness import Bench, Host

SOURCE = """
#define N 64
float fetch(__global const uchar *vol, float3 p)
{
    float3 cell = floor(p), f = p - cell;
    int3 i = convert_int3(cell);
    __global const uchar *v = vol + (i.z * N + i.y) * N + i.x;
    float a = mix((float)v[0], (float)v[1], f.x);
    float b = mix((float)v[N], (float)v[N + 1], f.x);
    float c = mix((float)v[N * N], (float)v[N * N + 1], f.x);
    float d = mix((float)v[N * N + N], (float)v[N * N + N + 1], f.x);
    return mix(mix(a, b, f.y), mix(c, d, f.y), f.z) / 255.0f;
}

__kernel void render(__global const uchar *vol, __global float4 *frame, int size)
{
    int x = get_global_id(0), y = get_global_id(1);
    float2 uv = ((float2)((float)x, (float)y) + 0.5f) / (float)size - 0.5f;
    float3 start = (float3)(uv * 36.0f + 31.5f, 0.5f);
    float3 dir = normalize((float3)(uv * 0.35f, 1.0f));
    float4 sum = (float4)(0.0f);
    for (int i = 0; i < 60; i++) {
        float s = fetch(vol, start + dir * (float)i);
        float alpha = 0.25f * smoothstep(0.3f, 0.9f, s);
        sum += (1.0f - sum.w) * alpha * (float4)(s, s * s, 1.0f - s, 1.0f);
        if (sum.w > 0.98f)
            break;
    }
    frame[y * size + x] = sum;
}
"""


def setup(b: Bench) -> None:
    size = b.pick(160, 640)
    volume = b.integers((64, 64, 64), 0, 256, np.uint8)
    frame = b.output((size * size, 4))
    b.launch("render", (size, size), (8, 8), b.input(volume), frame, size)
    at = b.sample(size * size, 2000)

    def reference() -> Host:
        uv = (np.stack([at % size, at // size], 1) + 0.5) / size - 0.5
        one, total = np.ones(len(at)), np.zeros((len(at), 4))
        start, ray = np.column_stack([uv * 36 + 31.5, one / 2]), np.column_stack([uv * 0.35, one])
        ray /= np.linalg.norm(ray, axis=1, keepdims=True)
        for i in range(60):
            cell, f = np.divmod(start + ray * i, 1)
            s = np.zeros(len(at))
            for corner in np.ndindex(2, 2, 2):
                x, y, z = (cell.astype(int) + corner).T
                s += np.where(corner, f, 1 - f).prod(1) * volume[z, y, x] / 255
            t = ((s - 0.3) / 0.6).clip(0, 1)
            weight = (1 - total[:, 3]) * 0.25 * t * t * (3 - 2 * t) * (total[:, 3] <= 0.98)
            total += weight[:, None] * np.stack([s, s * s, 1 - s, one], 1)
        return total

    b.expect(frame, reference, at=at, atol=2e-4, outliers=0.005)
