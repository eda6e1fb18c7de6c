"""The types and variables of shaders, and the built-in variables among those."""

from lanewise.compiler.frontends.spirv.core import module as binary
from lanewise.compiler.frontends.spirv.core.declarations import aggregate
from lanewise.compiler.frontends.spirv.core.module import Table
from lanewise.compiler.frontends.spirv.core.translation import Translation, Variable
from lanewise.compiler.frontends.spirv.core.values import INT, InvalidError, Type, Value, constant
from lanewise.compiler.frontends.spirv.vulkan import layouts, memory
from lanewise.compiler.frontends.spirv.vulkan.slots import MOST_PUSH_BYTES
from lanewise.compiler.frontends.spirv.vulkan.writer import (
    ALIGNMENT,
    PRIVATE_POINTER,
    Descriptor,
    Place,
    ShaderWriter,
)
from lanewise.compiler.ir.types import pointer_ir
from lanewise.rounding import round_up

TABLE = Table()

_OPAQUE, _INPUT, _UNIFORM, _SHARED, _PRIVATE, _FUNCTION = 0, 1, 2, 4, 6, 7  # Storage classes.
_PUSH, _TEXEL, _STORAGE, _PHYSICAL = 9, 11, 12, 5349
SPACES = {
    **dict.fromkeys((_OPAQUE, _INPUT, _PRIVATE, _FUNCTION, _PUSH), 0),
    **dict.fromkeys((_UNIFORM, _TEXEL, _STORAGE, _PHYSICAL), 1),
    _SHARED: 3,
}
_BINDING, _SET = 33, 34  # Decorations.
_ARRAY = 28
_HELD = {True: (layouts.STRUCTURE,), False: (25, 26, 27)}  # Images, samplers, and pairs of them.


@TABLE.add("type", TypePointer=32)
def _pointer(translation: Translation, id: int, storage: int, pointee: int) -> Type:
    if (space := SPACES.get(storage)) is None:
        raise InvalidError(f"the storage class {storage} is not for compute shaders")
    (stride, *_) = translation.module.decoration(id, layouts.ARRAY_STRIDE, 1) or (0,)
    name = memory.BOUND if storage in (_UNIFORM, _PUSH, _STORAGE) else ""
    return Type(
        "pointer", pointer_ir(space), pointee=pointee, space=space, stride=stride, name=name
    )


@TABLE.add("type", TypeMatrix=layouts.MATRIX)
def _matrix(translation: Translation, id: int, column: int, count: int) -> Type:
    vector = translation.type(column).require("float")
    if not (2 <= vector.lanes <= 4 and 2 <= count <= 4):
        raise InvalidError(f"there is no matrix of {count} {vector.ir}")
    return aggregate("array", f"[{count} x {vector.ir}]", [vector], count)


@TABLE.add("type", TypeRuntimeArray=layouts.RUNTIME_ARRAY)
def _runtime_array(translation: Translation, id: int, element: int) -> Type:
    member = translation.sized(element)
    return aggregate("array", f"[0 x {member.ir}]", [member], 0)


@TABLE.add("value", Variable=binary.VARIABLE)
def _variable(out: ShaderWriter, type: Type, storage: int, initialiser: int = 0) -> Value:
    id = out.result
    if SPACES.get(storage) != type.require("pointer").space or (storage == _FUNCTION) != bool(
        out.block
    ):
        raise InvalidError(f"no variable here can have the storage class {storage}")
    if storage in (_OPAQUE, _UNIFORM, _STORAGE):
        return _described(out, type, storage != _OPAQUE)
    layout = out.translation.layouts.of(type.pointee, storage == _PUSH)
    if storage == _PUSH:
        if not 0 < layout.size <= MOST_PUSH_BYTES:
            raise InvalidError(f"push constants must take from 1 to {MOST_PUSH_BYTES} bytes")
        return Value(type, "poison", note=Place(type.pointee, layout, pushed=layout.size))
    if storage == _SHARED:
        return _shared(out, type, layout.size, initialiser)
    if storage == _PRIVATE:
        return out.word(id, PRIVATE_POINTER)._replace(type=type)
    if storage == _FUNCTION:
        return create(out, type, out.get(initialiser) if initialiser else None)
    if storage != _INPUT or not (number := out.decoration(binary.BUILT_IN, 1)):
        raise InvalidError("a compute shader has no such variable")
    return create(out, type, out.translation.environment.built_in(out, number[0], layout.type))


def create(out: ShaderWriter, type: Type, value: Value | None) -> Value:
    """A pointer of that type to new private memory."""
    size = out.translation.layouts.of(type.pointee, False).size
    pointer = out.allocate(size)._replace(type=type)
    if value:
        memory.store(out, pointer, value)
    return pointer


def _described(out: ShaderWriter, type: Type, is_buffer: bool) -> Value:
    set, binding = out.decoration(_SET, 1), out.decoration(_BINDING, 1)
    if not set or not binding:
        raise InvalidError("it has no DescriptorSet or no Binding")
    whole, pointee = out.translation.pointee(type), type.pointee
    opcode, operands = out.module.at(out.module.definitions[pointee])
    if opcode == layouts.RUNTIME_ARRAY:
        raise InvalidError("an array of descriptors must have a length")
    pointee = operands[1] if opcode == _ARRAY else pointee
    is_volatile = is_buffer and out.decoration(layouts.VOLATILE) is not None
    layout = out.translation.layouts.of(pointee, is_buffer, is_volatile)
    if out.module.at(out.module.definitions[pointee])[0] not in _HELD[is_buffer]:
        raise InvalidError(f"no descriptor of this storage class holds {layout.type.ir}")
    name = out.module.name(out.result) or out.module.name(pointee) or f"binding{binding[0]}"
    if opcode == _ARRAY:
        descriptor = Descriptor(set[0], binding[0], name, whole.length, None)
        text = "poison" if is_buffer else memory.copy_of(out, descriptor, layout).text
        return Value(type, text, note=Place(type.pointee, layout, descriptor))
    descriptor = Descriptor(set[0], binding[0], name, 1, constant(INT, 0))
    return memory.resolve(out, descriptor, pointee, layout)._replace(type=type)


def _shared(out: ShaderWriter, type: Type, size: int, initialiser: int) -> Value:
    translation, id, size = out.translation, out.result, round_up(size, 4)
    if id not in translation.symbols:
        symbol = translation.symbols[id] = f"@lw.shared{id}"
        stored = Type("array", f"[{size} x i8]")
        head = f"{symbol} = internal addrspace(3) global {stored.ir}"
        translation.variables.append(Variable(head, stored, 0, "undef", f", align {ALIGNMENT}", id))
        if initialiser:
            if out.get(initialiser).text not in ("zeroinitializer", "0"):
                raise InvalidError("shared memory can only be initialised to zero")
            translation.cleared.append((Value(type, symbol), size))
    return Value(type, translation.symbols[id])
