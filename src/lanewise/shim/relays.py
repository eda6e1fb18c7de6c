"""Relays: libraries that `lanewise sdk` writes, which pass each call to an installed one."""

import os
from pathlib import Path

from lanewise import whole_files

BLANK = "the path of the installed library"


def blank_for(library: Path) -> Path:
    """Where the build puts the relay that has no path in it yet."""
    return library.parent / "relay" / library.name


def write(folder: Path, library: Path) -> None:
    """Write a relay to `library`, under the same name. Raises OSError."""
    path = os.fsencode(library)
    blank = BLANK.encode().ljust(len(path), b"\0")
    filled = blank_for(library).read_bytes().replace(blank, path.ljust(len(blank), b"\0"))
    with whole_files.replacing(folder / library.name) as draft:
        draft.touch(0o777)
        draft.write_bytes(filled)
