"""The order of one queue's commands.

A command is *held* here until each event that it waits for has finished, or can be waited for by
the device itself. It is then *in flight* in the stream, until a later call *retires* it. No thread
of ours is involved, unless a callback or another device must learn of its end promptly.
"""

import os
from collections import deque
from collections.abc import Callable, Sequence
from time import monotonic_ns
from typing import Any, NamedTuple

from lanewise import log, threads
from lanewise.devices.interface import Completion, DeviceError, Dispatch, Stream
from lanewise.runtime import scheduling
from lanewise.runtime.context import Context, busy
from lanewise.runtime.errors import DependencyError, NotYetError
from lanewise.runtime.event import COMPLETE, FAILED, QUEUED, RUNNING, SUBMITTED, Event, UserEvent
from lanewise.runtime.scheduling import lock

Operation = Callable[..., Completion]

_RETIRE_EVERY = 8  # Commands; asking the device each time would slow chains of small ones.


class _Command(NamedTuple):
    event: Event
    waits: list[Event]
    operation: Operation
    arguments: tuple[Any, ...]


class Timeline:
    def __init__(self, context: Context, stream: Stream, in_order: bool, timed: bool) -> None:
        self.context = context
        self.stream = stream
        self.in_order = in_order
        self.timed = timed
        self._held: deque[_Command] = deque()
        self._flying: deque[Event] = deque()
        self._watched: set[Event] = set()
        self._watching = False
        self._barrier: Event | None = None
        self._done = Event(context, None, COMPLETE)

    def enqueue(self, waits: Sequence[Event], operation: Operation, *arguments: Any) -> Event:
        """Call `operation` when `waits` allow, and keep `arguments` alive until it has finished."""
        with lock:
            try:
                if waits or self._held or self.timed:
                    return self._enqueue_slowly(waits, operation, arguments)
                if (completion := operation(*arguments)) or self._flying:
                    return self._track(completion, arguments)
                return self._done
            except NotYetError as delay:
                return self._enqueue_slowly([delay.event], operation, arguments)
            except (KeyboardInterrupt, SystemExit):
                self._drain()
                raise

    def launch(self, waits: Sequence[Event], dispatch: Dispatch, block: bytes) -> Event:
        """`enqueue` for a launch, without the cost of a call through a tuple of arguments."""
        is_idle = not (waits or self._held or self._flying or self.timed)
        if is_idle and self.stream.launch_now(dispatch, block):
            return self._done
        with lock:
            try:
                if waits or self._held or self.timed:
                    return self._enqueue_slowly(waits, self.stream.launch, (dispatch, block, 0))
                if (completion := self.stream.launch(dispatch, block, 0)) or self._flying:
                    return self._track(completion, dispatch)
                return self._done
            except (KeyboardInterrupt, SystemExit):
                self._drain()
                raise

    def copy(self, waits: Sequence[Event], target: int, source: int, size: int) -> Event:
        """`enqueue` for a copy within the host's memory. A tiny one needs no lock."""
        is_idle = not (waits or self._held or self._flying or self.timed)
        if is_idle and self.stream.copy_now(target, source, size):
            return self._done
        return self.enqueue(waits, self.stream.copy, target, source, size)

    def enqueue_marker(self, waits: Sequence[Event], barrier: bool) -> Event:
        with lock:
            if not self.in_order and not waits:
                waits = [command.event for command in self._held]
            event = self.enqueue(waits, self.stream.mark)
            if barrier and not self.in_order:
                self._barrier = event
            return event

    def finish(self) -> None:
        if self._flying or self._held:
            with lock:
                events = self.last_events()
            for event in events:
                event.block()
        if scheduling.callbacks:
            scheduling.await_callbacks()

    # Below, the lock is held.

    def _drain(self) -> None:
        """An interrupted call may have started a command that no event keeps the memory for."""
        if completion := self.stream.mark():
            self.stream.wait(completion)

    def _track(self, completion: Completion, uses: object) -> Event:
        event = self._done
        if completion:
            event = Event(self.context, self, SUBMITTED)
            event.completion, event.uses = completion, uses
            self._flying.append(event)
            busy[self] = None
        if not completion or len(self._flying) % _RETIRE_EVERY == 0:
            self.retire()
        return event

    def _enqueue_slowly(
        self, waits: Sequence[Event], operation: Operation, arguments: tuple[Any, ...]
    ) -> Event:
        event = Event(self.context, self, QUEUED)
        event.queued_ns = monotonic_ns()
        command = _Command(event, [*waits], operation, arguments)
        if self._barrier and self._barrier.state == QUEUED:
            command.waits.append(self._barrier)
        if (self._held and self.in_order) or not self._start(command):
            self._held.append(command)
            busy[self] = None
        return event

    def _is_ready(self, command: _Command) -> bool:
        waits = command.waits
        while waits:
            other = waits[-1]
            if other.state > COMPLETE:
                if not (other.completion and other.timeline):
                    return False
                if other.may_fail_late or (
                    other.timeline is not self
                    and not self.stream.follow(other.timeline.stream, other.completion)
                ):
                    other.timeline.watch(other)
                    return False
            if other.error or other.state < COMPLETE:
                cause = other.error if isinstance(other, UserEvent) else None  # Of a move.
                command.event.error = cause or DependencyError("an event that it waited for failed")
            waits.pop()
        return True

    def _start(self, command: _Command) -> bool:
        """False if it must be held."""
        if not self._is_ready(command):
            return False
        event, waits, operation, arguments = command
        event.uses = arguments
        event.submitted_ns = monotonic_ns()
        if not event.error:
            try:
                event.completion = operation(*arguments)
            except NotYetError as delay:
                waits.append(delay.event)
                return delay.event.finished and self._start(command)
            except DeviceError as error:
                event.error = error.with_traceback(None)
        if event.error:  # It still finishes in its turn, which `last_events` relies on.
            event.completion = self.stream.mark()
        if self._flying:
            self.retire()
        if event.completion:
            self._flying.append(event)
            busy[self] = None
            event.move_to(SUBMITTED)
            if event in self._watched:
                self.watch(event)
        else:
            self._finish(event)
        return True

    def start_ready(self) -> bool:
        """Start held commands, and say whether there were any to start."""
        held, started = self._held, False
        # A command leaves `held` last, so that `last_events` never misses it.
        for command in () if self.in_order else list(held):
            if self._start(command):
                held.remove(command)
                started = True
        while self.in_order and held and self._start(held[0]):
            held.popleft()
            started = True
        if started:
            self.retire()
        return started

    def retire(self) -> None:
        """Finish the events that the device has reached."""
        flying, watched = self._flying, len(self._watched)
        while flying:
            event = flying[0]
            try:
                if not self.stream.reached(event.completion):
                    if event.state != RUNNING:
                        event.move_to(RUNNING)
                    break
            except DeviceError as error:
                event.error = error.with_traceback(None)
            if flying and flying[0] is event:  # A finaliser may have come through here.
                self._finish(flying.popleft())
        if not flying and not self._held:
            busy.pop(self, None)
        if len(self._watched) != watched:
            self.context.advance()

    def _finish(self, event: Event) -> None:
        if self.timed:
            times = self.stream.times(event.completion) if event.completion else None
            event.started_ns, event.ended_ns = times or (event.submitted_ns, monotonic_ns())
        if event.error:
            log.debug(f"a command failed: {event.error}")
        event.move_to(FAILED if event.error else COMPLETE)
        self._watched.discard(event)

    def last_events(self) -> list[Event]:
        """Unfinished events after which nothing is left of the commands enqueued so far."""
        self.retire()
        if self._held and self.in_order:
            return [self._held[-1].event]
        held = [command.event for command in self._held]
        return [self._flying[-1], *held] if self._flying else held

    def watch(self, event: Event) -> None:
        """Retire `event` as soon as it is reached, whether or not the host asks."""
        self._watched.add(event)
        if event.completion and not self._watching:
            self._watching = True
            threads.start(self._watch)

    def _watch(self) -> None:
        while True:
            with lock:
                self.retire()
                event = next((event for event in self._flying if event in self._watched), None)
                if event is None:
                    self._watching = False
                    return
            self.stream.wait(event.completion)


def _forked() -> None:
    for timeline in busy:
        timeline._watching = False


os.register_at_fork(after_in_child=_forked)
