"""Splits a binary module into its parts. Nothing is interpreted until a kernel needs it."""

import sys
from array import array
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from lanewise.compiler.frontends.spirv.core.values import InvalidError
from lanewise.compiler.program import CompileError

MAGIC = 0x07230203
NEWEST_MINOR_VERSION = 6
MOST_BYTES = 256 << 20
MOST_GROUP_DECORATIONS = 64

SPEC_ID, BUILT_IN, CONSTANT, LINKAGE, ALIGNMENT = 1, 11, 22, 41, 44  # Decorations.
LINE, EXTENDED, FUNCTION, PARAMETER, VARIABLE = 8, 12, 54, 55, 59  # Opcodes.
COMPUTE_MODEL, KERNEL_MODEL = 5, 6

_HEADER_WORDS = 5
_FUNCTION_END = 56
_ASIDES = {0, LINE, 317}  # With OpNop and OpNoLine.

Handler = TypeVar("Handler", bound=Callable[..., Any])


class Instruction(NamedTuple):
    name: str
    form: str  # "type" and "value" have a result id, and "value" a result type before it.
    handler: Callable[..., Any]
    least: int  # Operands, counting those.
    most: int

    def check(self, operands: Sequence[int]) -> None:
        if not self.least <= len(operands) <= self.most:
            raise InvalidError(
                f"it has too {'few' if len(operands) < self.least else 'many'} words"
            )


class Table(dict[int, Instruction]):
    """Instructions by opcode. A handler takes a context, any result type, then the operands."""

    def add(self, form: str, **opcodes: int) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            code = handler.__code__
            most = code.co_argcount - (form != "value")
            least = most - len(handler.__defaults__ or ())
            if code.co_flags & 4:  # It has *operands.
                most = sys.maxsize
            for name, opcode in opcodes.items():
                self[opcode] = Instruction(name, form, handler, least, most)
            return handler

        return register


class EntryPoint(NamedTuple):
    model: int
    function: int
    position: int


def failure(name: str, position: int, reason: object) -> CompileError:
    return CompileError(f"error: Op{name} at word {position}: {reason}\n")


def is_module(data: bytes) -> bool:
    return data[:4] in (MAGIC.to_bytes(4, "little"), MAGIC.to_bytes(4, "big"))


def string(words: Sequence[int]) -> bytes:
    """The literal that the words start with."""
    text, terminator, _ = array("I", words).tobytes().partition(b"\0")
    if not terminator:
        raise InvalidError("a string does not end")
    return text


_PREAMBLE = Table()


class Module:
    """Raises CompileError unless the instructions are whole, and the module's outline is right."""

    def __init__(self, data: bytes, instructions: Mapping[int, Instruction]) -> None:
        self.words = _read_words(data)
        self.instructions = instructions
        self.position = 0
        self.capabilities: dict[int, int] = {}  # With positions, like the next two.
        self.definitions: dict[int, int] = {}  # Of types, constants and global variables.
        self.unknown: dict[int, int] = {}  # Opcodes that nothing here translates.
        self.memory_model: tuple[int, int, int] | None = None
        self.imports: dict[int, str] = {}
        self.entry_points: dict[str, EntryPoint] = {}
        self.modes: dict[int, dict[int, Sequence[int]]] = {}
        self.names: dict[int, Sequence[int]] = {}
        self.decorations: dict[int, list[tuple[int, ...]]] = {}
        self.member_decorations: dict[tuple[int, int], dict[int, Sequence[int]]] = {}
        self.member_names: dict[tuple[int, int], Sequence[int]] = {}
        self.debug: list[int] = []  # The positions of strings and of what describes the source.
        self.lines: dict[int, int] = {}  # From an instruction's position to its OpLine's.
        self.functions: dict[int, list[int]] = {}  # The position of each one's instructions.
        self._scan()
        if not self.memory_model:
            raise CompileError("error: the module has no OpMemoryModel\n")

    def at(self, position: int) -> tuple[int, Sequence[int]]:
        """An opcode and its operands."""
        first = self.words[position]
        return first & 0xFFFF, self.words[position + 1 : position + (first >> 16)]

    def decoration(self, id: int, kind: int, least: int = 0) -> tuple[int, ...] | None:
        """Its operands, of which there must be at least `least`."""
        for found in self.decorations.get(id, ()):
            if found[0] == kind:
                if len(found) <= least:
                    raise InvalidError(f"decoration {kind} of %{id} has too few words")
                return found[1:]
        return None

    def require_only(self, offered: Container[int], names: Mapping[int, str]) -> None:
        """Raises CompileError if the module declares any other capability."""
        for capability, position in self.capabilities.items():
            if capability not in offered:
                name = names.get(capability, capability)
                raise failure("Capability", position, f"the capability {name} is not supported")

    def name(self, id: int) -> str:
        return string(self.names[id]).decode(errors="replace") if id in self.names else ""

    def _scan(self) -> None:
        words, position, known = self.words, _HEADER_WORDS, self.instructions
        total, line = len(words), 0
        function: list[int] | None = None
        while position < total:
            opcode, count = words[position] & 0xFFFF, words[position] >> 16
            if not count or position + count > total:
                reason = "the module ends inside it" if count else "it has no words"
                raise failure(self._name_of(opcode), position, reason)
            if opcode in _ASIDES:
                line = position if opcode == LINE else line
            elif function is None:
                function, line = self._declare(position), 0
            elif opcode == _FUNCTION_END:
                function = None
            else:
                function.append(position)
                if line:
                    self.lines[position], line = line, 0
                if opcode not in known:
                    self.unknown.setdefault(opcode, position)
            position += count
        if function is not None:
            raise failure("Function", function[0], "the module ends before its OpFunctionEnd")

    def _name_of(self, opcode: int) -> str:
        instruction = _PREAMBLE.get(opcode) or self.instructions.get(opcode)
        return instruction.name if instruction else f"code {opcode}"

    def _declare(self, position: int) -> list[int] | None:
        """Take note of an instruction outside functions. If it opens one, return its list."""
        opcode, operands = self.at(position)
        instruction = _PREAMBLE.get(opcode) or self.instructions.get(opcode)
        self.position = position
        if instruction is None:
            self.unknown.setdefault(opcode, position)
            return None
        try:
            instruction.check(operands)
            if opcode in _PREAMBLE:
                instruction.handler(self, *operands)
            elif opcode == FUNCTION:
                if operands[1] in self.functions:
                    raise InvalidError(f"%{operands[1]} is defined twice")
                return self.functions.setdefault(operands[1], [position])
            elif instruction.form == "action":
                raise InvalidError("it is outside any function")
            elif opcode == EXTENDED:
                self.debug.append(position)
            else:
                id = operands[instruction.form == "value"]
                if self.definitions.setdefault(id, position) != position:
                    raise InvalidError(f"%{id} is defined twice")
        except InvalidError as error:
            raise failure(instruction.name, position, error) from None
        return None


def _read_words(data: bytes) -> "array[int]":
    if not is_module(data):
        raise CompileError("error: this is not a SPIR-V module: its magic number is wrong\n")
    if len(data) > MOST_BYTES:
        raise CompileError(f"error: the module is over the limit of {MOST_BYTES >> 20} MB\n")
    if len(data) % 4 or len(data) < 4 * _HEADER_WORDS:
        raise CompileError(f"error: the module is cut short, at {len(data)} bytes\n")
    words = array("I", data)
    if words[0] != MAGIC:
        words.byteswap()
    major, minor = words[1] >> 16, words[1] >> 8 & 0xFF
    if major != 1 or minor > NEWEST_MINOR_VERSION:
        raise CompileError(f"error: SPIR-V {major}.{minor} is not supported\n")
    return words


@_PREAMBLE.add("action", SourceExtension=4, DecorationGroup=73, ExtInstWithForwardRefsKHR=4433)
@_PREAMBLE.add("action", Extension=10, TypeForwardPointer=39, ModuleProcessed=330)
@_PREAMBLE.add("action", DecorateId=332, DecorateString=5632, MemberDecorateString=5633)
@_PREAMBLE.add("action", AliasDomainDeclINTEL=5911, AliasScopeDeclINTEL=5912)
@_PREAMBLE.add("action", AliasScopeListDeclINTEL=5913)
def _remark(module: Module, *operands: int) -> None:
    """These change no result. An extension shows in the capabilities that it brings."""


@_PREAMBLE.add("action", SourceContinued=2, Source=3, String=7)
def _source(module: Module, *operands: int) -> None:
    module.debug.append(module.position)


@_PREAMBLE.add("action", Capability=17)
def _capability(module: Module, capability: int) -> None:
    module.capabilities[capability] = module.position


@_PREAMBLE.add("action", ExtInstImport=11)
def _import(module: Module, id: int, *name: int) -> None:
    module.imports[id] = string(name).decode(errors="replace")


@_PREAMBLE.add("action", MemoryModel=14)
def _memory_model(module: Module, addressing: int, model: int) -> None:
    module.memory_model = addressing, model, module.position


@_PREAMBLE.add("action", EntryPoint=15)
def _entry_point(module: Module, model: int, function: int, *rest: int) -> None:
    name = string(rest).decode(errors="replace")
    namesake = module.entry_points.get(name)
    if not name or (namesake and namesake.model == model):
        raise InvalidError(f"the name {name!r} is empty or taken")
    if not namesake or model in (COMPUTE_MODEL, KERNEL_MODEL):  # Stages may share a name.
        module.entry_points[name] = EntryPoint(model, function, module.position)


@_PREAMBLE.add("action", ExecutionMode=16, ExecutionModeId=331)
def _mode(module: Module, function: int, mode: int, *operands: int) -> None:
    module.modes.setdefault(function, {})[mode] = operands


@_PREAMBLE.add("action", Name=5)
def _name(module: Module, id: int, *name: int) -> None:
    module.names[id] = name


@_PREAMBLE.add("action", Decorate=71)
def _decorate(module: Module, id: int, kind: int, *operands: int) -> None:
    module.decorations.setdefault(id, []).append((kind, *operands))


@_PREAMBLE.add("action", MemberName=6)
def _name_member(module: Module, id: int, member: int, *name: int) -> None:
    module.member_names[id, member] = name


@_PREAMBLE.add("action", MemberDecorate=72)
def _decorate_member(module: Module, id: int, member: int, kind: int, *operands: int) -> None:
    module.member_decorations.setdefault((id, member), {})[kind] = operands


@_PREAMBLE.add("action", GroupMemberDecorate=75)
def _decorate_members(module: Module, group: int, *pairs: int) -> None:
    for id, member in zip(pairs[::2], pairs[1::2], strict=False):
        for decoration in _group(module, group):
            _decorate_member(module, id, member, *decoration)


def _group(module: Module, id: int) -> list[tuple[int, ...]]:
    if len(shared := module.decorations.get(id, [])) > MOST_GROUP_DECORATIONS:
        raise InvalidError(f"the group has over {MOST_GROUP_DECORATIONS} decorations")
    return shared


@_PREAMBLE.add("action", GroupDecorate=74)
def _decorate_group(module: Module, group: int, *targets: int) -> None:
    shared = _group(module, group).copy()
    for id in targets:
        module.decorations.setdefault(id, []).extend(shared)
