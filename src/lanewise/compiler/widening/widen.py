"""Writes the code of a gang, from linearised code for one work-item."""

from collections.abc import Callable
from typing import NamedTuple

from lanewise.compiler import primitives
from lanewise.compiler.ir.core import ANY, UNLIKELY, Block, Function, Value
from lanewise.compiler.ir.printer import spell, spell_terminator
from lanewise.compiler.ir.types import bit_width, is_integer, sequence
from lanewise.compiler.passes.accesses import Pack, Pattern, find_packs
from lanewise.compiler.passes.gang import EXACT, ORIGIN, Copy
from lanewise.compiler.passes.memory import Memory
from lanewise.compiler.passes.shapes import Shapes
from lanewise.compiler.widening.checks import Checker
from lanewise.compiler.widening.forms import Forms
from lanewise.compiler.widening.lane_by_lane import LaneByLane
from lanewise.compiler.widening.lane_flags import LaneFlags
from lanewise.compiler.widening.packs import perform
from lanewise.compiler.widening.shuffles import Shuffler
from lanewise.compiler.widening.writer import Writer

SELDOM = '!prof !{!"branch_weights", i32 1, i32 1000}'

_ADDRESS_ARITHMETIC = ("gep", "add", "sub", "mul", "shl", "sext", "zext", "trunc")

Form = Callable[[Value, Copy], str]


class _Phi(NamedTuple):
    """One that has a name, and gets its arguments once every block is written."""

    value: Value
    block: Block
    copy: Copy
    type: str
    form: Form
    name: str
    place: list[str]


def widen(
    function: Function, shapes: Shapes, memory: Memory, out: Writer, inputs: dict[Value, str]
) -> Forms:
    """Continue `out` with the gang's code. `inputs` spells those that differ from their names."""
    return Widener(function, shapes, memory, out).run(inputs)


class Widener:
    def __init__(self, function: Function, shapes: Shapes, memory: Memory, out: Writer) -> None:
        self.function, self.shapes, self.memory, self.out = function, shapes, memory, out
        self.forms = Forms(out, shapes)
        self.checker = Checker(self.forms)
        self.used = {arg for value in function.values() for arg in value.args}
        self.labels = {block: out.fresh() for block in function.blocks}
        self.last_labels: dict[Block, str] = {}
        self.hints: dict[Value, str] = {}  # Metadata for branches.
        self.phis: list[_Phi] = []
        self.dereferenced: set[Value] = set()
        machine = memory.machine
        self.flags = None if machine.has_masks else LaneFlags(self.forms, machine.vector_bits)

    def run(self, inputs: dict[Value, str]) -> Forms:
        for value, name in inputs.items():
            is_vector = self.shapes.of(value).strides[0] is None
            (self.forms.vectors if is_vector else self.forms.scalars)[value, ORIGIN] = name
        out, after = self.out, self.out.fresh()
        out.do(f"br label {self.labels[self.function.blocks[0]]}")
        for block in self.function.blocks:
            out.start(self.labels[block])
            self.block(block)
            self.last_labels[block] = out.label
            end = block.terminator
            args = [self.forms.first(arg, ORIGIN) for arg in end.args]
            text = spell_terminator(end, args, [self.labels[target] for target in end.blocks])
            hint = f", {SELDOM}" if end.flags == UNLIKELY else self.hints.get(end, "")
            out.do(f"br label {after}" if end.op == "ret" else text + hint)
        self.checker.finish()
        out.start(after)
        self.complete_phis()
        return self.forms

    def block(self, block: Block) -> None:
        forms, out = self.forms, self.out
        phis = list(block.phis())
        if phis:
            place = out.bookmark()
            for value in phis:
                self.name_phi(value, block, place)
            forms.places.update(dict.fromkeys(phis, out.bookmark()))
        self.dereferenced = _dereferenced(block)
        packs = find_packs(block, self.shapes, self.memory)
        for value in block.body[len(phis) : -1]:
            if value.is_pure:
                self.compute(value)
            elif value.op in ("load", "store") and not value.is_ordered:
                for pack in packs.get(value, ()):
                    if self.is_better_in_turn(pack):
                        LaneByLane(value, False, forms, self.memory).perform()
                    else:
                        perform(pack, forms, self.memory)
            elif value.op == "check":
                self.checker.check(value)
            elif value.op == "fence":
                out.do(spell(value, [], ""))
            elif value.detail == ANY:
                forms.scalars[value, ORIGIN] = forms.any(value.args[0])
            elif value.detail in primitives.CROSS_LANE:
                self.cross_lanes(value)
            else:
                LaneByLane(value, value in self.used, forms, self.memory).perform()
            if value.type != "void":
                forms.places[value] = out.bookmark()

    def is_better_in_turn(self, pack: Pack) -> bool:
        """For a scatter that the CPU lacks, LLVM would write a test and a store for each lane."""
        store = pack.leader
        if pack.pattern is not Pattern.SCATTERED or store.op != "store":
            return False
        is_native = self.memory.machine.has_masks and bit_width(store.accessed_type) >= 32
        return not is_native and store.mask is not None

    def name_phi(self, value: Value, block: Block, place: list[str]) -> None:
        forms, flags, shape = self.forms, self.flags, self.shapes.of(value)
        lane = shape.strides[0]

        def name(copy: Copy, type_: str, form: Form) -> str:
            self.phis.append(_Phi(value, block, copy, type_, form, self.out.fresh(), place))
            return self.phis[-1].name

        for copy in forms.computed_copies(shape) if lane is not None else ():
            forms.scalars[value, copy] = name(copy, value.type, forms.first)
        for copy in forms.copies(shape) if lane is None or (lane and shape.bits != EXACT) else ():
            if flags and value.type == "i1":
                flags.define(value, copy, name(copy, flags.type, flags.of))
            else:
                forms.vectors[value, copy] = name(copy, forms.wide(value.type), forms.vector)

    def complete_phis(self) -> None:
        for value, block, copy, type_, form, name, place in self.phis:
            edges = [
                f"[ {form(arg, copy)}, {self.last_labels[source]} ]"
                for arg, source in zip(value.args, value.blocks, strict=True)
                for _ in range(source.successors.count(block))
            ]
            place.append(f"  {name} = phi {type_} {', '.join(edges)}")

    def compute(self, value: Value) -> None:
        forms, out, shape = self.forms, self.out, self.shapes.of(value)
        if shape.strides[0] is None:
            compute: Form = self.divide if value.may_trap else forms.compute_vector
            for copy in forms.copies(shape):
                if self.flags and value.type == "i1":
                    self.flags.compute(value, copy)
                else:
                    forms.vectors[value, copy] = compute(value, copy)
            return
        # Lane 0 stands for the other lanes, so must not be poison unless that would be a fault.
        stands_alone = not any(any(self.shapes.of(arg).strides) for arg in value.args)
        flags = value.flags if stands_alone or value in self.dereferenced else ""
        for copy in forms.computed_copies(shape):
            args = [forms.first(arg, copy) for arg in value.args]
            if (
                value.may_trap
                and not shape.is_affine
                and (live := forms.is_live(value, copy, shape))
            ):
                one = "1" if is_integer(value.type) else f"splat ({sequence(value.type)[1]} 1)"
                divisors = f"{value.type} {args[1]}, {value.type} {one}"
                args[1] = out.value(f"select i1 {live}, {divisors}")
            forms.scalars[value, copy] = out.value(spell(value, args, flags))

    def divide(self, value: Value, copy: Copy) -> str:
        """No CPU divides integers in vectors, but a wide enough float gives the exact quotient."""
        forms, out, type_ = self.forms, self.out, self.forms.wide(value.type)
        top, bottom = (forms.vector(arg, copy) for arg in value.args)
        if bit_width(value.type) > 32:
            if mask := forms.mask(value, copy, self.shapes.of(value)):
                one = f"{type_} splat ({value.type} 1)"
                bottom = out.value(f"select {forms.wide('i1')} {mask}, {type_} {bottom}, {one}")
            return out.value(spell(value, [top, bottom], "", forms.wide))
        sign, real = value.op[0], forms.wide("float" if bit_width(value.type) <= 16 else "double")
        reals = [out.value(f"{sign}itofp {type_} {side} to {real}") for side in (top, bottom)]
        quotient = out.value(f"fdiv {real} {reals[0]}, {reals[1]}")
        quotient = out.value(f"fpto{sign}i {real} {quotient} to {type_}")
        if value.op.endswith("div"):
            return quotient
        return out.value(f"sub {type_} {top}, {out.value(f'mul {type_} {quotient}, {bottom}')}")

    def cross_lanes(self, value: Value) -> None:
        """The gang is one sub-group, so its barrier is already met."""
        forms, out, lanes = self.forms, self.out, self.forms.lanes
        if value.detail == primitives.SUB_GROUP_BARRIER:
            return
        assert is_integer(value.type) and forms.gang.items == lanes
        source = f"{forms.wide(value.args[0].type)} {forms.vector(value.args[0], ORIGIN)}"
        if value.detail == primitives.BALLOT:
            votes, flags = out.value(f"icmp ne {source}, zeroinitializer"), forms.wide("i1")
            if mask := forms.mask(value, ORIGIN, self.shapes.varying):
                votes = out.value(
                    f"select {flags} {mask}, {flags} {votes}, {flags} zeroinitializer"
                )
            forms.scalars[value, ORIGIN] = out.value(f"zext i{lanes} {forms.bits(votes)} to i64")
            return
        if forms.is_scalar(value.args[0]):
            forms.scalars[value, ORIGIN] = forms.first(value.args[0], ORIGIN)
            return
        frozen = out.value(f"freeze {source}")
        if forms.is_scalar(value.args[1]):
            lane = out.value(f"and i32 {forms.first(value.args[1], ORIGIN)}, {lanes - 1}")
            item = f"extractelement {forms.wide(value.type)} {frozen}, i32 {lane}"
            forms.scalars[value, ORIGIN] = out.value(item)
        else:
            picks = forms.vector(value.args[1], ORIGIN)
            forms.vectors[value, ORIGIN] = Shuffler(out, lanes, value.type).permute(
                frozen, picks, self.memory.machine
            )


def _dereferenced(block: Block) -> set[Value]:
    """The parts of the addresses that every work-item of the gang uses in this block."""
    found: set[Value] = set()
    for value in reversed(block.body):
        if value.op in ("load", "store") and not value.mask:
            found.add(value.args[0])
        elif value in found and value.op in _ADDRESS_ARITHMETIC:
            found.update(value.args)
    return found
