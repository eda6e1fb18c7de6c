"""Match 256-bit feature descriptors by Hamming distance, with Lowe's ratio test."""

import numpy as np
from harness import Bench, Host

OPTIONS = "-D WORDS=8"
SOURCE = """
__kernel void match(__global const uint *restrict query, __global const uint *restrict train,
                    __global int2 *restrict matches, const int numQuery, const int numTrain)
{
    const int q = get_group_id(0) * get_local_size(0) + get_local_id(0);
    if (q >= numQuery)
        return;
    uint desc[WORDS];
    for (int w = 0; w < WORDS; ++w)
        desc[w] = query[mad24(q, WORDS, w)];
    int best = INT_MAX, second = INT_MAX, bestIdx = -1;
    for (int t = 0; t < numTrain; ++t) {
        int dist = 0;
        #pragma unroll
        for (int w = 0; w < WORDS; ++w)
            dist += popcount(desc[w] ^ train[mad24(t, WORDS, w)]);
        if (dist < best) {
            second = best;
            best = dist;
            bestIdx = t;
        } else if (dist < second) {
            second = dist;
        }
    }
    matches[q] = (int2)(best < 0.75f * second ? bestIdx : -1, best);
}
"""


def setup(b: Bench) -> None:
    queries, trains = b.pick((2000, 1800), (14_000, 5000))
    train = b.integers((trains, 32), 0, 256, np.uint8)
    noise = np.packbits(b.uniform((queries, 256), 0, 1) < b.uniform((queries, 1), 0, 0.5), axis=1)
    query = train[b.integers(queries, 0, trains)] ^ noise
    matches = b.output((queries, 2), np.int32)
    b.launch("match", queries, 32, b.input(query), b.input(train), matches, queries, trains)
    at = b.sample(queries, 150)

    def reference() -> Host:
        q, t = (np.unpackbits(a, axis=1).astype(np.float32) * 2 - 1 for a in (query[at], train))
        distance = ((256 - q @ t.T) / 2).astype(int)
        best, second = np.sort(distance)[:, :2].T
        return np.stack([np.where(best < 0.75 * second, distance.argmin(1), -1), best], 1)

    b.expect(matches, reference, at=at)
