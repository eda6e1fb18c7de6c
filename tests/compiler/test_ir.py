"""The reader, printer and verifier."""

import llvmlite.binding as llvm
import pytest

from lanewise.compiler.cpu.code import CpuTarget
from lanewise.compiler.cpu.targets import machine_of
from lanewise.compiler.ir import types
from lanewise.compiler.ir.flow import Flow
from lanewise.compiler.ir.printer import print_function
from lanewise.compiler.ir.reader import Reader
from lanewise.compiler.ir.verifier import InvalidIRError, verify
from lanewise.compiler.passes.gang import Gang
from lanewise.compiler.passes.linearise import linearise
from lanewise.compiler.passes.memory import Memory
from lanewise.compiler.passes.ranges import Ranges
from lanewise.compiler.passes.reducible import canonical_flow
from lanewise.compiler.passes.shapes import Shapes
from lanewise.compiler.program import CompileError
from lanewise.compiler.widening.widen import widen
from lanewise.compiler.widening.writer import Writer

MIXED = """
%pair = type { i8, [3 x <4 x float>] }
define void @kernel(ptr noalias %p, i32 %n) {
entry:
  %i = sext i32 %n to i64
  %at = getelementptr inbounds %pair, ptr %p, i64 %i, i32 1, i64 2
  %v = load <4 x float>, ptr %at, align 16
  %w = tail call fast <4 x float> @llvm.fabs.v4f32(<4 x float> noundef %v)
  switch i32 %n, label %loop [
    i32 1, label %done
    i32 2, label %done
  ]
loop:
  %count = phi i32 [ 0, %entry ], [ %next, %loop ]
  %old = cmpxchg ptr %p, i32 %count, i32 7 seq_cst seq_cst, align 4
  %won = extractvalue { i32, i1 } %old, 1
  %next = add nuw nsw i32 %count, 1
  br i1 %won, label %done, label %loop
done:
  %r = phi <4 x float> [ %w, %entry ], [ %w, %entry ], [ splat (float 1.0), %loop ]
  store volatile <4 x float> %r, ptr %at, align 16
  ret void
}
"""


def read(text):
    return Reader(text).function("kernel")


def test_printed_text_reads_back_the_same():
    without_exchange = MIXED.replace(
        "cmpxchg ptr %p, i32 %count, i32 7 seq_cst seq_cst, align 4",
        "insertvalue { i32, i1 } poison, i1 true, 1",
    )
    first = print_function(read(without_exchange))
    llvm.parse_assembly(first).verify()
    assert print_function(read(first)) == first


def test_addresses_become_scaled_indices_and_byte_offsets():
    function = read(MIXED)
    verify(function)
    scaled, fixed = (value for value in function.values() if value.op == "gep")
    assert (scaled.number, fixed.args[1].number * fixed.number) == (64, 16 + 2 * 16)


@pytest.mark.parametrize(
    ("type_", "expected"),
    [
        ("<3 x float>", (16, 16)),
        ("[5 x i16]", (10, 2)),
        ("{ i8, double, i8 }", (24, 8)),
        ("<{ i8, double, i8 }>", (10, 1)),
        ("{}", (0, 1)),
    ],
)
def test_layout(type_, expected):
    assert types.layout(type_) == expected


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        (
            "store volatile <4 x float> %r, ptr %at",
            "store i32 %next, ptr %at",
            "may not be defined",
        ),
        ("[ 0, %entry ], [ %next, %loop ]", "[ 0, %entry ]", "each predecessor"),
        ("  ret void\n", "", "terminator"),
        ("i32 %count, 1", "i32 %count, %i", "mixes types"),
    ],
)
def test_verifier_names_the_broken_rule(old, new, complaint):
    with pytest.raises(InvalidIRError, match=complaint):
        verify(read(MIXED.replace(old, new)))


def test_vector_division_in_an_idle_copy_divides_by_one():
    reader = Reader("""
define void @kernel(ptr %p, i1 %live) {
entry:
  %v = load <4 x i32>, ptr %p, align 16
  %q = udiv <4 x i32> splat (i32 7), %v
  store <4 x i32> %q, ptr %p, align 16
  ret void
}""")
    function, gang, out = reader.function("kernel"), Gang(1, 2), Writer()
    pointer, live = reader.values["%p"], reader.values["%live"]
    inputs = {pointer: gang.shape(0, 16, 0), live: gang.shape(0, None, 0)}
    shapes = Shapes(Flow(function), gang, inputs, Ranges({}))
    linearise(function, shapes, live)
    machine = machine_of(CpuTarget("x86_64-unknown-linux-gnu"))
    widen(function, shapes, Memory(64, True, machine), out, {})
    header = "define void @gang(ptr %p, i1 %live, ptr %spare)"
    llvm.parse_assembly(f"{header} {{\n{out.text()}\nret void\n}}").verify()
    assert out.text().count("splat (i32 1)") == 2


def test_unknown_instruction_is_named():
    with pytest.raises(CompileError, match="va_arg"):
        read(MIXED.replace("sext i32 %n to i64", "va_arg ptr %p, i64"))


def test_cycle_with_two_entries_becomes_a_loop():
    function = read("""
define void @kernel(i1 %c, ptr %p) {
entry:
  br i1 %c, label %a, label %b
a:
  %x = phi i32 [ 1, %entry ], [ %y, %b ]
  br i1 %c, label %b, label %done
b:
  %y = phi i32 [ 2, %entry ], [ %x, %a ]
  br label %a
done:
  store i32 %x, ptr %p, align 4
  ret void
}""")
    assert not Flow(function).is_reducible
    assert len(canonical_flow(function).loops) == 1
    verify(function)
