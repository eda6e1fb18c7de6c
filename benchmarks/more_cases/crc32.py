"""Table-driven CRC-32 of packets of uneven length."""

import zlib

import numpy as np
from harness import Bench

SOURCE = """
typedef uchar u8;
typedef uint u32;
typedef struct { u32 length; u8 payload[252]; } packet_t;

__kernel void checksum(__global const packet_t *packets, __constant u32 *table,
                       __global u32 *sums, const u32 count)
{
    const u32 gid = get_global_id(0);
    if (gid >= count) return;
    u32 crc = ~0u;
    for (u32 i = 0; i < packets[gid].length; i++)
        crc = table[(crc ^ packets[gid].payload[i]) & 0xff] ^ (crc >> 8);
    sums[gid] = ~crc;
}
"""


def setup(b: Bench) -> None:
    n = b.pick(40_000, 800_000)
    packets = b.integers((n, 64), 0, 1 << 32, np.uint32)
    packets[:, 0] = b.integers(n, 40, 253)
    table = np.arange(256, dtype=np.uint32)
    for _ in range(8):
        table = (table >> 1) ^ ((table & 1) * np.uint32(0xEDB88320))
    out = b.output(n, np.uint32)
    b.launch("checksum", n, 64, b.input(packets), b.input(table), out, n)
    at = b.sample(n, 2000)
    payloads = [p[1:].tobytes()[: p[0]] for p in packets[at]]
    b.expect(out, lambda: np.array([zlib.crc32(p) for p in payloads]), at=at)
