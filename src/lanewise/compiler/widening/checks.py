"""Writes a gang's checks. At a fault it fills in the record, and leaves the whole function."""

from lanewise.compiler.ir.core import Value
from lanewise.compiler.ir.types import bit_width
from lanewise.compiler.passes.gang import EXACT, ORIGIN, Copy, Shape
from lanewise.compiler.widening.forms import Forms

_SELDOM = '!prof !{!"branch_weights", i32 1, i32 100000}'


class Checker:
    def __init__(self, forms: Forms) -> None:
        self.forms, self.out, self.shapes = forms, forms.out, forms.shapes
        self._label = ""
        self._faults: dict[str, list[str]] = {}  # The words that each block would record.

    def check(self, check: Value) -> None:
        """An index with strides is tested by its ends, and by lanes only if one is outside."""
        forms, out, (index, limit) = self.forms, self.out, check.args[:2]
        shape = self.shapes.of(index)
        below, above = shape.spread(forms.gang)
        has_ends = (
            shape.strides[0] is not None
            and shape.bits == EXACT
            and self.shapes.of(limit).is_uniform
            and above - below < 2 ** (bit_width(index.type) - 1)
        )
        copies = self._copies(check)
        if not has_ends or (forms.lanes == 1 and len(copies) == 1):
            for copy in copies:
                self._test(check, copy)
            return
        type_, room = index.type, forms.first(limit, ORIGIN)
        if above > below:
            room = out.value(
                f"call {type_} @llvm.usub.sat({type_} {room}, {type_} {above - below})"
            )
        suspect = "false"
        for copy in forms.computed_copies(shape):
            least = forms.advance(type_, forms.first(index, copy), below)
            outside = out.value(f"icmp uge {type_} {least}, {room}")
            suspect = out.value(f"or i1 {suspect}, {self._frozen(check, 'i1', outside)}")
        if shape.is_affine and not check.mask:
            _, wide, tall = (stride or 0 for stride in shape.strides)
            ordered = sorted(copies, key=lambda copy: copy[1] * wide + copy[2] * tall)
            copies = sorted({ordered[0], ordered[-1]})
        closer, after = out.fresh(), out.fresh()
        out.do(f"br i1 {suspect}, label {closer}, label {after}, {_SELDOM}")
        out.start(closer)
        for copy in copies:
            self._test(check, copy)
        # With every lane live, the ends were work-items. Saying so lets LLVM keep this code apart.
        out.do(f"br label {after}" if check.mask else "unreachable")
        out.start(after)

    def _copies(self, check: Value) -> list[Copy]:
        parts = [*check.args[:2], *([check.mask] if check.mask else [])]
        wide, tall = (any(self.shapes.of(p).strides[axis] != 0 for p in parts) for axis in (1, 2))
        return self.forms.gang.copies(wide, tall)

    def _frozen(self, check: Value, type_: str, flags: str) -> str:
        """An idle lane's index may be poison."""
        return self.out.value(f"freeze {type_} {flags}") if check.mask else flags

    def _test(self, check: Value, copy: Copy) -> None:
        forms, out, type_ = self.forms, self.out, check.args[0].type
        spell, flags = (self._vector, forms.wide("i1")) if forms.lanes > 1 else (forms.first, "i1")
        index, limit = (spell(arg, copy) for arg in check.args[:2])
        fails = out.value(
            f"icmp uge {forms.wide(type_) if forms.lanes > 1 else type_} {index}, {limit}"
        )
        if check.mask:
            frozen = self._frozen(check, flags, fails)
            fails = out.value(f"and {flags} {frozen}, {spell(check.mask, copy)}")
        bits = forms.bits(fails) if forms.lanes > 1 else fails
        found, after = out.fresh(), out.fresh()
        fails = out.value(f"icmp ne i{forms.lanes} {bits}, 0")
        out.do(f"br i1 {fails}, label {found}, label {after}, {_SELDOM}")
        out.start(found)
        lane = forms.first_set(bits) if forms.lanes > 1 else "0"
        index, limit, site, *rest = (self._lane(arg, copy, lane) for arg in check.args)
        if check.flags:
            index = out.value(f"{check.flags} i32 {index} to i64")
            limit = out.value(f"zext i32 {limit} to i64")
        self._label = self._label or out.fresh()
        self._faults[found] = [site, index, limit, *rest]
        out.do(f"br label {self._label}")
        out.start(after)

    # These two compute here what `Forms` would compute at the value's definition, for every gang.

    def _vector(self, value: Value, copy: Copy) -> str:
        shape = self.shapes.of(value)
        if shape.strides[0] and shape.bits == EXACT:
            return self.forms.spread(value.type, self._first(value, shape, copy), shape.strides[0])
        if shape.strides[0] == 0 and value.op != "int":
            return self.forms.spread(value.type, self._first(value, shape, copy))
        return self.forms.vector(value, copy)

    def _lane(self, value: Value, copy: Copy, lane: str) -> str:
        out, shape, type_ = self.out, self.shapes.of(value), value.type
        if shape.strides[0] == 0:
            return self._first(value, shape, copy)
        if shape.strides[0] is None or shape.bits != EXACT:
            return self.forms.lane(value, copy, lane)
        lane = lane if type_ == "i64" else out.value(f"trunc i64 {lane} to {type_}")
        step = out.value(f"mul {type_} {lane}, {shape.strides[0]}")
        return out.value(f"add {type_} {self._first(value, shape, copy)}, {step}")

    def _first(self, value: Value, shape: Shape, copy: Copy) -> str:
        if not shape.is_affine:
            return self.forms.first(value, copy)
        step = sum((stride or 0) * place for stride, place in zip(shape.strides, copy, strict=True))
        return self.forms.advance(value.type, self.forms.first(value, ORIGIN), step)

    def finish(self) -> None:
        """Write the block that failed checks go to. The current block must have ended."""
        if not self._faults:
            return
        out, words = self.out, []
        out.start(self._label)
        for column in zip(*self._faults.values(), strict=True):
            edges = zip(column, self._faults, strict=True)
            words.append(out.value(f"phi i64 {', '.join(f'[ {a}, {b} ]' for a, b in edges)}"))
        record = out.value(f"inttoptr i64 {words.pop()} to ptr")
        taken = out.value(f"atomicrmw xchg ptr {record}, i32 1 monotonic, align 8")
        with out.only_if(out.value(f"icmp eq i32 {taken}, 0")):
            for position, word in enumerate(words, 1):
                place = out.value(f"getelementptr i64, ptr {record}, i64 {position}")
                out.do(f"store i64 {word}, ptr {place}, align 8")
        out.do("ret void")
