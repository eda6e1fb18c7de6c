"""Runs a program that may crash or hang in a driver."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from lanewise import memory_files


class Ended(NamedTuple):
    output: str  # Decoded as file names are.
    errors: str
    status: int | None  # None if it ran out of time.


def run(
    command: Sequence[str], seconds: float, variables: Mapping[str, str | None], given: str = ""
) -> Ended:
    """`variables` change its environment, and None removes one. Raises OSError."""
    merged = {**os.environ, **variables}
    # Not pipes, which a driver's own children might hold open.
    with (
        open(memory_files.create(), "w+b") as source,
        open(memory_files.create(), "w+b") as output,
        open(memory_files.create(), "w+b") as errors,
    ):
        os.pwrite(source.fileno(), given.encode(), 0)
        child = subprocess.Popen(
            command,
            stdin=source,
            stdout=output,
            stderr=errors,
            env={name: value for name, value in merged.items() if value is not None},
            start_new_session=True,  # Ctrl-C is for us, and must not pass for a crash.
        )
        status = None
        try:
            with suppress(subprocess.TimeoutExpired):
                status = child.wait(seconds)
        finally:
            if child.returncode is None:
                # One that is stuck in a driver cannot die.
                with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                    os.killpg(child.pid, signal.SIGKILL)
                    child.wait(1)
        output.seek(0)
        errors.seek(0)
        return Ended(os.fsdecode(output.read()), os.fsdecode(errors.read()), status)
