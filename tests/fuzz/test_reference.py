"""The reference must refuse every kernel that has more than one right result."""

import pytest

from fuzz import tree as t
from fuzz.arithmetic import Undefined
from fuzz.expressions import binary, cast, element
from fuzz.kernels import generate
from fuzz.reference import evaluate
from fuzz.shrink import shrink
from fuzz.source import spell_kernel

OUT = t.Variable(t.Pointer("global", t.INT), "out")
SHARED = t.Variable(t.Pointer("local", t.INT), "shared")
GID, LID = (cast(t.INT, t.Query(t.ULONG, name, 0)) for name in ("get_global_id", "get_local_id"))
ZERO, ONE = t.Constant(t.INT, 0), t.Constant(t.INT, 1)
MINE, FIRST = element(OUT, GID), element(OUT, ZERO)
PUBLISH = t.Assign(element(SHARED, LID), GID)
FETCH = t.Assign(MINE, element(SHARED, binary(LID, "^", 1)))


def run(*body):
    grid, parameters = t.Grid((4,), (2,), (0,)), (t.Parameter(OUT, 0),)
    return evaluate(t.Kernel(grid, parameters, (), (t.Array(SHARED, 2), *body)))[0].written


def test_a_barrier_orders_the_work_items_of_a_group():
    assert run(PUBLISH, t.Barrier(), FETCH) == {0: 1, 1: 0, 2: 3, 3: 2}


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ((FETCH,), "uninitialised"),
        ((PUBLISH, t.Barrier(), FETCH, PUBLISH), "race"),
        ((t.Assign(FIRST, GID),), "race"),
        ((t.Assign(FIRST, ONE), t.If(binary(GID, "==", 0), (t.Assign(FIRST, ZERO),))), "race"),
        ((t.Assign(MINE, ONE), t.Barrier(), t.Assign(element(SHARED, LID), FIRST)), "race"),
        ((t.Atomic("add", FIRST, GID), t.Atomic("min", FIRST, GID)), "race"),
        ((t.If(LID, (t.Barrier(),)),), "divergent barrier"),
        ((t.Assign(element(SHARED, GID), ONE),), "out of bounds"),
        ((t.Assign(MINE, binary(GID, "+", t.INT.highest)),), "signed overflow"),
        ((t.Assign(MINE, binary(ONE, "/", GID)),), "no quotient"),
        ((t.Loop(ONE, None, ()),), "too long"),
    ],
)
def test_undefined_kernels_are_refused(body, reason):
    with pytest.raises(Undefined, match=reason):
        run(*body)


def test_shrinking_keeps_the_fault_and_little_else():
    kernel = next(k for k, _ in map(generate, range(100)) if "atomic_" in spell_kernel(k))
    small = shrink(kernel, lambda candidate, _: "atomic_" in spell_kernel(candidate), seconds=600)
    assert "atomic_" in spell_kernel(small)
    assert len(spell_kernel(small)) < len(spell_kernel(kernel)) / 4
