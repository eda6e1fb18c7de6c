"""A module that has been read and checked, in the terms of HSAIL 1.0 whatever its dialect."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

from lanewise.compiler.ir.types import REALS


class InvalidError(Exception):
    """A broken rule. Without a `place` in the text, it is at the token that was last read."""

    def __init__(self, message: str, place: int | None = None) -> None:
        super().__init__(message)
        self.place = place


class Dialect(IntEnum):
    """A module may use the spellings of its dialect, and those of later ones."""

    EARLY = 0  # 0.95 and 0.96.
    PROVISIONAL = 1
    FINAL = 2


class Type(NamedTuple):
    name: str
    kind: str  # "b", "s", "u", "f" or "opaque".
    bits: int  # Of each element.
    lanes: int = 0  # Or 0 unless it is packed.

    @property
    def width(self) -> int:
        return self.bits * (self.lanes or 1)

    @property
    def size(self) -> int:
        return (self.width + 7) // 8

    @property
    def element(self) -> "Type":
        return TYPES[f"{self.kind}{self.bits}"] if self.lanes else self

    @property
    def ir(self) -> str:
        """Packed values are plain integers in LLVM."""
        is_real = self.kind == "f" and not self.lanes
        return REALS[self.bits] if is_real else f"i{self.width}"


_SCALARS = [
    *(Type(f"{kind}{bits}", kind, bits) for kind in "su" for bits in (8, 16, 32, 64)),
    *(Type(f"f{bits}", "f", bits) for bits in REALS),
]
TYPES = {
    type.name: type
    for type in (
        *_SCALARS,
        *(Type(f"b{bits}", "b", bits) for bits in (1, 8, 16, 32, 64, 128)),
        *(
            Type(f"{name}x{width // bits}", kind, bits, width // bits)
            for name, kind, bits, _ in _SCALARS
            for width in (32, 64, 128)
            if width > bits
        ),
        *(Type(name, "opaque", 64) for name in ("samp", "roimg", "woimg", "rwimg")),
        *(Type(name, "opaque", 64) for name in ("sig32", "sig64")),
    )
}
NONE = Type("", "", 0)
B1, B8, B32, U32, U64 = (TYPES[name] for name in ("b1", "b8", "b32", "u32", "u64"))
CONTROLS = {  # In BRIG's order: the type and number of each one's operands.
    "enablebreakexceptions": (U32, 1),
    "enabledetectexceptions": (U32, 1),
    "maxdynamicgroupsize": (U32, 1),
    "maxflatgridsize": (U64, 1),
    "maxflatworkgroupsize": (U32, 1),
    "requireddim": (U32, 1),
    "requiredgridsize": (U64, 3),
    "requiredworkgroupsize": (U32, 3),
    "requirenopartialworkgroups": (U32, 0),
    "requestedworkgroupspercu": (U32, 1),  # Before 1.0.
}

SEGMENTS = ("global", "readonly", "kernarg", "group", "private", "spill", "arg")
PRIVATE = ("private", "spill", "arg")  # These are one address space here.
HOST = ("", "global", "readonly")  # Those whose addresses are the host's. The first is flat.


class Form(NamedTuple):
    """What a mnemonic says. A modifier that it lacks is empty."""

    opcode: str
    type: Type = NONE
    source: Type = NONE
    slots: str = ""  # A letter for each operand: see `rules`.
    segment: str = ""
    operation: str = ""  # Of a comparison or an atomic instruction.
    order: str = ""
    round: str = ""
    pack: str = ""
    sat: str = ""
    ftz: str = ""
    nonull: str = ""
    vector: str = ""
    align: str = ""
    refused: str = ""  # What it needs that we lack.

    def operand_type(self, slot: str) -> Type:
        """Of a register or a constant."""
        if slot == "p":
            return TYPES["u" + self.type.name[1:]]
        if slot in "dDaA":
            return self.type
        return self.source if slot in "sS" else {"c": B1, "x": U64, "i": B32}.get(slot, U32)


def move(type: Type) -> Form:
    return Form("mov", type, slots="da")


@dataclass(eq=False, slots=True)
class Register:
    """Each routine has its own."""

    bits: int


@dataclass(eq=False, slots=True)
class Label:
    number: int = 0  # What stands for its address, once that has been taken.


@dataclass(eq=False)
class Symbol:
    name: str
    place: int = 0
    is_exported: bool = False
    is_definition: bool = True
    definition: Any = None  # Of a declaration, once that is known.


@dataclass(eq=False)
class Variable(Symbol):
    """An fbarrier is a variable of the group segment with no type."""

    segment: str = "group"
    type: Type = NONE
    count: int | None = None  # None for a scalar, and 0 for an array of unstated length.
    alignment: int = 4
    is_const: bool = False
    on_agent: bool = False
    data: bytes | None = None

    @property
    def size(self) -> int:
        return (self.type.size or 4) * (1 if self.count is None else self.count)


class Immediate(NamedTuple):
    bits: int | None  # None stands for WAVESIZE.


Source = Register | Immediate


class Address(NamedTuple):
    variable: Variable | None
    register: Register | None
    offset: int  # Signed.


class Instruction(NamedTuple):
    form: Form
    operands: tuple[Any, ...]  # A vector or a list is a plain tuple.
    place: int = 0
    line: int = 0


@dataclass(eq=False)
class Routine(Symbol):
    kind: str = "function"  # Or "kernel", "indirect function" or "signature".
    results: list[Variable] = field(default_factory=list)
    parameters: list[Variable] = field(default_factory=list)
    body: list[Instruction | Label] = field(default_factory=list)
    controls: dict[str, tuple[int | None, ...]] = field(default_factory=dict)
    module: Any = None
    is_addressed: bool = False  # Some `ldc` names it.


@dataclass(eq=False)
class Module:
    text: str
    title: str = ""  # How messages name it, if there are several.
    dialect: Dialect = Dialect.FINAL
    is_large: bool = True
    is_full: bool = True
    rounding: str = ""
    exports_by_default: bool = False
    symbols: dict[str, Symbol] = field(default_factory=dict)

    @property
    def is_final(self) -> bool:
        return self.dialect == Dialect.FINAL

    def allow_old(self, spelling: str, place: int | None = None) -> None:
        if self.dialect > Dialect.EARLY:
            raise InvalidError(f"'{spelling}' is a spelling from before HSAIL 1.0", place)

    def message(self, place: int, problem: object) -> str:
        start = self.text.rfind("\n", 0, place) + 1
        line, column = self.text.count("\n", 0, start) + 1, place - start + 1
        shown = self.text[max(start, place - 80) : place + 120].partition("\n")[0]
        shown = "".join(each if each.isprintable() else " " for each in shown).rstrip()
        arrow = " " * min(column - 1, 80) + "^"
        return f"{self.title}{line}:{column}: error: {problem}\n{shown}\n{arrow}\n"

    def address_bits(self, segment: str) -> int:
        return 64 if self.is_large and segment in (*HOST, "kernarg") else 32
