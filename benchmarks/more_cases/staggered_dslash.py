"""The staggered Dirac operator of lattice QCD: 3x3 complex links on a periodic 4D lattice."""

import numpy as np
from harness import Bench, Host

SOURCE = """
typedef struct { float re, im; } cplx;
typedef struct { cplx c[3]; } colour;
typedef struct { cplx e[3][3]; } link_t;

inline void add_product(cplx *sum, cplx a, cplx b, float sign)
{
    sum->re += sign * (a.re * b.re - a.im * b.im);
    sum->im += sign * (a.re * b.im + a.im * b.re);
}

__kernel void dslash(__global const link_t *U, __global const colour *in,
                     __global colour *out, const int L)
{
    const int site = get_global_id(0), volume = L * L * L * L;
    if (site >= volume)
        return;
    colour acc;
    for (int i = 0; i < 3; i++)
        acc.c[i].re = acc.c[i].im = 0.0f;
    int stride = 1;
    float eta = 0.5f;
    for (int mu = 0; mu < 4; mu++) {
        const int x = (site / stride) % L;
        const int up = x == L - 1 ? site - (L - 1) * stride : site + stride;
        const int down = x == 0 ? site + (L - 1) * stride : site - stride;
        const link_t fwd = U[mu * volume + site], back = U[mu * volume + down];
        const colour ahead = in[up], behind = in[down];
        for (int i = 0; i < 3; i++)
            for (int j = 0; j < 3; j++) {
                cplx adjoint = {back.e[j][i].re, -back.e[j][i].im};
                add_product(&acc.c[i], fwd.e[i][j], ahead.c[j], eta);
                add_product(&acc.c[i], adjoint, behind.c[j], -eta);
            }
        if (x & 1)
            eta = -eta;
        stride *= L;
    }
    out[site] = acc;
}
"""


def setup(b: Bench) -> None:
    side = b.pick(12, 24)
    shape = (side,) * 4
    links, field = b.uniform((4, *shape, 3, 3, 2), -0.6, 0.6), b.uniform((*shape, 3, 2))
    d_links, middle, out = b.input(links), b.output(field.shape), b.output(field.shape)
    b.launch("dslash", side**4, 128, d_links, b.input(field), middle, side)
    b.launch("dslash", side**4, 128, d_links, middle, out, side)

    def dslash(v: Host) -> Host:
        total, coords = np.zeros_like(v), np.indices(shape)[::-1]
        for mu, u in enumerate(links.view(np.complex64)[..., 0]):
            ahead = np.einsum("...ij,...j->...i", u, np.roll(v, -1, 3 - mu))
            behind = np.roll(np.einsum("...ji,...j->...i", u.conj(), v), 1, 3 - mu)
            total += (0.5 - coords[:mu].sum(0) % 2)[..., None] * (ahead - behind)
        return total

    def reference() -> Host:
        v = dslash(dslash(field.view(np.complex64)[..., 0].astype(complex)))
        return np.stack([v.real, v.imag], -1)

    b.expect(out, reference, rtol=1e-4, atol=2e-5)
