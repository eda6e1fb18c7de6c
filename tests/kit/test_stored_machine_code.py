"""machine-code-1.bin was built from machine-code-1.cl, and must never be built again."""

import sys
from pathlib import Path

import pytest
from commands import output

HOST = """
import sys, numpy as np, pyopencl as cl
context = cl.Context(cl.get_platforms()[0].get_devices())
queue, x = cl.CommandQueue(context), np.arange(8, dtype=np.int32)
program = cl.Program(context, context.devices, [open(sys.argv[1], "rb").read()]).build()
buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=x)
program.scale(queue, (8,), (4,), buffer, cl.LocalMemory(16), np.int32(10))
cl.enqueue_copy(queue, x, buffer)
print(*x)
"""


@pytest.mark.parametrize("device", ["cpu", "riscv"])
def test_an_earlier_binary_with_machine_code_still_runs(artefacts, device):
    binary = Path(__file__).with_name("machine-code-1.bin")
    printed = output(sys.executable, "-c", HOST, binary, LANEWISE_DEVICES=device)
    assert printed.splitlines() == ["hi 10", "37 25 13 2 77 65 53 42"]
