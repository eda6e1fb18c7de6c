"""Rays bouncing between glowing, mirrored spheres."""

import numpy as np
from harness import Bench, Host

SOURCE = """
typedef struct { float3 origin, dir; } Ray;
typedef struct { float4 shape; float4 colour; } Sphere;

bool intersect(const Ray *ray, float4 shape, float *nearest)
{
    float3 to = shape.xyz - ray->origin;
    float along = dot(to, ray->dir);
    float disc = along * along - dot(to, to) + shape.w * shape.w;
    if (disc < 0.0f) return false;
    float t = along - sqrt(disc);
    if (t < 0.01f || t >= *nearest) return false;
    *nearest = t;
    return true;
}

__kernel void render(__constant Sphere *scene, int count, __global float4 *frame, int size)
{
    unsigned int id = get_global_id(0);
    float2 uv = (float2)(id % size, id / size) / (float)size - 0.5f;
    Ray ray = {(float3)(0.0f), normalize((float3)(uv, 1.0f))};
    float4 colour = 0.0f;
    float strength = 1.0f;
    for (int bounce = 0; bounce < 3; bounce++) {
        float t = INFINITY;
        int hit = -1;
        for (int s = 0; s < count; s++)
            if (intersect(&ray, scene[s].shape, &t)) hit = s;
        if (hit < 0) break;
        ray.origin += t * ray.dir;
        float3 normal = normalize(ray.origin - scene[hit].shape.xyz);
        float facing = -dot(normal, ray.dir);
        colour += strength * facing * scene[hit].colour;
        ray.dir += 2.0f * facing * normal;
        strength *= 0.5f;
    }
    frame[id] = colour;
}
"""


def setup(b: Bench) -> None:
    n = b.pick(384, 1792)
    scene = b.uniform((32, 8), 0, 1)
    scene[:, :4] = scene[:, :4] * [10, 10, 5, 0.7] + [-5, -5, 8, 0.5]
    out = b.output((n * n, 4))
    b.launch("render", n * n, 64, b.input(scene), 32, out, n)
    at = b.sample(n * n, 4000)

    def reference() -> Host:
        d = np.c_[at % n / n - 0.5, at // n / n - 0.5, np.ones(len(at))]
        d /= np.linalg.norm(d, axis=1, keepdims=True)
        origin, colour, live = np.zeros_like(d), np.zeros((len(at), 4)), np.arange(len(at))
        for bounce in range(3):
            to = scene[:, :3] - origin[:, None]
            along = (to * d[:, None]).sum(-1)
            disc = along**2 - (to * to).sum(-1) + scene[:, 3] ** 2
            t = along - np.sqrt(abs(disc))
            t[(disc < 0) | (t < 0.01)] = np.inf
            keep = np.isfinite(t).any(1)
            t, d, live = t[keep], d[keep], live[keep]
            origin, hit = origin[keep] + t.min(1, keepdims=True) * d, scene[t.argmin(1)]
            normal = (origin - hit[:, :3]) / hit[:, 3:4]
            facing = -(normal * d).sum(1, keepdims=True)
            colour[live] += 0.5**bounce * facing * hit[:, 4:]
            d = d + 2 * facing * normal
        return colour

    b.expect(out, reference, at=at, atol=2e-3, outliers=0.01)
