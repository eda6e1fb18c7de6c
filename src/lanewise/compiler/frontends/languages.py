"""Builds modules of any language, for callers that are not told which they have."""

from collections.abc import Callable, Sequence
from enum import Enum, auto

from lanewise.compiler.frontends import binary, hsail, opencl_c
from lanewise.compiler.frontends.units import Unit
from lanewise.compiler.program import CompileError, Program

_SPIRV_MAGICS = b"\x03\x02\x23\x07", b"\x07\x23\x02\x03"


class Language(Enum):
    OPENCL_C = auto()
    SPIRV = auto()
    HSAIL = auto()  # Or BRIG.
    BINARY = auto()  # One of ours.


def identify(module: bytes) -> Language:
    """By its first bytes."""
    if module.startswith(_SPIRV_MAGICS):
        return Language.SPIRV
    if module.startswith(binary.MAGIC) and b"\0" in module:  # Text may start with that word too.
        return Language.BINARY
    return Language.HSAIL if hsail.is_module(module) else Language.OPENCL_C


def build(
    modules: Sequence[bytes],
    options: str = "",
    on_miss: Callable[[], object] | None = None,
    strict: bool = False,
    language: Language | None = None,
) -> tuple[Program, str]:
    """Link one or more modules into a program, and give its log. Raises CompileError.

    `options` are OpenCL's, and mean nothing to HSAIL; `strict` is as for `hsail.build`. `on_miss`
    is called before a front end starts, if one has to. `language` overrides `identify`.
    """
    languages = [language or identify(module) for module in modules]
    if Language.HSAIL in languages:
        if len(set(languages)) > 1:
            raise CompileError("error: HSAIL and BRIG cannot be linked with another language\n")
        return hsail.build(*modules, strict=strict, on_miss=on_miss), ""
    if languages == [Language.OPENCL_C]:
        return opencl_c.build(modules[0], options, on_miss)
    if languages == [Language.SPIRV]:
        from lanewise.compiler.frontends.spirv.source import Source

        return Source(modules[0]).whole(options), ""
    units, log = [], ""
    for module, its_language in zip(modules, languages, strict=True):
        code, remarks = _compile(module, its_language, options)
        if isinstance(code, Program):
            if len(modules) > 1:
                raise CompileError("error: the binary of a finished program cannot be linked\n")
            return code, ""
        units.append(code)
        log += remarks
    if on_miss is not None:
        on_miss()
    return opencl_c.link(units)[0], log  # type: ignore[return-value]  # It is not a library.


def _compile(module: bytes, language: Language, options: str) -> tuple[Program | Unit, str]:
    if language is Language.BINARY:
        return binary.load(module), ""
    if language is Language.SPIRV:
        from lanewise.compiler.frontends.spirv.source import Source

        return Source(module).compile(options)
    return opencl_c.compile(module, options)
