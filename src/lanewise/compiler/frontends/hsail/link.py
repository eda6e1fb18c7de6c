"""Joins modules: each declaration finds its definition."""

from collections.abc import Sequence

from lanewise.compiler.frontends.hsail.errors import LinkError
from lanewise.compiler.frontends.hsail.model import Module, Routine, Symbol
from lanewise.compiler.frontends.hsail.scopes import agree

# Kernels keep their names in LLVM, where these have other meanings.
_RESERVED = ("&llvm.", "&hsail.", "&lw.", "&__lw_", "&__printf_", "&_GLOBAL__")


def link(modules: Sequence[Module]) -> list[Routine]:
    """All that is defined. A name that stays undefined is an error only if a kernel uses it."""
    exported: dict[str, Symbol] = {}
    kernels: dict[str, Symbol] = {}
    routines = []
    for module in modules:
        for name, symbol in module.symbols.items():
            if (found := symbol.definition) is None:
                continue
            is_kernel = isinstance(found, Routine) and found.kind == "kernel"
            for names, belongs in ((exported, found.is_exported), (kernels, is_kernel)):
                if belongs and names.setdefault(name, found) is not found:
                    raise LinkError(module.message(found.place, f"another module defines {name}"))
            if is_kernel and name.startswith(_RESERVED):
                raise LinkError(module.message(found.place, f"the name {name} is reserved"))
            if isinstance(found, Routine) and found.kind != "signature":
                routines.append(found)
    for module in modules:
        if module.is_large != modules[0].is_large:
            raise LinkError(module.message(0, "the modules differ in their machine model"))
        for name, symbol in module.symbols.items():
            if symbol.definition is None and symbol.is_exported and name in exported:
                if not agree(symbol, exported[name]):
                    problem = f"another module defines {name} differently"
                    raise LinkError(module.message(symbol.place, problem))
                symbol.definition = exported[name]
            if isinstance(symbol, Routine) and symbol.definition:
                symbol.definition.is_addressed |= symbol.is_addressed
    return routines
