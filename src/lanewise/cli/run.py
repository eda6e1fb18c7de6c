"""`lanewise run`: become another program, with lanewise among its OpenCL platforms."""

import ctypes
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from lanewise import built, cache, settings
from lanewise.api.okra import sdk as okra
from lanewise.api.vulkan import sdk as vulkan
from lanewise.cli import vendors
from lanewise.cli.errors import fail


def run(
    command: Annotated[list[str], typer.Argument(help="The program and its arguments.")],
    only: Annotated[bool, typer.Option("--only", help="Hide the other vendors.")] = False,
    as_gpu: Annotated[
        bool, typer.Option("--as-gpu", help="Report the CPU device as a GPU.")
    ] = False,
    trace: Annotated[
        bool, typer.Option("--trace", help="Print each device operation to stderr.")
    ] = False,
) -> None:
    """Run a program with lanewise added to the OpenCL platforms that it would have seen."""
    environment = _inherited_environment()
    program = Path(shutil.which(command[0]) or command[0])
    others = {} if only else vendors.visible(environment, program)
    environment["OCL_ICD_VENDORS"] = f"{_vendor_folder(others)}/"  # Some loaders need the slash.
    if listed := environment.pop("OCL_ICD_FILENAMES", ""):
        kept = [name for name in listed.split(":") if not vendors.is_ours(name)]
        if kept and not only:
            environment["OCL_ICD_FILENAMES"] = ":".join(kept)
    if not _has_loader():
        folders = (built.path("loader"), environment.get("LD_LIBRARY_PATH"))
        environment["LD_LIBRARY_PATH"] = ":".join(filter(None, folders))
    okra.make_found(environment)
    vulkan.make_found(environment, alone=only)
    environment[settings.PYTHON.name] = sys.executable
    # DPC++ would otherwise list only the OpenCL devices that its own configuration file names.
    environment.setdefault("SYCL_DEVICE_ALLOWLIST", "")
    if as_gpu:
        environment[settings.AS_GPU.name] = "1"
    if trace:
        environment[settings.TRACE.name] = "1"

    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and exec keeps that.
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvpe(command[0], command, environment)
    except FileNotFoundError:
        fail(f"{command[0]}: command not found", status=127)
    except (OSError, ValueError) as error:
        fail(f"cannot run {command[0]!r}: {error}", status=126)


def _inherited_environment() -> dict[str, str]:
    """As the shell gave it: `os.environ` may have gained an LC_CTYPE from Python's start-up."""
    pairs = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
    return {name: value for name, _, value in (pair.partition("=") for pair in pairs) if name}


def _has_loader() -> bool:
    try:
        ctypes.CDLL("libOpenCL.so.1")
    except OSError:
        return False
    return True


def _vendor_folder(others: dict[str, str]) -> Path:
    """A folder of `.icd` files. It outlives us, so it lies in the cache, named by its contents."""
    files = {
        f"{number:02}-{name}": library
        for number, (library, name) in enumerate(others.items())
        if not vendors.is_ours(library)
    }
    files[vendors.OUR_FILE] = vendors.our_library()
    if cache.folder():
        try:
            return _fill(Path(cache.folder(), "vendors", cache.key(files)), files)
        except OSError:  # Clusters and containers often have a read-only home.
            pass
    return _fill(Path(tempfile.mkdtemp(prefix="lanewise-vendors-")), files)


def _fill(folder: Path, files: dict[str, str]) -> Path:
    """Other runs may be filling or reading the same folder, so each file appears whole."""
    folder.parent.parent.mkdir(0o700, parents=True, exist_ok=True)
    folder.mkdir(parents=True, exist_ok=True)
    for name, library in files.items():
        draft = folder / f"draft-{os.urandom(8).hex()}"
        vendors.write(draft, library)
        draft.replace(folder / name)
    return folder
