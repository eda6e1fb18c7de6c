"""The names in sight while a module is read, and the rules for declaring them."""

import re

from lanewise.compiler.frontends.hsail.model import (
    InvalidError,
    Label,
    Module,
    Register,
    Routine,
    Symbol,
    Variable,
)

_REGISTER = re.compile(r"\$([csdq])(0|[1-9]\d{0,4})")
_BITS = {"c": 1, "s": 32, "d": 64, "q": 128}
_MOST_CONTROL_REGISTERS, _MOST_WORDS = 128, 2048


class Scope:
    """That of a routine, or of an argument block."""

    def __init__(self) -> None:
        self.symbols: dict[str, Symbol] = {}
        self.labels: dict[str, Label] = {}
        self.awaited: dict[str, int] = {}  # Where each label that is yet to come was first used.
        self.calls = 0
        self.passed: set[Symbol] = set()


class Scopes:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.open: list[Scope] = []
        self.used: set[Symbol] = set()
        self.formals: dict[Variable, str] = {}  # The opcode that may access each.
        self._registers: dict[str, Register] = {}
        self._counts = dict.fromkeys(_BITS, 0)
        self._arguments: dict[object, Variable] = {}
        self._numbered = 0

    def enter(self) -> Scope:
        if not self.open:
            self._registers, self._arguments, self._counts = {}, {}, dict.fromkeys(_BITS, 0)
        self.open.append(Scope())
        return self.open[-1]

    def leave(self) -> None:
        for name, place in self.open.pop().awaited.items():
            raise InvalidError(f"there is no label {name} in this block", place)

    def register(self, name: str) -> Register:
        if name not in self._registers:
            if not (found := _REGISTER.fullmatch(name)):
                raise InvalidError(f"{name[:60]} is not a register")
            counts = self._counts
            counts[found[1]] = max(counts[found[1]], int(found[2]) + 1)
            if counts["c"] > _MOST_CONTROL_REGISTERS:
                raise InvalidError(f"there are {_MOST_CONTROL_REGISTERS} control registers")
            if counts["s"] + 2 * counts["d"] + 4 * counts["q"] > _MOST_WORDS:
                raise InvalidError(f"the $s, $d and $q registers share {_MOST_WORDS} words")
            self._registers[name] = Register(_BITS[found[1]])
        return self._registers[name]

    def label(self, name: str, place: int) -> Label:
        if not self.open:
            raise InvalidError(f"there is no label {name} here", place)
        scope = self.open[-1]
        if name not in scope.labels:
            scope.labels[name], scope.awaited[name] = Label(), place
        return scope.labels[name]

    def define_label(self, name: str, place: int) -> Label:
        label = self.label(name, place)
        if self.open[-1].awaited.pop(name, None) is None:
            raise InvalidError(f"the label {name} is defined twice", place)
        return label

    def number(self, label: Label) -> int:
        """What stands for a label's address."""
        if not label.number:
            label.number = self._numbered = self._numbered + 1
        return label.number

    def find(self, name: str) -> Symbol:
        for symbols in (*(scope.symbols for scope in reversed(self.open)), self.module.symbols):
            if name in symbols:
                self.used.add(symbols[name])
                return symbols[name]
        raise InvalidError(f"{name} is not declared")

    def declare(self, symbol: Symbol) -> None:
        symbols = self.open[-1].symbols if self.open else self.module.symbols
        is_final = self.module.is_final
        if self.open and isinstance(symbol, Variable) and symbol.segment != "arg":
            symbols = self.open[0].symbols  # Before 1.0, it could be written in an inner block.
        first = symbols.setdefault(symbol.name, symbol)
        if first is not symbol:
            is_signature = isinstance(symbol, Routine) and symbol.kind == "signature"
            is_again = is_final if is_signature else symbol.is_definition and first.definition
            if self.open or is_again:
                raise InvalidError(f"{symbol.name} is defined twice", symbol.place)
            if not agree(first, symbol) or (is_final and first.is_exported != symbol.is_exported):
                raise InvalidError(f"{symbol.name} was declared differently", symbol.place)
        if symbol.is_definition:
            first.definition = symbol.definition = symbol
        if len(self.open) == 2 and isinstance(symbol, Variable) and symbol.segment == "arg":
            # Argument blocks never overlap, so a routine with many calls needs few variables.
            place = len(symbols), symbol.count, _traits(symbol)
            symbol.definition = self._arguments.setdefault(place, symbol)


def agree(first: Symbol, second: Symbol) -> bool:
    """Whether two declarations can be of one thing."""
    if isinstance(first, Routine) and isinstance(second, Routine):
        return first.kind == second.kind and same_formals(first, second)
    if isinstance(first, Variable) and isinstance(second, Variable):
        counts = first.count, second.count
        same_length = counts[0] == counts[1] or (0 in counts and None not in counts)
        return same_length and _traits(first) == _traits(second)
    return False


def same_formals(first: Routine, second: Routine) -> bool:
    return len(first.results) == len(second.results) and _formals(first) == _formals(second)


def _formals(routine: Routine) -> list[object]:
    return [(each.count, _traits(each)) for each in (*routine.results, *routine.parameters)]


def _traits(variable: Variable) -> object:
    return variable.segment, variable.type, variable.alignment, variable.is_const, variable.on_agent
