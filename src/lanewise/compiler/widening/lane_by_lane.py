"""Operations that each work-item of a gang must perform on its own: atomics and calls."""

from lanewise.compiler.ir.core import ATOMICS, Value
from lanewise.compiler.ir.printer import spell
from lanewise.compiler.ir.types import is_integer
from lanewise.compiler.passes.gang import Copy
from lanewise.compiler.passes.memory import Memory, root_of
from lanewise.compiler.widening import tallies
from lanewise.compiler.widening.forms import Forms
from lanewise.compiler.widening.tallies import REDUCTIONS, neutral

_OPERATORS = ("add", "sub", "and", "or", "xor", "fadd", "fsub")
_FUNCTIONS = {name: function for name, function in REDUCTIONS.items() if name not in _OPERATORS}
_FUNCTIONS |= {"fmin": "minnum", "fmax": "maxnum"}


def is_combinable(value: Value, is_used: bool) -> bool:
    """Whether lanes that share an address may share one atomic operation."""
    if value.op != "atomicrmw" or not is_integer(value.type):
        return False
    return value.flags == "add" or (value.flags in REDUCTIONS and not is_used)


class LaneByLane:
    def __init__(self, value: Value, is_used: bool, forms: Forms, memory: Memory) -> None:
        self.value, self.is_used, self.forms, self.out = value, is_used, forms, forms.out
        root = root_of(value.args[0]) if value.is_ordered else None
        # A group runs on one thread, so its local memory needs no locked instructions.
        self.is_plain = root in memory.unshared
        self.tallied = memory.tallied.get(root)

    def perform(self) -> None:
        forms, value, shape = self.forms, self.value, self.forms.shapes.varying
        for copy in forms.gang.copies():
            if forms.lanes == 1:
                args = [forms.first(arg, copy) for arg in value.args]
                forms.scalars[value, copy] = self._if(forms.is_live(value, copy, shape), args)
                continue
            mask = forms.mask(value, copy, shape)
            if is_combinable(value, self.is_used) and forms.is_scalar(value.args[0]):
                result = self._combined(copy, mask, forms.is_live(value, copy, shape))
            else:
                with forms.taking_apart(value.args, copy):
                    if value.op in ATOMICS and not (self.is_plain or self.tallied):
                        self._prefetch(copy)
                    result = self._in_turn(copy, mask)
            forms.vectors[value, copy] = result

    def _prefetch(self, copy: Copy) -> None:
        """Locked instructions wait for memory one after another. Prefetches wait together."""
        forms, pointer = self.forms, self.value.args[0]
        if forms.shapes.of(pointer).strides[0] is None and self.value.mask is None:
            for lane in range(forms.lanes):
                address = forms.lane(pointer, copy, lane)
                self.out.do(f"call void @llvm.prefetch(ptr {address}, i32 1, i32 3, i32 1)")

    def _if(self, condition: str | None, args: list[str]) -> str:
        out = self.out
        before = out.label
        with out.only_if(condition):
            result, inside = self._once(args), out.label
        if condition is None or not self.is_used:
            return result
        return out.value(f"phi {self.value.type} [ {result}, {inside} ], [ poison, {before} ]")

    def _once(self, args: list[str]) -> str:
        value, out = self.value, self.out
        if self.is_plain and (result := self._plain(args)):
            return result
        if self.tallied:
            tallies.note(out, self.tallied, value, *args)
            return "poison"
        text = spell(value, args, value.flags)
        if value.type == "void":
            out.do(text)
            return "poison"
        result = out.value(text)
        if value.op == "cmpxchg":
            return out.value(f"extractvalue {{ {value.type}, i1 }} {result}, 0")
        return result

    def _plain(self, args: list[str]) -> str | None:
        value, out, operation = self.value, self.out, self.value.flags
        type_, function = value.accessed_type, _FUNCTIONS.get(operation)
        if value.op == "atomicrmw" and not function and operation not in (*_OPERATORS, "xchg"):
            return None
        place = f"ptr {args[0]}, align {value.number}"
        old, new = out.value(f"load {type_}, {place}"), args[-1]
        if value.op == "cmpxchg":
            found = out.value(f"icmp eq {type_} {old}, {args[1]}")
            new = out.value(f"select i1 {found}, {type_} {new}, {type_} {old}")
        elif function:
            new = out.value(f"call {type_} @llvm.{function}({type_} {old}, {type_} {new})")
        elif operation in _OPERATORS:
            new = out.value(f"{operation} {type_} {old}, {new}")
        if value.op != "load":
            out.do(f"store {type_} {new}, {place}")
        return old

    def _one_lane(self, copy: Copy, lane: int | str, results: str) -> str:
        value, forms = self.value, self.forms
        result = self._once([forms.lane(arg, copy, lane) for arg in value.args])
        if not self.is_used:
            return results
        vector = f"{forms.wide(value.type)} {results}"
        return self.out.value(f"insertelement {vector}, {value.type} {result}, i64 {lane}")

    def _in_turn(self, copy: Copy, mask: str | None) -> str:
        """Visits the set bits of the mask. Cheap operations are unrolled for a full one."""
        forms, out, bits = self.forms, self.out, f"i{self.forms.lanes}"
        type_ = forms.wide(self.value.type if self.is_used else "i1")
        start = forms.bits(mask) if mask else "-1"
        before, full, test, body, after = out.label, *(out.fresh() for _ in range(4))
        unrolled = out.value(f"icmp eq {bits} {start}, -1") if self.is_plain else "false"
        out.do(f"br i1 {unrolled}, label {full}, label {test}")
        out.start(full)
        all_results = "poison"
        for lane in range(forms.lanes if self.is_plain else 0):
            all_results = self._one_lane(copy, lane, all_results)
        out.do(f"br label {after}")
        out.start(test)
        left, results, phis = out.fresh(), out.fresh(), out.bookmark()
        more = out.value(f"icmp ne {bits} {left}, 0")
        out.do(f"br i1 {more}, label {body}, label {after}")
        out.start(body)
        updated = self._one_lane(copy, forms.first_set(left), results)
        rest = out.value(f"and {bits} {left}, {out.value(f'add {bits} {left}, -1')}")
        out.do(f"br label {test}")
        with out.at(phis):
            out.do(f"{left} = phi {bits} [ {start}, {before} ], [ {rest}, {body} ]")
            out.do(f"{results} = phi {type_} [ poison, {before} ], [ {updated}, {body} ]")
        out.start(after)
        return out.value(f"phi {type_} [ {all_results}, {full} ], [ {results}, {test} ]")

    def _combined(self, copy: Copy, mask: str | None, live: str | None) -> str:
        value, forms, out, lanes = self.value, self.forms, self.out, self.forms.lanes
        reduction, type_ = REDUCTIONS[value.flags], forms.wide(value.type)
        operands = forms.vector(value.args[1], copy)
        if mask:
            idle = f"{type_} splat ({value.type} {neutral(reduction, value.type)})"
            operands = out.value(f"select {forms.wide('i1')} {mask}, {type_} {operands}, {idle}")
        total = out.value(f"call {value.type} @llvm.vector.reduce.{reduction}({type_} {operands})")
        old = self._if(live, [forms.first(value.args[0], copy), total])
        if not self.is_used:
            return "poison"
        sums, distance = operands, 1
        while distance < lanes:
            picks = range(lanes - distance, 2 * lanes - distance)
            sums = out.value(
                f"add {type_} {sums}, {out.shuffle(type_, 'zeroinitializer', sums, picks)}"
            )
            distance *= 2
        earlier = out.value(f"sub {type_} {sums}, {operands}")
        return out.value(f"add {type_} {forms.spread(value.type, old)}, {earlier}")
