"""Performs a pack of loads or stores in every copy of a gang's code."""

from lanewise.compiler.ir.core import Value
from lanewise.compiler.ir.printer import spell
from lanewise.compiler.passes.accesses import Pack, Pattern
from lanewise.compiler.passes.gang import Copy, Shape
from lanewise.compiler.passes.memory import Memory
from lanewise.compiler.widening.access import SPARE, WideAccess
from lanewise.compiler.widening.forms import Forms
from lanewise.compiler.widening.gathers import Scattered, Unwrapped
from lanewise.compiler.widening.permutes import Exchanged, Lookup, Table, Window
from lanewise.compiler.widening.records import Records
from lanewise.compiler.widening.strided import Strided

_METHODS: dict[Pattern, type[WideAccess]] = {
    Pattern.CONTIGUOUS: Strided,
    Pattern.UNWRAPPED: Unwrapped,
    Pattern.REVERSED: Strided,
    Pattern.INTERLEAVED: Strided,
    Pattern.RECORDS: Records,
    Pattern.COLUMNS: Records,
    Pattern.WINDOW: Window,
    Pattern.TABLE: Table,
    Pattern.LOOKUP: Lookup,
    Pattern.EXCHANGED: Exchanged,
    Pattern.SCATTERED: Scattered,
}


def perform(pack: Pack, forms: Forms, memory: Memory) -> None:
    shapes = [forms.shapes.of(arg) for _, member in pack.members for arg in member.args]
    lane, wide, tall = (None if any(s.strides[i] != 0 for s in shapes) else 0 for i in range(3))
    in_columns = pack.pattern is Pattern.COLUMNS
    shape = Shape((lane, wide, 0 if in_columns else tall))
    for copy in forms.copies(shape):
        if pack.pattern is Pattern.SCALAR:
            _perform_scalar(pack.leader, copy, shape, forms)
            continue
        mask = forms.mask(pack.leader, copy, shape)
        access = _METHODS[pack.pattern](pack, copy, mask, forms, memory)
        served = [
            (i, member, (0, copy[1], i) if in_columns else copy) for i, member in pack.members
        ]
        if pack.leader.op == "load":
            loaded = access.load()
            for field, member, owner in served:
                forms.vectors[member, owner] = _cast(
                    loaded[field], access.element, member.type, forms
                )
            continue
        fields = ["poison"] * pack.fields
        for field, member, owner in served:
            stored = member.args[1]
            fields[field] = _cast(forms.vector(stored, owner), stored.type, access.element, forms)
        access.store(fields)


def _cast(vector: str, old: str, new: str, forms: Forms) -> str:
    if old == new:
        return vector
    return forms.out.value(f"bitcast {forms.wide(old)} {vector} to {forms.wide(new)}")


def _perform_scalar(access: Value, copy: Copy, shape: Shape, forms: Forms) -> None:
    out, address = forms.out, forms.first(access.args[0], copy)
    if live := forms.is_live(access, copy, shape):
        address = out.value(f"select i1 {live}, ptr {address}, ptr {SPARE}")
    if access.op == "load":
        forms.scalars[access, copy] = out.value(spell(access, [address], ""))
        return
    # Lanes that race to one address may be served in any order.
    lane: int | str = forms.lanes - 1
    if not forms.is_scalar(access.args[1]) and (mask := forms.mask(access, copy, shape)):
        lane = forms.first_set(forms.bits(mask))
    out.do(spell(access, [address, forms.lane(access.args[1], copy, lane)], ""))
