"""What the front end is told of a launch, and what it tells the launch."""

import linecache
from collections.abc import Callable
from types import CodeType
from typing import NamedTuple

from lanewise.compiler.frontends.python.captures import Capture
from lanewise.compiler.frontends.python.values import Number, Origin
from lanewise.compiler.program import GLOBAL, Program

DIMENSIONS = 3  # Of a device's grid. Further axes of a launch share the last.


class Place(NamedTuple):
    """An instruction of the kernel or of a function that it calls."""

    code: CodeType
    offset: int
    line: int
    is_ours: bool  # Errors are not reported there, but in the caller.


class Site(NamedTuple):
    """A check, and how to report its failure."""

    error: Callable[..., BaseException]
    """It gets the value and the limit if `takes_numbers`."""
    takes_numbers: bool = False
    arrays: tuple[Origin, ...] = ()
    is_view: bool = False
    is_raise: bool = False  # The error is the kernel's own.
    places: tuple[Place, ...] = ()


def trace(places: tuple[Place, ...]) -> str:
    """Like a traceback, innermost first."""
    lines = []
    for code, _, line, is_ours in reversed(places):
        if not is_ours:
            lines.append(f'  File "{code.co_filename}", line {line}, in {code.co_name}')
            if source := linecache.getline(code.co_filename, line).strip():
                lines.append(f"    {source}")
    return "\n".join(lines)


class ArrayType(NamedTuple):
    """Its parameters are its lowest address, the offset from there to its first element if it
    `goes_back`, its shape, and the strides that are not known."""

    element: Number
    dimensions: int
    inner: int  # The axis with the shortest stride.
    is_contiguous: bool  # Along that axis.
    goes_back: bool = False  # Some stride is negative.
    aligned: bool = True
    space: int = GLOBAL


class TupleType(NamedTuple):
    kind: type  # `tuple`, or a named one.
    members: tuple["ArgumentType", ...]


ArgumentType = ArrayType | TupleType | Number | None


class Options(NamedTuple):
    check: bool = True
    fast_math: bool = False


class Use(NamedTuple):
    """What a kernel does with an array that it is given."""

    name: str
    reads: bool
    writes: bool
    fills: tuple[tuple[int, ...], ...]
    """For each of these: every work-item stores at the global ids of these axes."""


class Translation(NamedTuple):
    program: Program
    order: tuple[int, ...]
    """The axis that each dimension of the grid serves. If there are more than a grid has, those
    that share its last have their sizes as the last parameters."""
    uses: tuple[Use, ...]
    sites: tuple[Site, ...]
    captures: tuple[Capture, ...]
