"""An LSTM layer run over a sequence: a gate product and a pointwise update for each step."""

import numpy as np
from harness import Bench, Host

SOURCE = """
__kernel void gates(__global const float *h, __global const float *W, __global const float *xw,
                    __global float *z, int hidden, int t)
{
    const int g = get_global_id(0), n = get_global_id(1);
    const int batch = get_global_size(1);
    float4 acc = (float4)(0.0f);
    for (int k = 0; k < hidden / 4; k++)
        acc += vload4(k, W + g * hidden) * vload4(k, h + n * hidden);
    z[n * 4 * hidden + g] = xw[(t * batch + n) * 4 * hidden + g] + acc.x + acc.y + acc.z + acc.w;
}

inline float sigmoid(float x)
{
    return 1.0f / (1.0f + exp(-x));
}

__kernel void cell(__global const float *z, __global float *c, __global float *h,
                   int hidden, int count)
{
    for (int index = get_global_id(0); index < count; index += get_global_size(0)) {
        const int n = index / hidden, d = index % hidden;
        __global const float *gate = z + n * 4 * hidden;
        const float i = sigmoid(gate[d]);
        const float f = sigmoid(gate[hidden + d]);
        const float o = sigmoid(gate[2 * hidden + d]);
        const float next = f * c[index] + i * tanh(gate[3 * hidden + d]);
        c[index] = next;
        h[index] = o * tanh(next);
    }
}
"""


def setup(b: Bench) -> None:
    steps, (batch, hidden) = 10, b.pick((16, 128), (64, 256))
    weights, xw = (
        b.uniform((4 * hidden, hidden), -0.15, 0.15),
        b.uniform((steps, batch, 4 * hidden)),
    )
    state = b.uniform((2, batch, hidden))
    d_c, d_h = (b.inout(s) for s in state)
    d_w, d_xw, z = b.input(weights), b.input(xw), b.output((batch, 4 * hidden))
    for t in range(steps):
        b.launch("gates", (4 * hidden, batch), (64, 1), d_h, d_w, d_xw, z, hidden, t)
        b.launch("cell", batch * hidden, 128, z, d_c, d_h, hidden, batch * hidden)

    def reference() -> Host:
        c, h = state.astype(float)
        for given in xw:
            i, f, o, g = np.split(given + h @ weights.T, 4, axis=1)
            c = c / (1 + np.exp(-f)) + np.tanh(g) / (1 + np.exp(-i))
            h = np.tanh(c) / (1 + np.exp(-o))
        return np.asarray(h)

    b.expect(d_h, reference, rtol=1e-4, atol=1e-5)
