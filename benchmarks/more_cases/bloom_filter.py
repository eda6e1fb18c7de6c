"""Insert 64-bit keys into a Bloom filter, setting four hashed bits for each."""

import numpy as np
from harness import Bench, Host

SOURCE = """
static ulong mix64(ulong h)
{
    h = (h ^ (h >> 30)) * 0xBF58476D1CE4E5B9UL;
    h = (h ^ (h >> 27)) * 0x94D049BB133111EBUL;
    return h ^ (h >> 31);
}

__kernel void insert(__global const ulong *keys, volatile __global uint *words,
                     const ulong bits, const ulong count)
{
    const ulong gid = get_global_id(0);
    if (gid >= count) return;
    ulong h = keys[gid];
    for (uint k = 0; k < 4; k++) {
        h = mix64(h + k);
        const ulong bit = h % bits;
        atomic_or(&words[bit >> 5], 1u << (bit & 31));
    }
}
"""


def setup(b: Bench) -> None:
    n = b.pick(150_000, 3_000_000)
    keys, bits = b.integers(n, 0, 1 << 64, np.uint64), n * 16
    words = b.inout(np.zeros(bits // 32, np.uint32))
    b.launch("insert", n, 256, b.input(keys), words, np.uint64(bits), np.uint64(n))

    def reference() -> Host:
        flags, h = np.zeros(bits, bool), keys.copy()
        for k in range(4):
            h += k
            h = (h ^ (h >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
            h = (h ^ (h >> 27)) * np.uint64(0x94D049BB133111EB)
            h ^= h >> 31
            flags[h % bits] = True
        return np.packbits(flags, bitorder="little").view(np.uint32)

    b.expect(words, reference)
