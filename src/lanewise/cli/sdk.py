"""`lanewise sdk`: the files that OKRA and Vulkan programs are built against, and run with."""

from pathlib import Path
from typing import Annotated

import typer

from lanewise.api.okra import sdk as okra
from lanewise.api.vulkan import sdk as vulkan
from lanewise.cli.errors import fail


def sdk(folder: Annotated[Path, typer.Argument(help="Where to write. It need not exist.")]) -> None:
    """Write OKRA's header, library and jar, and the Vulkan driver with its manifest."""
    try:
        vulkan.write(folder)
        left_out = okra.write(folder)
    except OSError as error:
        fail(f"cannot write to {folder}: {error}")
    for sentence in left_out:
        typer.echo(f"lanewise: {sentence}", err=True)
    typer.echo(f"OKRA: {folder / 'include'} and {folder / 'lib'}")
    typer.echo(f"Vulkan: {folder / 'vulkan' / vulkan.MANIFEST.name}")
