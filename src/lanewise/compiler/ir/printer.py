"""Writes our IR as LLVM's text."""

from collections.abc import Callable, Sequence

from lanewise.compiler.ir.core import BINARY_OPS, CASTS, Block, Function, Value

# Intrinsics whose last argument stays a scalar when the others become vectors.
LAST_IS_IMMEDIATE = frozenset(("@llvm.abs", "@llvm.ctlz", "@llvm.cttz", "@llvm.is.fpclass"))


def spell(value: Value, args: Sequence[str], flags: str, retype: Callable[[str], str] = str) -> str:
    """An instruction other than a phi or terminator, given the spellings of its arguments."""
    op, type_ = value.op, retype(value.type)
    if op in BINARY_OPS:
        return f"{op} {flags}{type_} {args[0]}, {args[1]}"
    typed = [f"{retype(arg.type)} {text}" for arg, text in zip(value.args, args, strict=True)]
    if op in CASTS:
        return f"{op} {flags}{typed[0]} to {type_}"
    if op in ("icmp", "fcmp"):
        return f"{op} {flags}{value.detail} {typed[0]}, {args[1]}"
    if op == "gep":
        return f"getelementptr {flags}{scaled_bytes(value.number)}, {typed[0]}, {typed[1]}"
    if op == "call":
        if value.detail in LAST_IS_IMMEDIATE:
            typed[-1] = f"{value.args[-1].type} {value.args[-1].detail}"
        return f"call {flags}{type_} {value.detail}({', '.join(typed)})"
    if op in ("load", "store"):
        operands = f"{type_}, {typed[0]}" if op == "load" else f"{typed[1]}, {typed[0]}"
        atomic = "atomic " if value.detail else ""
        return f"{op} {atomic}{flags}{operands}{value.detail}, align {value.number}"
    if op in ("atomicrmw", "cmpxchg"):
        return f"{op} {value.flags} {', '.join(typed)}{value.detail}, align {value.number}"
    if op == "alloca":
        return f"alloca [{value.number} x i8], align {value.detail}"
    if op == "fence":
        return f"fence {value.detail}"
    return f"{op} {flags}{', '.join([*typed, value.detail] if value.detail else typed)}"


def scaled_bytes(size: int) -> str:
    """A type of that size."""
    return f"i{8 * size}" if size in (1, 2, 4, 8) else f"[{size} x i8]"


def spell_terminator(value: Value, args: Sequence[str], labels: Sequence[str]) -> str:
    if value.op == "ret":
        return "ret void"
    if not args:
        return f"br label {labels[0]}"
    if value.op == "br":
        return f"br i1 {args[0]}, label {labels[0]}, label {labels[1]}"
    default, *cases = (
        f"{value.args[0].type} {arg}, label {label}"
        for arg, label in zip(args, labels, strict=True)
    )
    return f"switch {default} [ {' '.join(cases)} ]"


def print_function(function: Function, name: str = "kernel") -> str:
    """Masks and source lines, which LLVM has no spelling for, go in comments."""
    labels: dict[Block, str] = {block: f"%b{i}" for i, block in enumerate(function.blocks)}
    results = (value for value in function.values() if value.type != "void")
    names = {value: f"%v{i}" for i, value in enumerate(results)}
    inputs = {
        arg.detail: arg.type for v in function.values() for arg in v.args if arg.op == "input"
    }
    parameters = ", ".join(f"{type_} {text}" for text, type_ in sorted(inputs.items()))
    lines = [f"define void @{name}({parameters}) {{"]
    for block in function.blocks:
        lines.append(f"{labels[block][1:]}:")
        for value in block.body:
            args = [names.get(arg, arg.detail) for arg in value.args]
            targets = [labels[target] for target in value.blocks]
            if value.op == "phi":
                edges = [
                    f"[ {arg}, {labels[source]} ]"
                    for arg, source in zip(args, value.blocks, strict=True)
                    for _ in range(source.successors.count(block))
                ]
                text = f"phi {value.type} {', '.join(edges)}"
            elif value is block.terminator:
                text = spell_terminator(value, args, targets)
            else:
                text = spell(value, args, value.flags)
            notes = [f"if {names.get(value.mask, value.mask.detail)}"] if value.mask else []
            notes += [f"line {value.line}"] if value.line else []
            text += f"  ; {', '.join(notes)}" if notes else ""
            lines.append(f"  {names[value]} = {text}" if value in names else f"  {text}")
    return "\n".join([*lines, "}\n"])
