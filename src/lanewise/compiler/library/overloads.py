"""Identifies a built-in function by its name and parameter types, whatever their qualifiers."""

import re
from typing import NamedTuple

from lanewise.compiler.ir.types import vector_of

GENERIC = 4
IR_TYPES = {
    **dict.fromkeys(("char", "uchar"), "i8"),
    **dict.fromkeys(("short", "ushort"), "i16"),
    **dict.fromkeys(("int", "uint"), "i32"),
    **dict.fromkeys(("long", "ulong", "ocl_event"), "i64"),
    **{real: real for real in ("half", "float", "double")},
}
WIDTHS = ("", "2", "3", "4", "8", "16")

_CODES = {
    **{"c": "char", "a": "char", "h": "uchar", "s": "short", "t": "ushort", "i": "int"},
    **{"j": "uint", "l": "long", "m": "ulong", "Dh": "half", "f": "float", "d": "double"},
    **{"b": "bool", "v": "void"},
}
_TOKEN = re.compile(r"P(?:U3AS(\d))?([rVK]*)|Dv(\d+)_|S([\dA-Z]*)_|(\d+)|U7_Atomic|Dh|.|$")


class Type(NamedTuple):
    element: str  # As OpenCL C names it.
    lanes: int = 0  # Or 0 for a scalar.
    space: int | None = None  # If set, this is a pointer to such a value.

    @property
    def ir(self) -> str:
        if self.space is not None:
            return f"ptr addrspace({self.space})"
        return vector_of(self.lanes, IR_TYPES[self.element])


class Overload(NamedTuple):
    name: str
    parameters: tuple[Type, ...] = ()

    @property
    def key(self) -> str:
        """Such as `fract.float-4.float-4$1`, which can be part of a symbol."""
        return self.name + "".join(
            f".{element}{f'-{lanes}' if lanes else ''}{'' if space is None else f'${space}'}"
            for element, lanes, space in self.parameters
        )


def from_key(key: str) -> Overload:
    name, *words = key.split(".")
    parameters = []
    for word in words:
        value, _, space = word.partition("$")
        element, _, lanes = value.partition("-")
        parameters.append(Type(element, int(lanes or 0), int(space) if space else None))
    return Overload(name, tuple(parameters))


def mangle(overload: Overload) -> str:
    """A name that `demangle` reads. Unlike clang's, it abbreviates no repeated type."""
    codes = {element: code for code, element in _CODES.items()}
    spelled = "".join(
        ("" if space is None else f"PU3AS{space}")
        + (f"Dv{lanes}_" if lanes else "")
        + codes.get(element, f"{len(element)}{element}")
        for element, lanes, space in overload.parameters
    )
    return f"_Z{len(overload.name)}{overload.name}{spelled or 'v'}"


def demangle(name: str) -> Overload | None:
    """Reads the part of the Itanium ABI that built-in functions use; None for the rest."""
    if not name.startswith("_Z"):
        return Overload(name)
    if not (length := re.match(r"_Z(\d+)", name)):
        return None
    end = length.end() + int(length[1])
    reader, parameters = _Reader(name, end), []
    try:
        while reader.position < len(name):
            parameters.append(reader.type())
    except LookupError:
        return None
    return Overload(
        name[length.end() : end], () if parameters == [Type("void")] else (*parameters,)
    )


class _Reader:
    def __init__(self, text: str, position: int) -> None:
        self._text, self.position = text, position
        self._substitutions: list[Type] = []

    def type(self) -> Type:
        token = _TOKEN.match(self._text, self.position)
        assert token is not None
        self.position = token.end()
        space, qualifiers, lanes, earlier, length = token.groups()
        if earlier is not None:
            return self._substitutions[int(earlier, 36) + 1 if earlier else 0]
        if qualifiers is not None:
            type = self.type()._replace(space=int(space or 0))
            if space or qualifiers:
                self._substitutions.append(type)
        elif lanes:
            type = self.type()._replace(lanes=int(lanes))
        elif length:
            self.position += int(length)
            type = Type(self._text[token.end() : self.position])
        elif token[0] == "U7_Atomic":
            type = self.type()
        else:
            return Type(_CODES[token[0]])
        self._substitutions.append(type)
        return type
