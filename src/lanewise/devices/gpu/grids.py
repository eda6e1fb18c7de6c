"""Cuts a grid into launches that a GPU can take: blocks of one size, and not too many."""

from collections.abc import Iterator
from itertools import product
from math import prod
from typing import NamedTuple

from lanewise.compiler.facts import Size
from lanewise.compiler.gpu.code import HEADER, SCRATCH_SLACK, GpuCode, Tiling
from lanewise.devices.interface import Grid, OutOfResourcesError

_MOST_PIECES = 1 << 16


class Piece(NamedTuple):
    blocks: Size
    threads: Size
    header: bytes


def shared_bytes(code: GpuCode, grid: Grid) -> int:
    scratch = 8 * prod(grid.local_size) + SCRATCH_SLACK
    return code.local_bytes + grid.local_bytes + code.has_scratch * scratch


def pieces(code: GpuCode, grid: Grid, variables: int) -> list[Piece]:
    tiling, total, limits = Tiling(*code.tiling), grid.global_size, code.most_blocks
    full = tiling.reach() or grid.local_size
    counts = [-(-items // size) for items, size in zip(total, full, strict=True)]
    if prod(-(-count // most) for count, most in zip(counts, limits, strict=True)) > _MOST_PIECES:
        raise OutOfResourcesError(f"the global size {total} has too many groups for a GPU")

    def runs(d: int) -> Iterator[tuple[int, int, int]]:
        """The first block, their number, and their size. Tiles look after their own edges."""
        whole = counts[d] if tiling.threads else total[d] // full[d]
        for first in range(0, whole, limits[d]):
            yield first, min(whole - first, limits[d]), full[d]
        if whole < counts[d]:
            yield whole, 1, total[d] % full[d]

    found = []
    for z, y, x in product(runs(2), runs(1), runs(0)):
        first, blocks, size = zip(x, y, z, strict=True)
        threads = tiling.threads or (size[0] // tiling.wide, size[1] // tiling.tall, size[2])
        sizes = *total, *grid.offset, *full, *counts, *size, *first, *(n - 1 for n in blocks)
        header = HEADER.pack(
            *sizes, grid.dimensions, variables, code.local_bytes + grid.local_bytes, 0, 0
        )
        found.append(Piece(blocks, (threads[0], threads[1] * threads[2], 1), header))
    return found
