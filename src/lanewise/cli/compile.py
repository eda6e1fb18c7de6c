"""`lanewise compile`: machine code ahead of time, for this machine or another."""

import re
import shutil
import sys
from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from lanewise import cache, compiler, whole_files
from lanewise.cli.errors import fail
from lanewise.compiler.facts import SMALL_SPAN_BITS, Facts
from lanewise.compiler.faults import as_compiled
from lanewise.compiler.frontends import binary
from lanewise.compiler.frontends.files import build_file
from lanewise.compiler.gpu.code import AMD_WAVES
from lanewise.compiler.gpu.nvptx import ARCHITECTURES
from lanewise.compiler.program import CompileError, Program
from lanewise.devices.interface import Backend, DeviceError


class Target(NamedTuple):
    description: str
    provider: str  # A module with `backend_for(name: str) -> Backend`.


TARGETS = {
    "host": Target("this machine's CPU", "lanewise.devices.cpu.device"),
    "x86-64": Target("any x86-64 CPU", "lanewise.devices.cpu.device"),
    "x86-64-v3": Target("x86-64 with AVX2 and FMA", "lanewise.devices.cpu.device"),
    "aarch64": Target("64-bit Arm with Neon", "lanewise.devices.cpu.device"),
    "riscv64": Target("RV64GC, as on the RISC-V device", "lanewise.devices.riscv.target"),
    "riscv64-v": Target("RV64GCV, of any vector length", "lanewise.devices.riscv.target"),
    **{
        f"sm_{number}": Target(
            f"NVIDIA, compute capability {number / 10}", "lanewise.devices.nvidia"
        )
        for number in ARCHITECTURES
    },
    **{
        chip: Target(f"AMD, with waves of {wave}", "lanewise.devices.amd")
        for chip, wave in AMD_WAVES.items()
    },
}


_STREAMS = {"-": "/dev/fd/1", "/dev/stdout": "/dev/fd/1", "/dev/stderr": "/dev/fd/2"}


class Form(StrEnum):
    BINARY = "binary"
    OBJECT = "object"
    ASM = "asm"
    IR = "ir"


def _list_targets(wanted: bool) -> None:
    if wanted:
        for name, target in TARGETS.items():
            typer.echo(f"{name:<12}{target.description}")
        raise typer.Exit


def compile(
    context: typer.Context,
    targets: Annotated[
        list[str] | None,
        typer.Option("--target", help="By default `host`. A binary may have several."),
    ] = None,
    emit: Annotated[Form, typer.Option(help="What to write.")] = Form.BINARY,
    list_targets: Annotated[
        bool,
        typer.Option("--list-targets", callback=_list_targets, is_eager=True, help="List them."),
    ] = False,
) -> None:
    """Compile ahead of time: give FILE, -o OUT, and build options such as -D, -I and -cl-std=."""
    file, output, options = _split(context.args)
    names = list(dict.fromkeys(targets or ["host"]))
    for name in names:
        if name not in TARGETS:
            fail(f"there is no target {name!r}; there are {', '.join(TARGETS)}", 2)
    if emit != Form.BINARY and len(names) > 1:
        fail(f"--emit {emit} takes one target", 2)
    if not compiler.is_installed():
        fail(compiler.NOT_INSTALLED)
    sys.setrecursionlimit(20_000)  # As in the compile server.
    try:
        if output.exists() and output.samefile(file):
            fail(f"{output} is the input; give -o another name", 2)
        program, log, _ = build_file(file, options)
        typer.echo(log, err=True, nl=False)
        backends = [import_module(TARGETS[name].provider).backend_for(name) for name in names]
        if emit == Form.BINARY:
            content = binary.dump(_with_machine_code(program, backends))
        else:
            (module, target), program = backends[0], as_compiled(program)
            content = import_module(module).emit(program, _generic(program), target, str(emit))
    except OSError as error:
        fail(f"cannot read {file}: {error.strerror}")
    except (CompileError, DeviceError) as error:
        fail(f"cannot compile {file}:\n{error}".rstrip())
    try:
        _write(output, content)
    except OSError as error:
        fail(f"cannot write {output}: {error.strerror}")


def _split(words: list[str]) -> tuple[Path, Path, list[str]]:
    """The input, the output and the build options. Typer would find `-o` inside `-DFoo`."""
    files, outputs, options, remaining = [], [], [], iter(words)
    for word in remaining:
        if word.startswith("-o"):
            outputs.append(word[2:] or next(remaining, ""))
        elif word in ("-D", "-U", "-I"):
            options += [word, next(remaining, "")]
        elif word.startswith("-"):
            options.append(word)
        else:
            files.append(word)
    if len(files) != 1:
        given = f": {', '.join(files)}" if files else ""  # One may follow a misspelt option.
        fail(f"give one file to compile, not {len(files)}{given}", 2)
    if len(outputs) != 1 or not outputs[0]:
        fail("give one file to write, as -o OUT", 2)
    return Path(files[0]), Path(outputs[0]), options


def _generic(program: Program) -> dict[str, Facts]:
    """For each kernel, facts that hold of every launch."""
    return dict.fromkeys(program.kernels, Facts(hot=True))


def _with_machine_code(program: Program, backends: list[Backend]) -> Program:
    """Each kernel twice: for the usual launch, whose indices fit 32 bits, and for any other."""
    prebuilt, compiled = [], as_compiled(program)
    for module, target in backends:
        backend = import_module(module)
        if program.variable_bytes:
            variables = backend.compile_variables(compiled, target)
            prebuilt.append((module, target, "", tuple(Facts()), variables))
        for name, signature in program.kernels.items():
            usual = Facts(True, True, SMALL_SPAN_BITS, local_size=signature.required_group)
            for facts in usual, Facts():
                code = backend.compile_kernel(compiled, name, facts, target)
                prebuilt.append((module, target, name, tuple(facts), code))
    return program._replace(digest=cache.key(program.digest, backends), prebuilt=tuple(prebuilt))


def _write(file: Path, content: bytes) -> None:
    """A regular file changes whole or not at all."""
    name = _STREAMS.get(str(file), str(file))
    if number := re.fullmatch(r"/(?:dev|proc/self)/fd/(\d{1,9})", name):
        # The shell may have put a file there, with other output before and after ours.
        with open(int(number[1]), "wb", closefd=False) as stream:
            stream.write(content)
        return
    if file.exists() and not file.is_file():  # Such as a pipe.
        file.write_bytes(content)
        return
    file = file.resolve()
    with whole_files.replacing(file) as draft:
        draft.write_bytes(content)
        if file.exists():
            shutil.copymode(file, draft)
