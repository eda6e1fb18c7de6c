"""What translating a shader adds to the core's `Translation` and `Writer`.

A shader's functions reach descriptors and private variables by name. Here the kernel puts them in
a *context*, a word each, and hands that down. Nothing is left of it once the calls are inlined.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from lanewise.compiler.frontends.spirv.core.module import Module
from lanewise.compiler.frontends.spirv.core.translation import Environment, Prototype, Translation
from lanewise.compiler.frontends.spirv.core.values import (
    INT,
    VOID,
    InvalidError,
    Type,
    Value,
    constant,
    zero,
)
from lanewise.compiler.frontends.spirv.core.writer import Writer
from lanewise.compiler.frontends.spirv.vulkan.layouts import Layout, Layouts
from lanewise.compiler.frontends.spirv.vulkan.slots import MOST_DESCRIPTORS, Role, Slot
from lanewise.compiler.ir.types import pointer_ir

PRIVATE_POINTER = Type("pointer", pointer_ir(0))
GLOBAL_POINTER = Type("pointer", pointer_ir(1), space=1)
CONTEXT = Value(PRIVATE_POINTER, "%context")
WORD_BYTES = 8
ALIGNMENT = 16  # Of every variable.


class Word(NamedTuple):
    """Of the context."""

    source: Slot | int  # A parameter, or the id of the private variable whose address it is.
    type: Type
    name: str
    offset: int


class Descriptor(NamedTuple):
    set: int
    binding: int
    name: str
    length: int  # Of its array, or 1.
    element: Value | None  # None stands for the whole array.


class ShaderTranslation(Translation):
    hidden = (str(CONTEXT),)

    def __init__(
        self, module: Module, environment: Environment, constants: Mapping[int, bytes], robust: bool
    ) -> None:
        super().__init__(module, environment, constants)
        self.robust = robust
        self.layouts = Layouts(self)
        self.words: dict[tuple[Slot | int, str], Word] = {}
        self.written: set[tuple[int, int]] = set()  # Buffers, by set and binding.
        self.writes_images = False
        self.cleared: list[tuple[Value, int]] = []  # Shared variables that start at zero; sizes.
        self.tables: dict[tuple[str, str], Value] = {}  # Constants that are in memory.

    def writer(self, prototype: Prototype | None) -> "ShaderWriter":
        return ShaderWriter(self, prototype)


class ShaderWriter(Writer):
    translation: ShaderTranslation

    def __init__(self, translation: ShaderTranslation, prototype: Prototype | None) -> None:
        super().__init__(translation, prototype)
        self._words: dict[int, Value] = {}

    def offset(self, pointer: Value, distance: int) -> Value:
        if not distance:
            return pointer
        return self.emit(pointer.type, f"getelementptr inbounds i8, {pointer}, i64 {distance}")

    def allocate(self, size: int) -> Value:
        with self.in_prologue():
            return self.emit(PRIVATE_POINTER, f"alloca [{size} x i8], align {ALIGNMENT}")

    def word(self, source: Slot | int, type: Type, name: str = "") -> Value:
        """Variables that share a binding share its word, so the runtime sees one buffer."""
        words = self.translation.words
        word = words.setdefault(
            (source, type.ir), Word(source, type, name, WORD_BYTES * len(words))
        )
        if word.offset not in self._words:
            with self.in_prologue():
                place = self.offset(CONTEXT, word.offset)
                self._words[word.offset] = self.emit(type, f"load {type.ir}, {place}")
        return self._words[word.offset]._replace(type=type)

    def described(self, descriptor: Descriptor, role: Role, type: Type) -> Value:
        """A parameter of the descriptor. A choice among all keeps a uniform index uniform."""
        set, binding, name, length, element = descriptor
        if element is None:
            raise InvalidError("an array of descriptors can only be indexed")
        if not 0 < length <= MOST_DESCRIPTORS:
            raise InvalidError(f"an array of descriptors must have from 1 to {MOST_DESCRIPTORS}")

        def fetch(index: int) -> Value:
            spelt = name + f"[{index}]" * (length > 1) + f".{role}" * (role == Role.RANGE)
            return self.word(Slot(role, set, binding, index), type, spelt)

        return self.choose(element, length, fetch)

    def choose(self, index: Value, count: int, fetch: Callable[[int], Value]) -> Value:
        """`fetch(index)`, where an index that is out of range yields the first."""
        if index.number is not None:
            return fetch(index.number if index.number < count else 0)
        self.translation.expand(count)
        value = fetch(0)
        for other in range(1, count):
            is_it = self.compare("eq", index, constant(index.type, other))
            value = self.select(is_it, fetch(other), value)
        return value

    def guarded(self, condition: Value | None, write: Callable[[], Value | None]) -> Value | None:
        """Write code that runs only under the condition. Otherwise its result is zero."""
        if condition is None:
            return write()
        before, inside, after = self.label, f"in{len(self.lines)}", f"past{len(self.lines)}"
        self.emit(VOID, f"br {condition}, label %{inside}, label %{after}")
        self.lines.append(f"{inside}:")
        value = write()
        self.emit(VOID, f"br label %{after}")
        self.lines.append(f"{after}:")
        self.exits[self.block] = after
        if value is None:
            return None
        sources = f"[ {value.text}, %{inside} ], [ {zero(value.type).text}, %{before} ]"
        return self.emit(value.type, f"phi {value.type.ir} {sources}")

    def index(self, id: int) -> Value:
        """Indices are signed, and here have at least 32 bits."""
        value = self.operand(id, "int")
        return self.resize(value, INT, signed=True) if value.type.bits < INT.bits else value


class Step(NamedTuple):
    """An index that is not constant."""

    value: Value
    stride: int
    length: int


class Place(NamedTuple):
    """The `note` of a pointer: how it was reached from its variable."""

    pointee: int  # A cast to another type leaves the note behind.
    layout: Layout
    descriptor: Descriptor | None = None
    pushed: int = 0  # The size of the push constants, if it is among them.
    name: str = ""
    offset: int = 0
    steps: tuple[Step, ...] = ()
    condition: Value | None = None  # Whether a texel is in its image.
