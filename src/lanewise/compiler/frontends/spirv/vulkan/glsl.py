"""The `GLSL.std.450` instruction set."""

from collections.abc import Sequence

from lanewise.compiler.frontends.spirv.core.module import Table
from lanewise.compiler.frontends.spirv.core.values import (
    INT,
    InvalidError,
    Type,
    Value,
    constant,
    numeric,
    real,
    zero,
)
from lanewise.compiler.frontends.spirv.vulkan import memory
from lanewise.compiler.frontends.spirv.vulkan.maths import (
    add,
    columns,
    dot,
    from_scalars,
    multiply,
    negate,
    scale,
    subtract,
)
from lanewise.compiler.frontends.spirv.vulkan.writer import ShaderWriter

_TABLE = Table()  # Its handlers take values, not ids.

# Built-in functions whose operands all have the result's type. `u_` marks unsigned integers.
_BUILT_IN = {
    **{1: "rint", 2: "rint", 3: "trunc", 4: "fabs", 5: "abs", 6: "sign", 8: "floor", 9: "ceil"},
    **{11: "radians", 12: "degrees", 13: "sin", 14: "cos", 15: "tan", 16: "asin", 17: "acos"},
    **{18: "atan", 19: "sinh", 20: "cosh", 21: "tanh", 22: "asinh", 23: "acosh", 24: "atanh"},
    **{25: "atan2", 26: "pow", 27: "exp", 28: "log", 29: "exp2", 30: "log2", 31: "sqrt"},
    **{32: "rsqrt", 37: "min", 38: "u_min", 39: "min", 40: "max", 41: "u_max", 42: "max"},
    **{44: "u_clamp", 45: "clamp", 48: "step", 49: "smoothstep", 68: "cross", 79: "fmin"},
    **{80: "fmax", 81: "clamp"},
}


def translate(out: ShaderWriter, type: Type, number: int, *ids: int) -> Value:
    if name := _BUILT_IN.get(number):
        values = [out.get(id, type.require("int", "float")) for id in ids]
        return out.call(name.removeprefix("u_"), type, *values, signs="su"[name[:2] == "u_"])
    if not (instruction := _TABLE.get(number)):
        raise InvalidError(f"GLSL.std.450 has no instruction {number} for compute shaders")
    instruction.check((0, 0, *ids))
    out.name = instruction.name
    value: Value = instruction.handler(out, type, *map(out.get, ids))
    return value


def _apply(out: ShaderWriter, name: str, first: Value, *rest: Value, signs: str = "s") -> Value:
    if any(each.type.ir != first.type.ir for each in rest):
        raise InvalidError("its operands differ in type")
    return out.call(name, first.type.require("int", "float"), first, *rest, signs=signs)


@_TABLE.add("value", SSign=7)
def _sign(out: ShaderWriter, type: Type, x: Value) -> Value:
    return _apply(out, "clamp", x, constant(x.type.require("int"), -1), constant(x.type, 1))


@_TABLE.add("value", Fract=10)
def _fraction(out: ShaderWriter, type: Type, x: Value) -> Value:
    return out.binary("fsub", x, _apply(out, "floor", x))


@_TABLE.add("value", FClamp=43)
def _clamp(out: ShaderWriter, type: Type, x: Value, low: Value, high: Value) -> Value:
    return _apply(out, "min", _apply(out, "max", x, low), high)


@_TABLE.add("value", FMix=46)
def _mix(out: ShaderWriter, type: Type, x: Value, y: Value, share: Value) -> Value:
    rest = subtract(out, real(share.type, 1), share)
    return add(out, multiply(out, x, rest), multiply(out, y, share))


@_TABLE.add("value", Fma=50)
def _multiply_add(out: ShaderWriter, type: Type, a: Value, b: Value, c: Value) -> Value:
    product = multiply(out, a, b)
    if not product.note and a.type.bits > 16:  # `precise` makes it one operation.
        return _apply(out, "fma", a, b, c)
    return add(out, c._replace(note=None), product)


def _pair(out: ShaderWriter, type: Type, first: Value, second: Value, *to: Value) -> Value:
    """Both in a structure, or the first with the second stored through a pointer."""
    if len(to) != (not out.name.endswith("Struct")):
        raise InvalidError("it has the wrong number of operands")
    wanted = memory.place_of(out, to[0]).layout.type if to else type.member(1)
    if second.type.kind == wanted.kind == "int" and second.type.lanes == wanted.lanes:
        second = out.resize(second, wanted, signed=True)
    if not to:
        return out.gather(type, [first, second])
    memory.store(out, to[0], second)
    return first


@_TABLE.add("value", Modf=35, ModfStruct=36)
def _split(out: ShaderWriter, type: Type, x: Value, *to: Value) -> Value:
    whole = _apply(out, "trunc", x)
    rest = out.select(out.compare("oeq", x, whole), zero(x.type), out.binary("fsub", x, whole))
    return _pair(out, type, _apply(out, "copysign", rest, x), whole, *to)


@_TABLE.add("value", Frexp=51, FrexpStruct=52)
def _take_exponent(out: ShaderWriter, type: Type, x: Value, *to: Value) -> Value:
    whole = x.type.require("float").like("int", 32)
    above = out.binary("add", out.call("ilogb", whole, x), constant(whole, 1))
    exponent = out.select(out.compare("oeq", x), zero(whole), above)
    significand = out.call("ldexp", x.type, x, out.binary("sub", zero(whole), exponent), signs="s")
    return _pair(out, type, significand, exponent, *to)


@_TABLE.add("value", Ldexp=53)
def _give_exponent(out: ShaderWriter, type: Type, x: Value, exponent: Value) -> Value:
    if exponent.type.require("int").lanes != x.type.require("float").lanes:
        raise InvalidError("its operands differ in size")
    whole = out.resize(exponent, exponent.type.like("int", 32), signed=True)
    return out.call("ldexp", x.type, x, whole, signs="s")


def _packing(name: str) -> tuple[Type, Type, int, bool]:
    """For a name such as PackSnorm4x8: the real and whole vectors, the unit, and if signed."""
    lanes, bits = (4, 8) if name.endswith("4x8") else (2, 16)
    is_signed = "Snorm" in name
    unit = 2 ** (bits - is_signed) - 1
    return numeric("float", 32, lanes), numeric("int", bits, lanes), unit, is_signed


def _typed(value: Value, type: Type) -> Value:
    if value.type.ir != type.ir:
        raise InvalidError(f"it needs {type.ir}, not {value.type.ir}")
    return value


@_TABLE.add("value", PackSnorm4x8=54, PackUnorm4x8=55, PackSnorm2x16=56, PackUnorm2x16=57)
def _pack(out: ShaderWriter, type: Type, vector: Value) -> Value:
    reals, wholes, unit, is_signed = _packing(out.name)
    inside = _apply(out, "clamp", _typed(vector, reals), real(reals, -is_signed), real(reals, 1))
    levels = _apply(out, "rint", out.binary("fmul", inside, real(reals, unit)))
    narrow = out.resize(out.cast("fptosi", levels, reals.like("int")), wholes)
    return out.cast("bitcast", narrow, INT)


@_TABLE.add("value", UnpackSnorm2x16=60, UnpackUnorm2x16=61, UnpackSnorm4x8=63, UnpackUnorm4x8=64)
def _unpack(out: ShaderWriter, type: Type, word: Value) -> Value:
    reals, wholes, unit, is_signed = _packing(out.name)
    wide = out.resize(out.cast("bitcast", _typed(word, INT), wholes), reals.like("int"), is_signed)
    shares = out.binary("fdiv", out.cast("sitofp", wide, reals), real(reals, unit))
    return _apply(out, "max", shares, real(reals, -1)) if is_signed else shares


@_TABLE.add("value", PackHalf2x16=58)
def _pack_halves(out: ShaderWriter, type: Type, vector: Value) -> Value:
    halves = out.cast("fptrunc", _typed(vector, numeric("float", 32, 2)), numeric("float", 16, 2))
    return out.cast("bitcast", halves, INT)


@_TABLE.add("value", UnpackHalf2x16=62)
def _unpack_halves(out: ShaderWriter, type: Type, word: Value) -> Value:
    halves = out.cast("bitcast", _typed(word, INT), numeric("float", 16, 2))
    return out.cast("fpext", halves, numeric("float", 32, 2))


@_TABLE.add("value", PackDouble2x32=59, UnpackDouble2x32=65)
def _double_words(out: ShaderWriter, type: Type, value: Value) -> Value:
    words, double = numeric("int", 32, 2), numeric("float", 64)
    source, target = (words, double) if out.name.startswith("Pack") else (double, words)
    return out.cast("bitcast", _typed(value, source), target)


@_TABLE.add("value", Length=66)
def _length(out: ShaderWriter, type: Type, x: Value) -> Value:
    return _apply(out, "sqrt", dot(out, x, x)) if x.type.lanes else _apply(out, "fabs", x)


@_TABLE.add("value", Distance=67)
def _distance(out: ShaderWriter, type: Type, p: Value, q: Value) -> Value:
    return _length(out, type, subtract(out, p, q))


@_TABLE.add("value", Normalize=69)
def _normalise(out: ShaderWriter, type: Type, x: Value) -> Value:
    return scale(out, x, _apply(out, "rsqrt", dot(out, x, x)))


@_TABLE.add("value", FaceForward=70)
def _face(out: ShaderWriter, type: Type, normal: Value, incident: Value, other: Value) -> Value:
    return out.select(out.compare("olt", dot(out, other, incident)), normal, negate(out, normal))


@_TABLE.add("value", Reflect=71)
def _reflect(out: ShaderWriter, type: Type, incident: Value, normal: Value) -> Value:
    cosine = dot(out, normal, incident)
    return subtract(out, incident, scale(out, normal, out.binary("fadd", cosine, cosine)))


@_TABLE.add("value", Refract=72)
def _refract(out: ShaderWriter, type: Type, incident: Value, normal: Value, ratio: Value) -> Value:
    cosine = dot(out, normal, incident)
    scalar, one = cosine.type, real(cosine.type, 1)
    if ratio.type.require("float").lanes:
        raise InvalidError("its ratio must be a scalar")
    ratio = out.cast("fpext" if ratio.type.bits < scalar.bits else "fptrunc", ratio, scalar)
    sine_squared = subtract(out, one, multiply(out, cosine, cosine))
    k = subtract(out, one, multiply(out, multiply(out, ratio, ratio), sine_squared))
    bend = add(out, multiply(out, ratio, cosine), _apply(out, "sqrt", k))
    bent = subtract(out, scale(out, incident, ratio), scale(out, normal, bend))
    return out.select(out.compare("olt", k), zero(bent.type), bent)


@_TABLE.add("value", FindILsb=73, FindSMsb=74, FindUMsb=75)
def _find_bit(out: ShaderWriter, type: Type, x: Value) -> Value:
    last = constant(x.type.require("int"), x.type.bits - 1)
    if out.name == "FindILsb":
        place = out.select(out.compare("eq", x), constant(x.type, -1), _apply(out, "ctz", x))
    else:
        if out.name == "FindSMsb":  # The highest bit that differs from the sign.
            x = out.binary("xor", x, out.binary("ashr", x, last))
        place = out.binary("sub", last, _apply(out, "clz", x))
    return out.resize(place, x.type.like("int", type.require("int").bits), signed=True)


Square = Sequence[Sequence[Value]]


def _square(out: ShaderWriter, matrix: Value) -> Square:
    scalars = [out.lanes(column) for column in columns(out, matrix)]
    if len(scalars) != len(scalars[0]):
        raise InvalidError("the matrix is not square")
    return scalars


def _cofactor(out: ShaderWriter, square: Square, column: int, row: int) -> Value:
    rest = [[*each[:row], *each[row + 1 :]] for each in (*square[:column], *square[column + 1 :])]
    minor = _expand(out, rest)
    return negate(out, minor) if (column + row) % 2 else minor


def _expand(out: ShaderWriter, square: Square) -> Value:
    """The determinant. LLVM merges the minors that recur."""
    if len(square) == 1:
        return square[0][0]
    total = multiply(out, square[0][0], _cofactor(out, square, 0, 0))
    for row in range(1, len(square)):
        total = add(out, total, multiply(out, square[0][row], _cofactor(out, square, 0, row)))
    return total


@_TABLE.add("value", Determinant=33)
def _determinant(out: ShaderWriter, type: Type, matrix: Value) -> Value:
    return _expand(out, _square(out, matrix))


@_TABLE.add("value", MatrixInverse=34)
def _invert(out: ShaderWriter, type: Type, matrix: Value) -> Value:
    square = _square(out, matrix)
    determinant, order = _expand(out, square), range(len(square))
    factor = out.binary("fdiv", real(determinant.type, 1), determinant)
    scalars = [[multiply(out, _cofactor(out, square, r, c), factor) for r in order] for c in order]
    return from_scalars(out, type, scalars)
