"""Says how a kernel was vectorised, and what in it is slow."""

from typing import NamedTuple

from lanewise.compiler.cpu.code import CpuTarget
from lanewise.compiler.cpu.pipeline import plan_kernel
from lanewise.compiler.cpu.plan import Plan
from lanewise.compiler.cpu.versions import Version
from lanewise.compiler.dump import Dump
from lanewise.compiler.facts import Facts
from lanewise.compiler.ir.core import DIVISIONS, Value
from lanewise.compiler.passes.accesses import Pack, Pattern, find_packs
from lanewise.compiler.passes.barriers import NEXT
from lanewise.compiler.passes.gang import Gang
from lanewise.compiler.passes.linearise import is_cold
from lanewise.compiler.passes.memory import root_of
from lanewise.compiler.passes.shapes import Shapes
from lanewise.compiler.program import Program
from lanewise.compiler.widening.lane_by_lane import is_combinable


class Remark(NamedTuple):
    line: int  # 0 for the kernel as a whole.
    is_slow: bool
    text: str


def explain(program: Program, name: str, facts: Facts, target: CpuTarget) -> list[Remark]:
    plan, _ = plan_kernel(program, name, facts, target, Dump(name))
    kernel, remarks = plan.lowering.kernel, _summary(plan)
    for choice in plan.choices:
        function = choice.region.function
        version = Version(kernel, function, choice.gang, is_interior=True, is_full=True)
        if len(plan.choices) > 1:
            first = next((v.line for v in function.values() if v.op in ("load", "store")), 0)
            remarks.append(Remark(first, False, f"between barriers, {_describe(choice.gang)}"))
        if choice.limit:
            line = function.blocks[0].terminator.line
            remarks.append(Remark(line, False, "this test ends the loop over work-items"))
        if choice.gang.lanes > 1:
            remarks += _remarks(version, {cell.new for cell in (NEXT, *choice.region.writes)})
    return sorted(dict.fromkeys(remarks), key=lambda remark: remark.line)


def _describe(gang: Gang) -> str:
    if gang.lanes == 1:
        return f"scalar, {gang.items} work-items interleaved" if gang.items > 1 else "scalar"
    vectors = f"{gang.wide} vectors" if gang.wide > 1 else "a vector"
    rows = f", times {gang.tall} along dimension {gang.down}" if gang.tall > 1 else ""
    return f"{vectors} of {gang.lanes} work-items along dimension {gang.along}{rows}"


def _summary(plan: Plan) -> list[Remark]:
    kernel, is_scalar = plan.lowering.kernel, plan.lowering.lanes == 1
    text = _describe(plan.costliest.gang)
    if reason := plan.reason or (is_scalar and "lanes of work-items were estimated to be slower"):
        text += f": {reason}"
    remarks = [Remark(0, is_scalar, text)]
    if kernel.is_tiled:
        remarks.append(Remark(0, False, "work-groups are merged, and run in memory order"))
    if kernel.new_range:
        length, rows, _ = kernel.new_range
        remarks.append(Remark(0, False, f"its work runs as a range of {length} by {rows}"))
    if size := plan.lowering.frames.item_bytes:
        remarks.append(Remark(0, False, f"each work-item keeps {size} bytes in memory"))
    return remarks


def _remarks(version: Version, cells: set[Value]) -> list[Remark]:
    shapes, memory = version.shapes, version.kernel.memory
    divergence, remarks = shapes.divergence, []
    used = {arg for value in version.function.values() for arg in value.args}
    for value in version.speculation.shapes if version.speculation else ():
        remarks.append(Remark(value.line, False, "costs nothing in gangs away from the edges"))
    for block in version.function.blocks:
        if is_cold(block):
            line = next(value.line for value in block.body if value.op == "call")
            remarks.append(Remark(line, False, "makes a scalar call for each lane that needs it"))
            continue
        for packs in find_packs(block, shapes, memory).values():
            own = (pack for pack in packs if root_of(pack.leader.args[0]) not in cells)
            remarks += [_access(pack, shapes) for pack in own]
        for value in filter(lambda value: value.is_ordered, block.body):
            if is_combinable(value, value in used) and shapes.of(value.args[0]).strides[0] == 0:
                remarks.append(Remark(value.line, False, "one atomic operation serves all lanes"))
            elif root_of(value.args[0]) in memory.unshared:
                remarks.append(Remark(value.line, False, "plain local accesses, lane by lane"))
            elif root_of(value.args[0]) in memory.tallied:
                remarks.append(Remark(value.line, False, "each thread tallies its own updates"))
            else:
                remarks.append(Remark(value.line, True, "scalar: atomic or volatile, lane by lane"))
        if block in divergence.branches and not any(map(is_cold, block.successors)):
            loop = divergence.flow.loop_of.get(block)
            if loop and any(target in loop.exits for target in block.successors):
                text = "divergence: the loop runs until the gang's last work-item leaves it"
            else:
                text = "divergence: work-items may disagree, and then both sides run"
            remarks.append(Remark(block.terminator.line, True, text))
    return remarks


def _access(pack: Pack, shapes: Shapes) -> Remark:
    access = pack.leader
    if pack.pattern is not Pattern.SCATTERED:
        return Remark(access.line, False, f"{access.op}: {pack.pattern.value}")
    name = "gather" if access.op == "load" else "scatter"
    return Remark(access.line, True, f"{name}: {_why_scattered(access.args[0], shapes)}")


def _why_scattered(value: Value, shapes: Shapes) -> str:
    """Follows an address back to where it lost its stride."""
    (stride, _, _), seen = shapes.of(value).strides, set()
    if stride:
        return f"neighbouring work-items are {abs(stride)} bytes apart"
    while value not in seen and value.op != "load":
        seen.add(value)
        irregular = (arg for arg in value.args if shapes.of(arg).strides[0] is None)
        value = next((arg for arg in irregular if arg not in seen), value)
    place = f" at line {value.line}" if value.line else ""
    if value.op == "load" or value.is_ordered:
        return f"the index is read from memory{place}"
    if value.op in ("mul", "shl"):
        return f"the id is multiplied by a value that is not known{place}"
    if value.op in ("phi", "select"):
        return f"the index depends on the path that each work-item takes{place}"
    operation = "a division" if value.op in DIVISIONS else "the arithmetic"
    return f"{operation}{place} leaves no constant step between work-items"
