"""Layer normalisation of token embeddings, with a learned scale and shift."""

from harness import Bench

SOURCE = """
#define WG 64

float group_sum(float value, __local float *shared)
{
    int lid = get_local_id(0);
    shared[lid] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    #pragma unroll
    for (int offset = WG / 2; offset > 0; offset >>= 1) {
        if (lid < offset) shared[lid] += shared[lid + offset];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    value = shared[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    return value;
}

__kernel __attribute__((reqd_work_group_size(WG, 1, 1)))
void layer_norm(__global const float4 *x, __global const float4 *gamma,
                __global const float4 *beta, __global float4 *y, int quads)
{
    __local float shared[WG];
    const int base = get_global_id(1) * quads;
    float4 acc = 0.0f;
    for (int i = get_local_id(0); i < quads; i += WG)
        acc += x[base + i];
    const float mean = group_sum(acc.x + acc.y + acc.z + acc.w, shared) / (4 * quads);
    float squares = 0.0f;
    for (int i = get_local_id(0); i < quads; i += WG) {
        float4 d = x[base + i] - mean;
        squares += dot(d, d);
    }
    const float scale = rsqrt(group_sum(squares, shared) / (4 * quads) + 1e-5f);
    for (int i = get_local_id(0); i < quads; i += WG)
        y[base + i] = mad((x[base + i] - mean) * scale, gamma[i], beta[i]);
}
"""


def setup(b: Bench) -> None:
    rows, cols = b.pick(3000, 60_000), 768
    x, gamma, beta = b.uniform((rows, cols), -1, 3), b.uniform(cols), b.uniform(cols)
    out = b.output((rows, cols))
    b.launch("layer_norm", (64, rows), (64, 1), *map(b.input, (x, gamma, beta)), out, cols // 4)
    at = b.sample(rows, 100)
    d = x[at] - x[at].mean(1, float, keepdims=True)
    scale = (d.var(1, keepdims=True) + 1e-5) ** -0.5
    b.expect(out, lambda: d * scale * gamma + beta, at=at, atol=1e-5)
