"""The generated code's view of its launch: the header, the arguments and the arena."""

from lanewise.compiler.cpu import inputs
from lanewise.compiler.cpu.code import ENTRY, LAUNCH_HEADER
from lanewise.compiler.cpu.lowering import Lowering
from lanewise.compiler.ir.core import Value
from lanewise.compiler.passes.memory import MARGIN
from lanewise.compiler.prepare import ARGUMENTS, pointer_name
from lanewise.compiler.program import Kind
from lanewise.compiler.widening.access import SPARE, SPARE_BYTES
from lanewise.compiler.widening.writer import Writer
from lanewise.rounding import round_up

BODY = "lw.groups"

_VECTORS = ("global_size", "global_offset", "enqueued_local_size", "num_groups")
_WORK_DIM, _PRINT_BUFFER, _DYNAMIC_LOCAL = 12, 13, 14
_LINE = 128
_SCRATCH_SLACK = 256 + _LINE


class Launch:
    """The arena holds, in order: frames that gangs use in turn, declared local variables, dynamic
    local memory, the group's scratch memory, and frames that cross barriers.
    """

    def __init__(self, lowering: Lowering, gang_items: int, used: set[Value]) -> None:
        self.lowering, self.kernel, self.used = lowering, lowering.kernel, used
        frame = lowering.frames.item_bytes
        self.group_frame = frame if self.kernel.has_barriers else 0
        self.has_scratch = inputs.SCRATCH in used
        frame_slack = _slack(lowering.frames.alignment)
        gang_frames = 0 if self.group_frame else round_up(frame * gang_items, _LINE)
        local_bytes = self.kernel.local_bytes + _slack(self.kernel.local_alignment)
        self.local_start = MARGIN + gang_frames + frame_slack
        self.dynamic_start = self.local_start + round_up(local_bytes + MARGIN, _LINE)
        self.fixed_bytes = self.dynamic_start + self.has_scratch * _SCRATCH_SLACK + 2 * MARGIN
        self.fixed_bytes += frame_slack
        self.item_bytes = self.group_frame + self.has_scratch * 8
        self.passed: dict[str, str] = {}  # The typed parameters of BODY, and their arguments.

    def entry(self, attributes: str) -> str:
        """The function that the device calls. It names each allocation, to mark it `noalias`."""
        out, kernel = Writer(), self.kernel
        self.passed = {
            "ptr noalias %launch": "%launch",
            "i64 %first": "%first",
            "i64 %last": "%last",
        }
        dynamic = out.value(f"getelementptr i8, ptr %arena, i64 {self.dynamic_start}")
        for position, parameter in enumerate(kernel.signature.parameters):
            if (root := kernel.inputs.get(pointer_name(position))) and root in self.used:
                if parameter.kind == Kind.LOCAL:
                    offset = _argument(out, "i64", parameter.offset)
                    self._pass(root, out.value(f"getelementptr i8, ptr {dynamic}, i64 {offset}"))
                else:
                    self._pass(root, _argument(out, "ptr", parameter.offset))
        declared = out.value(f"getelementptr i8, ptr %arena, i64 {self.local_start}")
        declared = _aligned(out, declared, kernel.local_alignment)
        for root, start in kernel.local_offsets.items():
            self._pass(root, out.value(f"getelementptr i8, ptr {declared}, i64 {start}"))
        end = out.value(f"getelementptr i8, ptr {dynamic}, i64 {_word(out, _DYNAMIC_LOCAL)}")
        self._pass(inputs.SCRATCH, end)
        slots = self._slots(out)
        if self.has_scratch:
            size = out.value(f"add i64 {out.value(f'mul i64 {slots}, 8')}, {_SCRATCH_SLACK - 1}")
            end = out.value(
                f"getelementptr i8, ptr {end}, i64 {out.value(f'and i64 {size}, -{_LINE}')}"
            )
        before = end if self.group_frame else "%arena"
        frames = out.value(f"getelementptr i8, ptr {before}, i64 {MARGIN}")
        self._pass(inputs.FRAMES, _aligned(out, frames, self.lowering.frames.alignment))
        if not {"local_start", "private_start"}.isdisjoint(kernel.primitives):
            self._pass_areas(out, frames, end, slots)
        operands = (f"{name.partition(' ')[0]} {value}" for name, value in self.passed.items())
        out.do(f"tail call void @{BODY}({', '.join(operands)})")
        out.do("ret void")
        parameters = "ptr %launch, ptr %arena, i64 %first, i64 %last"
        return f"define void @{ENTRY}({parameters}) {attributes} {{\n{out.text()}\n}}\n"

    def _pass(self, root: Value, pointer: str) -> None:
        if root in self.used:
            promise = "noalias " * (root in self.kernel.unaliased)
            self.passed[f"ptr {promise}{root.detail}"] = pointer

    def _slots(self, out: Writer) -> str:
        x, y, z = (_word(out, 6 + d) for d in range(3))
        rows = out.value(f"mul i64 {y}, {z}")
        return out.value(f"mul i64 {_rounded_up(out, x, self.lowering.lanes)}, {rows}")

    def _pass_areas(self, out: Writer, frames: str, local_end: str, slots: str) -> None:
        """The bounds by which a generic pointer's address space is told."""
        arena, frames, end = (
            out.value(f"ptrtoint ptr {at} to i64") for at in ("%arena", frames, local_end)
        )
        start = out.value(f"add i64 {arena}, {self.local_start}")
        private = out.value(f"mul i64 {slots}, {self.group_frame}")
        self.passed |= {
            "i64 %local_start": start,
            "i64 %local_bytes": out.value(f"sub i64 {end}, {start}"),
            "i64 %private_start": frames,
            "i64 %private_bytes": out.value(f"add i64 {private}, {self.local_start - MARGIN}"),
        }

    def read(self, out: Writer) -> None:
        """Define, at the top of BODY, the inputs that are the same for every group."""
        kernel, facts = self.kernel, self.kernel.facts
        out.entry.append(f"  {SPARE} = alloca [{SPARE_BYTES} x i8], align {SPARE_BYTES}")
        local = None if kernel.is_tiled else facts.local_size
        known = {"global_size": facts.global_size, "enqueued_local_size": local}
        known["global_offset"] = (0, 0, 0) if facts.no_offset else None
        if local and (total := facts.global_size):
            known["num_groups"] = total[0] // local[0], total[1] // local[1], total[2] // local[2]
        for row, name in enumerate(_VECTORS):
            for d in range(3):
                size = known.get(name)
                out.do(f"%{name}_{d} = add i64 0, {size[d] if size else _word(out, 3 * row + d)}")
        out.do(f"%work_dim = trunc i64 {_word(out, _WORK_DIM)} to i32")
        out.do(f"%print_buffer = inttoptr i64 {_word(out, _PRINT_BUFFER)} to ptr")
        pitch = _rounded_up(out, "%enqueued_local_size_0", self.lowering.lanes)
        out.do(f"{inputs.PITCH.detail} = add i64 0, {pitch}")
        for value, offset in self.lowering.arguments.items():
            address = out.value(f"getelementptr i8, ptr %launch, i64 {LAUNCH_HEADER.size + offset}")
            out.do(f"{value.detail} = load {value.type}, ptr {address}, align 1")
        if kernel.inputs[ARGUMENTS] in self.used:
            length = kernel.signature.block_size
            out.entry.append(f"  {ARGUMENTS} = alloca [{length} x i8], align 128")
            block = out.value(f"getelementptr i8, ptr %launch, i64 {LAUNCH_HEADER.size}")
            out.do(f"call void @llvm.memcpy(ptr {ARGUMENTS}, ptr {block}, i64 {length}, i1 false)")


def _rounded_up(out: Writer, number: str, power_of_two: int) -> str:
    return out.value(
        f"and i64 {out.value(f'add i64 {number}, {power_of_two - 1}')}, -{power_of_two}"
    )


def _slack(alignment: int) -> int:
    """How far an area may have to move up. Each starts on a line."""
    return max(alignment - _LINE, 0)


def _aligned(out: Writer, pointer: str, alignment: int) -> str:
    if not _slack(alignment):
        return pointer
    address = out.value(f"ptrtoint ptr {pointer} to i64")
    gap = out.value(f"sub i64 {_rounded_up(out, address, alignment)}, {address}")
    return out.value(f"getelementptr i8, ptr {pointer}, i64 {gap}")


def _load(out: Writer, type_: str, offset: int) -> str:
    address = out.value(f"getelementptr i8, ptr %launch, i64 {offset}")
    return out.value(f"load {type_}, ptr {address}, align 1")


def _word(out: Writer, index: int) -> str:
    return _load(out, "i64", 8 * index)


def _argument(out: Writer, type_: str, offset: int) -> str:
    return _load(out, type_, LAUNCH_HEADER.size + offset)
