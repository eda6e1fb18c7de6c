"""Connected components of a sparse graph by rounds of hooking and pointer chasing."""

import numpy as np
from harness import Bench, Host

SOURCE = """
__kernel void init_labels(__global int *label, __global int *parent, const int num_nodes)
{
    int v = get_global_id(0);
    if (v < num_nodes)
        label[v] = parent[v] = v;
}

__kernel void hook(__global const int2 *edges, __global const int *label, __global int *parent,
                   const int num_edges)
{
    int e = get_global_id(0);
    if (e >= num_edges)
        return;
    int2 edge = edges[e];
    int a = label[edge.x], b = label[edge.y];
    if (a != b)
        atomic_min(&parent[max(a, b)], min(a, b));
}

__kernel void flatten(__global const int *parent, __global int *label, const int num_nodes)
{
    int v = get_global_id(0);
    if (v < num_nodes) {
        int root = label[v];
        while (parent[root] != root)
            root = parent[root];
        label[v] = root;
    }
}
"""


def setup(b: Bench) -> None:
    n, rounds = b.pick(150_000, 2_400_000), 6
    m = 2 * n
    u = np.sort(b.integers(m, 0, n))
    v = np.where(b.uniform(m, 0, 1) < 0.8, (u + b.integers(m, 1, 200)) % n, b.integers(m, 0, n))
    edges, label, parent = b.input(np.c_[u, v]), b.output(n, np.int32), b.output(n, np.int32)
    b.launch("init_labels", n, 256, label, parent, n)
    for _ in range(rounds):
        b.launch("hook", m, 256, edges, label, parent, m)
        b.launch("flatten", n, 256, parent, label, n)

    def reference() -> Host:
        root = np.arange(n)
        for _ in range(rounds):
            x, y = root[u], root[v]
            np.minimum.at(root, np.maximum(x, y), np.minimum(x, y))
            while not np.array_equal(above := root[root], root):
                root = above
        return root

    b.expect(label, reference)
