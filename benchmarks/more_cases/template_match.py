"""Template matching by zero-mean normalised cross-correlation on a grey image."""

import numpy as np
from harness import Bench, Host

SOURCE = """
__kernel void match_ncc(__global const uchar *img, int img_step, __global const uchar *tpl,
                        int tpl_rows, int tpl_cols, float tpl_mean, float tpl_norm,
                        __global float *result, int rows, int cols)
{
    int x = get_global_id(0);
    int y = get_global_id(1);
    if (x >= cols || y >= rows)
        return;
    int sum = 0, sqsum = 0, corr = 0;
    __global const uchar *window = img + mad24(y, img_step, x);
    for (int i = 0; i < tpl_rows; ++i) {
        for (int j = 0; j < tpl_cols; ++j) {
            int v = window[j];
            sum += v;
            sqsum = mad24(v, v, sqsum);
            corr = mad24(v, (int)tpl[j], corr);
        }
        window += img_step;
        tpl += tpl_cols;
    }
    float var = sqsum - (float)sum * sum / (tpl_rows * tpl_cols);
    float denom = sqrt(fmax(var, 0.0f)) * tpl_norm;
    result[mad24(y, cols, x)] = denom > FLT_EPSILON ? (corr - sum * tpl_mean) / denom : 0.0f;
}
"""


def setup(b: Bench) -> None:
    cols, rows = b.pick((200, 150), (800, 600))
    th, tw = 12, 15
    image = b.integers((rows + th - 1, cols + tw - 1), 0, 256, np.uint8)
    patch = image[40 : 40 + th, 70 : 70 + tw]
    centred = patch - patch.mean()
    norm, out = float(np.linalg.norm(centred)), b.output((rows, cols))
    template = b.input(patch), th, tw, float(patch.mean()), norm
    source = b.input(image), image.shape[1]
    b.launch("match_ncc", (cols, rows), (16, 16), *source, *template, out, rows, cols)
    at = b.sample(rows, 40)

    def reference() -> Host:
        windows = np.lib.stride_tricks.sliding_window_view(image, (th, tw))[at].astype(float)
        spread = windows.std((2, 3)) * patch.size**0.5
        return np.asarray((windows * centred).sum((2, 3)) / (spread * norm))

    b.expect(out, reference, at=at, rtol=1e-4, atol=1e-5)
