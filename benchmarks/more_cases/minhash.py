"""MinHash signatures of documents of varying length, with MurmurHash3 on each token."""

import numpy as np
from harness import Bench, Host

SOURCE = """
uint murmur3(uint k, uint seed)
{
    k = rotate(k * 0xcc9e2d51u, 15u) * 0x1b873593u;
    uint h = (rotate(seed ^ k, 13u) * 5u + 0xe6546b64u) ^ 4u;
    h = (h ^ (h >> 16)) * 0x85ebca6bu;
    h = (h ^ (h >> 13)) * 0xc2b2ae35u;
    return h ^ (h >> 16);
}

__kernel void signatures(__global const uint *tokens, __global const uint *offsets,
                         __global const uint *seeds, __global uint *out, uint hashes)
{
    size_t gid = get_global_id(0);
    uint doc = gid / hashes, seed = seeds[gid % hashes];
    uint lowest = UINT_MAX;
    for (uint t = offsets[doc]; t < offsets[doc + 1]; ++t)
        lowest = min(lowest, murmur3(tokens[t], seed));
    out[gid] = lowest;
}
"""


def setup(b: Bench) -> None:
    docs, hashes = b.pick(1600, 32_000), 100
    offsets = np.r_[0, b.integers(docs, 40, 240).cumsum()].astype(np.uint32)
    tokens = b.integers(int(offsets[-1]), 0, 1 << 32, np.uint32)
    seeds = b.integers(hashes, 0, 1 << 32, np.uint32)
    out = b.output((docs, hashes), np.uint32)
    inputs = b.input(tokens), b.input(offsets), b.input(seeds)
    b.launch("signatures", docs * hashes, None, *inputs, out, hashes)
    at = b.sample(docs, 200)

    def signature(doc: int) -> Host:
        u = np.uint32
        k = tokens[offsets[doc] : offsets[doc + 1], None] * u(0xCC9E2D51)
        h = seeds ^ (((k << 15) | (k >> 17)) * u(0x1B873593))
        h = (((h << 13) | (h >> 19)) * u(5) + u(0xE6546B64)) ^ u(4)
        h = (h ^ (h >> 16)) * u(0x85EBCA6B)
        h = (h ^ (h >> 13)) * u(0xC2B2AE35)
        return np.asarray((h ^ (h >> 16)).min(0))

    b.expect(out, lambda: np.stack([signature(doc) for doc in at]), at=at)
