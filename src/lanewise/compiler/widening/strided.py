"""Loads and stores whose lanes are a short, constant step apart."""

from lanewise.compiler.ir.core import Value
from lanewise.compiler.passes.accesses import Pattern
from lanewise.compiler.passes.gang import EXACT
from lanewise.compiler.passes.memory import MARGIN, root_of
from lanewise.compiler.widening.access import WideAccess
from lanewise.compiler.widening.writer import vector_constant


class Strided(WideAccess):
    def load(self) -> list[str]:
        is_free = self._may_overreach(self.memory.unshared)
        chunks = [self.load_vector(at, None if is_free else mask) for at, mask in self._chunks()]
        return [self._turn(self.type, field) for field in self.shuffler.to_fields(chunks)]

    def store(self, fields: list[str]) -> None:
        vectors = self.shuffler.to_chunks([self._turn(self.type, field) for field in fields])
        blends = self._may_overreach(self.memory.padded)
        for vector, (address, mask) in zip(vectors, self._chunks(), strict=True):
            if (
                mask and blends and self.element != "ptr"
            ):  # A later load need not wait for this, as for a masked store.
                old = f"{self.type} {self.out.hide(self.type, self.load_vector(address, None))}"
                blended = f"select {self.mask_type} {mask}, {self.type} {vector}, {old}"
                self.store_vector(self.out.value(blended), address, None)
            else:
                self.store_vector(vector, address, mask)

    def _may_overreach(self, roots: set[Value]) -> bool:
        """Whether idle lanes fall in the thread's own arena, where no one can tell."""
        if root_of(self.pointer) not in roots or self.pack.fields * self.lanes * self.size > MARGIN:
            return False
        shape = self.forms.shapes.of(self.pointer)
        is_own_frame = shape.is_affine and root_of(self.pointer) is self.memory.frames
        return is_own_frame or not self.forms.may_idle(self.leader, self.forms.shapes.varying)

    def _turn(self, type_: str, vector: str) -> str:
        if self.pack.pattern is not Pattern.REVERSED:
            return vector
        return self.out.shuffle(type_, vector, "poison", range(self.lanes - 1, -1, -1))

    def _chunks(self) -> list[tuple[str, str | None]]:
        """The address and mask of each vector that the lanes' records cover."""
        pack, lanes = self.pack, self.lanes
        base, mask = self._first_address(), self.mask and self._turn(self.mask_type, self.mask)
        start = pack.start - (pack.pattern is Pattern.REVERSED) * (lanes - 1) * self.size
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
                chunk_mask = self.out.shuffle(self.mask_type, mask, "zeroinitializer", picks)
            elif not all(wanted):
                chunk_mask = vector_constant("i1", [int(keep) for keep in wanted])
            address = self.forms.advance("ptr", base, start + places[0] * self.size)
            chunks.append((address, chunk_mask))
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
