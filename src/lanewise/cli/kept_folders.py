"""Folders that a program needs after `lanewise run` has become it."""

import os
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from lanewise import cache
from lanewise.cli.errors import fail


def keep(name: Path, fill: Callable[[Path], None]) -> Path:
    """It lies in the cache, and `name` follows from its contents. Other runs may share it."""

    def make(home: Path) -> Path:
        home.mkdir(0o700, parents=True, exist_ok=True)
        (home / name).mkdir(parents=True, exist_ok=True)
        fill(home / name)
        return home / name

    if cache.folder():
        try:
            return make(Path(cache.folder()))
        except OSError:  # Clusters and containers often have a read-only home.
            pass
    try:
        return make(_temporary_home())
    except OSError as error:
        fail(f"neither the cache nor the temporary folder can be written: {error}")


def _temporary_home() -> Path:
    """The same for each of this user's runs, unless another user has taken the name."""
    folder = Path(tempfile.gettempdir(), f"lanewise-{os.geteuid()}")
    with suppress(FileExistsError):
        folder.mkdir(0o700)
    status = folder.lstat()
    is_private = (status.st_uid, status.st_mode & ~stat.S_ISGID) == (
        os.geteuid(),
        stat.S_IFDIR | 0o700,
    )
    return folder if is_private else Path(tempfile.mkdtemp(prefix="lanewise-"))
