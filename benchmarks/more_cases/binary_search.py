"""Lower bound of each query in a sorted array."""

import numpy as np
from harness import Bench

SOURCE = """
__kernel void lower_bound(__global const uint *sorted, uint size, __global const uint *queries,
                          __global uint *found, uint count)
{
    size_t gid = get_global_id(0);
    if (gid < count) {
        uint key = queries[gid], low = 0, high = size;
        while (low < high) {
            uint middle = low + (high - low) / 2;
            if (sorted[middle] < key)
                low = middle + 1;
            else
                high = middle;
        }
        found[gid] = low;
    }
}
"""


def setup(b: Bench) -> None:
    size, n = b.pick((200_000, 250_000), (1_000_000, 5_000_000))
    keys = np.sort(b.integers(size, 0, 1 << 31, np.uint32))
    queries = b.integers(n, 0, 1 << 31, np.uint32)
    out = b.output(n, np.uint32)
    b.launch("lower_bound", n, 256, b.input(keys), size, b.input(queries), out, n)
    at = b.sample(n, 20_000)
    b.expect(out, lambda: np.searchsorted(keys, queries[at]), at=at)
