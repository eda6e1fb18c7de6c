"""Finds which of a kernel's 64-bit integers are pointers, as HSAIL does not say.

The *origins* of a register are what may have been added into it unscaled: parameters, and
`ELSEWHERE` for any other address. A sum in which only one term has origins is an offset from that
term. Any other address is cast from its integer, which claims nothing about where it points.
"""

from collections import Counter, defaultdict
from heapq import heappop, heappush
from typing import Any

from lanewise.compiler.frontends.hsail.inlining import Step
from lanewise.compiler.frontends.hsail.model import (
    HOST,
    PRIVATE,
    Address,
    Immediate,
    Instruction,
    Label,
    Register,
    Variable,
    move,
)

ELSEWHERE = 1  # Origins are a set of bits. The parameters follow this one.

# The operands whose origins a result inherits.
_TERMS = {"mov": (1,), "add": (1, 2), "sub": (1,), "mad": (3,), "cmov": (2, 3)}
_TERMS |= dict.fromkeys(("and", "or", "xor", "min", "max"), (1, 2))
_OFFSETS = ("add", "sub", "mad")
_FROM_MEMORY = ("ld", "atomic", "lda", "stof")

_State = dict[Register, int]


def promote_slots(steps: list[Step]) -> list[Step]:
    """Keep 64-bit arguments and spills in registers, so that pointers are followed through them."""
    accesses: dict[Variable, set[tuple[int, int]]] = defaultdict(set)
    unknown = set()
    for step in steps:
        if isinstance(step, Instruction) and step.form.segment in PRIVATE:
            for address in step.operands:
                if isinstance(address, Address) and address.variable:
                    size = step.form.type.size * int(step.form.vector[1:] or 1)
                    accesses[address.variable].add((address.offset, size))
                    if address.register or step.form.opcode == "lda" or step.form.vector:
                        unknown.add(address.variable)
    slots = {}
    for variable in accesses.keys() - unknown:
        users = Counter(at + byte for at, size in accesses[variable] for byte in range(size))
        for offset, size in accesses[variable]:
            if size == 8 and all(users[offset + byte] == 1 for byte in range(size)):
                slots[Address(variable, None, offset)] = Register(64)

    def promoted(step: Step) -> Step:
        if isinstance(step, Label) or step.form.opcode not in ("ld", "st"):
            return step
        value, address = step.operands
        if address not in slots:
            return step
        operands = (value, slots[address]) if step.form.opcode == "ld" else (slots[address], value)
        return step._replace(form=move(step.form.type), operands=operands)

    return list(map(promoted, steps))


def follows_short_addresses(steps: list[Step]) -> bool:
    """Whether it surely takes 32 bits from memory for a host address, as old Java kernels do."""
    short: set[Register] = set()  # They hold such bits, plus at most a constant.
    for step in steps:
        if isinstance(step, Label):
            short.clear()
            continue
        form, operands = step.form, step.operands
        addresses = (each for each in operands if isinstance(each, Address))
        if form.segment in HOST and any(
            not variable and register in short and abs(offset) < 2**31
            for variable, register, offset in addresses
        ):
            return True
        if form.slots[:1] not in ("d", "D"):
            continue
        if form.opcode == "ld":
            is_short = form.segment in HOST and form.type.name in ("u32", "b32")
        elif form.opcode == "add" and isinstance(operands[2], Immediate):
            is_short = operands[1] in short and (operands[2].bits or 0) < 2**31
        else:
            is_short = form.opcode in ("mov", "cvt") and operands[1] in short
        results = operands[0] if type(operands[0]) is tuple else operands[:1]
        (short.update if is_short else short.difference_update)(results)
    return False


def whole_parameter(step: Instruction) -> Variable | None:
    """The 64-bit integer parameter that it loads, if that is all it does."""
    form = step.form
    if (form.opcode, form.segment, form.type.ir, form.vector) != ("ld", "kernarg", "i64", ""):
        return None
    variable, register, offset = step.operands[1]
    return variable if variable and not register and not offset and _is_word(variable) else None


def _is_word(variable: Variable) -> bool:
    return variable.count is None and variable.type.name in ("u64", "s64", "b64")


class Pointers:
    def __init__(self, steps: list[Step], parameters: list[Variable]) -> None:
        self.bases: dict[int, int] = {}
        """By a step's index, the operand that its result is an offset from."""
        self._steps = steps
        self._bits = {each: 2 << n for n, each in enumerate(filter(_is_word, parameters))}
        self._used = self._stored = 0  # The origins of addresses, and of what goes to memory.
        self._solve()
        # A pointer that was stored may be the one that is loaded.
        used = self._used | (self._stored if self._used & ELSEWHERE else 0)
        self.parameters = {each for each, bit in self._bits.items() if used & bit}
        """Those that may be used as addresses."""

    def _solve(self) -> None:
        starts = {step: index for index, step in enumerate(self._steps) if isinstance(step, Label)}
        states: dict[int, _State] = {0: {}}
        pending, waiting = [0], {0}

        def reach(label: Label, state: _State) -> None:
            index = starts[label]
            if changed := index not in states:
                states[index] = dict(state)
            known = states[index]
            for register, origins in state.items() - known.items():
                changed |= bool(origins & ~known.get(register, 0))
                known[register] = origins | known.get(register, 0)
            if changed and index not in waiting:
                waiting.add(index)
                heappush(pending, index)

        while pending:
            waiting.remove(start := heappop(pending))
            state = dict(states[start])
            for index in range(start + (start > 0), len(self._steps)):
                if isinstance(step := self._steps[index], Label):
                    reach(step, state)
                    break
                opcode = step.form.opcode
                if opcode in ("br", "cbr", "switch"):
                    cases = step.operands[1].values() if opcode == "switch" else ()
                    for label in {step.operands[-1], *cases}:
                        reach(label, state)
                if opcode in ("br", "switch", "ret"):
                    break
                self._transfer(index, step, state)

    def _transfer(self, index: int, step: Instruction, state: _State) -> None:
        form, operands = step.form, step.operands

        def of(operand: Any) -> int:
            return state.get(operand, 0) if isinstance(operand, Register) else 0

        origins = 0
        for address in operands:
            if isinstance(address, Address) and form.segment in HOST and not address.variable:
                if form.opcode == "lda":
                    origins = of(address.register)
                else:
                    self._used |= of(address.register) or ELSEWHERE
        has_result = form.slots[:1] in ("d", "D")
        if form.opcode in _TERMS:
            terms = [position for position in _TERMS[form.opcode] if of(operands[position])]
            for position in terms:
                origins |= of(operands[position])
            self.bases.pop(index, None)
            if len(terms) == 1 and form.opcode in _OFFSETS and form.type.name in ("u64", "s64"):
                self.bases[index] = terms[0]
        elif parameter := whole_parameter(step):
            origins = self._bits[parameter]
        else:
            if form.opcode in _FROM_MEMORY:
                origins = origins or ELSEWHERE
            if form.segment == "kernarg" and form.type.width >= 64 and form.type.kind != "f":
                self._stored = -1  # Any parameter may be read this way.
            if form.opcode in ("st", "atomic", "atomicnoret", "combine", "expand", "pack"):
                for operand in operands[has_result:]:
                    for each in operand if type(operand) is tuple else (operand,):
                        self._stored |= of(each)
        if has_result:
            for result in operands[0] if type(operands[0]) is tuple else operands[:1]:
                if origins and result.bits == 64 and form.type.ir == "i64":
                    state[result] = origins
                else:
                    state.pop(result, None)
