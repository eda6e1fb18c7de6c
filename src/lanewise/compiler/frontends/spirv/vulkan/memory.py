"""Access chains, loads, stores and atomics, with the checks of robust buffer access."""

from collections.abc import Iterator

from lanewise.compiler.frontends.spirv.core import atomics
from lanewise.compiler.frontends.spirv.core.memory import access_of
from lanewise.compiler.frontends.spirv.core.module import Instruction, Table
from lanewise.compiler.frontends.spirv.core.translation import Variable
from lanewise.compiler.frontends.spirv.core.values import (
    INT,
    LONG,
    VOID,
    InvalidError,
    Type,
    Value,
    constant,
    zero,
)
from lanewise.compiler.frontends.spirv.vulkan.layouts import MOST_BYTES, Layout
from lanewise.compiler.frontends.spirv.vulkan.slots import Role, Slot
from lanewise.compiler.frontends.spirv.vulkan.writer import (
    ALIGNMENT,
    GLOBAL_POINTER,
    Descriptor,
    Place,
    ShaderWriter,
    Step,
)
from lanewise.compiler.ir.types import pointer_ir, signed

TABLE = Table()
BOUND = "bound"  # Names the type of a pointer that is of no use without its `Place`.


def place_of(out: ShaderWriter, pointer: Value) -> Place:
    type = pointer.type.require("pointer")
    if isinstance(pointer.note, Place) and pointer.note.pointee == type.pointee:
        return pointer.note
    if type.name == BOUND:
        raise InvalidError("variable pointers are not supported")
    return Place(type.pointee, out.translation.layouts.of(type.pointee, type.space == 1))


def resolve(out: ShaderWriter, descriptor: Descriptor, pointee: int, layout: Layout) -> Value:
    """The pointer that a single descriptor stands for."""
    if layout.type.kind != "struct" or layout.type.ir[0] == "{":  # Only a block has a name.
        return copy_of(out, descriptor, layout)
    start = out.described(descriptor, Role.BUFFER, GLOBAL_POINTER)
    return start._replace(block=out.block, note=Place(pointee, layout, descriptor))


def copy_of(out: ShaderWriter, descriptor: Descriptor, layout: Layout) -> Value:
    """One image or sampler, or an array, in private memory: functions take them by pointer."""
    chosen = [descriptor]
    if descriptor.element is None:
        out.translation.expand(descriptor.length)
        chosen = [descriptor._replace(element=constant(INT, n)) for n in range(descriptor.length)]
    copy = out.allocate(len(chosen) * layout.size)
    for index, each in enumerate(chosen):
        write(out, out.offset(copy, index * layout.size), layout, _handle(out, each, layout.type))
    return copy._replace(block=out.block)


def _handle(out: ShaderWriter, descriptor: Descriptor, type: Type) -> Value:
    if type.kind != "struct":
        return out.described(descriptor, Role(type.kind), type)
    image, sampler = type.members
    has_none = "_buffer" in image.name  # Yet GLSL pairs a texel buffer with a sampler.
    second = Value(sampler, "0") if has_none else _handle(out, descriptor, sampler)
    return out.gather(type, [_handle(out, descriptor, image), second])


@TABLE.add("value", AccessChain=65, InBoundsAccessChain=66)
@TABLE.add("value", PtrAccessChain=67, InBoundsPtrAccessChain=70)
def _chain(out: ShaderWriter, type: Type, base: int, *ids: int) -> Value:
    pointer, indices = out.get(base), [out.index(id) for id in ids]
    place = place_of(out, pointer)
    if "Ptr" in out.name:
        if place.descriptor or place.pushed or not indices or not pointer.type.stride:
            raise InvalidError("it needs a physical pointer that has an ArrayStride")
        pointer = _advance(out, pointer, indices.pop(0), pointer.type.stride)
    elif place.descriptor and place.descriptor.element is None and indices:
        chosen = place.descriptor._replace(element=indices.pop(0))
        pointer = resolve(out, chosen, place.pointee, place.layout)
        place = pointer.note if isinstance(pointer.note, Place) else Place(0, place.layout)
    layout, offset, steps, name = place.layout, 0, place.steps, place.name
    for index in indices:
        if not layout.members:
            raise InvalidError(f"{layout.type.ir} has no members")
        if index.number is not None:
            number = signed(index.number, index.type.bits)
            name += layout.name(number) if place.pushed and 0 <= number < layout.type.size else ""
            layout, distance = layout.member(number)
            offset += distance
        elif layout.type.kind == "struct":
            raise InvalidError(f"a member of {layout.type.ir} must be chosen by a constant")
        else:
            steps += (Step(index, layout.stride, layout.type.size),)
            pointer = pointer if place.pushed else _advance(out, pointer, index, layout.stride)
            layout = layout.members[0]
    if out.translation.pointee(type).ir != layout.type.ir:
        raise InvalidError(f"it leads to {layout.type.ir}, which its type does not point to")
    pointer = pointer if place.pushed else out.offset(pointer, signed(offset, 64))
    place = Place(type.pointee, layout, *place[2:4], name, place.offset + offset, steps)
    kept = type._replace(ir=pointer.type.ir, space=pointer.type.space)
    return Value(kept, pointer.text, out.block, note=place)


def _advance(out: ShaderWriter, pointer: Value, index: Value, stride: int) -> Value:
    return out.emit(pointer.type, f"getelementptr inbounds [{stride} x i8], {pointer}, {index}")


def _range(out: ShaderWriter, descriptor: Descriptor) -> Value:
    return out.described(descriptor, Role.RANGE, INT)


def _fitting(out: ShaderWriter, range: Value, start: int, stride: int) -> Value:
    """How many whole strides lie between `start` and the end of the range."""
    if start > 0:
        room = out.call("sub_sat", INT, range, constant(INT, min(start, 2**32 - 1)))
    else:
        room = out.binary("add", range, constant(INT, -start))
    return out.binary("udiv", room, constant(INT, stride))


def _within_range(out: ShaderWriter, place: Place) -> Value | None:
    """Whether an access lies in its buffer's range, if that is to be checked.

    As a rule this compares the shader's own index with a uniform limit. The address keeps its
    stride, and a gang that is clear of the limit is tested only once.
    """
    if not (out.translation.robust and place.descriptor):
        return place.condition
    range, end = _range(out, place.descriptor), place.offset + place.layout.size
    if place.offset < 0 or end > MOST_BYTES:
        return out.compare("ult", range)  # Never.
    if len(place.steps) == 1:
        index, stride, _ = place.steps[0]
        limit = _fitting(out, range, end - stride, stride)
        return out.compare("ult", index, out.resize(limit, index.type))
    total, tests = constant(LONG, end), []
    for index, stride, _ in place.steps:
        tests.append(out.compare("ule", index, constant(index.type, (MOST_BYTES - 1) // stride)))
        distance = out.binary("mul", out.resize(index, LONG), constant(LONG, stride))
        total = out.binary("add", total, distance)
    inside = out.compare("ule", total, out.resize(range, LONG))
    for test in tests:
        inside = out.binary("and", inside, test)
    return inside


@TABLE.add("value", ArrayLength=68)
def _length(out: ShaderWriter, type: Type, structure: int, member: int) -> Value:
    place = place_of(out, out.get(structure))
    place.layout.type.require("struct")
    array, offset = place.layout.member(member)
    if not place.descriptor or array.type.kind != "array":
        raise InvalidError("it needs an array in a buffer")
    count = _fitting(out, _range(out, place.descriptor), offset, array.stride)
    return out.resize(count, type.require("int").element)


def _whole(out: ShaderWriter, place: Place) -> Layout:
    """Of what is about to be moved."""
    if place.descriptor and place.descriptor.element is None:
        raise InvalidError("an array of descriptors can only be indexed")
    if not place.layout.is_plain:
        out.translation.expand(place.layout.scalars * place.layout.type.depth)
    return place.layout


def _read(out: ShaderWriter, pointer: Value, layout: Layout, is_volatile: bool) -> Value:
    if not layout.is_plain:
        parts = [
            _read(out, out.offset(pointer, at), part, is_volatile) for part, at in layout.each()
        ]
        return out.gather(layout.type, parts)
    stored, volatile = layout.stored, " volatile" * (is_volatile or layout.is_volatile)
    value = out.emit(stored, f"load{volatile} {stored.ir}, {pointer}, align {layout.alignment}")
    return out.compare("ne", value) if layout.type.kind == "bool" else value


def _read_pushed(out: ShaderWriter, place: Place) -> Value:
    """Each scalar is a parameter of its own, which the runtime can specialise on."""
    layout, name, offset = place.layout, place.name, place.offset
    if place.steps:
        (index, stride, length), *rest = place.steps
        return out.choose(
            index,
            length,
            lambda n: _read_pushed(
                out, place._replace(name=f"{name}[{n}]", offset=offset + n * stride, steps=(*rest,))
            ),
        )
    if layout.members or not layout.is_plain:
        parts = [
            _read_pushed(
                out, Place(0, part, None, place.pushed, name + layout.name(n), offset + at)
            )
            for n, (part, at) in enumerate(layout.each())
        ]
        return out.gather(layout.type, parts)
    if not 0 <= offset <= place.pushed - layout.size:
        return zero(layout.type)  # Specialisation may leave such an index in code that is dead.
    slot, name = Slot(Role.PUSH, 0, 0, offset), name.removeprefix(".")
    if layout.type.kind == "pointer":
        return out.cast("inttoptr", out.word(slot, LONG, name), layout.type)
    return out.word(slot, layout.type, name)


def load(out: ShaderWriter, pointer: Value, is_volatile: bool = False) -> Value:
    place = place_of(out, pointer)
    layout = _whole(out, place)
    if place.pushed:
        return _read_pushed(out, place)
    value = out.guarded(_within_range(out, place), lambda: _read(out, pointer, layout, is_volatile))
    assert value
    return value


@TABLE.add("value", Load=61)
def _load(out: ShaderWriter, type: Type, id: int, *access: int) -> Value:
    pointer = out.get(id)
    return load(out, pointer, access_of(pointer, access)[0])


def write(
    out: ShaderWriter, pointer: Value, layout: Layout, value: Value, is_volatile: bool = False
) -> None:
    if not layout.is_plain:
        for index, (part, at) in enumerate(layout.each()):
            write(out, out.offset(pointer, at), part, out.extract(value, index), is_volatile)
        return
    if layout.type.kind == "bool":
        value = out.resize(value, layout.stored)
    volatile = " volatile" * (is_volatile or layout.is_volatile)
    out.emit(VOID, f"store{volatile} {value}, {pointer}, align {layout.alignment}")


def _writable(out: ShaderWriter, pointer: Value) -> Place:
    place = place_of(out, pointer)
    if place.pushed:
        raise InvalidError("push constants cannot be written")
    if place.descriptor:
        out.translation.written.add(place.descriptor[:2])
    return place


def store(out: ShaderWriter, pointer: Value, value: Value, is_volatile: bool = False) -> None:
    place = _writable(out, pointer)
    if value.type.ir != place.layout.type.ir:
        raise InvalidError(f"{value.type.ir} cannot be stored as {place.layout.type.ir}")
    is_constant_aggregate = value.type.kind in ("array", "struct") and value.text[0] != "%"
    if is_constant_aggregate and not pointer.type.space and not place.descriptor:
        _fill(out, pointer, place.layout, value)
    else:
        layout = _whole(out, place)
        inside = _within_range(out, place)
        out.guarded(inside, lambda: write(out, pointer, layout, value, is_volatile))


@TABLE.add("action", Store=62)
def _store(out: ShaderWriter, id: int, value: int, *access: int) -> None:
    pointer = out.get(id)
    store(out, pointer, out.get(value), access_of(pointer, access)[0])


@TABLE.add("action", CopyMemory=63)
def _copy(out: ShaderWriter, target: int, source: int, *access: int) -> None:
    to, start = out.get(target), out.get(source)
    volatile_write, _, rest = access_of(to, access)
    store(out, to, load(out, start, access_of(start, rest or access)[0]), volatile_write)


def _fill(out: ShaderWriter, pointer: Value, layout: Layout, value: Value) -> None:
    """A shader must copy a table to a variable to index it. LLVM sees through such a `memcpy`."""
    target, size = f"ptr align {layout.alignment} {pointer.text}", layout.size
    if not value.parts:
        out.emit(VOID, f"call void @llvm.memset({target}, i8 0, i64 {size}, i1 0)")
        return
    translation, key = out.translation, (value.type.ir, value.text)
    if key not in translation.tables:
        translation.expand(layout.scalars)
        fields, end = [], 0
        for scalar, start, stop in _scalars(out, layout, value, 0):
            fields += [_zeros(start - end), scalar] if start > end else [scalar]
            end = stop
        type = Type("struct", f"<{{ {', '.join(field.type.ir for field in fields)} }}>")
        symbol = f"@lw.table{len(translation.tables)}"
        head = f"{symbol} = internal unnamed_addr addrspace(2) constant {type.ir}"
        content = f"<{{ {', '.join(map(str, fields))} }}>"
        translation.variables.append(Variable(head, type, 0, content, f", align {ALIGNMENT}", 0))
        translation.tables[key] = Value(Type("pointer", pointer_ir(2), space=2), symbol)
    table = translation.tables[key]
    source = f"{table.type.ir} align {ALIGNMENT} {table.text}"
    out.emit(VOID, f"call void @llvm.memcpy({target}, {source}, i64 {size}, i1 0)")


def _zeros(size: int) -> Value:
    return Value(Type("array", f"[{size} x i8]"), "zeroinitializer")


def _scalars(
    out: ShaderWriter, layout: Layout, value: Value, start: int
) -> Iterator[tuple[Value, int, int]]:
    """The pieces of a constant as they are stored, each with its start and end."""
    if value.parts:
        for part, (member, at) in zip(value.parts, layout.each(), strict=True):
            yield from _scalars(out, member, part, start + at)
    elif not layout.is_plain or layout.members:
        yield _zeros(layout.size), start, start + layout.size
    else:
        is_flag = layout.type.kind == "bool"
        yield constant(INT, value.number or 0) if is_flag else value, start, start + layout.size


def _checked(instruction: Instruction) -> Instruction:
    """An atomic instruction of the core's, which then stays in its buffer."""

    def run(out: ShaderWriter, *operands: int) -> Value | None:
        pointer = out.get(operands[instruction.form == "value"])
        place = _writable(out, pointer)
        _whole(out, place).type.require("int", "float")
        return out.guarded(_within_range(out, place), lambda: instruction.handler(out, *operands))

    return instruction._replace(handler=run)


TABLE |= {opcode: _checked(each) for opcode, each in atomics.TABLE.items() if "Atomic" in each.name}
