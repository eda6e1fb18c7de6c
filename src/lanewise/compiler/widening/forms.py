"""The spellings of a work-item's values in a gang's code.

A value is computed once for each copy of the vector code in which it differs. One with a lane
stride is kept as the scalar of lane 0; its vector is made only if something asks for it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce

from lanewise.compiler.ir.core import Value
from lanewise.compiler.ir.printer import spell
from lanewise.compiler.ir.types import bit_width, signed
from lanewise.compiler.passes.gang import EXACT, Copy, Shape
from lanewise.compiler.passes.shapes import Shapes
from lanewise.compiler.widening.writer import Writer, vector_constant

_ADDRESSING = ("gep", "sext", "zext")  # A scalar access does these for nothing.


class Forms:
    def __init__(self, out: Writer, shapes: Shapes) -> None:
        self.out = out
        self.shapes = shapes
        self.gang = shapes.gang
        self.lanes = shapes.gang.lanes
        self.scalars: dict[tuple[Value, Copy], str] = {}
        self.vectors: dict[tuple[Value, Copy], str] = {}
        self.places: dict[Value, list[str]] = {}  # Just after each definition.
        self._spilled: dict[Value, str] = {}
        self._slots: dict[tuple[str, int], str] = {}
        self._top = out.bookmark()
        self._masks: dict[tuple[Value, tuple[Copy, ...], bool], str] = {}

    def wide(self, type_: str) -> str:
        return type_ if type_ == "void" else f"<{self.lanes} x {type_}>"

    def copies(self, shape: Shape) -> list[Copy]:
        """Those in which a value of that shape differs."""
        return self.gang.copies(shape.strides[1] != 0, shape.strides[2] != 0)

    def computed_copies(self, shape: Shape) -> list[Copy]:
        """Those whose scalars do not follow from the first copy's."""
        if shape.bits != EXACT:
            return self.copies(shape)
        return self.gang.copies(shape.strides[1] is None, shape.strides[2] is None)

    def own_copy(self, value: Value, copy: Copy) -> Copy:
        """The copy that holds the value which `copy` uses."""
        _, wide, tall = self.shapes.of(value).strides
        return 0, copy[1] if wide != 0 else 0, copy[2] if tall != 0 else 0

    def place_of(self, value: Value) -> list[str]:
        return self.places.get(value, self._top)

    def is_scalar(self, value: Value) -> bool:
        return self.shapes.of(value).strides[0] == 0

    def first(self, value: Value, copy: Copy) -> str:
        """Lane 0 of a value that has a lane stride."""
        if value.op in ("int", "const"):
            return value.detail
        key = value, self.own_copy(value, copy)
        if found := self.scalars.get(key):
            return found
        _, wide, tall = self.shapes.of(value).strides
        nearest = 0, copy[1] if wide is None else 0, copy[2] if tall is None else 0
        found = self.scalars.get((value, nearest)) or value.detail
        if step := (wide or 0) * copy[1] + (tall or 0) * copy[2]:
            with self.out.at(self.place_of(value)):
                found = self.advance(value.type, found, step)
        self.scalars[key] = found
        return found

    def advance(self, type_: str, start: str, step: int) -> str:
        if not step:
            return start
        if type_[0] == "p":
            return self.out.value(f"getelementptr i8, {type_} {start}, i64 {step}")
        return self.out.value(f"add {type_} {start}, {signed(step, bit_width(type_))}")

    def vector(self, value: Value, copy: Copy) -> str:
        if value.op in ("int", "const"):
            is_blank = value.detail in ("poison", "undef", "zeroinitializer")
            return value.detail if is_blank else f"splat ({value.type} {value.detail})"
        key = value, self.own_copy(value, copy)
        if not (found := self.vectors.get(key)):
            (lane, _, _), bits = self.shapes.of(value)
            assert lane is not None
            with self.out.at(self.place_of(value)):
                if lane and bits != EXACT:
                    found = self.compute_vector(value, copy)
                else:
                    found = self.spread(value.type, self.first(value, copy), lane)
            self.vectors[key] = found
        return found

    def spread(self, type_: str, first: str, stride: int = 0) -> str:
        out, wide = self.out, self.wide(type_)
        step_type = "i64" if type_[0] == "p" else type_
        if stride:
            bits = bit_width(step_type)
            steps = vector_constant(
                step_type, [signed(i * stride, bits) for i in range(self.lanes)]
            )
            if type_[0] == "p":
                return out.value(f"getelementptr i8, {type_} {first}, {self.wide('i64')} {steps}")
            return out.value(f"add {wide} {self.spread(type_, first)}, {steps}")
        return out.splat(self.lanes, type_, first)

    def compute_vector(self, value: Value, copy: Copy) -> str:
        args = [self.vector(arg, copy) for arg in value.args]
        return self.out.value(spell(value, args, value.flags, self.wide))

    def lane(
        self, value: Value, copy: Copy, lane: int | str, given: dict[Value, str] | None = None
    ) -> str:
        """One work-item's value. A lane that is not a constant is an i64."""
        if given and value in given:
            return given[value]
        (stride, _, _), bits = self.shapes.of(value)
        if stride == 0:
            return self.first(value, copy)
        if stride and bits == EXACT and isinstance(lane, int):
            return self.advance(value.type, self.first(value, copy), stride * lane)
        if stride and bits == EXACT and value.type == "ptr":
            step = self.out.value(f"mul i64 {lane}, {stride}")
            return self.out.value(f"getelementptr i8, ptr {self.first(value, copy)}, i64 {step}")
        if value.op in _ADDRESSING:
            args = [self.lane(arg, copy, lane, given) for arg in value.args]
            return self.out.value(spell(value, args, ""))
        if slot := self._spilled.get(value):
            address = self.out.value(f"getelementptr {value.type}, ptr {slot}, i64 {lane}")
            return self.out.value(f"load volatile {value.type}, ptr {address}")
        vector = f"{self.wide(value.type)} {self.vector(value, copy)}"
        return self.out.value(f"extractelement {vector}, i64 {lane}")

    @contextmanager
    def taking_apart(self, values: list[Value], copy: Copy) -> Iterator[None]:
        """Within this, `lane` reads these from the stack: a load costs less than an extraction."""
        pending = list(values)
        while pending:
            value = pending.pop()
            if self.is_scalar(value) or self.shapes.of(value).is_affine:
                continue
            if value.op in _ADDRESSING:
                pending += value.args
            elif value not in self._spilled and bit_width(value.type) in (8, 16, 32, 64):
                type_ = self.wide(value.type)
                slot = self._slots.get((type_, len(self._spilled))) or self.out.stack(type_)
                self._slots[type_, len(self._spilled)] = slot
                self._spilled[value] = slot
                self.out.do(f"store volatile {type_} {self.vector(value, copy)}, ptr {slot}")
        yield
        self._spilled.clear()

    def mask(self, user: Value, copy: Copy, shape: Shape) -> str | None:
        """The lanes for which one copy of `user` acts, or None if it acts for all."""
        if user.mask is None or (self.is_scalar(user.mask) and not self.may_idle(user, shape)):
            return None
        return self._merged(user.mask, copy, shape, any_lane=False)

    def is_live(self, user: Value, copy: Copy, shape: Shape) -> str | None:
        """Whether one copy of `user` acts for any lane, or None if it must."""
        if user.mask is None or not self.may_idle(user, shape):
            return None
        return self._merged(user.mask, copy, shape, any_lane=True)

    def any(self, mask: Value) -> str:
        return self._merged(mask, (0, 0, 0), Shape((0, 0, 0)), any_lane=True)

    def bits(self, mask: str) -> str:
        return self.out.value(f"bitcast {self.wide('i1')} {mask} to i{self.lanes}")

    def first_set(self, bits: str) -> str:
        type_ = f"i{self.lanes}"
        lane = self.out.value(f"call {type_} @llvm.cttz({type_} {bits}, i1 false)")
        return lane if type_ == "i64" else self.out.value(f"zext {type_} {lane} to i64")

    def may_idle(self, user: Value, shape: Shape) -> bool:
        """Code runs only if some work-item needs it, but that may be one in another copy."""
        if not user.mask:
            return False
        pairs = zip(self.shapes.of(user.mask).strides[1:], shape.strides[1:], strict=True)
        return any(first != 0 and second != 0 for first, second in pairs)

    def _merged(self, mask: Value, copy: Copy, shape: Shape, *, any_lane: bool) -> str:
        """The union of `mask` over the copies that share a value of that shape with `copy`."""
        own = self.shapes.of(mask)
        sharing = tuple(
            other
            for other in self.copies(own)
            if all(
                other[axis] == copy[axis] or 0 in (shape.strides[axis], own.strides[axis])
                for axis in (1, 2)
            )
        )
        if not (found := self._masks.get((mask, sharing, any_lane))):
            out, scalar = self.out, any_lane and self.is_scalar(mask)
            type_, form = ("i1", self.first) if scalar else (self.wide("i1"), self.vector)
            parts = [form(mask, other) for other in sharing]
            with out.at(self.place_of(mask)):
                found = reduce(lambda a, b: out.value(f"or {type_} {a}, {b}"), parts)
                if any_lane and not scalar:
                    found = out.value(f"icmp ne i{self.lanes} {self.bits(found)}, 0")
            self._masks[mask, sharing, any_lane] = found
        return found
