"""Separate compilation, and program binaries."""

from pathlib import Path

import pyopencl as cl
import pytest

from lanewise.compiler.frontends import binary
from lanewise.compiler.frontends.opencl_c import build, compile, link
from lanewise.compiler.program import CompileError

CALLER = b"""#include "lib/scale.h"
static int own(int x) { return x + 1; }
kernel void k(global int *out) { out[get_global_id(0)] = scale(own(get_global_id(0))); }"""
HEADERS = {
    "lib/scale.h": b'#include "../t\xc3\xbdpe; 1.h"\nT scale(T);',
    "týpe; 1.h": b"typedef int T;",
}
CALLEE = b"static int own(int x) { return x * 10; } int scale(int x) { return own(x); }"


def load(context, data):
    return cl.Program(context, context.devices, [data]).build()


def test_objects_headers_and_libraries(context, outputs):
    caller, _ = compile(CALLER, "", HEADERS)
    library, _ = link([compile(CALLEE, "-cl-std=CL3.0")[0], compile(b"")[0]], "-create-library")
    caller, library = (binary.load(binary.dump(unit)) for unit in (caller, library))
    assert library.is_library and not caller.is_library
    program, _ = link([library, caller])
    assert outputs(load(context, binary.dump(program))) == [10, 20, 30, 40]


def test_kernel_calls_a_kernel_of_another_object(context, outputs):
    sources = [
        b"kernel void other(global int *); kernel void k(global int *out) { other(out); }",
        b"kernel void other(global int *out) { out[get_global_id(0)] = 7; }",
    ]
    program, _ = link([compile(source)[0] for source in sources])
    assert outputs(load(context, binary.dump(program))) == [7] * 4


def test_link_errors_name_the_symbol():
    caller, callee = compile(CALLER, "", HEADERS)[0], compile(CALLEE)[0]
    with pytest.raises(CompileError, match="'scale', which is not defined"):
        link([caller])
    with pytest.raises(CompileError, match=r"'scale'.*multiply defined"):
        link([caller, callee, callee])


def test_binary_gives_back_the_program():
    program, _ = build(CALLEE + b"kernel void k(global int *p) { *p = scale(*p); }")
    assert binary.load(binary.dump(program)) == program


def test_damaged_binaries_are_refused():
    data = binary.dump(build(b"kernel void k() {}")[0])
    flipped = [data[:i] + bytes([data[i] ^ 1]) + data[i + 1 :] for i in range(0, len(data), 7)]
    for damaged in (b"", b"\x7fELF" * 30, data[:50], data[:-1], data + b"\0", *flipped):
        with pytest.raises(binary.BinaryError):
            binary.load(damaged)


def test_binary_of_the_first_release_still_runs(context, outputs, capfd):
    """format-1.bin was built from format-1.cl, and must never be built again."""
    data = Path(__file__).with_name("format-1.bin").read_bytes()
    assert outputs(load(context, data)) == [33, 50, 100, 7]
    assert capfd.readouterr().out == "format 1\n"
