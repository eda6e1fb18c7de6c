"""Makes one list of steps from a kernel and all that it calls.

No routine is active twice, so the copies of one can share its registers and variables. Every jump
becomes `br`, `cbr` or `switch`, whose operands are a selector, a label for each number, and a
default. `ret` is left only where the kernel ends.
"""

from collections.abc import Sequence
from typing import Any

from lanewise.compiler.frontends.hsail.errors import LinkError, UnsupportedError
from lanewise.compiler.frontends.hsail.instructions import mismatch
from lanewise.compiler.frontends.hsail.model import (
    B32,
    HOST,
    U64,
    Address,
    Form,
    Immediate,
    Instruction,
    Label,
    Register,
    Routine,
    Symbol,
    Variable,
    move,
)
from lanewise.compiler.frontends.hsail.scopes import same_formals

MOST_STEPS = 250_000  # In all the kernels of a program.
MOST_DEPTH = 100
MOST_VARIABLE_BYTES = 2**31 - 1
MOST_PARAMETER_BYTES = 32 << 10
_STEPS_OF_A_CALL = 5

Step = Instruction | Label


class Inliner:
    def __init__(self, routines: Sequence[Routine]) -> None:
        functions = [each for each in routines if each.kind == "indirect function"]
        functions += [each for each in routines if each.kind == "function"]
        self._handles = {function: number for number, function in enumerate(functions, 1)}
        self._budget = MOST_STEPS
        self._steps: list[Step] = []
        self._active: list[Routine] = []
        self._stack = Register(32)  # The bytes that `alloca` has handed out.

    def steps(self, kernel: Routine) -> list[Step]:
        """Raises LinkError or UnsupportedError."""
        if sum(each.size for each in kernel.parameters) > MOST_PARAMETER_BYTES:
            problem = f"the arguments of {kernel.name} have over {MOST_PARAMETER_BYTES:,} bytes"
            raise UnsupportedError(kernel.module.message(kernel.place, problem))
        self._steps = [Instruction(move(B32), (self._stack, Immediate(0)))]
        self._copy(kernel, {}, None)
        return self._steps

    def _add(self, like: Instruction, form: Form, *operands: Any) -> None:
        self._steps.append(like._replace(form=form, operands=operands))

    def _refusal(self, instruction: Instruction, problem: str) -> UnsupportedError:
        return UnsupportedError(self._active[-1].module.message(instruction.place, problem))

    def _defined(self, symbol: Symbol, instruction: Instruction) -> Any:
        if (found := symbol.definition) is None:
            problem = f"no module defines {symbol.name}"
            raise LinkError(self._active[-1].module.message(instruction.place, problem))
        if isinstance(found, Variable) and found.size > MOST_VARIABLE_BYTES:
            raise self._refusal(instruction, f"{found.name} has 2 GB or more")
        return found

    def _copy(self, routine: Routine, bound: dict[Variable, Variable], end: Label | None) -> None:
        self._active.append(routine)
        labels = {step: Label() for step in routine.body if isinstance(step, Label)}
        addressed = {old.number: new for old, new in labels.items() if old.number}

        def resolved(operand: Any) -> Any:
            if isinstance(operand, Label):
                return labels[operand]
            if isinstance(operand, Symbol):
                return self._defined(operand, step)  # type: ignore[arg-type]
            if isinstance(operand, Address) and operand.variable:
                variable = bound.get(operand.variable) or resolved(operand.variable)
                return operand._replace(variable=variable)
            return tuple(map(resolved, operand)) if type(operand) is tuple else operand

        self._budget -= len(routine.body)
        for step in routine.body:
            if isinstance(step, Label):
                self._steps.append(labels[step])
                continue
            self._check(step)
            form, operands = step.form, resolved(step.operands)
            if form.opcode in ("call", "scall", "icall"):
                self._call(step, *operands)
            elif form.opcode == "ret" and end:
                self._add(step, Form("br"), end)
            elif form.opcode == "sbr":
                self._switch(step, operands[0], dict(enumerate(operands[1])), operands[1][-1])
            elif form.opcode in ("br", "cbr"):
                self._branch(step, operands, addressed)
            elif form.opcode == "ldc":
                code = operands[1]
                number = Immediate(self._handles[code]) if isinstance(code, Routine) else code
                self._add(step, move(form.type), operands[0], number)
            else:
                self._add(step, form, *operands, *[self._stack] * (form.opcode == "alloca"))
        self._active.pop()

    def _check(self, step: Instruction) -> None:
        form, routine = step.form, self._active[-1]
        if self._budget < 0:
            problem = f"with calls inlined, the kernels have over {MOST_STEPS:,} instructions"
            raise self._refusal(step, problem)
        if form.refused:
            raise self._refusal(step, f"'{form.opcode}' needs {form.refused}, which lanewise lacks")
        if form.opcode == "getdetectexcept" and any(
            any(each.controls.get("enabledetectexceptions", ())) for each in self._active
        ):
            raise self._refusal(step, "floating-point exceptions cannot be detected")
        if not routine.module.is_large:
            addresses = [each for each in step.operands if isinstance(each, Address)]
            is_computed = any(not each.variable or form.opcode == "lda" for each in addresses)
            if (is_computed and form.segment in HOST) or form.opcode in (
                "stof",
                "ftos",
                "segmentp",
            ):
                problem = "the 32-bit addresses of the $small model cannot reach the host's memory"
                raise self._refusal(step, problem)

    def _switch(self, step: Instruction, key: Any, cases: dict[int, Label], other: Label) -> None:
        self._budget -= len(cases)
        self._add(
            step,
            Form("switch", step.form.type if step.form.type.bits > 1 else U64),
            key,
            cases,
            other,
        )

    def _branch(self, step: Instruction, operands: Any, addressed: dict[int, Label]) -> None:
        conditions = operands[: step.form.opcode == "cbr"]
        target = operands[len(conditions)]
        if isinstance(target, Label):
            self._add(step, step.form, *conditions, target)
            return
        taken, after = Label(), Label()
        if conditions:
            self._add(step, step.form, *conditions, taken)
            self._add(step, Form("br"), after)
        self._steps.append(taken)
        self._switch(step, target, addressed, after)
        self._steps.append(after)

    def _call(self, step: Instruction, selector: Any, callees: Any, *actuals: Any) -> None:
        results, arguments = actuals
        if selector is None or step.form.opcode == "scall":
            choices = dict(enumerate(callees))
        else:
            self._budget -= len(self._handles)
            choices = {
                number: function
                for function, number in self._handles.items()
                if self._may_call(step, function, callees)
                and not mismatch(function, results, arguments, is_exact=False)
            }
        entries, end, saved = {number: Label() for number in choices}, Label(), Register(32)
        self._add(step, move(B32), saved, self._stack)
        if selector is not None:
            self._switch(step, selector, entries, end)
        for number, callee in choices.items():
            if callee in self._active:
                raise self._refusal(step, f"{callee.name} is called recursively")
            if len(self._active) > MOST_DEPTH:
                raise self._refusal(step, f"calls are nested over {MOST_DEPTH} deep")
            self._budget -= _STEPS_OF_A_CALL + len(arguments)
            self._steps.append(entries[number])
            bound = dict(zip(callee.results, results, strict=False))
            self._copy(callee, bound | dict(zip(callee.parameters, arguments, strict=True)), end)
            self._add(step, Form("br"), end)
        self._steps.append(end)
        self._add(step, move(B32), self._stack, saved)

    def _may_call(self, step: Instruction, function: Routine, named: Sequence[Routine]) -> bool:
        """Whether a call through a register can lead there."""
        if named and named[0].kind != "signature":
            return function in named
        if step.form.opcode == "icall":
            return function.kind == "indirect function" and same_formals(function, named[0])
        return function.is_addressed
