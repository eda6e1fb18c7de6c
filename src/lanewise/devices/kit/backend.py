"""The kit's part of the compile server: the CPU pipeline, and then a link."""

import marshal
import re
from functools import cache

from lanewise.compiler import library, lld
from lanewise.compiler.cpu import export, pipeline
from lanewise.compiler.cpu.code import CpuTarget
from lanewise.compiler.cpu.dma import DMA, use_dma
from lanewise.compiler.facts import Facts
from lanewise.compiler.frontends import text
from lanewise.compiler.program import CompileError, Program
from lanewise.devices.kit.image import PAGE, Image, flatten

Target = tuple[str, str, str]  # The fields of `kit.Target`.

_LINK = ("--no-rosegment", "-z", "norelro", "-z", f"max-page-size={PAGE}")
_C_SYMBOL = re.compile(f"({'|'.join(library.C_FUNCTIONS)})\0".encode())


def compile_kernel(program: Program, name: str, facts: Facts, target: Target) -> bytes:
    processor, support = _processor(target), target[2]
    code = pipeline.compile_kernel(_adapt(program, target), name, facts, processor)
    objects = [code.image, *([_object_of(support, processor)] if support else [])]
    # Whatever looks like a symbol's name counts: a function too many does no harm.
    needed = {found.decode() for each in objects for found in _C_SYMBOL.findall(each)}
    needed -= set(re.findall(r"define .*@(\w+)\(", support))
    objects += (_object_of(library.c_function(each), processor) for each in sorted(needed))
    image = _link(objects)
    variables = {"", *map(text.name_of, text.variables(program.ir))}
    if missing := sorted({symbol for _, symbol, _ in image.pointers} - variables):
        raise CompileError(
            f"error: kernel '{name}' needs {', '.join(missing)}, for which {target[0]} has no "
            "instructions: add features to the device's target, or define them in its `support`\n"
        )
    return marshal.dumps((tuple(code._replace(image=b"")), tuple(image)))


def compile_variables(program: Program, target: Target) -> bytes:
    return marshal.dumps(tuple(_link([pipeline.compile_variables(program, _processor(target))])))


def emit(program: Program, facts: dict[str, Facts], target: Target, form: str) -> bytes:
    """Without `support`, so that the code suits any such processor."""
    return export.emit(program, facts, _processor(target), form)


def _processor(target: Target) -> CpuTarget:
    return CpuTarget(target[0], "", target[1])


def _adapt(program: Program, target: Target) -> Program:
    is_checked = any(each.checked for each in program.kernels.values())  # An engine checks nothing.
    has_dma = f"{DMA}(" in target[2] and not is_checked
    return program._replace(ir=use_dma(program.ir)) if has_dma else program


_object_of = cache(pipeline.object_of)


def _link(objects: list[bytes]) -> Image:
    return flatten(lld.link(objects, *_LINK))
