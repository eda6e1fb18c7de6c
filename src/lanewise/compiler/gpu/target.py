"""What the GPU compiler needs to know of an instruction set."""

from collections.abc import Callable
from typing import NamedTuple

from lanewise.compiler.program import Program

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
    polish: Callable[[str, bool], str]  # Edits assembly; given whether loads should prefetch.
    adapt: Callable[[str, Program], str]  # Puts the target's own instructions in a linked module.
