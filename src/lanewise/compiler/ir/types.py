"""Types are LLVM's own spellings, such as `i32` or `<4 x float>`. Targets are 64-bit."""

import re
from functools import cache

from lanewise.rounding import round_up

FLOAT_BITS = {"half": 16, "float": 32, "double": 64}
REALS = {bits: type_ for type_, bits in FLOAT_BITS.items()}
C_INTEGERS = {"i8": "char", "i16": "short", "i32": "int", "i64": "long"}

_NESTING = re.compile(r'"[^"]*"|[<\[{(]|[>\]})]|, ')
_NESTED = re.compile(r'[<\[{("]').search


def split_list(text: str) -> list[str]:
    """Split at the commas that are outside brackets and quotes."""
    if not _NESTED(text):
        return text.split(", ") if text else []
    items, depth, start = [], 0, 0
    for token in _NESTING.finditer(text):
        mark = token[0]
        if mark in "<[{(":
            depth += 1
        elif mark in ">]})":
            depth -= 1
        elif mark == ", " and not depth:
            items.append(text[start : token.start()])
            start = token.end()
    return [*items, text[start:]]


def is_integer(type_: str) -> bool:
    return type_[0] == "i"


def is_vector(type_: str) -> bool:
    return type_[0] == "<" and type_[1] != "{"


def is_scalar(type_: str) -> bool:
    return type_[0] not in "<[{"


def vector_of(lanes: int, element: str) -> str:
    """With no lanes, the element itself."""
    return f"<{lanes} x {element}>" if lanes else element


def vector_shape(type_: str) -> tuple[int, str]:
    """The number of lanes, which is 0 for a scalar, and the element's type."""
    return sequence(type_) if is_vector(type_) else (0, type_)


def pointer_ir(space: int) -> str:
    return f"ptr addrspace({space})" if space else "ptr"


def c_name(scalar: str, is_signed: bool) -> str:
    """What OpenCL C calls it."""
    return "u" * (not is_signed) + C_INTEGERS[scalar] if scalar in C_INTEGERS else scalar


@cache
def members(type_: str) -> tuple[str, ...]:
    """The types directly inside a vector, array or structure."""
    if type_[0] == "{" or type_[1] == "{":
        inside = type_[2:-2] if type_[0] == "<" else type_[1:-1]
        return tuple(split_list(inside.strip()))
    count, element = sequence(type_)
    return (element,) * count


@cache
def sequence(type_: str) -> tuple[int, str]:
    """The length and element type of a vector or array."""
    count, _, element = type_[1:-1].partition(" x ")
    return int(count), element


@cache
def bit_width(type_: str) -> int:
    """Of a scalar or vector."""
    if is_vector(type_):
        count, element = sequence(type_)
        return count * bit_width(element)
    return int(type_[1:]) if is_integer(type_) else FLOAT_BITS.get(type_, 64)


def stored_bytes(type_: str) -> int:
    """What a load or store of a scalar or vector touches: no padding."""
    return (bit_width(type_) + 7) // 8


@cache
def layout(type_: str) -> tuple[int, int]:
    """Size, padding included, and alignment."""
    if is_scalar(type_) or is_vector(type_):
        size = 1 << (stored_bytes(type_) - 1).bit_length()
        return size, size
    if type_[0] == "[":
        count, element = sequence(type_)
        size, alignment = layout(element)
        return count * size, alignment
    packed = type_[0] == "<"
    alignment = 1 if packed else max((layout(field)[1] for field in members(type_)), default=1)
    return round_up(field_offsets(type_)[-1], alignment), alignment


@cache
def field_offsets(type_: str) -> tuple[int, ...]:
    """Where each member starts, and then where the last one ends."""
    offsets, end = [], 0
    for field in members(type_):
        size, alignment = layout(field)
        offsets.append(end if type_[0] == "<" else round_up(end, alignment))
        end = offsets[-1] + size
    return (*offsets, end)


def signed(number: int, bits: int) -> int:
    """`number` wrapped into a two's-complement integer."""
    half = 1 << (bits - 1)
    return (number + half) % (2 * half) - half
