"""Makes the artefacts that `lanewise.built` lists, with the C compiler of the ziglang wheel.

The wheel's build hook calls `refresh`. In a checkout, `python -m lanewise.build [NAME...]` remakes
those whose sources have changed; several processes may do so at once.
"""

import fcntl
import hashlib
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from lanewise import built
from lanewise.shim import relays

PACKAGE = Path(__file__).parent
GLIBC = "2.28"
"""The oldest C library that the artefacts run on."""
_SHIM_OPTIONS = f"-I{PACKAGE}", "-fvisibility=hidden", "-Wno-unused-function"


class Recipe(NamedTuple):
    make: Callable[[Path], None]
    """Fills an empty folder with the files that are to appear under `_built`."""
    sources: tuple[str, ...]
    """Patterns, within the package, of the files that it is made from."""


def compile_library(source: Path, output: Path, *options: str) -> None:
    """Compile one C file to a shared library that is never unloaded."""
    output.parent.mkdir(exist_ok=True)
    command = [
        *(sys.executable, "-m", "ziglang", "cc"),
        *("-target", f"{platform.machine()}-linux-gnu.{GLIBC}", "-mcpu=baseline"),
        *("-std=gnu11", "-O2", "-g0", "-Wall", "-shared", "-fPIC", "-pthread"),
        *("-Wl,-z,nodelete", f"-Wl,-soname,{output.name}", f"-I{PACKAGE / 'native'}"),
        *(str(source), "-o", str(output), *options),
    ]
    subprocess.run(command, check=True)


def _compile_text(source: str, output: Path, *options: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "generated.c")
        file.write_text(source)
        compile_library(file, output, *options)


def _make_opencl(folder: Path) -> None:
    from lanewise.api.opencl import libraries

    driver = folder / "liblanewise.so"
    _compile_text(libraries.driver_source(), driver, *_SHIM_OPTIONS)
    with tempfile.TemporaryDirectory() as scratch:
        versions = Path(scratch, "versions.map")
        versions.write_text(libraries.loader_versions())
        options = f"-Wl,--version-script={versions}", str(driver), "-Wl,-rpath,$ORIGIN/.."
        _compile_text(libraries.loader_source(), folder / "loader" / "libOpenCL.so.1", *options)
    # Some programs open the unversioned name, and a wheel cannot hold a link.
    shutil.copy(folder / "loader" / "libOpenCL.so.1", folder / "loader" / "libOpenCL.so")


def _make_okra(folder: Path) -> None:
    from lanewise.api.okra import libraries, sdk

    library = folder / sdk.LIBRARY.relative_to(built.FOLDER)
    _compile_text(libraries.library_source(), library, *_SHIM_OPTIONS)
    _compile_text(libraries.relay_source(), relays.blank_for(library), *_SHIM_OPTIONS)


def _make_vulkan(folder: Path) -> None:
    from lanewise.api.vulkan import libraries, sdk

    driver = folder / sdk.LIBRARY.relative_to(built.FOLDER)
    _compile_text(libraries.driver_source(), driver, *_SHIM_OPTIONS)
    _compile_text(libraries.relay_source(), relays.blank_for(driver), *_SHIM_OPTIONS)
    sdk.write_manifest(driver.parent)


def _make_pool(folder: Path) -> None:
    compile_library(PACKAGE / "devices" / "cpu" / "pool.c", folder / "pool.so")


def _make_library(folder: Path) -> None:
    from lanewise.compiler.library.build import build

    (folder / "library").mkdir()
    build(str(folder / "library"))


def _door_sources(name: str) -> tuple[str, ...]:
    shim = "__init__.py", "shim/*.[ch]", "shim/generate.py", "shim/relays.py", "shim/boot.py"
    own = "*.c", "entry_points.py", "libraries.py", "sdk.py"
    return *shim, *(f"api/{name}/{pattern}" for pattern in own)


RECIPES = {
    "opencl": Recipe(_make_opencl, _door_sources("opencl")),
    "okra": Recipe(_make_okra, _door_sources("okra")),
    "vulkan": Recipe(_make_vulkan, _door_sources("vulkan")),
    "pool": Recipe(_make_pool, ("native/*.h", "devices/cpu/*.[ch]")),
    "library": Recipe(
        _make_library,
        (
            *("compiler/library/**/*.*", "compiler/frontends/opencl_c/*.*"),
            *("compiler/frontends/clang.py", "compiler/frontends/text.py"),
        ),
    ),
}


def _fingerprint(recipe: Recipe) -> str:
    sources = {file for pattern in recipe.sources for file in PACKAGE.glob(pattern)}
    digest = hashlib.sha256()
    for file in sorted(sources):
        if file.suffix != ".pyc":
            digest.update(file.name.encode() + file.read_bytes())
    return digest.hexdigest()


def refresh(names: Iterable[str] = RECIPES, folder: Path = Path(built.FOLDER)) -> None:
    """Remake the stale artefacts. Running programs keep the files that they have opened."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        with (folder / f".{name}.stamp").open("a+") as stamp:
            fcntl.flock(stamp, fcntl.LOCK_EX)
            fingerprint = _fingerprint(RECIPES[name])
            stamp.seek(0)
            if stamp.read() == fingerprint:
                continue
            with tempfile.TemporaryDirectory(dir=folder, prefix=".new") as scratch:
                RECIPES[name].make(Path(scratch))
                for file in [file for file in Path(scratch).rglob("*") if file.is_file()]:
                    target = folder / file.relative_to(scratch)
                    target.parent.mkdir(parents=True, exist_ok=True)
                    file.replace(target)
            stamp.truncate(0)
            stamp.write(fingerprint)


def record_python() -> None:
    """Tell the libraries of a checkout, which lie in no environment, which Python to start."""
    record, python = Path(built.path("python")), os.fsencode(sys.executable)
    if not record.exists() or record.read_bytes() != python:
        record.write_bytes(python)


if __name__ == "__main__":
    refresh(sys.argv[1:] or RECIPES)
    record_python()
