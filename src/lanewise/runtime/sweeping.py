"""Retires the commands that a host never asks about, so that their faults and times are recorded.

It polls, since a thread that waited for each command would slow the program that is being watched.
"""

import atexit
import os
from functools import cache
from time import sleep

from lanewise import threads
from lanewise.runtime.context import busy
from lanewise.runtime.scheduling import lock

_PAUSE_SECONDS = 0.05


@cache
def start() -> None:
    """Only the first call does anything."""
    threads.start(_sweep_forever)
    os.register_at_fork(after_in_child=lambda: threads.start(_sweep_forever))
    atexit.register(_sweep)


def _sweep_forever() -> None:
    while True:
        sleep(_PAUSE_SECONDS)
        if busy:
            with threads.ExitDelay():
                _sweep()


def _sweep() -> None:
    with lock:
        for timeline in list(busy):
            timeline.retire()
