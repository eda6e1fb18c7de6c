import re
import sys

import pytest
from commands import LANEWISE, run

PROGRAM = """
import numpy as np, pyopencl as cl
context = cl.Context(cl.get_platforms()[0].get_devices())
queue, data = cl.CommandQueue(context), np.arange(6, dtype=np.float32)
source = '''kernel void axpb(global float *x, float a, int2 b, local int *t) {
    x[get_global_id(0)] = a * x[get_global_id(0)] + b.y; }'''
kernel, buffer = cl.Program(context, source).build().axpb, cl.Buffer(context, 0, 24)
cl.enqueue_copy(queue, buffer, data)
for _ in range(3):
    kernel(queue, (6,), (3,), buffer, np.float32(0.5), np.int32([-1, 4]), cl.LocalMemory(4))
cl.enqueue_copy(queue, data, buffer)
buffer.release()
print(data[0], flush=True)
if context.devices[0].type == cl.device_type.ACCELERATOR:
    try:
        kernel(queue, (6,), (3,), None, np.float32(0), np.int32([0, 0]), cl.LocalMemory(4)).wait()
    except cl.Error as error:
        print(error.routine)
"""


@pytest.mark.parametrize("device", ["cpu", "riscv"])
def test_trace_shows_each_operation(device):
    command = *LANEWISE, "run", "--only", "--trace", "--", sys.executable, "-c", PROGRAM
    result = run(*command, LANEWISE_DEVICES=device)
    assert result.stdout.split() == ["7.0", *["clWaitForEvents"] * (device == "riscv")], result
    (address,) = re.findall(r"allocate\(size=24.*\) -> (0x\w+) \[[\d.]+ us\]", result.stderr)
    launch = [
        rf"argument\(0, float\* x, offset=0, size=8\) = {address}",
        r"argument\(1, float a, offset=8, size=4\) = 0.5",
        r"argument\(2, int2 b, offset=16, size=8\) = -1, 4",
        r"argument\(3, int\* t, offset=24, size=8\) = local \+ 0x0",
        r"launch\(axpb, global=\[6\], local=\[3\], offset=\[0\], local_bytes=128\) -> ok \[",
    ]
    wanted = [
        rf"write\(\w+={address}, .*size=24\) -> ok",
        r"find_kernel\(axpb, ",
        *launch * 3,
        rf"read\(.*={address}, size=24\) -> ok",
        rf"free\(address={address}",
        *[r"launch\(.* failed: kernel axpb read from the bad address 0x0"] * (device == "riscv"),
    ]
    lines = iter(result.stderr.splitlines())
    for pattern in wanted:
        assert any(re.match(rf"(host|{device}): {pattern}", line) for line in lines), pattern
