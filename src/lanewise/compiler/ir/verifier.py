"""Checks the rules that passes rely on."""

from lanewise.compiler.ir.core import BINARY_OPS, TERMINATORS, Block, Function, Value
from lanewise.compiler.ir.flow import Flow


class InvalidIRError(Exception):
    """A pass has a fault."""


def verify(function: Function) -> None:
    for block in function.blocks:
        ends = [value.op in TERMINATORS for value in block.body]
        if ends != [False] * (len(ends) - 1) + [True]:
            raise InvalidIRError("a block must end with its only terminator")
    flow = Flow(Function(function.blocks))
    place = {v: (block, i) for block in flow.order for i, v in enumerate(block.body)}

    def reaches(value: Value, block: Block, position: int) -> bool:
        if value.is_leaf or value not in place:
            return value.is_leaf
        home, index = place[value]
        return index < position if home is block else flow.dominates(home, block)

    for value, (block, position) in place.items():
        if value.op == "phi":
            sources = [flow.index.get(source, -1) for source in value.blocks]
            _require(not position or block.body[position - 1].op == "phi", value, "must come first")
            expected = [flow.index[source] for source in flow.predecessors[block]]
            _require(sorted(sources) == expected, value, "must list each predecessor once")
            uses = [(a, b, len(b.body)) for a, b in zip(value.args, value.blocks, strict=True)]
        else:
            uses = [(arg, block, position) for arg in (*value.args, value.mask) if arg]
        _require(all(reaches(*use) for use in uses), value, "uses a value that may not be defined")
        same = value.args if value.op in BINARY_OPS or value.op == "phi" else []
        same = value.args[1:] if value.op == "select" else same
        _require(all(arg.type == value.type for arg in same), value, "mixes types")


def _require(holds: bool, value: Value, rule: str) -> None:
    if not holds:
        raise InvalidIRError(f"the {value.op} from line {value.line} {rule}")
