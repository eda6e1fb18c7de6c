"""Shape analysis, on snippets that end by storing the value in question."""

import pytest

from lanewise.compiler.ir.reader import Reader
from lanewise.compiler.passes.gang import EXACT, Gang
from lanewise.compiler.passes.ranges import Ranges
from lanewise.compiler.passes.reducible import canonical_flow
from lanewise.compiler.passes.shapes import Shapes
from lanewise.compiler.passes.speculate import Speculation

GANG = Gang(lanes=16, wide=1, tall=4)
VARYING = (None, 0, None)


def shape_of(body, *, speculate=False):
    lines = [line.strip() for line in body.split(";")]
    text = "\n".join(line if line.endswith(":") else "  " + line for line in lines)
    reader = Reader(
        f"define void @k(i32 %x, i32 %y, i32 %n, ptr %p) {{\nentry:\n{text}\n  ret void\n}}"
    )
    function = reader.function("k")
    x, y = reader.values["%x"], reader.values["%y"]
    flow = canonical_flow(function)
    ranges = Ranges({x: (0, 9999), y: (0, 9999)}, flow)
    inputs = {x: GANG.id_shape(0), y: GANG.id_shape(1)}
    shapes = Shapes(flow, GANG, inputs, ranges, Speculation(flow).assume if speculate else None)
    return shapes.of(reader.values["%r"])


@pytest.mark.parametrize(
    ("body", "strides", "bits"),
    [
        ("%t = mul i32 %y, 100; %r = sub i32 %t, %x", (-1, 0, 100), EXACT),
        ("%t = mul i32 %y, %n; %r = add i32 %t, %x", (1, 0, None), EXACT),
        ("%r = sext i32 %x to i64", (1, 0, 0), EXACT),
        ("%t = add i32 %x, %n; %r = sext i32 %t to i64", (1, 0, 0), 32),
        ("%t = add i32 %x, -1; %r = zext i32 %t to i64", (1, 0, 0), 32),
        ("%t = add i32 %x, %n; %r = getelementptr float, ptr %p, i32 %t", (4, 0, 0), 34),
        ("%r = and i32 %x, 255", (1, 0, 0), 8),
        (
            "%a = getelementptr i32, ptr %p, i32 %y; %r = load i32, ptr %a, align 4",
            (0, 0, None),
            EXACT,
        ),
        ("%r = atomicrmw add ptr %p, i32 1 monotonic, align 4", VARYING, EXACT),
        (
            "%t = add i32 %x, %n; %a = sext i32 %t to i64; %b = sext i32 %x to i64;"
            "%r = sub i64 %a, %b",
            (None, 0, 0),
            EXACT,
        ),
    ],
)
def test_arithmetic(body, strides, bits):
    assert shape_of(body) == (strides, bits)


DIAMOND = """%c = icmp slt i32 {}, 5; br i1 %c, label %a, label %b; a:; br label %b;
    b:; %r = phi i32 [ 1, %entry ], [ 2, %a ]"""
LOOP = """br label %a; a:; %i = phi i32 [ 0, %entry ], [ %j, %a ]; %j = add i32 %i, 1;
    %{inside} = add i32 %j, 0; %c = icmp slt i32 %j, {limit}; br i1 %c, label %a, label %b;
    b:; %{after} = add i32 %j, 0"""


@pytest.mark.parametrize(
    ("body", "strides"),
    [
        (DIAMOND.format("%n"), (0, 0, 0)),
        (DIAMOND.format("%x"), VARYING),
        (LOOP.format(limit="%x", inside="r", after="s"), (0, 0, 0)),
        (LOOP.format(limit="%x", inside="s", after="r"), VARYING),
        (LOOP.format(limit="%n", inside="s", after="r"), (0, 0, 0)),
    ],
)
def test_control_flow(body, strides):
    assert shape_of(body).strides == strides


@pytest.mark.parametrize(
    ("body", "strides"),
    [
        ("%r = icmp slt i32 %x, %n", (0, 0, 0)),
        ("%r = call i32 @llvm.smin.i32(i32 %x, i32 %n)", (1, 0, 0)),
        ("%r = udiv i32 %x, %n", (0, 0, 0)),
        ("%r = urem i32 %x, 1000", (1, 0, 0)),
        ("%r = urem i32 %x, 3", (None, 0, 0)),
        ("%r = xor i32 %x, %n", (1, 0, 0)),
    ],
)
def test_interior_gangs(body, strides):
    assert shape_of(body, speculate=True) == (strides, EXACT)
