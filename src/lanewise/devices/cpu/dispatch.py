"""Loaded CPU kernels, and how a grid is cut into groups for them."""

import marshal
from array import array

from lanewise.compiler.cpu.code import ENTRY, LAUNCH_HEADER, CpuCode
from lanewise.compiler.facts import Size
from lanewise.compiler.primitives import MAX_GROUP_ITEMS
from lanewise.devices.cpu import elf
from lanewise.devices.cpu.workers import Workers, native
from lanewise.devices.interface import Code, Device, Dispatch, Grid, Module
from lanewise.rounding import round_up

_STACK_MARGIN = 256 << 10  # For the C library, and for the host's signal handlers.
_GROUPS_PER_THREAD = 16  # Enough to even out the load.
_BUSY_NS, _RUNS = 1, 2


class CpuModule(Module):
    def __init__(self, variables: bytes | None) -> None:
        self._variables = elf.load(variables, {}) if variables else None

    def load_kernel(self, compiled: bytes) -> Code:
        fields, flush_denormals = marshal.loads(compiled)
        return CpuKernel(CpuCode(*fields), flush_denormals, self._variables)


class CpuKernel(Code):
    def __init__(self, code: CpuCode, flush_denormals: bool, variables: elf.Loaded | None) -> None:
        self.loaded = elf.load(code.image, variables.symbols if variables else {})
        self.traits = code._replace(image=b"")
        self.flush_denormals = flush_denormals
        self.regroups, self.is_settled = code.tile is not None, code.is_settled
        self._variables = variables

    def prepare(self, device: Device, grid: Grid) -> Dispatch:
        return CpuDispatch(self, grid, device.workers)  # type: ignore[attr-defined]


class CpuDispatch(Dispatch):
    def __init__(self, kernel: CpuKernel, grid: Grid, workers: Workers) -> None:
        super().__init__(kernel, grid)
        traits, items = kernel.traits, kernel.traits.new_range or grid.global_size
        group = regroup(items, traits.tile, workers.threads) if traits.tile else grid.local_size
        x, y, z = (-(-size // step) for size, step in zip(items, group, strict=True))
        self._arenas = arenas = workers.arenas(
            traits.uses_stack_bytes + _STACK_MARGIN, traits.arena_bytes(group, grid.local_bytes)
        )
        entry = kernel.loaded.symbols[ENTRY]
        # Its twin is `Dispatch` in jobs.h.
        self._words = array("Q", (0, 0, 0, 0, entry, x * y * z, traits.waits))
        self._words.extend((kernel.flush_denormals, arenas.first, arenas.stride))
        sizes = *items, *grid.offset, *group, x, y, z
        self._words.frombytes(LAUNCH_HEADER.pack(*sizes, grid.dimensions, 0, grid.local_bytes, 0))
        self.address = self._words.buffer_info()[0]

    def usage(self) -> tuple[int, int]:
        return self._words[_BUSY_NS], self._words[_RUNS]

    def supersede(self, faster: Dispatch) -> None:
        assert isinstance(faster, CpuDispatch)
        self._successor = faster
        native.supersede(self.address, faster.address)


def regroup(items: Size, tile: Size, threads: int) -> Size:
    """Long pieces of rows, which run in memory order, but enough of them for every thread."""
    width, height, depth = items
    rows = -(-height // tile[1]) * -(-depth // tile[2])
    wanted = threads * _GROUPS_PER_THREAD if threads > 1 else 1
    pieces = max(-(-wanted // rows), -(-width // MAX_GROUP_ITEMS))
    piece = round_up(-(-width // pieces), tile[0])
    if piece > MAX_GROUP_ITEMS:
        piece -= tile[0]
    # Short rows share a group, to spread what it costs to start one.
    stacked = max(min(MAX_GROUP_ITEMS * 2 // (width * tile[1]), rows // wanted), 1)
    return min(piece, width), min(tile[1] * stacked, height), min(tile[2], depth)
