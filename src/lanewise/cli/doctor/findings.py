"""What the doctor has to say."""

import os
import shlex
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple


class Level(StrEnum):
    OK = "ok"
    NOTE = "note"  # Nothing is amiss.
    WARNING = "warning"  # Something is out of reach, perhaps by choice.
    FAULT = "fault"


class Finding(NamedTuple):
    level: Level
    cause: str  # A name for scripts. docs/diagnosis.md lists them.
    message: str
    fix: str = ""  # A line for the shell.


def ok(cause: str, message: str) -> Finding:
    return Finding(Level.OK, cause, message)


def warning(cause: str, message: str, fix: str) -> Finding:
    return Finding(Level.WARNING, cause, message, fix)


def fault(cause: str, message: str, fix: str, is_certain: bool = True) -> Finding:
    return Finding(Level.FAULT if is_certain else Level.WARNING, cause, message, fix)


def shell(*words: object) -> str:
    return shlex.join(map(str, words))


def changing(file: Path, *words: object) -> str:
    """A command that changes `file` or its folder, with `sudo` if this user may not."""
    folder = nearest(file.absolute().parent)
    return shell(*words) if os.access(folder, os.W_OK) else shell("sudo", *words)


def nearest(path: Path) -> Path:
    """It, or as much of it as exists."""
    return next(each for each in (path, *path.parents) if os.path.lexists(each))


def prepend(variable: str, value: object) -> str:
    return f'export {variable}={shell(value)}"${{{variable}:+:${variable}}}"'


def install(package: str) -> str:
    return f"sudo apt install {shell(package)}  # or your distribution's equivalent"
