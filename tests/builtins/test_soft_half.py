"""The conversions for machines without half instructions, compiled and run directly."""

import ctypes

import llvmlite.binding as llvm
import numpy as np
import pytest

from lanewise.compiler import library

LOOP = """define void @convert(ptr %in, ptr %out, i64 %count) {{
start:
  br label %loop
loop:
  %i = phi i64 [0, %start], [%next, %loop]
  %from = getelementptr {source}, ptr %in, i64 %i
  %to = getelementptr {target}, ptr %out, i64 %i
  %x = load {source}, ptr %from
  %y = call {target} @{routine}({source} %x)
  store {target} %y, ptr %to
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %count
  br i1 %more, label %loop, label %end
end:
  ret void
}}"""
EVERY_HALF = np.arange(2**16, dtype="u2").view("f2")


@pytest.mark.parametrize(
    ("routine", "source", "target"),
    [("__extendhfsf2", "f2", "f4"), ("__truncsfhf2", "f4", "f2"), ("__truncdfhf2", "f8", "f2")],
)
def test_routine(artefacts, samples, c_name, routine, source, target):
    with np.errstate(all="ignore"):
        ties = (EVERY_HALF[1:].astype(source) + EVERY_HALF[:-1].astype(source)) / 2
        near = [np.nextafter(ties, ties * factor) for factor in (0, 2)]
        x = np.concatenate([EVERY_HALF.astype(source), ties, *near, samples(source)])
        expected = x.astype(target)
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    ir = LOOP.format(routine=routine, source=c_name(source), target=c_name(target))
    machine = llvm.Target.from_default_triple().create_target_machine()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(ir + library.half_support()), machine)
    convert = ctypes.CFUNCTYPE(None, *[ctypes.c_size_t] * 3)(engine.get_function_address("convert"))
    out = np.empty_like(expected)
    convert(x.ctypes.data, out.ctypes.data, len(x))
    np.testing.assert_array_equal(out, expected)
    np.testing.assert_array_equal(np.signbit(out), np.signbit(expected))
