"""Handles and reference counts.

Counts need no lock: Python switches threads, and runs the host's finalisers, only at calls, loops
and allocations, and none lies between changing a count and testing it.
"""

from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from lanewise.api.opencl.errors import CLError
from lanewise.shim.handles import HandlePool

if TYPE_CHECKING:
    from lanewise.api.opencl.contexts import Context

T = TypeVar("T")


class Live(dict[int, T]):
    """The objects of one type, by handle. Any other handle raises that type's error."""

    all: ClassVar[list["Live[Any]"]] = []

    def __init__(self, code: int, noun: str) -> None:
        self.code = code
        self.noun = noun
        self.all.append(self)

    def __missing__(self, handle: int) -> T:
        raise CLError(self.code, f"{handle:#x} is not a valid {self.noun}")


class Object:
    """It lives, and its handle is valid, while the host or another object refers to it."""

    pool: ClassVar[HandlePool]
    live: ClassVar[Live[Any]]
    context: "Context"
    parents: tuple["Object", ...] = ()

    def __init__(self, *parents: "Object") -> None:
        """Call this last, as it publishes the handle."""
        self.references = 1  # The host's.
        self.holds = 1  # The host's references and ours.
        self.parents = parents
        for parent in parents:
            parent.holds += 1
        self.handle = self.pool.take()
        self.live[self.handle] = self

    def retain(self) -> None:
        self.references += 1
        self.holds += 1

    def release(self) -> None:
        if not self.references:
            raise CLError(self.live.code, f"the {self.live.noun} has been released already")
        self.references -= 1
        self.let_go()

    def hold(self) -> None:
        self.holds += 1

    def let_go(self) -> None:
        self.holds -= 1
        if not self.holds:
            del self.live[self.handle]
            self.pool.release(self.handle)
            self.destroy()
            for parent in self.parents:
                parent.let_go()

    def destroy(self) -> None:
        """Free what it owns."""


def find_any(handle: int) -> Object | None:
    return next(filter(None, (live.get(handle) for live in Live.all)), None)
