"""Asynchronous copies for a processor with a DMA engine: a group's first work-item starts each."""

import re

from lanewise.compiler.ir.types import stored_bytes
from lanewise.compiler.library.overloads import IR_TYPES, demangle
from lanewise.compiler.program import LOCAL

DMA = "@lanewise_dma"

_COPY = re.compile(r"\ndeclare [^@\n]*@(_Z\d+async_work_group_(?:strided_)?copy\w+)\(.*")
_ITEM = "@_Z19get_local_linear_idv"


def use_dma(ir: str) -> str:
    """Define the copies that portable IR declares, so that the library does not."""
    is_declared = f"{_ITEM}(" in ir
    ir, count = _COPY.subn(_define, ir)
    if count:
        ir += f"\ndeclare void {DMA}(ptr, ptr, i64, i64, i64, i64) nounwind"
        ir += f"\ndeclare spir_func i64 {_ITEM}()" * (not is_declared) + "\n"
    return ir


def _define(declaration: re.Match[str]) -> str:
    overload = demangle(declaration[1])
    assert overload
    target, source, *rest = overload.parameters
    size = stored_bytes(IR_TYPES[target.element]) * (4 if target.lanes == 3 else target.lanes or 1)
    is_strided = len(rest) == 3
    steps = f"{size}, i64 %step" if target.space == LOCAL else f"%step, i64 {size}"
    parameters = f"{target.ir} %to, {source.ir} %from, i64 %count{', i64 %stride' * is_strided}"
    return f"""
define internal spir_func i64 @{declaration[1]}({parameters}, i64 %event) alwaysinline {{
  %item = call spir_func i64 {_ITEM}()
  %is_first = icmp eq i64 %item, 0
  br i1 %is_first, label %start, label %done
start:
  %step = mul i64 {"%stride" if is_strided else 1}, {size}
  %target = addrspacecast {target.ir} %to to ptr
  %source = addrspacecast {source.ir} %from to ptr
  call void {DMA}(ptr %target, ptr %source, i64 {size}, i64 %count, i64 {steps})
  br label %done
done:
  ret i64 %event
}}"""
