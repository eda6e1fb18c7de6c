"""Reads the declarations of variables, and the qualifiers that they share with routines."""

from typing import NamedTuple

from lanewise.compiler.frontends.hsail import constants, forms
from lanewise.compiler.frontends.hsail.instructions import InstructionReader
from lanewise.compiler.frontends.hsail.model import (
    B1,
    B8,
    SEGMENTS,
    TYPES,
    InvalidError,
    Module,
    Symbol,
    Variable,
)
from lanewise.compiler.frontends.hsail.scopes import Scopes
from lanewise.compiler.frontends.hsail.tokens import Tokens

QUALIFIERS = ("decl", "prog", "alloc", "align", "const")  # In the order that 1.0 wants.
OLD_QUALIFIERS = ("extern", "static")
_MOST_BYTES = 2**64


class Qualifiers(NamedTuple):
    words: list[str]
    alignment: int

    def only(self, *allowed: str) -> None:
        for word in self.words:
            if word not in allowed:
                raise InvalidError(f"'{word}' is not allowed here")


class VariableReader:
    def __init__(self, tokens: Tokens, scopes: Scopes, instructions: InstructionReader) -> None:
        self.tokens, self.scopes, self.instructions = tokens, scopes, instructions
        self.module = scopes.module

    def qualifiers(self) -> Qualifiers:
        tokens, alignment = self.tokens, 0
        words: list[str] = []
        while word := tokens.accept(*QUALIFIERS, *OLD_QUALIFIERS):
            if word in OLD_QUALIFIERS:
                self.module.allow_old(word)
            if word in words or (
                self.module.is_final
                and words
                and QUALIFIERS.index(word) < QUALIFIERS.index(words[-1])
            ):
                raise InvalidError(f"'{word}' cannot follow '{words[-1]}'")
            words.append(word)
            if word == "align":
                if tokens.is_integer():
                    self.module.allow_old(f"align {tokens.next}")
                alignment = constants.read_alignment(tokens, not tokens.is_integer())
            elif word == "alloc":
                for token in ("(", "agent", ")"):
                    tokens.expect(token)
        return Qualifiers(words, alignment)

    def link(self, symbol: Symbol, words: list[str]) -> None:
        symbol.is_definition = "decl" not in words and "extern" not in words
        by_default = self.module.exports_by_default and "static" not in words
        symbol.is_exported = "prog" in words or "extern" in words or by_default

    def statement(self, qualifiers: Qualifiers) -> None:
        tokens, depth = self.tokens, len(self.scopes.open)
        sigils = "%" if depth else "&"
        if tokens.accept("fbarrier"):
            qualifiers.only("decl", "prog", *OLD_QUALIFIERS)
            variable = Variable(tokens.name(sigils), tokens.last_place)
        else:
            variable = self.declaration(qualifiers, sigils)
        self.link(variable, qualifiers.words)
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

    def declaration(self, qualifiers: Qualifiers, sigils: str, needs_name: bool = True) -> Variable:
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
            self.module.allow_old("{@label}", self.tokens.place)
            return self.scopes.number(self.instructions.label()).to_bytes(type.size, "little")
        return constants.fit(constants.read(self.tokens, dialect), type, dialect)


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
