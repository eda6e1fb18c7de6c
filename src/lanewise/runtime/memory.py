"""Buffers, parts of buffers, and allocations whose addresses host and kernels share."""

from collections.abc import Callable
from sys import is_finalizing
from typing import Self

from lanewise.devices import host_memory
from lanewise.devices.interface import ALIGNMENT, Device, DeviceError, OutOfMemoryError
from lanewise.runtime import scheduling
from lanewise.runtime.context import Context, busy
from lanewise.runtime.scheduling import lock
from lanewise.runtime.storage import FixedStorage, Place, SharedStorage, Storage, place_of


class Memory:
    """A range of bytes that every device of a context can use. The class methods make them."""

    released = False
    is_shared = False
    is_private = False
    """It lies in an allocation of ours whose address kernels get only as an argument."""
    _callbacks: tuple[Callable[[], object], ...] = ()
    _holders = 1  # Itself and its parts.

    def __init__(
        self, context: Context, storage: Storage, offset: int, size: int, parent: "Memory | None"
    ) -> None:
        self.context = context
        self.storage = storage
        self.offset = offset
        """Within the storage."""
        self.size = size
        self.parent = parent
        is_fixed = context.unified or isinstance(storage, FixedStorage)
        self.address = storage.addresses[None] + offset if is_fixed else 0
        """Where it is for the host and all devices, if it is shared or the context is unified."""

    @classmethod
    def allocate(
        cls, context: Context, size: int, copy_from: int = 0, alignment: int = ALIGNMENT
    ) -> Self:
        """New memory, filled from the host address `copy_from` if that is given."""
        if size > context.max_allocation_bytes:
            raise OutOfMemoryError(f"{size} bytes are more than any device can allocate at once")
        storage = Storage(size, 0, max(alignment, ALIGNMENT))
        if copy_from and len(context.devices) == 1 and (place := place_of(context.devices[0])):
            storage.send(place, copy_from, 0, size)
            storage.valid.append(place)
        elif context.unified or copy_from:
            host = storage.address(None)
            storage.valid.append(None)
            if copy_from:
                host_memory.copy(host, copy_from, size)
        memory = cls(context, storage, 0, size, None)
        memory.is_private = True
        return memory

    @classmethod
    def wrap(cls, context: Context, host_pointer: int, size: int) -> "Memory":
        """The host's own memory, which devices use in place if they can."""
        if context.sharer and (shared := context.find_shared(host_pointer)):
            return shared.part(host_pointer - shared.address, size)
        return cls(context, Storage(size, host_pointer), 0, size, None)

    @classmethod
    def borrow(cls, context: Context, address: int, size: int) -> Self:
        """What is allocated already at this address of the context's only device."""
        offset = address % 16  # So that kernels can tell how it is aligned.
        return cls(context, FixedStorage(offset + size, address - offset), offset, size, None)

    @classmethod
    def shared(cls, context: Context, size: int, alignment: int = ALIGNMENT) -> Self:
        """Memory whose `address` means the same everywhere. See also `Context.find_shared`."""
        if context.unified:
            memory = cls.allocate(context, size, 0, alignment)
        elif context.sharer:
            memory = cls(context, SharedStorage(context.sharer, size, alignment), 0, size, None)
        else:
            raise DeviceError("a device of this context cannot share addresses with the host")
        memory._publish()
        return memory

    @classmethod
    def pinned(cls, context: Context, size: int, alignment: int, place: Place) -> Self:
        """Like shared memory, but its `address` means something only in one place."""
        storage = Storage(size, 0, max(alignment, ALIGNMENT))
        address = storage.address(place)
        memory = cls(context, storage, 0, size, None)
        memory.address = address
        memory._publish()
        return memory

    def _publish(self) -> None:
        self.is_shared, self.is_private = True, False
        self.context.add_shared(self)

    def part(self, offset: int, size: int) -> "Memory":
        """A sub-range, which keeps this memory alive."""
        part = Memory(self.context, self.storage, self.offset + offset, size, self)
        part.is_private = self.is_private
        with lock:
            self._holders += 1
        return part

    def host_address(self) -> int:
        """Where it appears while mapped. For wrapped memory, that is the host's pointer."""
        with lock:
            return self.address or self.storage.address(None) + self.offset

    def address_on(self, device: Device) -> int:
        """Where the device has it, or will."""
        with lock:
            return self.storage.address(place_of(device)) + self.offset

    def on_release(self, callback: Callable[[], object]) -> None:
        """Call `callback` once nothing uses the memory any more. The latest is called first."""
        self._callbacks = (callback, *self._callbacks)

    def release(self) -> None:
        """Free it once its parts are released and the commands enqueued so far have finished."""
        with lock:
            if self.released:
                return
            self.released = True
            self.context.memory_changes += 1
            if self.is_shared:
                self.context.remove_shared(self)
            unused = self._let_go()
            callbacks = [callback for memory in unused for callback in memory._callbacks]
            storage = self.storage if unused and not unused[-1].parent else None
            if busy and self._defer(storage, callbacks):
                return
            if storage:
                storage.free()
        for callback in callbacks:
            callback()

    def _let_go(self) -> "list[Memory]":
        self._holders -= 1
        if self._holders:
            return []
        return [self, *self.parent._let_go()] if self.parent else [self]

    def _defer(self, storage: Storage | None, callbacks: list[Callable[[], object]]) -> bool:
        """False if no command turns out to be pending."""
        deferred = idle = False

        def free() -> None:
            nonlocal idle
            idle = True
            if deferred:
                if storage:
                    storage.free()
                for callback in callbacks:
                    scheduling.call_soon(callback)

        self.context.after_pending(free, promptly=bool(callbacks))
        deferred = not idle
        return deferred

    def __del__(self, exiting: Callable[[], bool] = is_finalizing) -> None:
        if not self.released and not exiting():
            self.release()
