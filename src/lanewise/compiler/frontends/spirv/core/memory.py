"""Loads, stores, copies and address arithmetic."""

from collections.abc import Sequence

from lanewise.compiler.frontends.spirv.core.module import Table
from lanewise.compiler.frontends.spirv.core.translation import checked_alignment
from lanewise.compiler.frontends.spirv.core.values import (
    INT,
    LONG,
    VOID,
    InvalidError,
    Type,
    Value,
    constant,
)
from lanewise.compiler.frontends.spirv.core.writer import Writer

TABLE = Table()

_VOLATILE, _ALIGNED = 1, 2
_WITH_OPERAND = _ALIGNED | 0x8 | 0x10 | 0x10000 | 0x20000


def access_of(pointer: Value, words: Sequence[int]) -> tuple[bool, int, Sequence[int]]:
    """Whether it is volatile; its alignment, or 0 for the type's own; and the words left over."""
    mask = words[0] if words else 0
    used = 1 + (mask & _WITH_OPERAND).bit_count()
    if words and len(words) < used:
        raise InvalidError("its memory operands are cut short")
    alignment = checked_alignment(words[1]) if mask & _ALIGNED else int(pointer.type.packed)
    return bool(mask & _VOLATILE), alignment, words[used:]


def _place(pointer: Value, words: Sequence[int]) -> tuple[str, str]:
    is_volatile, alignment, _ = access_of(pointer, words)
    return " volatile" * is_volatile, f"{pointer}, align {alignment}" if alignment else str(pointer)


@TABLE.add("value", Load=61)
def _load(out: Writer, type: Type, pointer: int, *access: int) -> Value:
    volatile, place = _place(out.operand(pointer, "pointer"), access)
    return out.emit(type, f"load{volatile} {type.ir}, {place}")


@TABLE.add("action", Store=62)
def _store(out: Writer, pointer: int, id: int, *access: int) -> None:
    volatile, place = _place(out.operand(pointer, "pointer"), access)
    out.emit(VOID, f"store{volatile} {out.get(id)}, {place}")


def _size(type: Type) -> Value:
    end = f"getelementptr ({type.ir}, ptr null, i64 1)"
    return Value(LONG, f"ptrtoint (ptr {end} to i64)")


def _copy(out: Writer, target: int, source: int, size: Value, access: Sequence[int]) -> None:
    to, start = out.operand(target, "pointer"), out.operand(source, "pointer")
    volatile_write, write_alignment, rest = access_of(to, access)
    volatile_read, read_alignment, _ = access_of(start, rest or access)
    ends = (
        f"{pointer.type.ir} align {alignment or 1} {pointer.text}"
        for pointer, alignment in ((to, write_alignment), (start, read_alignment))
    )
    is_volatile = int(volatile_write or volatile_read)
    out.emit(VOID, f"call void @llvm.memcpy({', '.join(ends)}, {size}, i1 {is_volatile})")


@TABLE.add("action", CopyMemory=63)
def _copy_object(out: Writer, target: int, source: int, *access: int) -> None:
    _copy(out, target, source, _size(out.translation.pointee(out.get(target).type)), access)


@TABLE.add("action", CopyMemorySized=64)
def _copy_bytes(out: Writer, target: int, source: int, size: int, *access: int) -> None:
    _copy(out, target, source, out.resize(out.operand(size, "int"), LONG), access)


@TABLE.add("value", AccessChain=65, InBoundsAccessChain=66)
@TABLE.add("value", PtrAccessChain=67, InBoundsPtrAccessChain=70)
def _chain(out: Writer, type: Type, base: int, *ids: int) -> Value:
    pointer = out.get(base)
    inner = whole = out.translation.pointee(pointer.type)
    indices = [out.operand(id, "int") for id in ids]
    if "Ptr" not in out.name or not indices:
        indices.insert(0, constant(LONG, 0))
    packed = pointer.type.packed
    for level, index in enumerate(indices[1:], 1):
        packed |= inner.packed
        if inner.kind == "array":
            inner = inner.members[0]
        elif inner.lanes:
            inner = inner.element
        elif index.number is None:
            raise InvalidError(f"a member of {inner.ir} must be chosen by a constant")
        else:
            inner, indices[level] = inner.member(index.number), constant(INT, index.number)
    result = pointer.type._replace(packed=packed)
    if all(index.number == 0 for index in indices):
        return pointer._replace(type=result)
    bounds = "inbounds " * out.name.startswith("InBounds")
    listed = ", ".join(map(str, indices))
    return out.emit(result, f"getelementptr {bounds}{whole.ir}, {pointer}, {listed}")


@TABLE.add("value", PtrEqual=401, PtrNotEqual=402)
def _same(out: Writer, type: Type, a: int, b: int) -> Value:
    left = out.operand(a, "pointer")
    return out.compare("eq" if out.name == "PtrEqual" else "ne", left, out.get(b, left.type))


@TABLE.add("value", PtrDiff=403)
def _distance(out: Writer, type: Type, a: int, b: int) -> Value:
    left, right = (out.cast("ptrtoint", out.operand(id, "pointer"), LONG) for id in (a, b))
    size = _size(out.translation.pointee(out.get(a).type))
    count = out.binary("sdiv", out.binary("sub", left, right), size)
    return out.resize(count, type.require("int").element, signed=True)


@TABLE.add("value", SizeOf=321)
def _size_of(out: Writer, type: Type, pointer: int) -> Value:
    size = _size(out.translation.pointee(out.get(pointer).type))
    return out.resize(size, type.require("int").element)
