"""The CPU device's part of the compile server. A target's first item is LANEWISE_CPU_LEVEL."""

import marshal

from lanewise.compiler.cpu import pipeline
from lanewise.compiler.cpu.targets import host_target
from lanewise.compiler.facts import Facts
from lanewise.compiler.program import Program


def compile_kernel(program: Program, name: str, facts: Facts, target: tuple[str, ...]) -> bytes:
    code = pipeline.compile_kernel(program, name, facts, host_target(target[0]))
    return marshal.dumps((tuple(code), program.flush_denormals))


def compile_variables(program: Program, target: tuple[str, ...]) -> bytes:
    return pipeline.compile_variables(program, host_target(target[0]))
