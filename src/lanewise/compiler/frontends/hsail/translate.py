"""From the bytes of some modules to a program."""

from collections.abc import Sequence

from lanewise import profiling
from lanewise.compiler.frontends.describe import describe
from lanewise.compiler.frontends.hsail import is_binary
from lanewise.compiler.frontends.hsail.errors import BrigError, SourceError
from lanewise.compiler.frontends.hsail.inlining import Inliner
from lanewise.compiler.frontends.hsail.kernels import Kernels
from lanewise.compiler.frontends.hsail.link import link
from lanewise.compiler.frontends.hsail.model import Module
from lanewise.compiler.frontends.hsail.parser import parse
from lanewise.compiler.frontends.units import Unit
from lanewise.compiler.program import Program


@profiling.compiling("HSAIL front end")
def translate(sources: Sequence[bytes], strict: bool) -> Program:
    modules = []
    for number, data in enumerate(sources, 1):
        modules += read(data, strict, f"module {number}:" if len(sources) > 1 else "")
    routines = link(modules)
    inliner, kernels = Inliner(routines), Kernels()
    for routine in routines:
        if routine.kind == "kernel":
            kernels.add(routine, inliner.steps(routine))
    return describe(Unit(kernels.text(), relaxed=False, flush_denormals=False))


def text_of(data: bytes) -> str:
    """The text that line numbers refer to. For BRIG, it is a disassembly."""
    if not is_binary(data):
        return data.rstrip(b"\0").decode("utf-8-sig", "replace")
    from lanewise.compiler.frontends.hsail.brig import disassemble  # Most modules are text.

    return disassemble(data)


def read(data: bytes, strict: bool = False, title: str = "") -> list[Module]:
    try:
        return parse(text_of(data), strict, title)
    except SourceError as error:
        if is_binary(data):
            raise BrigError(f"the BRIG is not valid; in its disassembly:\n{error}") from None
        raise
