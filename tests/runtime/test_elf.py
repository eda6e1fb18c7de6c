"""Relocated code runs, on both processors."""

import ctypes
import platform
import struct
import subprocess
import sys

import pytest

from lanewise.devices.cpu import elf
from lanewise.devices.interface import DeviceError

SOURCE = """
extern long outside[2];
long far(long);
static volatile char a = 1; static volatile short b = 2; static volatile int c = 3;
static volatile long zero; static volatile double d = 4;
static volatile long __attribute__((vector_size(16))) e = {5, 6};
static long *volatile pointer = &outside[1];
__attribute__((noinline)) long tail(long x) { return far(x); }
__attribute__((noinline, section(".text.b"))) static long near(long x) { return x * 1.5 + 0.123; }
long run(void) {
    long __attribute__((vector_size(16))) v = e;
    return a + b + c + zero + d + v[0] * v[1] + outside[0] + *pointer + tail(-c) + near(b);
}
"""
WANT = 1 + 2 + 3 + 4 + 30 + 10 + 20 + 3 + 3


def compile_for(machine, folder, source=SOURCE):
    (folder / "a.c").write_text(source)
    command = "clang", "-target", f"{machine}-linux-gnu", "-O2", "-fPIC", "-c", "a.c"
    subprocess.run([sys.executable, "-m", "ziglang", *command], cwd=folder, check=True)
    return (folder / "a.o").read_bytes()


def test_native_code_reaches_imports_at_any_distance(tmp_path):
    image = compile_for(platform.machine(), tmp_path, "#define far labs\n" + SOURCE)
    outside = (ctypes.c_long * 2)(10, 20)
    loaded = elf.load(image, {"outside": ctypes.addressof(outside)})
    assert ctypes.CFUNCTYPE(ctypes.c_long)(loaded.symbols["run"])() == WANT
    with pytest.raises(DeviceError, match="`outside`"):
        elf.load(image, {})


def test_aarch64_code_runs_under_emulation(tmp_path):
    start = 'void start(void) { asm("bl run; mov x8, 93; svc 0"); }'
    unit = elf.Object(compile_for("aarch64", tmp_path, SOURCE + start))
    base, far = 1 << 24, 1 << 36
    memory = bytearray(unit.size)
    symbols = unit.link(memoryview(memory), base, {"outside": far, "far": far + 16}.__getitem__)
    imports = struct.pack("<2q2I", 10, 20, 0xCB0003E0, 0xD65F03C0)  # neg x0, x0; ret
    page = 1 << 16
    header = b"\x7fELF\2\1\1".ljust(16, b"\0")
    header += struct.pack("<HHIQQQI6H", 2, 183, 1, symbols["start"], 64, 0, 0, 64, 56, 2, 0, 0, 0)
    header += struct.pack("<II6Q", 1, 7, 2 * page, base, base, unit.size, unit.size, page)
    header += struct.pack("<II6Q", 1, 7, page, far, far, len(imports), len(imports), page)
    program = tmp_path / "program"
    program.write_bytes(header.ljust(page, b"\0") + imports.ljust(page, b"\0") + memory)
    program.chmod(0o700)
    assert subprocess.run(["qemu-aarch64", program], timeout=60).returncode == WANT
