"""Making arrays, viewing them, and reaching their elements."""

from math import prod
from typing import Any

import numpy as np

from lanewise.compiler.frontends.python import routines
from lanewise.compiler.frontends.python.arithmetic import fold, operate
from lanewise.compiler.frontends.python.conversions import convert, index, literal, scalar
from lanewise.compiler.frontends.python.interface import Site
from lanewise.compiler.frontends.python.merging import choose
from lanewise.compiler.frontends.python.values import (
    INT,
    Array,
    Number,
    Origin,
    RefusalError,
    Scalar,
    Slice,
    Value,
    axes_of,
    dense_strides,
    describe,
    is_constant,
    is_natural,
    is_tuple,
    number,
    number_for,
    type_of,
)
from lanewise.compiler.frontends.python.writer import VOID, Writer
from lanewise.compiler.frontends.text import quote
from lanewise.compiler.program import CONSTANT, LOCAL

MOST_BYTES = 1 << 30  # Of an array that a kernel makes.

_BYTE = Number("u", 1)
_WHOLE = Slice(None, None)


def _dense(out: Writer, element: Number, origin: Origin, pointer: Scalar) -> Array:
    assert origin.shape is not None
    strides = dense_strides(origin.shape, element.size)
    out.wholes[origin] = Array(element, frozenset([origin]), pointer, origin.shape, strides)
    return out.wholes[origin]


def allocate(out: Writer, space: int, shape: Value, dtype: Value) -> Array:
    """A local array, or a private one that is cleared."""
    if not is_constant((shape, dtype)):
        hint = ", or else the array is an argument made by `local_array`" * (space == LOCAL)
        raise RefusalError(f"the shape of a new array must be constant{hint}")
    shape, element = fold(np.broadcast_shapes, shape), number_for(fold(np.dtype, dtype))
    if (size := prod(shape) * element.size) > MOST_BYTES:
        raise RefusalError(f"an array of {size:,} bytes is too large: pass it as an argument")
    out.bytes_in[space] += size
    pointer = Scalar(Number("p", space), out.name())
    storage = f"[{size // element.part.size} x {element.part.stored}]"
    if space == LOCAL:
        pointer.text = f"@local.{pointer.text[1:]}"
        out.globals[f"{pointer.text} = internal addrspace(3) global {storage} undef, align 16"] = (
            None
        )
    else:
        out.prologue.append(f"{pointer.text} = alloca {storage}, align {element.size}")
        fill = pointer, literal(0, _BYTE), literal(size, INT), scalar(False)
        out.call("@llvm.memset.p0.i64", VOID, *fill)
    name = "a local array" if space == LOCAL else "a private array"
    return _dense(out, element, Origin(name, shape, site=out.site), pointer)


def as_array(out: Writer, value: Value, weak: bool = False) -> Value:
    """A NumPy array from outside the kernel becomes a table in its code."""
    if not isinstance(value, np.ndarray):
        return value
    element, data = number_for(value.dtype)._replace(weak=weak), value.tobytes()
    origin = Origin("a constant array", value.shape, site=(element, data))
    if origin in out.wholes:
        return out.wholes[origin]
    pointer = Scalar(Number("p", CONSTANT), f"@table.{out.name()[1:]}")
    contents = f"[{len(data)} x i8] c{quote(data)}, align 16"
    out.globals[f"{pointer.text} = internal unnamed_addr addrspace(2) constant {contents}"] = None
    return _dense(out, element, origin, pointer)


def checked_index(
    out: Writer, position: Value, length: Value, what: str, array: Array | None = None
) -> Scalar:
    """The position counted from the start. `what` is the message, with a place for each."""
    if isinstance(position, Scalar) and position.type == Number("u", 8):
        position = Scalar(INT, position.text, True)  # Too large a one fails the check all the same.
    place, limit = convert(out, index(out, position), INT), convert(out, length, INT)
    counts_back = not is_natural(place)
    if counts_back:
        place = out.select(out.compare("slt", place, 0), out.binary("add", place, limit), place)

    def error(found: int, size: int) -> IndexError:
        return IndexError(what.format(found - size if counts_back and found < 0 else found, size))

    if out.checked:
        origins = tuple(sorted(array.origins, key=lambda origin: origin.name)) if array else ()
        is_view = array is not None and not _is_whole(out, array)
        out.check_below(place, limit, Site(error, True, origins, is_view))
    return place


def _is_whole(out: Writer, array: Array) -> bool:
    return any(out.wholes[origin] is array for origin in array.origins)


def _keys(array: Array, key: Value) -> list[Value]:
    """One for each axis."""
    keys = [*key] if is_tuple(key) else [key]
    keys = [Slice(k.start, k.stop, k.step) if isinstance(k, slice) else k for k in keys]
    gap = next((position for position, each in enumerate(keys) if each is ...), len(keys))
    given = len(keys) - (gap < len(keys))
    if given > len(array.shape):
        raise RefusalError(f"{given} indices are too many for {describe(array)}")
    keys[gap : gap + 1] = [_WHOLE] * (len(array.shape) - given)
    for each in keys:
        if not isinstance(each, Slice) and not ((type := type_of(each)) and type.is_integer):
            raise RefusalError(f"an index must be an integer or a slice, not {describe(each)}")
    return keys


def view(out: Writer, array: Array, key: Value) -> Array:
    """`array[key]`, even if that is one element."""
    keys, moves, shape, strides = _keys(array, key), [], [], []
    for axis, (each, length, stride) in enumerate(zip(keys, *array[-2:], strict=True)):
        if isinstance(each, Slice):
            start, count, step = _slice(out, each, length)
            shape.append(count)
            strides.append(stride if step == 1 else operate(out, "*", stride, step))
            moves.append((convert(out, start, INT), stride))
        else:
            message = f"index {{}} is out of bounds for axis {axis} with size {{}}"
            moves.append((checked_index(out, each, length, message, array), stride))
    pointer, size = array.pointer, array.element.size
    # The contiguous axis comes last, so that the vectoriser finds an index that counts elements.
    for position, stride in sorted(moves, key=lambda move: move[1] == size):
        unit = stride if isinstance(stride, int) and stride > 0 else alignment(array)
        if unit is not stride:
            units = out.binary("ashr", convert(out, stride, INT), unit.bit_length() - 1)
            position = out.binary("mul", position, units)
        pointer = out.emit(pointer.type, f"getelementptr [{unit} x i8], {pointer}, {position}")
    if not shape:
        _vote(out, array, keys)
    return Array(array.element, array.origins, pointer, tuple(shape), tuple(strides))


def _slice(out: Writer, key: Slice, length: Value) -> tuple[Value, Value, Value]:
    """Its start, length and step."""
    step = 1 if key.step is None else index(out, key.step)
    if not isinstance(step, int) or not step:
        raise RefusalError("the step of a slice must be constant, and not zero")
    if key.start is None and key.stop is None and step == 1:
        return 0, length, 1
    ends = (0, length) if step > 0 else (operate(out, "-", length, 1), -1)
    start, stop = (
        end if bound is None else out.inline(routines.slice_bound, index(out, bound), length, step)
        for bound, end in zip(key[:2], ends, strict=True)
    )
    return start, out.inline(routines.range_length, start, stop, step), step


def _vote(out: Writer, array: Array, keys: list[Value]) -> None:
    """For the axis of the launch that moves this access along the shortest stride."""
    inner = [axis for axis, stride in enumerate(array.strides) if stride == array.element.size]
    if not inner and _is_whole(out, array):
        inner = [origin.inner for origin in array.origins]
    if inner and keys:
        outwards = keys if inner[0] == 0 else keys[inner[0] :: -1]
        if len(axes := next(filter(None, map(axes_of, outwards)), frozenset[int]())) == 1:
            out.lane_votes.update(axes)


def alignment(array: Array) -> int:
    return array.element.part.size if all(origin.aligned for origin in array.origins) else 1


def note_use(out: Writer, array: Array, *, reads: bool, writes: bool) -> None:
    if writes and array.pointer.type.size == CONSTANT:
        raise RefusalError("an array from outside the kernel is constant: pass it as an argument")
    names = {origin.name for origin in array.origins}
    out.read |= names if reads else set()
    out.written |= names if writes else set()


def get_item(out: Writer, array: Array, key: Value) -> Value:
    place = view(out, array, key)
    if place.shape:
        return place
    note_use(out, array, reads=True, writes=False)
    type = array.element
    operands = f"{type.stored}, {place.pointer}, align {alignment(array)}"
    if type.kind == "b":
        return convert(out, out.emit(_BYTE, f"load {operands}"), type)
    return out.emit(type, f"load {operands}")


def set_item(out: Writer, array: Array, key: Value, value: Value) -> None:
    place = view(out, array, key)
    note_use(out, array, reads=False, writes=True)
    if len(place.shape) == 1 and is_tuple(value):
        require_length(out, place.shape[0], len(value))
        for position, item in enumerate(value):
            set_item(out, place, position, item)
    elif place.shape:
        number(value)
        out.inline(routines.fill, place, value)
    else:
        stored = convert(out, value, array.element)
        stored = convert(out, stored, _BYTE) if stored.type.kind == "b" else stored
        out.do(f"store {stored}, {place.pointer}, align {alignment(array)}")
        ids = {id: axis for (name, axis), id in out.ids.items() if name == "global_id"}
        axes = tuple(ids[each] for each in _keys(array, key) if each in ids)
        if len(set(axes)) == len(array.shape) and _is_whole(out, array):
            out.filled |= {(origin.name, axes) for origin in array.origins}


def require_length(out: Writer, length: Value, wanted: int) -> None:
    message = f"the array does not have the {wanted} elements of the tuple"
    if is_constant(length) and length != wanted:
        raise RefusalError(message)
    if not is_constant(length):
        out.check(operate(out, "==", length, wanted), ValueError, message)


def tuple_item(out: Writer, items: tuple[Any, ...], key: Value) -> Value:
    if isinstance(key, Slice) and is_constant(tuple(key)):
        key = slice(*key)
    if is_constant(key):
        return fold(items.__getitem__, key)
    if not items:
        raise RefusalError("the tuple is empty")
    types = {type_of(item) for item in items}
    if len(items) > 4 and len(types) == 1 and is_constant(items) and (type := types.pop()):
        table = as_array(out, fold(np.array, items, type.dtype), type.weak)
        return get_item(out, table, index(out, key))
    position = checked_index(out, key, len(items), "index {} is out of range for a tuple of {}")
    chosen = items[0]
    for place, item in enumerate(items[1:], 1):
        chosen = choose(out, out.compare("eq", position, place), item, chosen)
    return chosen
