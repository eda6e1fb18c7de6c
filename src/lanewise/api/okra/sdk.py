"""The files that OKRA programs are built against, and run with."""

import os
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

from lanewise import built

LIBRARY = Path(built.path(f"okra/libokra_{os.uname().machine}.so"))
HEADER = Path(__file__).parent / "include" / "okra.h"
_JAVA_SOURCES = Path(__file__).parent / "java"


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


def write(folder: Path) -> list[str]:
    """Write `include/okra.h`, and the library and `okra.jar` in `lib`. Raises OSError.

    Returns a sentence for each thing that was left out.
    """
    include, lib = folder / "include", folder / "lib"
    include.mkdir(parents=True, exist_ok=True)
    lib.mkdir(exist_ok=True)
    shutil.copyfile(HEADER, include / HEADER.name)
    # A link, as the library finds its Python from where it really lies.
    (lib / LIBRARY.name).unlink(missing_ok=True)
    (lib / LIBRARY.name).symlink_to(LIBRARY)
    if not (javac := shutil.which("javac")):
        return ["okra.jar is left out: there is no javac on the PATH"]
    _write_jar(javac, lib / "okra.jar")
    return []


def _write_jar(javac: str, jar: Path) -> None:
    # Relative names, since javac cannot open a path that its locale cannot spell.
    sources = [str(file.relative_to(_JAVA_SOURCES)) for file in _JAVA_SOURCES.rglob("*.java")]
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(_JAVA_SOURCES, scratch, dirs_exist_ok=True)
        command = [javac, "-source", "8", "-target", "8", "-classpath", ".", *sources]
        result = subprocess.run(command, cwd=scratch, capture_output=True, errors="replace")
        if result.returncode:
            raise OSError(f"{javac} cannot compile okra.jar: {result.stderr.strip()}")
        with zipfile.ZipFile(jar, "w", zipfile.ZIP_DEFLATED) as archive:
            for file in sorted(Path(scratch).rglob("*.class")):
                archive.write(file, file.relative_to(scratch))
