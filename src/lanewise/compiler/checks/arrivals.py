"""Checks that all work-items of a group come to each barrier, unless analysis shows that they do.

Each adds one to the barrier's counter in local memory, and looks at it once it is let through.
"""

from lanewise.compiler import primitives
from lanewise.compiler.checks.placement import emit_test
from lanewise.compiler.facts import Facts
from lanewise.compiler.faults import Action, Site
from lanewise.compiler.ir.core import FALSE, Builder, Function, Value, constant, integer
from lanewise.compiler.passes.barriers import is_partial_block
from lanewise.compiler.passes.gang import UNIFORM, Gang, Shape
from lanewise.compiler.passes.ranges import Ranges
from lanewise.compiler.passes.reducible import canonical_flow
from lanewise.compiler.passes.shapes import Shapes

_COUNTERS = "@lw.arrivals"
_SAME_FOR_A_GROUP = tuple(
    primitives.PREFIX + name
    for name in (
        *("group_id", "global_size", "local_size", "enqueued_local_size", "num_groups"),
        *("global_offset", "work_dim", "max_sub_group_size", "group_scratch"),
    )
)


def check_barriers(function: Function, facts: Facts, rest: str, local_variables: list[str]) -> str:
    """Returns what the `rest` of the module then lacks."""
    count = sum(value.detail == primitives.BARRIER for value in function.values())
    if not count or not (doubtful := _doubtful(function)):
        return ""
    out, counters = Builder([]), constant("ptr", _COUNTERS)
    expected = out.add(Value("alloca", "ptr", [], "4", 4 * count))
    for place in expected, counters:
        length = integer("i64", 4 * count)
        out.call("void", "@llvm.memset", place, integer("i8", 0), length, FALSE).number = 4
    out.call("void", primitives.BARRIER)
    items, lacking = _group_items(out, facts, rest)
    latest = out.offset(counters, 4 * count)  # The line of the last doubtful barrier to be reached.
    prologue, number = out.body, 0
    for block in function.blocks:
        old, block.body = block.body, []
        out.body = block.body
        for value in old:
            if value.detail != primitives.BARRIER:
                block.body.append(value)
                continue
            counter, own = (out.offset(each, 4 * number) for each in (counters, expected))
            total, number = out.binary("add", out.load("i32", own, 4), items), number + 1
            out.store(own, total, 4)
            out.add(Value("atomicrmw", "i32", [counter, integer("i32", 1)], " monotonic", 4, "add"))
            site = integer("i32", Site(value.line, Action.WAIT).pack())
            if value in doubtful:
                out.store(latest, site, 4)
            block.body.append(value)
            # Those that went on may have come round again, so the counter may be ahead.
            behind = out.binary("sub", total, out.load("i32", counter, 4))
            missing = out.call("i32", "@llvm.smax", behind, integer("i32", 0))
            # If some miss a barrier that all must come to, they are waiting at another.
            site = site if value in doubtful else out.load("i32", latest, 4)
            index, site = (out.cast("zext", each, "i64") for each in (missing, site))
            emit_test(out, index, integer("i64", 1), site, integer("i64", value not in doubtful))
    function.blocks[0].body[:0] = prologue
    local_variables.append(_COUNTERS)
    variable = f"available_externally global [{count + 1} x i32] undef, align 4"
    return f"{lacking}\n{_COUNTERS} = {variable}\n"


def _doubtful(function: Function) -> set[Value]:
    """The barriers that only a part of the group may reach."""

    def assume(value: Value, _: Shapes) -> Shape | None:
        return UNIFORM if value.detail.startswith(_SAME_FOR_A_GROUP) else None

    flow = canonical_flow(function)
    divergence = Shapes(flow, Gang(1, 2), {}, Ranges({}), assume).divergence
    return {
        value
        for block in flow.order
        for value in block.body
        if value.detail == primitives.BARRIER
        and is_partial_block(block, divergence, divergence.partial)
    }


def _group_items(out: Builder, facts: Facts, rest: str) -> tuple[Value, str]:
    """Their number, and the declarations that it needs."""
    items, lacking = integer("i64", 1), ""
    for d in range(3):
        name = f"{primitives.PREFIX}local_size_{d}"
        if facts.local_size:
            items = out.binary("mul", items, facts.local_size[d])
        elif facts.global_size and facts.global_size[d] == 1:
            continue
        else:
            items = out.binary("mul", items, out.call("i64", name))
            lacking += f"\ndeclare i64 {name}() nounwind memory(none)" * (f"{name}(" not in rest)
    return out.cast("trunc", items, "i32"), lacking
