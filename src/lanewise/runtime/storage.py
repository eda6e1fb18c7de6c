"""One allocation's bytes, in each place that has a copy of them."""

import gc

from lanewise.devices import host_memory
from lanewise.devices.interface import (
    ALIGNMENT,
    Completion,
    Device,
    OutOfMemoryError,
    Stream,
)

Place = Device | None
"""A device with memory of its own, or None for the host."""


def place_of(device: Device) -> Place:
    return None if device.info.uses_host_memory else device.whole


class Storage:
    """Moves happen under the scheduling lock, as the command that needs them starts."""

    def __init__(self, size: int, host_pointer: int = 0, alignment: int = ALIGNMENT) -> None:
        self.size = size
        self.addresses: dict[Place, int] = {None: host_pointer} if host_pointer else {}
        self.valid: list[Place] = [None] if host_pointer else []
        self._borrowed = bool(host_pointer)
        self._alignment = alignment
        self._uses: dict[Stream, Completion] = {}

    def address(self, place: Place) -> int:
        """Allocates at first use."""
        if place not in self.addresses:
            try:
                self.addresses[place] = (
                    place.allocate(self.size)
                    if place
                    else host_memory.allocate(self.size, self._alignment)
                )
            except MemoryError as error:
                raise OutOfMemoryError(str(error)) from None
        return self.addresses[place]

    def bring_to(self, place: Place, writes: bool) -> None:
        """Make the copy at `place` valid, and with `writes` the only valid one."""
        if self.valid and place not in self.valid:
            # A finaliser would block a thread that we wait for, since it needs the lock.
            collects = gc.isenabled()
            gc.disable()
            try:
                self._move(place)
            finally:
                if collects:
                    gc.enable()
        if writes:
            self.valid = [place]
        elif place not in self.valid:
            self.valid.append(place)

    def _move(self, place: Place) -> None:
        # Commands on other parts of it may be in flight, with no event to order them.
        while self._uses:
            stream, completion = self._uses.popitem()
            stream.wait(completion)
        host = self.address(None)
        if None not in self.valid and (source := self.valid[0]):
            stream = source.open_stream(False)
            stream.settle(stream.read(host, self.address(source), self.size))
            self.valid.append(None)
        if place:
            self.send(place, host, 0, self.size)

    def send(self, device: Device, host: int, offset: int, size: int) -> None:
        stream = device.open_stream(False)
        stream.settle(stream.write(self.address(device) + offset, host, size))

    def publish(self, offset: int, size: int) -> None:
        """The host has written a range of its copy. A device may have written elsewhere since."""
        if None in self.valid:
            self.valid = [None]
        for place in self.valid:
            if place:
                self.send(place, self.addresses[None] + offset, offset, size)

    def note_use(self, stream: Stream, completion: Completion) -> None:
        if completion:
            self._uses[stream] = completion

    def free(self) -> None:
        while self.addresses:
            place, address = self.addresses.popitem()
            if place:
                place.free(address, self.size)
            elif not self._borrowed:
                host_memory.free(address)


class FixedStorage(Storage):
    """One copy at one address, which is someone else's to free."""

    def address(self, place: Place) -> int:
        return self.addresses[None]

    def bring_to(self, place: Place, writes: bool) -> None:
        return


class SharedStorage(FixedStorage):
    """Its `owner` keeps it wherever it is needed."""

    def __init__(self, owner: Device, size: int, alignment: int) -> None:
        self._owner, self._length = owner, size + max(alignment - ALIGNMENT, 0)
        self._start = owner.allocate_shared(self._length)
        super().__init__(size, host_memory.round_up(self._start, alignment))

    def free(self) -> None:
        self._owner.free_shared(self._start, self._length)
