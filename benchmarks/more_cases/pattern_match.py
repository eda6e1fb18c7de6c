"""Multi-pattern string search: each item walks a trie from its own position in the text."""

import numpy as np
from harness import Bench, Host

SOURCE = """
__kernel void match(__global const uchar *text, int length, __global const int *next_state,
                    __global const int *pattern_at, __global int *found,
                    __global int *hits)
{
    for (int start = get_global_id(0); start < length; start += get_global_size(0)) {
        int state = 0, longest = -1;
        for (int pos = start; pos < length; pos++) {
            state = next_state[state * 256 + text[pos]];
            if (state < 0)
                break;
            if (pattern_at[state] >= 0)
                longest = pattern_at[state];
        }
        found[start] = longest;
        if (longest >= 0)
            atomic_inc(&hits[longest]);
    }
}
"""


def setup(b: Bench) -> None:
    n, patterns = b.pick(600_000, 9_600_000), 300
    share = 1 / np.arange(1, 27)
    text = (97 + b.rng.choice(26, n, p=share / share.sum())).astype(np.uint8)
    table, ends = np.full((patterns * 10, 256), -1, np.int32), np.full(patterns * 10, -1, np.int32)
    states = 1
    for p, start in enumerate(b.integers(patterns, 0, n - 10)):
        state = 0
        for char in text[start : start + 4 + p % 7]:
            if table[state, char] < 0:
                table[state, char] = states
                states += 1
            state = table[state, char]
        ends[state] = p
    found, hits = b.output(n, np.int32), b.inout(np.zeros(patterns, np.int32))
    trie = b.input(table[:states]), b.input(ends[:states])
    b.launch("match", 65_536, 256, b.input(text), n, *trie, found, hits)

    def reference() -> Host:
        longest, padded = np.full(n, -1), np.pad(text, (0, 10))
        live, at = np.arange(n), np.zeros(n, np.int32)
        for depth in range(10):
            at = table[at, padded[live + depth]]
            live, at = live[at >= 0], at[at >= 0]
            longest[live] = np.where(ends[at] >= 0, ends[at], longest[live])
        return longest

    b.expect(found, reference)
    b.expect(hits, lambda: np.bincount(reference() + 1, minlength=patterns + 1)[1:])
