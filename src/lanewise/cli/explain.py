"""`lanewise explain`: how each kernel of a file is vectorised, by source line."""

from pathlib import Path
from typing import Annotated

import typer

from lanewise import settings
from lanewise.cli.errors import fail
from lanewise.compiler.facts import SMALL_SPAN_BITS, Facts, Size
from lanewise.compiler.program import CompileError, Kind, Signature


def explain(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="OpenCL C, SPIR-V, HSAIL or BRIG.")],
    local_size: Annotated[
        str, typer.Option(help="The work-group size to assume, such as 16,16.")
    ] = "",
    known: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=N", help="An integer argument that never changes."),
    ] = None,
) -> None:
    """Say how each kernel is vectorised and what is slow. Build options such as -D may follow."""
    from lanewise.compiler.cpu.explain import explain as remarks_on
    from lanewise.compiler.cpu.targets import host_target
    from lanewise.compiler.faults import as_compiled
    from lanewise.compiler.frontends import opencl_c
    from lanewise.compiler.frontends.files import build_file

    try:
        program, _, source = build_file(file, context.args)
        program = as_compiled(program)
        target = host_target(settings.CPU_LEVEL.get())
        values = _values(known or [], list(program.kernels.values()))
        group = _size(local_size) if local_size else None
        reports = {
            name: remarks_on(program, name, _facts(signature, group, values), target)
            for name, signature in program.kernels.items()
        }
    except (OSError, CompileError, opencl_c.OptionError) as error:
        fail(f"{file}: {error}".rstrip())
    if not reports:
        fail(f"{file} defines no kernel")
    lines = [line.decode("utf-8-sig", "replace").strip() for line in source.splitlines()]
    for name, remarks in reports.items():
        typer.secho(f"kernel {name}", bold=True)
        shown = 0
        for line, is_slow, text in remarks:
            if line != shown:
                typer.echo(f"{line:>5} | {''.join(lines[line - 1 : line])}")
                shown = line
            margin = "      | " if line else "  "
            typer.secho(margin + "slow: " * is_slow + text, fg="yellow" if is_slow else "green")


def _size(text: str) -> Size:
    parts = text.split(",")
    if len(parts) > 3 or not all(part.isdecimal() and int(part) for part in parts):
        fail(f"--local-size takes one to three positive numbers, such as 16,16, not {text!r}", 2)
    x, y, z, *_ = *map(int, parts), 1, 1
    return x, y, z


def _values(assignments: list[str], kernels: list[Signature]) -> dict[str, int]:
    names = {each.name for kernel in kernels for each in kernel.parameters if each.is_integer}
    values = {}
    for assignment in assignments:
        name, _, number = assignment.partition("=")
        if name not in names or not number.removeprefix("-").isdecimal():
            fail(f"--set {assignment}: give a number to one of: {', '.join(sorted(names))}", 2)
        values[name] = int(number)
    return values


def _facts(signature: Signature, group: Size | None, values: dict[str, int]) -> Facts:
    """Those of a typical launch: no offset, and buffers that do not overlap."""
    parameters = signature.parameters
    return Facts(
        hot=True,
        small_ids=True,
        span_bits=SMALL_SPAN_BITS,
        no_offset=True,
        local_size=signature.required_group or group,
        separate=tuple(i for i, each in enumerate(parameters) if each.kind == Kind.BUFFER),
        constants=tuple(
            (each.offset, (values[each.name] % 256**each.size).to_bytes(each.size, "little"))
            for each in parameters
            if each.is_integer and each.name in values
        ),
    )
