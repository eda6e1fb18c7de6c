"""`lanewise new-device`: a project that adds a working device, to be changed into a real one."""

import re
import shlex
from pathlib import Path
from string import Template
from typing import Annotated

import typer

from lanewise import __version__
from lanewise.cli.errors import fail
from lanewise.devices.discovery import BUILT_IN

_TEMPLATES = Path(__file__).with_name("template")


def new_device(
    name: Annotated[str, typer.Argument(help="Its name in LANEWISE_DEVICES, such as `acme`.")],
    folder: Annotated[
        Path | None, typer.Option("--dir", help="Where to write it; by default ./NAME.")
    ] = None,
) -> None:
    """Write an installable project that adds a device to lanewise."""
    if not re.fullmatch(r"[A-Za-z](?:[\w-]{0,62}[A-Za-z0-9])?", name, re.ASCII):
        fail(
            f"{name!r} is no name for a device: use up to 64 ASCII letters, digits, `-` and `_`, "
            "with a letter first and a letter or digit last",
            2,
        )
    if name in BUILT_IN:
        fail(f"lanewise has a device named {name} already", 2)
    folder = folder or Path(name)
    words = re.split("[-_]+", name)
    module = "_".join(("lanewise", *words)).lower()
    values = {
        "name": name,
        "module": module,
        "Class": "".join(word.capitalize() for word in words) + "Device",
        "version": __version__,
    }
    files = {"pyproject.toml": "pyproject", "README.md": "readme", f"{module}.py": "device"}
    try:
        if folder.exists() and any(folder.iterdir()):
            fail(f"{folder} is not empty")
        folder.mkdir(parents=True, exist_ok=True)
        for file, template in files.items():
            text = Template((_TEMPLATES / f"{template}.txt").read_text("utf-8"))
            (folder / file).write_text(text.substitute(values), "utf-8")
    except OSError as error:
        fail(f"cannot write {folder}: {error.strerror}")
    typer.echo(f"Wrote {', '.join(files)} in {typer.format_filename(folder)}. Next:\n")
    typer.echo(f"    pip install -e {shlex.quote(typer.format_filename(folder.absolute()))}")
    typer.echo(f"    lanewise check-device {name}")
