"""Reading the IR that LLVM prints, without parsing all of it.

LLVM escapes quotes and line breaks in strings, and only a function's body is indented. So a pattern
that starts at a line break, or that contains a quote, never matches inside a string constant.
"""

import re
from typing import NamedTuple

SYMBOL = r'@(?:[-\w$.]+|"[^"]*")'
symbols = re.compile(SYMBOL).findall
_NESTING = re.compile(r'"[^"]*"|[][(){}<>,]')


class Function(NamedTuple):
    header: str  # The line that opens the definition, without `define`.
    body: str


def functions(ir: str) -> dict[str, Function]:
    """The definitions, by symbol."""
    found = {}
    for chunk in ir.split("\ndefine ")[1:]:
        end = chunk.index("\n")
        header = chunk[:end]
        found[symbols(header)[0]] = Function(header, chunk[end : chunk.index("\n}", end)])
    return found


def declarations(ir: str) -> dict[str, str]:
    """Each function's declaration, without `declare`, by symbol."""
    return {symbols(line)[0]: line for line in re.findall(r"\ndeclare (.*)", ir)}


def variables(ir: str) -> dict[str, str]:
    """What follows the `=` of each global variable, by symbol."""
    return dict(re.findall(rf"\n({SYMBOL}) = (.*)", ir))


def split_list(text: str, start: int = 0) -> list[str]:
    """The comma-separated items from `start` up to the end or an unmatched closing bracket."""
    items, depth, end = [], 0, len(text)
    for match in _NESTING.finditer(text, start):
        token = match[0]
        if token in "([{<":
            depth += 1
        elif token in ")]}>":
            depth -= 1
            if depth < 0:
                end = match.start()
                break
        elif token == "," and depth == 0:
            items.append(text[start : match.start()].strip())
            start = match.end()
    last = text[start:end].strip()
    return [*items, last] if last else items


def parameters(header: str, symbol: str) -> list[str]:
    """The parameters of a definition or declaration, or the arguments of a call."""
    return split_list(header, header.index(symbol + "(") + len(symbol) + 1)


def value_type(typed: str) -> str:
    """The scalar, pointer or vector type that a parameter or argument starts with."""
    if typed.startswith("<"):
        return typed[: typed.index(">") + 1]
    if typed.startswith("ptr addrspace("):
        return typed[: typed.index(")") + 1]
    return typed.partition(" ")[0]


def vector_shape(type: str) -> tuple[int, str]:
    """The number of lanes, which is 0 for a scalar, and the element's type."""
    if not type.startswith("<"):
        return 0, type
    lanes, _, element = type[1:-1].partition(" x ")
    return int(lanes), element


def vector_of(lanes: int, element: str) -> str:
    return f"<{lanes} x {element}>" if lanes else element


def unescape(text: str) -> bytes:
    """The bytes that the inside of a quoted string stands for."""
    if "\\" not in text:
        return text.encode()
    return re.sub(
        rb"\\(\\|..)", lambda m: m[1] if m[1] == b"\\" else bytes([int(m[1], 16)]), text.encode()
    )


def name_of(symbol: str) -> str:
    return unescape(symbol[1:].strip('"')).decode(errors="replace")


def plain_name(symbol: str) -> str:
    """A function's name as its author wrote it, unless it is a member of a class or namespace."""
    name = name_of(symbol)
    if mangled := re.match(r"_ZL?(\d+)", name):
        return name[mangled.end() : mangled.end() + int(mangled[1])]
    return name
