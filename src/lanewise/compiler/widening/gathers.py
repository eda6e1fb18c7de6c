"""Loads and stores in which each lane has an address of its own."""

from functools import reduce
from math import gcd

from lanewise.compiler.ir.printer import scaled_bytes
from lanewise.compiler.ir.types import bit_width
from lanewise.compiler.passes.accesses import extension_of, fits_a_word
from lanewise.compiler.widening.access import WideAccess


class Scattered(WideAccess):
    def load(self) -> list[str]:
        return [self.gather()]

    def store(self, fields: list[str]) -> None:
        self.out.do(f"call void @llvm.masked.scatter({self.type} {fields[0]}, {self._operands()})")

    def gather(self) -> str:
        if self.size < 4 and (fields := self.from_words()):
            return fields[0]
        operands = f"{self._operands()}, {self.type} poison"
        return self.out.value(f"call {self.type} @llvm.masked.gather({operands})")

    def from_words(self) -> list[str] | None:
        """Gathers a word round each record. Its other bytes lie in the aligned word where the
        record starts, so never in another page.
        """
        forms, out, words = self.forms, self.out, self.forms.wide("i32")
        fits = fits_a_word(self.pack, self.memory.machine)
        if not (short := fits and self.short_addresses(in_bytes=True)):
            return None
        base, offsets = forms.advance("ptr", short[0], self.pack.start), short[2]
        skew = forms.spread("i32", out.value(f"ptrtoint ptr {base} to i32"))
        ahead = out.value(
            f"and {words} {out.value(f'add {words} {offsets}, {skew}')}, splat (i32 3)"
        )
        spare = f"{words} splat (i32 {4 - self.pack.fields * self.size})"
        ahead = out.value(f"call {words} @llvm.umin({words} {ahead}, {spare})")
        starts = self._hidden(out.value(f"sub {words} {offsets}, {ahead}"))
        pointers = out.value(f"getelementptr i8, ptr {base}, {words} {starts}")
        mask = f"{self.mask_type} {self.mask or 'splat (i1 true)'}"
        operands = f"{forms.wide('ptr')} align 1 {pointers}, {mask}, {words} poison"
        return self.fields_of(out.value(f"call {words} @llvm.masked.gather({operands})"), ahead)

    def fields_of(self, found: str, ahead: str) -> list[str]:
        """The record in each word, which starts so many bytes in."""
        out, words, narrow = self.out, self.forms.wide("i32"), self.forms.wide(f"i{8 * self.size}")
        found = out.value(
            f"lshr {words} {found}, {out.value(f'shl {words} {ahead}, splat (i32 3)')}"
        )
        shifts = (f"splat (i32 {8 * self.size * field})" for field in range(self.pack.fields))
        fields = (out.value(f"lshr {words} {found}, {shift}") for shift in shifts)
        fields = (out.value(f"trunc {words} {field} to {narrow}") for field in fields)
        return [out.value(f"bitcast {narrow} {field} to {self.type}") for field in fields]

    def _operands(self) -> str:
        forms = self.forms
        if short := self.short_addresses():
            base, unit, indices = short
            parts = f"{scaled_bytes(unit)}, ptr {base}, {forms.wide('i32')} {self._hidden(indices)}"
            pointers = self.out.value(f"getelementptr {parts}")
        else:
            pointers = forms.vector(self.pointer, self.copy)
        mask = f"{self.mask_type} {self.mask or 'splat (i1 true)'}"
        return f"{forms.wide('ptr')} align {self.alignment} {pointers}, {mask}"

    def _hidden(self, indices: str) -> str:
        """If LLVM learns that indices are positive, it forgets that they fit 32 bits."""
        return self.out.hide(self.forms.wide("i32"), indices)

    def short_addresses(self, *, in_bytes: bool = False) -> tuple[str, int, str] | None:
        """A base, a unit, and 32-bit indices, of which a register holds twice as many."""
        forms, out, base = self.forms, self.out, self.pointer
        steps = []
        while base.op == "gep":
            index, scale = base.args[1], base.number
            if index.op in ("mul", "shl") and (by := index.args[1]).op == "int":  # A row's length.
                scale *= by.number if index.op == "mul" else 1 << by.number % 64
                index = index.args[0]
            steps.append((index, index.number * scale if index.op == "int" else scale))
            base = base.args[0]
        unit = 1 if in_bytes else gcd(self.size, *(multiple for _, multiple in steps))
        if not forms.is_scalar(base) or not self.memory.is_within(base, 31 + unit.bit_length()):
            return None
        type_, terms = forms.wide("i32"), []
        for index, multiple in steps:
            term = f"splat (i32 {multiple // unit % 2**32})"
            if index.op != "int":
                wide = f"{forms.wide('i64')} {forms.vector(index, self.copy)}"
                term = out.value(f"mul {type_} {out.value(f'trunc {wide} to {type_}')}, {term}")
            terms.append(term)
        indices = reduce(lambda a, b: out.value(f"add {type_} {a}, {b}"), terms)
        return forms.first(base, self.copy), unit, indices


class Unwrapped(Scattered):
    """Contiguous unless a short index wraps, as it may in memory of unknown extent."""

    def load(self) -> list[str]:
        start = self.forms.first(self.pointer, self.copy)
        return [self.either(self._holds(), lambda: self.load_vector(start, self.mask), self.gather)]

    def store(self, fields: list[str]) -> None:
        start = self.forms.first(self.pointer, self.copy)
        self.either(
            self._holds(),
            lambda: self.store_vector(fields[0], start, self.mask),
            lambda: Scattered.store(self, fields),
        )

    def _holds(self) -> str:
        extension = extension_of(self.pointer, self.forms.shapes)
        assert extension
        index, is_signed = extension.args[0], extension.op == "sext"
        reach = (self.forms.shapes.of(index).strides[0] or 0) * (self.lanes - 1)
        most = (1 << bit_width(index.type) - is_signed) - 1 - reach
        first = f"{index.type} {self.forms.first(index, self.copy)}"
        return self.out.value(f"icmp {'sle' if is_signed else 'ule'} {first}, {most}")
