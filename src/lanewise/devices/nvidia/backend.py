"""The NVIDIA device's part of the compile server.

A target is an architecture, and perhaps the number in LANEWISE_TILING.
"""

import marshal

from lanewise.compiler.facts import Facts
from lanewise.compiler.gpu import nvptx, pipeline
from lanewise.compiler.program import CompileError, Program


def compile_kernel(program: Program, name: str, facts: Facts, target: tuple[int, ...]) -> bytes:
    codes = pipeline.compile_kernel(program, name, facts, nvptx.target(target[0]), *target[1:])
    return marshal.dumps([tuple(code) for code in codes])


def compile_variables(program: Program, target: tuple[int, ...]) -> bytes:
    return pipeline.compile_variables(program, nvptx.target(target[0]))


def emit(program: Program, facts: dict[str, Facts], target: tuple[int, ...], form: str) -> bytes:
    if form == "object":
        raise CompileError("error: NVIDIA's driver makes the machine code; use --emit asm\n")
    return pipeline.export(program, facts, nvptx.target(target[0]), form)
