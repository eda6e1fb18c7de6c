"""Finds regions such as `if (lid < stride) {...}`, which the end of a row need not run at all."""

from typing import NamedTuple

from lanewise.compiler.ir.core import Block, Builder, Function, Value, integer
from lanewise.compiler.ir.flow import reverse_postorder
from lanewise.compiler.passes.ranges import Ranges
from lanewise.compiler.passes.shapes import Shapes
from lanewise.rounding import divide_up

_MIRRORED = {"gt": "lt", "ge": "le", "lt": "gt", "le": "ge", "eq": "eq", "ne": "ne"}
_NEGATED = {"gt": "le", "ge": "lt", "lt": "ge", "le": "gt", "eq": "ne", "ne": "eq"}


class Limit(NamedTuple):
    """Only work-items whose `rising` is below `bound`, or equal if inclusive, do anything."""

    rising: Value
    stride: int
    bound: Value
    is_inclusive: bool
    is_signed: bool

    def most(self, ranges: Ranges) -> int:
        """A guess, from above, at how many of a row take part."""
        room = ranges.of(self.bound)[1] + self.is_inclusive - ranges.of(self.rising)[0]
        return max(divide_up(room, self.stride), 1)

    def counter(self, function: Function) -> tuple[Function, Value]:
        """Code that, run for the first work-item of a row, gives how many of the row take part."""
        out = Builder([])
        copies: dict[Value, Value] = {}
        for value in function.blocks[0].body[:-1]:
            copies[value] = out.add(value.like(value.type, [copies.get(a, a) for a in value.args]))
        # Wide enough that nothing below can wrap.
        first = out.cast("sext", copies.get(self.rising, self.rising), "i128")
        bound = copies.get(self.bound, self.bound)
        bound = out.cast("sext" if self.is_signed else "zext", bound, "i128")
        room = out.binary(
            "add", out.binary("sub", bound, first), self.is_inclusive + self.stride - 1
        )
        room = out.call("i128", "@llvm.smax", room, integer("i128", self.stride))
        room = out.call("i128", "@llvm.smin", room, integer("i128", 2**63 - 1))
        count = out.binary("udiv", out.cast("trunc", room, "i64"), self.stride)
        out.leave()
        return Function([Block(out.body)]), count


def find_limit(function: Function, shapes: Shapes, cells: set[Value]) -> Limit | None:
    """`shapes` are for a gang of several lanes. Any work-item will do to write the `cells`."""
    entry = function.blocks[0]
    branch = entry.terminator
    if branch.op != "br" or not branch.args or not all(v.is_pure for v in entry.body[:-1]):
        return None
    for side, target in enumerate(branch.blocks):
        if all(_is_idle(block, cells) for block in reverse_postorder(target)):
            return _limit_of(branch.args[0], holds=side == 1, shapes=shapes)
    return None


def _is_idle(block: Block, cells: set[Value]) -> bool:
    return all(
        value.is_pure
        or value.op in ("phi", "br", "switch", "ret")
        or (value.op == "load" and not value.is_ordered)
        or (value.op == "store" and value.args[0] in cells)
        for value in block.body
    )


def _limit_of(test: Value, holds: bool, shapes: Shapes) -> Limit | None:
    """A limit that is met whenever the test comes out as `holds`."""
    parts: list[Value] = []
    if test.op == ("and" if holds else "or"):
        parts = test.args
    elif test.op == "select" and test.args[1 + holds].detail == ("false" if holds else "true"):
        parts = test.args[:1]  # The other may be poison.
    if parts:
        return next(filter(None, (_limit_of(part, holds, shapes) for part in parts)), None)
    if test.op != "icmp" or test.args[0].type[0] != "i":
        return None
    (rising, bound), relation = test.args, test.detail[-2:]
    if shapes.of(rising).strides[0] == 0:
        rising, bound, relation = bound, rising, _MIRRORED[relation]
    relation = relation if holds else _NEGATED[relation]
    stride = shapes.of(rising).strides[0]
    if not stride or stride < 0 or shapes.of(bound).strides[0] != 0:
        return None
    is_signed = test.detail[0] != "u"
    if not shapes.is_exact(rising) or not (is_signed or shapes.ranges.is_natural(rising)):
        return None
    if relation not in ("lt", "le", "eq"):
        return None
    return Limit(rising, stride, bound, relation != "lt", is_signed)
