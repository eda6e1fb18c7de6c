"""Segments, addresses, loads, stores and atomic instructions.

A group, private or kernarg address is an offset into one array for its segment. A private variable
whose address is never taken stays out of that array, so that LLVM can keep it in registers.
"""

from collections.abc import Callable
from typing import Any

from lanewise.compiler.faults import Stop
from lanewise.compiler.frontends.hsail.errors import UnsupportedError
from lanewise.compiler.frontends.hsail.inlining import MOST_VARIABLE_BYTES, Step
from lanewise.compiler.frontends.hsail.model import (
    HOST,
    PRIVATE,
    TYPES,
    U32,
    U64,
    Address,
    Form,
    Immediate,
    Instruction,
    Register,
    Routine,
    Source,
    Variable,
)
from lanewise.compiler.frontends.hsail.writer import POINTER, Writer, integer
from lanewise.rounding import round_up

STACK_BYTES = 16 << 10  # For `alloca`, beyond the constant sizes that the kernel asks for.
NULL = -1  # In a segment. A flat null is 0.

_UPDATES = {"exch": "xchg", "wrapinc": "uinc_wrap", "wrapdec": "udec_wrap"}


class _Segment:
    def __init__(self) -> None:
        self.offsets: dict[Variable, int] = {}
        self.size, self.alignment = 0, 16
        self.base = ""  # A pointer, once it is needed.

    def place(self, variable: Variable) -> None:
        if variable not in self.offsets:
            self.offsets[variable] = round_up(self.size, variable.alignment)
            self.size = self.offsets[variable] + variable.size
            self.alignment = max(self.alignment, variable.alignment)


class Memory:
    def __init__(
        self, code: Writer, kernel: Routine, steps: list[Step], define: Callable[[Variable], str]
    ) -> None:
        """`define` yields a pointer to a variable of the module."""
        self.code, self._define = code, define
        self._segments = {name: _Segment() for name in ("group", "private", "kernarg")}
        self._own: dict[Variable, str] = {}
        self._stack = Variable("", segment="private", type=TYPES["b8"], count=0, alignment=256)
        for parameter in kernel.parameters:
            self._segments["kernarg"].place(parameter)
        for step in steps:
            if isinstance(step, Instruction):
                self._place(step)
        if self._stack.count:
            self._stack.count += STACK_BYTES
            self._segments["private"].place(self._stack)
        self._segments["group"].size += kernel.controls.get("maxdynamicgroupsize", (0,))[0] or 0
        for name, segment in self._segments.items():
            if segment.size > MOST_VARIABLE_BYTES:
                problem = f"the {name} variables of {kernel.name} have 2 GB or more"
                raise UnsupportedError(kernel.module.message(kernel.place, problem))

    def _place(self, step: Instruction) -> None:
        if step.form.opcode == "alloca":
            size = step.operands[1]
            wanted = size.bits or 0 if isinstance(size, Immediate) else 0
            self._stack.count = (self._stack.count or 0) + wanted + self._stack.alignment
        for operand in step.operands:
            variable = operand.variable if isinstance(operand, Address) else operand
            if isinstance(variable, Variable) and (
                variable.segment == "group"
                or (variable.segment in PRIVATE and step.form.opcode == "lda")
            ):
                self._segment(variable.segment).place(variable)

    def _segment(self, name: str) -> _Segment:
        return self._segments["private" if name in PRIVATE else name]

    def offset(self, variable: Variable) -> int:
        return self._segment(variable.segment).offsets[variable]

    def base(self, name: str) -> str:
        segment = self._segment(name)
        if not segment.base:
            size = max(segment.size, 1)
            if name == "group":
                whole = Variable("", type=TYPES["b8"], count=size, alignment=segment.alignment)
                segment.base = self._define(whole)
            else:
                segment.base = self.code.variable(f"[{size} x i8]", segment.alignment)
        return segment.base

    def pointer(self, segment: str, address: Address) -> str:
        code, (variable, register, offset) = self.code, address
        if segment in HOST and not variable:
            pointer = code.pointer(register, U64) if register else f"{POINTER} null"
            return code.advance(pointer, f"i64 {offset}") if offset else pointer
        if variable and segment in HOST:
            pointer = self._define(variable)
        elif variable and variable not in self._segment(segment).offsets:
            if variable not in self._own:
                self._own[variable] = code.variable(f"[{variable.size} x i8]", variable.alignment)
            pointer = self._own[variable]
        else:
            pointer = self.base(segment)
            offset += self.offset(variable) if variable else 0
        if not register:
            return code.advance(pointer, integer("i64", offset))
        is_long = register.bits == 64 and segment in (*HOST, "kernarg")
        index = code.read(register, U64 if is_long else U32)
        if not is_long and abs(offset) >= 2**30:  # The sum may rely on wrapping.
            index, offset = code.binary("add", index, integer("i32", offset)), 0
        pointer = code.advance(pointer, integer("i64", offset))
        return code.advance(pointer, code.resize(index, "i64", is_signed=True))

    def run(self, step: Instruction) -> None:
        getattr(self, "_" + step.form.opcode)(step.form, *step.operands)

    def _places(self, form: Form, values: Any, address: Address) -> list[tuple[Any, str]]:
        """Each element with the end of its load or store."""
        pointer, size = self.pointer(form.segment, address), form.type.size
        alignment = int(form.align[6:-1] or 1)
        places = []
        for index, value in enumerate(values if type(values) is tuple else (values,)):
            place = self.code.advance(pointer, f"i64 {index * size}") if index else pointer
            known = min(alignment, size) if index else alignment
            ending = f" {_ordering(form)}, align {size}" if _is_atomic(form) else f", align {known}"
            places.append((value, place + ending))
        return places

    def _ld(self, form: Form, destinations: object, address: Address) -> None:
        code, type, atomic = self.code, form.type.ir, "atomic " * _is_atomic(form)
        for register, place in self._places(form, destinations, address):
            value = code.emit(type, f"load {atomic}{type}, {place}")
            code.write(register, value, form.type.kind == "s")
        if form.order and not atomic:
            self._memfence(form)

    def _st(self, form: Form, sources: object, address: Address) -> None:
        code, atomic = self.code, "atomic " * _is_atomic(form)
        if form.order and not atomic:
            self._memfence(form)
        for source, place in self._places(form, sources, address):
            value = code.read(source, form.type)
            code.emit("void", f"store {atomic}{value}, {place}")

    def _memfence(self, form: Form) -> None:
        self.code.emit("void", "fence seq_cst")

    def _atomic(
        self, form: Form, destination: Register, address: Address, *sources: Source
    ) -> None:
        if form.operation == "ld":
            self._ld(form, destination, address)
        else:
            self.code.write(destination, self._update(form, address, sources))

    def _atomicnoret(self, form: Form, address: Address, *sources: Source) -> None:
        if form.operation == "st":
            self._st(form, sources[0], address)
        else:
            self._update(form, address, sources)

    def _update(self, form: Form, address: Address, sources: tuple[Source, ...]) -> str:
        code, type, order = self.code, form.type, _ordering(form)
        values = [self.pointer(form.segment, address), *(code.read(s, type) for s in sources)]
        operands, ending = ", ".join(values), f"{order}, align {type.size}"
        if form.operation == "cas":
            pair = code.emit(f"{{ {type.ir}, i1 }}", f"cmpxchg {operands} {order} {ending}")
            return code.emit(type.ir, f"extractvalue {pair}, 0")
        operation = _UPDATES.get(form.operation, form.operation)
        if operation in ("min", "max") and type.kind == "u":
            operation = "u" + operation
        return code.emit(type.ir, f"atomicrmw {operation} {operands} {ending}")

    def _generic(self, pointer: str) -> str:
        return self.code.cast("addrspacecast", pointer, POINTER)

    def _lda(self, form: Form, destination: Register, address: Address) -> None:
        code, (variable, register, offset) = self.code, address
        if form.segment in HOST:
            pointer = self._generic(self.pointer(form.segment, address))
            code.write(destination, code.cast("ptrtoint", pointer, "i64"), pointer=pointer)
            return
        value = integer(form.type.ir, offset + (self.offset(variable) if variable else 0))
        if register:
            value = code.binary("add", value, code.read(register, form.type))
        code.write(destination, value)

    def _start(self, segment: str) -> str:
        return self.code.cast("ptrtoint", self._generic(self.base(segment)), "i64")

    def _stof(self, form: Form, destination: Register, source: Source) -> None:
        self._convert(form, destination, source, to_flat=True)

    def _ftos(self, form: Form, destination: Register, source: Source) -> None:
        self._convert(form, destination, source, to_flat=False)

    def _convert(self, form: Form, destination: Register, source: Source, to_flat: bool) -> None:
        code = self.code
        result = value = code.read(source, form.source)
        if form.segment not in HOST:
            operation, start = "add" if to_flat else "sub", self._start(form.segment)
            result = code.binary(operation, code.resize(value, "i64"), start)
            if not form.nonull:
                old, new = (NULL, 0) if to_flat else (0, NULL)
                result = code.select(code.compare("eq", value, old), f"i64 {new}", result)
        code.write(destination, code.resize(result, form.type.ir))

    def _segmentp(self, form: Form, destination: Register, source: Source) -> None:
        code = self.code
        address = code.resize(code.read(source, form.source), "i64")

        def is_in(segment: str) -> str:
            offset = code.binary("sub", address, self._start(segment))
            return code.compare("ult", offset, self._segment(segment).size)

        if form.segment in HOST:
            inside = code.binary("xor", code.binary("or", is_in("group"), is_in("private")), 1)
        else:
            inside = is_in(form.segment)
        code.write(destination, code.binary("or", inside, code.compare("eq", address, 0)))

    def _nullptr(self, form: Form, destination: Register) -> None:
        self.code.write(destination, f"{form.type.ir} {0 if form.segment in HOST else NULL}")

    def _alloca(self, form: Form, destination: Register, size: Source, used: Register) -> None:
        code, alignment = self.code, int(form.align[6:-1] or 1)
        before, wanted = code.read(used, U32), code.read(size, U32)
        start = code.binary("and", code.binary("add", before, alignment - 1), -alignment)
        end = code.binary("add", code.resize(start, "i64"), code.resize(wanted, "i64"))
        code.require(end, self._stack.size + 1, Stop.STACK)
        code.write(destination, code.binary("add", start, self.offset(self._stack)))
        code.write(used, code.resize(end, "i32"))


OPCODES = frozenset(
    (
        "ld",
        "st",
        "atomic",
        "atomicnoret",
        "memfence",
        "lda",
        "stof",
        "ftos",
        "segmentp",
        "nullptr",
        "alloca",
    )
)


def _is_atomic(form: Form) -> bool:
    return bool(form.order) and form.type.width <= 64


def _ordering(form: Form) -> str:
    """Every order but relaxed is served as the strongest, as in the built-in library."""
    return "monotonic" if form.order == "rlx" else "seq_cst"
