"""Masks for targets that keep them in ordinary vectors.

Left to itself, LLVM packs a vector of booleans into narrow lanes whenever it crosses a block, and
unpacks it for each use. So masks are combined and carried as integers of all ones or all zeros.
"""

from lanewise.compiler.ir.core import FALSE, TRUE, Value
from lanewise.compiler.passes.gang import Copy
from lanewise.compiler.widening.forms import Forms


class LaneFlags:
    def __init__(self, forms: Forms, vector_bits: int) -> None:
        self.forms, self.out = forms, forms.out
        self.element = f"i{min(max(vector_bits // forms.lanes, 8), 64)}"
        self.type = forms.wide(self.element)
        self._known: dict[tuple[Value, Copy], str] = {}

    def define(self, value: Value, copy: Copy, flags: str) -> None:
        self._known[value, copy] = flags
        booleans = self.out.value(f"icmp slt {self.type} {flags}, zeroinitializer")
        self.forms.vectors[value, copy] = booleans

    def compute(self, value: Value, copy: Copy) -> None:
        out, op, args = self.out, value.op, value.args
        if op == "select" and args[2] is FALSE:
            op, args = "and", args[:2]
        elif op == "select" and args[1] is TRUE:
            op, args = "or", args[::2]
        if op in ("and", "or", "xor"):
            flags = out.value(
                f"{op} {self.type} {self.of(args[0], copy)}, {self.of(args[1], copy)}"
            )
        else:
            flags = self._widen(self.forms.compute_vector(value, copy))
        self.define(value, copy, flags)

    def of(self, value: Value, copy: Copy) -> str:
        if value.op in ("int", "const"):
            return f"splat ({self.element} {-value.number})"
        key = value, self.forms.own_copy(value, copy)
        if key not in self._known:
            booleans = self.forms.vector(value, copy)
            with self.out.at(self.forms.place_of(value)):
                self._known[key] = self._widen(booleans)
        return self._known[key]

    def _widen(self, booleans: str) -> str:
        """Frozen, because `and` does not hide the poison of an idle lane as `select` did."""
        type_ = self.forms.wide("i1")
        frozen = self.out.value(f"freeze {type_} {booleans}")
        return self.out.hide(self.type, self.out.value(f"sext {type_} {frozen} to {self.type}"))
