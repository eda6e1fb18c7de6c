"""Macroscopic neutron cross sections, interpolated in each nuclide's hashed energy grid."""

import numpy as np
from harness import Bench, Host

SOURCE = """
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef struct { double energy, total, elastic, absorb, fission, nu_fission; } Point;

void micro_xs(double e, __global const Point *grid, int at, int points, double *xs)
{
    while (at < points - 2 && grid[at + 1].energy <= e)
        at++;
    __global const Point *lo = &grid[at], *hi = lo + 1;
    double f = (e - lo->energy) / (hi->energy - lo->energy);
    xs[0] = lo->total + f * (hi->total - lo->total);
    xs[1] = lo->elastic + f * (hi->elastic - lo->elastic);
    xs[2] = lo->absorb + f * (hi->absorb - lo->absorb);
    xs[3] = lo->fission + f * (hi->fission - lo->fission);
    xs[4] = lo->nu_fission + f * (hi->nu_fission - lo->nu_fission);
}

__kernel void macro_xs(__global const double *energy, __global const int *material,
                       __global const int *sizes, __global const int *members,
                       __global const double *density, __global const Point *grids,
                       __global const int *hash, __global double *out,
                       int n, int nuclides, int points, int bins)
{
    int i = get_global_id(0);
    if (i >= n)
        return;
    double e = energy[i], macro[5] = {0.0};
    int mat = material[i], bin = (int)(e * bins);
    for (int j = 0; j < sizes[mat]; j++) {
        int nuc = members[mat * nuclides + j];
        double xs[5];
        micro_xs(e, grids + (long)nuc * points, hash[bin * nuclides + nuc], points, xs);
        for (int k = 0; k < 5; k++)
            macro[k] += xs[k] * density[mat * nuclides + j];
    }
    for (int k = 0; k < 5; k++)
        out[i * 5 + k] = macro[k];
}
"""


def setup(b: Bench) -> None:
    n, nuclides, points, bins = b.pick(30_000, 480_000), 40, 1000, 512
    grids = b.rng.random((nuclides, points, 6))
    grids[:, :, 0].sort(1)
    grids[:, 0, 0], grids[:, -1, 0] = 0, 1
    table = np.stack([np.searchsorted(g[:, 0], np.arange(bins) / bins, "right") for g in grids], 1)
    sizes = np.array([34, 5, 4, 4, 27, 21, 9, 9], np.int32)
    members = np.stack([b.rng.permutation(nuclides) for _ in sizes]).astype(np.int32)
    density, energy, material = b.rng.random(members.shape), b.rng.random(n), b.integers(n, 0, 8)
    hosts = energy, material, sizes, members, density, grids, (table - 1).astype(np.int32)
    out = b.output((n, 5), np.float64)
    b.launch("macro_xs", n, 256, *map(b.input, hosts), out, n, nuclides, points, bins)

    def reference() -> Host:
        total = np.zeros((n, 5))
        for mat, size in enumerate(sizes):
            at = np.flatnonzero(material == mat)
            for grid, share in zip(grids[members[mat, :size]], density[mat, :size], strict=True):
                xs = [np.interp(energy[at], grid[:, 0], channel) for channel in grid.T[1:]]
                total[at] += share * np.stack(xs, 1)
        return total

    b.expect(out, reference, rtol=1e-10, atol=1e-12)
