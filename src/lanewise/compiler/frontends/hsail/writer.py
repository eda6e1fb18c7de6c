"""Writes the LLVM text of one kernel.

HSAIL's registers have no types, so each has up to three variables that hold the same bits: an
integer, a real and a pointer. LLVM drops those that are not needed, and a loop then carries a
float or a pointer as such, with no casts in it.
"""

from typing import NamedTuple

from lanewise.compiler.faults import Stop
from lanewise.compiler.frontends.hsail.model import Immediate, Label, Register, Type
from lanewise.compiler.frontends.text import value_type
from lanewise.compiler.ir.types import FLOAT_BITS, REALS, bit_width, c_name, signed
from lanewise.compiler.library import definition, overloads
from lanewise.compiler.primitives import REQUIRE

POINTER = "ptr addrspace(4)"


class _Assignment(NamedTuple):
    """It becomes stores once it is known how the register is read."""

    register: Register
    views: dict[str, str]
    location: str


def integer(type: str, number: int) -> str:
    return f"{type} {signed(number, bit_width(type))}"


class Writer(definition.Writer):
    def __init__(self, declarations: dict[str, str]) -> None:
        super().__init__(())
        self.location = ""  # What follows each instruction.
        self.line = 0
        self._declarations = declarations
        self._prologue: list[str] = []
        self._body: list[str | _Assignment] = []
        self._count = 0
        self._views: dict[Register, dict[str, str]] = {}  # A variable for each type that is read.
        self._labels: dict[Label, str] = {}
        self._is_open = True

    def _name(self) -> str:
        self._count += 1
        return f"%t{self._count}"

    def emit(self, type: str, instruction: str) -> str:
        if not self._is_open:
            self.start(Label())
        name = self._name()
        self._body.append(f"  {'' if type == 'void' else name + ' = '}{instruction}{self.location}")
        return f"{type} {name}"

    def variable(self, type: str, alignment: int = 16) -> str:
        self._prologue.append(f"  {(name := self._name())} = alloca {type}, align {alignment}")
        return f"ptr {name}"

    def label(self, label: Label) -> str:
        return "label %" + self._labels.setdefault(label, f"b{len(self._labels)}")

    def start(self, label: Label) -> None:
        if self._is_open:
            self.jump(label)
        self._body.append(self.label(label).removeprefix("label %") + ":")
        self._is_open = True

    def end(self, terminator: str) -> None:
        self.emit("void", terminator)
        self._is_open = False

    def jump(self, label: Label, condition: str = "") -> None:
        if not condition:
            self.end(f"br {self.label(label)}")
            return
        self.end(f"br {condition}, {self.label(label)}, {self.label(after := Label())}")
        self.start(after)

    def switch(self, selector: str, cases: dict[int, Label], default: Label) -> None:
        type = value_type(selector)
        listed = " ".join(f"{type} {number}, {self.label(to)}" for number, to in cases.items())
        self.end(f"switch {selector}, {self.label(default)} [ {listed} ]")

    def builtin(self, name: str, result: str, *arguments: str, sign: str = "u") -> str:
        types = [value_type(argument) for argument in arguments]
        parameters = tuple(overloads.Type(c_name(type, sign == "s")) for type in types)
        symbol = "@" + overloads.mangle(overloads.Overload(name, parameters))
        self._declarations[symbol] = f"declare spir_func {result} {symbol}({', '.join(types)})"
        return self.emit(result, f"call spir_func {result} {symbol}({', '.join(arguments)})")

    def function(self, name: str, *arguments: str, sign: str = "u") -> str:
        """A built-in whose result has the type of its first argument."""
        return self.builtin(name, value_type(arguments[0]), *arguments, sign=sign)

    def require(self, number: str, limit: int, stop: Stop) -> None:
        """The launch fails unless the number is below the limit."""
        self._declarations[REQUIRE] = f"declare void {REQUIRE}(i64, i64, i64)"
        index, site = self.resize(number, "i64"), stop.site(self.line)
        self.emit("void", f"call void {REQUIRE}({index}, i64 {limit}, i64 {site})")

    def advance(self, pointer: str, offset: str) -> str:
        return self.emit(value_type(pointer), f"getelementptr i8, {pointer}, {offset}")

    def bits(self, value: str) -> str:
        type = value_type(value)
        return self.cast("bitcast", value, f"i{FLOAT_BITS[type]}") if type in FLOAT_BITS else value

    def resize(self, value: str, type: str, is_signed: bool = False) -> str:
        """The same low bits as another type of scalar."""
        if value_type(value) == type:
            return value
        value, width = self.bits(value), bit_width(type)
        extend = "sext" if is_signed else "zext"
        operation = "trunc" if width < bit_width(value_type(value)) else extend
        return self.cast("bitcast", self.cast(operation, value, f"i{width}"), type)

    def split(self, value: str, element: str) -> list[str]:
        """The parts of an integer, from the least significant."""
        count = bit_width(value_type(value)) // bit_width(element)
        if count == 1:
            return [self.resize(value, element)]
        vector = self.cast("bitcast", value, f"<{count} x {element}>")
        return [self.extract(vector, lane) for lane in range(count)]

    def join(self, parts: list[str]) -> str:
        if len(parts) == 1:
            return parts[0]
        width = len(parts) * bit_width(value_type(parts[0]))
        return self.cast("bitcast", self.gather(parts), f"i{width}")

    def wave_size(self) -> str:
        return self.builtin("get_max_sub_group_size", "i32")

    def read(self, operand: Register | Immediate, type: Type) -> str:
        if isinstance(operand, Register):
            is_real = type.ir == REALS.get(operand.bits)
            return self.resize(
                self._view(operand, type.ir if is_real else f"i{operand.bits}"), type.ir
            )
        if operand.bits is None:
            return self.resize(self.wave_size(), type.ir)
        return self.resize(integer(f"i{type.width}", operand.bits), type.ir)

    def pointer(self, operand: Register | Immediate, type: Type) -> str:
        if isinstance(operand, Register):
            return self._view(operand, POINTER)
        return self.cast("inttoptr", self.read(operand, type), POINTER)

    def _view(self, register: Register, type: str) -> str:
        views = self._views.setdefault(register, {})
        if type not in views:
            views[type] = self.variable(type)
        return self.emit(type, f"load {type}, {views[type]}")

    def write(
        self, register: Register, value: str, is_signed: bool = False, pointer: str = ""
    ) -> None:
        """A short value is extended. `pointer` is the same address, with its provenance."""
        word = f"i{register.bits}"
        views = {value_type(value): value, word: self.resize(value, word, is_signed)}
        if not self._is_open:
            self.start(Label())
        views |= {POINTER: pointer} if pointer else {}
        self._body.append(_Assignment(register, views, self.location))

    def text(self) -> str:
        body, self._body, self._is_open = self._body, [], True
        for line in body:
            if isinstance(line, str):
                self._body.append(line)
                continue
            register, views, self.location = line
            for type, variable in self._views.get(register, {}).items():
                operation = "inttoptr" if type == POINTER else "bitcast"
                value = views.get(type) or self.cast(operation, views[f"i{register.bits}"], type)
                self.emit("void", f"store {value}, {variable}")
        return "\n".join(("entry:", *self._prologue, *map(str, self._body)))
