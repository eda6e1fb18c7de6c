"""The AMD device's part of the compile server.

A target is a chip, and perhaps the number in LANEWISE_TILING.
"""

import marshal

from lanewise.compiler.facts import Facts
from lanewise.compiler.gpu import amdgpu, pipeline
from lanewise.compiler.program import Program

Target = tuple[str, *tuple[int, ...]]


def compile_kernel(program: Program, name: str, facts: Facts, target: Target) -> bytes:
    codes = pipeline.compile_kernel(program, name, facts, amdgpu.target(target[0]), *target[1:])
    return marshal.dumps([tuple(code) for code in codes])


def compile_variables(program: Program, target: Target) -> bytes:
    return pipeline.compile_variables(program, amdgpu.target(target[0]))


def emit(program: Program, facts: dict[str, Facts], target: Target, form: str) -> bytes:
    return pipeline.export(program, facts, amdgpu.target(target[0]), form)
