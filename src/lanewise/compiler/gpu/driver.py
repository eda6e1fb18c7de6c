"""Writes a GPU kernel: finds a thread's work-items, then runs the version that suits them."""

from math import prod

from lanewise.compiler.checks.unrolling import batch_checked_loops
from lanewise.compiler.gpu.alignment import AlignedTests
from lanewise.compiler.gpu.code import ENTRY, FIELDS, HEADER, MAX_GROUP_ITEMS, Tiling
from lanewise.compiler.gpu.kernel import Kernel
from lanewise.compiler.gpu.target import ALL_AGREE, GLOBAL, SHARED, GpuTarget
from lanewise.compiler.gpu.thread import Thread, aligned
from lanewise.compiler.ir.core import TRUE, Value
from lanewise.compiler.ir.edit import clone
from lanewise.compiler.passes.gang import Gang, Shape
from lanewise.compiler.prepare import ARGUMENTS, pointer_name, primitive_range
from lanewise.compiler.program import Kind
from lanewise.compiler.widening.versions import Version
from lanewise.compiler.widening.widen import SELDOM
from lanewise.compiler.widening.writer import Writer
from lanewise.rounding import divide_up

_BODY = "@lw.body"
_SHARED_MEMORY = "@lanewise_shared"


class Driver:
    def __init__(self, kernel: Kernel, tiling: Tiling, target: GpuTarget) -> None:
        self.kernel, self.tiling, self.target, self.facts = kernel, tiling, target, kernel.facts
        self.out = Writer()
        self.gang = Gang(1, tiling.wide, tiling.tall)
        self.function = clone(kernel.function)
        self.is_batched = (
            tiling.unrolls and tiling.items == 1 and batch_checked_loops(self.function)
        )
        group = self.facts.local_size
        self.threads = tiling.threads or (
            group and (group[0] // tiling.wide, group[1] // tiling.tall, group[2])
        )
        self.step = self.threads[0] if self.threads and tiling.interleaved else 1
        self.row_step = self.threads[1] if self.threads and tiling.staggered else 1
        self.ids = [
            [kernel.input("i64", f"%{name}_{d}") for name in ("global_id", "local_id")]
            for d in range(3)
        ]

    def write(self, attributes: str) -> str:
        entry, parameters = self._entry(attributes)
        self._read_launch()
        self._find_ids()
        self._tiles() if self.tiling.threads else self._group()
        self.out.do("ret void")
        return (
            f"{_SHARED_MEMORY} = external addrspace(3) global [0 x i8], align 128\n{entry}"
            f"define internal void {_BODY}({parameters}) alwaysinline convergent {attributes} "
            f"{{\n{self.out.text()}\n}}\n"
        )

    def _entry(self, attributes: str) -> tuple[str, str]:
        """The kernel, and the parameters of the body, which are there to be marked `noalias`."""
        out, kernel = Writer(), self.kernel
        out.do(self.target.prologue)
        passed = {"ptr %launch": "%launch"}
        shared = f"addrspacecast ({SHARED} {_SHARED_MEMORY} to ptr)"

        def local(offset: str | int) -> str:
            return out.value(f"getelementptr i8, ptr {shared}, i64 {offset}")

        def to_generic(address: str) -> str:
            return out.value(f"addrspacecast {GLOBAL} {address} to ptr")

        for position, parameter in enumerate(kernel.signature.parameters):
            if (root := kernel.inputs.get(pointer_name(position))) and root in kernel.used:
                at = HEADER.size + parameter.offset
                if parameter.kind == Kind.LOCAL:
                    known = dict(self.facts.constants).get(parameter.offset)
                    offset = int.from_bytes(known, "little") if known else _load(out, "i64", at)
                    pointer = local(out.value(f"add i64 {offset}, {kernel.local_bytes}"))
                else:
                    pointer = to_generic(_load(out, GLOBAL, at))
                is_alone = root in kernel.separate and not kernel.synchronises
                passed[f"ptr {'noalias ' * is_alone}{root.detail}"] = pointer
        variables = aligned(out, shared, kernel.local_alignment)
        for root, start in kernel.local_offsets.items():
            passed[f"ptr {root.detail}"] = out.value(
                f"getelementptr i8, ptr {variables}, i64 {start}"
            )
        for root, row in kernel.variables.items():
            table = _field(out, "variables", GLOBAL)
            place = out.value(f"getelementptr i64, {GLOBAL} {table}, i64 {row}")
            address = out.value(f"load {GLOBAL}, {GLOBAL} {place}, !invariant.load !{{}}")
            passed[f"ptr {root.detail}"] = to_generic(address)
        passed["ptr %group_scratch"] = local(_field(out, "scratch_offset"))
        passed["ptr %print_buffer"] = to_generic(_field(out, "print_buffer", GLOBAL))
        out.do(f"call void {_BODY}({', '.join(f'ptr {value}' for value in passed.values())})")
        out.do("ret void")
        block = self.target.parameter.format(HEADER.size + kernel.signature.block_size)
        limit = self.target.most_threads.format(prod(self.threads or (MAX_GROUP_ITEMS,)))
        header = f"{self.target.convention} void @{ENTRY}({block}) convergent {attributes} {limit}"
        return f"define {header} {{\n{out.text()}\n}}\n", ", ".join(passed)

    def _read_launch(self) -> None:
        out, reach = self.out, self.tiling.reach() or self.facts.local_size
        for name in FIELDS[: FIELDS.index("work_dim")]:
            span = primitive_range(name, self.facts, self.target.sub_group_size)
            if name.startswith("first_block") and reach:
                d = int(name[-1])
                _, last = primitive_range(f"global_id_{d}", self.facts, 1) or (0, 0)
                span = (0, 0) if last // reach[d] < self.target.most_blocks[d] else None
            word = span[0] if span and span[0] == span[1] else _field(out, name)
            out.do(f"%{name} = add i64 0, {word}")
        out.do(f"%work_dim = trunc i64 {_field(out, 'work_dim')} to i32")
        out.do(f"%backwards = icmp ne i64 {_field(out, 'backwards')}, 0")
        out.do(f"{ARGUMENTS} = getelementptr i8, ptr %launch, i64 {HEADER.size}")
        for value, offset in self.kernel.arguments.items():
            at = HEADER.size + offset
            address = out.value(f"getelementptr i8, ptr %launch, i64 {at}")
            out.do(f"{value.detail} = load {value.type}, ptr {address}, align {min(at & -at, 16)}")

    def _register(self, intrinsic: str, dimension: int, limit: int) -> str:
        if limit == 1:
            return "0"
        name = intrinsic.format("xyz"[dimension])
        return self.out.value(f"call range(i32 0, {limit}) i32 {name}()")

    def _find_ids(self) -> None:
        """Of the thread's first work-item. They are computed in 32 bits if they fit."""
        out, tiling, target, threads = self.out, self.tiling, self.target, self.threads
        limits = (threads[0], threads[1] * threads[2]) if threads else (MAX_GROUP_ITEMS,) * 2
        column, rows = (self._register(target.thread_id, d, limits[d]) for d in range(2))
        width, height = (
            threads[d] if threads else out.value(f"trunc i64 %local_size_{d} to i32")
            for d in range(2)
        )
        linear = out.value(f"add i32 {out.value(f'mul i32 {rows}, {width}')}, {column}")
        out.do(f"%sub_group_id = udiv i32 {linear}, {target.sub_group_size}")
        out.do(f"%sub_group_lane = urem i32 {linear}, {target.sub_group_size}")
        row, layer = (out.value(f"{op} i32 {rows}, {height}") for op in ("urem", "udiv"))
        spacing = (
            1 if tiling.interleaved else tiling.wide,
            1 if tiling.staggered else tiling.tall,
            1,
        )
        reach, total = tiling.reach() or self.facts.local_size, self.facts.global_size
        word = "i32" if self.facts.small_ids else "i64"

        def narrow(number: str) -> str:
            return out.value(f"trunc i64 {number} to i32") if word == "i32" else number

        for d, place in enumerate((column, row, layer)):
            inside = out.value(f"mul nuw nsw i32 {place}, {spacing[d]}")
            out.do(f"%local_id_{d} = zext i32 {inside} to i64")
            count = divide_up(total[d], reach[d]) if total and reach else 2**31
            count = min(count, target.most_blocks[d])
            block = self._register(target.block_id, d, count)
            if tiling.may_reverse and count > 1:
                last = out.value(f"trunc i64 %last_block_{d} to i32")
                mirrored = out.value(f"sub i32 {last}, {block}")
                block = out.value(f"select i1 %backwards, i32 {mirrored}, i32 {block}")
                block = out.value(
                    f"call i32 @llvm.umin(i32 {block}, i32 {count - 1})"
                )  # Its range.
            block = out.value(f"zext i32 {block} to i64")
            out.do(f"%group_id_{d} = add nuw nsw i64 {block}, %first_block_{d}")
            size = reach[d] if reach else narrow(f"%enqueued_local_size_{d}")
            start = out.value(f"mul nuw {word} {narrow(f'%group_id_{d}')}, {size}")
            at = out.value(f"add nuw {word} {start}, {narrow(f'%local_id_{d}')}")
            moved = out.value(f"add {word} {at}, {narrow(f'%global_offset_{d}')}")
            for name, number in (("position", at), ("global_id", moved)):
                widened = (
                    f"zext nneg i32 {number} to i64" if word == "i32" else f"add i64 {number}, 0"
                )
                out.do(f"%{name}_{d} = {widened}")

    def _version(self, gang: Gang, *, is_interior: bool) -> Version:
        steps = gang.shape(0, self.step, 0), gang.shape(0, 0, self.row_step)
        shapes: dict[Value, Shape] = {v: steps[d] for d in range(2) for v in self.ids[d]}
        ranges = self.kernel.primitive_ranges(self.target.sub_group_size)
        function, multiples = clone(self.function), self._multiples(gang)
        prove = AlignedTests(function, multiples).prove if multiples else None
        return Version(function, gang, shapes, ranges, is_interior and gang.items > 1, prove)

    def _multiples(self, gang: Gang) -> dict[Value, int]:
        """What the ids of a gang's first column are multiples of."""
        if gang.wide == 1 or self.tiling.interleaved:
            return {}
        return dict.fromkeys(self.ids[0][not self.facts.no_offset :], gang.wide)

    def _run(self, version: Version, names: dict[Value, str]) -> None:
        for value in version.speculation.shapes if version.speculation else ():
            if value.detail == "@llvm.usub.sat":  # It is known not to saturate.
                value.op, value.detail = "sub", ""
        shapes, multiples = version.linearise(TRUE), self._multiples(version.gang)
        thread = Thread(version.function, shapes, self.kernel, self.target, self.out, multiples)
        if self.tiling.unrolls and not self.is_batched:
            thread.unroll_short_loops()
        thread.run(names)

    def _group(self) -> None:
        """Gangs are full. All of a block must take the same version if they meet at barriers."""
        out, interior = self.out, self._version(self.gang, is_interior=True)
        if not interior.assumes:
            self._run(interior, {})
            return
        holds = interior.test(self.kernel.memory, out, {})
        if self.kernel.has_barriers:
            holds = out.value(f"call i1 {ALL_AGREE}(i1 {holds})")
        inside, edge = out.fresh(), out.fresh()
        out.do(
            f"br i1 {out.value(f'xor i1 {holds}, true')}, label {edge}, label {inside}, {SELDOM}"
        )
        out.start(inside)
        self._run(interior, {})
        out.do("ret void")
        out.start(edge)
        self._run(self._version(self.gang, is_interior=False), {})

    def _tiles(self) -> None:
        """A gang that crosses the range's edge, or fails its test, runs one work-item at a time."""
        out, gang = self.out, self.gang
        interior = self._version(gang, is_interior=True)
        if gang.items == 1:
            with out.only_if(self._in_range(0, 0)):
                self._run(interior, {})
            return
        fits = self._in_range((gang.wide - 1) * self.step, (gang.tall - 1) * self.row_step)
        with out.only_if(fits), out.only_if(interior.test(self.kernel.memory, out, {})):
            self._run(interior, {})
            out.do("ret void")
            out.start(out.fresh())
        if fits == "true" and not interior.assumes:
            return
        before, top, after, number = out.label, out.fresh(), out.fresh(), out.fresh()
        out.enter(top)
        place = out.bookmark()
        column = out.value(f"mul i64 {out.value(f'urem i64 {number}, {gang.wide}')}, {self.step}")
        row = out.value(f"mul i64 {out.value(f'udiv i64 {number}, {gang.wide}')}, {self.row_step}")
        names = {
            self.ids[d][0]: out.value(f"add i64 %global_id_{d}, {distance}")
            for d, distance in enumerate((column, row))
        }
        with out.only_if(self._in_range(column, row)):
            self._run(self._version(Gang(), is_interior=False), names)
        following = out.value(f"add nuw nsw i64 {number}, 1")
        place.append(f"  {number} = phi i64 [ 0, {before} ], [ {following}, {out.label} ]")
        more = out.value(f"icmp ult i64 {following}, {gang.items}")
        out.do(f"br i1 {more}, label {top}, label {after}, !llvm.loop !0")
        out.start(after)

    def _in_range(self, column: int | str, row: int | str) -> str:
        out, reach, total, inside = self.out, self.tiling.reach(), self.facts.global_size, "true"
        assert reach
        for d, distance in enumerate((column, row, 0)):
            if not total or total[d] % reach[d]:
                position = out.value(f"add i64 %position_{d}, {distance}")
                below = out.value(f"icmp ult i64 {position}, %global_size_{d}")
                inside = out.value(f"and i1 {inside}, {below}")
        return inside


LOOP_HINTS = """
!0 = distinct !{!0, !{!"llvm.loop.unroll.disable"}}
!1 = distinct !{!1, !{!"llvm.loop.unroll.count", i32 8}}
"""


def _load(out: Writer, type_: str, offset: int) -> str:
    address = out.value(f"getelementptr i8, ptr %launch, i64 {offset}")
    return out.value(f"load {type_}, ptr {address}, align 8")


def _field(out: Writer, name: str, type_: str = "i64") -> str:
    return _load(out, type_, 8 * FIELDS.index(name))
