"""Dissolves `for (i = id; i < n; i += global_size)` into a range of `n` work-items.

Iterations then run in memory order, and all that is known of ids applies to `i`.
"""

from lanewise.compiler import primitives
from lanewise.compiler.facts import SMALL_ID_LIMIT
from lanewise.compiler.ir.core import Builder, Function, Value
from lanewise.compiler.ir.edit import merge_blocks, remove_dead, substitute
from lanewise.compiler.ir.flow import Flow, Loop
from lanewise.compiler.ir.types import stored_bytes
from lanewise.compiler.passes.counters import Counter, counter_of
from lanewise.compiler.passes.folding import is_copy
from lanewise.compiler.passes.memory import Memory, root_of, sources_of, split_address
from lanewise.compiler.passes.ranges import Ranges, type_range

_ID = f"{primitives.PREFIX}global_id_0"


def dissolve(function: Function, size: int, memory: Memory) -> int:
    """Given the size of a one-dimensional range, returns its size from now on."""
    flow = Flow(function)
    outermost = [loop for loop in flow.loops if not loop.parent]
    if len(outermost) != 1 or not flow.is_reducible:
        return size
    (loop,), counter = outermost, counter_of(outermost[0])
    if not counter or not _is_whole_kernel(flow, loop, counter, size):
        return size
    total = (
        counter.limit.number + counter.is_inclusive + size * (counter.test.args[0] is counter.phi)
    )
    if not size < total < min(SMALL_ID_LIMIT, type_range(counter.phi.type)[1] - size):
        return size
    if not _is_independent(flow, counter.phi, size, memory):
        return size
    out = Builder([])
    index = out.cast("trunc", out.call("i64", _ID), counter.phi.type)
    loop.header.body[:1] = out.body
    latch = loop.latches[0]
    Builder(latch.body, latch.body.pop().line).jump(*loop.exits)
    substitute(function, {counter.phi: index})
    remove_dead(function)
    merge_blocks(function)
    return total


def _is_whole_kernel(flow: Flow, loop: Loop, counter: Counter, size: int) -> bool:
    """Whether only the counter depends on the id or on past iterations, and only the loop acts."""
    if counter.step.op != "int" or counter.step.number != size or counter.limit.op != "int":
        return False
    leavers = [block for block in loop.blocks if not loop.exits.keys().isdisjoint(block.successors)]
    if leavers != loop.latches or len(list(loop.header.phis())) > 1:
        return False
    ids: set[Value] = set()
    for block in flow.order:
        for value in block.body:
            if value.detail == _ID or (is_copy(value, size) and value.args[0] in ids):
                ids.add(value)
            elif value is not counter.phi and not ids.isdisjoint(value.args):
                return False
        if block not in loop.blocks and any(map(_acts, block.body)):
            return False
    return counter.start in ids


def _acts(value: Value) -> bool:
    is_given_memory = value.op == "call" and any(arg.type == "ptr" for arg in value.args)
    return value.op in ("store", "fence") or value.is_ordered or is_given_memory


def _is_independent(flow: Flow, counter: Value, size: int, memory: Memory) -> bool:
    """Whether a work-item's iterations stay clear of what its others write."""
    values = [value for block in flow.order for value in block.body]
    written = set()
    for value in filter(_acts, values):
        root = root_of(value.args[0]) if value.args else None
        if value.op == "store" and not value.is_ordered and root in memory.separate:
            written.add(root)
        elif root not in memory.tallied:
            return False
    ranges = Ranges({}, flow)
    for root in written:
        accesses = [v for v in values if _may_touch(v, root, memory)]
        strides, lows, highs = zip(
            *(_reach(v, root, counter, ranges) for v in accesses), strict=True
        )
        if len(set(strides)) > 1 or max(highs) - min(lows) > abs(strides[0]) * size:
            return False
    return True


def _may_touch(value: Value, root: Value | None, memory: Memory) -> bool:
    """A pointer that was loaded, or made from an integer, may lead into any buffer."""
    sources = sources_of(value.args[0]) if value.op in ("load", "store") else ()
    return any(each.op != "const" and memory.may_overlap(root, each) for each in sources)


def _reach(access: Value, root: Value | None, counter: Value, ranges: Ranges) -> tuple[int, ...]:
    """How far it moves with the counter, and the bytes that it may touch from there."""
    terms, low = split_address(access.args[0])
    stride, high = 0, low + stored_bytes(access.accessed_type)
    for term, factor in terms:
        if isinstance(term, tuple) and term[0] is counter:
            stride += factor
        elif isinstance(term, tuple) and (term[1] != "nuw" or ranges.is_natural(term[0])):
            ends = [factor * end for end in ranges.of(term[0])]
            low, high = low + min(ends), high + max(ends)
        elif term is not root:
            return 0, low, high
    return stride, low, high
