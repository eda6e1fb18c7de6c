"""Finds how each value varies across a gang, and so which branches diverge.

The analysis is optimistic: a phi starts from its first argument, and loses strides until nothing
changes. Strides are in the arithmetic of the value's type, and in bytes for pointers. Loops must
be closed first (`close_loops`), so that a phi marks each value that leaves a divergent one.
"""

from collections.abc import Callable
from math import prod

from lanewise.compiler import primitives
from lanewise.compiler.ir.core import ANY, Block, Value
from lanewise.compiler.ir.flow import Flow
from lanewise.compiler.ir.types import bit_width, is_scalar, signed
from lanewise.compiler.passes.divergence import Divergence
from lanewise.compiler.passes.gang import EXACT, UNIFORM, Gang, Shape, Stride
from lanewise.compiler.passes.ranges import Ranges

# Given a value that would lose its strides, this may offer a better shape.
Assumer = Callable[[Value, "Shapes"], Shape | None]

_ASSUMED_TRIPS = 8
_SAME_BITS = frozenset(("trunc", "ptrtoint", "inttoptr", "addrspacecast", "freeze"))


class Shapes:
    def __init__(
        self,
        flow: Flow,
        gang: Gang,
        inputs: dict[Value, Shape],
        ranges: Ranges,
        assume: Assumer | None = None,
    ) -> None:
        self.gang = gang
        self.ranges = ranges
        self.known = dict(inputs)
        self.varying = gang.shape(None, None, None)
        self.divergence = Divergence(flow)
        self._assume = assume
        self._ready: set[Value] = set()
        while gang.items > 1 and self._sweep(flow) and flow.loops:
            pass

    def frequency(self, block: Block) -> int:
        """Roughly how often a work-item runs the block."""
        loops = (loop for loop in self.divergence.flow.loops if block in loop.blocks)
        return prod(self.ranges.trips.get(loop, _ASSUMED_TRIPS) for loop in loops)

    def of(self, value: Value) -> Shape:
        return self.known.get(value, UNIFORM)

    def _sweep(self, flow: Flow) -> bool:
        """Visit every value. True if a phi may have seen something out of date."""
        known, ready, divergence = self.known, self._ready, self.divergence
        changed = False
        for block in flow.order:
            for value in block.body:
                if value.op == "phi":
                    shape = self._merge(value, block, flow)
                elif value.type == "void":
                    continue
                else:
                    shape = self._derive(value)
                    if self._assume and not shape.is_affine:
                        shape = self._assume(value, self) or shape
                if value not in ready or (value.op == "phi" and shape != self.of(value)):
                    ready.add(value)
                    changed = True
                known[value] = shape
            branch = block.terminator
            parts = branch.args and not self.of(branch.args[0]).is_uniform
            if parts and block not in divergence.branches:
                changed = True
                divergence.add_branch(block)
        return changed

    def _merge(self, phi: Value, block: Block, flow: Flow) -> Shape:
        joins, loop = self.divergence.joins, flow.loop_of.get(block)
        if block in joins or (loop and loop.header is block and loop in joins):
            return self.varying
        shapes = [
            self.of(arg)
            for arg in (*phi.args, phi)
            if arg in self._ready or (arg.is_leaf and not arg.is_undefined)
        ]
        return _common(shapes) if shapes else UNIFORM

    def _derive(self, value: Value) -> Shape:
        op, known = value.op, self.known
        shapes = [known.get(arg, UNIFORM) for arg in value.args]
        if not value.is_pure:
            if op == "load" and not value.is_ordered:
                return _unsteady(shapes)
            if value.detail == ANY:
                return UNIFORM
            is_broadcast = value.detail in primitives.SHUFFLES and any(
                shape.strides[0] == 0 for shape in shapes
            )
            if is_broadcast or value.detail == primitives.BALLOT:
                return self.gang.shape(0, None, None)
            return self.varying
        if shapes.count(UNIFORM) == len(shapes):
            return UNIFORM
        if value.detail in ("eq", "ne") and shapes[0] == shapes[1] and shapes[0].is_affine:
            return UNIFORM
        type_ = value.type
        if type_ == "i1" or type_[0] not in "ip" or not is_scalar(value.args[0].type):
            return _unsteady(shapes)
        return self._linear(value, shapes) or _unsteady(shapes)

    def _linear(self, value: Value, shapes: list[Shape]) -> Shape | None:
        op, first, last = value.op, shapes[0], value.args[-1]
        width = bit_width(value.type)
        if op == "add":
            return _sum(width, (first, 1), (shapes[1], 1))
        if op in ("sub", "gep"):
            return _sum(width, (first, 1), (shapes[1], value.number if op == "gep" else -1))
        if op == "select":
            kept = _common(shapes[1:])
            pairs = zip(first.strides, kept.strides, strict=True)
            return _shape([None if test != 0 else stride for test, stride in pairs], kept.bits)
        if op in _SAME_BITS and (op == "trunc" or bit_width(last.type) == width):
            return _sum(width, (first, 1))
        if op in ("sext", "zext") and last.type != "i1":
            exact = self.is_exact(last) and (op == "sext" or self.ranges.is_natural(last))
            return first if exact else _shape(first.strides, min(first.bits, bit_width(last.type)))
        if last.op != "int":
            return None
        number = last.number
        if op == "mul" or (op == "shl" and 0 <= number < width):
            return _sum(width, (first, number if op == "mul" else 1 << number))
        if op == "xor" and number & (number + 1) == 0:  # How LLVM spells `2**n - 1 - x`.
            low, high = self.ranges.of(value.args[0])
            if number == -1 or (low >= 0 and high <= number and first.bits == EXACT):
                return _sum(width, (first, -1))
        if op in ("ashr", "lshr") and 0 <= number < width and _all_multiples(first, 1 << number):
            source = value.args[0]
            exact = self.is_exact(source) and (op == "ashr" or self.ranges.is_natural(source))
            strides = [stride and stride >> number for stride in first.strides]
            return _shape(strides, EXACT if exact else min(first.bits, width) - number)
        if op == "and" and number and _all_multiples(first, number & -number):
            top = number + (number & -number)
            kept_bits = (top & -top).bit_length() - 1 if top else width
            low, high = self.ranges.of(value.args[0])
            whole = kept_bits >= width or (low >= 0 and high < 1 << kept_bits)
            return first if whole else _shape(first.strides, min(first.bits, kept_bits))
        return None

    def is_exact(self, value: Value) -> bool:
        """Whether the strides hold between the true signed numbers, without wrapping."""
        shape = self.of(value)
        low, high = shape.spread(self.gang)
        short = high - low < 1 << (bit_width(value.type) - 1)
        return shape.bits == EXACT and short and self.ranges.is_narrow(value)


def _shape(strides: list[Stride] | tuple[Stride, ...], bits: int) -> Shape:
    lane, wide, tall = strides
    return Shape((lane, wide, tall), bits if lane or wide or tall else EXACT)


def _all_multiples(shape: Shape, unit: int) -> bool:
    return all(not stride or stride % unit == 0 for stride in shape.strides)


def _unsteady(shapes: list[Shape]) -> Shape:
    """Of a result that varies, in no regular way, wherever an argument does."""
    lane: Stride = 0
    wide: Stride = 0
    tall: Stride = 0
    for (first, second, third), _ in shapes:
        lane = lane if first == 0 else None
        wide = wide if second == 0 else None
        tall = tall if third == 0 else None
    return Shape((lane, wide, tall))


def _common(shapes: list[Shape]) -> Shape:
    columns = zip(*(shape.strides for shape in shapes), strict=True)
    strides = [column[0] if len(set(column)) == 1 else None for column in columns]
    return _shape(strides, min(shape.bits for shape in shapes))


def _sum(width: int, *terms: tuple[Shape, int]) -> Shape:
    """Of a sum of values, each times a constant."""
    bits = min(shape.bits + max((factor & -factor).bit_length() - 1, 0) for shape, factor in terms)
    strides: list[Stride] = []
    for axis in range(3):
        steps = [shape.strides[axis] for shape, _ in terms]
        total = signed(sum((s or 0) * term[1] for s, term in zip(steps, terms, strict=True)), width)
        # Steps that cancel only in the low bits do not make a value uniform.
        unknown = None in steps or (bits < width and not total and any(steps))
        strides.append(None if unknown else total)
    return _shape(strides, EXACT if bits >= width else bits)
