"""Weighted sums of half-precision embedding rows over bags of varying length."""

import numpy as np
from harness import Bench, Host

SOURCE = """
__kernel void embedding_bag(__global const half *table, __global const long *indices,
                            __global const long *offsets, __global const float *weights,
                            __global float *output, long num_bags, long dim)
{
    long bag = get_global_id(1);
    if (bag >= num_bags)
        return;
    long begin = offsets[bag], end = offsets[bag + 1];
    for (long d = get_local_id(0); d < dim; d += get_local_size(0)) {
        float acc = 0.f;
        for (long k = begin; k < end; ++k)
            acc = fma(weights[k], vload_half(indices[k] * dim + d, table), acc);
        output[bag * dim + d] = acc;
    }
}
"""


def setup(b: Bench) -> None:
    (bags, vocabulary), dim = b.pick((3000, 20_000), (60_000, 200_000)), 96
    table = b.uniform((vocabulary, dim)).astype(np.float16)
    offsets = np.r_[0, np.cumsum(b.integers(bags, 1, 40, np.int64))]
    indices = (b.rng.random(offsets[-1]) ** 3 * vocabulary).astype(np.int64)
    weights, out = b.uniform(len(indices), 0, 1), b.output((bags, dim))
    data = [b.input(a) for a in (table, indices, offsets, weights)]
    b.launch("embedding_bag", (32, bags), (32, 8), *data, out, np.int64(bags), np.int64(dim))
    at = b.sample(bags, 500)

    def reference() -> Host:
        spans = [slice(offsets[i], offsets[i + 1]) for i in at]
        return np.stack([weights[s] @ table[indices[s]].astype(float) for s in spans])

    b.expect(out, reference, at=at, atol=1e-4)
