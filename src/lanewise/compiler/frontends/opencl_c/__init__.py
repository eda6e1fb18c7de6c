"""The front end for OpenCL C and C++ for OpenCL.

Each function raises OptionError for bad options, and otherwise CompileError with the log.
"""

from collections.abc import Callable, Mapping, Sequence

from lanewise import cache
from lanewise.compiler.frontends import units
from lanewise.compiler.frontends.opencl_c import includes
from lanewise.compiler.frontends.opencl_c.language import EXTENSIONS, FEATURES, VERSIONS
from lanewise.compiler.frontends.opencl_c.options import OptionError, parse, parse_link
from lanewise.compiler.frontends.units import Unit
from lanewise.compiler.program import Program

__all__ = ["EXTENSIONS", "FEATURES", "VERSIONS", "OptionError", "Unit", "build", "compile", "link"]


def build(
    source: bytes, options: str = "", on_miss: Callable[[], object] | None = None
) -> tuple[Program, str]:
    """A whole program and its log. `on_miss` is called before clang starts, if it has to."""
    parsed = parse(options)
    key = cache.key("OpenCL C", source, options)
    if (stored := cache.get(key)) is not None:
        program, log, files = units.unpack(stored)
        if includes.unchanged(files):
            return program, log
    if on_miss is not None:
        on_miss()
    # Imported late, as a program in the cache needs neither.
    from lanewise.compiler.frontends.describe import describe
    from lanewise.compiler.frontends.opencl_c.translate import translate

    unit, log, included = translate(source, parsed, {}, is_whole=True)
    program = describe(unit, log)
    text = source + options.encode(errors="replace")
    if (snapshot := includes.snapshot(text, included, parsed.folders)) is not None:
        cache.put(key, units.pack(program, log, snapshot))
    return program, log


def compile(
    source: bytes, options: str = "", headers: Mapping[str, bytes] | None = None
) -> tuple[Unit, str]:
    """An object and its log. `headers` are found by `#include` before any folder of `-I`."""
    from lanewise.compiler.frontends.opencl_c.translate import translate

    unit, log, _ = translate(source, parse(options), headers or {}, is_whole=False)
    return unit, log


def link(inputs: Sequence[Unit], options: str = "") -> tuple[Program | Unit, str]:
    """A program, or with `-create-library` a Unit whose `is_library` is set; and the log."""
    from lanewise.compiler.frontends.describe import describe
    from lanewise.compiler.frontends.linking import merge

    parsed = parse_link(options)
    unit = merge(inputs)
    if parsed.library:
        return unit._replace(is_library=True), ""
    flush_denormals = unit.flush_denormals or parsed.flush_denormals
    return describe(unit._replace(flush_denormals=flush_denormals)), ""
