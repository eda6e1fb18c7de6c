#!/usr/bin/env python3
"""Time a copy-compute-copy pipeline on each GPU platform, with one queue and with two."""

import numpy as np
import pyopencl as cl
from overheads import seconds
from platforms import devices

SOURCE = """
__kernel void stir(__global uint *data)
{
    uint x = data[get_global_id(0)];
    for (int i = 0; i < 3000; i++)
        x = (x ^ (x >> 7)) * 69069 + i;
    data[get_global_id(0)] = x;
}
"""
PARTS, ITEMS = 8, 16 << 20


def measure(device: cl.Device, count: int) -> tuple[float, int]:
    """Milliseconds, and a checksum."""
    context = cl.Context([device])
    queues = [cl.CommandQueue(context) for _ in range(count)]
    buffers = [cl.Buffer(context, cl.mem_flags.READ_WRITE, 4 * ITEMS) for _ in queues]
    stir = cl.Kernel(cl.Program(context, SOURCE).build(), "stir")
    sent = np.arange(PARTS * ITEMS, dtype=np.uint32).reshape(PARTS, ITEMS)
    back = np.zeros_like(sent)

    def run() -> None:
        events = []  # PyOpenCL waits for a copy when its event is dropped.
        for part in range(PARTS):
            queue, buffer = queues[part % count], buffers[part % count]
            events.append(cl.enqueue_copy(queue, buffer, sent[part], is_blocking=False))
            stir(queue, (ITEMS,), None, buffer)
            events.append(cl.enqueue_copy(queue, back[part], buffer, is_blocking=False))
        cl.wait_for_events(events)

    return seconds(run, 15) * 1e3, int(back.sum())


if __name__ == "__main__":
    for platform, device in devices("gpu"):
        (one, first), (two, second) = measure(device, 1), measure(device, 2)
        assert first == second
        print(f"{platform.name}: one queue {one:.1f} ms, two {two:.1f} ms, {one / two:.2f}x")
