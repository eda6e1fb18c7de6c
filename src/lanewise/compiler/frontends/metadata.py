"""Writes a module's metadata: line tables, and what `signatures` reads of each kernel."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from lanewise.compiler.frontends.signatures import COLUMNS
from lanewise.compiler.frontends.text import quote


class Argument(NamedTuple):
    """Its fields are the `COLUMNS`."""

    name: str
    type: str
    base_type: str
    space: int
    access: str = "none"
    qualifiers: str = ""


class Metadata:
    def __init__(self) -> None:
        self._nodes: list[str] = []
        self._named: list[str] = []
        self._locations: dict[tuple[str, int], str] = {}

    def of_kernel(self, arguments: Sequence[Argument], others: Mapping[str, Sequence[int]]) -> str:
        """What follows its attributes. `others` are such as `reqd_work_group_size`."""
        lists: dict[str, Sequence[int | str]] = {
            f"kernel_arg_{column}": [argument[index] for argument in arguments]
            for index, column in enumerate(COLUMNS)
        }
        lists.update(others)
        return "".join(f" !{name} {self._list(items)}" for name, items in lists.items())

    def scope(self) -> str:
        """A new one, for the `!dbg` of a function that has lines."""
        type = self._node("!DISubroutineType(types: !{})")
        return self._node(
            f'distinct !DISubprogram(name: "function", type: {type}, '
            f"spFlags: DISPFlagDefinition, unit: {self._unit})"
        )

    def location(self, scope: str, line: int) -> str:
        """What follows an instruction."""
        if (scope, line) not in self._locations:
            node = self._node(f"!DILocation(line: {line}, scope: {scope})")
            self._locations[scope, line] = f", !dbg {node}"
        return self._locations[scope, line]

    def lines(self) -> list[str]:
        """The end of the module."""
        return [*self._named, *(f"!{number} = {node}" for number, node in enumerate(self._nodes))]

    @cached_property
    def _unit(self) -> str:
        file = self._node('!DIFile(filename: "module", directory: "")')
        unit = self._node(
            f"distinct !DICompileUnit(language: DW_LANG_C99, file: {file}, "
            "emissionKind: LineTablesOnly)"
        )
        version = self._node('!{i32 2, !"Debug Info Version", i32 3}')
        self._named += f"!llvm.dbg.cu = !{{{unit}}}", f"!llvm.module.flags = !{{{version}}}"
        return unit

    def _list(self, items: Iterable[int | str]) -> str:
        spelled = ("!" + quote(x.encode()) if isinstance(x, str) else f"i32 {x}" for x in items)
        return self._node(f"!{{{', '.join(spelled)}}}")

    def _node(self, text: str) -> str:
        self._nodes.append(text)
        return f"!{len(self._nodes) - 1}"
