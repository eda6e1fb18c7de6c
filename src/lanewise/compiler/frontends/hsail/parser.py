"""Reads the text of a module, in any dialect, and checks it on the way."""

from lanewise.compiler.frontends.hsail import constants
from lanewise.compiler.frontends.hsail.errors import SourceError
from lanewise.compiler.frontends.hsail.instructions import InstructionReader
from lanewise.compiler.frontends.hsail.model import (
    CONTROLS,
    SEGMENTS,
    Dialect,
    InvalidError,
    Module,
    Routine,
    Symbol,
    Variable,
)
from lanewise.compiler.frontends.hsail.scopes import Scopes
from lanewise.compiler.frontends.hsail.tokens import Tokens
from lanewise.compiler.frontends.hsail.variables import (
    OLD_QUALIFIERS,
    QUALIFIERS,
    Qualifiers,
    VariableReader,
)

_ROUTINES = ("kernel", "function", "indirect", "signature")
_LAST_EARLY_VERSION = 99


def parse(text: str, strict: bool = False, title: str = "") -> list[Module]:
    """Before 1.0, a text could hold several modules. Raises SourceError."""
    modules, tokens = [Module(text, title)], None
    try:
        tokens = Tokens(text)
        _Parser(tokens, modules[0], strict).read()
        while tokens.next:
            modules.append(Module(text, title))
            _Parser(tokens, modules[-1], strict).read()
    except InvalidError as error:
        place = tokens.last_place if error.place is None and tokens else error.place
        raise SourceError(modules[0].message(place or 0, error)) from None
    return modules


class _Parser:
    def __init__(self, tokens: Tokens, module: Module, strict: bool) -> None:
        self.tokens, self.module = tokens, module
        self.scopes = Scopes(module)
        self.instructions = InstructionReader(tokens, self.scopes)
        self.variables = VariableReader(tokens, self.scopes, self.instructions)
        while tokens.next in ("pragma", "loc"):
            self._annotation()
        self._header(strict)

    def _header(self, strict: bool) -> None:
        tokens, module = self.tokens, self.module
        if is_final := tokens.expect("module", "version") == "module":
            self.scopes.declare(Symbol(tokens.name("&"), tokens.last_place))
            tokens.expect(":")
        major, _, minor = tokens.integer(), tokens.expect(":"), tokens.integer()
        if (major, minor) != (1, 0) and (is_final or major):
            raise InvalidError(f"HSAIL {major}.{minor} is not supported")
        if not is_final:
            module.dialect = Dialect.PROVISIONAL if strict else Dialect.EARLY
            module.exports_by_default = major == 0 and minor <= _LAST_EARLY_VERSION
        tokens.expect(":")
        module.is_full = tokens.expect("$full", "$base") == "$full"
        tokens.expect(":")
        module.is_large = tokens.expect("$large", "$small") == "$large"
        if is_final:
            tokens.expect(":")
            module.rounding = "zero" * (tokens.expect("$default", "$near", "$zero") == "$zero")
        tokens.expect(";")

    def read(self) -> None:
        tokens, extensions = self.tokens, set()
        while tokens.next and (self.module.is_final or tokens.next != "version"):
            if tokens.accept("extension"):
                if self.module.is_final and len(self.module.symbols) > 1:
                    raise InvalidError("extensions come before all declarations")
                extensions.add(tokens.string())
                if self.module.is_final and "CORE" in extensions and len(extensions) > 1:
                    raise InvalidError('the extension "CORE" excludes all others')
                tokens.expect(";")
            elif tokens.next in CONTROLS and not self.module.is_final:
                self._control(Routine(""))
            elif not self._annotation():
                qualifiers = self.variables.qualifiers()
                if tokens.next in _ROUTINES:
                    self._routine(qualifiers)
                else:
                    self.variables.statement(qualifiers)
        for symbol in self.module.symbols.values() if self.module.is_final else ():
            if not symbol.definition and not symbol.is_exported and symbol in self.scopes.used:
                raise InvalidError(f"{symbol.name} is used, but never defined", symbol.place)

    def _annotation(self) -> bool:
        """Skip a statement that has no effect."""
        tokens = self.tokens
        match tokens.accept("pragma", "loc", "file", "block"):
            case "pragma":
                tokens.listed(self._pragma_operand, ";")
                return True
            case "loc":
                for _ in range(2 if self.module.is_final else 3):
                    if not 0 < tokens.integer() < 2**32 and self.module.is_final:
                        raise InvalidError("lines and columns are 32-bit numbers from 1")
                    if not tokens.is_integer():
                        break
                if tokens.next != ";":
                    tokens.string()
            case "file":
                self.module.allow_old("file")
                tokens.integer()
                tokens.string()
            case "block":
                self.module.allow_old("block")
                tokens.string()
                while not tokens.accept("endblock"):
                    if not tokens.next.startswith(("blockstring", "blocknumeric_")):
                        raise tokens.unexpected("'blockstring', 'blocknumeric' or 'endblock'")
                    tokens.take()
                    tokens.listed(self._pragma_operand, ";")
            case _:
                return False
        tokens.expect(";")
        return True

    def _pragma_operand(self) -> None:
        if self.tokens.next.startswith('"'):
            self.tokens.string()
        elif self.tokens.next == "{":
            constants.read_aggregate(self.tokens, self.module.dialect)
        else:
            self.instructions.anything(may_nest=False)

    def _routine(self, qualifiers: Qualifiers) -> None:
        tokens = self.tokens
        kind = tokens.take()
        if kind == "indirect":
            kind += " " + tokens.expect("function")
        qualifiers.only(*(() if kind == "signature" else ("decl", "prog", *OLD_QUALIFIERS)))
        routine = Routine(tokens.name("&"), tokens.last_place, kind=kind, module=self.module)
        self.variables.link(routine, qualifiers.words)
        is_terse = kind == "signature" and not self.module.is_final
        if tokens.next == "(" or not is_terse:
            routine.parameters = self._formals(kind)
        if kind != "kernel" and (tokens.next == "(" or not is_terse):
            routine.results, routine.parameters = routine.parameters, self._formals(kind)
        self._check_formals(routine)
        if kind == "signature":
            routine.is_exported = False
        elif routine.is_definition and tokens.next == ";":
            self.module.allow_old("function without decl", tokens.place)
            routine.is_definition, routine.is_exported = False, "static" not in qualifiers.words
        self.scopes.declare(routine)
        self.scopes.enter()
        for formal in (*routine.results, *routine.parameters):
            if formal.name:
                self.scopes.declare(formal)
        self.scopes.formals = dict.fromkeys(routine.parameters, "ld")
        self.scopes.formals |= dict.fromkeys(routine.results, "st")
        if routine.is_definition and kind != "signature":
            tokens.expect("{")
            self._statements(routine)
        self.scopes.leave()
        tokens.expect(";")

    def _formals(self, kind: str) -> list[Variable]:
        segment = "kernarg" if kind == "kernel" else "arg"

        def formal() -> Variable:
            qualifiers = self.variables.qualifiers()
            qualifiers.only("align")
            variable = self.variables.declaration(qualifiers, "%", needs_name=kind != "signature")
            if variable.segment != segment:
                raise InvalidError(f"the arguments of a {kind} are in the {segment} segment")
            return variable

        self.tokens.expect("(")
        return self.tokens.listed(formal, ")", may_be_empty=True)

    def _check_formals(self, routine: Routine) -> None:
        if len(routine.results) > 1:
            raise InvalidError("a function has at most one result", routine.results[1].place)
        fixed = routine.parameters if routine.kind == "kernel" else routine.parameters[:-1]
        for formal in (*(routine.results if self.module.is_final else ()), *fixed):
            if formal.count == 0:
                raise InvalidError(
                    "only a function's last argument may lack a length", formal.place
                )

    def _statements(self, routine: Routine) -> None:
        """Those of a routine or an argument block, and its closing brace."""
        tokens, scopes, start = self.tokens, self.scopes, len(routine.body)
        while not tokens.accept("}"):
            word = tokens.next
            if word.startswith("@"):
                routine.body.append(scopes.define_label(tokens.name("@"), tokens.last_place))
                tokens.expect(":")
            elif word == "{" and len(scopes.open) == 1:
                tokens.take()
                scope = scopes.enter()
                self._statements(routine)
                if self.module.is_final and not scope.calls:
                    raise InvalidError("an argument block needs a call")
                for symbol in scope.symbols.values() if self.module.is_final else ():
                    if symbol not in scope.passed:
                        raise InvalidError(f"the call does not pass {symbol.name}", symbol.place)
                scopes.leave()
            elif word in CONTROLS:
                self._control(routine)
            elif tokens.accept("labeltargets"):
                self._label_targets()
            elif word.partition("_")[0] in (*SEGMENTS, *QUALIFIERS, *OLD_QUALIFIERS, "fbarrier"):
                if self.module.is_final and len(routine.body) > start:
                    raise InvalidError(
                        "variables come before labels and instructions", tokens.place
                    )
                self.variables.statement(self.variables.qualifiers())
            elif not self._annotation():
                routine.body.append(instruction := self.instructions.read())
                if (
                    self.module.is_final
                    and instruction.form.opcode == "ret"
                    and len(scopes.open) > 1
                ):
                    raise InvalidError("'ret' cannot be in an argument block", instruction.place)

    def _label_targets(self) -> None:
        """0.95 names the list by the label before it."""
        tokens = self.tokens
        self.module.allow_old("labeltargets")
        if tokens.next.startswith("%"):
            self.scopes.declare(Symbol(tokens.name("%"), tokens.last_place))
            tokens.expect("=")
            tokens.expect("{")
            tokens.listed(self.instructions.label, "}")
            tokens.expect(";")
        else:
            tokens.listed(self.instructions.label, ";")

    def _control(self, routine: Routine) -> None:
        tokens = self.tokens
        name = tokens.take()
        type, count = CONTROLS[name]
        if self.module.is_final and name == "requestedworkgroupspercu":
            self.module.allow_old(name)
        scopes = self.scopes
        if self.module.is_final and (
            routine.body
            or len(scopes.open) > 1
            or len(scopes.open[0].symbols) > len(scopes.formals)
        ):
            raise InvalidError("control directives come first in a kernel or function")
        is_size = not name.startswith(("enable", "maxdynamic"))

        def operand() -> int | None:
            if is_size and name != "requireddim" and tokens.accept("WAVESIZE"):
                return None
            if tokens.next in ("+", "-"):
                raise tokens.unexpected("a number without a sign")
            data = constants.fit(constants.read(tokens, Dialect.FINAL), type, Dialect.FINAL)
            number = int.from_bytes(data, "little")
            if (is_size and not number) or (name == "requireddim" and number > 3):
                raise InvalidError(f"'{name}' cannot be {number}")
            return number

        values = tuple(tokens.listed(operand, ";", may_be_empty=True))
        if len(values) != count and (self.module.is_final or not name.startswith("maxflat")):
            raise InvalidError(f"'{name}' has {count} operands")
        routine.controls[name] = values
