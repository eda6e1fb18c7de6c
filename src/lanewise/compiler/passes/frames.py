"""Private memory: variables that stay in memory, and values that cross a barrier.

The frames of `lanes` neighbouring work-items share a block. Where it can be, a variable is
interleaved, so that the same element of each work-item makes one vector.
"""

from lanewise.compiler.ir.core import Builder, Function, Value, constant, integer
from lanewise.compiler.ir.edit import substitute
from lanewise.compiler.ir.types import stored_bytes
from lanewise.compiler.passes.memory import sources_of
from lanewise.rounding import round_up


class Frames:
    def __init__(self, lanes: int, block: Value, lane: Value) -> None:
        self.lanes = lanes
        self.block = block  # Points at this work-item's block.
        self.lane = lane  # Its place in that block.
        self._end = 0
        self.alignment = 1

    @property
    def item_bytes(self) -> int:
        return round_up(self._end, self.alignment)

    def reserve(self, size: int, alignment: int) -> int:
        """Returns an offset in one work-item's frame."""
        self.alignment = max(self.alignment, alignment)
        start = round_up(self._end, alignment)
        self._end = start + round_up(size, alignment)
        return start

    def address(self, out: Builder, offset: int, size: int, lane: Value | None = None) -> Value:
        """Of something that is stored whole, each lane's after the last."""
        return out.offset(out.offset(self.block, offset * self.lanes), lane or self.lane, size)


def place_variables(function: Function, frames: Frames) -> None:
    variables = [value for value in function.values() if value.op == "alloca"]
    if not variables:
        return
    units = _interleaving_units(function, variables) if frames.lanes > 1 else {}
    out, replacements = Builder([]), {}
    for variable in variables:
        alignment = max(int(variable.detail), units.get(variable, 1))
        size = round_up(variable.number, alignment)
        offset = frames.reserve(size, alignment)
        if variable in units:  # Its pointers become offsets in the frame, until they are used.
            replacements[variable] = out.offset(constant("ptr", "null"), integer("i64", offset))
        else:
            replacements[variable] = frames.address(out, offset, size)
    prologue = out.body
    for block in function.blocks:
        old, block.body = block.body, []
        out.body = block.body
        for value in old:
            if value.op in ("load", "store") and units:
                source = next(iter(sources_of(value.args[0])), value)
                if source in units:
                    out.line = value.line
                    _interleave(out, value, units[source], frames)
            if value.op != "alloca":
                block.body.append(value)
    function.blocks[0].body[:0] = prologue
    substitute(function, replacements)


def _interleave(out: Builder, access: Value, unit: int, frames: Frames) -> None:
    offset, lane_part = out.cast("ptrtoint", access.args[0], "i64"), frames.block
    if stored_bytes(access.accessed_type) < unit:
        inside = out.binary("and", offset, unit - 1)
        offset, lane_part = out.binary("and", offset, -unit), out.offset(lane_part, inside)
    access.args[0] = out.offset(out.offset(lane_part, offset, frames.lanes), frames.lane, unit)
    access.number = min(access.number, unit)
    access.flags = access.detail = ""  # No one else can see it, so it needs no ordering.


def _interleaving_units(function: Function, variables: list[Value]) -> dict[Value, int]:
    """The widest access to each variable that is only ever loaded and stored, aligned."""
    units = dict.fromkeys(variables, 1)
    mixed: list[set[Value]] = []
    escaped: set[Value] = set()
    for value in function.values():
        if value.op in ("gep", "phi", "select", "freeze"):
            continue
        for position, arg in enumerate(value.args):
            if arg.type != "ptr" or units.keys().isdisjoint(sources := sources_of(arg)):
                continue
            size = stored_bytes(value.accessed_type) if value.op in ("load", "store") else 0
            if value.op == "icmp":
                sources |= sources_of(value.args[1 - position])
            elif position or not 0 < size <= value.number:
                escaped |= sources
            if len(sources) > 1:
                mixed.append(sources)
            for source in sources & units.keys():
                units[source] = max(units[source], size)
    # Variables that one pointer may stand for must be laid out alike.
    changed = True
    while changed:
        changed = False
        for group in mixed:
            if group <= units.keys() and escaped.isdisjoint(group):
                widest = max(units[source] for source in group)
                changed |= any(units[source] != widest for source in group)
                units.update(dict.fromkeys(group, widest))
            elif not escaped >= group:
                escaped, changed = escaped | group, True
    return {variable: unit for variable, unit in units.items() if variable not in escaped}
