"""Double precision: Runge-Kutta integration of a population of Morris-Lecar neurons."""

import numpy as np
from harness import Bench, Host

SOURCE = """
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double real;
#define NVAR 2

void rhs(const real y[], real current, real dy[])
{
    real m = 0.5 * (1.0 + tanh((y[0] + 1.2) / 18.0));
    real w = 0.5 * (1.0 + tanh((y[0] - 2.0) / 30.0));
    dy[0] = (current - 4.4 * m * (y[0] - 120.0) - 8.0 * y[1] * (y[0] + 84.0)
             - 2.0 * (y[0] + 60.0)) / 20.0;
    dy[1] = 0.04 * (w - y[1]) * cosh((y[0] - 2.0) / 60.0);
}

__kernel void integrate(__global real *state, __global const real *current, real dt, int steps)
{
    int gid = get_global_id(0), i;
    real y[NVAR], t[NVAR], k1[NVAR], k2[NVAR], k3[NVAR], k4[NVAR];
    for (i = 0; i < NVAR; i++) y[i] = state[gid * NVAR + i];
    for (int s = 0; s < steps; s++) {
        rhs(y, current[gid], k1);
        for (i = 0; i < NVAR; i++) t[i] = y[i] + 0.5 * dt * k1[i];
        rhs(t, current[gid], k2);
        for (i = 0; i < NVAR; i++) t[i] = y[i] + 0.5 * dt * k2[i];
        rhs(t, current[gid], k3);
        for (i = 0; i < NVAR; i++) t[i] = y[i] + dt * k3[i];
        rhs(t, current[gid], k4);
        for (i = 0; i < NVAR; i++) y[i] += dt / 6.0 * (k1[i] + 2 * k2[i] + 2 * k3[i] + k4[i]);
    }
    for (i = 0; i < NVAR; i++) state[gid * NVAR + i] = y[i];
}
"""


def rhs(y: Host, current: Host) -> Host:
    v, w = y
    calcium = 2.2 * (1 + np.tanh((v + 1.2) / 18)) * (v - 120)
    dv = (current - calcium - 8 * w * (v + 84) - 2 * (v + 60)) / 20
    return np.stack([dv, 0.04 * ((1 + np.tanh((v - 2) / 30)) / 2 - w) * np.cosh((v - 2) / 60)])


def setup(b: Bench) -> None:
    n, steps, dt = b.pick(5000, 100_000), 40, 0.25
    start, current = b.rng.uniform([-60, 0], [20, 0.4], (n, 2)), b.rng.uniform(40, 140, n)
    state = b.inout(start)
    b.launch("integrate", n, None, state, b.input(current), np.float64(dt), steps)
    at = b.sample(n, 1000)

    def reference() -> Host:
        y: Host = start[at].T
        for _ in range(steps):
            k = [rhs(y, current[at])]
            for share in (0.5, 0.5, 1.0):
                k.append(rhs(y + share * dt * k[-1], current[at]))
            y = y + dt / 6 * (k[0] + 2 * k[1] + 2 * k[2] + k[3])
        return y.T

    b.expect(state, reference, at=at, atol=1e-9)
