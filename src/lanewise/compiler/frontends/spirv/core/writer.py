"""Writes one function, and checks enough on the way that LLVM will accept it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from lanewise.compiler.frontends.spirv.core.module import failure
from lanewise.compiler.frontends.spirv.core.values import VOID, InvalidError, Type, Value, zero
from lanewise.compiler.ir.types import C_INTEGERS, c_name
from lanewise.compiler.library import linker, overloads

if TYPE_CHECKING:
    from lanewise.compiler.frontends.spirv.core.translation import Prototype, Translation

MOST_BLOCKS = 30_000

_CONSTANT_EXPRESSIONS = (
    *("getelementptr inbounds ", "getelementptr "),
    *("addrspacecast ", "ptrtoint ", "inttoptr ", "bitcast "),
)
_FAST_MATH_MODE = 40
_FAST_MATH = {1: " nnan", 2: " ninf", 4: " nsz", 8: " arcp", 0x10: " fast"}
_FAST_MATH |= {0x10000: " contract", 0x20000: " reassoc"}


class Phi(NamedTuple):
    value: Value
    line: int
    sources: dict[int, int]  # An id for each label.
    position: int


class Writer:
    """Without a prototype it writes no code, and so yields only constants."""

    def __init__(self, translation: "Translation", prototype: "Prototype | None") -> None:
        self.translation = translation
        self.module = translation.module
        self.prototype = prototype
        self.name = ""  # Of the instruction at hand.
        self.result = 0  # Its id.
        self.position = 0
        self.block = 0  # The open block's label. 0 stands for the prologue, or for none.
        self.lines: list[str] = []
        self.blocks: dict[int, None] = {}
        self.edges: dict[int, list[int]] = {}  # The labels that lead to each.
        self.exits: dict[int, str] = {}  # Where each block ends that was split on the way.
        self.phis: list[Phi] = []
        self.locations: dict[int, str] = {}  # In the source, by the position where each begins.
        self._location = ""
        self._prologue = ["entry:"]
        self._count = 0
        self._crossings: dict[tuple[int, int], int] = {}  # From a definition's block to a use's.
        self._values = {
            each.id: Value(each.type, f"%p{index}")
            for index, each in enumerate(prototype.parameters if prototype else ())
        }

    @property
    def label(self) -> str:
        """What LLVM calls the place that is being written."""
        return self.exits.get(self.block) or f"b{self.block}"

    def get(self, id: int, type: Type | None = None) -> Value:
        """A value, which must have the `type` if that is given."""
        value = self._values.get(id)
        if value is None:
            with self.in_prologue():
                value = self._values[id] = self.translation.declared(id, "value", self._global)
        elif value.block and value.block != self.block:
            self._crossings[value.block, self.block] = self.position
        if type is not None and value.type.ir != type.ir:
            raise InvalidError(f"%{id} is {value.type.ir}, where {type.ir} is needed")
        return value

    def operand(self, id: int, *kinds: str, lanes: int = 0) -> Value:
        """A value of one of the kinds, with so many lanes."""
        value = self.get(id)
        if value.type.require(*kinds).lanes != lanes:
            raise InvalidError(f"%{id} is {value.type.ir}, which has the wrong number of lanes")
        return value

    def number(self, id: int) -> int:
        if (number := self.get(id).number) is None:
            raise InvalidError(f"%{id} is not a constant integer")
        return number

    def _global(self, position: int) -> Value:
        outer = self.name, self.result, self.position
        value = self._run(position)
        self.name, self.result, self.position = outer
        if value is None:
            raise InvalidError("an operand has no value")
        return value

    @contextmanager
    def in_prologue(self) -> Iterator[None]:
        """What is written meanwhile runs as the function starts."""
        outer = self.lines, self.block
        self.lines, self.block = self._prologue, 0
        yield
        self.lines, self.block = outer

    def decoration(self, kind: int, least: int = 0) -> tuple[int, ...] | None:
        return self.module.decoration(self.result, kind, least)

    def fast_math(self) -> str:
        """The flags of the instruction at hand."""
        (mask, *_) = self.decoration(_FAST_MATH_MODE, 1) or (0,)
        return "".join(flag for bit, flag in _FAST_MATH.items() if mask & bit) if mask else ""

    def emit(self, type: Type, instruction: str) -> Value:
        if self.prototype is None:
            for opening in _CONSTANT_EXPRESSIONS:
                if instruction.startswith(opening):
                    return Value(type, f"{opening}({instruction.removeprefix(opening)})")
            raise InvalidError("it cannot be worked out before the kernel runs")
        if self._location and not instruction.startswith("phi "):
            instruction += self._location
        if type is VOID:
            self.lines.append(f"  {instruction}")
            return Value(VOID, "")
        self._count += 1
        self.lines.append(f"  %t{self._count} = {instruction}")
        return Value(type, f"%t{self._count}", self.block)

    def binary(self, operation: str, left: Value, right: Value) -> Value:
        return self.emit(left.type, f"{operation} {left}, {right.text}")

    def compare(self, predicate: str, left: Value, right: Value | None = None) -> Value:
        """With zero, unless `right` is given."""
        operation = "fcmp" if left.type.kind == "float" else "icmp"
        other = (right or zero(left.type)).text
        return self.emit(left.type.like("bool"), f"{operation} {predicate} {left}, {other}")

    def select(self, condition: Value, if_true: Value, if_false: Value) -> Value:
        return self.emit(if_true.type, f"select {condition}, {if_true}, {if_false}")

    def cast(self, operation: str, value: Value, type: Type) -> Value:
        if value.type.ir == type.ir:
            return value._replace(type=type)
        return self.emit(type, f"{operation} {value} to {type.ir}")

    def resize(self, value: Value, type: Type, signed: bool = False) -> Value:
        extend = "sext" if signed else "zext"
        return self.cast("trunc" if type.bits < value.type.bits else extend, value, type)

    def extract(self, composite: Value, index: int) -> Value:
        type = composite.type.member(index)
        if composite.parts:
            return composite.parts[index]._replace(type=type)
        if composite.text == "zeroinitializer":
            return zero(type)
        if composite.type.lanes:
            return self.emit(type, f"extractelement {composite}, i32 {index}")
        return self.emit(type, f"extractvalue {composite}, {index}")

    def lanes(self, value: Value) -> list[Value]:
        """Those of a vector. A scalar is its own only lane."""
        return [self.extract(value, lane) for lane in range(value.type.lanes)] or [value]

    def splat(self, scalar: Value, type: Type) -> Value:
        """In each lane of `type`, which may be the scalar's own."""
        if scalar.type.ir != type.element.ir:
            raise InvalidError(f"the lanes of {type.ir} are not {scalar.type.ir}")
        return self.gather(type, [scalar] * type.lanes) if type.lanes else scalar

    def insert(self, composite: Value, member: Value, index: int) -> Value:
        if (wanted := composite.type.member(index).ir) != member.type.ir:
            raise InvalidError(f"member {index} is {wanted}, not {member.type.ir}")
        if composite.type.lanes:
            return self.emit(composite.type, f"insertelement {composite}, {member}, i32 {index}")
        return self.emit(composite.type, f"insertvalue {composite}, {member}, {index}")

    def gather(self, type: Type, members: Sequence[Value]) -> Value:
        if len(members) != type.size:
            raise InvalidError(f"{type.ir} does not have {len(members)} members")
        if type.lanes and all(m.number is not None and m.type == type.element for m in members):
            return Value(type, f"<{', '.join(map(str, members))}>", parts=tuple(members))
        composite = Value(type, "undef")
        for index, member in enumerate(members):
            composite = self.insert(composite, member, index)
        return composite._replace(parts=tuple(members))

    def call(self, name: str, result: Type, *arguments: Value, signs: str = "u") -> Value:
        """A built-in function. `signs` has s or u for each argument; its last serves the rest."""
        signs = signs.ljust(len(arguments), signs[-1])
        types = [self._c_type(a.type, sign) for a, sign in zip(arguments, signs, strict=False)]
        overload = overloads.Overload(name, tuple(types))
        given = [result.ir, *(argument.type.ir for argument in arguments)]
        if linker.prototype(overload) != given:
            raise InvalidError(f"there is no {given[0]} {name}({', '.join(given[1:])})")
        symbol = "@" + overloads.mangle(overload)
        self.translation.declarations[symbol] = f"{given[0]} {symbol}({', '.join(given[1:])})"
        listed = ", ".join(map(str, arguments))
        return self.emit(result, f"call spir_func {result.ir} {symbol}({listed})")

    def _c_type(self, type: Type, sign: str) -> overloads.Type:
        if type.kind == "pointer":
            pointee = self.translation.pointee(type).require("int", "float", "event")
            return self._c_type(pointee, sign)._replace(space=type.space)
        return overloads.Type(type.name or element_name(type, sign), type.lanes)

    def write(self, positions: Sequence[int]) -> str:
        for position in positions:
            self._location = self.locations.get(position, self._location)
            if (value := self._run(position)) is not None and value.type is not VOID:
                self._values[self.result] = value
        if self.block or not self.blocks:
            raise InvalidError("it has no body, or its last block does not end")
        if missing := self.edges.keys() - self.blocks.keys():
            raise InvalidError(f"it branches to %{min(missing)}, which is not one of its labels")
        for phi in self.phis:
            self._complete(phi)
        self._check_dominance()
        return self.text(next(iter(self.blocks)))

    def text(self, first_label: int) -> str:
        return "\n".join((*self._prologue, f"  br label %b{first_label}", *self.lines))

    def _run(self, position: int) -> Value | None:
        opcode, operands = self.module.at(position)
        if (instruction := self.module.instructions.get(opcode)) is None:
            raise failure(f"code {opcode}", position, "this instruction is not supported")
        self.name, self.position = instruction.name, position
        is_inside = self.block or self.lines is self._prologue
        try:
            instruction.check(operands)
            if instruction.form == "type":
                raise InvalidError("it is inside a function")
            if not is_inside and instruction.name not in ("Label", "ExtInst"):
                raise InvalidError("it is outside any block")
            if instruction.form == "action":
                instruction.handler(self, *operands)
                return None
            self.result = operands[1]
            returns = instruction.name in ("FunctionCall", "ExtInst")
            type = (self.translation.type if returns else self.translation.sized)(operands[0])
            value: Value | None = instruction.handler(self, type, *operands[2:])
            if value is None or value.type is type:
                return value
            if value.type.kind == type.kind == "pointer":  # It keeps the space that it came from.
                return value._replace(type=value.type._replace(pointee=type.pointee))
            if value.type.ir != type.ir:
                raise InvalidError(f"its result is {value.type.ir}, not {type.ir}")
            return value._replace(type=type)
        except InvalidError as error:
            raise failure(instruction.name, position, error) from None

    def _complete(self, phi: Phi) -> None:
        """SPIR-V lists each predecessor once, and LLVM once for each edge."""
        predecessors, pairs = self.edges.get(phi.value.block, []), []
        self.position = phi.position
        try:
            if not predecessors or set(predecessors) != phi.sources.keys():
                raise InvalidError("its labels are not the predecessors of its block")
            for self.block in predecessors:
                value = self.get(phi.sources[self.block], phi.value.type)
                pairs.append(f"[ {value.text}, %{self.label} ]")
        except InvalidError as error:
            raise failure("Phi", phi.position, error) from None
        self.lines[phi.line] += ", ".join(pairs)

    def _in_flow_order(self, first: int) -> list[int]:
        """The blocks that can be reached, in reverse post-order, so that few sweeps are needed."""
        onward: dict[int, list[int]] = {label: [] for label in self.blocks}
        for label, predecessors in self.edges.items():
            for predecessor in predecessors:
                onward[predecessor].append(label)
        path, seen, order = [first], {first}, []
        while path:
            if not onward[path[-1]]:
                order.append(path.pop())
            elif (label := onward[path[-1]].pop()) not in seen:
                seen.add(label)
                path.append(label)
        return order[::-1]

    def _check_dominance(self) -> None:
        bits = {label: 1 << index for index, label in enumerate(self.blocks)}
        first, *others = self.blocks
        if first in self.edges:
            raise InvalidError("it branches to its first block")
        dominators = {first: 1} | dict.fromkeys(others, -1)
        changed = bool(self._crossings)
        order = self._in_flow_order(first)[1:] if changed else []
        while changed:
            changed = False
            for label in order:
                common = -1
                for predecessor in self.edges.get(label, ()):
                    common &= dominators[predecessor]
                changed |= dominators[label] != common | bits[label]
                dominators[label] = common | bits[label]
        for (definition, use), position in self._crossings.items():
            if not dominators.get(use, 0) & bits[definition]:
                name = self.module.instructions[self.module.at(position)[0]].name
                raise failure(name, position, "an operand is not computed on every path to it")


def element_name(type: Type, sign: str) -> str:
    """What OpenCL C calls a number, or each lane of a vector."""
    if type.require("int", "float").kind == "int" and type.element.ir not in C_INTEGERS:
        raise InvalidError(f"it cannot work on integers of {type.bits} bits")
    return c_name(type.element.ir, sign != "u")
