"""Built-in functions that move whole vectors: loads, stores, copies, shuffles, `any` and `all`."""

import re
from collections.abc import Callable
from functools import reduce
from itertools import product

from lanewise.compiler.ir.types import stored_bytes, vector_of
from lanewise.compiler.library.conversions import ROUNDINGS
from lanewise.compiler.library.definition import Definition, Writer
from lanewise.compiler.library.overloads import IR_TYPES, WIDTHS, Overload, Type

_ACCESS = re.compile(r"v(load|store)(a?)(_half)?(\d*)(_rt[ezpn])?")
_UNSIGNED = {1: "uchar", 2: "ushort", 4: "uint", 8: "ulong"}


def names() -> list[str]:
    forms = ("", "_half", "a_half")
    accesses = [*product(["vload"], forms, WIDTHS), *product(["vstore"], forms, WIDTHS, ROUNDINGS)]
    return [*map("".join, accesses), *_GENERATORS]


def generate(overload: Overload) -> Definition | None:
    access = _ACCESS.fullmatch(overload.name)
    if not access and overload.name not in _GENERATORS:
        return None
    code = Writer(type.ir for type in overload.parameters)
    if access:
        return code.finish(_access(code, overload, access))
    return code.finish(_GENERATORS[overload.name](code, overload))


def _size(element: str) -> int:
    return stored_bytes(IR_TYPES[element])


def _access(code: Writer, overload: Overload, name: re.Match[str]) -> str:
    direction, aligned, is_half, width, rounding = name.groups("")
    lanes, element = int(width or 0), overload.parameters[-1].element
    stride = 4 if aligned and lanes == 3 else lanes or 1
    *_, index, pointer = code.arguments
    pointer = code.offset(pointer, IR_TYPES[element], code.binary("mul nsw", index, stride))
    place = f"{pointer}, align {_size(element)}"
    stored = vector_of(lanes, IR_TYPES[element])
    if direction == "load":
        value = code.emit(stored, f"load {stored}, {place}")
        return code.cast("fpext", value, vector_of(lanes, "float")) if is_half else value
    value = code.arguments[0]
    if is_half:
        conversion = Overload(f"convert_half{rounding}", overload.parameters[:1])
        value = code.call(stored, conversion.key, value)
    return code.emit("void", f"store {value}, {place}")


def _shuffle(code: Writer, overload: Overload) -> str:
    *sources, mask = code.arguments
    lanes, table = overload.parameters[0].lanes * len(sources), sources[0]
    if len(sources) == 2:
        order = ", ".join(f"i32 {lane}" for lane in range(lanes))
        table = code.emit(
            overload.parameters[0]._replace(lanes=lanes).ir,
            f"shufflevector {sources[0]}, {sources[1]}, <{lanes} x i32> <{order}>",
        )
    chosen = [code.extract(mask, lane) for lane in range(overload.parameters[-1].lanes)]
    return code.gather([code.extract(table, code.binary("and", i, lanes - 1)) for i in chosen])


def _any_or_all(code: Writer, overload: Overload) -> str:
    (value,) = code.arguments
    parts = [code.extract(value, lane) for lane in range(overload.parameters[0].lanes)] or [value]
    operation = "or" if overload.name == "any" else "and"
    combined = reduce(lambda left, right: code.binary(operation, left, right), parts)
    return code.cast("zext", code.compare("slt", combined, 0), "i32")


def _async_copy(code: Writer, overload: Overload) -> str:
    target, source, count, *stride, event = code.arguments
    element, lanes, _ = overload.parameters[0]
    unit = _UNSIGNED[_size(element)]
    pointers = [Type(unit, 0, type.space) for type in overload.parameters[:2]]
    copy = Overload("__group_copy", (*pointers, *[Type("ulong")] * 3))
    units = f"i64 {4 if lanes == 3 else lanes or 1}"
    code.call("void", copy.key, target, source, count, units, *stride or ["i64 1"])
    return event


_GENERATORS: dict[str, Callable[[Writer, Overload], str]] = {
    "shuffle": _shuffle,
    "shuffle2": _shuffle,
    "any": _any_or_all,
    "all": _any_or_all,
    "async_work_group_copy": _async_copy,
    "async_work_group_strided_copy": _async_copy,
    "prefetch": lambda code, overload: "void",  # A hint, which hardware prefetchers make needless.
}
