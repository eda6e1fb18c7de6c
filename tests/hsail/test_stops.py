"""Traps and a full stack fail the launch, however the kernel was built."""

import numpy as np
import pytest
from commands import LANEWISE, output
from hsail.support import build, host_queue, keep, kernel_of

from lanewise import runtime
from lanewise.compiler.frontends import binary

TEXT = kernel_of(
    f"""ld_kernarg_u32 $s1, [%trap]; cmp_ne_b1_u32 $c0, $s0, $s1; cbr_b1 $c0, @on;
    add_u32 $s1, $s1, 100; debugtrap_u32 $s1;
    @on: barrier; ld_kernarg_u32 $s1, [%bytes];
    alloca_u32 $s2, $s1; st_private_u32 $s0, [$s2]; ld_private_u32 $s2, [$s2]; {keep("$s2")}""",
    parameters=", kernarg_u32 %trap, kernarg_u32 %bytes",
)


def launcher(program):
    queue = host_queue()
    kernel = runtime.Kernel(runtime.Program(queue.context, program), "k")

    def launch(trap, size, rows=40):
        out = np.zeros((rows, 64), np.int32)
        kernel.set_buffer(0, runtime.Memory.wrap(queue.context, out.ctypes.data, out.nbytes))
        for index, value in enumerate((trap, size), 1):
            kernel.set_value(index, np.uint32(value).tobytes())
        event = queue.launch(kernel, (40,), (20,))
        return list(out[:, 0]) if event.wait() == runtime.COMPLETE else str(event.error)

    return launch


def assert_stops(launch):
    assert launch(33, 4) == "kernel k, line 10: work-item (33) traps with the value 133"
    assert launch(99, 16640) == list(range(40))
    for size in 16641, 2**32 - 1:
        said = launch(99, size)
        assert "line 12" in said and said.endswith(f"needs {size} bytes of stack, and has 16640")


@pytest.mark.parametrize("specialise", ["never", "always"])
def test_the_launch_fails_and_the_next_may_succeed(specialise, monkeypatch):
    monkeypatch.setenv("LANEWISE_SPECIALISE", specialise)
    assert_stops(launcher(build(TEXT)))


def test_checked_mode_still_checks(monkeypatch):
    monkeypatch.setenv("LANEWISE_CHECK", "1")
    assert_stops(launch := launcher(build(TEXT)))
    assert "argument 0 (out)" in launch(99, 4, rows=39)


def test_compiled_ahead_of_time(tmp_path):
    (tmp_path / "k.hsail").write_text(TEXT)
    output(*LANEWISE, "compile", "k.hsail", "-o", "k.bin", cwd=tmp_path)
    assert_stops(launcher(binary.load((tmp_path / "k.bin").read_bytes())))
    assert output(*LANEWISE, "explain", "k.hsail", cwd=tmp_path).startswith("kernel k")
