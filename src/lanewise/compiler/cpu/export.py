"""All the kernels of a program in one file, for a caller that links them itself.

Kernel NAME becomes the function `lanewise_entry_NAME` (see `code`), beside four 64-bit constants,
`lanewise_needs_NAME`: the `fixed_bytes`, `item_bytes`, `lanes` and `uses_stack_bytes` of CpuCode.
"""

import re
from contextlib import closing

from lanewise.compiler.cpu import pipeline
from lanewise.compiler.cpu.code import ENTRY, CpuTarget
from lanewise.compiler.facts import Facts
from lanewise.compiler.prepare import variables_module
from lanewise.compiler.program import Program

_HELPER = re.compile(rf"\ndefine (?!internal |private |.*@{ENTRY}\()")


def emit(program: Program, facts: dict[str, Facts], target: CpuTarget, form: str) -> bytes:
    """`form` is "object", "asm" or "ir"."""
    with closing(pipeline.module_of(variables_module(program), target)) as whole:
        for name in program.kernels:
            optimised = pipeline.optimised(program, name, facts[name], target, reshapes=False)
            with optimised as (module, code):
                text = _HELPER.sub("\ndefine weak ", module.text())  # Kernels may share one.
            needs = code.fixed_bytes, code.item_bytes, code.lanes, code.uses_stack_bytes
            words = ", ".join(f"i64 {number}" for number in needs)
            text = text.replace(f"@{ENTRY}(", f'@"{ENTRY}_{name}"(')
            whole.link(f'{text}\n@"lanewise_needs_{name}" = constant [4 x i64] [{words}]\n')
        if form == "object":
            return whole.object_file()
        return (whole.assembly() if form == "asm" else whole.text()).encode()
