"""AES-128 encryption in counter mode."""

import numpy as np
from harness import Bench, Host

SOURCE = """
#define XTIME(a) ((uchar)(((a) << 1) ^ (((a) >> 7) * 0x1b)))

void add_key(uchar *s, __constant uchar *key)
{
    for (int i = 0; i < 16; i++)
        s[i] ^= key[i];
}

void sub_shift(uchar *s, __constant uchar *sbox)
{
    uchar t[16];
    for (int i = 0; i < 16; i++)
        t[i] = sbox[s[(i * 5) % 16]];
    for (int i = 0; i < 16; i++)
        s[i] = t[i];
}

void mix_columns(uchar *s)
{
    for (int c = 0; c < 4; c++, s += 4) {
        uchar a = s[0], b = s[1], d = s[2], e = s[3], sum = a ^ b ^ d ^ e;
        s[0] ^= sum ^ XTIME(a ^ b);
        s[1] ^= sum ^ XTIME(b ^ d);
        s[2] ^= sum ^ XTIME(d ^ e);
        s[3] ^= sum ^ XTIME(e ^ a);
    }
}

__kernel void encrypt(__global const uchar *plain, __global uchar *cipher,
                      __constant uchar *keys, __constant uchar *sbox, ulong nonce)
{
    size_t block = get_global_id(0);
    uchar s[16];
    for (int i = 0; i < 8; i++) {
        s[7 - i] = nonce >> (8 * i);
        s[15 - i] = (ulong)block >> (8 * i);
    }
    add_key(s, keys);
    for (int r = 1; r <= 10; r++) {
        sub_shift(s, sbox);
        if (r < 10)
            mix_columns(s);
        add_key(s, keys + 16 * r);
    }
    vstore16(vload16(block, plain) ^ vload16(0, s), block, cipher);
}
"""


def xtime(a: Host) -> Host:
    return np.asarray((a << 1) ^ ((a >> 7) * 0x1B), np.uint8)


def make_sbox() -> Host:
    powers = np.ones(255, np.uint8)
    for i in range(1, 255):
        powers[i] = powers[i - 1] ^ xtime(powers[i - 1])
    inverse = np.zeros(256, int)
    inverse[powers] = powers[-np.arange(255)]
    spread = np.bitwise_xor.reduce([inverse << k for k in range(5)])
    return np.asarray((spread ^ (spread >> 8) ^ 0x63) & 255, np.uint8)


def setup(b: Bench) -> None:
    blocks, nonce, sbox = b.pick(49_152, 1_048_576), 0x0123456789ABCDEF, make_sbox()
    plain, keys = b.integers((blocks, 16), 0, 256, np.uint8), b.integers((11, 16), 0, 256, np.uint8)
    for r, constant in enumerate([1, 2, 4, 8, 16, 32, 64, 128, 27, 54]):
        word = sbox[keys[r, [13, 14, 15, 12]]]
        word[0] ^= constant
        keys[r + 1] = (np.bitwise_xor.accumulate(keys[r].reshape(4, 4)) ^ word).ravel()
    cipher, tables = b.output(plain.shape, np.uint8), (b.input(keys), b.input(sbox))
    b.launch("encrypt", blocks, 256, b.input(plain), cipher, *tables, np.uint64(nonce))
    at = b.sample(blocks, 4000)

    def reference() -> Host:
        s = np.stack([np.full(len(at), nonce), at], 1).astype(">u8").view(np.uint8) ^ keys[0]
        for r in range(1, 11):
            c = sbox[s[:, np.arange(16) * 5 % 16]].reshape(-1, 4, 4)
            if r < 10:
                c = c ^ np.bitwise_xor.reduce(c, 2, keepdims=True) ^ xtime(c ^ np.roll(c, -1, 2))
            s = c.reshape(-1, 16) ^ keys[r]
        return np.asarray(s ^ plain[at])

    b.expect(cipher, reference, at=at)
