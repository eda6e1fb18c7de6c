"""The lock behind every queue and event, and the thread that runs the host's callbacks."""

import os
from _thread import RLock, get_ident
from collections import deque
from collections.abc import Callable

from lanewise import log, threads

lock = RLock()
"""Nothing slow happens under it. The host's finalisers may re-enter at any time."""

callbacks: deque[Callable[[], object]] = deque()
"""Those that have not returned yet. The first is running."""

_PATIENCE_SECONDS = 0.1
_callback_thread = 0


def call_soon(callback: Callable[[], object]) -> None:
    """Run the host's code on a thread of ours, since the caller's may hold locks that it needs."""
    with lock:
        callbacks.append(callback)
        if len(callbacks) == 1:
            threads.start(_run_callbacks)


def await_callbacks() -> None:
    """Programs expect callbacks to have run when a wait returns, but a callback may be blocked."""
    if get_ident() != _callback_thread:
        signal = threads.new_signal()
        call_soon(signal.release)
        signal.acquire(timeout=_PATIENCE_SECONDS)


def _run_callbacks() -> None:
    global _callback_thread
    _callback_thread = get_ident()
    while True:
        try:
            callbacks[0]()
        except Exception:
            log.exception("a callback failed")
        with lock:
            callbacks.popleft()
            if not callbacks:
                _callback_thread = 0
                return


def _forked() -> None:
    global _callback_thread
    callbacks.clear()
    _callback_thread = 0
    lock.release()


os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=_forked)
