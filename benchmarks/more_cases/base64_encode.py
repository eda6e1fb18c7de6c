"""Base64 encoding of a byte stream."""

import base64

import numpy as np
from harness import Bench, Host

SOURCE = """
__constant char ALPHABET[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

__kernel void encode(__global const unsigned char *src, __global char *dst, ulong length)
{
    size_t i = get_global_id(0);
    size_t in = i * 3, out = i * 4;
    if (in >= length)
        return;
    uint bits = src[in] << 16;
    if (in + 1 < length) bits |= src[in + 1] << 8;
    if (in + 2 < length) bits |= src[in + 2];
    dst[out] = ALPHABET[bits >> 18];
    dst[out + 1] = ALPHABET[(bits >> 12) & 63];
    dst[out + 2] = in + 1 < length ? ALPHABET[(bits >> 6) & 63] : '=';
    dst[out + 3] = in + 2 < length ? ALPHABET[bits & 63] : '=';
}
"""


def setup(b: Bench) -> None:
    length = b.pick(10_000_000, 160_000_000)
    data, quads = b.integers(length, 0, 256, np.uint8), -(-length // 3)
    text = b.output(quads * 4, np.uint8)
    b.launch("encode", quads, 256, b.input(data), text, np.uint64(length))

    def reference() -> Host:
        return np.frombuffer(base64.b64encode(data.tobytes()), np.uint8)

    b.expect(text, reference)
