"""Class probabilities from an ensemble of gradient-boosted decision trees."""

import numpy as np
from harness import Bench, Host

SOURCE = """
struct node { int feature; float value; int left; int right; };

__kernel void predict(__global const struct node *nodes, __global const int *roots, int n_trees,
                      __global const float *X, int n_rows, int n_features, __global float *proba)
{
    size_t row = get_global_id(0);
    if (row >= n_rows) return;
    __global const float *x = X + row * n_features;
    float margin = 0;
    for (int t = 0; t < n_trees; t++) {
        struct node n = nodes[roots[t]];
        while (n.feature >= 0) {
            float v = x[n.feature];
            n = nodes[(isnan(v) || v < n.value) ? n.left : n.right];
        }
        margin += n.value;
    }
    proba[row] = 1.0f / (1.0f + exp(-margin));
}
"""


def setup(b: Bench) -> None:
    rows, features, trees = b.pick(6000, 150_000), 28, 40
    table: list[tuple[int, float, int, int]] = []

    def grow(depth: int) -> int:
        value = b.rng.uniform(-0.5, 0.5)
        if depth == 8 or (depth > 2 and b.rng.random() < 0.25):
            table.append((-1, value, 0, 0))
        else:
            table.append((int(b.rng.integers(features)), value, grow(depth + 1), grow(depth + 1)))
        return len(table) - 1

    roots = np.array([grow(0) for _ in range(trees)], np.int32)
    nodes = np.array(table, [("feature", "i4"), ("value", "f4"), ("left", "i4"), ("right", "i4")])
    x = b.uniform((rows, features))
    x[b.uniform(x.shape, 0, 1) < 0.02] = np.nan
    proba, model = b.output(rows), (b.input(nodes.view(np.int32)), b.input(roots), trees)
    b.launch("predict", rows, 128, *model, b.input(x), rows, features, proba)
    at = b.sample(rows, 1500)

    def reference() -> Host:
        n = nodes[np.tile(roots, (len(at), 1))]
        for _ in range(8):
            child = np.where(x[at[:, None], n["feature"]] >= n["value"], n["right"], n["left"])
            n = np.where(n["feature"] >= 0, nodes[child], n)
        return np.asarray(1 / (1 + np.exp(-n["value"].sum(1, dtype=float))))

    b.expect(proba, reference, at=at, atol=1e-5)
