"""Which vendors the loader is told of, and which it is not."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lanewise.cli import vendors
from lanewise.cli.doctor import libraries
from lanewise.cli.doctor.findings import Finding, changing, fault, shell, warning
from lanewise.cli.doctor.loaders import Loader
from lanewise.cli.doctor.patient import Patient

_PREFIXES = ("", "usr/local", "run/opengl-driver")
_LIBRARY_FOLDERS = ("opt/rocm/lib", "usr/lib/*/intel-opencl", "usr/lib64/intel-opencl")
_WELL_KNOWN = {
    "libnvidia-opencl.so.1": "nvidia",
    "libamdocl64.so": "amdocl64",
    "libigdrcl.so": "intel",
    "libintelocl.so": "intel64",
    "libpocl.so.2": "pocl",
    "libRusticlOpenCL.so.1": "rusticl",
}
_OF_RUN = re.compile(r"/vendors/[0-9a-f]{40}/$")  # `lanewise run` fills it from the others.
_MOST_BYTES = 8192


class Entry(NamedTuple):
    library: str
    file: Path | None  # The `.icd` file that names it; or else
    variable: str = ""  # the variable that does.

    @property
    def identity(self) -> str:
        """The same for all names of one library."""
        return os.path.realpath(self.library) if "/" in self.library else self.library

    @property
    def source(self) -> str:
        return str(self.file or self.variable)

    @property
    def removal(self) -> str:
        """A command that takes it out of the loader's sight."""
        if not self.file:
            return f"unset {self.variable}"
        return changing(self.file, "mv", self.file, f"{self.file}.off")


def writing(file: Path, library: object) -> str:
    """A command that makes `file` name `library`."""
    return shell("printf", r"%s\n", library) + " | " + changing(file, "tee", file)


class Registry:
    """What the settings mean to offer, whether or not this loader understands them."""

    def __init__(self, patient: Patient, loader: Loader | None) -> None:
        self._patient, self._loader = patient, loader
        self._system = patient.root / vendors.SYSTEM_FOLDER.relative_to("/")
        self.default = (loader and loader.folder) or self._system
        self.entries: list[Entry] = []
        self.findings: list[Finding] = []
        self._chosen = os.environ.get("OCL_ICD_VENDORS", "")
        self._obeys = not loader or loader.knows("OCL_ICD_VENDORS")
        places = [self._chosen] if os.path.exists(self._chosen) else self._chosen.split(":")
        for place in filter(None, places):
            self._add_chosen(place)
        folders = [] if self._chosen else [self.default]
        if loader and loader.pyopencl:
            folders.append(loader.path.parent)
        for folder in folders:
            self._add_folder(folder)
        for name in filter(None, os.environ.get("OCL_ICD_FILENAMES", "").split(":")):
            self.entries.append(Entry(name, None, "OCL_ICD_FILENAMES"))

    def _add_chosen(self, place: str) -> None:
        if os.path.isdir(place):
            self._add_folder(Path(place))
        elif file := vendors.chosen_file(place, [self.default]):
            self._add_file(file)
        elif ".so" in os.path.basename(place):
            self.entries.append(Entry(place, None, "OCL_ICD_VENDORS"))
        else:
            message = f"OCL_ICD_VENDORS names {place}, which does not exist"
            self.findings.append(fault("variable-form", message, "unset OCL_ICD_VENDORS"))

    def _add_folder(self, folder: Path) -> None:
        if os.path.isdir(folder) and not os.access(folder, os.R_OK | os.X_OK, effective_ids=True):
            fix = changing(folder, "chmod", "a+rx", folder)
            self.findings.append(fault("unreadable-icd", f"{folder} cannot be read", fix))
            return
        for file in sorted(folder.glob("*.icd")):
            self._add_file(file)

    def _add_file(self, file: Path) -> None:
        removal = Entry("", file).removal
        if not os.path.isfile(file):
            message = f"{file} is no file, or is a link to one that has been removed"
            self.findings.append(fault("stale-icd", message, removal))
            return
        try:
            with file.open("rb") as opened:
                raw = opened.read(_MOST_BYTES)
        except OSError as error:
            message, fix = f"{file} cannot be read: {error.strerror}", ("chmod", "a+r", file)
            self.findings.append(fault("unreadable-icd", message, changing(file, *fix)))
            return
        # Loaders drop one newline, and take all else up to a zero byte for the name.
        taken = raw.removesuffix(b"\n").partition(b"\0")[0]
        meant = os.fsdecode(taken.removeprefix(b"\xef\xbb\xbf").strip().partition(b"\n")[0].strip())
        if not meant:
            self.findings.append(fault("stale-icd", f"{file} names no library", removal))
        elif os.fsencode(meant) != taken:
            message = f"{file} has stray bytes, which loaders take for part of the name: {raw!r}"
            self.findings.append(fault("stray-bytes", message, writing(file, meant)))
        else:
            name = libraries.with_origin(meant, self._loader.path) if self._loader else meant
            self.entries.append(Entry(name, file))

    def out_of_sight(self) -> Iterator[Finding]:
        """Vendors that are installed, but that nothing tells this loader of."""
        root = self._patient.root
        prefixes = [root / prefix for prefix in _PREFIXES]
        prefixes += self._patient.host.prefix, Path(sys.prefix)
        prefixes += [Path(os.environ["CONDA_PREFIX"])] if os.environ.get("CONDA_PREFIX") else []
        seen = {os.path.basename(entry.library) for entry in self.entries}
        for folder in self.default, *(prefix / "etc/OpenCL/vendors" for prefix in prefixes):
            for file in sorted(filter(os.path.isfile, folder.glob("*.icd"))):
                name = os.path.basename(vendors.library_in(file).lstrip("\ufeff"))
                is_read = os.path.realpath(folder) == os.path.realpath(self._chosen or self.default)
                if name and name not in seen and not is_read:
                    yield self._hidden(file, folder)
                seen.add(name)
        folders = [folder for pattern in _LIBRARY_FOLDERS for folder in root.glob(pattern)]
        for name, title in _WELL_KNOWN.items():
            found = self._patient.linker.find(name)
            found += filter(os.path.isfile, (folder / name for folder in folders))
            if found and not any(each.startswith(name.partition(".")[0]) for each in seen):
                fix = self.registering(f"{title}.icd", found[0])
                message = f"the driver {found[0]} is installed, but no .icd file names it"
                yield warning("no-icd-file", message, fix)

    def _hidden(self, file: Path, folder: Path) -> Finding:
        if self._chosen and folder == self.default:
            message = f"OCL_ICD_VENDORS={self._chosen} hides {file}"
            return warning("hidden-by-variable", message, "unset OCL_ICD_VENDORS")
        message = f"the loader reads {self._chosen or self.default}, and so misses {file}"
        return warning(
            "other-folder", message, self.registering(file.name, vendors.library_in(file))
        )

    def registering(self, name: str, library: object) -> str:
        """A command that tells the loader of `library`, in a new file."""
        is_chosen = self._obeys and os.path.isdir(self._chosen) and not _OF_RUN.search(self._chosen)
        folder = Path(self._chosen) if is_chosen else self.default
        file = folder / name
        while os.path.lexists(file):
            file = file.with_stem(f"{file.stem}-other")
        making = "" if os.path.isdir(folder) else f"{changing(folder, 'mkdir', '-p', folder)} && "
        return making + writing(file, library)
