"""`lanewise run`: become or watch another program, with lanewise among its platforms."""

import ctypes
import os
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Annotated

import typer

from lanewise import built, cache, settings, whole_files
from lanewise.api.okra import sdk as okra
from lanewise.api.vulkan import sdk as vulkan
from lanewise.cli import supervise, vendors
from lanewise.cli.errors import fail
from lanewise.cli.kept_folders import keep


def run(
    command: Annotated[list[str], typer.Argument(help="The program and its arguments.")],
    only: Annotated[bool, typer.Option("--only", help="Hide the other vendors.")] = False,
    as_gpu: Annotated[
        bool, typer.Option("--as-gpu", help="Report the CPU device as a GPU.")
    ] = False,
    trace: Annotated[
        bool, typer.Option("--trace", help="Print each device operation to stderr.")
    ] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Check kernels' accesses and barriers.")
    ] = False,
    profile: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Print where time went, and write a trace for Perfetto."),
    ] = None,
) -> None:
    """Run a program with lanewise added to the OpenCL, Vulkan and OKRA that it would have seen."""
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
    if okra.uses_class_path(program):
        keep(Path("okra", okra.jar_key()), partial(okra.add_jar, environment))
    vulkan.make_found(environment, alone=only)
    environment[settings.PYTHON.name] = sys.executable
    # DPC++ would otherwise list only the OpenCL devices that its own configuration file names.
    environment.setdefault("SYCL_DEVICE_ALLOWLIST", "")
    if as_gpu:
        environment[settings.AS_GPU.name] = "1"
    if trace:
        environment[settings.TRACE.name] = "1"
    if check:
        environment[settings.CHECK.name] = "1"

    if check or profile:
        supervise.end_as(_observe(command, environment, check, profile))
    for number in supervise.IGNORED_BY_PYTHON:  # `exec` would keep that.
        signal.signal(number, signal.SIG_DFL)
    with _starting(command[0]):
        os.execvpe(command[0], command, environment)


@contextmanager
def _starting(program: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        fail(f"{program}: command not found", status=127)
    except (OSError, ValueError) as error:
        fail(f"cannot run {program!r}: {error}", status=126)


def _observe(
    command: list[str], environment: dict[str, str], check: bool, trace_file: Path | None
) -> int:
    """Run it as a child, and then report what all its processes have noted."""
    from lanewise.cli import profile

    with ExitStack() as stack:

        def notes(setting: settings.Setting) -> IO[bytes]:
            file = stack.enter_context(tempfile.NamedTemporaryFile(prefix="lanewise-"))
            environment[setting.name] = file.name
            return file

        try:
            faults = notes(settings.CHECK_LOG) if check else ()
            records = notes(settings.PROFILE) if trace_file else ()
        except OSError as error:
            fail(f"cannot make a temporary file: {error}")
        if trace_file:
            profile.check_writable(trace_file)
        origin_ns = time.monotonic_ns()
        with _starting(command[0]):
            status = supervise.wait_for(command, environment)
        if trace_file and not profile.report(records, origin_ns, trace_file):
            status = status or 1
        if reports := list(faults):
            _add_to_users_log(reports)
            found = "1 fault was" if len(reports) == 1 else f"{len(reports)} faults were"
            typer.echo(f"lanewise: {found} found", err=True)
            status = status or 1
    return status


def _add_to_users_log(reports: list[bytes]) -> None:
    """The program had a log of ours instead, so that only its own faults are counted."""
    if path := settings.CHECK_LOG.get():
        try:
            with open(path, "ab") as file:
                file.write(b"".join(reports))
        except OSError as error:
            typer.echo(f"lanewise: the reports could not be added to the log: {error}", err=True)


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
    """A folder of `.icd` files."""
    files = {
        f"{number:02}-{name}": library
        for number, (library, name) in enumerate(others.items())
        if not vendors.is_ours(library)
    }
    files[vendors.OUR_FILE] = vendors.our_library()

    def fill(folder: Path) -> None:
        for name, library in files.items():
            if vendors.library_in(folder / name) != library:
                with whole_files.replacing(folder / name) as draft:
                    vendors.write(draft, library)

    return keep(Path("vendors", cache.key(files)), fill)
