"""What the GPU compiler hands to a device, and what its kernels expect at launch.

A kernel has one parameter: the HEADER, then the argument block. Threads of a block are numbered
along x, and by rows along y, where the rows of all slices follow one another.
"""

import struct
from typing import NamedTuple

from lanewise.compiler.facts import Size

ENTRY = "lanewise_kernel"
VARIABLES = "lanewise_variables"  # A table of the addresses of a program's variables.

MAX_GROUP_ITEMS = 1024
MAX_BLOCKS = (2**31 - 1, 65535, 65535)  # In one launch. A larger grid takes several.
SCRATCH_SLACK = 256
AMD_WAVES = {"gfx90a": 64, "gfx942": 64, "gfx1100": 32, "gfx1201": 32}  # Threads, by chip.
AMD_LONG_WAVE = 64  # A kernel may require it on any chip.

VECTORS = ("global_size", "global_offset", "enqueued_local_size", "num_groups", "local_size")
_BLOCKS = ("first_block", "last_block")  # Of the grid, and within this launch.
FIELDS = (
    *(f"{name}_{dimension}" for name in (*VECTORS, *_BLOCKS) for dimension in range(3)),
    *("work_dim", "variables", "scratch_offset", "backwards", "print_buffer"),
)
HEADER = struct.Struct(f"<{len(FIELDS)}Q")


class Tiling(NamedTuple):
    """How work-items are shared among threads. By default, each is a thread."""

    wide: int = 1  # A thread's work-items along x.
    tall: int = 1  # And along y.
    interleaved: bool = False  # Those along x lie a row of threads apart, and not side by side.
    threads: Size | None = None  # Of a block, if blocks need not be the program's groups.
    staggered: bool = False  # Those along y lie a column of threads apart.
    unrolls: bool = False  # Short loops are unrolled even if their trip count is unknown.
    prefetches: bool = False  # A read-only load brings its neighbourhood into the cache.

    @property
    def items(self) -> int:
        return self.wide * self.tall

    @property
    def may_reverse(self) -> bool:
        """Every other launch runs backwards, to start on what the last one left in the cache."""
        return self.items > 1 or self.threads is not None

    def describe(self) -> str:
        marks = "i" * self.interleaved + "s" * self.staggered + "u" * self.unrolls
        marks += "p" * self.prefetches + ("t" + str(self.threads[0]) if self.threads else "")
        return f"{self.wide}x{self.tall}{marks}"

    def reach(self) -> Size | None:
        """The work-items of a block, if they are not those of a group."""
        if not self.threads:
            return None
        return self.threads[0] * self.wide, self.threads[1] * self.tall, self.threads[2]


class GpuCode(NamedTuple):
    """Shared memory holds declared local variables, dynamic local memory, then any scratch."""

    assembly: str  # If the driver assembles it.
    tiling: tuple[
        int, int, bool, Size | None, bool, bool, bool
    ]  # A Tiling, in a form that marshal takes.
    local_bytes: int
    has_scratch: bool
    block_size: int
    most_blocks: Size = MAX_BLOCKS
    machine_code: bytes = b""  # If we do.
