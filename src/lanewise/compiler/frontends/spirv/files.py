"""A module of either environment as the command line builds it, with the text of its source."""

import os
import re
import struct
from pathlib import Path

from lanewise.compiler.frontends.opencl_c.options import OptionError, join
from lanewise.compiler.frontends.spirv import support
from lanewise.compiler.frontends.spirv.core.declarations import specialisation_types
from lanewise.compiler.frontends.spirv.core.lines import SourceLines
from lanewise.compiler.frontends.spirv.core.module import MOST_BYTES, Module
from lanewise.compiler.frontends.spirv.source import Source
from lanewise.compiler.frontends.spirv.vulkan.shader import Shader
from lanewise.compiler.program import Program

_CONSTANT = re.compile(r"-D(\d{1,10})=(.+)").fullmatch
_REAL_FORMATS = {2: "<e", 4: "<f", 8: "<d"}


def build(data: bytes, options: list[str], folder: Path) -> tuple[Program, bytes]:
    """Source that the module names but does not carry is looked for from `folder`, then from here.

    Raises OptionError or CompileError.
    """
    shader = Shader(data)
    if support.SHADER in shader.module.capabilities:
        constants = dict(_constant(shader.module, word) for word in options if word != "-robust")
        program = shader.build(None, constants, robust="-robust" in options)
    else:
        program = Source(data).whole(join(options))
    lines = SourceLines(shader.module)
    name = os.fsdecode(lines.file)
    found = (Path(each) for each in (folder / name, name) if os.path.isfile(each))
    texts = (each.read_bytes() for each in found if each.stat().st_size <= MOST_BYTES)
    return program, lines.text or next(texts, b"")


def _constant(module: Module, option: str) -> tuple[int, bytes]:
    if not (stated := _CONSTANT(option)):
        raise OptionError(f"a shader takes the options -robust and -DID=NUMBER, not {option!r}")
    number, text = int(stated[1]), stated[2]
    if not (type := specialisation_types(module).get(number)):
        raise OptionError(f"the shader has no specialisation constant {number}")
    size, is_real = type
    try:
        if is_real:
            return number, struct.pack(_REAL_FORMATS[size], float(text))
        return number, int(text, 0).to_bytes(size, "little", signed=text.startswith("-"))
    except (ValueError, OverflowError, KeyError):
        raise OptionError(f"the specialisation constant {number} cannot be {text!r}") from None
