"""A library function as IR text, and a small writer for the ones that Python generates."""

from collections.abc import Iterable
from typing import NamedTuple

from lanewise.compiler.frontends.text import value_type

PREFIX = "@lw."  # Then a key. The library's functions name each other so, and so clash with none.
INLINE = "alwaysinline convergent nounwind"


class Definition(NamedTuple):
    result: str  # A type.
    parameters: tuple[str, ...]  # Each a type and its attributes. They are named %v0, %v1...
    body: str
    attributes: str = INLINE

    def text(self, symbol: str, linkage: str = "internal spir_func") -> str:
        parameters = ", ".join(f"{type} %v{i}" for i, type in enumerate(self.parameters))
        header = f"{self.result} {symbol}({parameters}) {self.attributes}"
        return f"define {linkage} {header} {{\n{self.body}\n}}\n"


class Writer:
    """Builds straight-line code. A value is written with its type, as in `i32 %v0`."""

    def __init__(self, parameters: Iterable[str]) -> None:
        self._parameters = tuple(parameters)
        self._lines: list[str] = []
        self.arguments = [f"{type} %v{i}" for i, type in enumerate(self._parameters)]

    def emit(self, type: str, instruction: str) -> str:
        name = f"%t{len(self._lines)}"
        self._lines.append(f"  {instruction}" if type == "void" else f"  {name} = {instruction}")
        return f"{type} {name}"

    def binary(self, operation: str, left: str, right: str | int) -> str:
        return self.emit(value_type(left), f"{operation} {left}, {_operand(right)}")

    def compare(self, predicate: str, left: str, right: str | int | float) -> str:
        """Of scalars. A constant real must be exact in the type."""
        kind = "icmp" if left.startswith("i") else "fcmp"
        return self.emit("i1", f"{kind} {predicate} {left}, {_operand(right)}")

    def select(self, condition: str, if_true: str, if_false: str) -> str:
        return self.emit(value_type(if_true), f"select {condition}, {if_true}, {if_false}")

    def cast(self, operation: str, value: str, type: str) -> str:
        if value_type(value) == type:
            return value
        return self.emit(type, f"{operation} {value} to {type}")

    def intrinsic(self, name: str, *arguments: str) -> str:
        """LLVM declares an intrinsic, and adds the types to its name, when it reads the call."""
        type = value_type(arguments[0])
        return self.emit(type, f"call {type} @llvm.{name}({', '.join(arguments)})")

    def call(self, type: str, key: str, *arguments: str) -> str:
        return self.emit(type, f"call spir_func {type} {PREFIX}{key}({', '.join(arguments)})")

    def extract(self, vector: str, index: int | str) -> str:
        element = value_type(vector)[:-1].partition(" x ")[2]
        index = f"i32 {index}" if isinstance(index, int) else index
        return self.emit(element, f"extractelement {vector}, {index}")

    def gather(self, values: list[str]) -> str:
        """A vector of scalars."""
        type = f"<{len(values)} x {value_type(values[0])}>"
        vector = f"{type} poison"
        for lane, value in enumerate(values):
            vector = self.emit(type, f"insertelement {vector}, {value}, i32 {lane}")
        return vector

    def offset(self, pointer: str, element: str, index: str) -> str:
        return self.emit(
            value_type(pointer), f"getelementptr inbounds {element}, {pointer}, {index}"
        )

    def finish(self, value: str = "void") -> Definition:
        type = value_type(value)
        body = "\n".join([*self._lines, f"  ret {'void' if type == 'void' else value}"])
        return Definition(type, self._parameters, body)


def _operand(value: str | int | float) -> str:
    if isinstance(value, str):
        return value[len(value_type(value)) + 1 :]
    return f"{value:.1f}" if isinstance(value, float) else str(value)
