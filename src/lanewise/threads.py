"""Background threads that stay out of the host's way."""

import _signal  # type: ignore[import-not-found]  # `signal` would import and build enums.
from _thread import LockType, allocate_lock, start_new_thread
from collections.abc import Callable

from lanewise import log


def start(function: Callable[[], object]) -> None:
    """Run `function` on a thread that takes no signals and never delays the host's exit."""

    def run() -> None:
        _signal.pthread_sigmask(_signal.SIG_BLOCK, _signal.valid_signals())
        try:
            function()
        except Exception:
            log.exception("a background thread failed")

    start_new_thread(run, ())


def new_signal() -> LockType:
    """A held lock: `acquire` sleeps until another thread calls `release`."""
    signal = allocate_lock()
    signal.acquire()
    return signal
