"""`lanewise cache`: what the disk cache holds, and a way to empty it."""

import json
import os
import shutil
from contextlib import suppress
from typing import Annotated

import typer

from lanewise import cache as disk_cache
from lanewise import settings
from lanewise.cli import display
from lanewise.cli.errors import fail


def cache(
    clear: Annotated[bool, typer.Option("--clear", help="Remove every entry.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show where compiled code is kept and how much there is, or clear it."""
    folder = disk_cache.folder()
    try:
        before = _sizes()
        for shard in disk_cache.shards() if clear else ():
            shutil.rmtree(shard, ignore_errors=True)  # Other programs may be using it.
            if os.path.isfile(shard):
                os.unlink(shard)
        sizes = _sizes() if clear else before
    except OSError as error:
        fail(f"cannot use {typer.format_filename(error.filename or folder)}: {error.strerror}")
    if clear and (stuck := [path for path in sizes if _cannot_remove(path)]):
        fail(f"no right to remove {len(stuck)} entries, such as {typer.format_filename(stuck[0])}")
    used, limit = sum(sizes.values()), disk_cache.LIMIT_BYTES
    if as_json:
        usage = {"entries": len(sizes), "bytes": used, "limit_bytes": limit}
        typer.echo(json.dumps({"folder": folder or None, **usage}, indent=2))
    elif not folder:
        off = settings.NO_CACHE
        reason = f"{off.name} is set" if off.get() else "this user has no home folder"
        typer.echo(f"The cache is off: {reason}.")
    else:
        typer.echo(f"Folder   {display.printable(folder)}")
        if clear:
            typer.echo(f"Removed  {len(before)} entries, {display.size(sum(before.values()))}")
        typer.echo(f"Holds    {len(sizes)} entries, {display.size(used)} of {display.size(limit)}")


def _sizes() -> dict[str, int]:
    sizes = {}
    for shard in disk_cache.shards():
        with suppress(FileNotFoundError, NotADirectoryError):
            sizes.update({path: status.st_size for status, path in disk_cache.entries(shard)})
    return sizes


def _cannot_remove(path: str) -> bool:
    """Otherwise, a running program has just written it."""
    folder = os.path.dirname(path)
    return os.path.isdir(folder) and not os.access(folder, os.W_OK, effective_ids=True)
