"""Barriers, and fbarriers: those that only some of a group's wavefronts have joined.

Devices have one barrier, for the whole group. So in a kernel that waits on an fbarrier, all waiting
happens in one loop around that barrier, which each work-item leaves when its own wait is over. The
ordinary barrier is then an fbarrier too, whose members are the work-items that have not ended.

An fbarrier is a word of group memory, with fields for its members, arrivals and phase.
"""

from lanewise.compiler.frontends.hsail.inlining import Step
from lanewise.compiler.frontends.hsail.memory import Memory
from lanewise.compiler.frontends.hsail.model import (
    U32,
    Address,
    Form,
    Instruction,
    Label,
    Register,
    Source,
    Variable,
)
from lanewise.compiler.frontends.hsail.writer import Writer
from lanewise.compiler.primitives import MAX_GROUP_ITEMS

OPCODES = frozenset(
    ("barrier", "wavebarrier", "ldf", "initfbar", "joinfbar", "waitfbar", "arrivefbar", "leavefbar")
)

_FIELD_BITS = MAX_GROUP_ITEMS.bit_length()
_ARRIVAL, _PHASE = 1 << _FIELD_BITS, 1 << 2 * _FIELD_BITS
_ALL_MEMORY = "i32 3"


def with_fbarriers_only(steps: list[Step]) -> list[Step]:
    """Turn ordinary barriers into fbarriers, if the kernel waits on any."""
    opcodes = {step.form.opcode for step in steps if isinstance(step, Instruction)}
    if not {"waitfbar", "barrier"} <= opcodes:
        return steps
    everyone = (Variable(""),)
    changed: list[Step] = []
    for opcode in ("initfbar", "joinfbar"):
        changed += Instruction(Form(opcode), everyone), Instruction(Form("barrier"), ())
    for step in steps:
        if isinstance(step, Instruction) and step.form.opcode == "barrier":
            step = step._replace(form=Form("waitfbar"), operands=everyone)
        elif isinstance(step, Instruction) and step.form.opcode == "ret":
            changed.append(step._replace(form=Form("leavefbar"), operands=everyone))
        changed.append(step)
    return changed


class Barriers:
    def __init__(self, code: Writer, memory: Memory) -> None:
        self.code, self.memory = code, memory
        self._waiting = Label()
        self._resumptions: dict[int, Label] = {}
        self._barrier, self._phase, self._resumption = (Register(32) for _ in range(3))

    def run(self, step: Instruction) -> None:
        code, opcode = self.code, step.form.opcode
        if opcode in ("barrier", "wavebarrier"):
            code.builtin(
                "barrier" if opcode == "barrier" else "sub_group_barrier", "void", _ALL_MEMORY
            )
        elif opcode == "ldf":
            code.write(step.operands[0], self._handle(step.operands[1]))
        else:
            code.write(self._barrier, self._handle(step.operands[0]))
            self._update(opcode)

    def _handle(self, operand: Variable | Source) -> str:
        if isinstance(operand, Variable):
            return f"i32 {self.memory.offset(operand)}"
        return self.code.read(operand, U32)

    def _word(self) -> str:
        return self.memory.pointer("group", Address(None, self._barrier, 0))

    def _add(self, amount: str) -> str:
        """Yields the sum."""
        old = self.code.emit("i32", f"atomicrmw add {self._word()}, {amount} seq_cst, align 4")
        return self.code.binary("add", old, amount)

    def _update(self, opcode: str) -> None:
        code = self.code
        if opcode == "initfbar":
            code.emit("void", f"store atomic i32 0, {self._word()} seq_cst, align 4")
            return
        state = self._add(f"i32 { ({'joinfbar': 1, 'leavefbar': -1}.get(opcode, _ARRIVAL)) }")
        if opcode == "joinfbar":
            return
        members = code.binary("and", state, _ARRIVAL - 1)
        arrivals = code.binary("and", state, _PHASE - _ARRIVAL)
        code.jump(
            unmet := Label(), code.compare("ne", code.binary("mul", members, _ARRIVAL), arrivals)
        )
        self._add(code.binary("sub", f"i32 {_PHASE}", arrivals))
        code.start(unmet)
        if opcode == "waitfbar":
            code.write(self._phase, state)
            code.write(self._resumption, f"i32 {len(self._resumptions)}")
            code.jump(self._waiting)
            code.start(self._resumptions.setdefault(len(self._resumptions), Label()))

    def finish(self) -> None:
        code = self.code
        if not self._resumptions:
            return
        code.start(self._waiting)
        code.builtin("barrier", "void", _ALL_MEMORY)
        state = code.emit("i32", f"load atomic i32, {self._word()} seq_cst, align 4")
        changes = code.binary("xor", state, code.read(self._phase, U32))
        code.jump(self._waiting, code.compare("ult", changes, _PHASE))
        code.switch(code.read(self._resumption, U32), self._resumptions, self._resumptions[0])
