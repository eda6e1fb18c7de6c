"""Guards integer division, before any optimiser can assume that it never traps."""

import re

from lanewise.compiler.ir.types import split_list, vector_of, vector_shape

_DIVISION = re.compile(r"\n  %([-\w$.]+) = ([su](?:div|rem)) (?:exact )?(i\d+|<\d+ x i\d+>) (.*)")


def guard_divisions(ir: str) -> str:
    """Make x / 0 and the least integer / -1 yield some value."""
    return _DIVISION.sub(_guard, ir)


def _guard(match: re.Match[str]) -> str:
    result, operation, type, operands = match.groups()
    dividend, divisor, *metadata = split_list(operands)
    lanes, element = vector_shape(type)
    literal = divisor.removeprefix(f"splat ({element} ").removesuffix(")")
    if literal.lstrip("-").isdigit() and literal not in ("0", "-1"):
        return match[0]

    def constant(value: int) -> str:
        return f"splat ({element} {value})" if lanes else str(value)

    # The new divisor depends on the old one alone, so it is uniform or constant if that one is.
    name, flags = f"%guard.{result}", vector_of(lanes, "i1")
    if operation[0] == "u":
        lines = [f"{name}.bad = icmp eq {type} {divisor}, {constant(0)}"]
    else:
        lines = [
            f"{name}.next = add {type} {divisor}, {constant(1)}",
            f"{name}.bad = icmp ult {type} {name}.next, {constant(2)}",
        ]
    lines.append(f"{name} = select {flags} {name}.bad, {type} {constant(1)}, {type} {divisor}")
    if operation == "sdiv":
        lines += [
            f"{name}.quotient = sdiv {type} {dividend}, {name}",
            f"{name}.negated = sub {type} {constant(0)}, {dividend}",
            f"%{result} = select {flags} {name}.bad, {type} {name}.negated, {type} {name}.quotient",
        ]
    else:
        lines.append(f"%{result} = {operation} {type} {dividend}, {name}")
    location = "".join(", " + item for item in metadata)
    return "".join(f"\n  {line}{location}" for line in lines)
