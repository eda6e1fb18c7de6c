"""Checkerboard Metropolis sweeps of the 2D Ising model on a periodic lattice."""

import numpy as np
from harness import Bench, Host

SOURCE = """
#define SPIN(r, c) spins[(((r) + L) % L) * L + ((c) + L) % L]

uint hash(uint v)
{
    v = (v ^ (v >> 16)) * 0x7feb352du;
    v = (v ^ (v >> 15)) * 0x846ca68bu;
    return v ^ (v >> 16);
}

__kernel void metropolis(__global char *spins, __constant float *boltzmann, int L, int step)
{
    int row = get_global_id(1);
    int col = 2 * get_global_id(0) + ((row + step) & 1);
    int site = row * L + col;
    char s = spins[site];
    int dE = 2 * s * (SPIN(row - 1, col) + SPIN(row + 1, col) +
                      SPIN(row, col - 1) + SPIN(row, col + 1));
    if (dE <= 0 || (hash(site + step * L * L) >> 8) * 0x1p-24f < boltzmann[dE / 4])
        spins[site] = -s;
}
"""


def setup(b: Bench) -> None:
    side, steps = b.pick(576, 2304), 4
    start = b.integers((side, side), 0, 2, np.int8) * 2 - 1
    boltzmann = np.exp(-4 * np.arange(3) / 2.27).astype(np.float32)
    spins, table = b.inout(start), b.input(boltzmann)
    for step in range(steps):
        b.launch("metropolis", (side // 2, side), (32, 4), spins, table, side, step)

    def reference() -> Host:
        s: Host = start.copy()
        sites = np.arange(side * side, dtype=np.uint32).reshape(side, side)
        colour = (sites // side + sites) & 1
        for step in range(steps):
            v = sites + np.uint32(step * side * side)
            v = (v ^ (v >> 16)) * np.uint32(0x7FEB352D)
            v = (v ^ (v >> 15)) * np.uint32(0x846CA68B)
            chance = ((v ^ (v >> 16)) >> 8) / 2**24
            cost = 2 * s * sum(np.roll(s, d, axis) for d in (-1, 1) for axis in (0, 1))
            s[(colour == step % 2) & (chance < boltzmann[np.maximum(cost, 0) // 4])] *= -1
        return s

    b.expect(spins, reference)
