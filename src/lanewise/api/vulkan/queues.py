"""A device's one queue, and the signals by which it and the host wait for each other.

The runtime's queue runs commands in order, so barriers and binary semaphores need nothing done. A
submission is a list of *steps*, which the submitting thread hands to the runtime at once. Only a
step that must wait, for the host or for a result, moves the rest to a thread of ours.
"""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from threading import Condition, RLock
from time import monotonic_ns

from lanewise import log, runtime, threads
from lanewise.api.vulkan import constants as vk
from lanewise.api.vulkan.errors import VulkanError
from lanewise.api.vulkan.objects import Dispatchable, Live
from lanewise.compiler.program import CompileError
from lanewise.runtime import COMPLETE, Event

QUEUES: "Live[Queue]" = Live("queue")

Step = Callable[[], Event | None]
FOREVER = 2**50  # Nanoseconds: 13 days.


class _MustWait(Exception):
    """The step is to be run again, on a thread that may block."""


class Signal:
    """A number that the host sets at once, and the queue when it gets that far."""

    def __init__(self, queue: "Queue", value: int = 0) -> None:
        self.queue = queue
        self.cause: Event | None = None
        """The end of this gave it its value, if the queue did."""
        self._value = value
        self._promises: deque[tuple[int, Event]] = deque()

    def read(self) -> int:
        with self.queue.lock:
            while self._promises and self._promises[0][1].status() <= COMPLETE:
                self._value, self.cause = self._promises.popleft()
            return self._value

    def poll(self) -> int:
        """`read` for the host, which must not take a failed command for a finished one."""
        value = self.read()
        self.queue.check()
        return value

    def set(self, value: int) -> None:
        with self.queue.lock:
            self.read()
            self._value = value
            self.queue.changed.notify_all()

    def forget(self) -> None:
        """Back to zero, whatever has been promised."""
        with self.queue.lock:
            self._promises.clear()
            self._value = 0

    def promise(self, value: int, event: Event | None = None) -> None:
        """A step: take this value after `event`, or after the steps before."""
        with self.queue.lock:
            if self._promises:
                self.read()
            self._promises.append((value, event or self.queue.last))
            self.queue.changed.notify_all()

    def expect(self, value: int) -> None:
        """A step: later ones start once it has at least this value."""
        with self.queue.lock:
            while (self._promises[-1][0] if self._promises else self._value) < value:
                self.queue.may_block()
                self.queue.changed.wait()

    def event_for(self, value: int) -> Event | None:
        return next((event for promised, event in self._promises if promised >= value), None)


class Queue(Dispatchable):
    live = QUEUES

    def __init__(self, context: runtime.Context) -> None:
        self.core = runtime.Queue(context, context.devices[0])
        self.last = self.core.marker()
        """The event of the latest command that the runtime has been given."""
        self.lock = RLock()
        self.changed = Condition(self.lock)
        self._steps: deque[Step] = deque()
        self._unchecked: deque[Event] = deque()
        self._watched: set[Event] = set()
        self._has_thread = False
        self._loss = ""

    @cached_property
    def clock(self) -> runtime.Queue:
        """For timestamps alone, since every command of a timed queue costs more."""
        return runtime.Queue(self.core.context, self.core.device, timed=True)

    def submit(self, steps: Iterable[Step]) -> None:
        with self.lock:
            self.check()
            self._steps.extend(steps)
            if self._has_thread:
                return
        try:
            self._run()
        except _MustWait:
            self._has_thread = True
            threads.start(self._run_on_thread)
        if self._loss:
            self.check()

    def may_block(self) -> None:
        """For a step to call before it blocks, and before it has changed anything."""
        if not self._has_thread:
            raise _MustWait

    def catch_up(self) -> None:
        """A step: the next may look at what the commands before have done."""
        if self.last.status() > COMPLETE:
            self.may_block()
            self.last.wait()

    def check(self) -> None:
        """Raise if a command has failed."""
        if unchecked := self._unchecked:
            with self.lock:
                while unchecked and unchecked[0].state <= COMPLETE:
                    if error := unchecked.popleft().error:
                        self._lose(error)
        if self._loss:
            raise VulkanError(vk.ERROR_DEVICE_LOST, self._loss)

    def wait(self, wanted: Sequence[tuple[Signal, int]], timeout: int, any_of: bool = False) -> int:
        """Block until the signals have at least these values, or for `timeout` nanoseconds."""
        deadline = monotonic_ns() + min(timeout, FOREVER)
        while True:
            with self.lock:
                events = [each.event_for(value) for each, value in wanted if each.read() < value]
                self.check()
                if not events or (any_of and len(events) < len(wanted)):
                    return vk.SUCCESS
                if (left := deadline - monotonic_ns()) <= 0 and timeout < FOREVER:
                    return vk.TIMEOUT
                if timeout < FOREVER or not (event := events[0]) or (any_of and len(events) > 1):
                    for other in filter(None, events):
                        self._watch(other)
                    self.changed.wait(left / 1e9 if timeout < FOREVER else None)
                    continue
            event.wait()  # On the CPU, this thread now does its share of the work.

    def wait_idle(self) -> None:
        if self._has_thread:
            with self.lock:
                self.changed.wait_for(lambda: not self._has_thread)
        self.core.finish()
        self.check()

    def _run(self) -> None:
        steps, unchecked = self._steps, self._unchecked
        try:
            while steps:
                if event := steps[0]():
                    self.last = event
                    if event.state != COMPLETE:
                        unchecked.append(event)
                steps.popleft()
        except _MustWait:
            raise
        except BaseException as error:  # Part of a submission has run, and the rest never will.
            if not isinstance(error, VulkanError | CompileError | runtime.DeviceError):
                log.exception("a submission was cut short")
            steps.clear()
            self._lose(error)
            if not isinstance(error, Exception):
                raise

    def _run_on_thread(self) -> None:
        while True:
            self._run()
            with self.lock:
                if not self._steps:
                    self._has_thread = False
                    self.changed.notify_all()
                    return

    def _lose(self, error: BaseException) -> None:
        with self.lock:
            if not self._loss:
                self._loss = f"a command failed: {str(error) or type(error).__name__}"
                log.say(f"the Vulkan device is lost, as {self._loss}")
            self.changed.notify_all()

    def _watch(self, event: Event) -> None:
        """The runtime's waits have no time limit, so another thread makes them."""

        def watch() -> None:
            event.wait()
            with self.lock:
                self._watched.remove(event)
                self.changed.notify_all()

        if event not in self._watched:
            self._watched.add(event)
            threads.start(watch)
