"""`lanewise register` and `unregister`: be found by every program, without `lanewise run`."""

from pathlib import Path
from typing import Annotated, NoReturn

import typer

from lanewise.cli import vendors
from lanewise.cli.errors import fail

Folder = Annotated[Path, typer.Option("--dir", help="The folder that the ICD loader reads.")]


def register(folder: Folder = vendors.SYSTEM_FOLDER) -> None:
    """Write lanewise.icd, so that every OpenCL program finds this installation."""
    file = folder / vendors.OUR_FILE
    try:
        folder.mkdir(parents=True, exist_ok=True)
        vendors.write(file, vendors.our_library())
    except OSError as error:
        _refuse("write", file, error)
    typer.echo(f"Wrote {typer.format_filename(file)}")


def unregister(folder: Folder = vendors.SYSTEM_FOLDER) -> None:
    """Remove the file that `register` wrote."""
    file = folder / vendors.OUR_FILE
    try:
        file.unlink()
    except FileNotFoundError:
        typer.echo(f"Nothing to remove: there is no {typer.format_filename(file)}")
    except OSError as error:
        _refuse("remove", file, error)
    else:
        typer.echo(f"Removed {typer.format_filename(file)}")


def _refuse(verb: str, file: Path, error: OSError) -> NoReturn:
    denied = isinstance(error, PermissionError)
    hint = ". Run this as root, or use `lanewise run`, which needs no rights" if denied else ""
    fail(f"cannot {verb} {typer.format_filename(file)}: {error.strerror}{hint}")
