"""A device made with the kit whose launches run under qemu-user, in memory that is a file."""

import mmap
import os
import struct
import subprocess
import sys

from kit.support import HERE

from lanewise.devices import kit
from lanewise.devices.riscv.target import VECTOR

BASE, SIZE = 1 << 32, 1 << 28
_RVV = ("qemu-riscv64", "-cpu")
# By name: a target of `lanewise compile`, the kit's, and the emulator.
PROCESSORS = {
    "neon": ("aarch64", kit.Target("aarch64-unknown-elf", "+neon"), ("qemu-aarch64",)),
    **{
        f"rvv{bits}": (
            "riscv64-v",
            VECTOR._replace(support=""),
            (*_RVV, f"rv64,v=true,vlen={bits},vext_spec=v1.0"),
        )
        for bits in (128, 512)
    },
}


def link(processor, source, program, *objects, defines=()):
    """The command that runs a freestanding C program."""
    _, target, emulator = PROCESSORS[processor]
    zig = sys.executable, "-m", "ziglang"
    options = f"--target={target.triple}", "-O1", "-ffreestanding", "-nostdinc", *defines
    if "riscv" in target.triple:
        options += "-march=rv64gc", "-mno-relax"
    subprocess.run([*zig, "clang", *options, "-c", HERE / source, "-o", f"{program}.o"], check=True)
    subprocess.run([*zig, "ld.lld", f"{program}.o", *objects, "-o", program], check=True)
    return [*emulator, program]


class QemuDevice(kit.Accelerator):
    def __init__(self, processor, folder):
        super().__init__(kit.describe(processor, "tests", 2, SIZE), PROCESSORS[processor][1])
        defines = f"-DBASE={BASE}", f"-DSIZE={SIZE}"
        self.command = link(processor, "qemu_unit.c", folder / "unit", defines=defines)
        self.file = os.memfd_create("device")
        os.ftruncate(self.file, SIZE)
        self.memory = memoryview(mmap.mmap(self.file, SIZE))
        self.heap = kit.Heap(BASE + 4096, SIZE - 4096)

    def allocate(self, size):
        return self.heap.allocate(size)

    def free(self, address, size):
        self.heap.free(address, size)

    def write(self, address, data):
        self.memory[address - BASE :][: len(data)] = data

    def read(self, address, into):
        into[:] = self.memory[address - BASE :][: len(into)]

    def run(self, calls):
        listed = b"".join(struct.pack("<5Q", call.entry, *call.arguments) for call in calls)
        self.write(BASE, listed + bytes(8))
        done = subprocess.run(self.command, stdin=self.file, capture_output=True, timeout=120)
        if done.returncode:
            raise kit.DeviceError(f"status {done.returncode}: {done.stderr}")
