"""Brings back the built-in overloads that a program hides by declaring one of its own.

Clang declares a built-in function only if it finds nothing else of that name. Declaring them all
beforehand would slow every build, so the few programs in need are compiled again with prototypes.
"""

import re
from collections.abc import Sequence

from lanewise.compiler import library
from lanewise.compiler.frontends import clang, text

_OVERLOAD = r"OVERLOAD: \[#(.*)#\]\w+\((.*)\)"
_VECTOR = r"(unsigned )?(\w+)(.*) __attribute__\(\(ext_vector_type\((\d+)\)\)\)"


def suspects(ir: str, messages: str) -> set[str]:
    """The built-in names that a program overloads or, if it failed, that its errors mention."""
    if ir:
        names = [text.plain_name(name) for name in re.findall(r"\ndefine [^@\n]*(@_Z\w+)", ir)]
    else:
        names = re.findall(r"\b\w+(?=[('])", messages)
    return set(filter(library.provides, names))


def prototypes(name: str, arguments: Sequence[str]) -> bytes:
    """Every standard overload, on one line. Clang lists them as completions of a call."""
    call = f"void f(void) {{ {name}(\n); }}".encode()
    listing, _ = clang.run([*arguments, "-fsyntax-only", "-code-completion-at=-:2:1"], call)
    declarations = []
    for result, parameters in re.findall(_OVERLOAD, listing.decode()):
        types = ", ".join(map(_spell, re.sub("<#|#>", "", parameters).split(", ")))
        declarations.append(f"__attribute__((overloadable)) {_spell(result)} {name}({types});")
    return "".join(declarations).encode()


def _spell(type: str) -> str:
    """Clang prints a vector's width last, even for a pointer to one."""
    if vector := re.fullmatch(_VECTOR, type):
        return f"{'u' * bool(vector[1])}{vector[2]}{vector[4]}{vector[3]}"
    return type or "void"
