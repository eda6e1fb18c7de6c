"""Estimates the cycles that a gang takes for each work-item. Only comparisons are meaningful."""

from collections import Counter
from math import log2

from lanewise.compiler.facts import LINE_BYTES
from lanewise.compiler.ir.core import DIVISIONS, Block, Value
from lanewise.compiler.ir.flow import Loop
from lanewise.compiler.ir.types import bit_width, is_scalar, is_vector, stored_bytes
from lanewise.compiler.passes.accesses import Pack, Pattern, find_packs, fits_a_word
from lanewise.compiler.passes.gang import Shape
from lanewise.compiler.passes.linearise import is_cold
from lanewise.compiler.passes.memory import Memory, root_of
from lanewise.compiler.passes.shapes import Shapes
from lanewise.rounding import divide_up

_ASSUMED_TRIPS = 24
_GATHER_LATENCY = 70.0  # Its slowest lane has often missed the first-level cache.
_MISPREDICTION = 14.0
_MASK_REGISTERS = 4  # Those that a loop can keep, with some to spare.
_REORDER_WINDOW = 160  # Instructions over which the processor overlaps one gang with the next.
_FREE = frozenset(("phi", "bitcast", "freeze", "ptrtoint", "inttoptr", "br", "switch", "ret"))
_SLOW = frozenset(("fdiv", "frem", "@llvm.sqrt"))


def from_data(probe: Shapes) -> set[Value]:
    """What differs between work-items by more than arithmetic on their ids, so is hard to guess."""
    found: set[Value] = set()
    for _ in range(2):  # Once more for what goes round loops.
        for block in probe.divergence.flow.order:
            for value in block.body:
                is_source = not value.is_pure and value.op != "phi" and value.type != "void"
                is_source = (is_source or value.op == "fcmp") and not probe.of(value).is_uniform
                if is_source or not found.isdisjoint(value.args):
                    found.add(value)
    return found


def estimate(shapes: Shapes, probe: Shapes, irregular: set[Value], memory: Memory) -> float:
    """`probe` has shapes for several lanes along x: it shows what differs between work-items."""
    return _Estimator(shapes, probe, irregular, memory).total() / shapes.gang.items


class _Estimator:
    def __init__(
        self, shapes: Shapes, probe: Shapes, irregular: set[Value], memory: Memory
    ) -> None:
        self.shapes, self.probe, self.memory, self.machine = shapes, probe, memory, memory.machine
        self.irregular = irregular
        self.gang, self.divergence = shapes.gang, shapes.divergence
        self.flow = shapes.divergence.flow
        self.gathers: set[Value] = set()
        self.uneven = {
            loop
            for loop in self.divergence.loops
            for block in loop.blocks
            if block.terminator in irregular and not loop.exits.keys().isdisjoint(block.successors)
        }

    def total(self) -> float:
        scopes: dict[Loop | None, list[Block]] = {}
        for block in self.flow.order:
            scopes.setdefault(self.flow.loop_of.get(block), []).append(block)
        return 2 + sum(
            self.runs(loop) * self.scope(blocks, loop) for loop, blocks in scopes.items()
        )

    def runs(self, loop: Loop | None) -> float:
        if not loop:
            return 1.0
        trips: float = self.shapes.ranges.trips.get(loop, _ASSUMED_TRIPS)
        if loop in self.uneven:  # It lasts as long as its slowest work-item.
            reach = self.gang.lanes * self.gang.wide  # Compact gangs agree more.
            trips *= 1 + 0.13 * log2(reach) + 0.07 * log2(self.gang.tall)
        return trips * self.runs(loop.parent)

    def scope(self, blocks: list[Block], loop: Loop | None) -> float:
        """One pass through the blocks that lie directly in a loop, or in none."""
        busy = count = 0.0
        values: list[Value] = []
        for block in blocks:
            if is_cold(block):
                continue
            packs = find_packs(block, self.shapes, self.memory)
            is_masked = block in self.divergence.partial or loop in self.divergence.loops
            cycles = sum(self.cycles(value, packs, loop, is_masked) for value in block.body)
            if block in self.probe.divergence.partial and self.gang.items == 1:
                cycles *= 0.6  # A gang of one takes only one side of a branch.
            busy += cycles + self.branch(block, loop)
            count += sum(self.repeats(self.shapes.of(value)) for value in block.body)
            values += block.body
        if (pressure := self.pressure(values, loop)) > self.machine.registers:
            spilled = pressure - self.machine.registers
            busy += min(1.2 * busy * spilled / pressure, 6 * spilled) + 3.0 * spilled
        if loop in self.divergence.loops and self.gang.wide * self.gang.tall > _MASK_REGISTERS:
            busy *= 1.6
        longest, recurrence = self.chains(values, loop)
        waits = max(recurrence, longest * min(1.0, count / _REORDER_WINDOW))
        return max(busy, waits) + 0.35 * min(busy, waits)

    def branch(self, block: Block, loop: Loop | None) -> float:
        if not block.terminator.args:
            return 0.0
        if block in self.divergence.branches:
            cycles = 1.5 + 0.6 * self.gang.wide * self.gang.tall
        else:
            cycles = 0.5
        if block.terminator not in self.irregular:
            return cycles
        if loop and any(target in loop.exits for target in block.successors):
            late = 2 if self.gang.items > 1 else 1  # A mask takes longer to reach a branch.
            trips = self.shapes.ranges.trips.get(loop, _ASSUMED_TRIPS)
            return cycles + late * _MISPREDICTION / trips
        return cycles + _MISPREDICTION / 2.5 * (self.gang.items == 1)

    def repeats(self, shape: Shape) -> int:
        """How many copies compute a value. Scalars with strides fold into addresses."""
        lane, *others = shape.strides
        differs = [stride is None or (lane is None and stride != 0) for stride in others]
        return (self.gang.wide if differs[0] else 1) * (self.gang.tall if differs[1] else 1)

    def registers(self, type_: str, shape: Shape) -> int:
        if type_ in ("void", "i1") or not (is_scalar(type_) or is_vector(type_)):
            return 1
        lanes = self.gang.lanes if shape.strides[0] != 0 else 1
        return divide_up(bit_width(type_) * lanes, self.machine.vector_bits)

    def cycles(
        self, value: Value, packs: dict[Value, list[Pack]], loop: Loop | None, is_masked: bool
    ) -> float:
        shape, op = self.shapes.of(value), value.detail if value.op == "call" else value.op
        if op in ("load", "store") and not value.is_ordered:
            return sum(self.access(pack, loop, is_masked) for pack in packs.get(value, ()))
        if op in _FREE:
            return 0.0
        if op == "check":
            index = self.shapes.of(value.args[0])
            vectors = self.registers(value.args[0].type, index) if index.strides[0] is None else 0
            return (0.5 + 0.5 * vectors) * self.repeats(index)
        if not value.is_pure:
            root = root_of(value.args[0]) if value.is_ordered else None
            each = 1.0 if root in self.memory.unshared else 4 if root in self.memory.tallied else 10
            shared = value.args and self.shapes.of(value.args[0]).strides[0] == 0
            lanes = 1 if shared and op == "atomicrmw" else self.gang.lanes
            return each * lanes * self.gang.wide * self.gang.tall
        repeats, is_wide = self.repeats(shape), shape.strides[0] is None
        if op == "gep" or (op in ("sext", "zext") and value.type == "i64"):
            return 0.1 * repeats  # Mostly folded into an address.
        if not is_wide and value.type[0] in "ip":
            return (8.0 if value.may_trap else 0.25) * repeats
        widest = max(self.registers(each.type, shape) for each in (value, value.args[0]))
        if op in _SLOW or op in DIVISIONS:
            widest *= self.gang.lanes * 2 if value.may_trap and value.type == "i64" else 1
            return (3.5 if op in _SLOW or value.may_trap else 1.5) * widest * repeats
        return 0.4 * widest * repeats

    def access(self, pack: Pack, loop: Loop | None, is_masked: bool) -> float:
        leader, machine, lanes = pack.leader, self.machine, self.gang.lanes
        strides = [self.shapes.of(arg).strides for arg in leader.args]
        repeats = self.gang.wide if any(each[1] != 0 for each in strides) else 1
        repeats *= self.gang.tall if any(each[2] != 0 for each in strides) else 1
        is_store = leader.op == "store"
        move = 1.0 + is_masked * machine.masked_cycles if is_store else 0.5
        if pack.pattern is Pattern.SCALAR:
            size = self.registers(leader.accessed_type, Shape((0, 0, 0)))
            cycles = (0.6 if is_store else 0.4) * size + (is_masked and repeats > 1)
            return repeats * (cycles + self.cache_misses(leader, loop))
        vectors = pack.fields * self.registers(leader.accessed_type, self.shapes.varying)
        shuffles = 0.6 * vectors * log2(pack.fields) * len(pack.members) / pack.fields
        if pack.pattern in (Pattern.WINDOW, Pattern.EXCHANGED, Pattern.TABLE, Pattern.LOOKUP):
            return repeats * (8.0 if pack.pattern is Pattern.WINDOW else 4.0)
        if pack.pattern is Pattern.COLUMNS and not is_masked:
            return repeats * (lanes * 1.2 + shuffles) / pack.fields
        is_word = pack.pattern is Pattern.RECORDS and fits_a_word(pack, machine)
        if is_word or pack.pattern in (Pattern.SCATTERED, Pattern.COLUMNS):
            self.gathers.add(leader)
            each = machine.scatter_cycles if is_store else machine.gather_cycles
            if stored_bytes(leader.accessed_type) < 4 and (is_store or not machine.gathers_words):
                each = 2.0 + is_masked
            # Where data decides how long a loop runs, about half of the lanes are idle.
            return repeats * lanes * each * (1.6 if loop in self.uneven else 1.0)
        if pack.pattern is Pattern.RECORDS:
            return repeats * (lanes * (1.2 + is_masked) + shuffles)
        if is_store and len(pack.members) < pack.fields:
            move = 1.0 + machine.masked_cycles
        cycles = vectors * move + shuffles + (pack.pattern in (Pattern.REVERSED, Pattern.UNWRAPPED))
        return repeats * (cycles + self.cache_misses(leader, loop))

    def cache_misses(self, access: Value, loop: Loop | None) -> float:
        """A gang that walks down columns does best if it uses several whole lines of each row."""
        size = stored_bytes(access.accessed_type)
        if not loop or root_of(access.args[0]) in self.memory.unshared:
            return 0.0
        if self.gang.lanes == 1 and self.probe.of(access.args[0]).strides[0] != size:
            return 0.0
        if self.gang.lanes > 1 and self.shapes.of(access.args[0]).strides[0] != size:
            return 0.0
        if self.gang.lanes == 1:
            return 4.0 / self.gang.wide
        run = self.gang.lanes * self.gang.wide * size
        return (12.0 if run < LINE_BYTES else 1.0) / self.gang.wide

    def pressure(self, values: list[Value], loop: Loop | None) -> float:
        """The most vector registers that are live at once."""
        inside, uses = set(values), Counter(arg for value in values for arg in value.args)
        # The code generator moves a plain load to its only use.
        late = {v for v in values if v.op == "load" and uses[v] == 1 and v not in self.gathers}
        late = late if self.gang.lanes > 1 else set()
        live = {arg for v in values if v.op == "phi" for arg in v.args if arg in inside and loop}
        live |= {a for v in values for a in v.args if loop and a not in inside and v.op != "phi"}
        now = most = sum(map(self.weight, live))
        for value in reversed(values):
            if value in live and value.op != "phi":
                now -= self.weight(value)
            for arg in value.args if value.op != "phi" else ():
                if arg not in live and arg not in late:
                    live.add(arg)
                    now += self.weight(arg)
            most = max(most, now)
        return most

    def weight(self, value: Value) -> float:
        shape = self.shapes.of(value)
        if value.is_leaf or value.op == "gep" or (value.type == "i1" and self.machine.has_masks):
            return 0.0
        if shape.strides[0] is None:
            return self.repeats(shape) * self.registers(value.type, shape)
        if self.gang.lanes > 1:
            return 0.0
        if value.type[0] in "ip":  # Here general registers are the scarce ones.
            return self.repeats(shape) * self.machine.registers / 14
        return self.repeats(shape) * self.registers(value.type, shape)

    def chains(self, values: list[Value], loop: Loop | None) -> tuple[float, float]:
        """The longest chain of dependent operations, and the longest round the loop."""
        # Counters run ahead of the rest, so what hangs on them alone is in no recurrence.
        carried = [
            value
            for value in (loop.header.phis() if loop else ())
            if value.type[0] not in "ip" or self.probe.of(value).strides[0] is None
            if not any(arg.op in ("add", "gep") and arg.args[1].is_leaf for arg in value.args)
        ]
        done: dict[Value, float] = {}
        since_phi = dict.fromkeys(carried, 0.0)
        for value in values:
            if value not in since_phi:
                delay = self.latency(value)
                done[value] = delay + max([done.get(arg, 0.0) for arg in value.args], default=0.0)
                if before := [since_phi[arg] for arg in value.args if arg in since_phi]:
                    since_phi[value] = max(before) + delay
        rounds = [since_phi.get(arg, 0.0) for value in carried for arg in value.args]
        return max(done.values(), default=0.0), max(rounds, default=0.0)

    def latency(self, value: Value) -> float:
        op = value.detail if value.op == "call" else value.op
        if op in _FREE or op == "gep":
            return 0.0
        if op in _SLOW or op in DIVISIONS:
            return 12.0
        if op == "load":
            return _GATHER_LATENCY if value in self.gathers else 6.0
        if value.type[0] not in "ip" or op in ("mul", "fcmp"):
            return 3.0 + op.startswith("@llvm.fma")
        return 2.0 if self.shapes.of(value).strides[0] is None else 1.0
