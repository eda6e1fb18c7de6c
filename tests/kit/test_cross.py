"""Vector code for other processors, run under qemu-user."""

import re
import subprocess
from array import array

import pytest
from commands import LANEWISE, output
from kit.qemu import PROCESSORS, QemuDevice, link

from lanewise.cli.checks import CHECKS
from lanewise.cli.checks.bench import Bench

SOURCE = """
global float bias = 0.5f;
kernel void scale(global float *data) {
    size_t i = get_global_id(0);
    data[i] = i % 3 ? data[i] * 2 + bias : -data[i];
}
kernel void reverse(global float *data) {
    local float tile[37];
    tile[get_local_id(0)] = data[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = tile[36 - get_local_id(0)];
}
"""
VECTOR_MULTIPLY_ADD = {"aarch64": r"fmla\s+v\d+\.4s", "riscv64-v": r"vfm(add|acc)\.v"}


@pytest.mark.parametrize("processor", PROCESSORS)
def test_object_has_vector_code_and_gives_right_results(processor, tmp_path):
    target = PROCESSORS[processor][0]
    (tmp_path / "k.cl").write_text(SOURCE)
    command = *LANEWISE, "compile", "k.cl", "-cl-std=CL3.0", "--target", target, "--emit"
    assembly = output(*command, "asm", "-o", "/dev/stdout", cwd=tmp_path)
    assert re.search(VECTOR_MULTIPLY_ADD[target], assembly)
    output(*command, "object", "-o", "k.o", cwd=tmp_path)
    caller = link(processor, "qemu_caller.c", tmp_path / "caller", tmp_path / "k.o")
    found = array("f", subprocess.run(caller, check=True, capture_output=True).stdout)
    scaled = [i * 2 + 0.5 if i % 3 else -i for i in range(111)]
    assert list(found) == [*(scaled[i // 37 * 37 + 36 - i % 37] for i in range(111)), 111]


@pytest.mark.parametrize("processor", PROCESSORS)
def test_device_suite_passes_with_vector_code(processor, tmp_path, monkeypatch):
    monkeypatch.setenv("LANEWISE_SPECIALISE", "never")
    bench = Bench(QemuDevice(processor, tmp_path))
    for check in CHECKS:
        check.run(bench)
