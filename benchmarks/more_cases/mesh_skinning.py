"""Linear blend skinning of vertex positions and normals, four bones to a vertex."""

import numpy as np
from harness import Bench, Host

SOURCE = """
typedef struct {
    float position[3];
    float normal[3];
    float weight[4];
    ushort bone[4];
} Vertex;

typedef struct { float4 row[3]; } Affine;

inline float3 transform(const Affine *m, float4 v)
{
    return (float3)(dot(m->row[0], v), dot(m->row[1], v), dot(m->row[2], v));
}

__kernel void skin(__global const Vertex *vertices, __global const Affine *bones,
                   __global float *out, int count)
{
    int id = get_global_id(0);
    if (id < count) {
        Vertex v = vertices[id];
        Affine m = {{(float4)(0.0f), (float4)(0.0f), (float4)(0.0f)}};
        for (int j = 0; j < 4; j++) {
            if (v.weight[j] > 0.0f)
                for (int r = 0; r < 3; r++)
                    m.row[r] += v.weight[j] * bones[v.bone[j]].row[r];
        }
        float3 p = transform(&m, (float4)(vload3(0, v.position), 1.0f));
        float3 n = transform(&m, (float4)(vload3(0, v.normal), 0.0f));
        vstore3(p, 2 * id, out);
        vstore3(normalize(n), 2 * id + 1, out);
    }
}
"""


def setup(b: Bench) -> None:
    n = b.pick(300_000, 5_000_000)
    position, normal, weight = b.uniform((n, 3)), b.uniform((n, 3)), b.uniform((n, 4), 0.1, 1)
    weight *= np.arange(4) < np.repeat(b.integers((n // 20, 1), 1, 5), 20, 0)
    weight /= weight.sum(1, keepdims=True)
    bone = np.repeat(b.integers((n // 100, 4), 0, 96, np.uint16), 100, 0)
    vertices = np.hstack([a.view(np.uint32) for a in (position, normal, weight, bone)])
    bones = b.uniform((96, 3, 4), -0.25, 0.25) + np.eye(3, 4, dtype=np.float32)
    out = b.output((n, 6))
    b.launch("skin", n, 64, b.input(vertices), b.input(bones), out, n)
    at = b.sample(n, 10_000)

    def reference() -> Host:
        m = np.einsum("vj,vjrc->vrc", weight[at].astype(float), bones[bone[at]])
        p, d = (np.einsum("vrc,vc->vr", m[..., :3], a[at]) for a in (position, normal))
        return np.hstack([p + m[..., 3], d / np.linalg.norm(d, axis=1, keepdims=True)])

    b.expect(out, reference, at=at, atol=1e-5)
