"""Count the canonical 21-mers of DNA sequencing reads into a hashed table."""

import numpy as np
from harness import Bench, Host

SOURCE = """
inline int encode_base(char c)
{
    switch (c) {
    case 'A': return 0;
    case 'C': return 1;
    case 'G': return 2;
    case 'T': return 3;
    default: return -1;
    }
}

inline ulong scramble(ulong x)
{
    x *= 0x9E3779B97F4A7C15UL;
    x ^= x >> 29;
    x *= 0xD1342543DE82EF95UL;
    return x >> 32;
}

__kernel void count_kmers(__global const char *bases, __global const uint *offsets,
                          uint num_reads, int k, __global uint *table, uint table_mask)
{
    const uint read = get_global_id(0);
    if (read >= num_reads)
        return;
    const ulong mask = (1UL << (2 * k)) - 1;
    const uint end = offsets[read + 1];
    ulong forward = 0, reverse = 0;
    int valid = 0;
    for (uint p = offsets[read]; p < end; p++) {
        int code = encode_base(bases[p]);
        if (code < 0) {
            valid = 0;
            continue;
        }
        forward = ((forward << 2) | (ulong)code) & mask;
        reverse = (reverse >> 2) | ((ulong)(3 - code) << (2 * (k - 1)));
        if (++valid >= k)
            atomic_inc(&table[scramble(min(forward, reverse)) & table_mask]);
    }
}
"""


def setup(b: Bench) -> None:
    (reads, slots), k = b.pick((4000, 1 << 18), (64_000, 1 << 22)), 21
    lengths = b.integers(reads, 100, 152)
    offsets = np.r_[0, lengths.cumsum()]
    n, owner = int(offsets[-1]), np.arange(reads).repeat(lengths)
    genome, starts = b.integers(n // 5 + 152, 0, 4, np.uint8), b.integers(reads, 0, n // 5)
    codes = genome[np.arange(n) + (starts - offsets[:-1])[owner]]
    codes[b.integers(n // 500, 0, n)] = 4
    text, table = np.frombuffer(b"ACGTN", np.uint8)[codes], b.inout(np.zeros(slots, np.uint32))
    data = (b.input(text), b.input(offsets.astype(np.uint32)), np.uint32(reads))
    b.launch("count_kmers", reads, 128, *data, k, table, np.uint32(slots - 1))

    def reference() -> Host:
        m, wide = n - k + 1, codes.astype(np.uint64) & 3
        forward, reverse = np.zeros((2, m), np.uint64)
        valid = owner[:m] == owner[k - 1 :]
        for i in range(k):
            forward |= wide[i : i + m] << (2 * (k - 1 - i))
            reverse |= (3 - wide[i : i + m]) << (2 * i)
            valid &= codes[i : i + m] < 4
        x = np.minimum(forward, reverse)[valid] * np.uint64(0x9E3779B97F4A7C15)
        x = (x ^ (x >> 29)) * np.uint64(0xD1342543DE82EF95) >> 32
        return np.bincount(x.astype(np.int64) % slots, minlength=slots)

    b.expect(table, reference)
