"""Filter sales by date, hash-join them to customers, and total discounted revenue by region."""

import numpy as np
from harness import Bench, Host

SOURCE = """
#define REGIONS 8
#define EMPTY 0u

__kernel void query(__global const uint *customer, __global const ushort *day,
                    __global const int *cents, __global const uchar *discount, ulong rows,
                    __global const uint2 *table, uint mask, int from, int to,
                    __global long *partial)
{
    __local long scratch[128];
    const size_t lid = get_local_id(0);
    long revenue[REGIONS] = {0};
    for (size_t i = get_global_id(0); i < rows; i += get_global_size(0)) {
        if (day[i] < from || day[i] >= to)
            continue;
        uint key = customer[i], slot = ((key * 2654435761u) >> 12) & mask;
        while (table[slot].x != key && table[slot].x != EMPTY)
            slot = (slot + 1) & mask;
        if (table[slot].x == key)
            revenue[table[slot].y] += (long)cents[i] * (100 - discount[i]);
    }
    for (int r = 0; r < REGIONS; r++) {
        scratch[lid] = revenue[r];
        for (size_t s = get_local_size(0) / 2; s > 0; s >>= 1) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (lid < s)
                scratch[lid] += scratch[lid + s];
        }
        if (lid == 0)
            partial[get_group_id(0) * REGIONS + r] = scratch[0];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
"""


def setup(b: Bench) -> None:
    (rows, groups), slots = b.pick((600_000, 128), (12_000_000, 1024)), 1 << 15
    keys = (b.rng.choice(1 << 30, 20_000, replace=False) + 1).astype(np.uint32)
    region, known = b.integers(len(keys), 0, 8), 16_000
    table = np.zeros((slots, 2), np.uint32)
    for i, key in enumerate(keys[:known].tolist()):
        slot = (key * 2654435761 >> 12) % slots
        while table[slot, 0]:
            slot = (slot + 1) % slots
        table[slot] = key, region[i]
    who, day = b.integers(rows, 0, len(keys)), b.integers(rows, 0, 2500, np.uint16)
    cents, discount = b.integers(rows, 100, 5_000_000), b.integers(rows, 0, 11, np.uint8)
    sales = [*(b.input(a) for a in (keys[who], day, cents, discount)), np.uint64(rows)]
    partial, mask = b.output((groups, 8), np.int64), np.uint32(slots - 1)
    b.launch("query", groups * 128, 128, *sales, b.input(table), mask, 730, 1825, partial)

    def reference() -> Host:
        i = np.flatnonzero((day >= 730) & (day < 1825) & (who < known))
        sums = np.bincount(i // 128 % groups * 8 + region[who[i]], cents[i] * (100.0 - discount[i]))
        return sums.astype(np.int64).reshape(groups, 8)

    b.expect(partial, reference)
