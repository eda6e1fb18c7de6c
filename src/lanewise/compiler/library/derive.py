"""Derives overloads for vectors and named address spaces from a scalar, generic definition."""

import re
from collections.abc import Sequence

from lanewise.compiler.frontends.text import value_type
from lanewise.compiler.ir.types import vector_of
from lanewise.compiler.library.definition import INLINE, PREFIX, Definition, Writer
from lanewise.compiler.library.overloads import GENERIC, IR_TYPES, Type

_GENERIC = f"addrspace({GENERIC})"
_INTRINSICS = (
    "abs|[su](?:min|max|add.sat|sub.sat)|ctlz|cttz|ctpop|bitreverse|bswap|fsh[lr]"
    "|fabs|copysign|sqrt|fma|fmuladd|floor|ceil|trunc|rint|nearbyint|round|roundeven"
    "|(?:min|max)(?:num|imum|imumnum)|is.fpclass"
)
_ELEMENTWISE = re.compile(
    r"(?:v[-\w.]+:|  ret .*|  %[-\w.]+ = (?:f?add|f?sub|f?mul|[fsu]div|[su]rem|fneg|shl"
    r"|[al]shr|and|or|xor|[if]cmp|select|freeze|[sz]ext|trunc|fpext|fptrunc|fpto[su]i|[su]itofp"
    rf"|bitcast|call [^@]*@(?:llvm\.(?:{_INTRINSICS})[.(]|lw\.[^$]))[^\n]*)"
)
_TOKEN = re.compile(
    r"(?P<callee>@[-\w$.]+)|%[-\w.]+|^v.*:|range\([^)]*\) "
    r"|\b(?P<type>i\d+|half|float|double)\b|(?P<literal>-?\b\d[\w.+-]*|\btrue\b|\bfalse\b)"
)
_HAS_FLAG = ("@llvm.abs", "@llvm.ctlz", "@llvm.cttz", "@llvm.is.fpclass")  # It comes last.


def in_spaces(generic: Definition, key: str, types: Sequence[Type]) -> Definition:
    """`generic`, the function `key`, for the address spaces of `types`."""
    spaces = [type.space for type in types if type.space is not None]
    if len(spaces) == 1 and not re.search("addrspacecast|call ", generic.body):
        # Accesses keep their space, so that a target can treat local atomics as plain.
        space = f"addrspace({spaces[0]})"
        return generic._replace(
            parameters=tuple(
                parameter.replace(_GENERIC, space) for parameter in generic.parameters
            ),
            body=generic.body.replace(_GENERIC, space),
        )
    wanted = [value_type(parameter) for parameter in generic.parameters]
    code = Writer(
        ir if type.space is None else type.ir for ir, type in zip(wanted, types, strict=True)
    )
    arguments = [
        code.cast("addrspacecast", *pair) for pair in zip(code.arguments, wanted, strict=True)
    ]
    return code.finish(code.call(generic.result, key, *arguments))


def for_vectors(scalar: Definition, key: str, types: Sequence[Type]) -> Definition:
    """Apply `scalar`, the function `key`, to each lane. Scalars among `types` serve every lane."""
    lanes = max(type.lanes for type in types)
    elements = [value_type(parameter) for parameter in scalar.parameters]
    parameters = tuple(
        element if type.space is not None else vector_of(type.lanes, element)
        for element, type in zip(elements, types, strict=True)
    )
    code = Writer(parameters)
    if not _is_elementwise(scalar):
        results = []
        for lane in range(lanes):
            arguments = [
                _lane(code, *pair, lane) for pair in zip(code.arguments, types, strict=True)
            ]
            results.append(code.call(scalar.result, key, *arguments))
        return code.finish(code.gather(results))
    result = vector_of(lanes, scalar.result)
    if all(type.lanes for type in types):
        body = "\n".join(_retype(line, lanes) for line in scalar.body.split("\n"))
        return Definition(result, parameters, body)
    arguments = [
        argument if type.lanes else code.gather([argument] * lanes)
        for argument, type in zip(code.arguments, types, strict=True)
    ]
    return code.finish(code.call(result, f"{lanes}.{key}", *arguments))


def _lane(code: Writer, argument: str, type: Type, lane: int) -> str:
    if not type.lanes:
        return argument
    if type.space is not None:
        return code.offset(argument, IR_TYPES[type.element], f"i64 {lane}")
    return code.extract(argument, lane)


def _is_elementwise(scalar: Definition) -> bool:
    everything = f"{scalar.result} {scalar.parameters} {scalar.body}"
    return (
        scalar.attributes == INLINE
        and not re.search(r"[<{]|\bptr\b|\(\)", everything)
        and all(map(_ELEMENTWISE.fullmatch, scalar.body.split("\n")))
    )


def _retype(line: str, lanes: int) -> str:
    element = ""

    def widen(token: re.Match[str]) -> str:
        nonlocal element
        if token["type"]:
            element = token[0]
            return vector_of(lanes, element)
        if token["literal"]:
            return f"splat ({element} {token[0]})"
        if token[0].startswith(PREFIX):
            return f"{PREFIX}{lanes}.{token[0].removeprefix(PREFIX)}"
        if token["callee"]:
            return re.sub(r"\.[if]\d+", "", token[0])
        return "" if token[0].startswith("range") else token[0]

    end = line.rindex(",") if any(name in line for name in _HAS_FLAG) else len(line)
    return _TOKEN.sub(widen, line[:end]) + line[end:]
