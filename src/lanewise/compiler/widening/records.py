"""Loads and stores of several neighbouring fields at each lane's own address."""

from collections.abc import Iterator

from lanewise.compiler.ir.types import vector_of
from lanewise.compiler.passes.accesses import Pattern
from lanewise.compiler.widening.access import SPARE
from lanewise.compiler.widening.gathers import Scattered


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
