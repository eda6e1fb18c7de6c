"""Writes each entry point as a kernel, with the metadata from which signatures are read."""

from lanewise.compiler.frontends.metadata import Argument
from lanewise.compiler.frontends.spirv.core.module import KERNEL_MODEL, failure
from lanewise.compiler.frontends.spirv.core.translation import Parameter, Translation, symbol
from lanewise.compiler.frontends.spirv.core.values import VOID, InvalidError, Type
from lanewise.compiler.frontends.spirv.core.writer import element_name
from lanewise.compiler.frontends.spirv.opencl.images import ACCESS

_INITIALIZER, _FINALIZER = 33, 34
# By execution mode: the metadata's name, its length, and whether the operands are ids.
_MODES = {
    17: ("reqd_work_group_size", 3, False),
    18: ("work_group_size_hint", 3, False),
    35: ("intel_reqd_sub_group_size", 1, False),
    38: ("reqd_work_group_size", 3, True),
    39: ("work_group_size_hint", 3, True),
}
_QUALIFIERS = {(38, 6): "const", (38, 4): "restrict", (21,): "volatile"}  # By decoration.


def add_kernel(translation: Translation, name: str) -> None:
    model, function, position = translation.module.entry_points[name]
    try:
        if model != KERNEL_MODEL:
            raise InvalidError(f"{name!r} is not a kernel")
        translation.definitions.append(_kernel(translation, name, function))
    except InvalidError as error:
        raise failure("EntryPoint", position, error) from None


def _kernel(translation: Translation, name: str, function: int) -> str:
    body, _, result, parameters = translation.prototype(function)
    modes = translation.module.modes.get(function, {})
    if result is not VOID:
        raise InvalidError(f"the kernel {name!r} returns a value")
    if _INITIALIZER in modes or _FINALIZER in modes:
        raise InvalidError("initializers and finalizers are not supported")
    arguments = [_describe(translation, each, index) for index, each in enumerate(parameters)]
    sizes = {}
    for mode in modes.keys() & _MODES.keys():
        key, length, are_ids = _MODES[mode]
        numbers = [translation.initialisers.number(n) if are_ids else n for n in modes[mode]]
        if len(numbers) != length or not all(0 < number < 2**31 for number in numbers):
            raise InvalidError(f"its {key} cannot be {numbers}")
        sizes[key] = numbers
    listed = ", ".join(f"{each.declared} %p{index}" for index, each in enumerate(parameters))
    attached = translation.metadata.of_kernel(arguments, sizes)
    return (
        f"define dso_local spir_kernel void {symbol(name)}({listed}) #0{attached} {{\n"
        f"  call spir_func void {body}({listed})\n  ret void\n}}"
    )


def _describe(translation: Translation, parameter: Parameter, index: int) -> Argument:
    id, type, declared = parameter
    space, access, spelled = 0, "none", _spell(type)
    if type.kind == "image":
        space, access = 1, ACCESS[type.name[-2:]]
    elif declared != type.ir:  # It is passed by value.
        spelled = _spell(translation.pointee(type))
    elif type.kind == "pointer":
        if not 1 <= type.space <= 3:
            raise InvalidError(f"parameter {index} points to private or generic memory")
        space, spelled = type.space, _spell(translation.type(type.pointee)) + "*"
    decorations = translation.module.decorations.get(id, ())
    qualifiers = " ".join(_QUALIFIERS[each] for each in _QUALIFIERS if each in decorations)
    name = translation.module.name(id) or f"argument{index}"
    return Argument(name, spelled, spelled, space, access, qualifiers)


def _spell(type: Type) -> str:
    if type.kind == "image":
        return type.name.removeprefix("ocl_")[:-2] + "t"
    if type.kind == "sampler":
        return "sampler_t"
    if type.kind in ("int", "float") and type.bits in (8, 16, 32, 64):
        return f"{element_name(type, 's')}{type.lanes or ''}"
    return type.kind
