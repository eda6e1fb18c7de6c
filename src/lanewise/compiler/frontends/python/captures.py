"""The values that a kernel takes from outside itself, which its code treats as constants."""

import sys
from collections.abc import Callable, Hashable, MutableSequence
from functools import partial
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from lanewise.compiler.frontends.python.values import RefusalError, Value

MOST_TABLE_BYTES = 64 << 10

_STEADY_PACKAGES = ("builtins", "cmath", "lanewise", "math", "numpy")
_MUTABLE = object()
_BY_VALUE = int, str, bytes, range, frozenset, np.dtype

GONE = LookupError, AttributeError, TypeError, ValueError
"""What `Capture.read` raises once its value has been deleted."""


class Capture(NamedTuple):
    read: Callable[[], object]
    value: object  # While `read` returns this very object, nothing has changed.
    fingerprint: object

    def is_current(self) -> bool:
        try:
            return (now := self.read()) is self.value or _fingerprint(now) == self.fingerprint
        except GONE:
            return False


class Captures:
    def __init__(self) -> None:
        self.found: dict[Hashable, Capture] = {}

    def take(self, get: Callable[[Any, Any], object], owner: object, key: Hashable) -> Value:
        """`get(owner, key)`, noted so that a launch can tell if it has changed since."""
        value = get(owner, key)
        frozen = _frozen(value)
        if not (_is_steady(owner) or value is sys.modules["lanewise"]):
            same = _MUTABLE if _is_mutable(value) else value
            self.found[id(owner), key] = Capture(
                partial(get, owner, key), same, _fingerprint(value)
            )
        return frozen


def _is_steady(owner: object) -> bool:
    if isinstance(owner, ModuleType):
        return owner.__name__.partition(".")[0] in _STEADY_PACKAGES
    steady = tuple, int, float, complex, range, np.generic, np.ndarray, np.dtype, np.iinfo, np.finfo
    return isinstance(owner, steady)


def _is_mutable(value: object) -> bool:
    if isinstance(value, tuple):
        return any(map(_is_mutable, value))
    return isinstance(value, MutableSequence | set | np.ndarray)


def _frozen(value: object) -> Value:
    if isinstance(value, np.ndarray) and value.nbytes > MOST_TABLE_BYTES:
        raise RefusalError(
            f"an array from outside the kernel may have {MOST_TABLE_BYTES:,} bytes, and this has "
            f"{value.nbytes:,}: pass it as an argument"
        )
    if type(value) is tuple or isinstance(value, MutableSequence):
        return tuple(map(_frozen, value))
    return frozenset(value) if isinstance(value, set) else value


def _fingerprint(value: object) -> object:
    if isinstance(value, MutableSequence | set | tuple):
        return type(value), [*map(_fingerprint, value)]
    if isinstance(value, np.ndarray | np.generic):
        return type(value), value.dtype, value.shape, value.tobytes()
    if isinstance(value, float | complex):
        return type(value), repr(value)
    # An equal object will not do, as its attributes and items were taken from this one.
    return type(value) if isinstance(value, _BY_VALUE) else id(value), value
