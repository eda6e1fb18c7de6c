"""Separately compiled code, and the bytes in which this release keeps a finished program."""

import marshal
from collections.abc import Callable
from typing import NamedTuple

from lanewise.compiler.program import Kind, Parameter, Program, Signature

Files = dict[str, str]  # What a build depended on: a digest for each path.


class Unit(NamedTuple):
    """Portable IR that may still call functions defined elsewhere: an object or a library."""

    ir: str
    relaxed: bool
    flush_denormals: bool
    is_library: bool = False


class Deferred(NamedTuple):
    """A program whose kernels share no state, so that each can wait until it is wanted."""

    names: tuple[str, ...]
    translate: Callable[[tuple[str, ...]], Program]  # Those kernels. It raises CompileError.


def pack(program: Program, log: str, files: Files) -> bytes:
    kernels = [
        (name, [(p.name, int(p.kind), *p[2:]) for p in parameters], *rest)
        for name, parameters, *rest in program.kernels.values()
    ]
    return marshal.dumps((program.ir, program.digest, kernels, program[3:], log, files))


def unpack(data: bytes) -> tuple[Program, str, Files]:
    ir, digest, packed_kernels, fields, log, files = marshal.loads(data)
    kernels = {
        name: Signature(name, tuple(Parameter(p[0], Kind(p[1]), *p[2:]) for p in parameters), *rest)
        for name, parameters, *rest in packed_kernels
    }
    return Program(ir, digest, kernels, *fields), log, files


def cached(
    key: str, translate: Callable[[], Program], on_miss: Callable[[], object] | None
) -> Program:
    """For a language that has no log and reads no files. `on_miss` comes before `translate`."""
    from lanewise import cache  # The compile server, which unpacks programs, does without.

    if (stored := cache.get(key)) is not None:
        return unpack(stored)[0]
    if on_miss is not None:
        on_miss()
    program = translate()
    cache.put(key, pack(program, "", {}))
    return program
