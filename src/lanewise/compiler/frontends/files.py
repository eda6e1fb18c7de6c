"""Builds a file of either language, for the command line."""

from pathlib import Path

from lanewise.compiler.frontends import opencl_c
from lanewise.compiler.program import Program


def build_file(file: Path, options: list[str]) -> tuple[Program, str, bytes]:
    """The program, its log, and its source text, of which SPIR-V has none.

    Raises OSError, OptionError or CompileError.
    """
    # Imported late, or every `lanewise` command would pay for them.
    from lanewise.compiler.frontends.spirv.core.module import is_module
    from lanewise.compiler.frontends.spirv.source import Source

    content = file.read_bytes()
    if file.suffix == ".spv" or is_module(content):
        return Source(content).whole(opencl_c.options.join(options)), "", b""
    text = opencl_c.options.join(["-I", str(file.parent), *options])
    return *opencl_c.build(content, text), content
