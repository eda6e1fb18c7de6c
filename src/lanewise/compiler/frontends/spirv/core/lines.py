"""Source lines, from OpLine or the debug instruction sets. Faults in them only lose lines."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from lanewise.compiler.frontends.spirv.core.module import EXTENDED, Module, string
from lanewise.compiler.frontends.spirv.core.values import InvalidError

_SOURCE_CONTINUED, _SOURCE, _STRING, _CONSTANT = 2, 3, 7, 43  # Opcodes.
_DEBUG_UNIT, _DEBUG_SOURCE, _DEBUG_SOURCE_CONTINUED, _DEBUG_LINE = 1, 35, 102, 103
_DEBUG_SETS = ("NonSemantic.Shader.DebugInfo.", "OpenCL.DebugInfo.100")


class SourceLines:
    """Only those of the main file count, so code from a header gets the line that calls it."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._sets = {id for id, name in module.imports.items() if name.startswith(_DEBUG_SETS)}
        self._strings: dict[int, bytes] = {}  # By the id of an OpString, or of a DebugSource.
        self._texts: dict[bytes, list[bytes]] = {}  # By the file's name.
        self._open: list[bytes] = []  # The text that the next instruction may continue.
        self._units: list[bytes] = []
        for position in module.debug if module.lines or self._sets else ():
            with suppress(InvalidError, LookupError):
                self._read(*module.at(position))

    def _read(self, opcode: int, words: Sequence[int]) -> None:
        if opcode == _STRING:
            self._strings[words[0]] = string(words[1:])
        elif opcode == _SOURCE:
            self._units.append(name := self._strings[words[2]])
            self._open = self._texts[name] = [string(words[3:])]
        elif opcode == _SOURCE_CONTINUED:
            self._open.append(string(words))
        elif words[2] not in self._sets:
            return
        elif words[3] == _DEBUG_SOURCE:
            self._strings[words[1]] = name = self._strings[words[4]]
            self._open = self._texts[name] = [self._strings[words[5]]]
        elif words[3] == _DEBUG_SOURCE_CONTINUED:
            self._open.append(self._strings[words[4]])
        elif words[3] == _DEBUG_UNIT:
            self._units.append(self._strings[words[6]])

    def _marks(self, positions: Iterable[int]) -> Iterator[tuple[int, bytes, int]]:
        """Each position at which a line begins, with its file and number."""
        module = self._module
        for position in positions if self._strings else ():
            opcode, words = module.at(position)
            with suppress(LookupError):
                if opcode == EXTENDED and words[2] in self._sets and words[3] == _DEBUG_LINE:
                    opcode, constant = module.at(module.definitions[words[5]])
                    if opcode == _CONSTANT:
                        yield position, self._strings[words[4]], constant[2]
                elif position in module.lines:
                    words = module.at(module.lines[position])[1]
                    yield position, self._strings[words[0]], words[1]

    @cached_property
    def file(self) -> bytes:
        """The main file's name: the first that was compiled and has code, or else any with code."""
        code = (position for body in self._module.functions.values() for position in body)
        if not self._units:
            return next((file for _, file, _ in self._marks(code)), b"")
        files = dict.fromkeys(file for _, file, _ in self._marks(code))
        return next(filter(files.__contains__, (*self._units, *files)), b"")

    @property
    def text(self) -> bytes:
        """That of the main file, if the module carries it."""
        text = b"".join(self._texts.get(self.file, ()))
        is_prefaced = text.startswith(b"// OpModuleProcessed")  # By glslang, for SPIR-V 1.0.
        return text.partition(b"\n#line 1\n")[2] if is_prefaced else text

    def within(self, positions: Sequence[int]) -> dict[int, int]:
        """The line that begins at each of those positions where one does."""
        return {at: line for at, file, line in self._marks(positions) if file == self.file}
