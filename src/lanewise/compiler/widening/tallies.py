"""Atomic updates that a thread gathers in memory of its own, and hands over when it stops.

Cores that count in the same bins spend their time passing cache lines to and fro. If a kernel only
ever updates a buffer, and never looks at it, no one can tell when an update arrives. A *tally*
holds the updates to a small buffer, with a slot for each line. In a large one, cores seldom meet.
"""

from lanewise.compiler.facts import LINE_BYTES, SMALL_BYTES
from lanewise.compiler.ir.core import Value
from lanewise.compiler.ir.types import bit_width
from lanewise.compiler.passes.memory import Update, sources_of
from lanewise.compiler.widening.writer import Writer

_SLOTS = SMALL_BYTES // LINE_BYTES
# In a tally: each slot's line of updates, then its tag, then a list of the slots that are taken.
_TAGS = LINE_BYTES * _SLOTS
_TAKEN = _TAGS + 8 * _SLOTS
BYTES = _TAKEN + 8 * _SLOTS

_OPERATORS = {"add": "add", "sub": "add", "and": "and", "or": "or", "xor": "xor"}
REDUCTIONS = _OPERATORS | {"min": "smin", "max": "smax", "umin": "umin", "umax": "umax"}
"""How the integer operands of each `atomicrmw` combine with each other."""


def neutral(reduction: str, type_: str) -> int:
    half = 1 << (bit_width(type_) - 1)
    return {"and": -1, "umin": -1, "smin": half - 1, "smax": -half}.get(reduction, 0)


def find_tallied(values: list[Value], roots: set[Value]) -> dict[Value | None, Update]:
    """Those that get one kind of update, whose results go unused, and no other access."""
    used = {arg for value in values for arg in value.args}
    updates: dict[Value, set[Update | None]] = {}
    for value in values:
        if value.op in ("gep", "phi", "select", "freeze", "icmp"):
            continue
        is_blind = value.op == "atomicrmw" and value.flags in REDUCTIONS and value not in used
        for arg in value.args:
            for root in (sources := sources_of(arg)) if arg.type == "ptr" else ():
                operation = value.flags.replace("sub", "add")
                update = Update(operation, value.type) if is_blind and len(sources) == 1 else None
                updates.setdefault(root, set()).add(update)
    return {
        root: update
        for root, (update, *others) in updates.items()
        if update and not others and root in roots
    }


def _name(update: Update) -> str:
    return f"lw.tally.{update.operation}.{update.type}"


def _state(update: Update) -> str:
    return f"ptr %{_name(update)}, ptr %{_name(update)}.count"


def start(out: Writer, update: Update) -> None:
    tally = f"%{_name(update)}"
    out.entry.append(f"  {tally} = alloca [{BYTES} x i8], align {LINE_BYTES}")
    out.entry.append(f"  {tally}.count = alloca i64")
    tags = out.value(f"getelementptr i8, ptr {tally}, i64 {_TAGS}")
    out.do(f"call void @llvm.memset(ptr {tags}, i8 0, i64 {8 * _SLOTS}, i1 false)")
    out.do(f"store i64 0, ptr {tally}.count")


def note(out: Writer, update: Update, atomic: Value, address: str, operand: str) -> None:
    if atomic.flags == "sub":
        operand = out.value(f"sub {update.type} 0, {operand}")
    out.do(f"call void @{_name(update)}({_state(update)}, ptr {address}, {update.type} {operand})")


def finish(out: Writer, update: Update) -> None:
    out.do(f"call void @{_name(update)}.finish({_state(update)})")


def definitions(update: Update, attributes: str) -> str:
    """What `note` and `finish` call. A tag is the last address of its line, so never zero."""
    (operation, type_), name = update, _name(update)
    reduction, size = REDUCTIONS[operation], bit_width(type_) // 8
    line, bits = f"<{LINE_BYTES // size} x {type_}>", f"i{LINE_BYTES // size}"
    blank = f"splat ({type_} {neutral(reduction, type_)})"
    combine = f"call {type_} @llvm.{reduction}({type_} %old, {type_} %operand)"
    combine = f"{reduction} {type_} %old, %operand" if operation in _OPERATORS else combine
    state = "ptr %tally, ptr %count"
    return f"""
define internal void @{name}({state}, ptr %p, {type_} %operand) alwaysinline {attributes} {{
  %address = ptrtoint ptr %p to i64
  %place = and i64 %address, {_TAGS - 1}
  %slot = udiv i64 %place, {LINE_BYTES}
  %tags = getelementptr i8, ptr %tally, i64 {_TAGS}
  %tag.place = getelementptr i64, ptr %tags, i64 %slot
  %tag = load i64, ptr %tag.place
  %wanted = or i64 %address, {LINE_BYTES - 1}
  %is.held = icmp eq i64 %tag, %wanted
  br i1 %is.held, label %held, label %absent
absent:
  %is.free = icmp eq i64 %tag, 0
  br i1 %is.free, label %take, label %direct
direct:  ; Another buffer has the slot.
  atomicrmw {operation} ptr %p, {type_} %operand monotonic
  ret void
take:
  store i64 %wanted, ptr %tag.place
  %line = getelementptr {line}, ptr %tally, i64 %slot
  store {line} {blank}, ptr %line
  %taken = load i64, ptr %count
  %list = getelementptr i8, ptr %tally, i64 {_TAKEN}
  %item = getelementptr i64, ptr %list, i64 %taken
  store i64 %slot, ptr %item
  %more = add i64 %taken, 1
  store i64 %more, ptr %count
  br label %held
held:
  %cell = getelementptr i8, ptr %tally, i64 %place
  %old = load {type_}, ptr %cell
  %new = {combine}
  store {type_} %new, ptr %cell
  ret void
}}
define internal void @{name}.finish({state}) alwaysinline {attributes} {{
entry:
  %taken = load i64, ptr %count
  %tags = getelementptr i8, ptr %tally, i64 {_TAGS}
  %list = getelementptr i8, ptr %tally, i64 {_TAKEN}
  br label %slots
slots:
  %done = phi i64 [ 0, %entry ], [ %next, %cells ]
  %is.over = icmp eq i64 %done, %taken
  br i1 %is.over, label %exit, label %one.slot
one.slot:
  %next = add i64 %done, 1
  %item = getelementptr i64, ptr %list, i64 %done
  %slot = load i64, ptr %item
  %tag.place = getelementptr i64, ptr %tags, i64 %slot
  %last = load ptr, ptr %tag.place
  %home = getelementptr i8, ptr %last, i64 {1 - LINE_BYTES}
  %line = getelementptr {line}, ptr %tally, i64 %slot
  %operands = load {line}, ptr %line
  %changed = icmp ne {line} %operands, {blank}
  %all = bitcast <{LINE_BYTES // size} x i1> %changed to {bits}
  br label %cells
cells:
  %left = phi {bits} [ %all, %one.slot ], [ %rest, %one.cell ]
  %is.clear = icmp eq {bits} %left, 0
  br i1 %is.clear, label %slots, label %one.cell
one.cell:
  %index = call {bits} @llvm.cttz({bits} %left, i1 true)
  %cell = getelementptr {type_}, ptr %line, {bits} %index
  %operand = load {type_}, ptr %cell
  %p = getelementptr {type_}, ptr %home, {bits} %index
  atomicrmw {operation} ptr %p, {type_} %operand monotonic
  %less = add {bits} %left, -1
  %rest = and {bits} %left, %less
  br label %cells
exit:
  ret void
}}
"""
