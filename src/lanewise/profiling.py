"""The records from which `lanewise run --profile` makes its table and trace.

Every process of the command appends to one file, a line of JSON for each record. It does so at
once, because a host that is not written in Python never shuts ours down.
"""

import os
from _thread import get_native_id
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from time import monotonic_ns
from typing import NamedTuple

from lanewise import settings


class Record(NamedTuple):
    category: str  # "kernel", "transfer" or "compile".
    name: str
    device: str  # Empty for the host.
    track: int  # Which of the device's queues, or which thread.
    start_ns: int  # By `time.monotonic_ns`, which all processes share.
    end_ns: int
    details: dict[str, object]


_announced = _failed = 0  # The process that did so: a forked child starts afresh.


@contextmanager
def compiling(name: str) -> Iterator[None]:
    """Count a block, or each call of the function that this decorates, as compile time."""
    start = monotonic_ns()
    try:
        yield
    finally:
        if settings.PROFILE.get():
            write([Record("compile", name, "", get_native_id(), start, monotonic_ns(), {})])


def write(records: Sequence[Record]) -> None:
    """A line is `[pid, *record]`, or `[pid, program]` ahead of a process's first."""
    global _announced, _failed
    import json

    pid = os.getpid()
    lines: list[tuple[object, ...]] = [(pid, *record) for record in records]
    try:
        if _announced != pid:
            with open("/proc/self/comm", errors="replace") as name:
                lines.insert(0, (pid, name.read().strip()))
            _announced = pid
        unwritten = "".join(json.dumps(line) + "\n" for line in lines).encode()
        # Not kept open: the host may close it, and give its number to a file of its own.
        file = os.open(settings.PROFILE.get(), os.O_WRONLY | os.O_APPEND)
        try:
            while unwritten:
                unwritten = unwritten[os.write(file, unwritten) :]
        finally:
            os.close(file)
    except OSError as error:
        if _failed != pid:
            _failed = pid
            with suppress(OSError):  # The host may have closed its stderr.
                os.write(2, f"lanewise: the profile lacks process {pid}: {error}\n".encode())
