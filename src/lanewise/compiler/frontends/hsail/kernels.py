"""Writes a program's kernels and variables."""

from typing import Any

from lanewise.compiler.faults import Stop
from lanewise.compiler.frontends.division import guard_divisions
from lanewise.compiler.frontends.hsail import MARK, SHORT_MARK, arithmetic, barriers, memory, waves
from lanewise.compiler.frontends.hsail.inlining import Step
from lanewise.compiler.frontends.hsail.model import (
    B1,
    Address,
    Form,
    Instruction,
    Label,
    Routine,
    Variable,
)
from lanewise.compiler.frontends.hsail.pointers import (
    Pointers,
    follows_short_addresses,
    promote_slots,
    whole_parameter,
)
from lanewise.compiler.frontends.hsail.writer import POINTER, Writer
from lanewise.compiler.frontends.metadata import Argument, Metadata
from lanewise.compiler.frontends.text import HEADER, quote

_PINNED_WAVE_SIZE = 32  # When a group's size is given as WAVESIZE. Instinct GPUs lack it.
_WITHOUT_EFFECT = ("nop", "releasefbar", "setdetectexcept", "cleardetectexcept")


class Kernels:
    def __init__(self) -> None:
        self.declarations: dict[str, str] = {}
        self.metadata = Metadata()
        self._parts: list[str] = []
        self._variables: dict[Variable, str] = {}

    def define(self, variable: Variable) -> str:
        """A pointer to a global or readonly variable, or to a kernel's group segment."""
        if variable not in self._variables:
            is_fixed = variable.is_const or variable.segment == "readonly"
            space = 3 if variable.segment == "group" else 2 if is_fixed else 1
            symbol, value = f"@hsail.{len(self._variables)}", "zeroinitializer"
            if variable.data and any(variable.data):
                value = "c" + quote(variable.data)
                padding = variable.size - len(variable.data)
                type = f"[{len(variable.data)} x i8]"
                value = f"{type} {value}"
                if padding:
                    rest = f"[{padding} x i8]"
                    value = f"{{ {type}, {rest} }} {{ {value}, {rest} zeroinitializer }}"
            else:
                value = f"[{variable.size} x i8] {'undef' if space == 3 else value}"
            kind = "constant" if is_fixed else "global"
            self._parts.append(
                f"{symbol} = internal addrspace({space}) {kind} {value}, align {variable.alignment}"
            )
            self._variables[variable] = f"ptr addrspace({space}) {symbol}"
        return self._variables[variable]

    def add(self, kernel: Routine, steps: list[Step]) -> None:
        scope = self.metadata.scope()
        body = _Body(self, kernel, steps)
        code = body.write(scope)
        arguments = [_describe(p, p in body.pointers.parameters) for p in kernel.parameters]
        others: dict[str, list[int]] = {}
        if sizes := kernel.controls.get("requiredworkgroupsize"):
            others["reqd_work_group_size"] = [size or _PINNED_WAVE_SIZE for size in sizes]
            if None in sizes:
                others["intel_reqd_sub_group_size"] = [_PINNED_WAVE_SIZE]
        others[SHORT_MARK if follows_short_addresses(steps) else MARK] = []
        attached = self.metadata.of_kernel(arguments, others)
        group = int("requirenopartialworkgroups" in kernel.controls)
        self._parts.append(
            f"define dso_local spir_kernel void @{kernel.name[1:]}({', '.join(body.declared)}) "
            f"#{group} !dbg {scope}{attached} {{\n{code}\n}}"
        )

    def text(self) -> str:
        parts = (
            *(HEADER, *self._parts, *self.declarations.values()),
            "attributes #0 = { convergent nounwind }",
            'attributes #1 = { convergent nounwind "uniform-work-group-size"="true" }',
            *self.metadata.lines(),
        )
        return guard_divisions("\n".join(parts) + "\n")


def _describe(parameter: Variable, is_pointer: bool) -> Argument:
    spelled = parameter.type.name + (f"[{parameter.count}]" if parameter.count else "")
    return Argument(parameter.name[1:], spelled, spelled, int(is_pointer))


class _Body:
    def __init__(self, kernels: Kernels, kernel: Routine, steps: list[Step]) -> None:
        ending = Instruction(Form("ret"), ())
        self._steps = barriers.with_fbarriers_only(promote_slots([*steps, ending]))
        self._kernels, self._kernel = kernels, kernel
        self.pointers = Pointers(self._steps, kernel.parameters)
        self.declared: list[str] = []
        self._given: dict[Variable | None, str] = {}  # The parameters that are pointers.
        self._code = Writer(kernels.declarations)
        self._memory = memory.Memory(self._code, kernel, self._steps, kernels.define)
        self._barriers = barriers.Barriers(self._code, self._memory)

    def write(self, scope: str) -> str:
        code = self._code

        def locate(line: int) -> None:
            code.location, code.line = self._kernels.metadata.location(scope, line), line

        locate(0)
        for parameter in self._kernel.parameters:
            self._receive(parameter)
        for index, step in enumerate(self._steps):
            if isinstance(step, Label):
                code.start(step)
            else:
                locate(step.line)
                self._run(step, self.pointers.bases.get(index))
        self._barriers.finish()
        return code.text()

    def _receive(self, parameter: Variable) -> None:
        """Copy it to the kernarg segment, which LLVM takes apart unless it is indexed."""
        code, name, size = self._code, f"%p{len(self.declared)}", parameter.size
        place = self._memory.pointer("kernarg", Address(parameter, None, 0))
        if parameter.count or size > 8:
            self.declared.append(f"ptr byval([{size} x i8]) align {parameter.type.size} {name}")
            code.emit("void", f"call void @llvm.memcpy({place}, ptr {name}, i64 {size}, i1 false)")
            return
        is_pointer = parameter in self.pointers.parameters
        value = f"{'ptr addrspace(1)' if is_pointer else parameter.type.ir} {name}"
        self.declared.append(value)
        if is_pointer:
            self._given[parameter] = code.cast("addrspacecast", value, POINTER)
            value = code.cast("ptrtoint", value, "i64")
        code.emit("void", f"store {value}, {place}")

    def _run(self, step: Instruction, base: int | None) -> None:
        code, form, operands = self._code, step.form, step.operands
        if form.opcode in arithmetic.OPCODES:
            pointer = self._pointer(form, operands, base)
            code.write(operands[0], arithmetic.evaluate(code, step), form.type.kind == "s", pointer)
        elif pointer := self._given.get(whole_parameter(step), ""):
            code.write(operands[0], code.cast("ptrtoint", pointer, "i64"), pointer=pointer)
        elif form.opcode in memory.OPCODES:
            self._memory.run(step)
        elif form.opcode in barriers.OPCODES:
            self._barriers.run(step)
        elif form.opcode == "combine":
            code.write(operands[0], code.join([code.read(x, form.source) for x in operands[1]]))
        elif form.opcode == "expand":
            parts = code.split(code.read(operands[1], form.source), form.type.ir)
            for register, part in zip(operands[0], parts, strict=True):
                code.write(register, part)
        elif form.opcode in ("br", "cbr"):
            code.jump(operands[-1], *(code.read(condition, B1) for condition in operands[:-1]))
        elif form.opcode == "switch":
            code.switch(code.read(operands[0], form.type), *operands[1:])
        elif form.opcode == "debugtrap":
            code.require(code.read(operands[0], form.type), 0, Stop.TRAP)
        elif form.opcode == "ret":
            code.end("ret void")
        elif form.opcode not in _WITHOUT_EFFECT:
            waves.run(code, step)

    def _pointer(self, form: Form, operands: tuple[Any, ...], base: int | None) -> str:
        """The result of some arithmetic as a pointer, if it has the provenance of an operand."""
        code, type = self._code, form.type
        if form.opcode == "mov" and type.ir == "i64":
            return code.pointer(operands[1], type)
        if form.opcode == "cmov" and type.name == "b64":
            choices = (code.pointer(each, type) for each in operands[2:])
            return code.select(code.read(operands[1], B1), *choices)
        if base is None:
            return ""
        offset, *factors = (
            code.read(x, type) for n, x in enumerate(operands) if n not in (0, base)
        )
        if form.opcode == "mad":
            offset = code.binary("mul", offset, *factors)
        elif form.opcode == "sub":
            offset = code.binary("sub", "i64 0", offset)
        return code.advance(code.pointer(operands[base], type), offset)
