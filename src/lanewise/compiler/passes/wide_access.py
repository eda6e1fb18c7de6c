"""What all of a gang's loads and stores share. A lane that is masked off never touches memory."""

from lanewise.compiler.ir.types import stored_bytes
from lanewise.compiler.passes.accesses import Memory, Pack
from lanewise.compiler.passes.forms import Forms
from lanewise.compiler.passes.gang import Copy
from lanewise.compiler.passes.shuffles import Shuffler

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
        if not mask:
            return self.out.value(f"load {self.type}, ptr {address}, align {self.alignment}")
        place = f"ptr align {self.alignment} {address}, {self.mask_type} {mask}"
        return self.out.value(f"call {self.type} @llvm.masked.load({place}, {self.type} poison)")

    def store_vector(self, vector: str, address: str, mask: str | None) -> None:
        if not mask:
            self.out.do(f"store {self.type} {vector}, ptr {address}, align {self.alignment}")
            return
        place = f"ptr align {self.alignment} {address}, {self.mask_type} {mask}"
        self.out.do(f"call void @llvm.masked.store({self.type} {vector}, {place})")
