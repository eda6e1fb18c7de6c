"""The capabilities, built-in variables and instructions of Vulkan's environment."""

from lanewise.compiler.frontends.spirv import core, support
from lanewise.compiler.frontends.spirv.core import atomics, groups
from lanewise.compiler.frontends.spirv.core.module import LINE, Module, Table, failure
from lanewise.compiler.frontends.spirv.core.translation import Environment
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
from lanewise.compiler.frontends.spirv.core.writer import Writer
from lanewise.compiler.frontends.spirv.opencl import environment as opencl
from lanewise.compiler.frontends.spirv.vulkan import declarations, glsl, images, maths, memory

_TABLE = Table()
_LOGICAL, _PHYSICAL_BUFFERS = 0, 5348
_GLSL_MEMORY, _VULKAN_MEMORY = 1, 3
_GROUP_ID, _SUB_GROUP_SIZE, _MOST_SUB_GROUP_SIZE, _DEVICE_INDEX = 26, 36, 37, 4438
_AS_IN_OPENCL = (24, 25, 27, 28, 29, 38, 40, 41, *range(4416, 4421))
_CONTROL_BARRIER, _MEMORY_BARRIER = 224, 225
_DEVICE, _WORK_GROUP, _SUB_GROUP = 1, 2, 3
_NAGA_BARRIER = _SUB_GROUP, _DEVICE, 0x9C8  # With sub-group memory, which no source can name.
_BEYOND_GROUP = 0x40 | 0x200 | 0x800  # Uniform, cross-group and image memory.
_NOT_FOR_SHADERS = (
    *("CopyMemorySized", "SizeOf", "Lifetime", "TypeOpaque", "AtomicFlag", "PtrDiff", "PtrCast"),
    *("GenericCast", "CrossWorkgroup", "Subgroup"),
)


def _built_in(out: Writer, number: int, type: Type) -> Value:
    if number == _GROUP_ID and type.require("int").lanes == 3:
        return out.gather(type, [out.resize(_group_id(out, d), type.element) for d in range(3)])
    if number == _DEVICE_INDEX:
        return zero(type)
    if number == _SUB_GROUP_SIZE:  # Even of a last one that is not full.
        return opencl.built_in(out, _MOST_SUB_GROUP_SIZE, type)
    if number not in _AS_IN_OPENCL:
        raise InvalidError(f"a compute shader has no built-in variable {number} of {type.ir}")
    return opencl.built_in(out, number, type)


def _group_id(out: Writer, dimension: int) -> Value:
    """A dispatch's base comes as the launch's offset."""
    id, offset, size = (
        out.call(f"get_{name}", LONG, constant(INT, dimension))
        for name in ("group_id", "global_offset", "enqueued_local_size")
    )
    return out.binary("add", id, out.binary("udiv", offset, size))


@_TABLE.add("action", ControlBarrier=_CONTROL_BARRIER)
def _barrier(out: Writer, scope: int, memory_scope: int, semantics: int) -> None:
    """wgpu's compiler gives GLSL's `barrier()` a sub-group's scope, but the group must wait."""
    if tuple(out.get(id).number for id in (scope, memory_scope, semantics)) == _NAGA_BARRIER:
        out.call("barrier", VOID, constant(INT, 3))
    else:
        groups.TABLE[_CONTROL_BARRIER].handler(out, scope, memory_scope, semantics)


@_TABLE.add("action", MemoryBarrier=_MEMORY_BARRIER)
def _fence(out: Writer, scope: int, semantics: int) -> None:
    """Shaders often say `memoryBarrierShared(); barrier();`, where the second does it all."""
    mask, position = out.get(semantics).number, out.position
    is_near = out.get(scope).number in (_WORK_GROUP, _SUB_GROUP)
    opcode, operands = out.module.at(position)
    while opcode in (_MEMORY_BARRIER, LINE):
        position += 1 + len(operands)
        opcode, operands = out.module.at(position)
        out.translation.expand(1)
    is_covered = opcode == _CONTROL_BARRIER and operands and out.number(operands[0]) == _WORK_GROUP
    if not (is_covered and (is_near or (mask is not None and not mask & _BEYOND_GROUP))):
        atomics.TABLE[_MEMORY_BARRIER].handler(out, scope, semantics)


_ALL = core.INSTRUCTIONS | _TABLE | declarations.TABLE | memory.TABLE | maths.TABLE | images.TABLE
ENVIRONMENT = Environment(
    {code: each for code, each in _ALL.items() if not each.name.startswith(_NOT_FOR_SHADERS)},
    declarations.SPACES,
    _built_in,
    {"GLSL.std.450": glsl.translate},
)


def check(module: Module) -> None:
    """Raises CompileError if the module needs what is not supported."""
    module.require_only({*support.SHADER_CAPABILITIES, *support.OTHER_STAGES}, support.NAMES)
    assert module.memory_model
    addressing, model, position = module.memory_model
    if addressing not in (_LOGICAL, _PHYSICAL_BUFFERS) or model not in (
        _GLSL_MEMORY,
        _VULKAN_MEMORY,
    ):
        raise failure("MemoryModel", position, "it is not one of Vulkan's")
