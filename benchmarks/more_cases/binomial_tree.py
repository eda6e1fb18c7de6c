"""American put prices on a Cox-Ross-Rubinstein binomial tree."""

import numpy as np
from harness import Bench, Host

SOURCE = """
#define RATE 0.03f

__kernel void american_put(__global const float4 *options, __global float *prices,
                           __local float *value, int steps)
{
    unsigned tid = get_local_id(0);
    float4 o = options[get_group_id(0)];   // spot, strike, years, volatility
    float dt = o.z / steps;
    float move = o.w * sqrt(dt);
    float up = exp(move), down = 1.0f / up, growth = exp(RATE * dt);
    float p = (growth - down) / (up - down);
    float pu = p / growth, pd = (1.0f - p) / growth;
    float spot = o.x * exp(move * (2.0f * tid - steps));
    value[tid] = fmax(o.y - spot, 0.0f);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int level = steps; level > 0; level--) {
        float hold = 0.0f;
        if (tid < level)
            hold = pu * value[tid + 1] + pd * value[tid];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (tid < level) {
            spot *= up;
            value[tid] = fmax(hold, o.y - spot);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (tid == 0)
        prices[get_group_id(0)] = value[0];
}
"""


def setup(b: Bench) -> None:
    n, steps = b.pick(400, 8000), 127
    ranges = [(30, 70), (30, 70), (0.25, 3), (0.15, 0.5)]
    options = np.stack([b.uniform(n, low, high) for low, high in ranges], 1)
    prices, nodes = b.output(n), steps + 1
    b.launch("american_put", n * nodes, nodes, b.input(options), prices, b.local(4 * nodes), steps)
    at = b.sample(n, 200)

    def reference() -> Host:
        spot, strike, years, volatility = options[at].astype(float).T
        up, growth = np.exp(volatility * np.sqrt(years / steps)), np.exp(0.03 * years / steps)
        p = (growth - 1 / up) / (up - 1 / up)
        value: Host = np.zeros((nodes + 1, len(at)))
        for level in range(steps, -1, -1):
            payoff = strike - spot * up ** (2 * np.arange(level + 1)[:, None] - level)
            value = np.maximum((p * value[1:] + (1 - p) * value[:-1]) / growth, payoff)
        return value.reshape(-1)

    b.expect(prices, reference, at=at, rtol=1e-3, atol=5e-3)
