"""Conversions of numbers and pointers."""

from lanewise.compiler.frontends.spirv.core.module import Table
from lanewise.compiler.frontends.spirv.core.values import LONG, InvalidError, Type, Value
from lanewise.compiler.frontends.spirv.core.writer import Writer, element_name

TABLE = Table()

_SATURATED, _ROUNDING_MODE = 28, 39
_ROUNDINGS = ("_rte", "_rtz", "_rtp", "_rtn")
# What each converts from and to: signed, unsigned or floating.
_FORMS = {
    **{"ConvertFToU": "fu", "ConvertFToS": "fs", "ConvertSToF": "sf", "ConvertUToF": "uf"},
    **{"UConvert": "uu", "SConvert": "ss", "FConvert": "ff"},
    **{"SatConvertSToU": "su", "SatConvertUToS": "us"},
}
_KINDS = {"s": "int", "u": "int", "f": "float"}


def rounding(mode: int) -> str:
    """The suffix of a built-in function that rounds so."""
    if mode >= len(_ROUNDINGS):
        raise InvalidError(f"there is no rounding mode {mode}")
    return _ROUNDINGS[mode]


@TABLE.add("value", ConvertFToU=109, ConvertFToS=110, ConvertSToF=111, ConvertUToF=112)
@TABLE.add("value", UConvert=113, SConvert=114, FConvert=115)
@TABLE.add("value", SatConvertSToU=118, SatConvertUToS=119)
def _convert(out: Writer, type: Type, id: int) -> Value:
    source, target = _FORMS[out.name][0], _FORMS[out.name][1]
    value = out.operand(id, _KINDS[source], lanes=type.require(_KINDS[target]).lanes)
    saturates = out.name.startswith("Sat") or out.decoration(_SATURATED) is not None
    if "f" not in (source, target) and not saturates:
        return out.resize(value, type, source == "s")
    if source != "f" and value.type.bits not in (8, 16, 32, 64):
        value = out.resize(value, value.type.like("int", 64), source == "s")
    mode = out.decoration(_ROUNDING_MODE, 1)
    name = f"convert_{element_name(type, target)}{type.lanes or ''}{'_sat' * saturates}"
    return out.call(name + (rounding(mode[0]) if mode else ""), type, value, signs=source)


@TABLE.add("value", ConvertPtrToU=117)
def _to_integer(out: Writer, type: Type, id: int) -> Value:
    return out.cast("ptrtoint", out.operand(id, "pointer"), type.require("int").element)


@TABLE.add("value", ConvertUToPtr=120)
def _to_pointer(out: Writer, type: Type, id: int) -> Value:
    return out.cast("inttoptr", out.operand(id, "int"), type.require("pointer"))


@TABLE.add("value", PtrCastToGeneric=121, GenericCastToPtr=122)
@TABLE.add("value", PtrCastToCrossWorkgroupINTEL=5934, CrossWorkgroupCastToPtrINTEL=5938)
def _change_space(out: Writer, type: Type, id: int) -> Value:
    return out.cast("addrspacecast", out.operand(id, "pointer"), type.require("pointer"))


@TABLE.add("value", Bitcast=124)
def _reinterpret(out: Writer, type: Type, id: int) -> Value:
    value = out.get(id)
    if value.type.kind == type.kind == "pointer":
        is_copied_built_in = not value.type.space and type.space == 1
        return value if is_copied_built_in else out.cast("addrspacecast", value, type)
    if value.type.kind == "pointer":
        value = out.cast("ptrtoint", value, LONG)
    plain = LONG if type.kind == "pointer" else type
    sizes = {
        each.require("int", "float", "bool").bits * (each.lanes or 1)
        for each in (value.type, plain)
    }
    if len(sizes) > 1:
        raise InvalidError(f"{value.type.ir} and {type.ir} differ in size")
    return out.cast("inttoptr", out.cast("bitcast", value, plain), type)
