"""What `for` can loop over, and what can be unpacked."""

import numpy as np

from lanewise.compiler.frontends.python import arrays, routines
from lanewise.compiler.frontends.python.arithmetic import fold, operate
from lanewise.compiler.frontends.python.conversions import convert, index, truth
from lanewise.compiler.frontends.python.merging import choose
from lanewise.compiler.frontends.python.values import (
    INT,
    INT32,
    Array,
    Cursor,
    Range,
    RefusalError,
    Scalar,
    Value,
    Zip,
    describe,
    is_constant,
    is_natural,
    is_tuple,
    number,
)
from lanewise.compiler.frontends.python.writer import Writer


def get_item(out: Writer, owner: Value, key: Value) -> Value:
    if isinstance(owner, dict) and is_constant(key):
        return fold(out.captures.take, type(owner).__getitem__, owner, key)
    if is_tuple(owner):
        return arrays.tuple_item(out, owner, key)
    if isinstance(owner, Array | np.ndarray):
        return arrays.get_item(out, arrays.as_array(out, owner), key)
    raise RefusalError(f"{describe(owner)} cannot be indexed here")


def length(out: Writer, value: Value) -> Value:
    if isinstance(value, Array) and value.shape:
        return value.shape[0]
    if isinstance(value, Range):
        return out.inline(routines.range_length, *(index(out, each) for each in value))
    if is_tuple(value) or isinstance(value, np.ndarray | range | str):
        return fold(len, value)
    raise RefusalError(f"{describe(value)} has no length")


def make_range(out: Writer, first: Value, stop: Value = None, step: Value = 1, /) -> Value:
    start, stop = (0, first) if stop is None else (first, stop)
    if is_constant((start, stop, step)):
        return fold(range, start, stop, step)
    step = index(out, step)
    if not isinstance(step, int) or not step:
        is_usable = out.compare("ne", convert(out, step, INT), 0)
        out.check(is_usable, ValueError, "range() arg 3 must not be zero")
    # Twice as many 32-bit counters fit in a vector.
    is_narrow = step in (1, -1) and all(
        number(bound) == INT32 or (isinstance(bound, int) and bound in INT32.limits)
        for bound in (start, stop)
    )
    if is_narrow:
        return Range(convert(out, start, INT32), convert(out, stop, INT32), step)
    return Range(index(out, start), index(out, stop), step)


def iterate(out: Writer, value: Value, backwards: bool = False) -> Cursor | Zip:
    if isinstance(value, Cursor | Zip) and not backwards:
        return value
    if isinstance(value, Range | range):
        start, stop, step = value.start, value.stop, value.step
        if backwards:
            start = index(out, start)
            stop = operate(out, "-", start, step)
            start = operate(out, "+", stop, operate(out, "*", length(out, value), step))
            step = operate(out, "negative", step)
        return Cursor(
            Range(start if isinstance(start, Scalar) else convert(out, start, INT), stop, step)
        )
    if not (is_tuple(value) or isinstance(value, Array | np.ndarray)):
        raise RefusalError(f"a kernel cannot loop over {describe(value)}")
    positions = iterate(out, Range(0, length(out, value), 1), backwards)[0]
    return Cursor(positions, arrays.as_array(out, value))  # type: ignore[arg-type]


def has_next(out: Writer, cursor: Cursor | Zip) -> Scalar | bool:
    if isinstance(cursor, Zip):
        more: Value = bool(cursor.cursors)
        for each in cursor.cursors:
            more = operate(out, "&", more, has_next(out, each))
        return truth(out, more)
    (position, stop, step), source = cursor
    if is_tuple(source) and not source:
        return False
    if stop is None:
        return True
    below, above = (truth(out, operate(out, symbol, position, stop)) for symbol in "<>")
    rises = is_natural(step) or truth(out, operate(out, ">", step, 0))
    return truth(out, choose(out, rises, below, above))


def take(out: Writer, cursor: Cursor | Zip) -> tuple[Cursor | Zip, Value]:
    """The cursor that follows, and the item."""
    if isinstance(cursor, Zip):
        cursors, items = zip(*(take(out, each) for each in cursor.cursors), strict=True)
        return Zip(cursors), items
    (position, stop, step), source = cursor
    add = "add nsw" if step in (1, -1) and stop is not None else "add"
    following = out.binary(add, position, convert(out, step, position.type))
    following.natural, following.axes = position.natural and is_natural(step), position.axes
    item = convert(out, position, INT)
    if isinstance(step, int) and isinstance(stop, int) and step < 0 and stop >= -1:
        item = Scalar(INT, item.text, True, item.axes)
    if source is not None:
        item = get_item(out, source, Scalar(INT, item.text, True))
    return Cursor(Range(following, stop, step), source), item


def unpack(out: Writer, value: Value, count: int | None = None) -> tuple[Value, ...]:
    """The items, which without a `count` must be of a constant number."""
    if isinstance(value, Array | np.ndarray):
        size = length(out, value)
        count = size if count is None and is_constant(size) else count
        if count is not None:
            arrays.require_length(out, size, count)
            return tuple(get_item(out, value, position) for position in range(count))
    if not is_tuple(value) and not (isinstance(value, range) and len(value[:1025]) <= 1024):
        raise RefusalError(f"{describe(value)} cannot be unpacked here")
    if count not in (None, len(value)):
        raise RefusalError(f"{len(value)} values cannot be unpacked into {count} variables")
    return tuple(value)
