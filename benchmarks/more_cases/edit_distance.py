"""Levenshtein distance from one DNA query to each of many reads."""

import numpy as np
from harness import Bench, Host

SOURCE = """
#define MAX_LENGTH 64

__kernel void levenshtein(__global const char *reads, __constant char *query,
                          __global int *result, int length, int count)
{
    int id = get_group_id(0) * get_local_size(0) + get_local_id(0);
    if (id >= count) return;
    __global const char *read = reads + id * length;
    int row[MAX_LENGTH + 1];
    for (int j = 0; j <= length; j++)
        row[j] = j;
    for (int i = 1; i <= length; i++) {
        int diagonal = row[0];
        row[0] = i;
        for (int j = 1; j <= length; j++) {
            int above = row[j];
            row[j] = min(min(above, row[j - 1]) + 1, diagonal + (read[i - 1] != query[j - 1]));
            diagonal = above;
        }
    }
    result[id] = row[length];
}
"""


def setup(b: Bench) -> None:
    n, length = b.pick(10_000, 250_000), 48
    reads, query = b.integers((n, length), 0, 4, np.int8), b.integers(length, 0, 4, np.int8)
    out = b.output(n, np.int32)
    b.launch("levenshtein", n, 64, b.input(reads), b.input(query), out, length, n)
    at = b.sample(n, 2000)

    def reference() -> Host:
        j = np.arange(length + 1)
        row = np.tile(j, (len(at), 1))
        for i in range(length):
            best = np.minimum(row[:, 1:] + 1, row[:, :-1] + (reads[at, i, None] != query))
            row = np.minimum.accumulate(np.c_[row[:, 0] + 1, best] - j, axis=1) + j
        return row[:, -1]

    b.expect(out, reference, at=at)
