"""Writes one thread's code: a scalar copy of each instruction for each work-item that needs one."""

import re

from lanewise.compiler import primitives
from lanewise.compiler.gpu.addresses import BITS, split_modulo
from lanewise.compiler.gpu.alignment import Residues
from lanewise.compiler.gpu.kernel import GIVEN_ALIGNMENT, WIDEST_ACCESS, Kernel
from lanewise.compiler.gpu.target import GpuTarget
from lanewise.compiler.ir.core import ANY, Block, Function, Value
from lanewise.compiler.ir.flow import Flow
from lanewise.compiler.ir.printer import spell
from lanewise.compiler.ir.types import signed
from lanewise.compiler.passes.accesses import true_stride
from lanewise.compiler.passes.gang import ORIGIN, Copy, Shape
from lanewise.compiler.passes.memory import root_of
from lanewise.compiler.passes.shapes import Shapes
from lanewise.compiler.widening.widen import Widener
from lanewise.compiler.widening.writer import Writer

_SHORT_LOOP = 128
_ORDERING = re.compile(r"acquire|release|acq_rel|seq_cst")


def aligned(out: Writer, pointer: str, alignment: int) -> str:
    """The first address from `pointer` on that has the alignment."""
    if alignment <= GIVEN_ALIGNMENT:
        return pointer
    negated = out.value(f"sub i64 0, {out.value(f'ptrtoint ptr {pointer} to i64')}")
    gap = out.value(f"and i64 {negated}, {alignment - 1}")
    return out.value(f"getelementptr i8, ptr {pointer}, i64 {gap}")


class Thread(Widener):
    """`multiples` are the inputs that are multiples of something in a gang's first column."""

    def __init__(
        self,
        function: Function,
        shapes: Shapes,
        kernel: Kernel,
        target: GpuTarget,
        out: Writer,
        multiples: dict[Value, int],
    ) -> None:
        super().__init__(function, shapes, kernel.memory, out)
        self.kernel, self.target = kernel, target
        roots = dict.fromkeys(kernel.separate | kernel.shared, WIDEST_ACCESS)
        self.anywhere = Residues(function, roots)
        self.first_column = Residues(function, roots | multiples) if multiples else self.anywhere
        self.anchors: dict[object, tuple[str, int]] = {}

    def unroll_short_loops(self) -> None:
        for loop in Flow(self.function).loops:
            if loop.is_innermost and sum(len(block.body) for block in loop.blocks) <= _SHORT_LOOP:
                self.hints |= {latch.terminator: ", !llvm.loop !1" for latch in loop.latches}

    def block(self, block: Block) -> None:
        forms, out, phis = self.forms, self.out, list(block.phis())
        place = out.bookmark()
        for value in phis:
            self.name_phi(value, block, place)
        forms.places.update(dict.fromkeys(phis, out.bookmark()))
        # These keep their flags: the first copy is a work-item that runs them, or stands for none.
        self.dereferenced = {v for v in block.body if not v.mask or v.type[0] not in "ip"}
        self.anchors.clear()
        for value in block.body[len(phis) : -1]:
            if value.is_pure:
                self.compute(value)
            elif value.detail == ANY:
                forms.scalars[value, ORIGIN] = forms.any(value.args[0])
            elif value.op == "check":
                self.checker.check(value)
            elif value.op == "alloca":
                for copy in forms.gang.copies():
                    wanted = int(value.detail)
                    given = min(wanted, GIVEN_ALIGNMENT)
                    slot = out.stack(f"[{value.number + wanted - given} x i8]", given)
                    forms.scalars[value, copy] = aligned(out, slot, wanted)
            elif value.op == "fence":
                out.do(f'fence syncscope("{self.target.device_scope}") {value.detail.split()[-1]}')
            elif value.detail == primitives.BARRIER:
                out.do(spell(value, [], ""))
            else:
                self._perform(value)
            if value.type != "void":
                forms.places[value] = out.bookmark()

    def _perform(self, value: Value) -> None:
        forms, out, shape = self.forms, self.out, self.shapes.varying
        is_plain = value.op in ("load", "store") and not value.is_ordered
        if is_plain:
            strides = [self.shapes.of(arg).strides for arg in value.args]
            wide, tall = (None if any(s[axis] != 0 for s in strides) else 0 for axis in (1, 2))
            shape = Shape((0, wide, tall))
        for copy in forms.copies(shape):
            args = [forms.first(arg, copy) for arg in value.args]
            live, before = forms.is_live(value, copy, shape), out.label
            with out.only_if(live):
                result = self._access(value, copy, args) if is_plain else self._act(value, args)
                inside = out.label
            if live and value.type != "void":
                result = out.value(f"phi {value.type} [ {result}, {inside} ], [ undef, {before} ]")
            forms.scalars[value, copy] = result

    def _access(self, value: Value, copy: Copy, args: list[str]) -> str:
        """With its alignment and a shared base, LLVM can merge it with its neighbours."""
        pointer, (_, column, row) = value.args[0], copy
        across, down = (true_stride(pointer, self.shapes, self.memory, axis) for axis in (1, 2))
        if across is not None and not value.mask:
            known = self.first_column.alignment(pointer, across * column)
        else:
            known = self.anywhere.alignment(pointer, 0)
        root = root_of(pointer)
        if not value.mask and self.memory.is_within(root, BITS):
            terms, offset = split_modulo(pointer)
            offset += (across or 0) * column + (down or 0) * row
            key = terms, column if across is None else across, row if down is None else down
            anchor, start = self.anchors.setdefault(
                (key, across is None, down is None), (args[0], offset)
            )
            args[0] = self.forms.advance("ptr", anchor, signed(offset - start, BITS))
        access = value.like(value.type, value.args)
        access.number = min(max(value.number, known), WIDEST_ACCESS)
        is_fixed = value.op == "load" and root in self.kernel.read_only
        return self._write(value, spell(access, args, "") + ", !invariant.load !{}" * is_fixed)

    def _act(self, value: Value, args: list[str]) -> str:
        """A call, or a volatile or atomic access. Atomics are relaxed ones between fences."""
        if value.op == "call" or not value.detail:
            return self._write(value, spell(value, args, value.flags))
        target, atomic = self.target, value.like(value.type, value.args)
        scope = target.group_scope if self.kernel.is_shared(value.args[0]) else target.device_scope
        atomic.detail = f' syncscope("{scope}")' + " monotonic" * (1 + (value.op == "cmpxchg"))
        is_ordered = _ORDERING.search(value.detail)
        if is_ordered:
            self.out.do(f'fence syncscope("{scope}") seq_cst')
        result = self._write(value, spell(atomic, args, value.flags))
        if is_ordered and value.op != "store":
            self.out.do(f'fence syncscope("{scope}") acq_rel')
        if value.op == "cmpxchg":
            return self.out.value(f"extractvalue {{ {value.type}, i1 }} {result}, 0")
        return result

    def _write(self, value: Value, text: str) -> str:
        if value.type != "void":
            return self.out.value(text)
        self.out.do(text)
        return ""
