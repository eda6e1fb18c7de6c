"""Turns the loop that adds to a float by compare-and-swap into one atomic addition.

OpenCL 1.x has no such function, so programs write their own. The loop never waits for anyone, but
looks as if it might, and that would keep the whole kernel scalar.
"""

from lanewise.compiler.ir.core import Block, Builder, Function, Value
from lanewise.compiler.ir.edit import remove_dead, substitute


def fuse_retries(function: Function) -> None:
    for block in [each for each in function.blocks if each in each.successors]:
        _fuse(function, block)


def _source(value: Value) -> Value:
    """What has the same bits, seen through casts and the pair that `cmpxchg` returns."""
    while value.op in ("bitcast", "extractvalue"):
        field, value = value.detail, value.args[0]
        while field and value.op == "insertvalue":
            value, field = (value.args[1], "") if value.detail == field else (value.args[0], field)
    return value


def _fuse(function: Function, block: Block) -> None:
    *body, branch = block.body
    swaps = [value for value in body if value.op == "cmpxchg"]
    if len(swaps) != 1 or branch.op != "br" or len(set(branch.blocks)) != 2:
        return
    (swap,), test = swaps, _source(branch.args[0])
    address, seen, total = swap.args[0], _source(swap.args[1]), _source(swap.args[2])
    stays_if = "ne" if branch.blocks[0] is block else "eq"
    if (test.op, test.detail) != ("icmp", stays_if) or set(map(_source, test.args)) != {swap, seen}:
        return
    if seen.op == "phi" and seen in body:
        is_fresh = _source(seen.incoming(block)) is swap
    else:
        is_fresh = seen.op == "load" and seen in body and seen.args[0] is address
    if not is_fresh or total.op not in ("fadd", "fsub") or total.type not in ("float", "double"):
        return
    first, term = total.args
    if total.op == "fadd" and _source(term) is seen:
        first, term = term, first
    others = [value for value in body if value is not swap and value is not seen]
    if _source(first) is not seen or term in body or address in body:
        return
    if not all(value.is_pure for value in others):
        return
    out = Builder([], swap.line)
    old = out.add(
        Value("atomicrmw", total.type, [address, term], " seq_cst", swap.number, total.op)
    )
    replacements = {value: out.cast("bitcast", old, value.type) for value in (swap, seen)}
    out.body += others
    out.jump(next(target for target in branch.blocks if target is not block))
    block.body = out.body
    substitute(function, replacements)
    remove_dead(function)
