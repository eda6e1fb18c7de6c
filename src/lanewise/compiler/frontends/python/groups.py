"""The code behind `language`: ids, barriers, atomics and what groups compute together."""

from collections.abc import Callable
from functools import partial

from lanewise.compiler.frontends.python import arrays, language
from lanewise.compiler.frontends.python.conversions import convert, index
from lanewise.compiler.frontends.python.interface import DIMENSIONS
from lanewise.compiler.frontends.python.values import (
    BOOL,
    HALF,
    INT,
    INT32,
    SINGLE,
    Array,
    Number,
    RefusalError,
    Scalar,
    Value,
    describe,
    number,
)
from lanewise.compiler.frontends.python.writer import VOID, Writer
from lanewise.compiler.program import LOCAL, PRIVATE

_UINT = Number("u", 4)
_QUERIES = ["global_id", "global_size", "local_id", "local_size", "group_id", "num_groups"]
_SUB_GROUP_QUERIES = {
    language.sub_group_id: "get_sub_group_id",
    language.sub_group_lane: "get_sub_group_local_id",
    language.sub_group_size: "get_sub_group_size",
}
_ATOMICS = {  # LLVM's operation for signed, unsigned and real numbers.
    language.atomic_add: ("add", "add", "fadd"),
    language.atomic_sub: ("sub", "sub", "fsub"),
    language.atomic_min: ("min", "umin", "fmin"),
    language.atomic_max: ("max", "umax", "fmax"),
    language.atomic_and: ("and", "and", ""),
    language.atomic_or: ("or", "or", ""),
    language.atomic_xor: ("xor", "xor", ""),
}
_COLLECTIVES = {"sum": "reduce_add", "min": "reduce_min", "max": "reduce_max"}
_COLLECTIVES |= {"cumsum": "scan_inclusive_add"}


def _query(name: str, out: Writer, axis: Value) -> Scalar:
    """It is defined last, once it is known which dimension serves the axis."""
    axis = index(out, axis)
    if not isinstance(axis, int):
        raise RefusalError(f"the axis of `{name}` must be constant")
    if not -out.axes <= axis < out.axes:
        raise RefusalError(f"there is no axis {axis} in a launch of {out.axes} dimensions")
    if out.axes > DIMENSIONS and not name.startswith("global"):
        raise RefusalError(f"`{name}` needs a launch of at most {DIMENSIONS} dimensions")
    axis %= out.axes
    axes = frozenset([axis] if name in ("global_id", "local_id") else [])
    return out.ids.setdefault((name, axis), Scalar(INT, f"%{name}.{axis}", True, axes))


def _global_ids(out: Writer) -> tuple[Scalar, ...]:
    return tuple(_query("global_id", out, axis) for axis in range(out.axes))


def define_ids(out: Writer, order: list[int]) -> list[str]:
    """Write the prologue for these axes, fastest first. Returns the sizes that it needs passed."""
    shared = order[DIMENSIONS - 1 :] if len(order) > DIMENSIONS else []
    out.block = prologue = out.new_block()
    out.blocks.pop()
    found = {}
    if shared:
        rest = _primitive(out, "global_id", DIMENSIONS - 1)
        for axis in shared:
            found["global_size", axis] = size = Scalar(INT, f"%size{axis}")
            found["global_id", axis] = out.binary("urem", rest, size)
            rest = out.binary("udiv", rest, size)
    for (name, axis), id in out.ids.items():
        value = found.get((name, axis)) or _primitive(out, name, order.index(axis))
        out.do(f"{id.text} = add {value}, 0")
    out.prologue += prologue.lines
    return [f"%size{axis}" for axis in shared]


def _primitive(out: Writer, name: str, dimension: int) -> Scalar:
    return out.built_in(f"get_{name}", INT, Scalar(_UINT, str(dimension)))


def _sub_group_query(name: str, out: Writer) -> Scalar:
    out.shows_order = True
    return convert(out, out.built_in(name, _UINT), INT)


def _barrier(out: Writer) -> None:
    out.built_in("barrier", VOID, Scalar(_UINT, "3"))


def _atomic_place(out: Writer, array: Value, key: Value) -> Array:
    array = arrays.as_array(out, array)
    if not isinstance(array, Array) or array.element.kind not in "iuf" or array.element.size < 4:
        raise RefusalError(
            f"atomics need an array of 32-bit or 64-bit reals, not {describe(array)}"
        )
    if arrays.alignment(array) == 1 or array.pointer.type.size == PRIVATE:
        raise RefusalError("atomics cannot work on a private array, nor on one that is not aligned")
    arrays.note_use(out, array, reads=True, writes=True)
    if (place := arrays.view(out, array, key)).shape:
        raise RefusalError("an atomic function needs an index for every axis")
    return place


def _atomic(names: tuple[str, ...], out: Writer, array: Value, index: Value, value: Value) -> Value:
    place = _atomic_place(out, array, index)
    type = place.element
    if not (name := names["iuf".index(type.kind)]):
        raise RefusalError(f"there are no bitwise operations on {type}")
    operands = f"{place.pointer}, {convert(out, value, type)}"
    return out.emit(type, f"atomicrmw {name} {operands} monotonic, align {type.size}")


def _bits(out: Writer, value: Value, type: Number) -> Scalar:
    return out.cast("bitcast", convert(out, value, type), Number("u", type.size))


def _exchange(out: Writer, array: Value, index: Value, value: Value) -> Value:
    """Exchanges order other accesses too, since locks are built from them."""
    place = _atomic_place(out, array, index)
    new = _bits(out, value, place.element)
    old = out.emit(
        new.type, f"atomicrmw xchg {place.pointer}, {new} seq_cst, align {new.type.size}"
    )
    return out.cast("bitcast", old, place.element)


def _swap(out: Writer, array: Value, index: Value, expected: Value, value: Value) -> Value:
    place = _atomic_place(out, array, index)
    wanted, new = (_bits(out, each, place.element) for each in (expected, value))
    operands = f"{place.pointer}, {wanted}, {new} seq_cst seq_cst, align {new.type.size}"
    pair = out.emit(new.type, f"cmpxchg {operands}").text
    old = out.emit(new.type, f"extractvalue {{ {new.type.ir}, i1 }} {pair}, 0")
    return out.cast("bitcast", old, place.element)


def _collective(name: str, out: Writer, value: Value, *others: Scalar) -> Value:
    out.shows_order = True
    type = number(value, "biuf")
    carried = INT if type.kind == "b" else SINGLE if type == HALF else type
    result = out.built_in(name, carried, convert(out, value, carried), *others)
    return result if type.kind == "b" and not others else convert(out, result, type)


def _reduce(name: str, out: Writer, value: Value) -> Value:
    return _collective(name, out, value)


def _vote(name: str, out: Writer, condition: Value) -> Value:
    flag = convert(out, convert(out, condition, BOOL), INT32)
    return convert(out, _collective(name, out, flag), BOOL)


def _broadcast(out: Writer, value: Value, item: Value) -> Value:
    position = Scalar(Number("u", 8), convert(out, index(out, item), INT).text)
    return _collective("work_group_broadcast", out, value, position)


def _shuffle(out: Writer, value: Value, lane: Value) -> Value:
    position = out.cast("trunc", convert(out, index(out, lane), INT), _UINT)
    return _collective("sub_group_shuffle", out, value, position)


HANDLERS: dict[object, Callable[..., Value]] = {
    **{getattr(language, name): partial(_query, name) for name in _QUERIES},
    **{each: partial(_sub_group_query, name) for each, name in _SUB_GROUP_QUERIES.items()},
    **{each: partial(_atomic, names) for each, names in _ATOMICS.items()},
    language.global_ids: _global_ids,
    language.barrier: _barrier,
    language.local_array: lambda out, shape, dtype: arrays.allocate(out, LOCAL, shape, dtype),
    language.private_array: lambda out, shape, dtype: arrays.allocate(out, PRIVATE, shape, dtype),
    language.atomic_exchange: _exchange,
    language.atomic_compare_exchange: _swap,
    language.group_broadcast: _broadcast,
    language.sub_group_shuffle: _shuffle,
}
for _scope, _prefix in (("group", "work_group"), ("sub_group", "sub_group")):
    for _ours, _theirs in _COLLECTIVES.items():
        HANDLERS[getattr(language, f"{_scope}_{_ours}")] = partial(_reduce, f"{_prefix}_{_theirs}")
    for _ours in ("any", "all"):
        HANDLERS[getattr(language, f"{_scope}_{_ours}")] = partial(_vote, f"{_prefix}_{_ours}")
