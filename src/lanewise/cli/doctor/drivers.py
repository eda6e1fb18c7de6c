"""One vendor's library: alone, after the host's libraries, and with a kernel on each device."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from lanewise.cli import system, vendors
from lanewise.cli.doctor import host as hosts
from lanewise.cli.doctor import libraries
from lanewise.cli.doctor.children import Outcome
from lanewise.cli.doctor.findings import Finding, Level, fault, ok, prepend, shell, warning
from lanewise.cli.doctor.patient import Patient
from lanewise.cli.doctor.registry import Entry, writing

_MASKS = (
    *("CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"),
    *("GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK", "POCL_DEVICES"),
)
_RUSTICL_DRIVERS = "iris,radeonsi,nouveau,llvmpipe"
_OLD_VERSION = re.compile(r"(.+?): version `(.+?)' not found")
MOVE_CACHE = 'export XDG_CACHE_HOME="$(mktemp -d)"  # or any folder that you can write to'


class Driver:
    def __init__(self, patient: Patient, entry: Entry) -> None:
        self.entry, self._patient = entry, patient
        self.is_ours = vendors.is_ours(entry.library)
        found = patient.linker.find(entry.library)
        wanted = patient.host.binary.architecture
        fitting = [path for path in found if libraries.architecture_of(path) == wanted]
        self.path = next(iter(fitting or found), None)
        self.architecture = libraries.architecture_of(self.path) if self.path else ""
        self.fits = bool(fitting)
        self.outcome = Outcome([], "", False, "")
        """Of using it alone."""

    @property
    def platforms(self) -> list[str]:
        """Empty unless it works alone."""
        return [] if self.outcome.problem else self.outcome.all("platform")

    def examine(self, others: "list[Driver]") -> Iterator[Finding]:
        host, entry = self._patient.host, self.entry
        if self.architecture and not self.fits:
            yield self._mismatch(others)
            return
        if self.fits and host.is_foreign:
            message = f"{self.path} is for {self.architecture} too, but cannot be tried from here"
            yield Finding(Level.NOTE, "untested", message)
            return
        self.outcome = outcome = self._try(run=True)
        if reasons := outcome.all("unloadable"):
            yield from self._unloadable(reasons[0])
        elif reasons := outcome.all("no_icd"):
            message = f"{entry.library}, named by {entry.source}, is no OpenCL driver: {reasons[0]}"
            yield fault("not-an-icd", message, entry.removal)
        else:
            yield from self._devices()
            if outcome.death:
                fix = "LANEWISE_DEBUG=1 lanewise demo" if self.is_ours else entry.removal
                cause = "hang" if outcome.hung else "crash"
                yield fault(cause, f"{entry.library} {outcome.problem}", fix)
            elif host.command:
                yield from self._within_host()

    def _try(self, run: bool, preload: list[str] | None = None, **variables: str | None) -> Outcome:
        task = "lanewise" if self.is_ours and run else "vendors"
        arguments = {"libraries": [self.entry.library], "preload": preload or [], "run": run}
        return self._patient.children.probe(task, variables, **arguments)

    def _mismatch(self, others: "list[Driver]") -> Finding:
        host = self._patient.host
        needs = f"{host.name} {'is' if host.command else 'are'} {host.binary.architecture}"
        message = f"{self.path} is for {self.architecture}, but {needs}"
        if any(other.fits and other._family == self._family for other in others):
            return Finding(Level.NOTE, "architecture", f"{message}. Its twin serves instead")
        if host.is_foreign:
            fix = f"# use a build of {host.named.name} for {self.architecture}"
            return fault("architecture", message, fix, not any(other.fits for other in others))
        fix = f"{self.entry.removal}  # and install that driver for {host.binary.architecture}"
        return fault("architecture", message, fix)

    @property
    def _family(self) -> str:
        return re.sub(r"32|64", "", os.path.basename(self.entry.library))

    def _unloadable(self, reason: str) -> Iterator[Finding]:
        entry, linker = self.entry, self._patient.linker
        if not self.path:
            message = f"{entry.source} names {entry.library}, which does not exist"
            moved = linker.find(os.path.basename(entry.library))
            if self.is_ours and os.path.isfile(vendors.our_library()):
                moved = [Path(vendors.our_library())]
            if moved and entry.file:
                yield fault("stale-icd", message, writing(entry.file, moved[0]))
            else:
                yield fault("stale-icd", message, entry.removal)
        elif missing := linker.needs(self.path).missing:
            yield from (hosts.missing_dependency(self.path, name) for name in missing)
        elif old := _OLD_VERSION.match(reason):
            yield self._too_old(Path(old[1]), old[2], "which the dynamic linker finds first")
        else:
            yield fault("unloadable", f"{entry.library} cannot be loaded: {reason}", entry.removal)

    def _too_old(self, old: Path, version: str, whose: str) -> Finding:
        message = f"{self.entry.library} needs {version}, which is too new for {old}, {whose}"
        if version.startswith("GLIBC_"):
            fix = f"{self.entry.removal}  # and install a driver built for this distribution"
            return fault("old-library", message, fix)
        copies = self._patient.linker.find(old.name)
        if self.path:
            copies += filter(None, [self._patient.linker.needs(self.path).found.get(old.name)])
        for copy in copies:
            if version.encode() + b"\0" in libraries.contents(copy):
                return fault("old-library", message, prepend("LD_PRELOAD", copy))
        return fault("old-library", message, f"# install a newer {old.name}")

    def _within_host(self) -> Iterator[Finding]:
        host = self._patient.host
        needed = list(self._patient.linker.needs(self.path).found) if self.path else []
        if not (preload := host.preload(needed)):
            return
        outcome = self._try(run=False, preload=preload)
        if not outcome.all("preloaded"):
            message = f"the libraries of {host.name} cannot be loaded without it, so"
            yield Finding(Level.NOTE, "untested", f"{message} {self.path} is not tried with them")
        elif old := _OLD_VERSION.match("".join(outcome.all("unloadable"))):
            yield self._too_old(Path(old[1]), old[2], f"which {host.name} brings")
        elif outcome.problem or len(outcome.all("device")) < len(self.outcome.all("device")):
            problem = outcome.problem or "loses devices"
            message = f"{self.entry.library} works alone, but after the libraries of {host.name} it"
            fix = f"lanewise run --only -- {host.words}"
            yield fault("host-clash", f"{message} {problem}", fix)

    def _devices(self) -> Iterator[Finding]:
        outcome, entry = self.outcome, self.entry
        title = ", ".join(outcome.all("platform")) or entry.library
        for device, result, details in outcome.all("kernel"):
            if result == "right":
                yield ok("kernel", f"{title}: a kernel runs on {device}")
            elif result == "untested":
                yield Finding(Level.NOTE, "untested", f"{title}: {device} has no compiler")
            else:
                other = f"lanewise run --only -- {self._patient.host.words}"
                fix = "LANEWISE_DEBUG=1 lanewise demo" if self.is_ours else other
                yield fault("kernel", f"{title}: a kernel fails on {device}: {details}", fix)
        if outcome.death:
            return
        if masked := self._masked(title):
            yield masked
        elif not outcome.all("device") and not self.is_ours:
            yield self._no_device(title)

    def _masked(self, title: str) -> Finding | None:
        """Whether it has more devices once the variables that choose them are put right."""
        changes: dict[str, str | None] = {name: None for name in _MASKS if name in os.environ}
        if "rusticl" in self.entry.library.lower() and "RUSTICL_ENABLE" not in os.environ:
            changes["RUSTICL_ENABLE"] = _RUSTICL_DRIVERS
        if not changes:
            return None
        seen = len(self.outcome.all("device"))
        if (total := len(self._try(False, None, **changes).all("device"))) <= seen:
            return None
        now = (f"{n}={shell(os.environ[n])}" if n in os.environ else f"no {n}" for n in changes)
        fix = "; ".join(f"export {n}={to}" if to else f"unset {n}" for n, to in changes.items())
        message = f"{title} shows {seen} of its {total} devices, with {' and '.join(now)}"
        return warning("masked", message, fix)

    def _no_device(self, title: str) -> Finding:
        patient, outcome = self._patient, self.outcome
        details = "\n".join([*outcome.all("refusal"), outcome.last_words]).strip()
        message = f"{title} has no device"
        modules = system.read(patient.root / "proc/modules")
        is_old_amd = "amdocl" in self.entry.library and re.search(r"^fglrx ", modules, re.M)
        if is_old_amd and not os.environ.get("DISPLAY"):
            message += ": AMD's fglrx driver needs a running X server, and DISPLAY is not set"
            return fault("needs-display", message, "export DISPLAY=:0")
        if patient.cache_problem and self._try(False, None, **patient.spare_cache).all("device"):
            return fault("cache", f"{message}, because {patient.cache_problem}", MOVE_CACHE)
        fix = f"{self.entry.removal}  # if this machine has none of its hardware"
        return warning("no-device", f"{message}\n{details}".strip(), fix)
