"""The ways of sharing work-items among threads that are worth timing for a kernel."""

from math import prod

from lanewise.compiler.facts import Size
from lanewise.compiler.gpu.code import Tiling
from lanewise.compiler.gpu.kernel import Kernel
from lanewise.rounding import divide_up

_MOST_INSTRUCTIONS = 4300  # Of a gang: longer code takes too long to compile.
_FEWEST_THREADS = 8192  # Fewer could not fill any GPU.
_BLOCK_THREADS = 128

_FOR_ROWS = (
    *(Tiling(4), Tiling(2), Tiling(8)),
    *(Tiling(4, interleaved=True), Tiling(8, interleaved=True)),
)
_FOR_PLANES = (
    Tiling(4, 2),
    Tiling(4, 4),
    Tiling(1, 4),
    Tiling(1, 8),
    Tiling(4, 8),
    Tiling(2, 8),
    Tiling(1, 4, staggered=True),
)
# Neighbouring rows of a local array lie in different banks; rows far apart seldom do.
_FOR_GROUPS = tuple(Tiling(*sizes, staggered=True) for sizes in ((1, 4), (4, 2), (2, 4), (1, 8)))
_FOR_LOOPS = (Tiling(unrolls=True), Tiling(unrolls=True, prefetches=True))


def tilings(kernel: Kernel, sub_group_size: int, is_frugal: bool = True) -> list[Tiling]:
    """The first is one thread for each work-item, in the program's own groups.

    Unless `is_frugal`, those that would leave the GPU part idle are included.
    """
    facts, found = kernel.facts, [Tiling()]
    if not (facts.hot and facts.small_ids and kernel.is_gangable):
        return found
    items = prod(facts.global_size or (2**40,)) * (1 if is_frugal else _FEWEST_THREADS)
    if items < _FEWEST_THREADS:
        return found
    if kernel.is_tiled:
        total = facts.global_size or (2**20, 2**20 if kernel.uses("global_id_1") else 1, 1)
        wanted = _FOR_PLANES if total[1] > 1 else _FOR_ROWS
        loops = _FOR_LOOPS if kernel.has_loops else (Tiling(),)
        found += [each._replace(threads=_block(each, total)) for each in (*wanted, *loops)]
    elif group := facts.local_size:
        found += [
            each
            for each in (_FOR_GROUPS if group[1] > 1 else _FOR_ROWS)
            if group[0] % each.wide == group[1] % each.tall == 0
            and prod(group) >= each.items * sub_group_size * is_frugal
        ]
        if kernel.has_loops:
            found += [each._replace(unrolls=True) for each in found[:3] if each.tall == 1]
    size = kernel.function.size()
    return [
        each
        for each in found
        if each.items == 1
        or (size * each.items <= _MOST_INSTRUCTIONS and items >= each.items * _FEWEST_THREADS)
    ]


def _block(tiling: Tiling, total: Size) -> Size:
    """A compact warp shares more operands, and its loops end together. A long one loads best."""

    def enough(items: int, each: int) -> int:
        return 1 << (divide_up(items, each) - 1).bit_length()

    room = _BLOCK_THREADS * (2 if tiling.items <= 2 else 1)
    across = 8 if tiling.unrolls else 16 if tiling.items >= 16 or tiling.staggered else 32
    rows = min(enough(total[1], tiling.tall), room // min(enough(total[0], tiling.wide), across))
    columns = min(enough(total[0], tiling.wide), room // rows)
    return columns, rows, min(enough(total[2], 1), room // (rows * columns))
