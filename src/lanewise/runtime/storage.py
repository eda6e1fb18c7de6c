"""One allocation's bytes, in each place that has a copy of them."""

import gc
import os

from lanewise import threads
from lanewise.devices import host_memory
from lanewise.devices.interface import (
    ALIGNMENT,
    Completion,
    Device,
    DeviceError,
    OutOfMemoryError,
    Stream,
)
from lanewise.rounding import round_up
from lanewise.runtime.context import Context
from lanewise.runtime.errors import NotYetError
from lanewise.runtime.event import COMPLETE, FAILED, UserEvent
from lanewise.runtime.scheduling import lock

Place = Device | None
"""A device with memory of its own, or None for the host."""

SLOW_BYTES = 4 << 20  # Moving these takes much longer than starting a thread.
_MOST_STREAMS = 16
_moves: "dict[Storage, UserEvent]" = {}  # Those that a thread is making. It has the `valid` list.


def place_of(device: Device) -> Place:
    return None if device.info.uses_host_memory else device.whole


class Storage:
    """It moves as a command that needs it starts: under the scheduling lock, if that is quick."""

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

    def bring_to(self, place: Place, writes: bool, context: Context | None = None) -> None:
        """Make the copy at `place` valid, and with `writes` the only valid one.

        Raises NotYetError while a thread moves it, as one may if there is a `context` to tell.
        """
        self._check_still()
        if self.valid and place not in self.valid:
            if context and (self.size >= SLOW_BYTES or self._forget_finished()):
                self._move_later(place, context)
            # A finaliser would block a thread that we wait for, since it needs the lock.
            collects = gc.isenabled()
            gc.disable()
            try:
                self._move(place, self.valid)
            finally:
                if collects:
                    gc.enable()
        if writes:
            self.valid = [place]
        elif place not in self.valid:
            self.valid.append(place)

    def _check_still(self) -> None:
        if _moves and self in _moves:
            raise NotYetError(_moves[self])

    def _move_later(self, place: Place, context: Context) -> None:
        self.address(None)  # So that a lack of memory is the caller's error.
        self.address(place)
        valid, moved = self.valid, UserEvent(context)

        def move() -> None:
            status = FAILED
            try:
                self._move(place, valid)
                status = COMPLETE
            except DeviceError as error:
                moved.error = error.with_traceback(None)
            finally:
                with lock:
                    self.valid = [*dict.fromkeys([*valid, place])] if status == COMPLETE else valid
                    _moves.pop(self, None)
                    moved.move_to(status)
                    context.advance()

        threads.start(move)
        self.valid, _moves[self] = [], moved
        raise NotYetError(moved)

    def _move(self, place: Place, valid: list[Place]) -> None:
        # Commands on other parts of it may be in flight, with no event to order them.
        while self._uses:
            stream, completion = self._uses.popitem()
            stream.wait(completion)
        host = self.address(None)
        if None not in valid and (source := valid[0]):
            stream = source.open_stream(False)
            stream.settle(stream.read(host, self.address(source), self.size))
            valid.append(None)
        if place:
            self.send(place, host, 0, self.size)

    def _forget_finished(self) -> bool:
        """Whether any command that uses it is still in flight."""
        for stream, completion in list(self._uses.items()):
            try:
                if not stream.reached(completion):
                    continue
            except DeviceError:  # Its own event reports that.
                pass
            self._uses.pop(stream, None)
        return bool(self._uses)

    def send(self, device: Device, host: int, offset: int, size: int) -> None:
        stream = device.open_stream(False)
        stream.settle(stream.write(self.address(device) + offset, host, size))

    def publish(self, offset: int, size: int) -> None:
        """The host has written a range of its copy. A device may have written elsewhere since."""
        self._check_still()
        if None in self.valid:
            self.valid = [None]
        for place in self.valid:
            if place:
                self.send(place, self.addresses[None] + offset, offset, size)

    def note_use(self, stream: Stream, completion: Completion) -> None:
        if completion:
            if len(self._uses) >= _MOST_STREAMS and stream not in self._uses:
                self._forget_finished()  # Or it would keep every queue that ever used it.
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

    def bring_to(self, place: Place, writes: bool, context: Context | None = None) -> None:
        return


class SharedStorage(FixedStorage):
    """Its `owner` keeps it wherever it is needed."""

    def __init__(self, owner: Device, size: int, alignment: int) -> None:
        self._owner, self._length = owner, size + max(alignment - ALIGNMENT, 0)
        self._start = owner.allocate_shared(self._length)
        super().__init__(size, round_up(self._start, alignment))

    def free(self) -> None:
        self._owner.free_shared(self._start, self._length)


def _forked() -> None:
    for moved in _moves.values():
        moved.error = DeviceError("the process forked while memory was moving")
        moved.state = FAILED


os.register_at_fork(after_in_child=_forked)
