"""Background threads that stay out of the host's way."""

import _signal  # type: ignore[import-not-found]  # `signal` would import and build enums.
import atexit
import os
from _thread import LockType, allocate_lock, start_new_thread
from collections.abc import Callable

from lanewise import log

_EXIT_SECONDS = 5
_delays: set[LockType] = set()
os.register_at_fork(after_in_child=_delays.clear)


def start(function: Callable[[], object]) -> None:
    """Run `function` on a thread that takes no signals and never delays the host's exit."""

    def run() -> None:
        _signal.pthread_sigmask(_signal.SIG_BLOCK, _signal.valid_signals())
        try:
            function()
        except Exception:
            log.exception("a background thread failed")

    start_new_thread(run, ())


def spawn(function: Callable[[], object]) -> LockType:
    """Like `start`. The result is a signal that it has returned."""
    finished = new_signal()

    def run() -> None:
        try:
            function()
        finally:
            finished.release()

    start(run)
    return finished


class ExitDelay:
    """The interpreter's exit waits a while for code within `with`.

    That is for calls into a library which crashes if it is torn down under them.
    """

    def __enter__(self) -> None:
        self._signal = new_signal()
        _delays.add(self._signal)

    def __exit__(self, *exception: object) -> None:
        _delays.discard(self._signal)
        self._signal.release()


@atexit.register
def _await_delays() -> None:
    while _delays and all(signal.acquire(timeout=_EXIT_SECONDS) for signal in list(_delays)):
        pass


def new_signal() -> LockType:
    """A held lock: `acquire` sleeps until another thread calls `release`."""
    signal = allocate_lock()
    signal.acquire()
    return signal
