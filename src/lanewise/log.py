"""The debug log: lines on stderr while LANEWISE_DEBUG is set, and silence otherwise."""

import os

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


def exception(message: str) -> None:
    """Log `message` with the traceback of the exception being handled."""
    if settings.DEBUG.get():
        import traceback

        debug(f"{message}\n{traceback.format_exc()}")
