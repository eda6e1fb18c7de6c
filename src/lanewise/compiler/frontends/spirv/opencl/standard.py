"""The `OpenCL.std` instruction set: each instruction calls the built-in function of its name."""

from lanewise.compiler.frontends.spirv.core.conversions import rounding
from lanewise.compiler.frontends.spirv.core.values import INT, LONG, InvalidError, Type, Value
from lanewise.compiler.frontends.spirv.core.writer import Writer

_APPROXIMATE = "cos divide exp exp2 exp10 log log2 log10 powr recip rsqrt sin sqrt tan"
_REAL = f"""
    acos acosh acospi asin asinh asinpi atan atan2 atanh atanpi atan2pi cbrt ceil copysign cos cosh
    cospi erfc erf exp exp2 exp10 expm1 fabs fdim floor fma fmax fmin fmod fract frexp hypot ilogb
    ldexp lgamma lgamma_r log log2 log10 log1p logb mad maxmag minmag modf u_nan nextafter pow pown
    powr remainder remquo rint rootn round rsqrt sin sincos sinh sinpi sqrt tan tanh tanpi tgamma
    trunc {" ".join(f"{p}_{name}" for p in ("half", "native") for name in _APPROXIMATE.split())}
    clamp degrees max min mix radians step smoothstep sign cross distance length normalize
    fast_distance fast_length fast_normalize
"""
_OTHERS = """
    abs abs_diff add_sat u_add_sat hadd u_hadd rhadd u_rhadd clamp u_clamp clz ctz mad_hi u_mad_sat
    mad_sat max u_max min u_min mul_hi rotate sub_sat u_sub_sat u_upsample upsample popcount mad24
    u_mad24 mul24 u_mul24 vloadn vstoren vload_half vload_halfn vstore_half vstore_half_r
    vstore_halfn vstore_halfn_r vloada_halfn vstorea_halfn vstorea_halfn_r u_shuffle u_shuffle2
    printf prefetch bitselect select
"""
# By number. Integer operands are signed, unless the name starts with `u_`.
_NAMES = {
    **dict(enumerate(_REAL.split())),
    **dict(enumerate(_OTHERS.split(), 141)),
    **dict(enumerate(("u_abs", "u_abs_diff", "u_mul_hi", "u_mad_hi"), 201)),
}


def translate(out: Writer, type: Type, number: int, *operands: int) -> Value | None:
    if (name := _NAMES.get(number)) is None:
        raise InvalidError(f"OpenCL.std has no instruction {number}")
    if name == "prefetch":
        return None
    if name == "printf":
        return _print(out, [out.get(id) for id in operands])
    if name.startswith(("vload", "vstore")):
        return _access(out, type, name, operands)
    values = [out.get(id) for id in operands]
    signs = "u" if name.startswith("u_") else "su" if name == "upsample" else "s"
    name = name.removeprefix("u_")
    shapes = [
        out.translation.pointee(each.type) if each.type.kind == "pointer" else each.type
        for each in values
    ]
    if name.startswith("shuffle"):
        fits = len(shapes) == 2 + name.endswith("2") and shapes[0].ir == shapes[-2].ir
        fits = fits and all(shape.lanes for shape in shapes) and shapes[-1].kind == "int"
        fits = fits and all(each.type.kind != "pointer" for each in values)
    else:
        fits = len({shape.lanes for shape in shapes} - {0}) <= 1
    if not fits:
        raise InvalidError(f"the operands of {name} do not fit together")
    return out.call(name, type, *values, signs=signs)


def _access(out: Writer, type: Type, name: str, operands: tuple[int, ...]) -> Value:
    is_store, suffix = name.startswith("vstore"), ""
    literals = name.endswith("_r" if is_store else "n")
    if len(operands) != 2 + is_store + literals:
        raise InvalidError(f"{name} has the wrong number of operands")
    if name.endswith("_r"):
        name, suffix = name.removesuffix("_r"), rounding(operands[-1])
    data = [out.get(operands[0])] if is_store else []
    moved = (data[0].type if is_store else type).require("int", "float")
    offset, pointer = out.get(operands[is_store], LONG), out.get(operands[is_store + 1])
    stored = out.translation.pointee(pointer.type)
    if "half" in name:
        fits = stored.ir == "half" and moved.kind == "float" and moved.bits > 16
    else:
        fits = stored.ir == moved.element.ir
    if not fits:
        raise InvalidError(f"{name} cannot move {moved.ir} through a pointer to {stored.ir}")
    name = f"{name.removesuffix('n')}{moved.lanes or ''}{suffix}"
    return out.call(name, type, *data, offset, pointer)


def _print(out: Writer, values: list[Value]) -> Value:
    """In the form that `frontends.printf` lowers."""
    if not values or values[0].type.kind != "pointer":
        raise InvalidError("printf needs a format")
    for value in values:
        value.type.require("int", "float", "pointer")
    out.translation.declarations["@printf"] = "i32 @printf(ptr addrspace(2), ...)"
    listed = ", ".join(map(str, values))
    return out.emit(INT, f"call spir_func i32 (ptr addrspace(2), ...) @printf({listed})")
