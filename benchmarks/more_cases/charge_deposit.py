"""Deposit particle charges on a periodic 2D grid with float atomic adds."""

import numpy as np
from harness import Bench, Host

SOURCE = """
typedef struct { float x, y, charge; } Particle;

void add_float(volatile __global float *address, float value)
{
    union { unsigned int bits; float real; } seen, next;
    do {
        seen.real = *address;
        next.real = seen.real + value;
    } while (atomic_cmpxchg((volatile __global uint *)address, seen.bits, next.bits) != seen.bits);
}

__kernel void deposit(__global const Particle *particles, __global float *grid, int side, int n)
{
    int i = get_global_id(0);
    if (i >= n) return;
    Particle p = particles[i];
    int x0 = (int)floor(p.x), y0 = (int)floor(p.y);
    int x1 = (x0 + 1) % side, y1 = (y0 + 1) % side;
    float fx = p.x - x0, fy = p.y - y0;
    add_float(grid + y0 * side + x0, p.charge * (1 - fx) * (1 - fy));
    add_float(grid + y0 * side + x1, p.charge * fx * (1 - fy));
    add_float(grid + y1 * side + x0, p.charge * (1 - fx) * fy);
    add_float(grid + y1 * side + x1, p.charge * fx * fy);
}
"""


def setup(b: Bench) -> None:
    n, side = b.pick((120_000, 512), (2_400_000, 2048))
    particles = b.uniform((n, 3), 0, 1)
    particles[:, :2] *= side
    grid = b.inout(np.zeros((side, side), np.float32))
    b.launch("deposit", n, 128, b.input(particles), grid, side, n)

    def reference() -> Host:
        x, y, charge = particles.T.astype(float)
        total = np.zeros((side, side))
        for i, j in np.ndindex(2, 2):
            cell = (y.astype(int) + j) % side, (x.astype(int) + i) % side
            np.add.at(total, cell, charge * abs(1 - i - x % 1) * abs(1 - j - y % 1))
        return total

    b.expect(grid, reference, atol=1e-5)
