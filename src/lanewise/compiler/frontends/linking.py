"""Links separately compiled units."""

from collections.abc import Sequence

from lanewise.compiler.frontends import clang
from lanewise.compiler.frontends.units import Unit

_BATCH = 200  # Each module costs the host a file descriptor while clang runs.


def merge(units: Sequence[Unit]) -> Unit:
    """One object from at least one unit. A symbol that two of them define is a CompileError."""
    ir = units[0].ir
    for start in range(1, len(units), _BATCH):
        texts = [ir, *(unit.ir for unit in units[start : start + _BATCH])]
        ir = clang.to_text(*map(clang.to_bitcode, texts))
    return Unit(
        ir,
        relaxed=all(unit.relaxed for unit in units),
        flush_denormals=all(unit.flush_denormals for unit in units),
    )
