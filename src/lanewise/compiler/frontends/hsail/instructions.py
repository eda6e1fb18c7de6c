"""Reads one instruction, and checks its operands against its form."""

from collections.abc import Callable
from typing import Any

from lanewise.compiler.frontends.hsail import constants, forms
from lanewise.compiler.frontends.hsail.model import (
    B1,
    B32,
    NONE,
    TYPES,
    U32,
    U64,
    Address,
    Dialect,
    Form,
    Immediate,
    Instruction,
    InvalidError,
    Label,
    Register,
    Routine,
    Symbol,
    Type,
    Variable,
)
from lanewise.compiler.frontends.hsail.scopes import Scopes
from lanewise.compiler.frontends.hsail.tokens import Tokens
from lanewise.compiler.ir.types import signed

_TAKE_ARGUMENTS = ("_align", "_width", "_equiv", "_global", "_group", "_image")
_LETTERS = {1: "c", 32: "s", 64: "d", 128: "q"}


class InstructionReader:
    def __init__(self, tokens: Tokens, scopes: Scopes) -> None:
        self.tokens, self.scopes, self.module = tokens, scopes, scopes.module
        self._forms: dict[str, Form] = {}

    def read(self) -> Instruction:
        tokens = self.tokens
        place, line = tokens.place, tokens.line()
        form = self._form()
        operands: list[Any] = []
        if form.refused:
            tokens.listed(self.anything, ";", may_be_empty=True)
            return Instruction(form, (), place, line)
        if form.slots == "*":
            operands = self._call(form)
        else:
            needed, _, optional = form.slots.partition("|")
            for index, slot in enumerate(needed + optional):
                if tokens.next == ";":
                    if index >= len(needed):
                        break
                    raise InvalidError(f"'{form.opcode}' has {len(needed)} operands", tokens.place)
                if index and slot != "T":
                    tokens.expect(",")
                operands.append(self._operand(slot, form))
        tokens.expect(";")
        return Instruction(form, tuple(operands), place, line)

    def _form(self) -> Form:
        tokens, place = self.tokens, self.tokens.place
        if not tokens.next[:1].isalpha():
            raise tokens.unexpected("a statement")
        parts = [tokens.take()]
        while parts[-1].endswith(_TAKE_ARGUMENTS) and tokens.accept("("):
            parts.append(f"({tokens.integer() if tokens.is_integer() else tokens.take()})")
            tokens.expect(")")
            if tokens.touches and tokens.next.startswith("_"):
                parts.append(tokens.take())
        if (mnemonic := "".join(parts)) not in self._forms:
            try:
                self._forms[mnemonic] = forms.read(mnemonic, self.module)
            except InvalidError as error:
                raise InvalidError(str(error), place) from None
        return self._forms[mnemonic]

    def _operand(self, slot: str, form: Form) -> Any:
        tokens = self.tokens
        # A `ld`, `st` or `cvt` of 0.95 can keep a short integer in a long register.
        may_be_wide = self.module.dialect == Dialect.EARLY and form.opcode in ("ld", "st", "cvt")
        match slot:
            case "d":
                return self._register(form.type, may_be_wide)
            case "D":
                found = self._vector(form, lambda: self._register(form.type, may_be_wide))
                if self.module.is_final and form.vector and len(set(found)) < len(found):
                    raise InvalidError("a register is written twice")
                return found
            case "A":
                return self._vector(form, lambda: self._source(form.type, may_be_wide))
            case "S":
                return self._vector(form, lambda: self._source(form.source))
            case "a" | "s" | "u" | "c" | "p":
                return self._source(form.operand_type(slot), may_be_wide)
            case "k":
                is_any = tokens.next.startswith("$") or not self.module.is_final
                return self._source(U32) if is_any else self._constant(U32)
            case "i" if not self.module.is_final:
                if tokens.accept("WAVESIZE"):
                    return Immediate(None)
                data = constants.read(tokens, self.module.dialect).data
                return Immediate(int.from_bytes(data[:4], "little"))
            case "i":
                return self._constant(B32 if form.opcode == "shuffle" else U32)
            case "2" | "3":
                if (constant := self._constant(U32)).bits not in range(int(slot) + 1):
                    raise InvalidError(f"this operand is at most {slot}")
                return constant
            case "m":
                return self._address(form)
            case "L":
                return self.label()
            case "T":
                tokens.expect("[")
                return tuple(tokens.listed(self.label, "]"))
            case "F" if tokens.next.startswith("$"):
                return self._register(U32)
            case "f" | "F":
                barrier = self.scopes.find(tokens.name("&%"))
                if not isinstance(barrier, Variable) or barrier.type is not NONE:
                    raise InvalidError(f"{barrier.name} is not an fbarrier")
                return barrier
            case "j":
                return self._register(None) if tokens.next.startswith("$") else self.label()
            case "n" if tokens.next.startswith("@"):
                return Immediate(self.scopes.number(self.label()))
            case "n":
                function = self._routine("function", "indirect function")
                function.is_addressed = True
                return function
            case _ if form.opcode in ("br", "cbr"):  # A list of likely targets.
                return self.anything()
            case _:
                return self._register(None) if tokens.next.startswith("$") else self._source(U64)

    def label(self) -> Label:
        return self.scopes.label(self.tokens.name("@"), self.tokens.last_place)

    def anything(self, may_nest: bool = True) -> None:
        """An operand of which only the syntax and the names are checked."""
        tokens = self.tokens
        if may_nest and tokens.accept("("):
            tokens.listed(lambda: self.anything(may_nest=False), ")")
        elif may_nest and tokens.accept("["):
            self.anything(may_nest=False)
            if tokens.accept("+", "-"):
                tokens.integer()
            if tokens.expect("]") and tokens.accept("["):
                self._displacement(None)
        elif tokens.next.startswith("$"):
            self._register(None)
        elif tokens.next.startswith("@"):
            tokens.name("@")
        elif tokens.next.startswith(("&", "%")):
            self.scopes.find(tokens.name("&%"))
        elif not tokens.accept("WAVESIZE"):
            constants.read(tokens, self.module.dialect)

    def _register(self, type: Type | None, may_be_wide: bool = False) -> Register:
        if not self.tokens.next.startswith("$"):
            raise self.tokens.unexpected("a register")
        name = self.tokens.take()
        register = self.scopes.register(name)
        if type is not None:
            bits = 1 if type.bits == 1 else max(type.width, 32)
            is_wide = may_be_wide and type.kind in "bsu" and bits < register.bits <= 64
            if register.bits != bits and not is_wide:
                raise InvalidError(f"{type.name} needs a ${_LETTERS[bits]} register, not {name}")
        return register

    def _source(self, type: Type, may_be_wide: bool = False) -> Register | Immediate:
        if self.tokens.next.startswith("$"):
            return self._register(type, may_be_wide)
        if self.tokens.accept("WAVESIZE"):
            constants.fit(constants.Constant(NONE, bytes(8)), type, self.module.dialect)
            return Immediate(1 if type is B1 else None)
        return self._constant(type)

    def _constant(self, type: Type) -> Immediate:
        place = self.tokens.place
        constant = constants.read(self.tokens, self.module.dialect)
        try:
            if type.kind == "opaque" and not type.name.startswith("sig"):
                raise InvalidError("images and samplers must be in registers")
            if self.module.is_final:
                forms.check_type(constant.type, self.module)
            data = constants.fit(constant, type, self.module.dialect)
        except InvalidError as error:
            raise InvalidError(str(error), place) from None
        return Immediate(int.from_bytes(data, "little"))

    def _vector(self, form: Form, element: Callable[[], Any]) -> Any:
        if not form.vector:
            return element()
        self.tokens.expect("(")
        elements = tuple(self.tokens.listed(element, ")"))
        if len(elements) != int(form.vector[1]):
            raise InvalidError(f"_{form.vector} needs {form.vector[1]} elements")
        return elements

    def _address(self, form: Form) -> Address:
        tokens = self.tokens
        tokens.expect("[")
        if tokens.next.startswith(("&", "%")):
            variable = self._variable(form)
            tokens.expect("]")
            has_more = tokens.accept("[")
            address = Address(
                variable, *self._displacement(form.segment) if has_more else (None, 0)
            )
            if self.module.is_final and form.opcode != "lda":
                self._check_access(form, variable, address)
            return address
        if self.module.is_final and form.segment in ("arg", "spill"):
            raise tokens.unexpected(f"the name of a variable in the {form.segment} segment")
        return Address(None, *self._displacement(form.segment))

    def _check_access(self, form: Form, variable: Variable, address: Address) -> None:
        size = form.type.size * int(form.vector[1:] or 1)
        is_known = variable.size and not address.register and variable.segment != "kernarg"
        offset = address.offset % 2 ** self.module.address_bits(form.segment)
        if is_known and offset + size > variable.size:
            raise InvalidError(f"this address is outside {variable.name}")
        if self.scopes.formals.get(variable, form.opcode) != form.opcode:
            raise InvalidError("a function can only load its arguments, and store its result")

    def _variable(self, form: Form) -> Variable:
        variable = self.scopes.find(self.tokens.name("&%"))
        if not isinstance(variable, Variable) or variable.type is NONE:
            raise InvalidError(f"{variable.name} is not a variable")
        if variable.segment != form.segment:
            wanted = f"the {form.segment} segment" if form.segment else "a flat address"
            raise InvalidError(
                f"{variable.name} is in the {variable.segment} segment, not {wanted}"
            )
        is_opaque = "opaque" in (variable.type.kind, form.type.kind)
        is_moved = self.module.is_final and form.opcode in ("ld", "st")
        if is_moved and is_opaque and variable.type != form.type:
            raise InvalidError(f"{variable.name} is {variable.type.name}, not {form.type.name}")
        return variable

    def _displacement(self, segment: str | None) -> tuple[Register | None, int]:
        tokens, register, offset = self.tokens, None, 0
        bits = self.module.address_bits(segment or "")
        if tokens.next.startswith("$"):
            is_exact = self.module.is_final and segment is not None
            register = self._register(TYPES[f"u{bits}"] if is_exact else None)
            if register.bits not in (32, 64):
                raise InvalidError("an address needs an $s or $d register")
        sign = tokens.accept("+", "-")
        if sign or not register:
            if self.module.dialect == Dialect.EARLY and register and tokens.accept("-"):
                sign = "+" if sign == "-" else "-"  # Generators print `[$d0 + -8]`.
            offset = -tokens.integer() if sign == "-" else tokens.integer()
        tokens.expect("]")
        return register, signed(offset, bits)

    def _routine(self, *kinds: str) -> Routine:
        routine = self.scopes.find(self.tokens.name("&"))
        if not isinstance(routine, Routine) or routine.kind not in kinds:
            raise InvalidError(f"{routine.name} is not a {kinds[0]}")
        return routine

    def _call(self, form: Form) -> list[Any]:
        """The selector or None, the functions or signature or neither, results, and arguments."""
        tokens, scope = self.tokens, self.scopes.open[-1]
        selector: Register | Immediate | None = None
        callees: list[Routine] = []
        scope.calls += 1
        if self.module.is_final and (len(self.scopes.open) < 2 or scope.calls > 1):
            raise InvalidError("each call needs an argument block of its own")
        if form.opcode == "scall":
            selector = self._source(form.type)
        elif form.opcode == "icall":
            selector = self._register(form.type)
        elif self.module.dialect == Dialect.EARLY and tokens.next.startswith("$"):
            selector = self._register(None)
        else:
            callees = [self._routine("function", "indirect function")]
        results, arguments = [], self._actuals()
        if tokens.next == "(":
            results, arguments = arguments, self._actuals()
        is_old = form.opcode == "call" and selector is not None
        if form.opcode == "scall" or (is_old and tokens.next == "["):
            tokens.expect("[")
            callees = tokens.listed(lambda: self._routine("function", "indirect function"), "]")
        elif form.opcode == "icall" or (is_old and tokens.next != ";"):
            callees = [self._routine("signature")]
        if self.module.is_final and len({*results, *arguments}) < len(results) + len(arguments):
            raise InvalidError("a variable is passed twice")
        scope.passed.update(results, arguments)
        for callee in callees:
            if problem := mismatch(callee, results, arguments, self.module.is_final):
                raise InvalidError(problem)
        return [selector, tuple(callees), tuple(results), tuple(arguments)]

    def _actuals(self) -> list[Variable]:
        def actual() -> Variable:
            variable: Symbol = self.scopes.find(self.tokens.name("%"))
            is_here = self.scopes.open[-1].symbols.get(variable.name) is variable
            if not isinstance(variable, Variable) or variable.segment != "arg" or not is_here:
                raise InvalidError(f"{variable.name} is not an arg variable of this block")
            return variable

        self.tokens.expect("(")
        return self.tokens.listed(actual, ")", may_be_empty=True)


def mismatch(callee: Routine, results: Any, arguments: Any, is_exact: bool) -> str:
    """Why a call cannot pass these variables, if it cannot."""
    # A call of 0.95 may ignore the result.
    formal_results = callee.results if results or is_exact else []
    for what, formals, actuals in (
        ("results", formal_results, results),
        ("arguments", callee.parameters, arguments),
    ):
        if len(formals) != len(actuals):
            return f"{callee.name} has {len(formals)} {what}, not {len(actuals)}"
        for formal, actual in zip(formals, actuals, strict=True):
            fits = formal.size == actual.size or formal.count == 0
            if is_exact:
                fits &= (formal.count is None) == (actual.count is None)
                fits &= (formal.type, formal.alignment) == (actual.type, actual.alignment)
            if not fits:
                return f"{actual.name} differs from what {callee.name} takes in its place"
    return ""
