"""The debug log: lines on stderr while LANEWISE_DEBUG is set, and silence otherwise."""

import os
import sys

from lanewise import settings


def debug(message: str) -> None:
    if settings.DEBUG.get():
        say(message)


def say(message: str) -> None:
    """Write to stderr whatever the setting, for a host that has no other way to learn it."""
    try:
        os.write(2, f"lanewise: {message}\n".encode(errors="replace"))
    except OSError:  # The host may have closed its stderr.
        return


def exception(message: str, error: BaseException | None = None) -> None:
    """Log `message` with the traceback of `error`, or else of the exception being handled."""
    if settings.DEBUG.get():
        import traceback

        lines = traceback.format_exception(error or sys.exception())
        debug(f"{message}\n{''.join(lines)}")
