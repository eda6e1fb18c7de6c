"""Writes each entry point as a kernel, whose parameters are what the shader turned out to use."""

from collections.abc import Sequence
from math import prod

from lanewise.compiler.frontends.metadata import Argument
from lanewise.compiler.frontends.spirv.core import module as binary
from lanewise.compiler.frontends.spirv.core.module import failure
from lanewise.compiler.frontends.spirv.core.translation import Prototype, symbol
from lanewise.compiler.frontends.spirv.core.values import (
    INT,
    LONG,
    VOID,
    InvalidError,
    Value,
    constant,
)
from lanewise.compiler.frontends.spirv.vulkan import declarations
from lanewise.compiler.frontends.spirv.vulkan.slots import MOST_DESCRIPTORS, Role, Slot
from lanewise.compiler.frontends.spirv.vulkan.writer import (
    WORD_BYTES,
    ShaderTranslation,
    ShaderWriter,
    Word,
)
from lanewise.compiler.primitives import MAX_GROUP_ITEMS

_LOCAL_SIZE, _LOCAL_SIZE_ID = 17, 38  # Execution modes.
_REFUSED_MODES = {4460: "DenormFlushToZero", 4463: "RoundingModeRTZ"}
_GROUP_SIZE = 25  # The built-in.


def add_kernels(translation: ShaderTranslation, names: Sequence[str], sub_group_size: int) -> None:
    entries = translation.module.entry_points
    name = ""
    try:
        bodies = {}
        for name in names:
            bodies[name] = _body(translation, name)
        translation.translate_functions()
        for name in names:
            translation.definitions.append(_kernel(translation, name, bodies[name], sub_group_size))
    except InvalidError as error:
        raise failure("EntryPoint", entries[name].position, error) from None


def _body(translation: ShaderTranslation, name: str) -> Prototype:
    function = translation.module.entry_points[name].function
    for mode in translation.module.modes.get(function, {}).keys() & _REFUSED_MODES.keys():
        raise InvalidError(f"the execution mode {_REFUSED_MODES[mode]} is not supported")
    body = translation.prototype(function)
    if body.result is not VOID or body.parameters:
        raise InvalidError(f"{name!r} takes or returns a value")
    return body


def _group_size(translation: ShaderTranslation, name: str) -> list[int]:
    """A constant that is marked as the size overrides the entry point's own."""
    module, constants = translation.module, translation.initialisers
    modes = module.modes.get(module.entry_points[name].function, {})
    sizes: list[int | None] = [*modes.get(_LOCAL_SIZE, ())]
    sizes = [*map(constants.number, modes.get(_LOCAL_SIZE_ID, ()))] or sizes
    for id, decorations in module.decorations.items():
        is_marked = (binary.BUILT_IN, _GROUP_SIZE) in decorations and id in module.definitions
        if is_marked and module.at(module.definitions[id])[0] != binary.VARIABLE:
            sizes = [lane.number for lane in constants.lanes(constants.get(id))]
    known = [size for size in sizes if size]
    if len(sizes) != 3 or len(known) != 3 or prod(known) > MAX_GROUP_ITEMS:
        raise InvalidError(
            f"its local size is {sizes}, but must be three numbers whose product is from 1 to "
            f"{MAX_GROUP_ITEMS}"
        )
    return known


def _kernel(translation: ShaderTranslation, name: str, body: Prototype, sub_group_size: int) -> str:
    group, words = _group_size(translation, name), list(translation.words.values())
    parameters = sorted((w for w in words if isinstance(w.source, Slot)), key=lambda w: w.source)
    used = {w.source[1:] for w in words if isinstance(w.source, Slot) and w.source[0] != Role.PUSH}
    if len(used) > MOST_DESCRIPTORS:
        raise InvalidError(f"it uses over {MOST_DESCRIPTORS} descriptors")
    out = translation.writer(body)
    out.block = 1
    out.lines.append(f"{out.label}:")
    context = out.allocate(WORD_BYTES * len(words))
    values = {word: Value(word.type, f"%p{index}") for index, word in enumerate(parameters)}
    for word in words:
        value = values[word] if isinstance(word.source, Slot) else _private(out, word.source)
        out.emit(VOID, f"store {value}, {out.offset(context, word.offset)}")
    if len(translation.words) > len(words):
        raise InvalidError("a variable's initialiser is not a constant")
    if translation.cleared:
        _clear(out, prod(group))
    out.emit(VOID, f"call spir_func void {body.symbol}({context})")
    out.emit(VOID, "ret void")
    sizes = {"reqd_work_group_size": group}
    if sub_group_size:
        sizes["intel_reqd_sub_group_size"] = [sub_group_size]
    arguments = [_describe(translation, word) for word in parameters]
    attached = translation.metadata.of_kernel(arguments, sizes)
    listed = ", ".join(map(str, values.values()))
    header = f"define dso_local spir_kernel void {symbol(name)}({listed}) #0{attached}"
    return f"{header} {{\n{out.text(1)}\n}}"


def _private(out: ShaderWriter, id: int) -> Value:
    _, (type, _, _, *initialiser) = out.module.at(out.module.definitions[id])
    value = out.get(initialiser[0]) if any(initialiser) else None
    return declarations.create(out, out.translation.type(type), value)


def _clear(out: ShaderWriter, items: int) -> None:
    """The group zeroes its shared memory together, a word for each work-item at a time."""
    own = out.resize(out.call("get_local_linear_id", LONG), INT)
    for number, (variable, size) in enumerate(out.translation.cleared):
        before, loop, after = out.label, f"clear{number}", f"cleared{number}"
        out.emit(VOID, f"br label %{loop}")
        out.lines.append(f"{loop}:")
        start = out.emit(INT, f"phi i32 [ 0, %{before} ], [ %next{number}, %again{number} ]")
        index = out.binary("add nuw nsw", start, own)
        place = out.emit(variable.type, f"getelementptr i32, {variable}, {index}")
        inside = out.compare("ult", index, constant(INT, size // 4))
        out.emit(VOID, f"br {inside}, label %store{number}, label %again{number}")
        out.lines += [
            f"store{number}:\n  store i32 0, {place}\n  br label %again{number}",
            f"again{number}:\n  %next{number} = add nuw nsw {start}, {items}",
            f"  %more{number} = icmp ult i32 %next{number}, {size // 4}",
            f"  br i1 %more{number}, label %{loop}, label %{after}\n{after}:",
        ]
        out.exits[out.block] = after
    out.call("barrier", VOID, constant(INT, 3))


def _describe(translation: ShaderTranslation, word: Word) -> Argument:
    slot, space, access = word.source, 0, "none"
    assert isinstance(slot, Slot)
    if slot.role == Role.BUFFER:  # A device that has its own memory need not send a constant back.
        space = 1 if (slot.set, slot.binding) in translation.written else 2
    elif slot.role == Role.IMAGE:
        space, access = 1, "read_write" if translation.writes_images else "read_only"
    base = "sampler_t" if slot.role == Role.SAMPLER else word.type.ir
    return Argument(word.name, str(slot), base, space, access)
