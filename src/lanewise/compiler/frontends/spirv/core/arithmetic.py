"""Arithmetic, bits, logic and comparisons."""

from functools import reduce

from lanewise.compiler.frontends.spirv.core.module import Table
from lanewise.compiler.frontends.spirv.core.values import (
    INT,
    InvalidError,
    Type,
    Value,
    constant,
    numeric,
    zero,
)
from lanewise.compiler.frontends.spirv.core.writer import Writer

TABLE = Table()

_WRAPPING = {4469: " nsw", 4470: " nuw"}  # By decoration.
_OPERATIONS = {
    **{"IAdd": "add", "ISub": "sub", "IMul": "mul", "FAdd": "fadd", "FSub": "fsub"},
    **{"FMul": "fmul", "FDiv": "fdiv", "UDiv": "udiv", "SDiv": "sdiv", "UMod": "urem"},
    **{"SRem": "srem", "BitwiseOr": "or", "BitwiseXor": "xor", "BitwiseAnd": "and"},
    **{"LogicalOr": "or", "LogicalAnd": "and", "LogicalNotEqual": "xor"},
    **{"ShiftRightLogical": "lshr", "ShiftRightArithmetic": "ashr", "ShiftLeftLogical": "shl"},
}
_RELATIONS = {
    **{"Equal": "eq", "NotEqual": "ne", "GreaterThan": "gt", "GreaterThanEqual": "ge"},
    **{"LessThan": "lt", "LessThanEqual": "le"},
}
_PREDICATES = {
    **{
        prefix + relation: letter + predicate
        for prefix, letter in {"I": "", "U": "u", "S": "s", "FOrd": "o", "FUnord": "u"}.items()
        for relation, predicate in _RELATIONS.items()
    },
    **{"LogicalEqual": "eq", "LessOrGreater": "one", "Ordered": "ord", "Unordered": "uno"},
}


def _wrapping(out: Writer) -> str:
    return "".join(flag for kind, flag in _WRAPPING.items() if out.decoration(kind) is not None)


@TABLE.add("value", IAdd=128, ISub=130, IMul=132)
def _wraps(out: Writer, type: Type, a: int, b: int) -> Value:
    operation = _OPERATIONS[out.name] + _wrapping(out)
    return out.binary(operation, out.get(a, type.require("int")), out.get(b, type))


@TABLE.add("value", UDiv=134, SDiv=135, UMod=137, SRem=138, BitwiseOr=197, BitwiseXor=198)
@TABLE.add("value", BitwiseAnd=199, LogicalNotEqual=165, LogicalOr=166, LogicalAnd=167)
def _whole(out: Writer, type: Type, a: int, b: int) -> Value:
    type.require("int", "bool")
    return out.binary(_OPERATIONS[out.name], out.get(a, type), out.get(b, type))


@TABLE.add("value", FAdd=129, FSub=131, FMul=133, FDiv=136)
def _real(out: Writer, type: Type, a: int, b: int) -> Value:
    operation = _OPERATIONS[out.name] + out.fast_math()
    return out.binary(operation, out.get(a, type.require("float")), out.get(b, type))


@TABLE.add("value", ShiftRightLogical=194, ShiftRightArithmetic=195, ShiftLeftLogical=196)
def _shift(out: Writer, type: Type, base: int, count: int) -> Value:
    operation = _OPERATIONS[out.name]
    distance = out.resize(out.operand(count, "int", lanes=type.lanes), type.require("int"))
    if distance.number is None or distance.number >= type.bits:
        # Too long a shift yields some number here, but poison in LLVM.
        distance = out.binary("urem", distance, constant(type, type.bits))
    flags = _wrapping(out) if operation == "shl" else ""
    return out.binary(operation + flags, out.get(base, type), distance)


@TABLE.add("value", SNegate=126)
def _negate(out: Writer, type: Type, id: int) -> Value:
    return out.binary("sub", zero(type.require("int")), out.get(id, type))


@TABLE.add("value", FNegate=127)
def _negate_real(out: Writer, type: Type, id: int) -> Value:
    return out.emit(type.require("float"), f"fneg{out.fast_math()} {out.get(id, type)}")


@TABLE.add("value", Not=200, LogicalNot=168)
def _invert(out: Writer, type: Type, id: int) -> Value:
    return out.binary("xor", out.get(id, type.require("int", "bool")), constant(type, -1))


@TABLE.add("value", FRem=140)
def _remainder(out: Writer, type: Type, a: int, b: int) -> Value:
    return out.call("fmod", type, out.get(a, type), out.get(b, type))


@TABLE.add("value", SMod=139, FMod=141)
def _modulo(out: Writer, type: Type, a: int, b: int) -> Value:
    """The remainder that has the divisor's sign."""
    divisor, is_real = out.get(b, type), out.name == "FMod"
    if is_real:
        rest = _remainder(out, type, a, b)
    else:
        rest = out.binary("srem", out.get(a, type.require("int")), divisor)
    less, differs, add = ("olt", "one", "fadd") if is_real else ("slt", "ne", "add")
    opposed = out.binary("xor", out.compare(less, rest), out.compare(less, divisor))
    wrong = out.binary("and", opposed, out.compare(differs, rest))
    rest = out.select(wrong, out.binary(add, rest, divisor), rest)
    return out.call("copysign", type, rest, divisor) if is_real else rest


@TABLE.add("value", VectorTimesScalar=142)
def _scale(out: Writer, type: Type, vector: int, scalar: int) -> Value:
    factor = out.splat(out.get(scalar), type.require("float"))
    return out.binary("fmul" + out.fast_math(), out.get(vector, type), factor)


def _fold(out: Writer, operation: str, vector: Value) -> Value:
    return reduce(lambda total, lane: out.binary(operation, total, lane), out.lanes(vector))


@TABLE.add("value", Dot=148)
def _dot(out: Writer, type: Type, a: int, b: int) -> Value:
    left = out.get(a)
    right = out.get(b, left.type.require("float"))
    if left.type.lanes <= 4:
        return out.call("dot", type, left, right)
    return _fold(out, "fadd", out.binary("fmul", left, right))


@TABLE.add("value", SDot=4450, UDot=4451, SUDot=4452)
@TABLE.add("value", SDotAccSat=4453, UDotAccSat=4454, SUDotAccSat=4455)
def _integer_dot(out: Writer, type: Type, a: int, b: int, *rest: int) -> Value:
    four = numeric("int", 8, 4)
    pair = [out.get(a), out.get(b)]
    pair = [out.cast("bitcast", each, four) if each.type.ir == "i32" else each for each in pair]
    signs = {"SD": "ss", "UD": "uu", "SU": "su"}[out.name[:2]]
    if pair[0].type.require("int").ir != pair[1].type.ir:
        raise InvalidError("its vectors differ in type")
    wide = pair[0].type.like("int", type.require("int").bits)
    left, right = (out.resize(v, wide, sign == "s") for v, sign in zip(pair, signs, strict=True))
    total = _fold(out, "add", out.binary("mul", left, right))
    if not out.name.endswith("Sat"):
        return total
    if not rest:
        raise InvalidError("it has too few words")
    return out.call("add_sat", type, total, out.get(rest[0], total.type), signs=signs[0])


@TABLE.add("value", IAddCarry=149, ISubBorrow=150, UMulExtended=151, SMulExtended=152)
def _extended(out: Writer, type: Type, a: int, b: int) -> Value:
    half = type.member(0).require("int")
    left, right = out.get(a, half), out.get(b, half)
    low = out.binary(out.name[1:4].lower(), left, right)
    if out.name.endswith("Extended"):
        high = out.call("mul_hi", half, left, right, signs=out.name[0].lower())
    else:
        pair = (low, left) if out.name == "IAddCarry" else (left, right)
        high = out.resize(out.compare("ult", *pair), half)
    return out.gather(type, [low, high])


@TABLE.add("value", Any=154, All=155)
def _any_or_all(out: Writer, type: Type, id: int) -> Value:
    vector = out.get(id)
    vector.type.require("bool")
    return _fold(out, "or" if out.name == "Any" else "and", vector)


@TABLE.add("value", IsNan=156, IsInf=157, IsFinite=158, IsNormal=159, SignBitSet=160)
def _classify(out: Writer, type: Type, id: int) -> Value:
    value = out.operand(id, "float", lanes=type.lanes)
    answer = value.type.like("int") if type.lanes else INT
    return out.compare("ne", out.call(out.name.lower().removesuffix("set"), answer, value))


@TABLE.add("value", IEqual=170, INotEqual=171, UGreaterThan=172, SGreaterThan=173, ULessThan=176)
@TABLE.add("value", UGreaterThanEqual=174, SGreaterThanEqual=175, SLessThan=177)
@TABLE.add("value", ULessThanEqual=178, SLessThanEqual=179, LogicalEqual=164)
def _compare(out: Writer, type: Type, a: int, b: int) -> Value:
    left = out.operand(a, "int", "bool", "pointer", lanes=type.lanes)
    return out.compare(_PREDICATES[out.name], left, out.get(b, left.type))


@TABLE.add("value", FOrdEqual=180, FUnordEqual=181, FOrdNotEqual=182, FUnordNotEqual=183)
@TABLE.add("value", FOrdLessThan=184, FUnordLessThan=185, FOrdGreaterThan=186)
@TABLE.add("value", FUnordGreaterThan=187, FOrdLessThanEqual=188, FUnordLessThanEqual=189)
@TABLE.add("value", FOrdGreaterThanEqual=190, FUnordGreaterThanEqual=191)
@TABLE.add("value", LessOrGreater=161, Ordered=162, Unordered=163)
def _compare_reals(out: Writer, type: Type, a: int, b: int) -> Value:
    left = out.operand(a, "float", lanes=type.lanes)
    return out.compare(_PREDICATES[out.name], left, out.get(b, left.type))


@TABLE.add("value", Select=169)
def _select(out: Writer, type: Type, condition: int, a: int, b: int) -> Value:
    chooser = out.operand(condition, "bool", lanes=out.get(condition).type.lanes and type.lanes)
    return out.select(chooser, out.get(a, type), out.get(b, type))


def _field(out: Writer, *ids: int) -> list[Value]:
    return [out.resize(out.operand(id, "int"), INT) for id in ids]


@TABLE.add("value", BitFieldInsert=201)
def _insert_bits(out: Writer, type: Type, base: int, bits: int, offset: int, count: int) -> Value:
    values = out.get(base, type), out.get(bits, type)
    return out.call("bitfield_insert", type, *values, *_field(out, offset, count))


@TABLE.add("value", BitFieldSExtract=202, BitFieldUExtract=203)
def _extract_bits(out: Writer, type: Type, base: int, offset: int, count: int) -> Value:
    name = "bitfield_extract_" + ("signed" if out.name == "BitFieldSExtract" else "unsigned")
    return out.call(name, type, out.get(base, type), *_field(out, offset, count))


@TABLE.add("value", BitReverse=204, BitCount=205)
def _bits(out: Writer, type: Type, id: int) -> Value:
    value = out.operand(id, "int", lanes=type.lanes)
    name = "popcount" if out.name == "BitCount" else "bit_reverse"
    return out.resize(out.call(name, value.type, value), type.require("int"))
