"""Handles, and the objects that they name."""

from collections.abc import Callable
from itertools import count
from typing import Any, ClassVar, Self, TypeVar

from lanewise.api.vulkan import structures
from lanewise.api.vulkan.errors import invalid
from lanewise.devices import host_memory

T = TypeVar("T")

_LOADER_MAGIC = 0x01CDC0DE
_numbers = count(1 << 60)  # Never reused, and never an address.


class Live(dict[int, T]):
    """The objects of one type, by handle."""

    def __init__(self, noun: str) -> None:
        self.noun = noun

    def __missing__(self, handle: int) -> T:
        raise invalid(f"{handle:#x} is not a valid {self.noun}")


class Object:
    """Its handle is valid from `publish` to `destroy`. Other objects may use it for longer."""

    live: ClassVar[Live[Any]]
    handle = 0

    def publish(self, handle_out: int = 0) -> Self:
        self.handle = self._new_handle()
        self.live[self.handle] = self
        if handle_out:
            structures.word.from_address(handle_out).value = self.handle
        return self

    def destroy(self) -> None:
        del self.live[self.handle]

    def _new_handle(self) -> int:
        return next(_numbers)


class Dispatchable(Object):
    """Its handle is the address of a word, which the loader checks and then takes for its own."""

    def _new_handle(self) -> int:
        address = host_memory.allocate(8, 8)  # Not Python's: hosts clean up after it has gone.
        structures.word.from_address(address).value = _LOADER_MAGIC
        return address

    def destroy(self) -> None:
        super().destroy()
        host_memory.free(self.handle)


def destroyer(live: Live[Any]) -> Callable[[int, int], None]:
    """The entry point that destroys one of these."""

    def destroy(device: int, handle: int) -> None:
        if handle:
            live[handle].destroy()

    return destroy
