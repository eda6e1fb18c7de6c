"""Reads constants, and fits them to the types that instructions and variables expect."""

import math
import re
import struct
from decimal import Decimal
from typing import NamedTuple

from lanewise.compiler.frontends.hsail.model import B8, NONE, TYPES, Dialect, InvalidError, Type
from lanewise.compiler.frontends.hsail.tokens import Tokens

_RAW_REAL = re.compile(r"0(?:[hH][0-9a-fA-F]{4}|[fF][0-9a-fA-F]{8}|[dD][0-9a-fA-F]{16})")
_REAL = re.compile(
    r"((?:\d+\.\d*|\.\d+)(?:e[-+]?\d+)?|\d+e[-+]?\d+|0x(?:[\da-f]+(?:\.[\da-f]*)?|\.[\da-f]+)"
    r"p[-+]?\d+)([hfd]?)"
)
_FORMATS = {2: "<e", 4: "<f", 8: "<d"}
_SIZES = {"h": 2, "f": 4, "d": 8, "": 8}
ALIGNMENTS = tuple(1 << shift for shift in range(9))


class Constant(NamedTuple):
    type: Type  # NONE for a plain integer, whose data is 64 bits.
    data: bytes
    is_array: bool = False  # An aggregate is an array of b8.

    def __str__(self) -> str:
        if self.is_array:
            return "an aggregate" if self.type is B8 else f"an array of {self.type.name}"
        return "an integer" if self.type is NONE else f"a constant of type {self.type.name}"


def starts_constant(token: str) -> bool:
    return token[:1] in tuple("+-.0123456789") or token.removeprefix("_") in TYPES


def read(tokens: Tokens, dialect: Dialect) -> Constant:
    """Any constant but an aggregate."""
    name = tokens.next if dialect == Dialect.FINAL else tokens.next.removeprefix("_")
    if (type := TYPES.get(name)) is None:
        return _literal(tokens)
    tokens.take()
    if type.kind == "b":
        raise InvalidError("a constant cannot have a bit type")
    if not tokens.accept("["):
        return _typed(tokens, type, dialect)
    tokens.expect("]")
    tokens.expect("(")

    def element() -> bytes:
        if tokens.next.removeprefix("_") not in TYPES:
            return fit(_literal(tokens), type, dialect)
        tokens.expect(type.name, "_" + type.name)
        return _typed(tokens, type, dialect).data

    return Constant(type, b"".join(tokens.listed(element, ")")), is_array=True)


def read_aggregate(tokens: Tokens, dialect: Dialect) -> Constant:
    data = bytearray()

    def member() -> None:
        if tokens.accept("align"):
            data.extend(bytes(-len(data) % read_alignment(tokens)))
        elif tokens.next in TYPES:
            data.extend(read(tokens, dialect).data)
        else:
            raise tokens.unexpected("a typed constant")

    tokens.expect("{")
    tokens.listed(member, "}")
    if not data:
        raise InvalidError("an aggregate needs more than alignments")
    return Constant(B8, bytes(data), is_array=True)


def read_alignment(tokens: Tokens, in_brackets: bool = True) -> int:
    if in_brackets:
        tokens.expect("(")
    if (alignment := tokens.integer()) not in ALIGNMENTS:
        raise InvalidError("an alignment is a power of two up to 256")
    if in_brackets:
        tokens.expect(")")
    return alignment


def skip_properties(tokens: Tokens, closing: str) -> None:
    """Those of an image or a sampler, which no kernel here can use."""
    tokens.listed(lambda: (tokens.take(), tokens.expect("="), tokens.take()), closing)


def _typed(tokens: Tokens, type: Type, dialect: Dialect) -> Constant:
    tokens.expect("(")
    if type.name.startswith("sig"):
        if tokens.integer():
            raise InvalidError("a constant signal handle must be 0")
        tokens.expect(")")
    elif type.kind == "opaque":
        skip_properties(tokens, ")")
    else:
        elements = tokens.listed(lambda: fit(_literal(tokens), type.element, dialect), ")")
        if len(elements) != (type.lanes or 1):
            raise InvalidError(f"{type.name} has {type.lanes or 1} elements, not {len(elements)}")
        return Constant(type, b"".join(reversed(elements)))
    return Constant(type, bytes(type.size))


def _literal(tokens: Tokens) -> Constant:
    is_negative = tokens.accept("+", "-") == "-"
    if tokens.is_integer():
        number = tokens.integer()
        return Constant(NONE, ((-number if is_negative else number) % 2**64).to_bytes(8, "little"))
    if _RAW_REAL.fullmatch(tokens.next):
        data = bytes.fromhex(tokens.take()[2:])[::-1]
    elif found := _REAL.fullmatch(tokens.next.lower()):
        tokens.take()
        data = _real(found[1], _SIZES[found[2]])
    else:
        raise tokens.unexpected("a constant")
    data = data[:-1] + bytes([data[-1] ^ 0x80 * is_negative])
    return Constant(TYPES[f"f{8 * len(data)}"], data)


def _real(text: str, size: int) -> bytes:
    is_hexadecimal = text.startswith("0x")
    try:
        number = float.fromhex(text) if is_hexadecimal else float(text)
    except OverflowError:
        number = math.inf
    if number == math.inf:
        raise InvalidError("this constant is too large")
    if size < 8 and not is_hexadecimal and number:
        exact = Decimal(text)  # Rounding to odd first makes the second rounding right.
        if exact != Decimal(number) and not struct.pack("<d", number)[0] & 1:
            number = math.nextafter(number, math.inf if exact > Decimal(number) else 0)
    return _packed(number, size)


def _packed(number: float, size: int) -> bytes:
    try:
        return struct.pack(_FORMATS[size], number)
    except OverflowError:
        raise InvalidError(f"this constant is too large for f{8 * size}") from None


def fit(constant: Constant, type: Type, dialect: Dialect) -> bytes:
    """The bytes of a constant as one value of a type."""
    given, data, is_array = constant
    is_old = dialect < Dialect.FINAL
    if is_array:
        pass
    elif given is NONE:
        if type.bits == 1:
            return bytes([any(data)])
        if is_old and (type.lanes or type.kind == "b"):
            return data[: type.size].ljust(type.size, b"\0")
        if type.width <= 64 and type.kind in "bsu" and not type.lanes:
            return data[: type.size]
    elif given == type:
        return data
    elif given.width == type.width and given.kind != "opaque":
        if type.kind == "b" or (is_old and given.lanes):
            return data
    elif is_old and given.kind == type.kind == "f" and not given.lanes and not type.lanes:
        return _packed(struct.unpack(_FORMATS[given.size], data)[0], type.size)
    raise InvalidError(f"{constant} cannot be used as {type.name}")
