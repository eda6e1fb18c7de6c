"""Turns the checks that LLVM could not prove into `check` operations, and moves them up.

The arguments of one are the index, the limit, the site, the detail, three global ids and the
record's address. Its `flags` say how an index of 32 bits extends.

A launch with a fault is abandoned, so a check that is sure to run may as well run early.
"""

from lanewise.compiler import primitives
from lanewise.compiler.ir.core import TRUE, Block, Builder, Function, Value, integer
from lanewise.compiler.ir.edit import remove_dead
from lanewise.compiler.ir.flow import Flow, Loop
from lanewise.compiler.passes.waits import find_wait
from lanewise.compiler.program import Signature

TEST = "@lw.test"

_IDS = ("global_id", "local_id", "group_id")


def emit_test(out: Builder, index: Value, limit: Value, site: Value, detail: Value) -> None:
    """A check in the form that LLVM sees."""
    out.call("void", TEST, out.compare("ult", index, limit), index, limit, site, detail)


def place_checks(function: Function, signature: Signature, arguments: Value) -> None:
    if not signature.hidden:
        return
    flow, prologue = Flow(function), Builder([])
    record = prologue.load("i64", prologue.offset(arguments, signature.parameters[-1].offset), 8)
    common = [*_ids(function, prologue), record]
    _convert(flow, common)
    if find_wait(flow) is not None:
        _end_waits(flow, common)
    function.blocks[0].body[:0] = prologue.body
    for position in range(len(flow.loops)):
        if _leave_loop(function, flow, flow.loops[position]):
            flow = Flow(function)
    remove_dead(function)
    raise_checks(function)


def _ids(function: Function, out: Builder) -> list[Value]:
    """Only those that matter to the kernel, since its gangs are shaped by the ids that it uses."""
    calls = {value.detail for value in function.values() if value.op == "call"}
    return [
        out.call("i64", f"{primitives.PREFIX}global_id_{d}")
        if d == 0 or any(f"{primitives.PREFIX}{name}_{d}" in calls for name in _IDS)
        else integer("i64", 0)
        for d in range(3)
    ]


def _convert(flow: Flow, common: list[Value]) -> None:
    """Those that pass, or repeat an earlier one, are dropped."""
    made: dict[Value, list[Block]] = {}
    for block in flow.order:
        old, out = block.body, Builder([])
        for value in old:
            if value.detail != TEST:
                out.body.append(value)
                continue
            passes, index, limit, *rest = value.args
            earlier = made.setdefault(passes, [])
            if passes is not TRUE and not any(flow.dominates(each, block) for each in earlier):
                earlier.append(block)
                out.line = value.line
                index, limit, extension = _narrowed(out, index, limit)
                out.add(Value("check", "void", [index, limit, *rest, *common], flags=extension))
        block.body = out.body


def _narrowed(out: Builder, index: Value, limit: Value) -> tuple[Value, Value, str]:
    """Twice as many 32-bit indices fit in a vector, and their strides hold even if they wrap."""
    if index.op in ("sext", "zext") and index.args[0].type == "i32":
        if limit.op == "int" and 0 <= limit.number <= 2**31:
            return index.args[0], integer("i32", limit.number), index.op
        if index.op == "sext" or "nneg" in index.flags:
            most = out.call("i64", "@llvm.umin", limit, integer("i64", 2**31))
            return index.args[0], out.cast("trunc", most, "i32"), index.op
    return index, limit, ""


def _end_waits(flow: Flow, common: list[Value]) -> None:
    """What a work-item waits for may never come after another's fault."""
    zero, one = integer("i64", 0), integer("i64", 1)
    for loop in flow.loops:
        if any(value.is_ordered for block in loop.blocks for value in block.body):
            out = Builder([])
            address = out.cast("inttoptr", common[-1], "ptr")
            flag = out.add(Value("load", "i64", [address], number=8, flags="volatile "))
            out.add(Value("check", "void", [flag, one, zero, zero, *common]))
            loop.header.body[-1:-1] = out.body


def _is_movable(value: Value) -> bool:
    return value.is_pure and not value.may_trap


def _leave_loop(function: Function, flow: Flow, loop: Loop) -> bool:
    """Move out the checks that the first iteration makes and others only repeat."""
    entries = [block for block in flow.predecessors[loop.header] if block not in loop.blocks]
    if len(entries) != 1:
        return False
    ends = [*loop.latches, *(b for b in loop.blocks if loop.exits.keys() & b.successors)]
    inside = {value for block in loop.blocks for value in block.body}
    changing, steady = set(inside), []
    for block in loop.blocks:
        always_runs = all(flow.dominates(block, end) for end in ends)
        for value in block.body:
            may_move = _is_movable(value) or (value.op == "check" and always_runs)
            if may_move and changing.isdisjoint(value.args):
                changing.remove(value)
                steady.append(value)
    moved = _with_arguments([value for value in steady if value.op == "check"], inside)
    if not moved:
        return False
    for block in loop.blocks:
        block.body = [value for value in block.body if value not in moved]
    (entry,), before = entries, Block([value for value in steady if value in moved])
    Builder(before.body).jump(loop.header)
    entry.terminator.blocks = [before if b is loop.header else b for b in entry.successors]
    for value in loop.header.phis():
        value.blocks = [before if source is entry else source for source in value.blocks]
    function.blocks.append(before)
    return True


def _with_arguments(values: list[Value], among: set[Value]) -> set[Value]:
    found, pending = set(values), list(values)
    while pending:
        new = among.intersection(pending.pop().args) - found
        found |= new
        pending += new
    return found


def raise_checks(function: Function) -> None:
    """Put each check before the accesses that it does not depend on, so that those can merge."""
    for block in function.blocks:
        if checks := [value for value in block.body if value.op == "check"]:
            rising = _with_arguments(checks, set(filter(_is_movable, block.body)))
            places: dict[Value, int] = {}
            ceiling = -1  # Nothing passes a phi, a barrier or a printf.
            for position, value in enumerate(block.body):
                if value in rising:
                    places[value] = max(ceiling, *(places.get(arg, -1) for arg in value.args))
                    continue
                places[value] = position
                if not (value.is_pure or value.op in ("load", "store")):
                    ceiling = position
            block.body.sort(key=places.__getitem__)
