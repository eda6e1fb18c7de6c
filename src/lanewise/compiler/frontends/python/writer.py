"""Writes the one function that a kernel becomes, and notes what the launch needs to know of it."""

from collections import Counter
from collections.abc import Callable
from functools import partial

from lanewise.compiler import primitives
from lanewise.compiler.frontends.python.captures import Captures
from lanewise.compiler.frontends.python.interface import Place, Site
from lanewise.compiler.frontends.python.values import (
    BOOL,
    INT,
    Array,
    Number,
    Origin,
    RefusalError,
    Scalar,
    Value,
)
from lanewise.compiler.ir.types import c_name
from lanewise.compiler.library import overloads

MOST_INSTRUCTIONS = 200_000
VOID = Number("v", 0)


class Block:
    def __init__(self, label: str) -> None:
        self.label = label
        self.phis: dict[Scalar, list[str]] = {}
        self.lines: list[str] = []


class Writer:
    inline: Callable[..., Value]
    """Translates a call of a Python function, given with its arguments."""

    def __init__(self, axes: int, checked: bool, fast_math: bool) -> None:
        self.axes, self.checked = axes, checked
        self.float_flags = " fast" if fast_math else ""
        self.prologue: list[str] = []
        self.globals: dict[str, None] = {}
        self.blocks: list[Block] = []
        self.block = self.new_block()
        self.places: list[Place] = []
        self.sites: list[Site] = []
        self.captures = Captures()
        self.ids: dict[tuple[str, int], Scalar] = {}
        self.lane_votes: Counter[int] = Counter()  # For the axis that vector lanes should follow.
        self.shows_order = False  # The kernel can tell which work-items are neighbours.
        self.wholes: dict[Origin, Array] = {}
        self.read: set[str] = set()
        self.written: set[str] = set()
        self.filled: frozenset[tuple[str, tuple[int, ...]]] = frozenset()
        """Arguments that every path to here has stored to at the global ids of these axes."""
        self.bytes_in: Counter[int] = Counter()  # By address space.
        self._count = 0

    @property
    def site(self) -> tuple[object, ...]:
        """Names the instruction at hand, alike in each pass over the kernel."""
        return tuple((id(place.code), place.offset) for place in self.places)

    def name(self) -> str:
        self._count += 1
        if self._count > MOST_INSTRUCTIONS:
            raise RefusalError(f"with its calls inlined, it has over {MOST_INSTRUCTIONS:,} steps")
        return f"%t{self._count}"

    def new_block(self) -> Block:
        self.blocks.append(Block(f"b{len(self.blocks)}"))
        return self.blocks[-1]

    def do(self, instruction: str) -> None:
        self.block.lines.append(instruction)

    def emit(self, type: Number, instruction: str) -> Scalar:
        result = Scalar(type, self.name())
        self.do(f"{result.text} = {instruction}")
        return result

    def binary(self, operation: str, left: Scalar, right: Scalar | int) -> Scalar:
        flags = self.float_flags if left.type.kind == "f" else ""
        other = right.text if isinstance(right, Scalar) else right
        return self.emit(left.type, f"{operation}{flags} {left}, {other}")

    def compare(self, predicate: str, left: Scalar, right: Scalar | int) -> Scalar:
        operation = "fcmp" if left.type.kind == "f" else "icmp"
        other = right.text if isinstance(right, Scalar) else right
        return self.emit(BOOL, f"{operation} {predicate} {left}, {other}")

    def select(self, condition: Scalar, if_true: Scalar, if_false: Scalar) -> Scalar:
        return self.emit(if_true.type, f"select {condition}, {if_true}, {if_false}")

    def cast(self, operation: str, value: Scalar, type: Number) -> Scalar:
        if value.type.ir == type.ir:
            return Scalar(type, value.text)
        return self.emit(type, f"{operation} {value} to {type.ir}")

    def call(self, symbol: str, result: Number, *arguments: Scalar) -> Scalar:
        returned = "void" if result is VOID else result.ir
        convention = "spir_func " if symbol.startswith("@_Z") else ""
        types = ", ".join(argument.type.ir for argument in arguments)
        self.globals[f"declare {convention}{returned} {symbol}({types})"] = None
        call = f"call {convention}{returned} {symbol}({', '.join(map(str, arguments))})"
        if result is not VOID:
            return self.emit(result, call)
        self.do(call)
        return Scalar(VOID, "")

    def built_in(self, name: str, result: Number, *arguments: Scalar) -> Scalar:
        """Call a function of the library by its name in OpenCL C."""
        types = tuple(
            overloads.Type(c_name(each.type.ir, each.type.kind != "u")) for each in arguments
        )
        return self.call(
            "@" + overloads.mangle(overloads.Overload(name, types)), result, *arguments
        )

    def fork(self, condition: Scalar) -> tuple[Block, Block]:
        if_true, if_false = self.new_block(), self.new_block()
        self.do(f"br {condition}, label %{if_true.label}, label %{if_false.label}")
        return if_true, if_false

    def check_below(self, value: Scalar, limit: Scalar, site: Site) -> None:
        """End the launch unless `value` is in `range(limit)`."""
        number = Scalar(INT, str(len(self.sites)))
        self.sites.append(site._replace(places=(*self.places,)))
        self.call(primitives.CHECK, VOID, value, limit, number)

    def check(self, holds: Scalar, error: type[BaseException], message: str) -> None:
        """Raise the error unless `holds`, in a kernel whose checks are on."""
        if self.checked:
            failed = self.cast("zext", self.binary("xor", holds, 1), INT)
            self.check_below(failed, Scalar(INT, "1"), Site(partial(error, message)))

    def body(self) -> str:
        lines = ["entry:", *(f"  {line}" for line in self.prologue), "  br label %b0"]
        for block in self.blocks:
            lines.append(f"{block.label}:")
            for phi, sources in block.phis.items():
                lines.append(f"  {phi.text} = phi {phi.type.ir} {', '.join(sources)}")
            lines += (f"  {line}" for line in block.lines)
        return "\n".join(lines)
