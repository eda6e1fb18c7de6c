"""Element stiffness matrices of the Laplace operator on linear tetrahedra."""

import numpy as np
from harness import Bench, Host

SOURCE = """
__kernel void stiffness(__global const float *xyz, __global const int4 *cells,
                        __global float *Ke, const int ncells)
{
    for (int e = get_global_id(0); e < ncells; e += get_global_size(0)) {
        const int4 c = cells[e];
        const float3 o = vload3(c.s0, xyz);
        const float3 u = vload3(c.s1, xyz) - o;
        const float3 v = vload3(c.s2, xyz) - o;
        const float3 w = vload3(c.s3, xyz) - o;
        float3 grad[4];
        grad[1] = cross(v, w);
        grad[2] = cross(w, u);
        grad[3] = cross(u, v);
        grad[0] = -(grad[1] + grad[2] + grad[3]);
        const float scale = 1.0f / (6.0f * fabs(dot(u, grad[1])));
        for (int i = 0; i < 4; i++)
            for (int j = 0; j < 4; j++)
                Ke[16 * e + 4 * i + j] = scale * dot(grad[i], grad[j]);
    }
}
"""


def setup(b: Bench) -> None:
    side = b.pick(40, 100)
    grid = np.indices((side,) * 3).reshape(3, -1).T
    xyz = (grid + b.uniform(grid.shape, -0.08, 0.08)).astype(np.float32)
    x, y, z = side * side, side, 1
    paths = [[0, p, p + q, x + y + z] for p in (x, y, z) for q in (x, y, z) if p != q]
    cubes = np.flatnonzero((grid < side - 1).all(1))
    cells = (cubes[:, None, None] + np.array(paths)).reshape(-1, 4).astype(np.int32)
    n = len(cells)
    out = b.output((n, 4, 4))
    b.launch("stiffness", 32_768, 128, b.input(xyz), b.input(cells), out, n)
    at = b.sample(n, 5000)

    def reference() -> Host:
        corners = np.concatenate([np.ones((len(at), 4, 1)), xyz[cells[at]]], 2)
        grad = np.linalg.inv(corners)[:, 1:]
        volume = np.abs(np.linalg.det(corners)) / 6
        return np.asarray(grad.transpose(0, 2, 1) @ grad * volume[:, None, None])

    b.expect(out, reference, at=at, rtol=1e-4, atol=1e-5)
