"""Finds assumptions that hold for most gangs.

Away from the edges of its range, a gang agrees on `x < width`, `clamp` does nothing, and `i / n`
is the same for all. Such values get better shapes here, provided that the claim can be checked
before the gang starts: see `entry_tests`.
"""

from lanewise.compiler.ir.core import TRUE, Builder, Value, integer
from lanewise.compiler.ir.flow import Flow
from lanewise.compiler.passes.counters import Counter, counter_of
from lanewise.compiler.passes.entry_tests import Check, Subject, Tester, computable_at_entry
from lanewise.compiler.passes.gang import UNIFORM, Shape
from lanewise.compiler.passes.ranges import Ranges, type_range
from lanewise.compiler.passes.shapes import Shapes

_EXTREMES = {"@llvm.smin": "sle", "@llvm.smax": "sge", "@llvm.umin": "ule", "@llvm.umax": "uge"}
_EXTREMES |= {"@llvm.abs": "sge", "@llvm.usub.sat": "uge"}  # The last is `max(x - n, 0)`.
_QUOTIENTS = {"udiv": "udiv", "sdiv": "udiv", "urem": "udiv", "srem": "udiv"}
_QUOTIENTS |= {"lshr": "lshr", "ashr": "lshr"}
_CANDIDATES = frozenset(("icmp", "call", "and", "xor", *_QUOTIENTS))
# How far a loop counter may move a value that is tested only once: this much, or part of its range.
_MOST_SLACK, _SLACKS_IN_A_RANGE = 64, 16
_DEEPEST_SUM = 6
_MOST_CHECKS = 256
_NEARLY_ALL = 0.9
_WIDEST_KNOWN = 2**30  # A wider range is a bound on what may be, and says nothing of what is.
_GANGS_IN_A_STEP = 8  # One gang in each step of a loop has work-items that stop at different times.


class Speculation:
    def __init__(self, flow: Flow) -> None:
        self.shapes: dict[Value, Shape] = {}
        self.identities: dict[Value, Value] = {}  # Values that will equal one of their arguments.
        self._checks: dict[Value, Check] = {}
        self._early = computable_at_entry(flow)
        self._counters = {each.test: each for each in map(counter_of, flow.loops) if each}

    def assume(self, value: Value, shapes: Shapes) -> Shape | None:
        if value.op not in _CANDIDATES or len(value.args) != 2:
            return None
        for table in (self.shapes, self.identities, self._checks):
            table.pop(value, None)
        moving, fixed = value.args
        swapped = shapes.of(moving).is_uniform and value.op in ("icmp", "call", "and", "xor")
        if swapped:
            moving, fixed = fixed, moving
        if moving.type[0] != "i" or moving.type == "i1" or len(self._checks) >= _MOST_CHECKS:
            return None
        shape = shapes.of(moving)
        if not swapped and (counter := self._counters.get(value)):
            return self._assume_same_trips(counter, shapes)
        if value.op == "icmp" and shape.is_affine and shapes.of(fixed) == shape:
            return self._assume_in_step(value, shape, shapes)
        if not (shape.is_affine and shapes.of(fixed).is_uniform and self._is_early(fixed)):
            return None
        low, high = shapes.ranges.of(moving)
        most = (high - low) // _SLACKS_IN_A_RANGE if shapes.ranges.is_narrow(moving) else 0
        if not (slack := self._slack(moving, shapes, max(most, _MOST_SLACK))):
            return None
        below, above = shape.spread(shapes.gang)
        span = above - below + 1
        if span + slack[1] - slack[0] > type_range(moving.type)[1]:
            return None
        subject = Subject(moving, fixed, below + slack[0], above + slack[1])
        # If a gang covers much of what the value can be, it is seldom clear of the edges.
        roomy = high - low >= 3 * span
        if value.op == "icmp":
            is_known = high - low < _WIDEST_KNOWN
            if (
                roomy
                and (outcome := _usual_outcome(value, is_known and not swapped, low, high))
                is not None
            ):
                self.identities[value] = integer("i1", outcome)
                return self._keep(value, UNIFORM, subject.gives(value, outcome))
            agreed = roomy or (fixed.op == "int" and _splits_evenly(value, shape, shapes, span))
            return self._keep(value, UNIFORM, subject.agrees(value, swapped)) if agreed else None
        if value.op == "call":
            if value.detail == "@llvm.abs":  # As in a mirrored border.
                subject.fixed = integer(moving.type, 0)
            if not roomy or value.detail not in _EXTREMES or (swapped and ".sat" in value.detail):
                return None
            if ".sat" not in value.detail:
                self.identities[value] = moving
            return self._keep(value, shape, subject.stays(_EXTREMES[value.detail]))
        return self._assume_digits(value, subject, shape, span) if slack == (0, 0) else None

    def _assume_in_step(self, test: Value, shape: Shape, shapes: Shapes) -> Shape | None:
        """Two values with the same strides keep their order, unless one wraps."""
        below, above = shape.spread(shapes.gang)
        if (
            not all(map(self._is_early, test.args))
            or above - below > type_range(test.args[0].type)[1]
        ):
            return None
        left, right = (Subject(side, side, below, above) for side in test.args)
        order = "u" if test.detail[0] == "u" else "s"

        def check(tester: Tester) -> Value:
            return tester.out.both(left.ends(tester, order)[2], right.ends(tester, order)[2])

        return self._keep(test, UNIFORM, check)

    def _assume_same_trips(self, counter: Counter, shapes: Shapes) -> Shape | None:
        """Work-items leave a loop together if their limits differ just as their counters do. With
        one limit, as in `for (i = id; i < n; i += step)`, they do unless it falls among them.
        """
        _, start, step, test, _ = counter
        limit, shape, top = counter.limit, shapes.of(test.args[0]), type_range(start.type)[1]
        if not all(map(self._is_early, (start, step, limit))) or not shapes.of(step).is_uniform:
            return None
        below, above = shape.spread(shapes.gang)
        span, in_step = above - below + 1, shapes.of(limit) == shape
        if not shape.is_affine or span > top // 8 or not (in_step or shapes.of(limit).is_uniform):
            return None
        is_even = step.op == limit.op == "int" and step.number % span == 0
        is_even = is_even and _splits_evenly(test, shape, shapes, span)
        if not (in_step or is_even or shapes.ranges.of(step)[1] >= span * _GANGS_IN_A_STEP):
            return None

        def check(tester: Tester) -> Value:
            out, by = tester.out, tester.first(step)
            least = out.binary("add", tester.first(start), below)
            end = out.binary("add", tester.first(limit), below * in_step)
            holds = out.compare("ult", out.binary("sub", by, 1), top // 4)
            by = out.select(holds, by, integer(by.type, 1))
            ceiling = out.binary("sub", integer(by.type, top - 2 * span), out.binary("shl", by, 1))
            order = "slt" if in_step and test.detail[0] == "s" else "ult"
            for number in (least, end):  # So that nothing wraps.
                holds = out.both(holds, out.compare(order, number, ceiling))
            if in_step:
                return holds
            end = out.binary("add", end, int(counter.is_inclusive))
            left = out.binary("urem", out.binary("sub", out.binary("sub", end, least), 1), by)
            is_clear = out.compare("uge", left, span - 1)
            return out.both(holds, out.either(out.compare("ule", end, least), is_clear))

        return self._keep(test, UNIFORM, check)

    def _assume_digits(
        self, value: Value, subject: Subject, shape: Shape, span: int
    ) -> Shape | None:
        """The gang lies between two multiples of a divisor, so shares the quotient."""
        op, fixed = value.op, subject.fixed
        if op in _QUOTIENTS:
            divisor = 1 << max(fixed.number, 0) % 64 if op[1:] == "shr" else fixed.number
            if fixed.op == "int" and (divisor <= 0 or (divisor % span and divisor < 4 * span)):
                return None
            result = shape if op[1:] == "rem" else UNIFORM
            return self._keep(value, result, subject.shares(_QUOTIENTS[op], fixed))
        digits = (span - 1).bit_length()
        low_bits = (1 << digits) - 1
        if fixed.op == "int":
            pattern = fixed.number & low_bits
        else:  # `n - 1` is a mask of low bits, and anything else is probably one high bit.
            is_mask = fixed.op in ("add", "xor") and fixed.args[1].number & low_bits == low_bits
            pattern = low_bits if is_mask else 0
        if pattern and (op == "xor" or pattern != low_bits):
            return None
        within = subject.shares("lshr", integer(fixed.type, digits))

        def check(tester: Tester) -> Value:
            found = tester.out.binary("and", tester.first(fixed), low_bits)
            return tester.out.both(within(tester), tester.out.compare("eq", found, pattern))

        return self._keep(value, shape if pattern or op == "xor" else UNIFORM, check)

    def _keep(self, value: Value, shape: Shape, check: Check) -> Shape:
        self.shapes[value], self._checks[value] = shape, check
        return shape

    def _is_early(self, value: Value) -> bool:
        return value.is_leaf or value in self._early

    def _slack(
        self, value: Value, shapes: Shapes, most: int, depth: int = 0
    ) -> tuple[int, int] | None:
        """Bounds on what is added to `value` by terms that are not known at the entry."""
        if self._is_early(value):
            return 0, 0
        if value.op == "add":  # The test takes every sum apart, so none may count as one term.
            if depth == _DEEPEST_SUM:
                return None
            left, right = (self._slack(arg, shapes, most, depth + 1) for arg in value.args)
            return left and right and (left[0] + right[0], left[1] + right[1])
        low, high = shapes.ranges.of(value)
        is_small = shapes.of(value).is_uniform and low >= -most and high <= most
        return (low, high) if is_small and depth else None

    def test(self, out: Builder, ranges: Ranges) -> Value:
        """Emit, for the gang's first work-item, whether all the assumptions hold."""
        tester = Tester(out, self._early, ranges)
        holds = TRUE
        for check in self._checks.values():
            holds = out.both(holds, check(tester))
        return holds


def _usual_outcome(test: Value, has_range: bool, low: int, high: int) -> bool | None:
    """What a comparison gives over nearly all the range of its moving side, if that is clear."""
    if test.detail in ("eq", "ne"):
        return test.detail == "ne"
    if not has_range or (limit := test.args[1]).op != "int":
        return None
    is_unsigned = test.detail[0] == "u"
    if is_unsigned and limit.number < 0:
        return None
    below = min(limit.number, high) - (max(low, 0) if is_unsigned else low)
    share = below / (high - low) if test.detail[1] == "l" else 1 - below / (high - low)
    return True if share >= _NEARLY_ALL else False if share <= 1 - _NEARLY_ALL else None


def _splits_evenly(test: Value, shape: Shape, shapes: Shapes, span: int) -> bool:
    """Whether a comparison changes only between gangs, as `lid < 64` does."""
    edge = test.args[1].number + (test.detail[1:] in ("le", "gt"))
    return test.detail not in ("eq", "ne") and edge % span == 0 and not shape.spread(shapes.gang)[0]
