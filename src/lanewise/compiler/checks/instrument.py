"""Checked mode: adds a check to each access and barrier, before LLVM may assume them valid."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import closing

from lanewise.compiler import backend, faults
from lanewise.compiler.checks.arrivals import check_barriers
from lanewise.compiler.checks.bounds import BoundsChecker, Extent
from lanewise.compiler.facts import Facts
from lanewise.compiler.frontends import text
from lanewise.compiler.ir.core import Builder, Function, Value, integer
from lanewise.compiler.ir.flow import Flow
from lanewise.compiler.ir.printer import print_function
from lanewise.compiler.ir.reader import NAME, Reader, find_function
from lanewise.compiler.ir.types import layout
from lanewise.compiler.prepare import ARGUMENTS, KERNEL, pointer_name, rest_of, without_metadata
from lanewise.compiler.program import Program, Signature

_KEEP = "@lw.keep"
_ALLOCATION = re.compile(rf"\n  (%{NAME}) = alloca (.*)")
_POINTERS = re.compile(rf"\bptr (?:[a-z]\w*(?:\([^)]*\))? (?:\d+ )?)*(%{NAME})").findall
_WHOLE_USES = re.compile(rf"(?:(?:load|store) .*, |@llvm\.lifetime.*)ptr (%{NAME})[,)]").findall
_DEFINED = re.compile(r"(?:\w+ )*?(?:global|constant) (.*)").match


def instrument(
    ir: str,
    program: Program,
    name: str,
    facts: Facts,
    local_variables: list[str],
    parse: Callable[[str], backend.Module],
) -> str:
    with closing(parse(_keep_variables(ir))) as module:
        module.run("always_inliner", "sroa")
        ir = module.text()
    reader = Reader(ir)
    function = reader.function(KERNEL)
    _tidy(function)
    prologue = Builder([])
    roots = _parameters(reader, program.kernels[name], facts, prologue)
    BoundsChecker(roots | _variables(reader, program)).check(function)
    function.blocks[0].body[:0] = prologue.body
    rest = rest_of(ir)
    rest += check_barriers(function, facts, rest, local_variables)
    _restore_pairs(function)
    header = ir[find_function(ir, KERNEL)[0] :].partition("\n")[0]
    body = print_function(function).partition("\n")[2]
    return f"{rest}\n{without_metadata(header)}\n{body}"


def _keep_variables(ir: str) -> str:
    """LLVM would turn private variables into registers, and drop the accesses outside them.

    Those that hold pointers must go that way, or we could not tell what the pointers point into.
    """
    reader, pieces = Reader(ir), ir.split("\ndefine ")
    for position, code in enumerate(pieces):
        if " = alloca " not in code or code.startswith(f"void @{KERNEL}("):
            continue
        indirect = Counter(_POINTERS(code)) - Counter(_WHOLE_USES(code))

        def keep(found: re.Match[str], indirect: Counter[str] = indirect) -> str:
            is_kept = found[1] in indirect and "ptr" not in reader.type(found[2])[0]
            return found[0] + f"\n  call void {_KEEP}(ptr {found[1]})" * is_kept

        pieces[position] = _ALLOCATION.sub(keep, code)
    return "\ndefine ".join(pieces) + f"\ndeclare void {_KEEP}(ptr) nounwind\n"


def _tidy(function: Function) -> None:
    """Drop what cannot be reached. Variables go to the entry, where LLVM looks for them."""
    flow, variables = Flow(function), []
    for block in flow.order:
        variables += [value for value in block.body if value.op == "alloca"]
        block.body = [v for v in block.body if v.op != "alloca" and v.detail != _KEEP]
        for value in block.phis():
            edges = [e for e in zip(value.args, value.blocks, strict=True) if e[1] in flow.index]
            value.args, value.blocks = [arg for arg, _ in edges], [source for _, source in edges]
    function.blocks[0].body[:0] = variables


def _parameters(
    reader: Reader, signature: Signature, facts: Facts, out: Builder
) -> dict[Value, Extent]:
    found, constants = {}, dict(facts.constants)
    hidden = signature.parameters[-signature.hidden : -1]
    for position, extent in zip(faults.pointers_of(signature), hidden, strict=True):
        if known := constants.get(extent.offset):
            start, size = (integer("i64", number) for number in faults.EXTENT.unpack(known))
        else:
            places = (out.offset(reader.values[ARGUMENTS], extent.offset + at) for at in (0, 8))
            start, size = (out.load("i64", place, 8) for place in places)
        found[reader.values[pointer_name(position)]] = Extent(start, size, integer("i64", position))
    return found


def _variables(reader: Reader, program: Program) -> dict[Value, Extent]:
    """The program's own, and not the tables of built-in functions."""
    found, definitions = {}, text.variables(reader.module)
    for position, symbol in enumerate(text.variables(program.ir), faults.FIRST_VARIABLE):
        variable = reader.constants.get(("ptr", symbol))
        if variable and (defined := _DEFINED(definitions[symbol])):
            size = layout(reader.type(defined[1])[0])[0]
            found[variable] = Extent.whole(size, position if position < 0xFF00 else faults.UNKNOWN)
    return found


def _restore_pairs(function: Function) -> None:
    """In our IR a cmpxchg yields the old value, and in LLVM's a flag as well."""
    for block in function.blocks:
        for position, value in reversed(list(enumerate(block.body))):
            if value.op == "cmpxchg":
                pair = value.like(f"{{ {value.type}, i1 }}", value.args)
                block.body.insert(position, pair)
                value.op, value.args, value.detail, value.flags = "extractvalue", [pair], "0", ""
