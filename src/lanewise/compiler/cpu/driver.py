"""Writes the loops round a kernel's regions: over groups, over regions, and over gangs."""

from collections.abc import Iterator
from contextlib import contextmanager

from lanewise.compiler.cpu import inputs
from lanewise.compiler.cpu.launch import BODY, Launch
from lanewise.compiler.cpu.plan import Choice, Plan
from lanewise.compiler.cpu.versions import Version
from lanewise.compiler.dump import Dump
from lanewise.compiler.ir.core import Value
from lanewise.compiler.ir.types import vector_of
from lanewise.compiler.passes.barriers import NEXT
from lanewise.compiler.passes.gang import Gang
from lanewise.compiler.widening import tallies
from lanewise.compiler.widening.versions import evaluate
from lanewise.compiler.widening.widen import SELDOM
from lanewise.compiler.widening.writer import Writer, vector_constant

Place = list[str]  # A position in the group, by dimension.

_LARGEST_WITH_THREE_VERSIONS = 400


class Driver:
    def __init__(self, plan: Plan, dump: Dump) -> None:
        self.plan, self.dump, self.kernel = plan, dump, plan.lowering.kernel
        self.out = Writer()
        functions = (choice.region.function for choice in plan.choices)
        used = {arg for function in functions for v in function.values() for arg in v.args}
        self.launch = Launch(plan.lowering, max(c.gang.items for c in plan.choices), used)
        self.sizes = [f"%local_size_{d}" for d in range(3)]

    def write(self, attributes: str) -> str:
        out, entry = self.out, self.launch.entry(attributes)
        self.launch.read(out)
        for update in self.kernel.tallies:
            tallies.start(out, update)
            entry += tallies.definitions(update, attributes)
        with self._groups():
            self._regions()
        for update in self.kernel.tallies:
            tallies.finish(out, update)
        out.do("ret void")
        header = f"define internal void @{BODY}({', '.join(self.launch.passed)}) noinline"
        return f"{entry}\n{header} {attributes} {{\n{out.text()}\n}}\n"

    @contextmanager
    def _loop(self, start: str, end: str, step: int) -> Iterator[str]:
        """Runs at least once."""
        out = self.out
        before, top, after, counter = out.label, out.fresh(), out.fresh(), out.fresh()
        out.enter(top)
        place = out.bookmark()
        yield counter
        following = out.value(f"add nuw nsw i64 {counter}, {step}")
        place.append(f"  {counter} = phi i64 [ {start}, {before} ], [ {following}, {out.label} ]")
        more = out.value(f"icmp ult i64 {following}, {end}")
        out.do(f"br i1 {more}, label {top}, label {after}")
        out.start(after)

    @contextmanager
    def _groups(self) -> Iterator[None]:
        out, kernel = self.out, self.kernel
        counters, rest = [out.stack("i64") for _ in range(3)], "%first"
        for d, counter in enumerate(counters):
            out.do(f"store i64 {out.value(f'urem i64 {rest}, %num_groups_{d}')}, ptr {counter}")
            rest = out.value(f"udiv i64 {rest}, %num_groups_{d}")
        any_groups = out.value("icmp ult i64 %first, %last")
        with out.only_if(any_groups), self._loop("%first", "%last", 1):
            carry = "1"
            for d, counter in enumerate(counters):
                out.do(f"%group_id_{d} = load i64, ptr {counter}")
                start = out.value(f"mul nuw nsw i64 %group_id_{d}, %enqueued_local_size_{d}")
                out.do(f"%origin_{d} = add i64 {start}, %global_offset_{d}")
                size = f"%enqueued_local_size_{d}"
                if kernel.is_tiled or not kernel.facts.local_size:
                    size = self._least(size, out.value(f"sub i64 %global_size_{d}, {start}"))
                out.do(f"%local_size_{d} = add i64 0, {size}")
                following = out.value(f"add i64 %group_id_{d}, {carry}")
                wraps = out.value(f"icmp eq i64 {following}, %num_groups_{d}")
                following = out.value(f"select i1 {wraps}, i64 0, i64 {following}")
                out.do(f"store i64 {following}, ptr {counter}")
                carry = out.value(f"zext i1 {wraps} to i64")
            if kernel.is_flat:
                x, y, z = self.sizes
                self.sizes = [out.value(f"mul i64 {out.value(f'mul i64 {x}, {y}')}, {z}"), "1", "1"]
            yield

    def _least(self, first: str, second: str | int) -> str:
        return self.out.value(f"call i64 @llvm.umin(i64 {first}, i64 {second})")

    def _regions(self) -> None:
        out, choices = self.out, self.plan.choices
        cells = dict.fromkeys((NEXT, *(cell for c in choices for cell in c.region.writes)))
        out.entry += [f"  {cell.new.detail} = alloca {cell.old.type}" for cell in cells]
        end, *labels = (out.fresh() for _ in range(len(choices) + 1))
        out.do(f"br label {labels[0]}")
        for label, choice in zip(labels, choices, strict=True):
            out.start(label)
            region = choice.region
            read = {arg for value in region.function.values() for arg in value.args}
            olds = {
                cell.old: out.value(f"load {cell.old.type}, ptr {cell.new.detail}")
                for cell in cells
                if cell.old in read
            }
            out.do(f"store i32 0, ptr {NEXT.new.detail}")
            self._rows(choice, olds)
            targets = [labels[number] if number else end for number in region.following] or [end]
            cases = (
                f"i32 {number}, label {target}"
                for number, target in zip(region.following[1:], targets[1:], strict=True)
            )
            chosen = out.value(f"load i32, ptr {NEXT.new.detail}")
            out.do(f"switch i32 {chosen}, label {targets[0]} [ {' '.join(cases)} ]")
        out.start(end)

    def _names(self, place: Place, gang: Gang, known: dict[Value, str]) -> dict[Value, str]:
        """The inputs of a gang that starts at `place`."""
        out, lanes = self.out, self.plan.lowering.lanes
        names = known | {inputs.RANK: "0", inputs.SEAT: "0", inputs.PHASE: "0"}
        if gang.lanes < lanes:
            names[inputs.PHASE] = out.value(f"and i64 {place[0]}, {lanes - 1}")
        for d, position in enumerate(place):
            names[inputs.POSITIONS[d]] = position
            names[inputs.GLOBAL_IDS[d]] = out.value(f"add nuw i64 %origin_{d}, {position}")
        return names

    def _rows(self, choice: Choice, olds: dict[Value, str]) -> None:
        gang, out = choice.gang, self.out
        with (
            self._loop("0", self.sizes[2], 1) as depth,
            self._loop("0", self.sizes[gang.down], gang.tall) as row,
        ):
            place, end = ["0", "0", depth], self.sizes[gang.along]
            place[gang.down] = row
            if choice.limit:
                function, count = choice.limit.counter(choice.region.function)
                names = self._names(place, gang, olds)
                end = self._least(end, evaluate(self.kernel.memory, function, count, out, names))
            with self._loop("0", end, gang.reach(gang.along)) as place[gang.along]:
                self._gang(choice, gang, place, end, olds)

    def _gang(
        self, choice: Choice, gang: Gang, place: Place, end: str, olds: dict[Value, str]
    ) -> None:
        """Run the work-items that `gang` would cover at `place`: as one, or else in parts."""
        out, kernel, function = self.out, self.kernel, choice.region.function
        names = self._names(place, gang, olds)
        single = gang._replace(wide=1, tall=1)
        always_full = gang.items == 1 or (not choice.limit and self._divides(gang))
        is_worthwhile = gang == choice.gang or function.size() <= _LARGEST_WITH_THREE_VERSIONS
        after = out.fresh()
        if (kernel.facts.hot and is_worthwhile) or gang != single or gang.items == 1:
            interior = Version(kernel, function, gang, is_interior=kernel.facts.hot, is_full=True)
            if always_full and not interior.assumes:
                interior.write(out, names, self.dump)
                return
            if gang == choice.gang or interior.assumes:
                fits, inside, edge = out.fresh(), out.fresh(), out.fresh()
                overflows = "false" if always_full else self._overflows(gang, place, end)
                out.do(f"br i1 {overflows}, label {edge}, label {fits}, {SELDOM}")
                out.start(fits)
                fails = out.value(f"xor i1 {interior.write_test(out, names)}, true")
                out.do(f"br i1 {fails}, label {edge}, label {inside}, {SELDOM}")
                out.start(inside)
                interior.write(out, names, self.dump)
                out.do(f"br label {after}")
                out.start(edge)
        if gang == single:
            names[inputs.ACTIVE] = self._active(gang.lanes, place[gang.along], end)
            version = Version(kernel, function, gang, is_interior=False, is_full=always_full)
            version.write(out, names, self.dump)
        else:
            part, (last_column, last_row) = list(place), self._corner(gang, place)
            height = self._least(last_row, self.sizes[gang.down])
            with (
                self._loop(place[gang.down], height, 1) as part[gang.down],
                self._loop(place[gang.along], self._least(last_column, end), gang.lanes) as column,
            ):
                part[gang.along] = column
                self._gang(choice, single, part, end, olds)
        out.enter(after)

    def _active(self, lanes: int, start: str, end: str) -> str:
        out = self.out
        left = self._least(out.value(f"sub i64 {end}, {start}"), lanes)
        counts = out.splat(lanes, "i32", out.value(f"trunc i64 {left} to i32"))
        numbers = vector_constant("i32", range(lanes))
        return out.value(f"icmp ult {vector_of(lanes, 'i32')} {numbers}, {counts}")

    def _divides(self, gang: Gang) -> bool:
        extents = [self.kernel.extent(d) for d in (gang.along, gang.down)]
        if self.kernel.is_tiled or not extents[0] or not extents[1]:
            return False
        return extents[0] % gang.reach(gang.along) == 0 and extents[1] % gang.tall == 0

    def _corner(self, gang: Gang, place: Place) -> list[str]:
        """Just past the gang's last column and row."""
        return [
            self.out.value(f"add i64 {place[d]}, {gang.reach(d)}") for d in (gang.along, gang.down)
        ]

    def _overflows(self, gang: Gang, place: Place, end: str) -> str:
        out, (column, row) = self.out, self._corner(gang, place)
        too_wide = out.value(f"icmp ugt i64 {column}, {end}")
        too_tall = out.value(f"icmp ugt i64 {row}, {self.sizes[gang.down]}")
        return out.value(f"or i1 {too_wide}, {too_tall}") if gang.tall > 1 else too_wide
