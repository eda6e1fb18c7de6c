"""Turns a unit of portable IR into a program: checks that it is whole, and reads its kernels."""

import re
from typing import NamedTuple

from lanewise import cache
from lanewise.compiler import library, primitives
from lanewise.compiler.frontends import text
from lanewise.compiler.frontends.layout import Layouts
from lanewise.compiler.frontends.signatures import Annotations
from lanewise.compiler.frontends.units import Unit
from lanewise.compiler.program import GLOBAL, LOCAL, CompileError, Program, Signature

PRINT = "@__printf_begin"
_CONSTRUCTORS = "@llvm.global_ctors"
_STORAGE = re.compile(r"(?:[^\"]*?addrspace\((\d)\) )??(?:\w+ )*?(global|constant) ")
# Generated code has its own use for these, as its entry point or from the C library.
_RESERVED = re.compile(
    r"@(?:lanewise_\w+|mem(?:cpy|move|set)|(?:ceil|floor|fma|fmax|fmin|fmod|ldexp|nearbyint|rint"
    r"|round|roundeven|sqrt|trunc)f?)"
)
_ALLOCATIONS = re.compile(r" = alloca (.*)")


class _Needs(NamedTuple):
    """What a function or variable uses, itself or through those that it names."""

    local_variables: frozenset[str] = frozenset()
    private_bytes: int = 0
    prints: bool = False
    has_intel_sub_groups: bool = False


def describe(unit: Unit, log: str = "") -> Program:
    """Raises CompileError, with `log` first, for recursion or for a name that nothing defines."""
    module = _Module(unit.ir)
    try:
        kernels = {
            text.name_of(symbol): module.signature(symbol)
            for symbol, function in module.functions.items()
            if "spir_kernel " in function.header
        }
    except CompileError as error:
        raise CompileError(f"{log}error: {error}\n") from None
    ir = unit.ir
    if constructors := module.variables.pop(_CONSTRUCTORS, ""):  # The runtime launches them.
        ir = ir.replace(f"\n{_CONSTRUCTORS} = {constructors}", "")
    for symbol in filter(_RESERVED.fullmatch, module.variables):
        ir = re.sub(rf'"[^"]*"|({symbol})(?![-\w$.])', lambda m: m[0] + ".own" * bool(m[1]), ir)
    return Program(
        ir=ir,
        digest=cache.key(ir, unit.relaxed, unit.flush_denormals),
        kernels=kernels,
        variable_bytes=sum(module.size(symbol) for symbol in module.stored_in(GLOBAL)),
        initializers=tuple(name for name in kernels if name.startswith("_GLOBAL__")),
        relaxed=unit.relaxed,
        flush_denormals=unit.flush_denormals,
    )


class _Module:
    def __init__(self, ir: str) -> None:
        self.functions = text.functions(ir)
        self.variables = text.variables(ir)
        self._layouts = Layouts(ir)
        self._annotations = Annotations(ir, self._layouts)
        self._locals = self.stored_in(LOCAL)
        self._needs: dict[str, _Needs] = {}

    def stored_in(self, space: int) -> set[str]:
        """The writable variables that the module defines in an address space."""
        return {
            symbol
            for symbol, definition in self.variables.items()
            if (storage := _STORAGE.match(definition))
            and storage.groups() == (str(space), "global")
            and not definition.startswith("extern")
        }

    def size(self, variable: str) -> int:
        return self._layouts.size(self.variables[variable].partition("global ")[2])

    def signature(self, kernel: str) -> Signature:
        needs = self._explore(kernel)
        signature = self._annotations.signature(kernel, self.functions[kernel].header)
        # Intel's compilers make each row of 8 a sub-group, and code for them counts on that.
        width, *others = signature.required_group or (0,)
        has_rows = needs.has_intel_sub_groups and width == 8 and others != [1, 1]
        return signature._replace(
            required_sub_group=signature.required_sub_group or width * has_rows,
            local_bytes=sum(map(self.size, needs.local_variables)),
            private_bytes=needs.private_bytes,
            prints=needs.prints,
        )

    def _explore(self, kernel: str) -> _Needs:
        """Walk the calls depth first, without recursion, as a chain of them may be long."""
        path = {kernel: (names := self._named_by(kernel), iter(names))}
        while path:
            function = next(reversed(path))
            names, pending = path[function]
            symbol = next(pending, None)
            if symbol is None:
                del path[function]
                self._needs[function] = self._combine(function, names)
            elif symbol in path:
                cycle = [*list(path)[list(path).index(symbol) :], symbol]
                calls = " calls ".join(f"'{_readable(caller)}'" for caller in cycle)
                raise CompileError(f"recursion is not allowed: {calls}")
            elif symbol in self._needs:
                continue
            elif symbol in self.functions:
                path[symbol] = (names := self._named_by(symbol), iter(names))
            else:
                self._needs[symbol] = self._leaf(symbol, function)
        return self._needs[kernel]

    def _named_by(self, function: str) -> list[str]:
        return list(dict.fromkeys(text.symbols(self.functions[function].body)))

    def _leaf(self, symbol: str, user: str) -> _Needs:
        if symbol in self.variables:
            defined = not self.variables[symbol].startswith("extern")
        else:
            defined = symbol.startswith("@llvm.") or library.provides(text.plain_name(symbol))
            # A built-in's name without its overload is one that the program itself declared.
            defined &= symbol.startswith(("@llvm.", "@_"))
            defined |= symbol in (primitives.CHECK, primitives.REQUIRE)
        if not defined:
            raise CompileError(
                f"'{_readable(user)}' uses '{_readable(symbol)}', which is not defined"
            )
        is_intels = text.plain_name(symbol).startswith("intel_sub_group_")
        return _Needs(frozenset({symbol} & self._locals), 0, symbol == PRINT, is_intels)

    def _combine(self, function: str, names: list[str]) -> _Needs:
        needs = [self._needs[name] for name in names]
        allocations = _ALLOCATIONS.findall(self.functions[function].body)
        return _Needs(
            frozenset().union(*(need.local_variables for need in needs)),
            sum(map(self._layouts.size, allocations))
            + max((need.private_bytes for need in needs), default=0),
            any(need.prints for need in needs),
            any(need.has_intel_sub_groups for need in needs),
        )


def _readable(symbol: str) -> str:
    return text.plain_name(symbol).removeprefix("__clang_ocl_kern_imp_")
