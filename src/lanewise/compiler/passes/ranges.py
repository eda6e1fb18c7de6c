"""The signed interval that each integer stays in.

No-wrap flags are not trusted: the intervals also hold in the idle lanes of a gang.
"""

from lanewise.compiler.ir.core import Value
from lanewise.compiler.ir.flow import Flow, Loop
from lanewise.compiler.ir.types import bit_width
from lanewise.compiler.passes.counters import induction_of

Range = tuple[int, int]

_SHORT_COUNT = 4096  # A larger bound would say little of how long a loop runs.
INVERSE = {"eq": "ne", "ne": "eq", "lt": "ge", "ge": "lt", "gt": "le", "le": "gt"}


def type_range(type_: str) -> Range:
    if type_ == "i1":
        return 0, 1
    half = 1 << (bit_width(type_) - 1)
    return -half, half - 1


class Ranges:
    def __init__(self, inputs: dict[Value, Range], flow: Flow | None = None) -> None:
        self.known = dict(inputs)
        self.trips: dict[Loop, int] = {}  # The most iterations, where known.
        self.exact: dict[Loop, Value] = {}  # The counters of loops whose latch counts exactly so.
        if not flow:
            return
        for block in flow.order:
            loop = flow.loop_of.get(block)
            for value in block.body:
                if value.op == "phi" and loop and loop.header is block:
                    self._count(value, loop)
                else:
                    self.learn(value)

    def of(self, value: Value) -> Range:
        if value.op == "int":
            return value.number, value.number
        return self.known.get(value) or type_range(value.type)

    def is_natural(self, value: Value) -> bool:
        return self.of(value)[0] >= 0

    def is_narrow(self, value: Value) -> bool:
        """Whether the value covers under half of its type, so steps between lanes cannot wrap."""
        low, high = self.of(value)
        return high - low < type_range(value.type)[1]

    def learn(self, value: Value) -> None:
        """Find the range of a value whose arguments have theirs."""
        if value.type[0] == "i" and (found := self._derive(value)):
            low, high = type_range(value.type)
            if low <= found[0] and found[1] <= high:
                self.known[value] = found

    def _derive(self, value: Value) -> Range | None:
        op = value.operation
        if not value.args or any(arg.type[0] != "i" for arg in value.args):
            return None
        spans = [self.of(arg) for arg in value.args]
        (low, high), (other_low, other_high) = spans[0], spans[-1]
        if op in ("phi", "select"):
            spans = spans[op == "select" :]
            return min(span[0] for span in spans), max(span[1] for span in spans)
        if op == "zext":
            return (low, high) if low >= 0 else (0, 2 ** bit_width(value.args[0].type) - 1)
        if op in ("sext", "trunc", "freeze"):
            return (-1, 0) if op == "sext" and value.args[0].type == "i1" else (low, high)
        if op == "icmp":
            return _compare(value.detail, spans[0], spans[1])
        if op == "add":
            return low + other_low, high + other_high
        if op == "sub":
            return low - other_high, high - other_low
        if op == "shl" and 0 <= other_low <= other_high < 64:
            op, other_low, other_high = "mul", 1 << other_low, 1 << other_high
        if op == "mul":
            products = [a * b for a in (low, high) for b in (other_low, other_high)]
            return min(products), max(products)
        natural = low >= 0 and other_low >= 0
        if op in ("smin", "smax") or (op in ("umin", "umax") and natural):
            pick = min if op[1:] == "min" else max
            return pick(low, other_low), pick(high, other_high)
        if op in ("and", "umin") and (low >= 0 or other_low >= 0):
            return 0, min(top for bottom, top in spans if bottom >= 0)
        if op in ("or", "xor") and natural:
            return 0, min(high + other_high, (1 << max(high, other_high).bit_length()) - 1)
        if op in ("lshr", "ashr") and 0 <= other_low <= other_high < 64:
            if low >= 0:
                return low >> other_high, high >> other_low
            if op == "lshr":
                return 0, (2 ** bit_width(value.type) - 1) >> other_low
            return low >> other_low, max(high, 0) >> other_low
        if op in ("udiv", "sdiv") and low >= 0 and other_low > 0:
            return low // other_high, high // other_low
        if other_low > 0 and (op == "urem" or (op == "srem" and low >= 0)):
            return 0, other_high - 1
        return None

    def _count(self, counter: Value, loop: Loop) -> None:
        """Bound a counter that steps by a constant, and each iteration tests first or last."""
        if counter.type[0] != "i" or not (induction := induction_of(counter, loop)):
            return
        start, following, step = induction
        for branch in (loop.latches[0].terminator, loop.header.terminator):
            test = branch.args[0] if branch.op == "br" and branch.args else counter
            leaves = not loop.exits.keys().isdisjoint(branch.blocks)
            if leaves and test.op == "icmp" and test.args[0] in (counter, following):
                break
        else:
            return
        if step.op != "int" or not step.number:
            return
        goes_on = test.detail[-2:]
        goes_on = goes_on if branch.blocks[0] in loop.blocks else INVERSE[goes_on]
        (first_low, first_high), (last_low, last_high) = self.of(start), self.of(test.args[1])
        lag = step.number if test.args[0] is counter else 0
        found = None
        if goes_on == "ne" and first_low == first_high and last_low == last_high:
            trips, rest = divmod(last_low + lag - first_low, step.number)
            ends = first_low, last_low + lag - step.number
            found = (min(ends), max(ends)) if trips > 0 and not rest else None
        elif goes_on == "ne" and step.number == 1 and start.op == "int":
            # Here the flag holds: all lanes count alike, and only while a work-item does.
            if "nsw" in following.flags and _has_one_way_out(loop) and last_high < _SHORT_COUNT:
                found = first_low, max(first_low, last_high + lag - 1)
        elif goes_on in ("lt", "le") and step.number > 0:
            if test.detail[0] == "s" or (first_low >= 0 and last_low >= 0):
                found = first_low, max(first_high, last_high + lag - (goes_on == "lt"))
        elif goes_on in ("gt", "ge") and step.number < 0 and test.detail[0] == "s":
            found = min(first_low, last_low + lag + (goes_on == "gt")), first_high
        low, high = type_range(counter.type)
        # A lane that has left goes on counting while others, which started behind it, catch up.
        overrun = first_high - first_low
        margin = overrun + abs(step.number)
        if found and low + margin <= found[0] and found[1] + margin <= high:
            rises = step.number > 0
            self.known[counter] = found[0] - overrun * (not rises), found[1] + overrun * rises
            self.trips[loop] = (found[1] - found[0]) // abs(step.number) + 1
            if start.op == test.args[1].op == "int" and branch is loop.latches[0].terminator:
                self.exact[loop] = counter


def _has_one_way_out(loop: Loop) -> bool:
    return sum(target in loop.exits for block in loop.blocks for target in block.successors) == 1


def _compare(predicate: str, left: Range, right: Range) -> Range | None:
    if predicate[0] == "u" and min(left[0], right[0]) < 0:
        return None
    low, high = left[0] - right[1], left[1] - right[0]
    always = {"lt": high < 0, "le": high <= 0, "gt": low > 0, "ge": low >= 0}
    always |= {"eq": low == high == 0, "ne": low > 0 or high < 0}
    if always[predicate[-2:]]:
        return 1, 1
    return (0, 0) if always[INVERSE[predicate[-2:]]] else None
