"""Lets the loads of several iterations overlap, in loops that keep checks.

Each check is an exit, which no load may pass. So a loop that only reads gets a twin ahead of it,
which runs a batch of iterations in stages: it tests all that it can in one branch, and then makes
the loads that this allows. At a failure, or near the end, the loop itself takes over the batch.
"""

from lanewise.compiler.ir.core import TRUE, Block, Builder, Function, Value, phi
from lanewise.compiler.ir.flow import Flow

_BATCH = 4
_LONGEST_LOOP = 128


def batch_checked_loops(function: Function) -> bool:
    """Says whether there were any."""
    flow, found = Flow(function), False
    for loop in flow.loops:
        block = loop.header
        entries = [each for each in flow.predecessors[block] if each is not block]
        if len(loop.blocks) == len(entries) == 1 and _only_reads_and_checks(block):
            found |= _add_twin(function, block, *entries)
    return found


def _only_reads_and_checks(block: Block) -> bool:
    acting = [value for value in block.body[:-1] if not value.is_pure or value.may_trap]
    return (
        len(block.body) <= _LONGEST_LOOP
        and (block.terminator.op, len(set(block.successors))) == ("br", 2)
        and {value.op for value in acting} == {"phi", "load", "check"}
        and not any(value.is_ordered for value in acting)
    )


def _add_twin(function: Function, loop: Block, entry: Block) -> bool:
    starts = {value: phi(value.type, [value.incoming(entry)], [entry]) for value in loop.phis()}
    carried, stages, depths = starts, dict[Value, int](), set()
    for _ in range(_BATCH):
        copies = _iterate(loop, carried, stages)
        carried = {each: copies.get(arg := each.incoming(loop), arg) for each in starts}
        depths.add(max(stages[copies[value]] for value in loop.body if value.op == "load"))
        if len(depths) > 1 or stages[copies[loop.terminator]]:
            return False  # An iteration cannot start until the one before has its data.

    blocks = [Block() for _ in range(max(stages.values()) + 1)]
    handover, tests = Block(), [TRUE] * len(blocks)
    blocks[0].body += starts.values()
    for value, stage in stages.items():
        out = Builder(blocks[stage].body, value.line)
        if value.op == "check":
            tests[stage] = out.both(tests[stage], out.compare("ult", *value.args[:2]))
        elif value.op == "br":
            goes_on = value.args[0] if loop.successors[0] is loop else out.negate(value.args[0])
            tests[stage] = out.both(tests[stage], goes_on)
        else:
            out.add(value)
    for block, test, following in zip(blocks, tests, (*blocks[1:], blocks[0]), strict=True):
        out = Builder(block.body)
        out.jump(following) if test is TRUE else out.branch(test, following, handover)
    Builder(handover.body).jump(loop)

    entry.terminator.blocks = [blocks[0] if each is loop else each for each in entry.successors]
    for value, start in starts.items():
        start.args.append(carried[value])
        start.blocks.append(blocks[-1])
        position = value.blocks.index(entry)
        value.args[position], value.blocks[position] = start, handover
    function.blocks += *blocks, handover
    return True


def _iterate(
    loop: Block, carried: dict[Value, Value], stages: dict[Value, int]
) -> dict[Value, Value]:
    """Copy one iteration, and give each copy the first stage in which it may run."""
    copies: dict[Value, Value] = {}
    safe_stage = 1  # The first stage only finds whether the batch is whole.
    for value in loop.body[len(carried) :]:
        args = [copies.get(arg) or carried.get(arg, arg) for arg in value.args]
        copies[value] = copy = value.like(value.type, args)
        stage = max((stages.get(arg, 0) for arg in args), default=0)
        stages[copy] = max(stage, safe_stage) if value.op == "load" else stage
        if value.op == "check":
            safe_stage = max(safe_stage, stage + 1)
    return carried | copies
