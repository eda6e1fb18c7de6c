"""The progress of a command, or of something that the host does."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from lanewise import threads
from lanewise.devices.interface import DONE, DeviceError
from lanewise.runtime import scheduling
from lanewise.runtime.context import Context
from lanewise.runtime.scheduling import lock

if TYPE_CHECKING:
    from lanewise.runtime.timeline import Timeline

# A status only ever falls. Any negative status is a failure.
QUEUED, SUBMITTED, RUNNING, COMPLETE, FAILED = 3, 2, 1, 0, -1


class Event:
    """Commands that finish within their enqueue call may share one Event, unless they are timed."""

    # Defaults live in the class, as most events never need their own.
    error: Exception | None = None
    """Why a command failed: a DeviceError, a DependencyError or a FaultError."""
    queued_ns = submitted_ns = started_ns = ended_ns = 0
    """By `time.monotonic_ns`, for a complete command of a timed queue."""
    completion = DONE
    may_fail_late = False
    """It is known to have succeeded only once it has finished, so no device may wait for it."""
    uses: object = None
    """What must outlive the command."""
    _actions: list[Callable[[], object]] | None = None
    _callbacks: tuple[tuple[int, Callable[[int], object]], ...] = ()

    def __init__(self, context: Context, timeline: "Timeline | None", state: int) -> None:
        self.context = context
        self.timeline = timeline
        self.state = state
        """The status as last seen."""

    @property
    def finished(self) -> bool:
        return self.state <= COMPLETE

    def status(self) -> int:
        """Asks the device. It is FAILED for a failed command, or what a user event was given."""
        if self.state > COMPLETE and self.timeline:
            with lock:
                self.timeline.retire()
        return self.state

    def wait(self) -> int:
        """Block until finished, and return the status."""
        if self.state > COMPLETE:
            self.block()
        if scheduling.callbacks:
            scheduling.await_callbacks()
        return self.state

    def abandon(self) -> None:
        """After an interrupted wait: once this returns, the command touches no more memory.

        One that is still held fails without running. One that a device has is waited for.
        """
        with lock:
            if self.state == QUEUED:
                self.error = DeviceError("the call that waited for it was interrupted")
                return
        while not self.finished:
            with suppress(KeyboardInterrupt, SystemExit):
                self.block()

    def add_callback(self, status: int, callback: Callable[[int], object]) -> None:
        """Call `callback` once with `status`, or with the failure, when the event gets that far.

        If it is there already the call is made at once; otherwise it comes from another thread.
        """
        with lock:
            if (now := self.status()) > status:
                self._callbacks += ((status, callback),)
                if self.timeline:
                    self.timeline.watch(self)
                return
        callback(now if now < COMPLETE else status)

    # The rest is for the runtime.

    def block(self) -> None:
        while self.state > COMPLETE:
            if self.completion and self.timeline:
                self.timeline.stream.wait(self.completion)
                with lock:
                    self.timeline.retire()
                continue
            signal = threads.new_signal()
            with lock:
                if self.completion or self.state <= COMPLETE:
                    continue
                self.context.sleepers.append(signal)
            signal.acquire()

    def then(self, action: Callable[[], object], promptly: bool) -> None:
        """Call `action`, under the lock, as this unfinished event finishes. The lock is held."""
        self._actions = self._actions or []
        self._actions.append(action)
        if promptly and self.timeline:
            self.timeline.watch(self)

    def move_to(self, state: int) -> None:
        """The lock is held."""
        if state <= COMPLETE:
            # Before the state shows, since a waiter reads it without the lock.
            while self._actions:
                actions, self._actions = self._actions, None
                for action in actions:
                    action()
                state = FAILED if self.error else state  # An action may have found a fault.
            self.uses = None
        if callbacks := self._callbacks:
            self._callbacks = tuple(entry for entry in callbacks if entry[0] < state)
            for status, callback in sorted(callbacks, key=lambda entry: -entry[0]):
                if status >= state:
                    _call_soon(callback, state if state < COMPLETE else status)
        if state < self.state:
            self.state = state


def _call_soon(callback: Callable[[int], object], status: int) -> None:
    def call() -> None:
        with lock:  # Whoever holds it is still recording the status.
            pass
        callback(status)

    scheduling.call_soon(call)


class UserEvent(Event):
    def __init__(self, context: Context) -> None:
        super().__init__(context, None, SUBMITTED)

    def finish(self, status: int = COMPLETE) -> bool:
        """Complete or fail it, and start what waits for it. False if it had finished already."""
        with lock:
            if self.finished:
                return False
            self.move_to(status)
            self.context.advance()
        if scheduling.callbacks:
            scheduling.await_callbacks()
        return True
