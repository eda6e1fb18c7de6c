"""One module on its way to LLVM text. Only what the roots lead to is translated."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from lanewise.compiler.frontends.division import guard_divisions
from lanewise.compiler.frontends.metadata import Metadata
from lanewise.compiler.frontends.spirv.core import module as binary
from lanewise.compiler.frontends.spirv.core.lines import SourceLines
from lanewise.compiler.frontends.spirv.core.module import Instruction, Module, failure
from lanewise.compiler.frontends.spirv.core.values import InvalidError, Type, Value
from lanewise.compiler.frontends.spirv.core.writer import Writer
from lanewise.compiler.frontends.text import HEADER, quote

MOST_NESTING = 100
MOST_EXPANSION = 200_000
EXPORT, IMPORT, LINK_ONCE = range(3)

_RESERVED = ("llvm.", "lw.", "__lw_", "__printf_")
_PARAMETER_ATTRIBUTE, _BY_VALUE = 38, 2


class Environment(NamedTuple):
    """What a client API adds to the core."""

    instructions: Mapping[int, Instruction]
    spaces: Mapping[int, int]  # The address space of each storage class.
    built_in: Callable[[Writer, int, Type], Value]  # The value of a built-in variable.
    extended: Mapping[str, Callable[..., Value | None]]  # The handler of each instruction set.


class Parameter(NamedTuple):
    id: int
    type: Type
    declared: str  # The type with its attributes.


class Prototype(NamedTuple):
    symbol: str
    linkage: str
    result: Type
    parameters: tuple[Parameter, ...]


class Variable(NamedTuple):
    """Its initialiser is read last, as that may hold the variable's own address."""

    head: str
    type: Type
    initialiser: int
    default: str
    tail: str
    id: int


class Translation:
    hidden: tuple[str, ...] = ()  # Parameters that every function has first, and hands on.

    def __init__(
        self, module: Module, environment: Environment, constants: Mapping[int, bytes]
    ) -> None:
        self.module = module
        self.environment = environment
        self.constants = constants  # Of specialisation, by their SpecId.
        self.structures: list[str] = []
        self.variables: list[Variable] = []
        self.symbols: dict[int, str] = {}  # Of the variables.
        self.declarations: dict[str, str] = {}
        self.definitions: list[str] = []
        self.metadata = Metadata()
        self.initialisers = self.writer(None)
        self._types: dict[int, Type] = {}
        self._prototypes: dict[int, Prototype] = {}
        self._pending: list[int] = []
        self._taken = set(module.entry_points)
        self._open: set[int] = set()
        self._expansion = 0
        self._source = SourceLines(module)

    def writer(self, prototype: Prototype | None) -> Writer:
        return Writer(self, prototype)

    def expand(self, members: int) -> None:
        """Account for a short instruction that takes code for each of so many members."""
        self._expansion += members
        if self._expansion > MOST_EXPANSION:
            raise InvalidError(f"the module moves over {MOST_EXPANSION:,} members one by one")

    def declared(self, id: int, form: str, run: Callable[[int], Any]) -> Any:
        """What `run` makes of the position of a type, constant or global variable."""
        position = self.module.definitions.get(id)
        if not position or self.module.instructions[self.module.at(position)[0]].form != form:
            raise InvalidError(f"%{id} is not a {form} that is defined here")
        if id in self._open or len(self._open) > MOST_NESTING:
            raise InvalidError(f"%{id} contains itself, or is nested over {MOST_NESTING} deep")
        self._open.add(id)
        result = run(position)
        self._open.remove(id)
        return result

    def type(self, id: int) -> Type:
        if id not in self._types:
            self._types[id] = self.declared(id, "type", self._make_type)
        return self._types[id]

    def _make_type(self, position: int) -> Any:
        opcode, operands = self.module.at(position)
        instruction = self.module.instructions[opcode]
        try:
            return instruction.handler(self, *operands)
        except InvalidError as error:
            raise failure(instruction.name, position, error) from None

    def sized(self, id: int) -> Type:
        """A type that values can have."""
        if (type := self.type(id)).kind in ("void", "function"):
            raise InvalidError(f"no value can have the type %{id}")
        return type

    def pointee(self, pointer: Type) -> Type:
        return self.sized(pointer.require("pointer").pointee)

    def alignment(self, id: int) -> int | None:
        stated = self.module.decoration(id, binary.ALIGNMENT, 1)
        return checked_alignment(stated[0]) if stated else None

    def linkage(self, id: int) -> tuple[str, int] | None:
        """The name under which other modules know it, and EXPORT, IMPORT or LINK_ONCE."""
        if (words := self.module.decoration(id, binary.LINKAGE, 2)) is None:
            return None
        return binary.string(words[:-1]).decode(errors="replace"), words[-1]

    def link(self, id: int) -> tuple[str, str]:
        """A new function's or variable's symbol, and its linkage in LLVM's words."""
        name, kind = self.linkage(id) or ("", EXPORT)
        linkage = {EXPORT: "dso_local", IMPORT: "external", LINK_ONCE: "linkonce_odr"}.get(kind)
        if not linkage:
            raise InvalidError(f"{name!r} has the unknown linkage type {kind}")
        # A kernel's body is often exported under the kernel's own name.
        if not name or (name in self.module.entry_points and kind != IMPORT):
            # LLVM puts it in labels, where the likes of GLSL's `f(vf4;` would need quotes.
            plain = re.sub(r"\W", "_", name or self.module.name(id), flags=re.A)
            name, linkage = f"{plain}.{id}", "internal"
            name = "." * name.startswith(_RESERVED) + name
        if name in self._taken:
            raise InvalidError(f"the name {name!r} is taken")
        self._taken.add(name)
        return symbol(name), linkage

    def prototype(self, id: int) -> Prototype:
        """Of a function, which will then be translated."""
        if id not in self._prototypes:
            if id not in self.module.functions:
                raise InvalidError(f"%{id} is not a function")
            try:
                self._prototypes[id] = self._read_prototype(id)
            except InvalidError as error:
                raise failure("Function", self.module.functions[id][0], error) from None
            self._pending.append(id)
        return self._prototypes[id]

    def _read_prototype(self, id: int) -> Prototype:
        opening, *rest = self.module.functions[id]
        result, *types = self.type(self.module.at(opening)[1][3]).require("function").members
        found = [self.module.at(position) for position in rest[: len(types)]]
        if [(opcode, len(words)) for opcode, words in found] != [(binary.PARAMETER, 2)] * len(
            types
        ):
            raise InvalidError(f"its type asks for {len(types)} OpFunctionParameter")
        parameters = []
        for type, (_, (_, parameter)) in zip(types, found, strict=True):
            declared = type.ir
            if (_PARAMETER_ATTRIBUTE, _BY_VALUE) in self.module.decorations.get(parameter, ()):
                alignment = self.alignment(parameter)
                declared += f" byval({self.pointee(type).ir})"
                declared += f" align {alignment}" if alignment else ""
            parameters.append(Parameter(parameter, type, declared))
        return Prototype(*self.link(id), result, tuple(parameters))

    def translate_functions(self) -> None:
        """All that have been asked for, and those that they call."""
        while self._pending:
            self._translate(self._pending.pop())

    def finish(self, attributes: str) -> str:
        """The module's text. Every function has the `attributes`, as group #0."""
        self.translate_functions()
        variables = [self._define(variable) for variable in self.variables]  # It grows on the way.
        declarations = (f"declare spir_func {each}" for each in self.declarations.values())
        parts = (
            *(HEADER, *self.structures, *variables, *self.definitions, *declarations),
            *(f"attributes #0 = {{ {attributes} }}", *self.metadata.lines(), ""),
        )
        return guard_divisions("\n".join(parts))

    def _define(self, variable: Variable) -> str:
        head, type, initialiser, default, tail, id = variable
        try:
            value = self.initialisers.get(initialiser, type).text if initialiser else default
        except InvalidError as error:
            raise failure("Variable", self.module.definitions[id], error) from None
        return f"{head} {value}".rstrip() + tail

    def _translate(self, id: int) -> None:
        prototype = name, linkage, result, parameters = self._prototypes[id]
        opening, *positions = self.module.functions[id]
        body = positions[len(parameters) :]
        own = (f"{each.declared} %p{i}" for i, each in enumerate(parameters))
        listed = ", ".join((*self.hidden, *own))
        if linkage == "external":
            self.declarations[name] = f"{result.ir} {name}({listed}) #0"
            return
        out = self.writer(prototype)
        scope = self._locate(out, body)
        try:
            code = out.write(body)
        except InvalidError as error:
            raise failure("Function", opening, error) from None
        header = f"define {linkage} spir_func {result.ir} {name}({listed}) #0{scope}"
        self.definitions.append(f"{header} {{\n{code}\n}}")

    def _locate(self, out: Writer, body: Sequence[int]) -> str:
        """Give the writer any source lines, and return what the function's header then needs."""
        if not (lines := self._source.within(body)):
            return ""  # Once inlined, its code has the line of the call.
        scope = self.metadata.scope()
        lines = {body[0]: 0} | lines  # LLVM wants a place for every call.
        out.locations = {at: self.metadata.location(scope, line) for at, line in lines.items()}
        return f" !dbg {scope}"


def symbol(name: str) -> str:
    if name.startswith(_RESERVED) or name == "printf":
        raise InvalidError(f"the name {name!r} is reserved")
    return "@" + (name if re.fullmatch(r"[A-Za-z_$.][\w$.]*", name, re.A) else quote(name.encode()))


def checked_alignment(alignment: int) -> int:
    if alignment.bit_count() != 1:
        raise InvalidError(f"the alignment {alignment} is not a power of two")
    return alignment
