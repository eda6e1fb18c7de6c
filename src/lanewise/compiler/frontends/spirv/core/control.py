"""Blocks, branches and calls."""

from lanewise.compiler.frontends.spirv.core import module as binary
from lanewise.compiler.frontends.spirv.core.module import Table
from lanewise.compiler.frontends.spirv.core.values import (
    BOOL,
    VOID,
    InvalidError,
    Type,
    Value,
    constant,
)
from lanewise.compiler.frontends.spirv.core.writer import MOST_BLOCKS, Phi, Writer

TABLE = Table()

_WITHOUT_MEANING = ("NonSemantic.", "OpenCL.DebugInfo.100", "SPIRV.debug", "DebugInfo")


@TABLE.add("value", Function=binary.FUNCTION)
def _function(out: Writer, type: Type, control: int, function_type: int) -> None:
    raise InvalidError("the function before it does not end")


@TABLE.add("value", FunctionParameter=binary.PARAMETER)
def _parameter(out: Writer, type: Type) -> None:
    raise InvalidError("it is not one of the function's parameters")


@TABLE.add("action", LoopMerge=246, SelectionMerge=247, LoopControlINTEL=5887)
@TABLE.add("action", LifetimeStart=256, LifetimeStop=257, AssumeTrueKHR=5630)
@TABLE.add("action", AliasDomainDeclINTEL=5911, AliasScopeDeclINTEL=5912)
@TABLE.add("action", AliasScopeListDeclINTEL=5913)
def _hint(out: Writer, *operands: int) -> None:
    """The passes find such things out for themselves."""


@TABLE.add("value", CopyObject=83, ExpectKHR=5631)
def _copy(out: Writer, type: Type, id: int, expected: int = 0) -> Value:
    return out.get(id)


@TABLE.add("action", Label=248)
def _label(out: Writer, label: int) -> None:
    if out.block:
        raise InvalidError("the block before it does not end")
    if not label or label in out.blocks:
        raise InvalidError(f"%{label} is defined twice")
    if len(out.blocks) == MOST_BLOCKS:
        raise InvalidError(f"the function has over {MOST_BLOCKS} blocks")
    out.block, out.blocks[label] = label, None
    out.lines.append(f"b{label}:")


def _target(out: Writer, label: int) -> str:
    out.edges.setdefault(label, []).append(out.block)
    return f"label %b{label}"


def _end(out: Writer, terminator: str) -> None:
    out.emit(VOID, terminator)
    out.block = 0


@TABLE.add("action", Branch=249)
def _branch(out: Writer, label: int) -> None:
    _end(out, f"br {_target(out, label)}")


@TABLE.add("action", BranchConditional=250)
def _fork(out: Writer, condition: int, if_true: int, if_false: int, *weights: int) -> None:
    _end(out, f"br {out.get(condition, BOOL)}, {_target(out, if_true)}, {_target(out, if_false)}")


@TABLE.add("action", Switch=251)
def _switch(out: Writer, id: int, default: int, *rest: int) -> None:
    selector = out.operand(id, "int")
    step = 3 if selector.type.bits > 32 else 2
    cases = {}
    for start in range(0, len(rest) - step + 1, step):
        *literal, label = rest[start : start + step]
        number = sum(word << 32 * index for index, word in enumerate(literal))
        cases[str(constant(selector.type, number))] = label
    if len(cases) * step != len(rest):
        raise InvalidError("a case is repeated or cut short")
    listed = "".join(f"\n    {case}, {_target(out, label)}" for case, label in cases.items())
    _end(out, f"switch {selector}, {_target(out, default)} [{listed}\n  ]")


@TABLE.add("action", Return=253, ReturnValue=254)
def _return(out: Writer, id: int = 0) -> None:
    assert out.prototype
    result = out.prototype.result
    _end(out, "ret void" if result is VOID and not id else f"ret {out.get(id, result)}")


@TABLE.add("action", Unreachable=255)
def _unreachable(out: Writer) -> None:
    _end(out, "unreachable")


@TABLE.add("value", Phi=245)
def _phi(out: Writer, type: Type, *pairs: int) -> Value:
    is_first = out.block and out.block not in out.exits and out.lines[-1].endswith((":", " "))
    if not is_first or len(pairs) % 2:
        raise InvalidError("it is not at the start of a block, or is cut short")
    value = out.emit(type, f"phi {type.ir} ")
    sources = dict(zip(pairs[1::2], pairs[::2], strict=True))
    out.phis.append(Phi(value, len(out.lines) - 1, sources, out.position))
    return value


@TABLE.add("value", FunctionCall=57)
def _call(out: Writer, type: Type, function: int, *ids: int) -> Value:
    symbol, _, result, parameters = out.translation.prototype(function)
    if len(ids) != len(parameters):
        raise InvalidError(f"the function takes {len(parameters)} arguments, not {len(ids)}")
    given = (
        f"{each.declared} {out.get(id, each.type).text}"
        for each, id in zip(parameters, ids, strict=True)
    )
    listed = ", ".join((*out.translation.hidden, *given))
    return out.emit(result, f"call spir_func {result.ir} {symbol}({listed})")


@TABLE.add("value", ExtInst=12)
def _extended(out: Writer, type: Type, set: int, number: int, *operands: int) -> Value | None:
    name = out.module.imports.get(set, f"%{set}")
    if name.startswith(_WITHOUT_MEANING):
        return None
    if name not in out.translation.environment.extended:
        raise InvalidError(f"the instruction set {name!r} is not supported")
    if not out.block:
        raise InvalidError("it is outside any block")
    return out.translation.environment.extended[name](out, type, number, *operands)
