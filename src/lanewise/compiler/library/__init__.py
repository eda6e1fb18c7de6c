"""The built-in functions, written once for every device in terms of `compiler.primitives`."""

from functools import cache

from lanewise import built

NAMES = "names"

_REAL = ("ceil", "floor", "fma", "fmax", "fmin", "rint", "roundeven", "trunc")
C_FUNCTIONS = ("memcpy", "memmove", "memset", *_REAL, *(f"{name}f" for name in _REAL))
"""Those of C's library that generated code may call."""


def link(ir: str, relaxed: bool) -> str:
    """Define, as internal functions, the built-ins that `ir` declares.

    Raises CompileError for an overload that the library lacks.
    """
    from lanewise.compiler.library import linker  # Front ends need only `provides`.

    return linker.link(ir, relaxed)


def half_support() -> str:
    """IR that defines the routines which LLVM calls where a machine cannot convert halves."""
    from lanewise.compiler.library import linker

    return "".join(map(linker.external, ("__extendhfsf2", "__truncsfhf2", "__truncdfhf2")))


def c_function(name: str) -> str:
    """IR that defines one of C_FUNCTIONS."""
    from lanewise.compiler.library import linker

    return linker.external(f"__c_{name}").replace(f"@__c_{name}(", f"@{name}(")


def provides(name: str) -> bool:
    """Whether some built-in function has this name, before mangling."""
    return name in _names()


@cache
def _names() -> frozenset[str]:
    with open(built.path(f"library/{NAMES}"), encoding="ascii") as file:
        return frozenset(file.read().split())
