"""Unrolls loops in which each work-item walks along a row of its own.

One iteration would gather an element from each row. Several take a short vector from each row and
transpose them, at a fraction of the cost.
"""

from lanewise.compiler.ir.core import Block, Builder, Function, Value, integer
from lanewise.compiler.ir.edit import remove_dead
from lanewise.compiler.ir.flow import Loop
from lanewise.compiler.ir.types import stored_bytes
from lanewise.compiler.passes.accesses import record_fields, true_stride
from lanewise.compiler.passes.memory import Memory, split_address
from lanewise.compiler.passes.shapes import Shapes

_LARGEST_BODY = 700  # Instructions, once unrolled.


def unroll_row_walks(function: Function, shapes: Shapes, memory: Memory) -> None:
    """Loops must be closed."""
    for loop in shapes.divergence.flow.loops:
        if len(loop.blocks) > 1 or loop not in shapes.ranges.exact:
            continue
        counter, trips = shapes.ranges.exact[loop], shapes.ranges.trips[loop]
        step = counter.incoming(loop.header).args[1].number
        sizes = [_walked(value, counter, step, shapes, memory) for value in loop.header.body]
        if times := max(map(record_fields, filter(None, sizes)), default=0):
            times = min(times, _LARGEST_BODY // len(loop.header.body), trips // 2)
            if times >= 4:
                _unroll(function, loop, counter, trips, 1 << (times.bit_length() - 1))
    remove_dead(function)


def _walked(access: Value, counter: Value, step: int, shapes: Shapes, memory: Memory) -> int:
    """The size of an element that would be gathered or scattered, if the next one is adjacent."""
    if access.op not in ("load", "store") or access.is_ordered:
        return 0
    size, stride = stored_bytes(access.accessed_type), true_stride(access.args[0], shapes, memory)
    if stride is not None and abs(stride) <= size:
        return 0
    terms = split_address(access.args[0], memory)[0]
    moves = [factor for term, factor in terms if isinstance(term, tuple) and term[0] is counter]
    return size if sum(moves) * step == size else 0


def _unroll(function: Function, loop: Loop, counter: Value, trips: int, times: int) -> None:
    block, (after,) = loop.header, loop.exits
    phis, step = list(block.phis()), counter.incoming(block)
    stride = step.args[1].number
    body, back = block.body[len(phis) : -1], counter.blocks.index(block)
    repeated = {value: value.incoming(block) for value in phis}
    current: dict[Value, Value] = {}

    def iterate(out: Builder, count: int, is_first: bool) -> None:
        for number in range(count):
            if number or not is_first:
                current.update({p: current.get(arg, arg) for p, arg in repeated.items()})
            for value in body:
                current[value] = out.add(
                    value.like(value.type, [current.get(a, a) for a in value.args])
                )
            if is_first:  # One step from the counter, so that the loop is still seen to count.
                current[step].args = [counter, integer(counter.type, (number + 1) * stride)]

    block.body, rest = list(phis), Block()
    out = Builder(block.body, counter.line)
    iterate(out, times, is_first=True)
    for value, arg in repeated.items():
        value.args[value.blocks.index(block)] = current.get(arg, arg)
    end = counter.args[1 - back].number + (trips - trips % times) * stride
    out.branch(out.compare("ne", current[step], integer(counter.type, end)), block, rest)
    out = Builder(rest.body, counter.line)
    iterate(out, trips % times, is_first=False)
    out.jump(after)
    function.blocks.append(rest)
    for value in after.phis():
        position = value.blocks.index(block)
        value.args[position] = current.get(value.args[position], value.args[position])
        value.blocks[position] = rest
