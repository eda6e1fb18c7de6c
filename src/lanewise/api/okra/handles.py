"""The numbers by which a host names our objects."""

from typing import ClassVar, TypeVar

from lanewise.api.okra.errors import OkraError
from lanewise.shim.handles import HandlePool

T = TypeVar("T")


class Handles(dict[int, T]):
    """The live objects of one type. Any other handle is an error."""

    pool: ClassVar[HandlePool]

    def __init__(self, noun: str) -> None:
        self._noun = noun

    def __missing__(self, handle: int) -> T:
        raise OkraError(f"{handle:#x} is not a {self._noun}, or it has been disposed of")

    def add(self, owner: T) -> int:
        handle = self.pool.take()
        self[handle] = owner
        return handle

    def remove(self, handle: int) -> T:
        if (owner := self.pop(handle, None)) is None:
            return self.__missing__(handle)
        self.pool.release(handle)
        return owner
