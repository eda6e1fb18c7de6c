"""Edits that many passes share."""

from collections.abc import Iterable

from lanewise.compiler.ir.core import Block, Function, Value, phi, poison
from lanewise.compiler.ir.flow import Flow, predecessors_of


def substitute(function: Function, replacements: dict[Value, Value]) -> None:
    """Make all uses follow `replacements`, which may chain. The definitions stay."""
    if not replacements:
        return
    for value in function.values():
        args = value.args
        for position, arg in enumerate(args):
            while arg in replacements:
                arg = args[position] = replacements[arg]
        if value.mask:
            value.mask = _follow(value.mask, replacements)


def clone_blocks(blocks: Iterable[Block]) -> tuple[dict[Block, Block], dict[Value, Value]]:
    """Copies that refer to each other, and to the originals of whatever lies outside."""
    new_blocks = {block: Block() for block in blocks}
    new_values = {v: v.like(v.type, v.args) for block in new_blocks for v in block.body}
    for block, new_block in new_blocks.items():
        for value in block.body:
            copy = new_values[value]
            copy.args = [new_values.get(arg, arg) for arg in value.args]
            if value.blocks:
                copy.blocks = [new_blocks.get(target, target) for target in value.blocks]
            new_block.body.append(copy)
    return new_blocks, new_values


def clone(function: Function) -> Function:
    return Function(list(clone_blocks(function.blocks)[0].values()))


def remove_dead(function: Function) -> None:
    pending = [value for value in function.values() if not _is_removable(value)]
    live = set(pending)
    while pending:
        value = pending.pop()
        for arg in (*value.args, value.mask) if value.mask else value.args:
            if arg not in live:
                live.add(arg)
                pending.append(arg)
    for block in function.blocks:
        block.body = [value for value in block.body if value in live]


def _is_removable(value: Value) -> bool:
    if value.op == "load":
        return not value.is_ordered
    return value.is_pure or value.op in ("phi", "alloca")


def remove_trivial_phis(function: Function) -> None:
    """Replace each phi that has only one value to give."""
    while True:
        replacements: dict[Value, Value] = {}
        for block in function.blocks:
            for value in block.phis():
                sources = {_follow(arg, replacements) for arg in value.args} - {value}
                if len(sources) == 1:
                    replacements[value] = sources.pop()
            block.body = [value for value in block.body if value not in replacements]
        if not replacements:
            return
        substitute(function, replacements)


def _follow(value: Value, replacements: dict[Value, Value]) -> Value:
    while value in replacements:
        value = replacements[value]
    return value


def repair(function: Function, definitions: dict[Value, dict[Block, Value]]) -> None:
    """Give each use of a value the one of its definitions that reaches it, adding phis."""
    predecessors = predecessors_of(function.blocks)
    known = {value: dict(places) for value, places in definitions.items()}
    unfilled: list[tuple[Value, Value]] = []

    def at_end(value: Value, block: Block) -> Value:
        found, passed = known[value], []
        while block not in found and len(predecessors[block]) == 1:
            passed.append(block)
            block = predecessors[block][0]
        if block not in found:
            found[block] = poison(value.type)
            if sources := predecessors[block]:
                found[block] = phi(value.type, [], sources, value.line)
                block.body.insert(0, found[block])
                unfilled.append((value, found[block]))
        found.update(dict.fromkeys(passed, found[block]))
        return found[block]

    for user, block in [(value, each) for each in function.blocks for value in each.body]:
        for position, arg in enumerate(user.args):
            if arg in known:
                place = user.blocks[position] if user.op == "phi" else block
                user.args[position] = at_end(arg, place)
    while unfilled:
        value, merged = unfilled.pop()
        merged.args = [at_end(value, source) for source in merged.blocks]
    remove_trivial_phis(function)


def merge_blocks(function: Function) -> None:
    """Join each block to its successor where no other edge leaves the one or enters the other."""
    predecessors, absorbed = predecessors_of(function.blocks), set()
    for block in function.blocks:
        while block not in absorbed and len(block.successors) == 1:
            following = block.successors[0]
            if len(predecessors[following]) > 1 or following.body[0].op == "phi":
                break
            block.body[-1:] = following.body
            _redirect_phis(following, block)
            absorbed.add(following)
    function.blocks = [block for block in function.blocks if block not in absorbed]


def _redirect_phis(old: Block, new: Block) -> None:
    """The terminator of `old` now ends `new`."""
    for successor in dict.fromkeys(new.successors):
        for value in successor.phis():
            value.blocks = [new if source is old else source for source in value.blocks]


def split_block(function: Function, block: Block, position: int) -> Block:
    """Move the instructions from `position` on to a new block. `block` loses its terminator."""
    rest = Block(block.body[position:])
    del block.body[position:]
    function.blocks.append(rest)
    _redirect_phis(block, rest)
    return rest


def join_exits(flow: Flow) -> None:
    """Let a loop jump past an exit block that does next to nothing, to another of its exits."""
    for loop in flow.loops:
        for block in loop.exits:
            source, *others = flow.predecessors[block]
            phis = list(block.phis())
            steps, targets = block.body[len(phis) : -1], block.successors
            if others or len(steps) > 2 or len(targets) != 1 or targets[0] not in loop.exits:
                continue
            is_free = all(value.is_pure and not value.may_trap for value in steps)
            if is_free and block in source.successors and targets[0] not in source.successors:
                given = {value: value.args[0] for value in phis}
                for value in (*steps, *targets[0].phis()):
                    value.args = [given.get(arg, arg) for arg in value.args]
                source.body[-1:-1] = steps
                source.terminator.blocks = [
                    targets[0] if b is block else b for b in source.successors
                ]
                for value in targets[0].phis():
                    value.blocks = [source if each is block else each for each in value.blocks]


def close_loops(flow: Flow) -> None:
    """Let values leave loops only through phis, where work-items that left early can keep them."""
    home = {v: flow.loop_of[block] for block in flow.loop_of for v in block.body}
    users = [(value, block) for block in flow.order for value in block.body] if home else []
    carriers: dict[tuple[Value, Block], Value] = {}
    while users:
        user, block = users.pop()
        for position, arg in enumerate(user.args):
            place = user.blocks[position] if user.op == "phi" else block
            while (loop := home.get(arg)) and place not in loop.blocks:
                after = place
                while flow.parent[after] not in loop.blocks:
                    after = flow.parent[after]
                if not (carrier := carriers.get((arg, after))):
                    sources = flow.predecessors[after]
                    carrier = phi(arg.type, [arg] * len(sources), sources, arg.line)
                    carriers[arg, after] = carrier
                    after.body.insert(0, carrier)
                    users.append((carrier, after))
                    if after in flow.loop_of:
                        home[carrier] = flow.loop_of[after]
                arg = user.args[position] = carrier
