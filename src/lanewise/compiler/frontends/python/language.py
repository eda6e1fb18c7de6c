"""The functions that only kernels call.

The compiler knows each by its identity, and never runs it. Their bodies serve the interpreter,
which supplies the work-item that is running.
"""

from contextvars import ContextVar
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import DTypeLike

Shape = int | tuple[int, ...]


class WorkItem(Protocol):
    def query(self, name: str) -> Any: ...

    def meet(self, scope: str, name: str, value: Any = None) -> tuple[list[Any], int]:
        """Wait for the rest of the group or sub-group. Get their values, and one's own place."""

    def shared(self, shape: Shape, dtype: DTypeLike) -> Any: ...


running: ContextVar[WorkItem | None] = ContextVar("work-item", default=None)


class LocalMemory(NamedTuple):
    """An argument that gives each group an array of its own."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]


def _item() -> WorkItem:
    if (item := running.get()) is None:
        raise RuntimeError("this function works only in a kernel, launched as `kernel[shape](...)`")
    return item


def global_id(axis: int) -> int:
    """This work-item's position along an axis of the launch."""
    return int(_item().query("global_id")[axis])


def global_ids() -> tuple[int, ...]:
    """Its position along every axis, which can serve as an index."""
    return tuple(_item().query("global_id"))


def global_size(axis: int) -> int:
    return int(_item().query("global_size")[axis])


def local_id(axis: int) -> int:
    """Its position within its group."""
    return int(_item().query("local_id")[axis])


def local_size(axis: int) -> int:
    """The size of its group, which is less for the last if the local shape does not divide."""
    return int(_item().query("local_size")[axis])


def group_id(axis: int) -> int:
    return int(_item().query("group_id")[axis])


def num_groups(axis: int) -> int:
    return int(_item().query("num_groups")[axis])


def sub_group_id() -> int:
    """A sub-group is a run of a group's work-items, counted with the last axis fastest."""
    return int(_item().query("sub_group_id"))


def sub_group_lane() -> int:
    return int(_item().query("sub_group_lane"))


def sub_group_size() -> int:
    return int(_item().query("sub_group_size"))


def local_array(shape: Shape, dtype: DTypeLike) -> Any:
    """An array that a group shares, whose first contents are undefined.

    In a kernel, the shape is constant. Called outside one, it makes an argument of any shape.
    """
    if item := running.get():
        return item.shared(shape, dtype)
    return LocalMemory(np.broadcast_shapes(shape), np.dtype(dtype))


def private_array(shape: Shape, dtype: DTypeLike) -> Any:
    """An array of zeros for this work-item alone. The shape is constant."""
    return np.zeros(shape, dtype)


def barrier() -> None:
    """Wait for the whole group, and see what it has stored."""
    _item().meet("group", "barrier")


def rsqrt(x: Any) -> Any:
    return 1 / np.sqrt(x)


def fma(a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, rounded once. The interpreter rounds it to long double first."""
    return np.result_type(a, b, c, 0.0).type(np.longdouble(a) * b + c)


def _update(array: Any, index: Any, ufunc: np.ufunc, value: Any) -> Any:
    old = array[index]
    array[index] = ufunc(old, array.dtype.type(value))
    return old


def atomic_add(array: Any, index: Any, value: Any) -> Any:
    """Like every atomic function, it returns what `array[index]` held before."""
    return _update(array, index, np.add, value)


def atomic_sub(array: Any, index: Any, value: Any) -> Any:
    return _update(array, index, np.subtract, value)


def atomic_min(array: Any, index: Any, value: Any) -> Any:
    return _update(array, index, np.fmin, value)


def atomic_max(array: Any, index: Any, value: Any) -> Any:
    return _update(array, index, np.fmax, value)


def atomic_and(array: Any, index: Any, value: Any) -> Any:
    return _update(array, index, np.bitwise_and, value)


def atomic_or(array: Any, index: Any, value: Any) -> Any:
    return _update(array, index, np.bitwise_or, value)


def atomic_xor(array: Any, index: Any, value: Any) -> Any:
    return _update(array, index, np.bitwise_xor, value)


def atomic_exchange(array: Any, index: Any, value: Any) -> Any:
    old, array[index] = array[index], value
    return old


def atomic_compare_exchange(array: Any, index: Any, expected: Any, value: Any) -> Any:
    """Store `value` if the element has the bits of `expected`."""
    if (old := array[index]).tobytes() == array.dtype.type(expected).tobytes():
        array[index] = value
    return old


def _running_totals(scope: str, ufunc: np.ufunc, value: Any) -> tuple[list[Any], int]:
    value = int(value) if isinstance(value, bool | np.bool) else value
    values, place = _item().meet(scope, ufunc.__name__, value)
    totals = ufunc.accumulate(values, dtype=np.result_type(*values))
    return [*totals] if isinstance(value, np.generic) else totals.tolist(), place


def group_sum(value: Any) -> Any:
    """Every work-item of the group must make the call, as for all functions named `group_...`."""
    return _running_totals("group", np.add, value)[0][-1]


def group_min(value: Any) -> Any:
    return _running_totals("group", np.fmin, value)[0][-1]


def group_max(value: Any) -> Any:
    return _running_totals("group", np.fmax, value)[0][-1]


def group_cumsum(value: Any) -> Any:
    """The sum up to and including this work-item, counting with the last axis fastest."""
    totals, place = _running_totals("group", np.add, value)
    return totals[place]


def group_any(condition: Any) -> bool:
    return any(_item().meet("group", "any", condition)[0])


def group_all(condition: Any) -> bool:
    return all(_item().meet("group", "all", condition)[0])


def group_broadcast(value: Any, item: int) -> Any:
    """The value of the group's work-item of that number."""
    return _item().meet("group", "broadcast", value)[0][item]


def sub_group_sum(value: Any) -> Any:
    return _running_totals("sub_group", np.add, value)[0][-1]


def sub_group_min(value: Any) -> Any:
    return _running_totals("sub_group", np.fmin, value)[0][-1]


def sub_group_max(value: Any) -> Any:
    return _running_totals("sub_group", np.fmax, value)[0][-1]


def sub_group_cumsum(value: Any) -> Any:
    totals, place = _running_totals("sub_group", np.add, value)
    return totals[place]


def sub_group_any(condition: Any) -> bool:
    return any(_item().meet("sub_group", "any", condition)[0])


def sub_group_all(condition: Any) -> bool:
    return all(_item().meet("sub_group", "all", condition)[0])


def sub_group_shuffle(value: Any, lane: int) -> Any:
    """The value of another lane of the sub-group. A lane that does not exist yields some value."""
    values, _ = _item().meet("sub_group", "shuffle", value)
    return values[lane % len(values)]
