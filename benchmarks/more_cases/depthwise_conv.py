"""A mobile network's depthwise 3x3 layer with ReLU6, on channels packed in fours."""

import numpy as np
from harness import Bench, Host

SOURCE = """
__kernel void depthwise(__global const float4 *input, __global const float4 *filter,
                        __global const float4 *bias, __global float4 *output,
                        int height, int width, int slices, int ksize, int pad)
{
    const int x = get_global_id(0) * 2;
    const int y = get_global_id(1);
    const int z = get_global_id(2);
    if (x >= width || y >= height)
        return;
    const int slice = z % slices;
    float4 out0 = bias[slice], out1 = out0;
    for (int ky = 0; ky < ksize; ky++) {
        const int iy = y + ky - pad;
        if (iy < 0 || iy >= height)
            continue;
        const int row = (z * height + iy) * width;
        for (int kx = 0; kx < ksize; kx++) {
            const int ix = x + kx - pad;
            const float4 w = filter[(slice * ksize + ky) * ksize + kx];
            float4 in0 = (ix < 0 || ix >= width) ? (float4)(0.0f) : input[row + ix];
            float4 in1 = (ix + 1 < 0 || ix + 1 >= width) ? (float4)(0.0f) : input[row + ix + 1];
            out0 = mad(in0, w, out0);
            out1 = mad(in1, w, out1);
        }
    }
    const int at = (z * height + y) * width + x;
    output[at] = clamp(out0, 0.0f, 6.0f);
    if (x + 1 < width)
        output[at + 1] = clamp(out1, 0.0f, 6.0f);
}
"""


def setup(b: Bench) -> None:
    batch, slices, side = b.pick(2, 32), 36, 56
    x = b.uniform((batch, slices, side, side, 4), -3.0, 3.0)
    weights, bias = b.uniform((slices, 3, 3, 4)), b.uniform((slices, 4))
    out = b.output(x.shape)
    arrays = b.input(x), b.input(weights), b.input(bias), out
    items = (side // 2, side, batch * slices)
    b.launch("depthwise", items, (16, 4, 1), *arrays, side, side, slices, 3, 1)
    at = b.sample(batch, 2)

    def reference() -> Host:
        padded = np.pad(x[at].astype(float), ((0, 0), (0, 0), (1, 1), (1, 1), (0, 0)))
        total = sum(
            padded[:, :, j : j + side, i : i + side] * weights[:, None, None, j, i]
            for j, i in np.ndindex(3, 3)
        )
        return np.asarray(np.clip(total + bias[:, None, None], 0, 6))

    b.expect(out, reference, at=at, rtol=1e-4, atol=1e-5)
