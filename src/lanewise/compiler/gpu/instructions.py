"""Puts a GPU's own instructions in place of built-in functions."""

import re

from lanewise.compiler.frontends import text
from lanewise.compiler.library.definition import PREFIX
from lanewise.compiler.program import Program

_LOG2_E, _LOG2_10 = 1.4426950408889634, 3.321928094887362
_RELAXED = ("sin", "cos", "exp", "exp2", "exp10", "log", "log2", "sqrt", "rsqrt")
_UNARY_FLOAT = re.compile(rf"{re.escape(PREFIX)}(\w+)\.float|@_Z\d+(\w+)f").fullmatch

SHUFFLE_64 = """
define internal i64 @__lw_shuffle_64(i64 %x, i32 %lane) alwaysinline convergent {
  %halves = bitcast i64 %x to <2 x i32>
  %low = extractelement <2 x i32> %halves, i32 0
  %high = extractelement <2 x i32> %halves, i32 1
  %new.low = call i32 @__lw_shuffle_32(i32 %low, i32 %lane)
  %new.high = call i32 @__lw_shuffle_32(i32 %high, i32 %lane)
  %half = insertelement <2 x i32> poison, i32 %new.low, i32 0
  %both = insertelement <2 x i32> %half, i32 %new.high, i32 1
  %result = bitcast <2 x i32> %both to i64
  ret i64 %result
}
"""


def estimate(intrinsic: str, before: float = 1.0, after: float = 1.0) -> str:
    """The body of `after * intrinsic(before * x)`."""
    return (
        f"%in = fmul float %x, {_literal(before)}\n"
        f"  %out = call float @llvm.{intrinsic}(float %in)\n"
        f"  %result = fmul float %out, {_literal(after)}\n  ret float %result"
    )


def _literal(number: float) -> str:
    mantissa, _, exponent = number.hex().partition("p")
    return repr(round(float.fromhex(mantissa) * 2**23) * 2.0 ** (int(exponent) - 23))


def exponentials(exp2: str, log2: str) -> dict[str, str]:
    """Estimates in every base, from the intrinsics for base two."""
    return {
        "exp": estimate(exp2, before=_LOG2_E),
        "exp2": estimate(exp2),
        "exp10": estimate(exp2, before=_LOG2_10),
        "log": estimate(log2, after=1 / _LOG2_E),
        "log2": estimate(log2),
        "log10": estimate(log2, after=1 / _LOG2_10),
    }


def substitute(
    ir: str,
    program: Program,
    estimates: dict[str, str],
    accurate: dict[str, str],
    space_tests: tuple[str, str],
) -> str:
    """`estimates` serve `native_` functions and relaxed maths, and `accurate` bodies the rest.

    `space_tests` are the intrinsics that recognise local and private pointers.
    """
    bodies = {f"native_{name}": body for name, body in estimates.items()} | accurate
    if program.relaxed:
        bodies |= {p + name: estimates[name] for name in _RELAXED for p in ("", "__relaxed_")}
    tests = dict(zip(("@__lw_is_local", "@__lw_is_private"), space_tests, strict=True))
    own = text.functions(program.ir)
    for symbol, (header, body) in text.functions(ir).items():
        if test := tests.get(symbol):
            new = (
                f"i32 {symbol}(ptr %p) alwaysinline {{\n"
                f"  %inside = call i1 @llvm.{test}(ptr %p)\n"
                "  %result = zext i1 %inside to i32\n  ret i32 %result"
            )
        elif symbol == "@__lw_has_quick_subnormals" and not program.flush_denormals:
            new = f"i32 {symbol}() alwaysinline {{\n  ret i32 1"
        elif (
            (found := _UNARY_FLOAT(symbol))
            and (name := found[1] or found[2]) in bodies
            and symbol not in own
        ):
            new = f"float {symbol}(float %x) alwaysinline {{\n  {bodies[name]}"
        else:
            continue
        ir = ir.replace(header + body, f"internal {new}")
    return ir
