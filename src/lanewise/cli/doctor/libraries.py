"""Programs and shared libraries: what each is built for, and where the linker finds them."""

import os
import re
import shutil
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from elftools.common.exceptions import ELFError
from elftools.elf.dynamic import DynamicSegment
from elftools.elf.elffile import ELFFile
from elftools.elf.segments import InterpSegment

from lanewise.cli.doctor.children import Children

_MACHINES = {"x64": "x86-64"}


class Binary(NamedTuple):
    architecture: str  # Such as "32-bit x86".
    interpreter: str
    rpath: list[Path]  # Searched first, and for every library of the process.
    runpath: list[Path]  # Searched after LD_LIBRARY_PATH, and for this file's own needs alone.


def inspect(path: Path) -> Binary | None:
    """None if it is not an ELF file that can be read."""
    if not os.path.isfile(path):
        return None
    folders: dict[str, list[Path]] = {"rpath": [], "runpath": []}
    interpreter = ""
    try:
        with path.open("rb") as file:
            elf = ELFFile(file)
            for segment in elf.iter_segments():
                if isinstance(segment, InterpSegment):
                    interpreter = segment.get_interp_name()
                elif isinstance(segment, DynamicSegment):
                    for name, found in folders.items():
                        for tag in segment.iter_tags(f"DT_{name.upper()}"):
                            found += _folders(with_origin(getattr(tag, name), path.resolve()))
            machine = elf.get_machine_arch()
    except (OSError, ValueError, ELFError):
        return None
    architecture = f"{elf.elfclass}-bit {_MACHINES.get(machine, machine)}"
    rpath, runpath = folders.values()
    return Binary(architecture, interpreter, [] if runpath else rpath, runpath)


def with_origin(text: str, asker: Path) -> str:
    """As the linker understands a path that the file `asker` gives it."""
    return re.sub(r"\$(ORIGIN\b|\{ORIGIN\})", lambda _: str(asker.parent), text)


def architecture_of(path: Path) -> str:
    return binary.architecture if (binary := inspect(path)) else ""


def contents(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""


class Needs(NamedTuple):
    found: dict[str, Path]  # By the name under which each is needed, in the order of loading.
    missing: list[str]
    complaints: str  # Of symbol versions.


class Linker:
    def __init__(self, children: Children) -> None:
        self._children = children

    def find(self, name: str, asker: Binary | None = None) -> list[Path]:
        """Each file that `name` may stand for, of any architecture, in the order of search."""
        if "/" in name:
            return [Path(name)] * os.path.isfile(name)
        folders = _folders(os.environ.get("LD_LIBRARY_PATH", ""))
        if asker:
            folders = [*asker.rpath, *folders, *asker.runpath]
        paths = [*(folder / name for folder in folders), *self._registered.get(name, ())]
        distinct: dict[Path, Path] = {}
        for path in filter(os.path.isfile, paths):
            distinct.setdefault(path.resolve(), path)
        return list(distinct.values())

    def needs(self, path: Path) -> Needs:
        ended = self._children.run(("ldd", str(path.absolute())), {"LC_ALL": "C"})
        pairs = re.findall(r"^\t(\S+) => (.*?)(?: \(0x\w+\))?$", ended.output, re.MULTILINE)
        complaints = re.findall(r".*version `.*' not found.*", ended.output + ended.errors)
        return Needs(
            {name: Path(os.path.normpath(file)) for name, file in pairs if file != "not found"},
            list(dict.fromkeys(name for name, file in pairs if file == "not found")),
            "\n".join(complaints),
        )

    @cached_property
    def _registered(self) -> dict[str, list[Path]]:
        program = shutil.which("ldconfig") or "/sbin/ldconfig"
        listing = self._children.run((program, "-p")).output
        registered: dict[str, list[Path]] = {}
        for name, path in re.findall(r"^\t(\S+) .*? => (.*)$", listing, re.MULTILINE):
            registered.setdefault(name, []).append(Path(path))
        return registered


def nearby(library: Path, name: str) -> Path | None:
    """A file called `name` in the same installation as `library`."""
    folder = library.parent
    places: Sequence[tuple[Path, str]] = (
        *((folder, depth) for depth in ("", "*/")),
        *((folder.parent, depth) for depth in ("", "lib*/", "lib*/*/", "*/lib*/")),
    )
    for place, depth in places:
        for found in sorted(place.glob(depth)) if depth else [place]:
            if os.path.isfile(found / name):
                return found / name
    return None


def _folders(text: str) -> list[Path]:
    return [Path(os.path.normpath(each)) for each in text.split(":")] if text else []
