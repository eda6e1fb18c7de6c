"""The storage classes, built-in variables and instructions of OpenCL's environment."""

from lanewise.compiler.frontends.spirv import core, support
from lanewise.compiler.frontends.spirv.core.module import (
    BUILT_IN,
    CONSTANT,
    VARIABLE,
    Module,
    Table,
    failure,
)
from lanewise.compiler.frontends.spirv.core.translation import Environment, Translation
from lanewise.compiler.frontends.spirv.core.values import (
    INT,
    LONG,
    VOID,
    InvalidError,
    Type,
    Value,
    constant,
    numeric,
)
from lanewise.compiler.frontends.spirv.core.writer import Writer
from lanewise.compiler.frontends.spirv.opencl import images, standard

_TABLE = Table()
_PHYSICAL_64, _OPENCL_MEMORY = 2, 2
# UniformConstant, Input, Workgroup, CrossWorkgroup, Function, Generic, and two for Intel's USM.
_SPACES = {0: 2, 1: 0, 4: 3, 5: 1, 7: 0, 8: 4, 5936: 1, 5937: 1}
_SPACE_NAMES = {0: "private", 1: "global", 3: "local"}
_EVENT = Type("event", "i64", name="ocl_event")

_BY_DIMENSION = {
    **{24: "num_groups", 25: "local_size", 26: "group_id", 27: "local_id", 28: "global_id"},
    **{31: "global_size", 32: "enqueued_local_size", 33: "global_offset"},
}
_MASK = numeric("int", 32, 4)
_SINGLE = {
    **{29: ("local_linear_id", LONG), 30: ("work_dim", INT), 34: ("global_linear_id", LONG)},
    **{36: ("sub_group_size", INT), 37: ("max_sub_group_size", INT), 38: ("num_sub_groups", INT)},
    **{39: ("enqueued_num_sub_groups", INT), 40: ("sub_group_id", INT)},
    41: ("sub_group_local_id", INT),
    **{
        number: (f"sub_group_{relation}_mask", _MASK)
        for number, relation in enumerate(("eq", "ge", "gt", "le", "lt"), 4416)
    },
}


def built_in(out: Writer, number: int, type: Type) -> Value:
    if number in _BY_DIMENSION:
        name = f"get_{_BY_DIMENSION[number]}"
        parts = [out.call(name, LONG, constant(INT, dimension)) for dimension in range(3)]
        value = out.gather(numeric("int", 64, 3), parts)
    elif number in _SINGLE:
        value = out.call(f"get_{_SINGLE[number][0]}", _SINGLE[number][1])
    else:
        raise InvalidError(f"the built-in variable {number} is not supported")
    if type.require("int").lanes != value.type.lanes:
        raise InvalidError(f"the built-in variable {number} cannot be {type.ir}")
    return out.resize(value, type)


@_TABLE.add("type", TypeEvent=34)
def _event(translation: Translation, id: int) -> Type:
    return _EVENT


@_TABLE.add("value", GroupAsyncCopy=259)
def _copy(
    out: Writer, type: Type, scope: int, to: int, start: int, count: int, stride: int, event: int
) -> Value:
    if out.number(scope) != 2:
        raise InvalidError("only a whole work-group can copy")
    ends = [out.operand(id, "pointer") for id in (to, start)]
    if {end.type.space for end in ends} != {1, 3}:
        raise InvalidError("it must copy between local and global memory")
    sizes = [out.get(id, LONG) for id in (count, stride)]
    return out.call("async_work_group_strided_copy", _EVENT, *ends, *sizes, out.get(event, _EVENT))


@_TABLE.add("action", GroupWaitEvents=260)
def _wait(out: Writer, scope: int, count: int, events: int) -> None:
    out.call("barrier", VOID, constant(INT, 3))  # The copies were made at once.


@_TABLE.add("value", GenericCastToPtrExplicit=123)
def _narrow(out: Writer, type: Type, id: int, storage: int) -> Value:
    pointer = out.operand(id, "pointer")
    if type.require("pointer").space not in _SPACE_NAMES or pointer.type.space != 4:
        raise InvalidError(f"{pointer.type.ir} cannot become {type.ir}")
    symbol = f"@__to_{_SPACE_NAMES[type.space]}"
    out.translation.declarations[symbol] = f"{type.ir} {symbol}({pointer.type.ir})"
    return out.emit(type, f"call spir_func {type.ir} {symbol}({pointer})")


@_TABLE.add("value", GenericPtrMemSemantics=69)
def _semantics(out: Writer, type: Type, id: int) -> Value:
    local = _narrow(out, Type("pointer", "ptr addrspace(3)", space=3), id, 0)
    return out.select(out.compare("ne", local), constant(INT, 0x100), constant(INT, 0x200))


ENVIRONMENT = Environment(
    {**core.INSTRUCTIONS, **_TABLE, **images.TABLE},
    _SPACES,
    built_in,
    {"OpenCL.std": standard.translate},
)


def has_shared_state(module: Module) -> bool:
    """Whether it has a global variable that kernels can write."""
    for id, position in module.definitions.items():
        opcode, operands = module.at(position)
        if opcode == VARIABLE and _SPACES.get(operands[2]) == 1:
            kinds = {decoration[0] for decoration in module.decorations.get(id, ())}
            if kinds.isdisjoint((BUILT_IN, CONSTANT)):
                return True
    return False


def check(module: Module) -> None:
    """Raises CompileError if the module needs what is not supported."""
    module.require_only(support.CAPABILITIES | support.TOLERATED, support.NAMES)
    assert module.memory_model
    addressing, memory, position = module.memory_model
    if (addressing, memory) != (_PHYSICAL_64, _OPENCL_MEMORY):
        raise failure("MemoryModel", position, "it must be Physical64 OpenCL")
    for opcode, position in module.unknown.items():
        raise failure(f"code {opcode}", position, "this instruction is not supported")
