"""Species production rates of a combustion mechanism with Arrhenius kinetics, in double."""

import numpy as np
from harness import Bench, Host

SOURCE = """
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define SPECIES 16
typedef double real;

__kernel void production(__global const real *temp, __global const real *conc,
                         __constant real *arrhenius, __constant int4 *species,
                         __global real *wdot, int reactions, int n)
{
    const int cell = get_global_id(0);
    if (cell >= n)
        return;
    const real logT = log(temp[cell]), invT = 1.0 / temp[cell];
    real c[SPECIES], w[SPECIES], total = 0.0;
    for (int s = 0; s < SPECIES; s++) {
        c[s] = conc[s * n + cell];
        w[s] = 0.0;
        total += c[s];
    }
    for (int r = 0; r < reactions; r++) {
        __constant real *p = arrhenius + 5 * r;
        const int4 s = species[r];
        real kf = exp(p[0] + p[1] * logT - p[2] * invT);
        if (p[4] > 0.0) {
            const real pr = p[4] * total;
            kf *= pr / (1.0 + pr);
        }
        const real kr = kf * exp(p[3] * invT);
        const real q = kf * c[s.x] * c[s.y] - kr * c[s.z] * c[s.w];
        w[s.x] -= q;
        w[s.y] -= q;
        w[s.z] += q;
        w[s.w] += q;
    }
    for (int s = 0; s < SPECIES; s++)
        wdot[s * n + cell] = w[s];
}
"""


def setup(b: Bench) -> None:
    n, reactions = b.pick(8000, 128_000), 48
    temp, conc = b.rng.uniform(900, 2400, n), b.rng.random((16, n))
    params = b.rng.uniform([0, -1, 0, -3000, -0.6], [4, 1, 9000, 1000, 0.2], (reactions, 5))
    species = b.integers((reactions, 4), 0, 16)
    out = b.output((16, n), np.float64)
    inputs = (b.input(a) for a in (temp, conc, params, species))
    b.launch("production", n, 128, *inputs, out, reactions, n)

    def reference() -> Host:
        rates, total = np.zeros((16, n)), conc.sum(0)
        for (log_a, beta, energy, heat, low), s in zip(params, species, strict=True):
            k = np.exp(log_a - energy / temp) * temp**beta
            if low > 0:
                k *= low * total / (1 + low * total)
            q = k * (conc[s[:2]].prod(0) - np.exp(heat / temp) * conc[s[2:]].prod(0))
            for which, sign in zip(s, (-1, -1, 1, 1), strict=True):
                rates[which] += sign * q
        return rates

    b.expect(out, reference, rtol=1e-9, atol=1e-8)
