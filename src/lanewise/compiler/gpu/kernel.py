"""What a kernel needs of a GPU. Its ids, arguments and variables become inputs.

Its pointers are all generic. LLVM finds their address spaces again from where they start.
"""

from lanewise.compiler import primitives
from lanewise.compiler.facts import Facts
from lanewise.compiler.ir.core import Value
from lanewise.compiler.ir.edit import substitute
from lanewise.compiler.ir.reader import Reader
from lanewise.compiler.kernel import GROUPING, BaseKernel
from lanewise.compiler.passes.copies import expand_copies
from lanewise.compiler.passes.machine import Machine
from lanewise.compiler.passes.memory import Memory, root_of, sources_of
from lanewise.compiler.passes.reducible import canonical_flow
from lanewise.compiler.passes.waits import find_wait
from lanewise.compiler.program import Signature
from lanewise.rounding import round_up

WIDEST_ACCESS = 16  # Bytes.
GIVEN_ALIGNMENT = 128  # Of local and private memory. Variables that need more are moved.

_SCALAR = Machine(32, 255, 1, 1, 0, True, True, True, {})


class Kernel(BaseKernel):
    def __init__(
        self,
        module: str,
        signature: Signature,
        facts: Facts,
        local_variables: list[str],
        variables: list[str],
    ) -> None:
        reader = Reader(module)
        super().__init__(reader, signature, facts)
        self.variables: dict[Value, int] = {}  # Their rows in the program's table.
        calls = {value.detail for value in self.function.values() if value.op == "call"}
        self._place_local_variables(reader, local_variables, WIDEST_ACCESS)
        self.local_alignment = max(self.local_alignment, GIVEN_ALIGNMENT)
        slack = self.local_alignment - GIVEN_ALIGNMENT
        self.local_bytes = round_up(self.local_bytes + slack, GIVEN_ALIGNMENT)
        self._bind_variables(reader, variables)
        expand_copies(self.function)
        self.arguments = self.bind_inputs(self.function, {})
        values = list(self.function.values())
        self.used = {arg for value in values for arg in value.args if arg.op == "input"}
        self.has_barriers = primitives.BARRIER in calls
        self.has_scratch = self.uses("group_scratch")
        self.memory = Memory(facts.span_bits, facts.hot, _SCALAR)
        local, self.separate, _ = self._pointer_parameters()
        self.shared = {*self.local_offsets, *local, self.input("ptr", "%group_scratch")}
        self.read_only = self.separate - _written(values, self.separate)
        images = {p.offset for p in signature.parameters if p.access == "read_only"}
        self.read_only |= {value for value, offset in self.arguments.items() if offset in images}
        self.synchronises = not calls.isdisjoint(primitives.MEETINGS) or any(
            value.is_ordered or value.op == "fence" for value in values
        )
        flow = canonical_flow(self.function)
        self.has_loops = bool(flow.loops)
        # Warps must stay as they are for sub-groups, and for older code that counts on them.
        self.is_gangable = (
            calls.isdisjoint(primitives.OF_SUB_GROUPS)
            and not signature.prints
            and not any(value.op in ("load", "store") and value.flags for value in values)
            and find_wait(flow) is None
        )
        self.is_tiled = (
            self.is_gangable
            and not self.has_barriers
            and self.used.isdisjoint(self.shared)
            and not any(map(self.uses, GROUPING))
        )

    def uses(self, name: str) -> bool:
        return self.inputs.get("%" + name) in self.used

    def _bind_variables(self, reader: Reader, program_scope: list[str]) -> None:
        replacements: dict[Value, Value] = {}
        for row, symbol in enumerate(program_scope):
            if variable := reader.constants.get(("ptr", symbol)):
                replacements[variable] = self.input("ptr", f"%variable{row}x")
                self.variables[replacements[variable]] = row
        substitute(self.function, replacements)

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
