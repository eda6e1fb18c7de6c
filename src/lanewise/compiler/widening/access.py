"""What all of a gang's loads and stores share. A lane that is masked off never touches memory."""

from collections.abc import Callable

from lanewise.compiler.ir.types import is_integer, stored_bytes
from lanewise.compiler.passes.accesses import Pack
from lanewise.compiler.passes.gang import Copy
from lanewise.compiler.passes.memory import Memory
from lanewise.compiler.widening.forms import Forms
from lanewise.compiler.widening.shuffles import Shuffler

SPARE = "%spare"  # Memory that idle work-items may use in place of their own addresses.
SPARE_BYTES = 128


class WideAccess:
    """One pack, in one copy of the vector code. It moves a vector for each field."""

    def __init__(
        self, pack: Pack, copy: Copy, mask: str | None, forms: Forms, memory: Memory
    ) -> None:
        self.pack, self.copy, self.mask, self.forms, self.memory = pack, copy, mask, forms, memory
        self.out, self.lanes, self.leader = forms.out, forms.lanes, pack.leader
        self.pointer = pack.leader.args[0]
        self.element = pack.leader.accessed_type
        self.size = stored_bytes(self.element)
        self.type, self.mask_type = forms.wide(self.element), forms.wide("i1")
        self.alignment = min(self.size, *(member.number for _, member in pack.members))
        self.shuffler = Shuffler(self.out, self.lanes, self.element)

    def load(self) -> list[str]:
        raise NotImplementedError

    def store(self, fields: list[str]) -> None:
        raise NotImplementedError

    def load_vector(self, address: str, mask: str | None) -> str:
        def whole() -> str:
            return self.out.value(f"load {self.type}, ptr {address}, align {self.alignment}")

        def masked() -> str:
            place = f"ptr align {self.alignment} {address}, {self.mask_type} {mask}"
            call = f"call {self.type} @llvm.masked.load({place}, {self.type} poison)"
            # Unfrozen, LLVM 22 merges it into a later blend by the same mask, past any store.
            return self.out.value(f"freeze {self.type} {self.out.value(call)}")

        if not mask:
            return whole()
        machine = self.memory.machine
        is_cheap = machine.has_masks or (machine.gathers_words and self.size >= 4)
        return masked() if is_cheap else self.either(self._is_full(mask), whole, masked)

    def store_vector(self, vector: str, address: str, mask: str | None) -> None:
        def whole() -> None:
            self.out.do(f"store {self.type} {vector}, ptr {address}, align {self.alignment}")

        def masked() -> None:
            place = f"ptr align {self.alignment} {address}, {self.mask_type} {mask}"
            # LLVM 22 for x86 stores too many bytes if it fuses a truncation and knows the mask.
            stored = self.out.hide(self.type, vector) if is_integer(self.element) else vector
            self.out.do(f"call void @llvm.masked.store({self.type} {stored}, {place})")

        if not mask:
            whole()
        elif self.memory.machine.has_masks:
            masked()
        else:
            self.either(self._is_full(mask), whole, masked)

    def either(
        self, condition: str, quick: Callable[[], str | None], general: Callable[[], str | None]
    ) -> str:
        """Write both ways of performing the access. Returns what was loaded, if anything."""
        out, edges = self.out, []
        first, second, after = (out.fresh() for _ in range(3))
        out.do(f"br i1 {condition}, label {first}, label {second}")
        for label, write in ((first, quick), (second, general)):
            out.start(label)
            edges.append(f"[ {write() or 'poison'}, {out.label} ]")
            out.do(f"br label {after}")
        out.start(after)
        return out.value(f"phi {self.type} {', '.join(edges)}")

    def _is_full(self, mask: str) -> str:
        return self.out.value(f"icmp eq i{self.lanes} {self.forms.bits(mask)}, -1")
