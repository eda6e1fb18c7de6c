"""Tests a gang's assumptions before it starts, from its first work-item alone."""

from collections.abc import Callable

from lanewise.compiler.ir.core import TRUE, Builder, Value, integer
from lanewise.compiler.ir.flow import Flow
from lanewise.compiler.ir.types import bit_width
from lanewise.compiler.passes.ranges import INVERSE, Ranges, type_range

Check = Callable[["Tester"], Value]

_OPPOSITES = {s + a: s + b for s in "su" for a, b in INVERSE.items()}


class Subject:
    """An affine value, a uniform one, and how far the gang takes the first from its origin."""

    def __init__(self, moving: Value, fixed: Value, below: int, above: int) -> None:
        self.moving, self.fixed, self.below, self.above = moving, fixed, below, above

    def ends(self, tester: "Tester", order: str) -> tuple[Value, Value, Value]:
        """The least and greatest values, and whether they get there without wrapping."""
        out, origin = tester.out, tester.first(self.moving)
        least, greatest = (out.binary("add", origin, end) for end in (self.below, self.above))
        low, high = tester.ranges.of(self.moving)
        bottom, top = type_range(origin.type)
        reach = self.above - self.below
        safe = order == "s" and bottom <= low - reach and high + reach <= top
        return least, greatest, TRUE if safe else out.compare(order + "le", least, greatest)

    def agrees(self, test: Value, swapped: bool) -> Check:
        def check(tester: Tester) -> Value:
            out, limit = tester.out, tester.first(self.fixed)
            *ends, ordered = self.ends(tester, test.detail[0])
            pairs = [(limit, end) if swapped else (end, limit) for end in ends]
            first, last = (out.compare(test.detail, *pair) for pair in pairs)
            return out.both(ordered, out.compare("eq", first, last))

        return check

    def gives(self, test: Value, outcome: bool) -> Check:
        def check(tester: Tester) -> Value:
            out, limit = tester.out, tester.first(self.fixed)
            if test.detail in ("eq", "ne"):
                least = out.binary("add", tester.first(self.moving), self.below)
                return out.compare("ugt", out.binary("sub", limit, least), self.above - self.below)
            return self.stays(test.detail if outcome else _OPPOSITES[test.detail])(tester)

        return check

    def stays(self, predicate: str) -> Check:
        def check(tester: Tester) -> Value:
            least, greatest, ordered = self.ends(tester, predicate[0])
            nearest = greatest if predicate[1] == "l" else least
            clear = tester.out.compare(predicate, nearest, tester.first(self.fixed))
            return tester.out.both(ordered, clear)

        return check

    def shares(self, op: str, divisor: Value) -> Check:
        def check(tester: Tester) -> Value:
            out, by = tester.out, tester.first(divisor)
            least, greatest, ordered = self.ends(tester, "s")
            valid = out.both(ordered, out.compare("sge", least, 0))
            if op == "lshr":
                valid = out.both(valid, out.compare("ult", by, bit_width(by.type)))
                same = out.compare("eq", *(out.binary(op, end, by) for end in (least, greatest)))
                return out.both(valid, same)
            by = out.select(positive := out.compare("sgt", by, 0), by, integer(by.type, 1))
            last = out.binary("add", out.binary("urem", least, by), self.above - self.below)
            return out.both(out.both(valid, positive), out.compare("ult", last, by))

        return check


class Tester:
    """Recomputes values ahead of the branches that guard them, so must assume nothing."""

    def __init__(self, out: Builder, early: set[Value], ranges: Ranges) -> None:
        self.out, self.early, self.ranges = out, early, ranges
        self.copies: dict[Value, Value] = {}

    def first(self, value: Value) -> Value:
        if value.is_leaf:
            return value
        if value not in self.copies:
            self.copies[value] = self.recompute(value)
        return self.copies[value]

    def recompute(self, value: Value) -> Value:
        out = self.out
        if value not in self.early and value.op != "add":
            return integer(value.type, 0)  # Counted in the slack.
        copy = value.like(value.type, [self.first(arg) for arg in value.args])
        copy.flags = ""
        if copy.may_trap:
            divisor = copy.args[1]
            harmless = out.compare("ne", divisor, 0)
            if copy.op[0] == "s":
                dividend = out.compare("ne", copy.args[0], type_range(copy.type)[0])
                harmless = out.both(harmless, out.either(out.compare("ne", divisor, -1), dividend))
            copy.args[1] = out.select(harmless, divisor, integer(copy.type, 1))
        out.add(copy)
        return out.add(Value("freeze", copy.type, [copy])) if _may_be_poison(copy) else copy


def _may_be_poison(value: Value) -> bool:
    return value.op in ("shl", "lshr", "ashr") and value.args[1].op != "int"


def computable_at_entry(flow: Flow) -> set[Value]:
    """Integers and pointers that depend only on the inputs, and on the very first loads."""
    early: set[Value] = set()
    depth: dict[Value, int] = {}
    untouched = True
    for block in flow.order:
        for value in block.body:
            is_first_load = untouched and value.op == "load" and not value.is_ordered
            untouched = untouched and (value.is_pure or is_first_load)
            if not (is_first_load or value.is_pure) or value.type[0] not in "ip":
                continue
            if all((a.is_leaf and a.type[0] in "ip") or a in early for a in value.args):
                depth[value] = 1 + max((depth.get(arg, 0) for arg in value.args), default=0)
                if depth[value] < 40:
                    early.add(value)
    return early
