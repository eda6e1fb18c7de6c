"""Checks that a kernel makes as it runs: those of its front end, or those of checked mode.

A check is straight-line code, so it makes no loop divergent and no address irregular. To LLVM it
is a call that may not return, given a comparison that ranges can fold. In our IR it is the
operation `check`, which `widening.checks` writes: a gang that fails one abandons its group.
"""

import re
from collections.abc import Callable
from contextlib import closing

from lanewise.compiler import backend, primitives
from lanewise.compiler.checks.placement import TEST
from lanewise.compiler.facts import Facts
from lanewise.compiler.prepare import KERNEL
from lanewise.compiler.program import Program

_DECLARATION = re.compile(rf"\ndeclare void {primitives.CHECK}\(.*")
_DEFINITION = f"""
declare void {TEST}(i1, i64, i64, i64, i64) nounwind memory(inaccessiblemem: readwrite)
define internal void {primitives.CHECK}(i64 %index, i64 %limit, i64 %site) alwaysinline {{
  %passes = icmp ult i64 %index, %limit
  call void {TEST}(i1 %passes, i64 %index, i64 %limit, i64 %site, i64 0)
  ret void
}}
"""
_PASSED = re.compile(rf"\n  (?:tail )?call void {re.escape(TEST)}\(i1 true, .*")
_TARGET = re.compile(r"\ntarget .*")


def insert(
    ir: str,
    program: Program,
    name: str,
    facts: Facts,
    local_variables: list[str],
    parse: Callable[[str], backend.Module],
) -> str:
    """A prepared module with the kernel's checks in it. `local_variables` may grow."""
    if not program.kernels[name].hidden:
        return ir
    ir = ir.replace(f"{primitives.REQUIRE}(", f"{primitives.CHECK}(")
    ir = _DECLARATION.sub("", ir) + _DEFINITION
    if program.kernels[name].checked:
        from lanewise.compiler.checks.instrument import instrument

        ir = instrument(ir, program, name, facts, local_variables, parse)
    if not facts.hot:
        return ir
    # LLVM keeps a check that it has proved, and moves nothing past it. So those go first.
    with closing(parse(ir)) as module:
        module.run("always_inliner", "global_dead_code_eliminate")
        module.simplify(KERNEL, 2)
        return _PASSED.sub("", _TARGET.sub("", module.text()))
