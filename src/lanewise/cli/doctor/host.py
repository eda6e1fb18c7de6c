"""The program on whose behalf the doctor looks. It is read, and never run."""

import os
import re
import shutil
import stat
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lanewise.cli.doctor import libraries
from lanewise.cli.doctor.findings import Finding, fault, ok, prepend, shell, warning
from lanewise.cli.doctor.libraries import Binary, Linker
from lanewise.cli.errors import fail

# The probe has these already, or cannot load them once it has started.
_NOT_FOR_PROBES = re.compile(r"ld-|lib(c|m|dl|rt|util|pthread|python3.*|[atl]san|OpenCL.*)\.so")
_DROPPED_WHEN_ELEVATED = ("LD_LIBRARY_PATH", "OCL_ICD_VENDORS", "OCL_ICD_FILENAMES")
_SCRIPT_DEPTH = 4  # As in Linux.


class Host(NamedTuple):
    command: list[str]  # Empty if the doctor speaks for programs in general.
    named: Path  # Before links are followed, since that selects a Python's environment.
    binary: Binary
    files: list[Path]  # The program, and the libraries that it is known to open.
    needs: libraries.Needs
    is_foreign: bool  # It is for another architecture than our probes.

    @property
    def name(self) -> str:
        return self.command[0] if self.command else "this machine's programs"

    @property
    def prefix(self) -> Path:
        return self.named.parent.parent

    @property
    def is_python(self) -> bool:
        return bool(self.command) and self.named.name.startswith("python")

    @property
    def words(self) -> str:
        return shell(*self.command or ["PROGRAM"])

    def preload(self, needed: list[str]) -> list[str]:
        """Its libraries, and those that it would impose on a driver that has these needs."""
        imposed = [folder / name for name in needed for folder in self.binary.rpath[::-1]]
        paths = [*self.files[1:], *self.needs.found.values(), *imposed][::-1]
        wanted = (path for path in paths if not _NOT_FOR_PROBES.match(path.name))
        return list(dict.fromkeys(str(path) for path in wanted if os.path.isfile(path)))


def describe(command: list[str], linker: Linker) -> Host:
    own = libraries.inspect(Path(sys.executable)) or libraries.inspect(Path("/proc/self/exe"))
    assert own
    if not command:
        plain = own._replace(rpath=[], runpath=[])
        return Host([], Path(sys.executable), plain, [], libraries.Needs({}, [], ""), False)
    named = _interpreter_of(command[0])
    program = named.resolve()
    if not (binary := libraries.inspect(program)):
        fail(f"{named} is not a Linux program that can be read", 2)
    jvm = (
        sorted(program.parent.parent.glob("lib/**/server/libjvm.so"))
        if program.name == "java"
        else []
    )
    given = [Path(word).absolute() for word in command[1:] if libraries.inspect(Path(word))]
    files = [program, *jvm[:1], *given]
    each = [linker.needs(file) for file in files]
    found = {name: path for needs in each[::-1] for name, path in needs.found.items()}
    is_foreign = binary.architecture != own.architecture
    return Host(command, named, binary, files, each[0]._replace(found=found), is_foreign)


def _interpreter_of(name: str) -> Path:
    for _ in range(_SCRIPT_DEPTH + 1):
        if not (found := shutil.which(name) or ""):
            fail(f"{name}: command not found", 2)
        try:
            with open(found, "rb") as file:
                line = os.fsdecode(file.readline(4096))
        except OSError as error:
            fail(f"cannot read {found}: {error.strerror}", 2)
        if not line.startswith("#!") or not (words := line[2:].split()):
            break
        if os.path.basename(words[0]) == "env":
            words = [word for word in words[1:] if word[0] != "-" and "=" not in word] or words
        name = words[0]
    return Path(found).absolute()


def examine(host: Host, has_nvidia: bool) -> Iterator[Finding]:
    if not host.command:
        return
    program = host.files[0]
    yield ok("program", f"{host.name} is {program}, for {host.binary.architecture}")
    for name in host.needs.missing:
        if not name.startswith("libOpenCL"):  # That is the loader's section.
            yield missing_dependency(program, name)
    if complaints := host.needs.complaints:
        message = f"{host.name} gets libraries that are too old for it:\n{complaints}"
        yield fault("old-library", message, f"env -u LD_LIBRARY_PATH {host.words}")
    for file in host.files[1:]:
        if (architecture := libraries.architecture_of(file)) != host.binary.architecture:
            message = f"{file} is for {architecture}, but {host.name} is {host.binary.architecture}"
            yield fault("architecture", message, f"# use a {architecture} build of the program")
    if "ld-musl" in host.binary.interpreter:
        yield fault(
            "musl",
            f"{host.name} is built for musl, and cannot load drivers that are built for glibc",
            "# use a build of the program for glibc",
            is_certain=not any(Path("/etc").glob("alpine-release")),
        )
    variables = [name for name in _DROPPED_WHEN_ELEVATED if os.environ.get(name)]
    if variables and _is_elevated(program):
        yield warning(
            "elevated",
            f"{host.name} gains rights as it starts, so {' and '.join(variables)} may be ignored",
            'sudo "$(which lanewise)" register',
        )
    is_sanitised = any(name.startswith("libasan.") for name in host.needs.found)
    if is_sanitised and has_nvidia and "protect_shadow_gap=0" not in os.getenv("ASAN_OPTIONS", ""):
        yield fault(
            "sanitiser",
            f"{host.name} has AddressSanitizer, which takes addresses that NVIDIA's driver needs",
            prepend("ASAN_OPTIONS", "protect_shadow_gap=0"),
        )


def missing_dependency(file: Path, name: str) -> Finding:
    message = f"{file} needs {name}, which the dynamic linker cannot find"
    if found := libraries.nearby(file, name):
        fix = prepend("LD_LIBRARY_PATH", found.parent)
        return fault("missing-dependency", f"{message}. There is one in {found.parent}", fix)
    fix = f"apt-file search {shell(name)}  # or `dnf provides`; install the package that it names"
    return fault("missing-dependency", message, fix)


def _is_elevated(program: Path) -> bool:
    try:
        has_capabilities = "security.capability" in os.listxattr(program)
    except OSError:  # The file system has no attributes.
        has_capabilities = False
    return has_capabilities or bool(program.stat().st_mode & (stat.S_ISUID | stat.S_ISGID))
