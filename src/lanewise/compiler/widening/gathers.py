"""Loads and stores in which each lane has an address of its own."""

from collections.abc import Iterator
from functools import reduce
from math import gcd

from lanewise.compiler.ir.printer import scaled_bytes
from lanewise.compiler.ir.types import bit_width
from lanewise.compiler.passes.accesses import (
    Pattern,
    exchange_of,
    extension_of,
    fits_a_word,
    lookup_unit,
    root_of,
    table_index,
)
from lanewise.compiler.widening.access import SPARE, WideAccess
from lanewise.compiler.widening.shuffles import Shuffler
from lanewise.compiler.widening.writer import vector_constant, vector_of

_PAGE = 4096  # The smallest that memory is protected in.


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

    def permute(self, vector: str, picks: str) -> str:
        return self.shuffler.permute(vector, picks, self.memory.machine)

    def look_up(self, element: str, start: str, vectors: int, picks: str) -> str:
        """The elements that 32-bit indices pick from a few vectors' worth of memory."""
        out, lanes, type_, result = self.out, self.lanes, self.forms.wide(element), "poison"
        shuffler, indices = Shuffler(out, lanes, element), f"{self.forms.wide('i32')} {picks}"
        for number in range(vectors):
            address = self.forms.advance("ptr", start, number * bit_width(type_) // 8)
            # Volatile, because it may reach past the object that LLVM knows.
            vector = out.value(f"load volatile {type_}, ptr {address}, align 1")
            found = f"{type_} {shuffler.permute(vector, picks, self.memory.machine)}"
            is_here = out.value(f"icmp uge {indices}, splat (i32 {number * lanes})")
            result = out.value(f"select {self.mask_type} {is_here}, {found}, {type_} {result}")
        return result

    def lane_numbers(self) -> str:
        return vector_constant("i32", range(self.lanes))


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


class Window(Scattered):
    """A load whose lanes probably all read from one vector's worth of memory."""

    def load(self) -> list[str]:
        out, type_, short = self.out, self.forms.wide("i32"), self.short_addresses()
        if not short or short[1] != self.size:
            return super().load()
        base, _, indices = short
        ends = []
        for extreme, neutral in (("smin", 2**31 - 1), ("smax", -(2**31))):
            live = f"{type_} {indices}"
            if self.mask:
                idle = f"{type_} splat (i32 {neutral})"
                live = (
                    f"{type_} {out.value(f'select {self.mask_type} {self.mask}, {live}, {idle}')}"
                )
            ends.append(out.value(f"call i32 @llvm.vector.reduce.{extreme}({live})"))
        least, greatest = (out.value(f"sext i32 {end} to i64") for end in ends)
        reach = out.value(f"sub i64 {greatest}, {least}")

        def permuted() -> str:
            last = self.forms.spread("i32", out.value(f"trunc i64 {reach} to i32"))
            between = out.value(f"icmp ule {type_} {self.lane_numbers()}, {last}")
            start = out.value(f"getelementptr {scaled_bytes(self.size)}, ptr {base}, i64 {least}")
            picks = out.value(f"sub {type_} {indices}, {self.forms.spread('i32', ends[0])}")
            return self.permute(self.load_vector(start, between), picks)

        return [
            self.either(out.value(f"icmp ult i64 {reach}, {self.lanes}"), permuted, self.gather)
        ]


class Table(Scattered):
    """A load whose index has a small range. Some lane reads in it, so its page is readable."""

    def load(self) -> list[str]:
        forms, out, lanes = self.forms, self.out, self.lanes
        index = table_index(self.pointer, self.size, forms.shapes)
        assert index
        low, high = forms.shapes.ranges.of(index)
        count, type_ = (high - low) // lanes + 1, forms.wide("i32")
        start = forms.lane(self.pointer, self.copy, 0, {index: str(low)})
        place = out.value(f"and i64 {out.value(f'ptrtoint ptr {start} to i64')}, {_PAGE - 1}")
        is_one_page = out.value(f"icmp ule i64 {place}, {_PAGE - count * lanes * self.size}")

        def permuted() -> str:
            wide = forms.wide(index.type)
            picks = f"sub {wide} {forms.vector(index, self.copy)}, splat ({index.type} {low})"
            picks = out.value(f"trunc {wide} {out.value(picks)} to {type_}")
            return self.look_up(self.element, start, count, picks)

        return [self.either(is_one_page, permuted, self.gather)]


class Lookup(Scattered):
    """A load from an allocation that is so small that a few vectors hold it all."""

    def load(self) -> list[str]:
        unit, words = lookup_unit(self.leader, self.lanes, self.memory), self.forms.wide("i32")
        if not (short := self.short_addresses(in_bytes=True)):
            return super().load()
        base, _, offsets = short
        vectors = -(-self.memory.tables[root_of(self.pointer)] // (self.lanes * unit))
        picks = self.out.value(f"udiv {words} {offsets}, splat (i32 {unit})")
        if unit == self.size:
            return [self.look_up(self.element, base, vectors, picks)]
        ahead = self.out.value(f"and {words} {offsets}, splat (i32 3)")
        return self.fields_of(self.look_up("i32", base, vectors, picks), ahead)


class Exchanged(Scattered):
    """At `id ^ distance`. If the ids start at a multiple of the lanes, that only reorders them."""

    def load(self) -> list[str]:
        is_aligned, address, picks, mask = self._block()

        def permuted() -> str:
            return self.permute(self.load_vector(address, mask), picks)

        return [self.either(is_aligned, permuted, self.gather)]

    def store(self, fields: list[str]) -> None:
        is_aligned, address, picks, mask = self._block()

        def permuted() -> None:
            self.store_vector(self.permute(fields[0], picks), address, mask)

        self.either(is_aligned, permuted, lambda: Scattered.store(self, fields))

    def _block(self) -> tuple[str, str, str, str | None]:
        forms, out, copy, lanes = self.forms, self.out, self.copy, self.lanes
        exchange = exchange_of(self.pointer, self.size, forms.shapes)
        assert exchange
        ids, distance = sorted(exchange.args, key=forms.is_scalar)
        type_, first, far = exchange.type, forms.first(ids, copy), forms.first(distance, copy)
        is_aligned = out.value(
            f"icmp eq {type_} {out.value(f'and {type_} {first}, {lanes - 1}')}, 0"
        )
        start = out.value(f"and {type_} {out.value(f'xor {type_} {first}, {far}')}, -{lanes}")
        address = forms.lane(self.pointer, copy, 0, {exchange: start})
        near = out.value(f"and {type_} {far}, {lanes - 1}")
        near = near if type_ == "i32" else out.value(f"trunc {type_} {near} to i32")
        wide = forms.wide("i32")
        picks = out.value(f"xor {wide} {self.lane_numbers()}, {forms.spread('i32', near)}")
        if not self.mask:
            return is_aligned, address, picks, None
        element = f"i{8 * self.size}"
        flags = out.value(f"sext {self.mask_type} {self.mask} to {forms.wide(element)}")
        flags = Shuffler(out, lanes, element).permute(flags, picks, self.memory.machine)
        mask = out.value(f"icmp slt {forms.wide(element)} {flags}, zeroinitializer")
        return is_aligned, address, picks, mask


class Records(Scattered):
    """Each lane moves its fields as one short vector."""

    def load(self) -> list[str]:
        if self.pack.pattern is Pattern.RECORDS and (gathered := self.from_words()):
            return gathered
        out, fields, lanes = self.out, self.pack.fields, self.lanes
        record, padded = vector_of(fields, self.element), 1 << (fields - 1).bit_length()
        records = [
            out.value(f"load {record}, ptr {address}, align {self.alignment}")
            for address in self._addresses()
        ]
        if padded > fields:
            records = [out.shuffle(record, each, "poison", range(padded)) for each in records]
        if padded > lanes:
            record, starts = vector_of(padded, self.element), range(0, padded, lanes)
            pieces = [range(start, start + lanes) for start in starts]
            chunks = [out.shuffle(record, each, "poison", at) for each in records for at in pieces]
        else:
            run = lanes // padded
            runs = (records[at : at + run] for at in range(0, lanes, run))
            chunks = [self.shuffler.join(each, padded)[0] for each in runs]
        return self.shuffler.to_fields(chunks)

    def store(self, fields: list[str]) -> None:
        count, padded = len(fields), 1 << (len(fields) - 1).bit_length()
        chunks = self.shuffler.to_chunks(fields + ["poison"] * (padded - count))
        for lane, address in enumerate(self._addresses()):
            chunk, start = divmod(lane * padded, self.lanes)
            parts = chunks[chunk:][: max(padded // self.lanes, 1)]
            whole, type_ = self.shuffler.join(parts, self.lanes)
            record = self.out.shuffle(type_, whole, "poison", range(start, start + count))
            stored = f"{vector_of(count, self.element)} {record}"
            self.out.do(f"store {stored}, ptr {address}, align {self.alignment}")

    def _addresses(self) -> Iterator[str]:
        """Each as it is needed: there are too few registers to hold them all."""
        forms, out, lanes = self.forms, self.out, range(self.lanes)
        if not self.mask:
            for lane in lanes:
                yield forms.advance(
                    "ptr", forms.lane(self.pointer, self.copy, lane), self.pack.start
                )
            return
        type_, own = forms.wide("ptr"), forms.vector(self.pointer, self.copy)
        own = out.value(f"getelementptr i8, {type_} {own}, i64 {self.pack.start}")
        choices = f"{type_} {own}, {type_} {forms.spread('ptr', SPARE)}"
        safe, slot = out.value(f"select {self.mask_type} {self.mask}, {choices}"), out.stack(type_)
        out.do(f"store volatile {type_} {safe}, ptr {slot}")
        for lane in lanes:
            yield out.value(f"load volatile ptr, ptr {forms.advance('ptr', slot, 8 * lane)}")
