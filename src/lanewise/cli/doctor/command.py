"""The order of the examination, and its report."""

import json
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from lanewise import cache, settings
from lanewise.cli import display, vendors
from lanewise.cli.doctor import hardware, host, loaders, own, platforms
from lanewise.cli.doctor.children import Children
from lanewise.cli.doctor.drivers import Driver
from lanewise.cli.doctor.findings import Finding, Level
from lanewise.cli.doctor.libraries import Linker
from lanewise.cli.doctor.patient import Patient
from lanewise.cli.doctor.registry import Entry, Registry
from lanewise.cli.errors import fail
from lanewise.cli.system import Root

_COLOURS = {Level.OK: "green", Level.NOTE: None, Level.WARNING: "yellow", Level.FAULT: "red"}
_INDENT = " " * 11
_LEAVE_NO_FILES = {
    settings.NO_CACHE.name: "1",
    "CUDA_CACHE_DISABLE": "1",
    **dict.fromkeys(each.name for each in (settings.DUMP, settings.PROFILE, settings.COUNTERS)),
}


def doctor(
    program: Annotated[
        list[str] | None,
        typer.Argument(
            help="A program to look at, and any libraries that it opens. It is not run."
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    timeout: Annotated[
        float, typer.Option(min=0.1, max=86400, help="Seconds that a driver may take.")
    ] = 60,
    root: Root = Path("/"),
) -> None:
    """Find out why OpenCL does not work, for any vendor, and how to mend it."""
    report: list[dict[str, str]] = []
    try:
        scratch = tempfile.TemporaryDirectory(prefix="lanewise-", ignore_cleanup_errors=True)
    except OSError as error:
        fail(f"no temporary folder can be made, and compilers need one: {error}. Set TMPDIR")
    with scratch:
        patient = _admit(program or [], root, timeout, scratch.name)
        for section, findings in _examine(patient):
            for number, finding in enumerate(findings):
                report.append({"section": section, **finding._asdict()})
                if not as_json:
                    _print(finding, heading=section * (not number))
    faults, warnings = (
        sum(each["level"] == level for each in report) for level in (Level.FAULT, Level.WARNING)
    )
    if as_json:
        typer.echo(json.dumps({"healthy": not faults, "findings": report}, indent=2))
    else:
        verdict = f"Faults: {faults}." if faults else "Nothing is broken."
        typer.echo(f"\n{verdict}" + f" Warnings: {warnings}." * bool(warnings))
    raise typer.Exit(bool(faults))


def _admit(command: list[str], root: Path, seconds: float, scratch: str) -> Patient:
    # Drivers write to a scratch folder, unless the real one would stop them: that must show.
    spare = {"XDG_CACHE_HOME": scratch}
    problem = own.unwritable(cache.user_folder() or "/")
    children = Children(seconds, _LEAVE_NO_FILES | ({} if problem else spare))
    linker = Linker(children)
    return Patient(root, host.describe(command, linker), children, linker, problem, spare)


def _examine(patient: Patient) -> Iterator[tuple[str, Iterable[Finding]]]:
    """Each section's findings must be taken before the next section is asked for."""
    yield "Program", host.examine(patient.host, hardware.has_nvidia(patient.root))
    yield "Hardware", hardware.examine(patient)

    found = loaders.search(patient)
    registry = Registry(patient, found[0] if found else None)
    distinct: dict[str, Driver] = {}
    for entry in registry.entries:
        distinct.setdefault(entry.identity, Driver(patient, entry))
    drivers = list(distinct.values())
    own_entry = Entry(vendors.our_library(), None, "this installation")
    ours = distinct.get(own_entry.identity) or Driver(patient, own_entry)
    others = [driver for driver in drivers if driver is not ours]

    def lanewise() -> Iterator[Finding]:
        yield from own.examine_python(patient)
        yield from own.examine_cache(bool(others))
        yield from ours.examine(drivers)
        yield from own.examine_left_out(ours)

    def other_vendors() -> Iterator[Finding]:
        yield from registry.findings
        for driver in others:
            yield from driver.examine(drivers)
        yield from registry.out_of_sight()

    def loader() -> Iterator[Finding]:
        yield from loaders.examine(patient, found, bool(drivers))
        if found and not patient.host.is_foreign:
            yield from platforms.examine(patient, found[0], registry, drivers)

    yield "lanewise", lanewise()
    yield "Other vendors", other_vendors()
    yield "Loader", loader()


def _print(finding: Finding, heading: str) -> None:
    if heading:
        typer.secho(heading, bold=True)
    lines = finding.message.splitlines() + [f"Fix: {finding.fix}"] * bool(finding.fix)
    label = typer.style(f"  {finding.level:<9}", fg=_COLOURS[finding.level])
    typer.echo(label + f"\n{_INDENT}".join(map(display.printable, lines)))
