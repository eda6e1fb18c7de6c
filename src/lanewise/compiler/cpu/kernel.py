"""What a kernel needs of a CPU, and what is known there of its memory."""

import re
from copy import copy

from lanewise.compiler import primitives
from lanewise.compiler.cpu.inputs import FRAMES, GLOBAL_IDS, PHASE, POSITIONS, RANK, SCRATCH
from lanewise.compiler.facts import LINE_BYTES, TABLE_BYTES, Facts, Size
from lanewise.compiler.frontends.text import SYMBOL
from lanewise.compiler.ir.core import DIVISIONS, Function, Value
from lanewise.compiler.ir.edit import clone
from lanewise.compiler.ir.reader import Reader
from lanewise.compiler.kernel import GROUPING, BaseKernel
from lanewise.compiler.passes.folding import fold, row_length
from lanewise.compiler.passes.machine import Machine
from lanewise.compiler.passes.memory import MARGIN, Memory, root_of
from lanewise.compiler.passes.ranges import Range
from lanewise.compiler.passes.reducible import canonical_flow
from lanewise.compiler.passes.retries import fuse_retries
from lanewise.compiler.passes.strides import dissolve
from lanewise.compiler.passes.waits import find_wait
from lanewise.compiler.passes.yielding import yield_while_waiting
from lanewise.compiler.prepare import ARGUMENTS, id_limit, pointer_name, primitive_range
from lanewise.compiler.primitives import MAX_GROUP_ITEMS, SUB_GROUP_SIZE
from lanewise.compiler.program import Signature
from lanewise.compiler.widening.tallies import find_tallied
from lanewise.rounding import divide_up

_OWN_CONSTANT = re.compile(rf"\n({SYMBOL})( = (?:internal|private) .*\bconstant .*, align )(\d+)")


class Kernel(BaseKernel):
    def __init__(
        self,
        module: str,
        signature: Signature,
        facts: Facts,
        machine: Machine,
        local_variables: list[str],
    ) -> None:
        reader = Reader(module)
        super().__init__(reader, signature, facts)
        self.sub_group_size = signature.required_sub_group or SUB_GROUP_SIZE
        self.inputs |= {value.detail: value for value in (*GLOBAL_IDS, SCRATCH)}
        self.memory = Memory(facts.span_bits, facts.hot, machine)
        self._place_local_variables(reader, local_variables, LINE_BYTES, MARGIN)
        self._describe_memory()
        self._find_tables(reader)
        fuse_retries(self.function)
        values = list(self.function.values())
        if machine.has_vectors and any(value.op == "atomicrmw" for value in values):
            small = {self.inputs.get(pointer_name(at)) for at, _ in facts.small_buffers}
            self.memory.tallied = find_tallied(values, self.memory.separate & small)
        calls = {value.detail for value in values if value.op == "call"}
        self.primitives = {c[len(primitives.PREFIX) :] for c in calls if primitives.PREFIX in c}
        self.has_barriers = primitives.BARRIER in calls
        self.has_sub_groups = not calls.isdisjoint(primitives.OF_SUB_GROUPS)
        self.waiting_line = find_wait(canonical_flow(self.function))
        if self.has_sub_groups and self.waiting_line is not None:
            yield_while_waiting(self.function)
        # Sub-groups follow linear ids, so unless rows hold whole ones the group is one long row.
        local = facts.local_size
        whole_rows = local and (local[0] % self.sub_group_size == 0 or local[1] * local[2] == 1)
        self.is_flat = self.has_sub_groups and not whole_rows
        used = {arg for value in values for arg in value.args}
        self.cooperates = (
            self.has_barriers
            or self.has_sub_groups
            or self.waiting_line is not None
            or "group_scratch" in self.primitives
            or not used.isdisjoint(self.memory.unshared)
        )
        self.is_tiled = not self.cooperates and GROUPING.isdisjoint(self.primitives)
        self.new_range: Size | None = None
        self.unaliased = self._find_unaliased(values)
        self.tallies = sorted(set(self.memory.tallied.values()))

    def reshaped(self) -> list["Kernel"]:
        """The same work over a better range: a flat one, and then perhaps one folded into rows."""
        facts = self.facts
        size, *others = facts.global_size or (0, 0, 0)
        if not (self.is_tiled and facts.small_ids and facts.no_offset and others == [1, 1]):
            return [self]
        total = dissolve(self.function, size, self.memory)
        flat = self if total == size else self._over(self.function, (total, 1, 1))
        if not (length := row_length(flat.function, total)):
            return [flat]
        folded = self._over(clone(flat.function), (length, divide_up(total, length), 1))
        fold(folded.function, total, length)
        return [flat, folded]

    def _over(self, function: Function, size: Size) -> "Kernel":
        twin = copy(self)
        twin.function, twin.new_range = function, size
        twin.facts = self.facts._replace(global_size=size, local_size=None)
        return twin

    def splits_global_ids(self) -> bool:
        """Whether it takes a global id apart, as in `id % 16`."""
        ids: set[Value] = set()
        for value in self.function.values():
            if value.detail.startswith(primitives.PREFIX + "global_id"):
                ids.add(value)
            elif value.args and value.args[0] in ids:
                if value.op in ("and", "lshr", "ashr", *DIVISIONS):
                    return True
                if value.op in ("trunc", "zext", "sext", "shl", "mul"):
                    ids.add(value)
        return False

    def extent(self, dimension: int) -> int | None:
        """How far the driver's loops go in a dimension, or may for a tiled kernel."""
        size = self.facts.global_size if self.is_tiled else self.facts.local_size
        if size and self.is_flat:
            return 1 if dimension else size[0] * size[1] * size[2]
        return size[dimension] if size else None

    def ranges(self, lanes: int) -> dict[Value, Range]:
        """Of the inputs, those of idle lanes included."""
        found = self.primitive_ranges(self.sub_group_size)
        for dimension in range(3):
            extent, limit = self.extent(dimension), id_limit(self.facts, dimension)
            has_lanes = dimension == 0 or (dimension == 1 and self.is_tiled and extent != 1)
            idle = lanes - 1 if has_lanes and (not extent or extent % lanes or self.is_tiled) else 0
            longest = limit if self.is_tiled else extent or MAX_GROUP_ITEMS
            found[POSITIONS[dimension]] = 0, longest - 1 + idle
            if span := primitive_range(f"global_id_{dimension}", self.facts):
                found[GLOBAL_IDS[dimension]] = 0, span[1] + idle
        return found | {RANK: (0, lanes - 1), PHASE: (0, lanes - 1)}

    def _describe_memory(self) -> None:
        memory, (local, separate, others) = self.memory, self._pointer_parameters()
        memory.frames = FRAMES
        memory.padded = {*self.local_offsets, FRAMES}
        memory.unshared = {*memory.padded, *local, SCRATCH}
        memory.separate = {*memory.unshared, *separate, self.inputs[ARGUMENTS]}
        memory.roots = memory.separate | others

    def _find_tables(self, reader: Reader) -> None:
        sizes = {self.inputs.get(pointer_name(at)): size for at, size in self.facts.small_buffers}
        for symbol, *_ in _OWN_CONSTANT.findall(reader.module) if self.facts.hot else ():
            if constant := reader.constants.get(("ptr", symbol)):
                sizes[constant] = reader.variable_layout(symbol)[0]
        sizes |= self.local_sizes.items()
        self.memory.tables = {
            root: size for root, size in sizes.items() if root and size <= TABLE_BYTES
        }

    def _find_unaliased(self, values: list[Value]) -> set[Value]:
        """The roots that LLVM may treat as this thread's alone. Other groups may be running."""
        memory = self.memory
        is_shared = (root_of(v.args[0]) not in memory.unshared for v in values if v.is_ordered)
        if not any(is_shared) and not any(value.op == "fence" for value in values):
            return memory.separate
        written = {
            root_of(arg)
            for value in values
            if not value.is_pure and value.op not in ("load", "phi")
            for arg in value.args
            if arg.type == "ptr"
        }
        return memory.unshared | (memory.separate - written if written <= memory.roots else set())


def align_tables(module: str) -> str:
    """A whole vector may then be read at the end of a constant, without leaving its page."""
    return _OWN_CONSTANT.sub(lambda m: f"\n{m[1]}{m[2]}{max(int(m[3]), LINE_BYTES)}", module)
