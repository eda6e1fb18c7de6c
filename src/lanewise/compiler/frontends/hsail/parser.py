"""Reads the text of a module, in any dialect, and checks it on the way."""

from typing import NamedTuple

from lanewise.compiler.frontends.hsail import constants, forms
from lanewise.compiler.frontends.hsail.errors import SourceError
from lanewise.compiler.frontends.hsail.instructions import InstructionReader
from lanewise.compiler.frontends.hsail.model import (
    B1,
    B8,
    SEGMENTS,
    TYPES,
    U32,
    U64,
    Dialect,
    InvalidError,
    Module,
    Routine,
    Symbol,
    Variable,
)
from lanewise.compiler.frontends.hsail.scopes import Scopes
from lanewise.compiler.frontends.hsail.tokens import Tokens

CONTROLS = {  # In BRIG's order: the type and number of each one's operands.
    "enablebreakexceptions": (U32, 1),
    "enabledetectexceptions": (U32, 1),
    "maxdynamicgroupsize": (U32, 1),
    "maxflatgridsize": (U64, 1),
    "maxflatworkgroupsize": (U32, 1),
    "requireddim": (U32, 1),
    "requiredgridsize": (U64, 3),
    "requiredworkgroupsize": (U32, 3),
    "requirenopartialworkgroups": (U32, 0),
    "requestedworkgroupspercu": (U32, 1),  # Before 1.0.
}
_QUALIFIERS = ("decl", "prog", "alloc", "align", "const")  # In the order that 1.0 wants.
_OLD_QUALIFIERS = ("extern", "static")
_ROUTINES = ("kernel", "function", "indirect", "signature")
_LAST_EARLY_VERSION = 99
_MOST_BYTES = 2**64


class _Qualifiers(NamedTuple):
    words: list[str]
    alignment: int

    def only(self, *allowed: str) -> None:
        for word in self.words:
            if word not in allowed:
                raise InvalidError(f"'{word}' is not allowed here")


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
        self.exports_by_default = False
        self.instructions = InstructionReader(tokens, self.scopes)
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
            self.exports_by_default = major == 0 and minor <= _LAST_EARLY_VERSION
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
                qualifiers = self._qualifiers()
                if tokens.next in _ROUTINES:
                    self._routine(qualifiers)
                else:
                    self._variable_statement(qualifiers)
        for symbol in self.module.symbols.values() if self.module.is_final else ():
            if not symbol.definition and not symbol.is_exported and symbol in self.scopes.used:
                raise InvalidError(f"{symbol.name} is used, but never defined", symbol.place)

    def _old(self, spelling: str, place: int | None = None) -> None:
        if self.module.dialect > Dialect.EARLY:
            raise InvalidError(f"'{spelling}' is a spelling from before HSAIL 1.0", place)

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
                self._old("file")
                tokens.integer()
                tokens.string()
            case "block":
                self._old("block")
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

    def _qualifiers(self) -> _Qualifiers:
        tokens, alignment = self.tokens, 0
        words: list[str] = []
        while word := tokens.accept(*_QUALIFIERS, *_OLD_QUALIFIERS):
            if word in _OLD_QUALIFIERS:
                self._old(word)
            if word in words or (
                self.module.is_final
                and words
                and _QUALIFIERS.index(word) < _QUALIFIERS.index(words[-1])
            ):
                raise InvalidError(f"'{word}' cannot follow '{words[-1]}'")
            words.append(word)
            if word == "align":
                if tokens.is_integer():
                    self._old(f"align {tokens.next}")
                alignment = constants.read_alignment(tokens, not tokens.is_integer())
            elif word == "alloc":
                for token in ("(", "agent", ")"):
                    tokens.expect(token)
        return _Qualifiers(words, alignment)

    def _link(self, symbol: Symbol, words: list[str]) -> None:
        symbol.is_definition = "decl" not in words and "extern" not in words
        by_default = self.exports_by_default and "static" not in words
        symbol.is_exported = "prog" in words or "extern" in words or by_default

    def _variable_statement(self, qualifiers: _Qualifiers) -> None:
        tokens, depth = self.tokens, len(self.scopes.open)
        sigils = "%" if depth else "&"
        if tokens.accept("fbarrier"):
            qualifiers.only("decl", "prog", *_OLD_QUALIFIERS)
            variable = Variable(tokens.name(sigils), tokens.last_place)
        else:
            variable = self._variable(qualifiers, sigils)
        self._link(variable, qualifiers.words)
        if depth:
            qualifiers.only("alloc", "align", "const", "static")
        allowed = ("global", "readonly", "group", "private", "spill", "arg")[: 4 + depth]
        if variable.segment not in (
            allowed[5:] if self.module.is_final and depth == 2 else allowed
        ):
            raise InvalidError(f"a variable of the {variable.segment} segment cannot be here")
        if tokens.accept("="):
            if variable.segment not in ("global", "readonly") or not variable.is_definition:
                raise InvalidError("only global and readonly definitions have initialisers")
            self._initialiser(variable)
        elif variable.is_definition and variable.is_const and self.module.is_final:
            raise InvalidError("a const variable needs an initialiser")
        if variable.is_definition and variable.count == 0:
            raise InvalidError("an array needs a length or an initialiser")
        tokens.expect(";")
        self.scopes.declare(variable)

    def _variable(self, qualifiers: _Qualifiers, sigils: str, needs_name: bool = True) -> Variable:
        tokens = self.tokens
        segment, _, type_name = tokens.next.partition("_")
        type = TYPES.get(type_name if self.module.is_final else type_name.lower())
        if segment not in SEGMENTS or type is None or type is B1:
            raise tokens.unexpected("a declaration")
        tokens.take()
        is_named = needs_name or tokens.next.startswith("%")
        variable = Variable(tokens.name(sigils) if is_named else "", tokens.last_place)
        variable.segment, variable.type = segment, type
        variable.alignment = max(qualifiers.alignment, type.size)
        variable.is_const = "const" in qualifiers.words
        variable.on_agent = "alloc" in qualifiers.words
        if self.module.is_final:
            _check_variable(variable, qualifiers.alignment, self.module)
        while (variable.count is None or not self.module.is_final) and tokens.accept("["):
            length = 0 if tokens.next == "]" else tokens.integer()
            variable.count = (variable.count or 1) * length
            if tokens.next == "]" and variable.size >= _MOST_BYTES:
                raise InvalidError("the array is larger than the address space")
            if not length and self.module.text[tokens.last_place] != "[":
                raise InvalidError("an array cannot be empty")
            tokens.expect("]")
        return variable

    def _initialiser(self, variable: Variable) -> None:
        tokens, dialect, type = self.tokens, self.module.dialect, variable.type
        is_list = tokens.next == "{"
        if is_list and not self.module.is_final:
            tokens.take()
            if type.kind == "opaque" and not constants.starts_constant(tokens.next):
                constants.skip_properties(tokens, "}")
                data = bytes(type.size)
            else:
                data = b"".join(tokens.listed(lambda: self._old_element(variable), "}"))
        else:
            constant = (constants.read_aggregate if is_list else constants.read)(tokens, dialect)
            wanted = B8 if type.kind == "b" else type
            if self.module.is_final:
                forms.check_type(constant.type, self.module)
            if variable.count is None:
                data = constants.fit(constant, type, dialect)
            elif (
                constant.is_array and constant.type is wanted and not len(constant.data) % type.size
            ):
                data = constant.data
            else:
                raise InvalidError(f"{constant} cannot be used as an array of {type.name}")
        if variable.count == 0:
            variable.count = len(data) // type.size
        if len(data) > variable.size or (self.module.is_final and len(data) < variable.size):
            raise InvalidError(f"{variable.name} has {variable.size} bytes, not {len(data)}")
        variable.data = data

    def _old_element(self, variable: Variable) -> bytes:
        dialect, type = self.module.dialect, variable.type
        if self.tokens.next.startswith("@") and type.size >= 4:
            self._old("{@label}", self.tokens.place)
            return self.scopes.number(self.instructions.label()).to_bytes(type.size, "little")
        return constants.fit(constants.read(self.tokens, dialect), type, dialect)

    def _routine(self, qualifiers: _Qualifiers) -> None:
        tokens = self.tokens
        kind = tokens.take()
        if kind == "indirect":
            kind += " " + tokens.expect("function")
        qualifiers.only(*(() if kind == "signature" else ("decl", "prog", *_OLD_QUALIFIERS)))
        routine = Routine(tokens.name("&"), tokens.last_place, kind=kind, module=self.module)
        self._link(routine, qualifiers.words)
        is_terse = kind == "signature" and not self.module.is_final
        if tokens.next == "(" or not is_terse:
            routine.parameters = self._formals(kind)
        if kind != "kernel" and (tokens.next == "(" or not is_terse):
            routine.results, routine.parameters = routine.parameters, self._formals(kind)
        self._check_formals(routine)
        if kind == "signature":
            routine.is_exported = False
        elif routine.is_definition and tokens.next == ";":
            self._old("function without decl", tokens.place)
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
            qualifiers = self._qualifiers()
            qualifiers.only("align")
            variable = self._variable(qualifiers, "%", needs_name=kind != "signature")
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
            elif word.partition("_")[0] in (*SEGMENTS, *_QUALIFIERS, *_OLD_QUALIFIERS, "fbarrier"):
                if self.module.is_final and len(routine.body) > start:
                    raise InvalidError(
                        "variables come before labels and instructions", tokens.place
                    )
                self._variable_statement(self._qualifiers())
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
        self._old("labeltargets")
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
            self._old(name)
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


def _check_variable(variable: Variable, alignment: int, module: Module) -> None:
    type, segment = variable.type, variable.segment
    forms.check_type(type, module)
    if 0 < alignment < type.size:
        raise InvalidError(f"{type.name} must be aligned to at least {type.size} bytes")
    if variable.is_const and segment not in ("global", "readonly"):
        raise InvalidError("only global and readonly variables can be const")
    if variable.on_agent and segment != "global":
        raise InvalidError("only global variables can have alloc(agent)")
    if type.name.endswith(("img", "samp")) and segment in ("group", "private", "spill"):
        raise InvalidError(f"the {segment} segment cannot hold {type.name}")
