"""The ICD loader, `libOpenCL.so.1`: which one a program gets, and what that one understands."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from lanewise import built
from lanewise.cli.doctor import libraries
from lanewise.cli.doctor.children import Outcome, Variables
from lanewise.cli.doctor.findings import Finding, Level, changing, fault, prepend, warning
from lanewise.cli.doctor.patient import Patient

NAME, SHORT_NAME = "libOpenCL.so.1", "libOpenCL.so"

_NEW_IN = {
    "1.1": "clCreateSubBuffer",
    "1.2": "clCompileProgram",
    "2.0": "clSVMAlloc",
    "2.1": "clCloneKernel",
    "2.2": "clSetProgramReleaseCallback",
    "3.0": "clCreateBufferWithProperties",
}


class Loader:
    """Makes and builds differ in their folder and variables, which its own bytes give away."""

    def __init__(self, path: Path, pyopencl: bool = False) -> None:
        self.path = path
        self.pyopencl = pyopencl
        """It comes in PyOpenCL's wheel, and reads the folder that it lies in as well."""
        self._bytes = libraries.contents(path)
        self.is_ours = path.resolve().parent == Path(built.path("loader")).resolve()
        self.version = max((key for key in _NEW_IN if self.knows(_NEW_IN[key])), default="1.0")

    def knows(self, name: str) -> bool:
        return name.encode() + b"\0" in self._bytes

    @property
    def folder(self) -> Path | None:
        """The one that it reads unless OCL_ICD_VENDORS is set."""
        if self.knows("OPENCL_VENDOR_PATH") and (chosen := os.environ.get("OPENCL_VENDOR_PATH")):
            return Path(chosen)
        built_in = re.search(rb"/[^\0-\x1f]*OpenCL/vendors/?(?=\0)", self._bytes)
        return Path(os.fsdecode(built_in[0])) if built_in else None

    def ask(self, patient: Patient, variables: Variables | None = None) -> Outcome:
        home = {"PYOPENCL_HOME": str(self.path.parent.parent)} if self.pyopencl else {}
        return patient.children.probe("loader", {**home, **(variables or {})}, name=str(self.path))


def search(patient: Patient) -> list[Loader]:
    """All that the host could load, with the one that it gets first."""
    host = patient.host
    if host.is_python:
        wheels = host.prefix.glob("lib/python3*/site-packages/pyopencl/.libs/libOpenCL*")
        if path := next(wheels, None):
            return [Loader(path, pyopencl=True)]
    paths = patient.linker.find(NAME, host.binary)
    if linked := host.needs.found.get(NAME):
        paths = [linked, *(path for path in paths if path.resolve() != linked.resolve())]
    # The linker skips a library for another architecture, but stops at a damaged one.
    usable = "", host.binary.architecture
    return [Loader(path) for path in paths if libraries.architecture_of(path) in usable]


def examine(patient: Patient, loaders: list[Loader], has_vendors: bool) -> Iterator[Finding]:
    host = patient.host
    if not loaders:
        kind = f"{host.binary.architecture} " * host.is_foreign
        message = f"there is no {kind}loader, {NAME}, which most OpenCL programs need"
        package = "ocl-icd-libopencl1" + ":i386" * host.binary.architecture.endswith("x86")
        fix = f"sudo apt install {package}  # `lanewise run` brings one for lanewise alone"
        level = Level.FAULT if host.command else Level.WARNING if has_vendors else Level.NOTE
        yield Finding(level, "no-loader", message, fix)
        return
    first, newest = loaders[0], max(loaders, key=lambda loader: loader.version)
    if first.version < newest.version:
        yield warning(
            "shadowed-loader",
            f"{first.path}, for OpenCL {first.version}, is found before {newest.path}, for OpenCL"
            f" {newest.version}. The order is: {', '.join(str(each.path) for each in loaders)}",
            prepend("LD_PRELOAD", newest.path),
        )
    if first.pyopencl or host.is_foreign:
        return
    short = [*map(str, patient.linker.find(SHORT_NAME, host.binary)), SHORT_NAME][0]
    if patient.children.probe("opens", name=short).all("unloadable"):
        texts = [libraries.contents(file) for file in host.files]
        insists = any(b"libOpenCL.so\0" in text and b"libOpenCL.so.1" not in text for text in texts)
        level = Level.FAULT if insists else Level.WARNING if host.command else Level.NOTE
        link = first.path.with_name(SHORT_NAME)
        who = f"{host.name} asks" if insists else "some programs, such as those in Java, ask"
        message = f"{NAME} is there, but {SHORT_NAME}, for which {who}, cannot be opened"
        yield Finding(level, "short-name", message, changing(link, "ln", "-sf", NAME, link))


def broken(loader: Loader, problem: str) -> Finding:
    fix = "sudo apt install --reinstall ocl-icd-libopencl1  # or remove that copy"
    return fault("faulty-loader", f"the loader {loader.path} {problem}", fix)
