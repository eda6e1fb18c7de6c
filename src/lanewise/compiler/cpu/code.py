"""Compiled CPU kernels, and how to call them.

The object file defines one function, which runs the work-groups from `first` up to `last`,
numbered with dimension 0 running fastest:

    void lanewise_entry(const void *launch, void *arena, uint64_t first, uint64_t last);

`launch` points at a LAUNCH_HEADER followed by the argument block, and needs no alignment. `arena`
is the calling thread's scratch memory, aligned to ARENA_ALIGNMENT. The object's undefined symbols
are functions of the C library (memcpy, fma and the like) and the program's variables.
"""

import struct
from typing import NamedTuple

from lanewise.compiler.facts import Size

ENTRY = "lanewise_entry"
ARENA_ALIGNMENT = 4096
OTHER_SUB_GROUP_SIZES = (8, 32)  # A kernel may require one of these.
MAX_LANES = 64

# Three each of global size, global offset, local size and group count; then the number of
# dimensions, the print buffer's address, the bytes of dynamic local memory, and a spare word.
LAUNCH_HEADER = struct.Struct("<16Q")


class CpuTarget(NamedTuple):
    triple: str
    cpu: str = ""  # Only tunes the schedule; `features` alone chooses instructions.
    features: str = ""  # LLVM's list, such as "+avx2,+fma".


class CpuCode(NamedTuple):
    image: bytes  # A relocatable ELF object.
    fixed_bytes: int  # Arena bytes that every launch needs.
    item_bytes: int  # Arena bytes for each work-item of a group.
    lanes: int
    # If set, the kernel cannot tell how work-items are grouped, so the launcher chooses: the last
    # group of a dimension may be short, and local sizes are best multiples of this shape.
    tile: Size | None
    waits: bool  # Work-items may wait for earlier ones, so groups must start in order.
    uses_stack_bytes: int  # An upper bound, for callers whose stacks may be small.
    new_range: Size | None = None  # If set, the global size to launch, in place of the program's.
    is_settled: bool = False  # Specialised code would be little faster.

    def arena_bytes(self, local_size: Size, dynamic_local_bytes: int) -> int:
        """`dynamic_local_bytes` is a multiple of 128."""
        x, y, z = local_size
        slots = -(-x // self.lanes) * self.lanes * y * z
        return self.fixed_bytes + dynamic_local_bytes + self.item_bytes * slots
