"""SPIR-V's types and values, each with its spelling in LLVM."""

import struct
from functools import cache
from typing import NamedTuple

from lanewise.compiler.ir.types import REALS, signed, vector_of


class InvalidError(Exception):
    """What is wrong with the instruction at hand. Whoever runs that instruction names it."""


class Type(NamedTuple):
    kind: str  # "bool", "int", "float", "pointer", "array", "struct"... A vector has its element's.
    ir: str
    bits: int = 0  # Of a number, or of each lane.
    lanes: int = 0  # Or 0 if it is no vector.
    members: tuple["Type", ...] = ()  # One for an array; a function's result, then its parameters.
    length: int = 0  # Of an array or structure.
    pointee: int = 0  # An id, as a structure may point to itself.
    space: int = 0
    stride: int = 0  # Between what a pointer points to and its neighbour, if that is stated.
    name: str = ""  # As the built-in library knows it, unless it is a plain number.
    packed: bool = False  # A structure without padding, or a pointer into one.
    weight: int = 1  # How many types it takes to spell out.
    depth: int = 0

    @property
    def element(self) -> "Type":
        return numeric(self.kind, self.bits)

    @property
    def size(self) -> int:
        """How many members it has."""
        return self.lanes or self.length

    def member(self, index: int) -> "Type":
        if not 0 <= index < self.size:
            raise InvalidError(f"{self.ir} has no member {index}")
        return self.element if self.lanes else self.members[index if self.kind == "struct" else 0]

    def like(self, kind: str, bits: int = 0) -> "Type":
        """As many lanes of another kind."""
        return numeric(kind, 1 if kind == "bool" else bits or self.bits, self.lanes)

    def require(self, *kinds: str) -> "Type":
        if self.kind not in kinds:
            raise InvalidError(f"expected {' or '.join(kinds)}, found {self.ir}")
        return self


@cache
def numeric(kind: str, bits: int, lanes: int = 0) -> Type:
    element = REALS[bits] if kind == "float" else f"i{bits}"
    return Type(kind, vector_of(lanes, element), bits, lanes)


VOID = Type("void", "void")
BOOL, INT, LONG = numeric("bool", 1), numeric("int", 32), numeric("int", 64)


class Value(NamedTuple):
    type: Type
    text: str
    block: int = 0  # The label of the block that computes it, or 0 if it is known everywhere.
    number: int | None = None  # Of a constant scalar integer or boolean, without sign.
    parts: tuple["Value", ...] = ()  # The members of a composite, where they are at hand.
    note: object = None  # What else an environment knows of it.

    def __str__(self) -> str:
        return f"{self.type.ir} {self.text}"


def constant(type: Type, number: int) -> Value:
    """An integer or boolean, in every lane."""
    text = str(signed(number, type.bits))
    if type.lanes:
        return Value(type, f"splat (i{type.bits} {text})")
    return Value(type, text, 0, number % (1 << type.bits))


def real_from_bits(scalar: Type, bits: int) -> Value:
    if scalar.bits == 16:
        return Value(scalar, f"0xH{bits:04X}")
    if scalar.bits == 32 and bits >> 23 & 0xFF == 0xFF:  # LLVM writes a float as a double.
        bits = bits >> 31 << 63 | 0x7FF << 52 | (bits & 0x7FFFFF) << 29
    elif scalar.bits == 32:
        bits = int.from_bytes(struct.pack(">d", *struct.unpack(">f", bits.to_bytes(4))))
    return Value(scalar, f"0x{bits:016X}")


def real(type: Type, number: float) -> Value:
    """The nearest floating-point number, in every lane."""
    code = {16: ">e", 32: ">f", 64: ">d"}[type.require("float").bits]
    scalar = real_from_bits(type.element, int.from_bytes(struct.pack(code, number)))
    return Value(type, f"splat ({scalar})") if type.lanes else scalar


def zero(type: Type) -> Value:
    if type.kind in ("int", "bool") and not type.lanes:
        return constant(type, 0)
    return Value(type, "zeroinitializer")
