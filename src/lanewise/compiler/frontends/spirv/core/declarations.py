"""Types, constants and variables."""

import operator
from collections.abc import Callable, Sequence

from lanewise.compiler.frontends.spirv.core import module as binary
from lanewise.compiler.frontends.spirv.core.module import Module, Table
from lanewise.compiler.frontends.spirv.core.translation import MOST_NESTING, Translation, Variable
from lanewise.compiler.frontends.spirv.core.values import (
    BOOL,
    VOID,
    InvalidError,
    Type,
    Value,
    constant,
    numeric,
    real_from_bits,
    zero,
)
from lanewise.compiler.frontends.spirv.core.writer import Writer
from lanewise.compiler.frontends.text import quote
from lanewise.compiler.ir.types import REALS, pointer_ir, signed
from lanewise.rounding import divide_up

TABLE = Table()
MOST_ELEMENTS = 1 << 31
MOST_TYPE_WEIGHT = 100_000
MOST_CONSTANT_TEXT = 64 << 20

_PACKED = 10
_BLANKS = ("undef", "zeroinitializer", "0")
_FUNCTION_STORAGE = 7
_CONSTANT_SPACE, _LOCAL_SPACE = 2, 3
_TYPE_INT, _TYPE_FLOAT, _SPEC_TRUE, _SPEC_FALSE, _SPEC_NUMBER = 21, 22, 48, 49, 50


@TABLE.add("type", TypeVoid=19)
def _void(translation: Translation, id: int) -> Type:
    return VOID


@TABLE.add("type", TypeBool=20)
def _bool(translation: Translation, id: int) -> Type:
    return BOOL


@TABLE.add("type", TypeInt=_TYPE_INT)
def _int(translation: Translation, id: int, bits: int, is_signed: int) -> Type:
    if not 2 <= bits <= 64:
        raise InvalidError(f"integers of {bits} bits are not supported")
    return numeric("int", bits)


@TABLE.add("type", TypeFloat=_TYPE_FLOAT)
def _float(translation: Translation, id: int, bits: int, *encoding: int) -> Type:
    if bits not in REALS or encoding:
        raise InvalidError("only IEEE numbers of 16, 32 and 64 bits are supported")
    return numeric("float", bits)


@TABLE.add("type", TypeVector=23)
def _vector(translation: Translation, id: int, element: int, lanes: int) -> Type:
    scalar = translation.type(element).require("bool", "int", "float")
    if scalar.lanes or not 2 <= lanes <= 64:
        raise InvalidError(f"there is no vector of {lanes} {scalar.ir}")
    return numeric(scalar.kind, scalar.bits, lanes)


def aggregate(kind: str, ir: str, members: Sequence[Type], length: int) -> Type:
    weight = 1 + sum(member.weight for member in members)
    depth = 1 + max((member.depth for member in members), default=0)
    if weight > MOST_TYPE_WEIGHT or depth > MOST_NESTING:
        raise InvalidError(f"it holds over {MOST_TYPE_WEIGHT} types or {MOST_NESTING} levels")
    return Type(kind, ir, members=tuple(members), length=length, weight=weight, depth=depth)


def _elements(type: Type) -> int:
    if type.kind == "array":
        return type.length * _elements(type.members[0])
    return max(sum(map(_elements, type.members)), 1)


@TABLE.add("type", TypeArray=28)
def _array(translation: Translation, id: int, element: int, length: int) -> Type:
    member, count = translation.sized(element), translation.initialisers.number(length)
    if count * _elements(member) > MOST_ELEMENTS:
        raise InvalidError(f"it has over {MOST_ELEMENTS} elements")
    return aggregate("array", f"[{count} x {member.ir}]", [member], count)


@TABLE.add("type", TypeStruct=30)
def _structure(translation: Translation, id: int, *fields: int) -> Type:
    members = [translation.sized(field) for field in fields]
    packed = translation.module.decoration(id, _PACKED) is not None
    body = f"{{ {', '.join(member.ir for member in members)} }}" if members else "{}"
    translation.structures.append(f"%s{id} = type " + (f"<{body}>" if packed else body))
    return aggregate("struct", f"%s{id}", members, len(members))._replace(packed=packed)


@TABLE.add("type", TypeOpaque=31)
def _opaque(translation: Translation, id: int, *name: int) -> Type:
    return _structure(translation, id)


@TABLE.add("type", TypePointer=32)
def _pointer(translation: Translation, id: int, storage: int, pointee: int) -> Type:
    if (space := translation.environment.spaces.get(storage)) is None:
        raise InvalidError(f"the storage class {storage} is not supported")
    return Type("pointer", pointer_ir(space), pointee=pointee, space=space)


@TABLE.add("type", TypeFunction=33)
def _function(translation: Translation, id: int, result: int, *parameters: int) -> Type:
    returned = VOID if translation.type(result) is VOID else translation.sized(result)
    return Type("function", "a function", members=(returned, *map(translation.sized, parameters)))


@TABLE.add("value", Undef=1)
def _undefined(out: Writer, type: Type) -> Value:
    return Value(type, "undef")


@TABLE.add("value", ConstantNull=46)
def _null(out: Writer, type: Type) -> Value:
    return zero(type)


def specialisation_types(module: Module) -> dict[int, tuple[int, bool]]:
    """Of each constant that a host may set, by its SpecId: the bytes, and whether it is real."""
    types = {}
    for id, decorations in module.decorations.items():
        numbers = [each[1] for each in decorations if each[0] == binary.SPEC_ID and len(each) > 1]
        if numbers and id in module.definitions:
            opcode, operands = module.at(module.definitions[id])
            if opcode in (_SPEC_TRUE, _SPEC_FALSE):
                types[numbers[0]] = 1, False
            elif opcode == _SPEC_NUMBER and operands[0] in module.definitions:
                opcode, operands = module.at(module.definitions[operands[0]])
                if opcode in (_TYPE_INT, _TYPE_FLOAT):
                    types[numbers[0]] = divide_up(operands[1], 8), opcode == _TYPE_FLOAT
    return types


def _specialised(out: Writer, default: int) -> int:
    number = out.decoration(binary.SPEC_ID, 1) if out.name.startswith("Spec") else None
    given = out.translation.constants.get(number[0]) if number else None
    return default if given is None else int.from_bytes(given, "little")


@TABLE.add("value", ConstantTrue=41, ConstantFalse=42)
@TABLE.add("value", SpecConstantTrue=_SPEC_TRUE, SpecConstantFalse=_SPEC_FALSE)
def _truth(out: Writer, type: Type) -> Value:
    return constant(BOOL, bool(_specialised(out, out.name.endswith("True"))))


@TABLE.add("value", Constant=43, SpecConstant=_SPEC_NUMBER)
def _number(out: Writer, type: Type, low: int, high: int = 0) -> Value:
    scalar = type.require("int", "float").element
    bits = _specialised(out, high << 32 | low) % (1 << scalar.bits)
    return constant(scalar, bits) if scalar.kind == "int" else real_from_bits(scalar, bits)


@TABLE.add("value", ConstantComposite=44, SpecConstantComposite=51)
def _composite(out: Writer, type: Type, *ids: int) -> Value:
    if len(ids) != type.size or not (ids or type.kind in ("array", "struct")):
        raise InvalidError(f"{type.ir} does not have {len(ids)} members")
    members = [out.get(id, type.member(index)) for index, id in enumerate(ids)]
    if all(member.text in _BLANKS for member in members):
        return zero(type)
    if any(member.text[0] == "%" for member in members):
        return out.gather(type, members)
    if sum(len(member.text) for member in members) > MOST_CONSTANT_TEXT:
        raise InvalidError(f"it takes over {MOST_CONSTANT_TEXT >> 20} MB to write out")
    numbers = [member.number for member in members if member.number is not None]
    if type.ir == f"[{len(numbers)} x i8]":
        return Value(type, "c" + quote(bytes(numbers)), parts=tuple(members))
    form = "<%s>" if type.lanes else "[%s]" if type.kind == "array" else "{ %s }"
    text = (f"<{form}>" if type.packed else form) % ", ".join(map(str, members))
    return Value(type, text, parts=tuple(members))


def _quotient(a: int, b: int) -> int:
    return abs(a) // (abs(b) or 1) * (-1 if (a < 0) != (b < 0) else 1)


# Lengths of arrays and initialisers need these worked out. A name with S takes signed operands.
_FOLDS: dict[str, Callable[..., int]] = {
    **dict.fromkeys(("SConvert", "UConvert"), operator.pos),
    **{"SNegate": operator.neg, "Not": operator.invert, "LogicalNot": operator.not_},
    **{"IAdd": operator.add, "ISub": operator.sub, "IMul": operator.mul},
    **dict.fromkeys(("UDiv", "SDiv"), _quotient),
    **dict.fromkeys(("UMod", "SMod"), lambda a, b: a % (b or 1)),
    "SRem": lambda a, b: a - _quotient(a, b) * b,
    "ShiftLeftLogical": lambda a, b: a << b % 64,
    **dict.fromkeys(("ShiftRightLogical", "ShiftRightArithmetic"), lambda a, b: a >> b % 64),
    **dict.fromkeys(("BitwiseOr", "LogicalOr"), operator.or_),
    **dict.fromkeys(("BitwiseAnd", "LogicalAnd"), operator.and_),
    **dict.fromkeys(("BitwiseXor", "LogicalNotEqual"), operator.xor),
    **{"IEqual": operator.eq, "LogicalEqual": operator.eq, "INotEqual": operator.ne},
    **dict.fromkeys(("ULessThan", "SLessThan"), operator.lt),
    **dict.fromkeys(("UGreaterThan", "SGreaterThan"), operator.gt),
    **dict.fromkeys(("ULessThanEqual", "SLessThanEqual"), operator.le),
    **dict.fromkeys(("UGreaterThanEqual", "SGreaterThanEqual"), operator.ge),
    "Select": lambda condition, a, b: a if condition else b,
}
_NOT_CONSTANT = ("Phi", "Function", "Variable", "Load", "Atomic", "Group", "Spec", "Ext")


@TABLE.add("value", SpecConstantOp=52)
def _operation(out: Writer, type: Type, opcode: int, *ids: int) -> Value | None:
    instruction = out.module.instructions.get(opcode)
    if not instruction or instruction.form != "value" or instruction.name.startswith(_NOT_CONSTANT):
        raise InvalidError(f"the opcode {opcode} cannot make a constant")
    instruction.check((0, 0, *ids))
    name = instruction.name
    if name in _FOLDS and (folded := _fold(out, name, type, [out.get(id) for id in ids])):
        return folded
    out.name = name
    value: Value | None = instruction.handler(out, type, *ids)
    return value


def _fold(out: Writer, name: str, type: Type, values: list[Value]) -> Value | None:
    if name == "Select" and values[0].number is not None:
        return values[1 if values[0].number else 2]
    if type.kind not in ("int", "bool") or any(each.type.lanes != type.lanes for each in values):
        return None
    if type.lanes:
        columns = zip(*map(out.lanes, values), strict=True)
        lanes = [_fold(out, name, type.element, list(column)) for column in columns]
        return out.gather(type, [lane for lane in lanes if lane]) if all(lanes) else None
    is_signed = (name[:2] != "Sh" and name[0] == "S") or name == "ShiftRightArithmetic"
    numbers = [
        signed(value.number, value.type.bits) if is_signed else value.number
        for value in values
        if value.number is not None
    ]
    return constant(type, _FOLDS[name](*numbers)) if len(numbers) == len(values) else None


@TABLE.add("value", Variable=binary.VARIABLE)
def _variable(out: Writer, type: Type, storage: int, initialiser: int = 0) -> Value:
    translation, id = out.translation, out.result
    stored = translation.pointee(type)
    alignment = f", align {stated}" if (stated := translation.alignment(id)) else ""
    built_in = out.decoration(binary.BUILT_IN, 1)
    if built_in or storage == _FUNCTION_STORAGE:
        # A built-in becomes a private copy, so that its address can be cast and indexed freely.
        with out.in_prologue():
            pointer = out.emit(type._replace(ir="ptr", space=0), f"alloca {stored.ir}{alignment}")
        if built_in:
            value = translation.environment.built_in(out, built_in[0], stored)
            out.emit(VOID, f"store {value}, {pointer}")
        elif initialiser:
            out.emit(VOID, f"store {out.get(initialiser, stored)}, {pointer}")
        return pointer
    if out.block or type.space not in (1, _CONSTANT_SPACE, _LOCAL_SPACE):
        raise InvalidError(f"no variable here can have the storage class {storage}")
    if id not in translation.symbols:
        symbol, linkage = translation.link(id)
        translation.symbols[id] = symbol
        fixed = type.space == _CONSTANT_SPACE or out.decoration(binary.CONSTANT) is not None
        kind = "constant" if fixed and type.space != _LOCAL_SPACE else "global"
        head = f"{symbol} = {linkage} addrspace({type.space}) {kind} {stored.ir}"
        default = "" if linkage == "external" else "zeroinitializer"
        if type.space == _LOCAL_SPACE:
            # DPC++ gives zeros to variables that it always writes before it reads them.
            given = translation.initialisers.get(initialiser).text if initialiser else "undef"
            if not default or given not in _BLANKS:
                raise InvalidError("local memory cannot be imported or initialised")
            default, initialiser = "undef", 0
        elif not default:
            initialiser = 0
        translation.variables.append(Variable(head, stored, initialiser, default, alignment, id))
    return Value(type, translation.symbols[id])
