"""Atomics and fences. As in the library, every scope is the widest, and every order but relaxed
the strongest."""

from lanewise.compiler.frontends.spirv.core.module import Table
from lanewise.compiler.frontends.spirv.core.values import (
    INT,
    VOID,
    InvalidError,
    Type,
    Value,
    constant,
)
from lanewise.compiler.frontends.spirv.core.writer import Writer

TABLE = Table()

_ORDERS, _SEQUENTIAL = 0x1E, 0x10
_UPDATES = {
    **{"IAdd": "add", "ISub": "sub", "SMin": "min", "UMin": "umin", "SMax": "max", "UMax": "umax"},
    **{"And": "and", "Or": "or", "Xor": "xor", "IIncrement": "add", "IDecrement": "sub"},
    **{"FAddEXT": "fadd", "FMinEXT": "fmin", "FMaxEXT": "fmax"},
}


def _order(out: Writer, semantics: int) -> str:
    mask = out.get(semantics).number
    return "seq_cst" if mask is None or mask & _ORDERS else "monotonic"


def _whole(type: Type) -> Type:
    """The integer type that holds its bits."""
    if type.require("int", "float").lanes or type.bits not in (32, 64):
        raise InvalidError(f"{type.ir} cannot be atomic")
    return type.like("int")


def _bits(out: Writer, value: Value) -> Value:
    return out.cast("bitcast", value, _whole(value.type))


def _update(out: Writer, operation: str, pointer: int, semantics: int, value: Value) -> Value:
    place, size = out.operand(pointer, "pointer"), _whole(value.type).bits // 8
    order = _order(out, semantics)
    return out.emit(value.type, f"atomicrmw {operation} {place}, {value} {order}, align {size}")


def _write(out: Writer, pointer: int, semantics: int, value: Value) -> None:
    place, order = out.operand(pointer, "pointer"), _order(out, semantics)
    out.emit(VOID, f"store atomic {value}, {place} {order}, align {value.type.bits // 8}")


@TABLE.add("value", AtomicLoad=227)
def _load(out: Writer, type: Type, pointer: int, scope: int, semantics: int) -> Value:
    whole, place, order = _whole(type), out.operand(pointer, "pointer"), _order(out, semantics)
    bits = out.emit(whole, f"load atomic {whole.ir}, {place} {order}, align {type.bits // 8}")
    return out.cast("bitcast", bits, type)


@TABLE.add("action", AtomicStore=228)
def _store(out: Writer, pointer: int, scope: int, semantics: int, id: int) -> None:
    _write(out, pointer, semantics, _bits(out, out.get(id)))


@TABLE.add("value", AtomicExchange=229)
def _exchange(out: Writer, type: Type, pointer: int, scope: int, semantics: int, id: int) -> Value:
    old = _update(out, "xchg", pointer, semantics, _bits(out, out.get(id, type)))
    return out.cast("bitcast", old, type)


@TABLE.add("value", AtomicCompareExchange=230, AtomicCompareExchangeWeak=231)
def _compare_exchange(
    out: Writer, type: Type, pointer: int, scope: int, equal: int, unequal: int, id: int, old: int
) -> Value:
    new, expected = _bits(out, out.get(id, type)), _bits(out, out.get(old, type))
    pair = Type("struct", f"{{ {new.type.ir}, i1 }}", members=(new.type,), length=1)
    operands = f"{out.operand(pointer, 'pointer')}, {expected}, {new}"
    outcome = out.emit(pair, f"cmpxchg {operands} seq_cst seq_cst, align {type.bits // 8}")
    return out.cast("bitcast", out.extract(outcome, 0), type)


@TABLE.add("value", AtomicIAdd=234, AtomicISub=235, AtomicSMin=236, AtomicUMin=237, AtomicSMax=238)
@TABLE.add("value", AtomicUMax=239, AtomicAnd=240, AtomicOr=241, AtomicXor=242)
@TABLE.add("value", AtomicFMinEXT=5614, AtomicFMaxEXT=5615, AtomicFAddEXT=6035)
def _combine(out: Writer, type: Type, pointer: int, scope: int, semantics: int, id: int) -> Value:
    operation = _UPDATES[out.name.removeprefix("Atomic")]
    value = out.get(id, type.require("float" if operation[0] == "f" else "int"))
    return _update(out, operation, pointer, semantics, value)


@TABLE.add("value", AtomicIIncrement=232, AtomicIDecrement=233)
def _step(out: Writer, type: Type, pointer: int, scope: int, semantics: int) -> Value:
    operation = _UPDATES[out.name.removeprefix("Atomic")]
    return _update(out, operation, pointer, semantics, constant(type.require("int"), 1))


@TABLE.add("value", AtomicFlagTestAndSet=318)
def _set_flag(out: Writer, type: Type, pointer: int, scope: int, semantics: int) -> Value:
    return out.compare("ne", _update(out, "xchg", pointer, semantics, constant(INT, 1)))


@TABLE.add("action", AtomicFlagClear=319)
def _clear_flag(out: Writer, pointer: int, scope: int, semantics: int) -> None:
    _write(out, pointer, semantics, constant(INT, 0))


@TABLE.add("action", MemoryBarrier=225)
def _fence(out: Writer, scope: int, semantics: int) -> None:
    mask = out.get(semantics).number
    out.emit(VOID, f"fence {'seq_cst' if mask is None or mask & _SEQUENTIAL else 'acq_rel'}")
