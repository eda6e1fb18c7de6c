"""Lowers `printf` to calls of the library, which store a record that `compiler.printing` reads."""

import re

from lanewise.compiler import printing
from lanewise.compiler.frontends import text
from lanewise.compiler.ir.types import FLOAT_BITS, bit_width, vector_shape
from lanewise.compiler.program import CompileError

_CALL = re.compile(
    r"\n  %([-\w$.]+) = call spir_func i32 \(ptr addrspace\(2\), \.\.\.\) (@printf\(.*)"
)
_CURSOR, _GENERIC = "ptr addrspace(1)", "ptr addrspace(4)"
_DECLARATIONS = f"""
declare spir_func i64 @__printf_measure({_GENERIC})
declare spir_func {_CURSOR} @__printf_begin(i64)
declare spir_func {_CURSOR} @__printf_text({_CURSOR}, {_GENERIC})
declare spir_func {_CURSOR} @__printf_number({_CURSOR}, i64, i64)
declare spir_func i32 @__printf_end({_CURSOR})"""


def lower_printf(ir: str) -> str:
    variables = text.variables(ir)
    ir = _CALL.sub(lambda call: _lower(call[1], call[2], variables), ir)
    return re.sub(r"\ndeclare [^@\n]*@printf\(.*", _DECLARATIONS, ir)


def _lower(result: str, call: str, variables: dict[str, str]) -> str:
    lines: list[str] = []

    def emit(instruction: str) -> str:
        name = f"%print.{result}.{len(lines)}"
        lines.append(f"{name} = {instruction}")
        return name

    arguments = text.parameters(call, "@printf")
    strings = _string_positions(arguments, variables)
    size, stores = "0", []
    for position, argument in enumerate(arguments):
        type = text.value_type(argument)
        lanes, element = vector_shape(type)
        if " byval(" in argument or type[0] in "%{[":
            raise CompileError("error: printf cannot print a structure\n")
        if position in strings and type.startswith("ptr"):
            if type != _GENERIC:
                argument = f"{_GENERIC} {emit(f'addrspacecast {argument} to {_GENERIC}')}"
            length = emit(f"call spir_func i64 @__printf_measure({argument})")
            size = emit(f"add i64 {size}, {length}")
            stores.append(("text", argument))
            continue
        bits = bit_width(element)
        for lane in range(lanes or 1):
            value = (
                f"{element} {emit(f'extractelement {argument}, i32 {lane}')}" if lanes else argument
            )
            cast = "ptrtoint" if type.startswith("ptr") else "bitcast"
            value = emit(f"{cast} {value} to i{bits}")
            if bits != 64:
                value = emit(f"{'zext' if bits < 64 else 'trunc'} i{bits} {value} to i64")
            tag = printing.number_tag(element in FLOAT_BITS, min(bits, 64), lane)
            stores.append(("number", f"i64 {tag}, i64 {value}"))
        size = emit(f"add i64 {size}, {printing.NUMBER_BYTES * (lanes or 1)}")
    cursor = emit(f"call spir_func {_CURSOR} @__printf_begin(i64 {size})")
    for kind, operands in stores:
        cursor = emit(f"call spir_func {_CURSOR} @__printf_{kind}({_CURSOR} {cursor}, {operands})")
    lines.append(f"%{result} = call spir_func i32 @__printf_end({_CURSOR} {cursor})")
    location = found[0] if (found := re.search(r", !dbg !\d+", call)) else ""
    return "".join(f"\n  {line}{location}" for line in lines)


def _string_positions(arguments: list[str], variables: dict[str, str]) -> set[int]:
    """Which arguments to copy as text. Without a literal format, those in constant memory."""
    definition = variables.get(arguments[0].rpartition(" ")[2], "")
    if literal := re.search(r' c"([^"]*)"', definition):
        letters = printing.conversion_letters(text.unescape(literal[1]))
        return {0, *(position for position, letter in enumerate(letters, 1) if letter == b"s")}
    return {0, *(i for i, each in enumerate(arguments) if each.startswith("ptr addrspace(2)"))}
