"""A kernel as LLVM left it, with its ids, arguments and variables turned into inputs.

Its pointers are all generic. LLVM finds their address spaces again from where they start.
"""

from lanewise.compiler import primitives
from lanewise.compiler.checks.placement import place_checks
from lanewise.compiler.facts import Facts
from lanewise.compiler.ir.core import Value, named_input
from lanewise.compiler.ir.edit import remove_dead, substitute
from lanewise.compiler.ir.reader import Reader
from lanewise.compiler.ir.types import align_up
from lanewise.compiler.passes.accesses import Memory, root_of, sources_of, split_address
from lanewise.compiler.passes.copies import expand_copies
from lanewise.compiler.passes.machine import Machine
from lanewise.compiler.passes.ranges import Range
from lanewise.compiler.passes.reducible import canonical_flow
from lanewise.compiler.passes.waits import find_wait
from lanewise.compiler.prepare import ARGUMENTS, KERNEL, pointer_name, primitive_range
from lanewise.compiler.program import Kind, Signature

WIDEST_ACCESS = 16  # Bytes.
GIVEN_ALIGNMENT = 128  # Of local and private memory. Variables that need more are moved.

_SCALAR = Machine(32, 255, 1, 1, 0, True, True, True, {})
_ACTIONS = (primitives.BARRIER, *primitives.CROSS_LANE)
_SUB_GROUPS = (*primitives.CROSS_LANE, primitives.SUB_GROUP_ID, primitives.SUB_GROUP_LANE)
_GROUPING = ("local_id", "group_id", "local_size", "enqueued_local_size", "num_groups")


class Kernel:
    def __init__(
        self,
        module: str,
        signature: Signature,
        facts: Facts,
        local_variables: list[str],
        variables: list[str],
    ) -> None:
        reader = Reader(module)
        self.function = reader.function(KERNEL)
        place_checks(self.function, signature, reader.values[ARGUMENTS])
        self.signature, self.facts = signature, facts
        self.inputs = {v.detail: v for v in reader.values.values() if v.op == "input"}
        self.arguments: dict[Value, int] = {}  # Inputs from the argument block, by offset.
        self.local_offsets: dict[Value, int] = {}
        self.local_bytes, self.local_alignment = 0, GIVEN_ALIGNMENT
        self.variables: dict[Value, int] = {}  # Their rows in the program's table.
        calls = {value.detail for value in self.function.values() if value.op == "call"}
        self._bind_variables(reader, local_variables, variables)
        self._bind_inputs()
        values = list(self.function.values())
        self.used = {arg for value in values for arg in value.args if arg.op == "input"}
        self.has_barriers = primitives.BARRIER in calls
        self.has_scratch = self.uses("group_scratch")
        self.memory = Memory(facts.span_bits, facts.hot, _SCALAR)
        self.shared = {*self.local_offsets, self.input("ptr", "%group_scratch")}
        self.separate: set[Value] = set()
        for position, parameter in enumerate(signature.parameters):
            if root := self.inputs.get(pointer_name(position)):
                if parameter.kind == Kind.LOCAL:
                    self.shared.add(root)
                elif position in facts.separate:
                    self.separate.add(root)
        self.read_only = self.separate - _written(values, self.separate)
        images = {p.offset for p in signature.parameters if p.access == "read_only"}
        self.read_only |= {value for value, offset in self.arguments.items() if offset in images}
        self.synchronises = not calls.isdisjoint(_ACTIONS) or any(
            value.is_ordered or value.op == "fence" for value in values
        )
        flow = canonical_flow(self.function)
        self.has_loops = bool(flow.loops)
        # Warps must stay as they are for sub-groups, and for older code that counts on them.
        self.is_gangable = (
            calls.isdisjoint(_SUB_GROUPS)
            and not signature.prints
            and not any(value.op in ("load", "store") and value.flags for value in values)
            and find_wait(flow) is None
        )
        self.is_tiled = (
            self.is_gangable
            and not self.has_barriers
            and self.used.isdisjoint(self.shared)
            and not any(self.uses(f"{name}_{d}") for name in _GROUPING for d in range(3))
        )

    def input(self, type_: str, name: str) -> Value:
        return self.inputs.setdefault(name, named_input(type_, name))

    def uses(self, name: str) -> bool:
        return self.inputs.get("%" + name) in self.used

    def ranges(self, sub_group_size: int) -> dict[Value, Range]:
        return {
            value: span
            for name, value in self.inputs.items()
            if (span := primitive_range(name[1:], self.facts, sub_group_size))
        }

    def _bind_variables(self, reader: Reader, local: list[str], program_scope: list[str]) -> None:
        replacements: dict[Value, Value] = {}
        for symbol in local:
            if variable := reader.constants.get(("ptr", symbol)):
                size, alignment = reader.variable_layout(symbol)
                replacements[variable] = place = self.input("ptr", f"%local{len(replacements)}x")
                start = align_up(self.local_bytes, max(alignment, WIDEST_ACCESS))
                self.local_offsets[place], self.local_bytes = start, start + size
                self.local_alignment = max(self.local_alignment, alignment)
        slack = self.local_alignment - GIVEN_ALIGNMENT
        self.local_bytes = align_up(self.local_bytes + slack, GIVEN_ALIGNMENT)
        for row, symbol in enumerate(program_scope):
            if variable := reader.constants.get(("ptr", symbol)):
                replacements[variable] = self.input("ptr", f"%variable{row}x")
                self.variables[replacements[variable]] = row
        substitute(self.function, replacements)

    def _bind_inputs(self) -> None:
        expand_copies(self.function)
        block = frozenset([(self.inputs[ARGUMENTS], 1)])
        replacements: dict[Value, Value] = {}
        for value in self.function.values():
            if value.op == "load" and (address := split_address(value.args[0]))[0] == block:
                name = f'%"argument {address[1]} {value.type}"'
                replacements[value] = self.input(value.type, name)
                self.arguments[replacements[value]] = address[1]
            elif value.detail.startswith(primitives.PREFIX) and value.detail not in _ACTIONS:
                name = "%" + value.detail.removeprefix(primitives.PREFIX)
                replacements[value] = self.input(value.type, name)
        for each in self.function.blocks:
            each.body = [value for value in each.body if value not in replacements]
        substitute(self.function, replacements)
        remove_dead(self.function)

    def is_shared(self, pointer: Value) -> bool:
        return root_of(pointer) in self.shared


def _written(values: list[Value], roots: set[Value]) -> set[Value]:
    """The roots that anything but a plain load, or arithmetic on addresses, is given."""
    found: set[Value] = set()
    for value in values:
        is_harmless = value.op in ("gep", "phi", "select", "icmp", "freeze")
        if not is_harmless and (value.op != "load" or value.is_ordered):
            for arg in value.args:
                if arg.type == "ptr":
                    found |= sources_of(arg) & roots
    return found
