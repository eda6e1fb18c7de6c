"""Montgomery products of pairs of 256-bit elements of the BN254 scalar field."""

import numpy as np
from harness import Bench, Host

P = 0x30644E72E131A029B85045B68181585D2833E84879B9709143E1F593F0000001
SOURCE = """
#define LIMBS 8
#define INV 0xefffffffu
typedef struct { uint v[LIMBS]; } Fr;
__constant uint P[LIMBS] = {0xf0000001, 0x43e1f593, 0x79b97091, 0x2833e848,
                            0x8181585d, 0xb85045b6, 0xe131a029, 0x30644e72};

uint mac(uint a, uint b, uint c, uint *carry)
{
    ulong r = (ulong)a * b + c + *carry;
    *carry = r >> 32;
    return (uint)r;
}

bool reduced(Fr a)
{
    for (int i = LIMBS - 1; i >= 0; i--)
        if (a.v[i] != P[i])
            return a.v[i] < P[i];
    return false;
}

Fr fr_mul(Fr a, Fr b)
{
    Fr t = {{0}};
    for (uint i = 0; i < LIMBS; i++) {
        uint top = 0, carry = 0;
        for (uint j = 0; j < LIMBS; j++)
            t.v[j] = mac(a.v[j], b.v[i], t.v[j], &top);
        uint m = t.v[0] * INV;
        mac(m, P[0], t.v[0], &carry);
        for (uint j = 1; j < LIMBS; j++)
            t.v[j - 1] = mac(m, P[j], t.v[j], &carry);
        t.v[LIMBS - 1] = top + carry;
    }
    if (!reduced(t)) {
        uint borrow = 0;
        for (uint j = 0; j < LIMBS; j++) {
            ulong d = (ulong)t.v[j] - P[j] - borrow;
            t.v[j] = (uint)d;
            borrow = d >> 63;
        }
    }
    return t;
}

__kernel void multiply(__global const Fr *a, __global const Fr *b, __global Fr *out, uint n)
{
    const uint gid = get_global_id(0);
    if (gid < n)
        out[gid] = fr_mul(a[gid], b[gid]);
}
"""


def setup(b: Bench) -> None:
    n = b.pick(1 << 17, 1 << 21)
    factors = b.integers((2, n, 8), 0, 1 << 32, np.uint32)
    factors[..., 7] %= P >> 224
    out = b.output((n, 8), np.uint32)
    b.launch("multiply", n, 128, b.input(factors[0]), b.input(factors[1]), out, np.uint32(n))
    at = b.sample(n, 3000)

    def reference() -> Host:
        x, y = ([int.from_bytes(v.tobytes(), "little") for v in f[at]] for f in factors)
        scale = pow(2, -256, P)
        products = ((u * v * scale % P).to_bytes(32, "little") for u, v in zip(x, y, strict=True))
        return np.frombuffer(b"".join(products), np.uint32).reshape(-1, 8)

    b.expect(out, reference, at=at)
