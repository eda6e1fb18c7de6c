"""Accesses whose lanes stay near each other, so that permuting whole vectors saves a gather."""

from lanewise.compiler.ir.printer import scaled_bytes
from lanewise.compiler.ir.types import bit_width
from lanewise.compiler.passes.accesses import exchange_of, lookup_unit, table_index
from lanewise.compiler.passes.memory import root_of
from lanewise.compiler.widening.gathers import Scattered
from lanewise.compiler.widening.shuffles import Shuffler
from lanewise.compiler.widening.writer import vector_constant
from lanewise.rounding import divide_up

_PAGE = 4096  # The smallest that memory is protected in.


class _Permuted(Scattered):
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


class Window(_Permuted):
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


class Table(_Permuted):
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


class Lookup(_Permuted):
    """A load from an allocation that is so small that a few vectors hold it all."""

    def load(self) -> list[str]:
        unit, words = lookup_unit(self.leader, self.lanes, self.memory), self.forms.wide("i32")
        if not (short := self.short_addresses(in_bytes=True)):
            return super().load()
        base, _, offsets = short
        vectors = divide_up(self.memory.tables[root_of(self.pointer)], self.lanes * unit)
        picks = self.out.value(f"udiv {words} {offsets}, splat (i32 {unit})")
        if unit == self.size:
            return [self.look_up(self.element, base, vectors, picks)]
        ahead = self.out.value(f"and {words} {offsets}, splat (i32 3)")
        return self.fields_of(self.look_up("i32", base, vectors, picks), ahead)


class Exchanged(_Permuted):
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
