"""A gang's loads and stores. A lane that is masked off never touches memory."""

from functools import reduce
from math import gcd

from lanewise.compiler.ir.printer import scaled_bytes, spell
from lanewise.compiler.ir.types import stored_bytes
from lanewise.compiler.passes.accesses import Memory, Pack, Pattern, root_of
from lanewise.compiler.passes.forms import Forms
from lanewise.compiler.passes.gang import EXACT, Copy, Shape
from lanewise.compiler.passes.shuffles import Shuffler
from lanewise.compiler.passes.writer import vector_constant, vector_of

SPARE = "%spare"  # Memory that idle work-items may use in place of their own addresses.
SPARE_BYTES = 128


def pack_shape(pack: Pack, forms: Forms) -> Shape:
    """Not zero along the axes on which the pack must be repeated."""
    shapes = [forms.shapes.of(arg) for _, member in pack.members for arg in member.args]
    lane, wide, tall = (None if any(s.strides[i] != 0 for s in shapes) else 0 for i in range(3))
    return Shape((lane, wide, tall))


class WideAccess:
    """One pack, in one copy of the vector code."""

    def __init__(self, pack: Pack, copy: Copy, shape: Shape, forms: Forms, memory: Memory) -> None:
        self.pack, self.copy, self.shape, self.forms, self.memory = pack, copy, shape, forms, memory
        self.out, self.lanes, self.leader = forms.out, forms.lanes, pack.leader
        self.pointer = pack.leader.args[0]
        self.element = pack.leader.accessed_type
        self.size = stored_bytes(self.element)
        self.type = forms.wide(self.element)
        self.alignment = min(self.size, *(member.number for _, member in pack.members))

    def perform(self) -> None:
        forms, pack = self.forms, self.pack
        if pack.pattern is Pattern.SCALAR:
            self._scalar()
            return
        mask = forms.mask(self.leader, self.copy, self.shape)
        if self.leader.op == "load":
            loaded = self._load(mask)
            for field, member in pack.members:
                forms.vectors[member, self.copy] = self._as(
                    loaded[field], self.element, member.type
                )
            return
        fields = ["poison"] * pack.fields
        for field, member in pack.members:
            stored = member.args[1]
            fields[field] = self._as(forms.vector(stored, self.copy), stored.type, self.element)
        self._store(fields, mask)

    def _as(self, vector: str, old: str, new: str) -> str:
        wide = self.forms.wide
        return (
            vector if old == new else self.out.value(f"bitcast {wide(old)} {vector} to {wide(new)}")
        )

    def _scalar(self) -> None:
        forms, out, access, copy = self.forms, self.out, self.leader, self.copy
        address = forms.first(self.pointer, copy)
        if live := forms.is_live(access, copy, self.shape):
            address = out.value(f"select i1 {live}, ptr {address}, ptr {SPARE}")
        if access.op == "load":
            forms.scalars[access, copy] = out.value(spell(access, [address], ""))
            return
        # Lanes that race to one address may be served in any order.
        lane: int | str = self.lanes - 1
        if not forms.is_scalar(access.args[1]) and (mask := forms.mask(access, copy, self.shape)):
            bits = f"i{self.lanes}"
            lane = out.value(f"call {bits} @llvm.cttz({bits} {forms.bits(mask)}, i1 false)")
            lane = out.value(f"zext {bits} {lane} to i64") if self.lanes < 64 else lane
        out.do(spell(access, [address, forms.lane(access.args[1], copy, lane)], ""))

    def _load(self, mask: str | None) -> list[str]:
        pattern, shuffler = self.pack.pattern, Shuffler(self.out, self.lanes, self.element)
        if pattern is Pattern.SCATTERED:
            operands = f"{self._addresses(mask)}, {self.type} poison"
            return [self.out.value(f"call {self.type} @llvm.masked.gather({operands})")]
        if pattern is Pattern.RECORDS:
            return shuffler.to_fields(self._load_records(shuffler, mask))
        chunks = []
        for address, chunk_mask in self._chunks(mask):
            if chunk_mask:
                operands = f"ptr align {self.alignment} {address}, {chunk_mask}, {self.type} poison"
                chunks.append(self.out.value(f"call {self.type} @llvm.masked.load({operands})"))
            else:
                chunks.append(
                    self.out.value(f"load {self.type}, ptr {address}, align {self.alignment}")
                )
        if pattern is Pattern.REVERSED:
            return [self._reverse(self.type, chunks[0])]
        return shuffler.to_fields(chunks)

    def _store(self, fields: list[str], mask: str | None) -> None:
        pattern, shuffler = self.pack.pattern, Shuffler(self.out, self.lanes, self.element)
        if pattern is Pattern.SCATTERED:
            operands = f"{self.type} {fields[0]}, {self._addresses(mask)}"
            self.out.do(f"call void @llvm.masked.scatter({operands})")
            return
        if pattern is Pattern.RECORDS:
            self._store_records(shuffler, fields, mask)
            return
        if pattern is Pattern.REVERSED:
            fields = [self._reverse(self.type, fields[0])]
        chunks = zip(shuffler.to_chunks(fields), self._chunks(mask), strict=True)
        for chunk, (address, chunk_mask) in chunks:
            if chunk_mask:
                operands = (
                    f"{self.type} {chunk}, ptr align {self.alignment} {address}, {chunk_mask}"
                )
                self.out.do(f"call void @llvm.masked.store({operands})")
            else:
                self.out.do(f"store {self.type} {chunk}, ptr {address}, align {self.alignment}")

    def _reverse(self, type_: str, vector: str) -> str:
        return self.out.shuffle(type_, vector, "poison", range(self.lanes - 1, -1, -1))

    def _chunks(self, mask: str | None) -> list[tuple[str, str | None]]:
        """The address and typed mask of each vector that the lanes' records cover."""
        out, pack, lanes, flags = self.out, self.pack, self.lanes, self.forms.wide("i1")
        base, start = self._first_address(), pack.start
        if pack.pattern is Pattern.REVERSED:
            start -= (lanes - 1) * self.size
            mask = mask and self._reverse(flags, mask)
        used = {field for field, _ in pack.members}
        # With every lane live, the gaps between their records lie inside the same allocation.
        is_readable = self.leader.op == "load" and not mask
        last = (lanes - 1) * pack.fields + max(used)
        chunks = []
        for chunk in range(pack.fields):
            places = range(chunk * lanes, (chunk + 1) * lanes)
            wanted = [at <= last if is_readable else at % pack.fields in used for at in places]
            chunk_mask = mask
            if mask and pack.fields > 1:
                pairs = zip(places, wanted, strict=True)
                picks = [at // pack.fields if keep else lanes for at, keep in pairs]
                chunk_mask = out.shuffle(flags, mask, "zeroinitializer", picks)
            elif not all(wanted):
                chunk_mask = vector_constant("i1", [int(keep) for keep in wanted])
            address = self.forms.advance("ptr", base, start + places[0] * self.size)
            chunks.append((address, chunk_mask and f"{flags} {chunk_mask}"))
        return chunks

    def _first_address(self) -> str:
        """Where lane 0 would point if the strides were exact."""
        forms, out, copy = self.forms, self.out, self.copy
        (_, wide, tall), bits = forms.shapes.of(self.pointer)
        if bits == EXACT:
            return forms.first(self.pointer, copy)
        root = root_of(self.pointer)
        assert root
        if self.leader.mask or not forms.shapes.of(root).is_uniform:
            wide = tall = None
        nearest = 0, copy[1] if wide is None else 0, copy[2] if tall is None else 0
        address = forms.first(self.pointer, nearest)
        if self.leader.mask:
            # Lane 0 may be idle, with an index that wrapped. Its low bits are still right.
            origin = forms.first(root, copy)
            numbers = [out.value(f"ptrtoint ptr {at} to i64") for at in (address, origin)]
            offset = out.value(f"sub i64 {numbers[0]}, {numbers[1]}")
            offset = out.value(f"shl i64 {offset}, {64 - bits}")
            offset = out.value(f"ashr i64 {offset}, {64 - bits}")
            address = out.value(f"getelementptr i8, ptr {origin}, i64 {offset}")
        return forms.advance("ptr", address, (wide or 0) * copy[1] + (tall or 0) * copy[2])

    def _addresses(self, mask: str | None) -> str:
        """The pointers and mask of a gather or scatter."""
        forms = self.forms
        pointers = self._short_addresses() or forms.vector(self.pointer, self.copy)
        mask = f"{forms.wide('i1')} {mask or 'splat (i1 true)'}"
        return f"{forms.wide('ptr')} align {self.alignment} {pointers}, {mask}"

    def _short_addresses(self) -> str | None:
        """As one base and 32-bit indices, of which a register holds twice as many."""
        forms, out, base = self.forms, self.out, self.pointer
        steps = []
        while base.op == "gep":
            index, scale = base.args[1], base.number
            steps.append((index, scale, index.number * scale if index.op == "int" else scale))
            base = base.args[0]
        unit = gcd(8, *(multiple for _, _, multiple in steps))
        if not forms.is_scalar(base) or not self.memory.is_within(base, 31 + unit.bit_length()):
            return None
        type_, terms = forms.wide("i32"), []
        for index, scale, multiple in steps:
            factor = f"splat (i32 {multiple // unit % 2**32})"
            if index.op != "int" and scale:
                wide = f"{forms.wide('i64')} {forms.vector(index, self.copy)}"
                factor = out.value(f"mul {type_} {out.value(f'trunc {wide} to {type_}')}, {factor}")
            terms.append(factor)
        indices = reduce(lambda a, b: out.value(f"add {type_} {a}, {b}"), terms)
        first = forms.first(base, self.copy)
        return out.value(f"getelementptr {scaled_bytes(unit)}, ptr {first}, {type_} {indices}")

    def _record_addresses(self, mask: str | None) -> list[str]:
        forms, out, addresses = self.forms, self.out, []
        for lane in range(self.lanes):
            address = forms.lane(self.pointer, self.copy, lane)
            address = forms.advance("ptr", address, self.pack.start)
            if mask:
                live = out.value(f"extractelement {forms.wide('i1')} {mask}, i64 {lane}")
                address = out.value(f"select i1 {live}, ptr {address}, ptr {SPARE}")
            addresses.append(address)
        return addresses

    def _load_records(self, shuffler: Shuffler, mask: str | None) -> list[str]:
        out, fields, lanes = self.out, self.pack.fields, self.lanes
        record, padded = vector_of(fields, self.element), 1 << (fields - 1).bit_length()
        records = [
            out.value(f"load {record}, ptr {address}, align {self.alignment}")
            for address in self._record_addresses(mask)
        ]
        if padded > fields:
            records = [out.shuffle(record, each, "poison", range(padded)) for each in records]
        if padded > lanes:
            record, starts = vector_of(padded, self.element), range(0, padded, lanes)
            pieces = [range(start, start + lanes) for start in starts]
            return [out.shuffle(record, each, "poison", at) for each in records for at in pieces]
        run = lanes // padded
        return [shuffler.join(records[at : at + run], padded)[0] for at in range(0, lanes, run)]

    def _store_records(self, shuffler: Shuffler, fields: list[str], mask: str | None) -> None:
        count, padded = len(fields), 1 << (len(fields) - 1).bit_length()
        chunks = shuffler.to_chunks(fields + ["poison"] * (padded - count))
        for lane, address in enumerate(self._record_addresses(mask)):
            chunk, start = divmod(lane * padded, self.lanes)
            whole, type_ = shuffler.join(chunks[chunk:][: max(padded // self.lanes, 1)], self.lanes)
            record = self.out.shuffle(type_, whole, "poison", range(start, start + count))
            stored = f"{vector_of(count, self.element)} {record}"
            self.out.do(f"store {stored}, ptr {address}, align {self.alignment}")
