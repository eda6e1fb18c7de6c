"""A set of devices, and what their queues and memory have in common."""

from _thread import LockType
from bisect import bisect_right, insort
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from lanewise.devices.interface import Device
from lanewise.runtime.scheduling import lock

if TYPE_CHECKING:
    from lanewise.runtime.event import Event
    from lanewise.runtime.memory import Memory
    from lanewise.runtime.timeline import Timeline

busy: "dict[Timeline, None]" = {}
"""Those with unfinished commands. It keeps them, and all they use, from the garbage collector."""


class Context:
    def __init__(self, devices: Sequence[Device]) -> None:
        self.devices = tuple(devices)
        self.unified = all(device.info.uses_host_memory for device in devices)
        """Memory has one copy, the host's."""
        apart = [device.whole for device in devices if not device.info.uses_host_memory]
        can_share = all(
            device.info.shares_addresses and type(device) is type(apart[0]) for device in apart
        )
        self.sharer = apart[0] if apart and can_share else None
        """The device that makes shared allocations, if the host cannot."""
        self.max_allocation_bytes = max(device.info.max_allocation_bytes for device in devices)
        self.memory_changes = 0
        """Counts releases and shared allocations, after which kernels look at their memory anew."""
        self.largest_shared = 0
        self.sleepers: list[LockType] = []
        """Threads that wait for a held command or a user event."""
        self._shared: dict[int, Memory] = {}
        self._shared_starts: list[int] = []
        self._advancing = self._stale = False

    def find_shared(self, address: int) -> "Memory | None":
        """The shared allocation that holds `address`."""
        with lock:
            if index := bisect_right(self._shared_starts, address):
                memory = self._shared[self._shared_starts[index - 1]]
                if address < memory.address + memory.size:
                    return memory
        return None

    def add_shared(self, memory: "Memory") -> None:
        with lock:
            self._shared[memory.address] = memory
            insort(self._shared_starts, memory.address)
            self.largest_shared = max(self.largest_shared, memory.size)
            self.memory_changes += 1

    def remove_shared(self, memory: "Memory") -> None:
        with lock:
            del self._shared_starts[bisect_right(self._shared_starts, memory.address) - 1]
            del self._shared[memory.address]

    def pending(self) -> "list[Event]":
        """Once these have finished, so has every command enqueued so far."""
        with lock:
            # Asking every timeline also retires those that the host has abandoned.
            events = [event for timeline in list(busy) for event in timeline.last_events()]
            return [event for event in events if event.context is self and not event.finished]

    def after_pending(self, action: Callable[[], object], promptly: bool) -> None:
        """Call `action`, under the lock, once every command enqueued so far has finished.

        This spares each command from tracking the memory that it uses. Unless `promptly`, the call
        may be put off until the host next uses the queue.
        """
        with lock:
            events = self.pending()
            remaining = len(events)

            def count_down() -> None:
                nonlocal remaining
                remaining -= 1
                if not remaining:
                    action()

            if not events:
                action()
            for event in events:
                event.then(count_down, promptly)

    def advance(self) -> None:
        """Start the held commands that have become free to. The lock is held."""
        self._stale = True
        if self._advancing:
            return
        self._advancing = True
        try:
            while self._stale:
                self._stale = False
                for timeline in list(busy):
                    if timeline.context is self and timeline.start_ready():
                        self._stale = True
        finally:
            self._advancing = False
            while self.sleepers:
                self.sleepers.pop().release()
