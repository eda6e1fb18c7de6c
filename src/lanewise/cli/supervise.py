"""Runs a program as a child, such that its caller can hardly tell that we stand between."""

import os
import resource
import signal
from collections.abc import Mapping
from typing import NoReturn

import typer

IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)
_PASSED_ON = {
    signal.Signals[f"SIG{name}"] for name in ("HUP", "INT", "QUIT", "TERM", "USR1", "USR2")
}
_FROM_THE_KERNEL = 0x80  # SI_KERNEL


def wait_for(command: list[str], environment: Mapping[str, str]) -> int:
    """Its exit status, or the negative of the signal that ended it."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # If it is ignored, the status is lost.
    watched = {signal.SIGCHLD, *_PASSED_ON}
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, watched)
    try:
        child = os.posix_spawnp(
            command[0], command, environment, setsigmask=mask, setsigdef=IGNORED_BY_PYTHON
        )
        while True:
            info = signal.sigwaitinfo(watched)
            # A terminal sends its keys to the child as well.
            is_key = info.si_code == _FROM_THE_KERNEL and info.si_signo != signal.SIGHUP
            if info.si_signo != signal.SIGCHLD and not is_key:
                os.kill(child, info.si_signo)
            ended, status = os.waitpid(child, os.WNOHANG)
            if ended:
                while signal.sigtimedwait(watched, 0):  # What ended it must not end us yet.
                    pass
                return os.waitstatus_to_exitcode(status)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def end_as(status: int) -> NoReturn:
    """End in the way that `wait_for` reported."""
    if status < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # Ours would replace the program's.
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    raise typer.Exit(status if status >= 0 else 128 - status)
