"""The table of commands."""

from typing import Annotated

import typer

from lanewise import __version__
from lanewise.cli.check_device import check_device
from lanewise.cli.compile import compile
from lanewise.cli.demo import demo
from lanewise.cli.devices import devices
from lanewise.cli.explain import explain
from lanewise.cli.new_device import new_device
from lanewise.cli.register import register, unregister
from lanewise.cli.run import run

_TAKES_BUILD_OPTIONS = {"allow_extra_args": True, "ignore_unknown_options": True}

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(demo)
app.command()(devices)
app.command(context_settings={"allow_interspersed_args": False})(run)
app.command(context_settings=_TAKES_BUILD_OPTIONS)(explain)
app.command(context_settings=_TAKES_BUILD_OPTIONS)(compile)
app.command()(new_device)
app.command()(check_device)
app.command()(register)
app.command()(unregister)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"lanewise {__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """An OpenCL platform in one pip install."""
