"""The test that a card must pass. It runs in a process of its own, which may load LLVM."""

import random
import struct
from array import array
from pathlib import Path

from lanewise import compiler
from lanewise.compiler.facts import Facts
from lanewise.devices import host_memory
from lanewise.devices.amd.device import AmdDevice
from lanewise.devices.amd.system import system
from lanewise.devices.interface import DeviceError, Grid, OutOfMemoryError, Stream

PASSED, FAILED, BUSY = "passed", "failed", "busy"

_HALF_BYTES = 1 << 17
_GRID = Grid(2, (32, 8, 1), (3, 1, 0), (32, 4, 1), 0)
_FACTOR = 7
_SUBJECTS = ("ids", "local memory", "private memory", "sub-groups", "double", "half")


def main(index: int) -> None:
    """Print the verdict on one of ROCr's GPUs, and the reason."""
    try:
        examine(AmdDevice(system().gpus[index]))
        print(PASSED, flush=True)
    except DeviceError as error:
        print(BUSY if isinstance(error, OutOfMemoryError) else FAILED, error, flush=True)


def examine(device: AmdDevice) -> None:
    """Raises DeviceError."""
    stream, address = device.open_stream(False), device.allocate(2 * _HALF_BYTES)
    sent = array("B", random.Random(0).randbytes(_HALF_BYTES))
    stream.settle(stream.write(address, sent.buffer_info()[0], _HALF_BYTES))
    stream.copy(address + _HALF_BYTES, address, _HALF_BYTES)
    stream.fill(address, b"\0", _HALF_BYTES)
    if _read(stream, address, 2 * _HALF_BYTES) != bytes(_HALF_BYTES) + sent:
        raise DeviceError("what was written, copied and filled does not read back")
    if compiler.is_installed():
        for wave in device.info.sub_group_sizes:
            _examine_kernel(device, stream, address, wave)


def _examine_kernel(device: AmdDevice, stream: Stream, address: int, wave: int) -> None:
    from lanewise.compiler.frontends import opencl_c
    from lanewise.devices.amd import backend

    source = Path(__file__).with_suffix(".cl").read_bytes()
    program, _ = opencl_c.build(source, f"-cl-std=CL3.0 -DWAVE={wave}")
    compiled = backend.compile_kernel(program, "prove", Facts(), (device.context.agent.chip,))
    signature = program.kernels["prove"]
    dispatch = device.load(None).find_kernel(signature, compiled).prepare(device, _GRID)
    arguments = struct.pack("<Qi", address, _FACTOR).ljust(signature.block_size, b"\0")
    stream.fill(address, b"\0", _HALF_BYTES)
    stream.settle(stream.launch(dispatch, arguments, 0))
    items = range(256)
    total, *rows = array("i", _read(stream, address, 4 + 4 * len(_SUBJECTS) * len(items)))
    found = iter(rows)
    for item in items:
        inside = item % 128
        answers = (
            (item % 32 + 3) * 100 + item // 32 + 1,
            (item ^ 127) * _FACTOR,
            inside + _FACTOR + item,
            item // wave * wave + 17,
            item * _FACTOR,
            inside * _FACTOR,
        )
        for subject, answer in zip(_SUBJECTS, answers, strict=True):
            if (value := next(found)) != answer:
                raise DeviceError(f"{subject}: work-item {item} got {value}, not {answer}")
    if total != sum(items):
        raise DeviceError(f"atomics: the sum is {total}, not {sum(items)}")


def _read(stream: Stream, address: int, size: int) -> bytes:
    with host_memory.Scratch(size) as host:
        stream.settle(stream.read(host, address, size))
        return host_memory.load(host, size)
