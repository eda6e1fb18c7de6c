"""Whether the loader passes on each vendor that works alone, and if not, why."""

import os
from collections.abc import Iterator
from itertools import combinations

from lanewise.cli import system
from lanewise.cli.doctor import loaders
from lanewise.cli.doctor.drivers import Driver
from lanewise.cli.doctor.findings import Finding, Level, fault, ok, shell
from lanewise.cli.doctor.loaders import Loader
from lanewise.cli.doctor.patient import Patient
from lanewise.cli.doctor.registry import Registry


def examine(
    patient: Patient, loader: Loader, registry: Registry, drivers: list[Driver]
) -> Iterator[Finding]:
    working = [driver for driver in drivers if driver.platforms]
    if any(driver.outcome.hung for driver in drivers):
        return  # So would the loader.
    outcome = loader.ask(patient)
    clash = _clash(patient, working)
    if clash:
        yield clash
    if outcome.problem:
        if not (outcome.death and (clash or any(driver.outcome.death for driver in drivers))):
            yield loaders.broken(loader, outcome.problem)
        return
    listed = outcome.all("platform")
    title = f"{loader.path} ({' '.join(outcome.all('version')) or f'OpenCL {loader.version}'})"
    if listed:
        yield ok("loader", f"{title} lists {', '.join(listed)}")
    omitted = [driver for driver in working if not set(driver.platforms) <= set(listed)]
    for driver in () if clash else omitted:
        yield _omission(patient, loader, registry, driver, title)
    if not listed and not omitted:
        yield _nothing_listed(patient, registry, title)
    elif "lanewise" not in listed and not any(driver.is_ours for driver in drivers):
        fix = f"lanewise run -- {patient.host.words}"
        yield Finding(Level.NOTE, "unregistered", "lanewise is not among its platforms", fix)


def _clash(patient: Patient, working: list[Driver]) -> Finding | None:
    def problem(drivers: "list[Driver] | tuple[Driver, ...]") -> str:
        names = [driver.entry.library for driver in drivers]
        return patient.children.probe("vendors", libraries=names, preload=[], run=False).problem

    def clash(drivers: "list[Driver] | tuple[Driver, ...]", problem: str) -> Finding:
        names = " and ".join(driver.entry.library for driver in drivers)
        victim = min(reversed(drivers), key=lambda driver: driver.is_ours)
        message = f"{names} work alone, but in one process the last {problem}"
        return fault("clash", message, victim.entry.removal)

    if len(working) < 2:
        return None
    for order in working, working[::-1]:  # A loader takes them in no fixed order.
        if together := problem(order):
            for pair in combinations(order, 2) if len(order) > 2 else ():
                if paired := problem(pair):
                    return clash(pair, paired)
            return clash(order, together)
    return None


def _omission(
    patient: Patient, loader: Loader, registry: Registry, driver: Driver, title: str
) -> Finding:
    entry, chosen = driver.entry, os.environ.get("OCL_ICD_VENDORS")
    missed = f"{entry.library} works, but {title} does not list it"
    if loader.is_ours:
        fix = "sudo apt install ocl-icd-libopencl1"
        return fault("no-loader", f"{missed}: it only stands in for a loader", fix, False)
    variable = entry.variable or ("OCL_ICD_VENDORS" if chosen else "")
    if variable and not loader.knows(variable):
        fix = registry.registering(f"{os.path.basename(entry.library)}.icd", entry.library)
        return fault("variable-ignored", f"{missed}: this build ignores {variable}", fix)
    if chosen is not None and entry.variable != "OCL_ICD_FILENAMES":
        folder = f"{entry.file.parent}/" if entry.file else None
        retried = loader.ask(patient, {"OCL_ICD_VENDORS": folder}).all("platform")
        if not folder or (folder != chosen and set(driver.platforms) <= set(retried)):
            message = f"{missed}: it takes OCL_ICD_VENDORS for one folder, with a final slash"
            fix = f"export OCL_ICD_VENDORS={shell(folder)}" if folder else "unset OCL_ICD_VENDORS"
            return fault("variable-form", message, fix)
    return loaders.broken(loader, f"is at fault: {missed}")


def _nothing_listed(patient: Patient, registry: Registry, title: str) -> Finding:
    message = f"{title} lists no platform"
    if not registry.entries and not registry.findings:
        message += f": no .icd file in {os.environ.get('OCL_ICD_VENDORS') or registry.default}"
    if gpus := system.gpus(patient.root):
        message += f", though this machine has {', '.join(gpu.name for gpu in gpus)}"
    # A fresh installation is like this, and works through PyOpenCL and `lanewise run`.
    level = Level.FAULT if patient.host.command else Level.NOTE
    fix = f'lanewise run -- {patient.host.words}  # or: sudo "$(which lanewise)" register'
    return Finding(level, "no-vendor", message, fix)
