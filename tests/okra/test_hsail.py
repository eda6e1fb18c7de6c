"""HSAIL and BRIG through the C functions."""

import numpy as np
import pytest
from commands import output
from okra.binding import STATUS, refusal

from lanewise.compiler.frontends import binary, hsail

OLD = """version 0:95: $full : $large;
kernel &run(align 8 kernarg_u64 %holder, align 8 kernarg_s32 %add, align 8 kernarg_f32 %by) {
    ld_kernarg_u64 $d0, [%holder];
    ld_global_u64 $d0, [$d0 + 8];
    workitemabsid_u32 $s0, 0;
    cvt_u64_u32 $d1, $s0;
    mad_u64 $d0, $d1, 4, $d0;
    ld_kernarg_s32 $s1, [%add];
    add_s32 $s0, $s0, $s1;
    cvt_f32_s32 $s0, $s0;
    ld_kernarg_f32 $s1, [%by];
    mul_f32 $s0, $s0, $s1;
    st_global_f32 $s0, [$d0];
    brn @end;
@end:
    ret;
};"""
HEADER = "module &%s:1:0:$full:$large:$default;\n"
CALLER = """decl prog function &seven(arg_u32 %result)();
kernel &run(kernarg_u64 %out) {
    {
        arg_u32 %got;
        call &seven(%got)();
        ld_arg_u32 $s0, [%got];
    }
    ld_kernarg_u64 $d0, [%out];
    st_global_u32 $s0, [$d0];
    ret;
};"""
CALLEE = "prog function &seven(arg_u32 %result)() { st_arg_u32 7, [%result]; ret; };"


def test_an_old_kernel_follows_a_stored_pointer(okra):
    out = np.zeros(5, np.float32)
    holder = np.array([0, out.ctypes.data])
    okra.run(okra.kernel(OLD), (5,), holder, np.int32(-2), np.float32(0.5), group=(2,))
    assert out.tolist() == [-1, -0.5, 0, 0.5, 1]


def test_old_spellings_can_be_refused(okra, monkeypatch):
    monkeypatch.setenv("OKRA_DISABLE_FIX_HSAIL", "1")
    assert refusal(okra.kernel, OLD)[0] == STATUS.KERNEL_HSAIL_ASSEMBLING_FAILED


@pytest.mark.parametrize("wrong", ["$d0", "?"])
def test_errors_have_line_and_column(okra, wrong):
    status, text = refusal(okra.kernel, OLD.replace("absid_u32 $s0", f"absid_u32 {wrong}"))
    assert status == STATUS.KERNEL_HSAIL_ASSEMBLING_FAILED
    assert "5:23: error" in text


def test_a_trap_fails_the_launch(okra):
    kernel = okra.kernel(OLD.replace("brn @end", "debugtrap_u32 7"))
    out = np.zeros(1, np.float32)
    arguments = np.array([0, out.ctypes.data]), np.int32(0), np.float32(0)
    assert refusal(okra.run, kernel, (1,), *arguments) == (
        STATUS.EXECUTE_FAILED,
        "kernel run, line 14: work-item (0) traps with the value 7",
    )


def test_a_compiled_kernel_takes_the_arguments_that_its_source_takes(okra):
    source = """version 0:95: $full : $large;
    kernel &run(kernarg_u64 %out, kernarg_u64 %n) {
        ld_kernarg_u64 $d0, [%out]; ld_kernarg_u64 $d1, [%n]; st_global_u64 $d1, [$d0];
    };"""
    out = np.zeros(1, np.int64)
    okra.run(okra.kernel(binary.dump(hsail.build(source.encode()))), (1,), out, np.int32(5))
    assert out[0] == 5


def assemble(folder, text, *options):
    (folder / "in.hsail").write_text(text)
    output("HSAILasm", *options, "in.hsail", "-o", "out", cwd=folder)
    return (folder / "out").read_bytes()


@pytest.mark.parametrize(
    ("options", "damaged"),
    [
        ((), STATUS.KERNEL_CREATE_FROM_BINARY_FAILED),
        (("-bif64",), STATUS.KERNEL_INVALID_ELF_CONTAINER),
    ],
)
def test_brig_alone_and_linked_with_text(okra, tmp_path, options, damaged):
    whole = assemble(tmp_path, HEADER % "whole" + CALLEE + CALLER.partition("\n")[2], *options)
    caller = assemble(tmp_path, HEADER % "caller" + CALLER, *options)
    for modules in [whole], [caller, HEADER % "callee" + CALLEE]:
        out = np.zeros(1, np.int32)
        okra.run(okra.kernel(*modules), (1,), out)
        assert out[0] == 7
    status, text = refusal(okra.kernel, caller)
    assert status == STATUS.KERNEL_FINALIZE_FAILED and "seven" in text
    assert refusal(okra.kernel, whole[:200])[0] == damaged
