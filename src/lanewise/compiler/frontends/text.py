"""Reading the IR that LLVM prints, without parsing all of it.

LLVM escapes quotes and line breaks in strings, and only a function's body is indented. So a pattern
that starts at a line break, or that contains a quote, never matches inside a string constant.
"""

import re
from typing import NamedTuple

from lanewise.compiler.ir import types

HEADER = """; Portable IR
target datalayout = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512\
-v1024:1024-G1"
target triple = "spir64"
"""
SYMBOL = r'@(?:[-\w$.]+|"[^"]*")'
symbols = re.compile(SYMBOL).findall
_BRACKETS = re.compile(r'"[^"]*"|[][(){}<>]')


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


def enclosed(text: str, start: int) -> str:
    """From the bracket at `start` to the one that closes it."""
    depth = 0
    for token in _BRACKETS.finditer(text, start):
        depth += (token[0] in "([{<") - (token[0] in ")]}>")
        if not depth:
            return text[start : token.end()]
    raise ValueError(f"a bracket is not closed in {text!r}")


def parameters(header: str, symbol: str) -> list[str]:
    """The parameters of a definition or declaration, or the arguments of a call."""
    return types.split_list(enclosed(header, header.index(symbol + "(") + len(symbol))[1:-1])


def value_type(typed: str) -> str:
    """The type that a parameter, operand or initialiser starts with."""
    if typed[0] in "[{<":
        return enclosed(typed, 0)
    if typed.startswith("ptr addrspace("):
        return typed[: typed.index(")") + 1]
    if typed.startswith('%"'):
        return typed[: typed.index('"', 2) + 1]
    return typed.partition(" ")[0].rstrip(",")


def quote(data: bytes) -> str:
    """As a string of LLVM's, in which nothing looks like code."""
    return '"' + re.sub(rb"[^\w.$]", lambda found: b"\\%02X" % found[0][0], data).decode() + '"'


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
