"""Floating-point arithmetic as shaders have it, and matrices, which are arrays of columns."""

from collections.abc import Sequence
from typing import NamedTuple

from lanewise.compiler.frontends.spirv.core.module import Table
from lanewise.compiler.frontends.spirv.core.values import InvalidError, Type, Value, real, zero
from lanewise.compiler.frontends.spirv.core.writer import Writer

TABLE = Table()

_NO_CONTRACTION = 42
_LEAST_NORMAL_HALF = 2.0**-14


class _Product(NamedTuple):
    """The note of a value that a sum may absorb."""

    left: Value
    right: Value


def _may_fuse(out: Writer, type: Type) -> bool:
    """Few machines fuse halves, and the rest would take a long way round."""
    return type.bits > 16 and out.decoration(_NO_CONTRACTION) is None


def _alike(first: Value, *others: Value) -> Type:
    if any(other.type.ir != first.type.ir for other in others):
        raise InvalidError("its operands differ in type")
    return first.type.require("float")


def multiply(out: Writer, left: Value, right: Value) -> Value:
    may_fuse = _may_fuse(out, _alike(left, right))
    product = out.binary("fmul", left, right)
    return product._replace(note=_Product(left, right)) if may_fuse else product


def negate(out: Writer, value: Value) -> Value:
    return out.emit(value.type.require("float"), f"fneg {value}")


def add(out: Writer, left: Value, right: Value, subtracts: bool = False) -> Value:
    """Fused here or never, so that every variant of the kernel yields the same bits."""
    type = _alike(left, right)
    if _may_fuse(out, type) and isinstance(right.note, _Product):
        factor = negate(out, right.note.left) if subtracts else right.note.left
        return _fuse(out, factor, right.note.right, left)
    if _may_fuse(out, type) and isinstance(left.note, _Product):
        return _fuse(out, *left.note, negate(out, right) if subtracts else right)
    return out.binary("fsub" if subtracts else "fadd", left, right)


def subtract(out: Writer, left: Value, right: Value) -> Value:
    return add(out, left, right, subtracts=True)


def _fuse(out: Writer, a: Value, b: Value, c: Value) -> Value:
    suffix = f"v{a.type.lanes}" * bool(a.type.lanes) + f"f{a.type.bits}"
    return out.emit(a.type, f"call {a.type.ir} @llvm.fmuladd.{suffix}({a}, {b}, {c})")


def scale(out: Writer, vector: Value, factor: Value) -> Value:
    return multiply(out, vector, out.splat(factor, vector.type.require("float")))


def _weighted_sum(out: Writer, terms: Sequence[Value], weights: Sequence[Value]) -> Value:
    if len(terms) != len(weights):
        raise InvalidError("its operands differ in size")
    total = scale(out, terms[0], weights[0])
    for term, weight in zip(terms[1:], weights[1:], strict=True):
        total = add(out, total, scale(out, term, weight))
    return total


def dot(out: Writer, left: Value, right: Value) -> Value:
    return _weighted_sum(out, out.lanes(left), out.lanes(right))


def columns(out: Writer, matrix: Value) -> list[Value]:
    type = matrix.type.require("array")
    if not (2 <= type.length <= 4 and type.members[0].require("float").lanes):
        raise InvalidError(f"{type.ir} is not a matrix")
    return [out.extract(matrix, index) for index in range(type.length)]


def from_scalars(out: Writer, type: Type, scalars: Sequence[Sequence[Value]]) -> Value:
    """A matrix, from the scalars of each column."""
    return out.gather(type, [out.gather(type.member(0), column) for column in scalars])


@TABLE.add("value", FAdd=129, FSub=131)
def _add(out: Writer, type: Type, a: int, b: int) -> Value:
    return add(out, out.get(a), out.get(b), out.name == "FSub")


@TABLE.add("value", FMul=133)
def _multiply(out: Writer, type: Type, a: int, b: int) -> Value:
    return multiply(out, out.get(a), out.get(b))


@TABLE.add("value", FRem=140, FMod=141)
def _remainder(out: Writer, type: Type, a: int, b: int) -> Value:
    """By the formula that GLSL and WGSL define it with."""
    x, y = out.get(a, type.require("float")), out.get(b, type)
    times = out.call("trunc" if out.name == "FRem" else "floor", type, out.binary("fdiv", x, y))
    return out.binary("fsub", x, out.binary("fmul", y, times))


@TABLE.add("value", QuantizeToF16=116)
def _quantise(out: Writer, type: Type, id: int) -> Value:
    value = out.get(id, type.require("float"))
    if type.bits != 32:
        raise InvalidError("it needs floats of 32 bits")
    rounded = out.cast("fpext", out.cast("fptrunc", value, type.like("float", 16)), type)
    is_tiny = out.compare("olt", out.call("fabs", type, rounded), real(type, _LEAST_NORMAL_HALF))
    return out.select(is_tiny, out.call("copysign", type, zero(type), value), rounded)


@TABLE.add("value", VectorTimesScalar=142)
def _scale(out: Writer, type: Type, vector: int, scalar: int) -> Value:
    return scale(out, out.get(vector), out.get(scalar))


@TABLE.add("value", Dot=148)
def _dot(out: Writer, type: Type, a: int, b: int) -> Value:
    return dot(out, out.get(a), out.get(b))


@TABLE.add("value", MatrixTimesScalar=143)
def _scale_matrix(out: Writer, type: Type, matrix: int, scalar: int) -> Value:
    factor = out.get(scalar)
    return out.gather(type, [scale(out, each, factor) for each in columns(out, out.get(matrix))])


@TABLE.add("value", VectorTimesMatrix=144)
def _row_times_matrix(out: Writer, type: Type, vector: int, matrix: int) -> Value:
    row = out.get(vector)
    return out.gather(type, [dot(out, row, each) for each in columns(out, out.get(matrix))])


@TABLE.add("value", MatrixTimesVector=145)
def _matrix_times_column(out: Writer, type: Type, matrix: int, vector: int) -> Value:
    return _weighted_sum(out, columns(out, out.get(matrix)), out.lanes(out.get(vector)))


@TABLE.add("value", MatrixTimesMatrix=146)
def _matrix_product(out: Writer, type: Type, a: int, b: int) -> Value:
    left, right = columns(out, out.get(a)), columns(out, out.get(b))
    return out.gather(type, [_weighted_sum(out, left, out.lanes(each)) for each in right])


@TABLE.add("value", OuterProduct=147)
def _outer_product(out: Writer, type: Type, a: int, b: int) -> Value:
    return out.gather(type, [scale(out, out.get(a), each) for each in out.lanes(out.get(b))])


@TABLE.add("value", Transpose=84)
def _transpose(out: Writer, type: Type, id: int) -> Value:
    scalars = [out.lanes(each) for each in columns(out, out.get(id))]
    return from_scalars(out, type, list(zip(*scalars, strict=True)))
