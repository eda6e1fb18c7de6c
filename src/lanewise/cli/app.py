"""The table of commands."""

from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from lanewise import __version__

_TAKES_A_PROGRAM = {"allow_interspersed_args": False}
_TAKES_BUILD_OPTIONS = {"allow_extra_args": True, "ignore_unknown_options": True}

# For each: the module that has a function of its name, and how its words are parsed.
_COMMANDS: dict[str, tuple[str, dict[str, bool]]] = {
    "demo": ("demo", {}),
    "devices": ("devices", {}),
    "run": ("run", _TAKES_A_PROGRAM),
    "doctor": ("doctor.command", _TAKES_A_PROGRAM),
    "top": ("top", {}),
    "cache": ("cache", {}),
    "explain": ("explain", _TAKES_BUILD_OPTIONS),
    "compile": ("compile", _TAKES_BUILD_OPTIONS),
    "sdk": ("sdk", {}),
    "new-device": ("new_device", {}),
    "check-device": ("check_device", {}),
    "register": ("register", {}),
    "unregister": ("register", {}),
}


class _LazyGroup(TyperGroup):
    """Imports only the command that is asked for, so that `lanewise run` starts quickly."""

    def __init__(self, **options: Any) -> None:
        options["commands"] = dict.fromkeys(_COMMANDS)  # For the help, and for "Did you mean".
        super().__init__(**options)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in _COMMANDS:
            return None
        module, parsing = _COMMANDS[cmd_name]
        function = getattr(import_module(f"lanewise.cli.{module}"), cmd_name.replace("-", "_"))
        single = typer.Typer(add_completion=False)
        single.command(context_settings=parsing)(function)
        return typer.main.get_command(single)


app = typer.Typer(
    cls=_LazyGroup, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)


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
