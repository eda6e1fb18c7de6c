"""The files that OKRA programs are built against, and run with."""

import os
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

from lanewise import built, cache, log, whole_files
from lanewise.shim import relays

LIBRARY = Path(built.path(f"okra/libokra_{os.uname().machine}.so"))
HEADER = Path(__file__).parent / "include" / "okra.h"
_JAVA_SOURCES = Path(__file__).parent / "java"


class _JavacError(OSError):
    pass


def make_found(environment: dict[str, str]) -> None:
    """Put the library and the header where programs, JVMs and C compilers look first."""
    folders = {
        "LD_LIBRARY_PATH": LIBRARY.parent,
        "LIBRARY_PATH": LIBRARY.parent,
        "CPATH": HEADER.parent,
    }
    if environment.get("PATH"):  # OKRA's own jar searches it. Without one, a default applies.
        folders["PATH"] = LIBRARY.parent
    for name, folder in folders.items():
        environment[name] = ":".join(filter(None, (str(folder), environment.get(name))))


def uses_class_path(program: Path) -> bool:
    """Only these get the jar, as it takes a second to compile."""
    return program.name in ("java", "javac", "jshell") and bool(shutil.which("javac"))


def add_jar(environment: dict[str, str], folder: Path) -> None:
    """End CLASSPATH with the jar in `folder`, which is written if need be. Raises OSError."""
    try:
        if not (jar := folder / "okra.jar").exists():
            _write_jar(jar)
    except _JavacError as error:  # The program may have no use for OKRA.
        log.say(str(error))
        return
    environment["CLASSPATH"] = f"{environment.get('CLASSPATH') or '.'}:{jar}"


def jar_key() -> str:
    return cache.key(*(file.read_bytes() for file in sorted(_JAVA_SOURCES.rglob("*.java"))))


def write(folder: Path) -> list[str]:
    """Write `include/okra.h`, and the library and `okra.jar` in `lib`. Raises OSError.

    Returns a sentence for each thing that was left out.
    """
    include, lib = folder / "include", folder / "lib"
    include.mkdir(parents=True, exist_ok=True)
    lib.mkdir(exist_ok=True)
    shutil.copyfile(HEADER, include / HEADER.name)
    relays.write(lib, LIBRARY)
    if not shutil.which("javac"):
        return ["okra.jar is left out: there is no javac on the PATH"]
    _write_jar(lib / "okra.jar")
    return []


def _write_jar(jar: Path) -> None:
    # Relative names, since javac cannot open a path that its locale cannot spell.
    sources = [str(file.relative_to(_JAVA_SOURCES)) for file in _JAVA_SOURCES.rglob("*.java")]
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(_JAVA_SOURCES, scratch, dirs_exist_ok=True)
        command = ["javac", "-source", "8", "-target", "8", "-classpath", ".", *sources]
        result = subprocess.run(command, cwd=scratch, capture_output=True, errors="replace")
        if result.returncode:
            raise _JavacError(f"javac cannot compile okra.jar: {result.stderr.strip()}")
        with (
            whole_files.replacing(jar) as draft,
            zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive,
        ):
            for file in sorted(Path(scratch).rglob("*.class")):
                archive.write(file, file.relative_to(scratch))
