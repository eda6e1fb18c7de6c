"""Builds a file of any language, for the command line."""

from pathlib import Path

from lanewise.compiler.frontends import hsail, languages, opencl_c
from lanewise.compiler.frontends.languages import Language
from lanewise.compiler.program import CompileError, Program

_SUFFIXES = {".spv": Language.SPIRV, ".hsail": Language.HSAIL, ".brig": Language.HSAIL}


def build_file(file: Path, options: list[str]) -> tuple[Program, str, bytes]:
    """The program, its log, and its source text, which is empty where it is not known.

    Raises OSError, OptionError or CompileError.
    """
    content = file.read_bytes()
    language = _SUFFIXES.get(file.suffix) or languages.identify(content)
    if language is Language.BINARY:
        raise CompileError("error: this is a program binary, not a source")
    if language is Language.HSAIL and options:
        raise opencl_c.OptionError(f"HSAIL takes no build options, such as {options[0]!r}")
    if language is Language.SPIRV:
        from lanewise.compiler.frontends.spirv import files  # Or every command would pay for it.

        program, source = files.build(content, options, file.parent)
        return program, "", source
    if language is Language.OPENCL_C:
        options = ["-I", str(file.parent), *options]
    program, log = languages.build([content], opencl_c.options.join(options), language=language)
    if language is Language.HSAIL and hsail.is_binary(content):
        from lanewise.compiler.frontends.hsail.brig import disassemble

        content = disassemble(content).encode()  # Its lines are those of the line tables.
    return program, log, content
