"""One allocation's bytes, in each place that has a copy of them."""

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
            # Commands on other parts of it may be in flight, with no event to order them.
            while self._uses:
                stream, completion = self._uses.popitem()
                stream.wait(completion)
            host = self.address(None)
            if None not in self.valid and (source := self.valid[0]):
                stream = source.open_stream(False)
                stream.settle(stream.read(host, self.addresses[source], self.size))
                self.valid.append(None)
            if place:
                stream = place.open_stream(False)
                stream.settle(stream.write(self.address(place), host, self.size))
        if writes:
            self.valid = [place]
        elif place not in self.valid:
            self.valid.append(place)

    def publish(self, offset: int, size: int) -> None:
        """The host has written a range of its copy. A device may have written elsewhere since."""
        if None in self.valid:
            self.valid = [None]
        for place in self.valid:
            if place:
                stream, host = place.open_stream(False), self.addresses[None] + offset
                stream.settle(stream.write(self.addresses[place] + offset, host, size))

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
