"""What the GPU compiler needs to know of an instruction set."""

from collections.abc import Callable
from typing import NamedTuple

from lanewise.compiler.facts import Size
from lanewise.compiler.gpu.code import MAX_BLOCKS
from lanewise.compiler.program import Program, Signature

GLOBAL, SHARED = "ptr addrspace(1)", "ptr addrspace(3)"
ALL_AGREE = "@lw.all_agree"  # i1 (i1): a barrier that tells whether all threads passed true.


class GpuTarget(NamedTuple):
    triple: str
    processor: str
    features: str
    sub_group_size: int
    convention: str  # Of a kernel.
    thread_id: str  # The intrinsic, with {} for x, y or z.
    block_id: str
    most_threads: str  # The attribute that limits a block's size, with {} for the number.
    group_scope: str  # The names of LLVM's synchronisation scopes.
    device_scope: str
    support: str  # IR that defines ALL_AGREE, the barriers and the cross-lane primitives.
    adapt: Callable[[str, Program], str]  # Puts the target's own instructions in a linked module.
    parameter: str  # A kernel's only one, with {} for its size.
    checked_support: str = ""  # For checked mode, if `support` needs barriers not to diverge.
    prologue: str = ""  # Makes of it the generic pointer %launch, unless it is that.
    most_blocks: Size = MAX_BLOCKS
    # The passes read IR with one address space. If a target forbids that, a kernel is simplified
    # as for `stand_in`, and `legalise` puts the spaces into what the passes have written.
    stand_in: "GpuTarget | None" = None
    legalise: Callable[[str], str] = lambda ir: ir
    # Either assembly is edited, given whether loads should prefetch, or an object is linked.
    polish: Callable[[str, bool], str] = lambda assembly, prefetches: assembly
    link: Callable[[bytes], bytes] | None = None
    others: "tuple[GpuTarget, ...]" = ()  # The same processor, with sub-groups of other sizes.

    def fitted(self, signature: Signature) -> "GpuTarget":
        """With the sub-groups that a kernel requires. If there are none, no launch gets through."""
        width = signature.required_sub_group
        return next((each for each in self.others if each.sub_group_size == width), self)
