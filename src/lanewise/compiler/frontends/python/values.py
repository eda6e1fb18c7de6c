"""What a kernel's variables hold while it is translated.

A number that is known only at run time is a Scalar. Tuples, and the records below, may hold
Scalars. Anything else is a constant, and stands for itself.
"""

from math import prod
from typing import Any, NamedTuple

import numpy as np

from lanewise.compiler.ir.types import REALS, pointer_ir

Value = Any


class RefusalError(Exception):
    """Why the instruction at hand cannot be compiled. Whoever runs it adds the line."""


class Number(NamedTuple):
    """A type. Python's own numbers are *weak*: as in NumPy 2, they adopt their partner's type."""

    kind: str  # As in NumPy: one of "biufc". A pointer has "p", and its address space as `size`.
    size: int
    weak: bool = False

    @property
    def bits(self) -> int:
        return 1 if self.kind == "b" else 8 * self.size

    @property
    def ir(self) -> str:
        if self.kind == "p":
            return pointer_ir(self.size)
        if self.kind == "c":
            return f"<2 x {self.part.ir}>"
        return REALS[self.bits] if self.kind == "f" else f"i{self.bits}"

    @property
    def stored(self) -> str:
        return "i8" if self.kind == "b" else self.ir

    @property
    def part(self) -> "Number":
        """The type of `.real`."""
        return Number("f", self.size // 2, self.weak) if self.kind == "c" else self

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(f"{self.kind}{self.size}")

    @property
    def is_integer(self) -> bool:
        return self.kind in "iu"

    @property
    def limits(self) -> range:
        least = -(1 << self.bits - 1) if self.kind == "i" else 0
        return range(least, least + (1 << self.bits))

    def __str__(self) -> str:
        return PYTHON_TYPES[self.kind].__name__ if self.weak else self.dtype.name


BOOL, INT = Number("b", 1, True), Number("i", 8, True)
FLOAT, COMPLEX = Number("f", 8, True), Number("c", 16, True)
HALF, SINGLE, INT32 = Number("f", 2), Number("f", 4), Number("i", 4)
PYTHON_TYPES: dict[str, type] = {"b": bool, "i": int, "f": float, "c": complex}
WEAK = {bool: BOOL, int: INT, float: FLOAT, complex: COMPLEX}


def number_for(dtype: np.dtype[Any]) -> Number:
    if dtype.kind not in "biufc" or dtype.char in "gG":
        raise RefusalError(f"kernels cannot hold {dtype}, only booleans and numbers of 64 bits")
    if not dtype.isnative:
        raise RefusalError(f"the byte order of {dtype} is not this machine's")
    return Number(dtype.kind, dtype.itemsize)


class Scalar:
    __slots__ = ("axes", "natural", "text", "type")

    def __init__(
        self, type: Number, text: str, natural: bool = False, axes: frozenset[int] = frozenset()
    ) -> None:
        self.type, self.text = type, text
        self.natural = natural
        """It is an integer that cannot be negative. No access relies on that to be safe."""
        self.axes = axes
        """The axes of the launch along which it is likely to count up by one."""

    def __str__(self) -> str:
        return f"{self.type.ir} {self.text}"


class Origin(NamedTuple):
    """The allocation that an array is, or is a view of."""

    name: str
    shape: tuple[int, ...] | None = None  # That of an argument is known only at the launch.
    aligned: bool = True
    inner: int = -1  # The axis with the shortest stride.
    site: object = None  # Tells apart those that the kernel makes.


class Array(NamedTuple):
    element: Number
    origins: frozenset[Origin]
    pointer: Scalar
    shape: tuple[Value, ...]
    strides: tuple[Value, ...]  # In bytes.


def dense_strides(shape: tuple[int, ...], size: int) -> tuple[int, ...]:
    return tuple(size * prod(shape[axis + 1 :]) for axis in range(len(shape)))


class Range(NamedTuple):
    start: Value
    stop: Value
    step: Value


class Slice(NamedTuple):
    start: Value
    stop: Value
    step: Value = None


class Cursor(NamedTuple):
    """An iterator. Its positions yield the items of `source`, or themselves if that is None."""

    positions: Range
    source: Value = None


class Zip(NamedTuple):
    cursors: tuple[Value, ...]


class Method(NamedTuple):
    function: Any
    owner: Value


class Maybe(NamedTuple):
    """A variable that only some paths have set."""

    value: Value
    is_set: Value


RECORDS = (Array, Range, Slice, Cursor, Zip, Method, Maybe)
UNSET = object()


def is_tuple(value: Value) -> bool:
    return isinstance(value, tuple) and not isinstance(value, (*RECORDS, Number))


def is_constant(value: Value) -> bool:
    if isinstance(value, (Scalar, *RECORDS)):
        return False
    return not isinstance(value, tuple) or all(map(is_constant, value))


def type_of(value: Value) -> Number | None:
    if isinstance(value, Scalar):
        return value.type
    if isinstance(value, np.number | np.bool):
        return number_for(value.dtype)
    return next((number for kind, number in WEAK.items() if isinstance(value, kind)), None)


def number(value: Value, kinds: str = "biufc") -> Number:
    """The type of a value that must be a number of one of the kinds."""
    if (found := type_of(value)) is None or found.kind not in kinds:
        wanted = "a number" if "c" in kinds else "a real number" if "f" in kinds else "an integer"
        hint = ": a kernel works on one element at a time" * isinstance(value, Array)
        if isinstance(value, Array) and not value.shape:
            hint = ": index it with `[()]`"
        raise RefusalError(f"{wanted} is needed, not {describe(value)}{hint}")
    return found


def is_natural(value: Value) -> bool:
    if isinstance(value, Scalar):
        return value.natural or value.type.kind in "ub"
    return isinstance(value, int | np.integer | np.bool) and bool(value >= 0)


def axes_of(*values: Value) -> frozenset[int]:
    return frozenset().union(*(value.axes for value in values if isinstance(value, Scalar)))


def describe(value: Value) -> str:
    if isinstance(value, Array):
        return f"a {len(value.shape)}-dimensional array of {value.element}"
    if is_tuple(value):
        return f"a tuple of {len(value)}"
    if found := type_of(value):
        return "an array in another kind of memory" if found.kind == "p" else str(found)
    return "None" if value is None else f"a `{type(value).__name__}` object"
