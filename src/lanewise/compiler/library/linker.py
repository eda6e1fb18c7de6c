"""Finds, generates or derives each built-in function that a module calls, and appends it."""

import re
from collections.abc import Iterable
from functools import cache

from lanewise.compiler import library, primitives
from lanewise.compiler.frontends import text
from lanewise.compiler.library import index
from lanewise.compiler.library.definition import PREFIX, Definition
from lanewise.compiler.library.overloads import GENERIC, Overload, Type, demangle, from_key
from lanewise.compiler.program import CompileError

_DECLARATION = re.compile(r"\ndeclare [^@\n]*(@_[\w$.]+)\(.*")
_USES = re.compile(rf"(?:{re.escape(PREFIX)}|{primitives.PREFIX})[-\w$.]+")


def link(ir: str, relaxed: bool) -> str:
    added: list[str] = []
    present = set(_USES.findall(ir))

    def define(declaration: re.Match[str]) -> str:
        symbol = declaration[1]
        overload = demangle(symbol[1:])
        if symbol in present or not library.provides(text.plain_name(symbol)):
            return declaration[0]
        if overload is None or (definition := _choose(overload, relaxed)) is None:
            name = text.plain_name(symbol)
            raise CompileError(f"error: this overload of '{name}' is not defined: {symbol[1:]}\n")
        added.append(definition.text(symbol))
        return ""

    ir = _DECLARATION.sub(define, ir)
    return f"{ir}\n{with_dependencies(added, present)}"


def with_dependencies(functions: Iterable[str], present: Iterable[str] = ()) -> str:
    """The functions and all that they use, but for the symbols that the module has already."""
    texts, known = list(functions), set(present)
    for code in texts:  # It grows on the way.
        for symbol in _USES.findall(code):
            if symbol not in known:
                known.add(symbol)
                texts.append(_text_of(symbol))
    return "\n".join(texts)


def external(name: str) -> str:
    """The definition of a function that uses no other, for callers with C's convention."""
    definition = _entry(name)
    assert isinstance(definition, Definition)
    return definition._replace(attributes="nounwind").text(f"@{name}", linkage="")


def prototype(overload: Overload) -> list[str] | None:
    """The types of a built-in function's result and parameters, or None if there is none such."""
    if (definition := _resolve(overload)) is None:
        return None
    types = map(text.value_type, (definition.result, *definition.parameters))
    return [type.removesuffix(" addrspace(0)") for type in types]


def _choose(overload: Overload, relaxed: bool) -> Definition | None:
    looser = _resolve(overload._replace(name=f"__relaxed_{overload.name}")) if relaxed else None
    return looser or _resolve(overload)


def _text_of(symbol: str) -> str:
    entry = _entry(symbol.removeprefix(PREFIX))
    return entry if isinstance(entry, str) else entry.text(symbol)


def _entry(key: str) -> index.Entry:
    """A key that starts with a number of lanes stands for that many calls of the rest."""
    lanes, _, rest = key.partition(".")
    if lanes.isdigit() and isinstance(scalar := _entry(rest), Definition):
        from lanewise.compiler.library import derive

        return derive.for_vectors(scalar, rest, [Type("", int(lanes))] * len(scalar.parameters))
    if (entry := index.find(key) or _resolve(from_key(key))) is None:
        raise CompileError(f"error: the built-in library lacks {key}\n")
    return entry


@cache
def _resolve(overload: Overload) -> Definition | None:
    name, types = overload
    if not library.provides(name):
        return None
    if isinstance(entry := index.find(overload.key), Definition):
        return entry
    # Imported late: they take longer to load than a simple kernel takes to link.
    from lanewise.compiler.library import conversions, derive, vectors

    if generated := conversions.generate(overload) or vectors.generate(overload):
        return generated
    if any(type.lanes for type in types):
        scalars = tuple(type._replace(lanes=0) for type in types)
        for scalar in (Overload(f"__lane_{name}", scalars), Overload(name, scalars)):
            if definition := _resolve(scalar):
                return derive.for_vectors(definition, scalar.key, types)
    generic = Overload(
        name, tuple(type if type.space is None else type._replace(space=GENERIC) for type in types)
    )
    if generic != overload and (definition := _resolve(generic)):
        return derive.in_spaces(definition, generic.key, types)
    return None
