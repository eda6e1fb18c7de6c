"""The CPU device's part of the compile server. A target's first item is for `named_target`."""

import marshal

from lanewise.compiler.cpu import export, pipeline
from lanewise.compiler.cpu.targets import named_target
from lanewise.compiler.facts import Facts
from lanewise.compiler.program import Program


def compile_kernel(program: Program, name: str, facts: Facts, target: tuple[str, ...]) -> bytes:
    code = pipeline.compile_kernel(program, name, facts, named_target(target[0]))
    return marshal.dumps((tuple(code), program.flush_denormals))


def compile_variables(program: Program, target: tuple[str, ...]) -> bytes:
    return pipeline.compile_variables(program, named_target(target[0]))


def emit(program: Program, facts: dict[str, Facts], target: tuple[str, ...], form: str) -> bytes:
    return export.emit(program, facts, named_target(target[0]), form)
