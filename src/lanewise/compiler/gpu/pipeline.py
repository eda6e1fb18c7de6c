"""From a program to a GPU's code for one of its kernels."""

import marshal
import os
import re
from collections.abc import Callable
from contextlib import closing
from functools import partial

from lanewise import log, memory_files
from lanewise.compiler import backend, checks
from lanewise.compiler.dump import Dump
from lanewise.compiler.facts import Facts
from lanewise.compiler.frontends import text
from lanewise.compiler.gpu.code import ENTRY, VARIABLES, GpuCode, Tiling
from lanewise.compiler.gpu.driver import LOOP_HINTS, Driver
from lanewise.compiler.gpu.kernel import Kernel
from lanewise.compiler.gpu.target import GpuTarget
from lanewise.compiler.gpu.tilings import tilings
from lanewise.compiler.prepare import KERNEL, prepare, rest_of, variables_module, without_metadata
from lanewise.compiler.program import CompileError, Program

_UNROLL_WHOLE = 2500
_UNROLL_ARRAYS = 6000  # Worth more code, since a private array may then stay in registers.
_UNROLL_COLD = 150
# OpenCL 1.x asks for no ordering. Exchanges keep theirs, since locks are built from them.
_COUNTING_ATOMIC = re.compile(r"atom(?:ic)?_(?:add|sub|inc|dec|min|max|and|or|xor)(?![a-z_])")
_EXPORTED = re.compile(rf"\n({text.SYMBOL}) = +(?=global |constant )")
_PRIMITIVE = re.compile(r"\ndeclare [^@\n]*@__lw_.*")


def compile_kernel(
    program: Program, name: str, facts: Facts, target: GpuTarget, forced: int = 0
) -> list[GpuCode]:
    """Alternatives that give the same results. Only timing can tell which is fastest.

    A number other than zero for `forced` picks one of them, whatever the size of the launch.
    """
    dump, target = Dump(name + "-hot" * facts.hot), target.fitted(program.kernels[name])
    kernel, rest = read_kernel(program, name, facts, target, dump)
    plain, *others = tilings(kernel, target.sub_group_size, not forced)
    if forced and others:
        plain, others = others[(forced - 1) % len(others)], []

    def make(tiling: Tiling) -> GpuCode:
        return generate(kernel, rest, tiling, program, target, dump)

    if dump.folder:
        return [make(tiling) for tiling in (plain, *others)]
    children = [_in_child(make, tiling) for tiling in others]
    try:
        first = make(plain)
    finally:
        results = [collect() for collect in children]
    return [first, *filter(None, results)]


def read_kernel(
    program: Program, name: str, facts: Facts, target: GpuTarget, dump: Dump
) -> tuple[Kernel, str]:
    """The kernel, and the rest of its module: constants and the functions that it calls."""
    ir, local_variables = prepare(program, name, facts, True, sub_group_size=target.sub_group_size)
    for symbol, (header, body) in text.functions(ir).items() if "atomicrmw" in ir else ():
        if "atomicrmw" in body and _COUNTING_ATOMIC.search(symbol) and symbol not in _own(program):
            ir = ir.replace(header + body, header + body.replace(" seq_cst", " monotonic"))
    ir = target.adapt(ir, program)
    dump.after("prepare", lambda: ir)
    parse = partial(_module, target=target.stand_in or target)
    with closing(parse(checks.insert(ir, program, name, facts, local_variables, parse))) as module:
        module.run("always_inliner", "global_dead_code_eliminate", "sroa")
        limit = _UNROLL_WHOLE if facts.hot else _UNROLL_COLD
        limit = _UNROLL_ARRAYS if " = alloca [" in module.text() else limit
        module.simplify(KERNEL, 1 + facts.hot, limit)
        if facts.hot:
            module.unroll_partly(KERNEL, any_trips=False)
        module.run("global_dead_code_eliminate")
        ir = module.text()
    dump.after("simplify", lambda: ir)
    variables = _variables(program)
    kernel = Kernel(ir, program.kernels[name], facts, local_variables, variables)
    return kernel, _PRIMITIVE.sub("", rest_of(ir))


def generate(
    kernel: Kernel, rest: str, tiling: Tiling, program: Program, target: GpuTarget, dump: Dump
) -> GpuCode:
    with closing(_optimised(kernel, rest, tiling, program, target, dump)) as module:
        if target.link:
            assembly, machine_code = "", target.link(module.object_file())
        else:
            assembly, machine_code = target.polish(module.assembly(), tiling.prefetches), b""
            dump.after("generate", lambda: assembly, "s")
    needs = kernel.local_bytes, kernel.has_scratch, kernel.signature.block_size
    return GpuCode(assembly, (*tiling,), *needs, target.most_blocks, machine_code)


def export(program: Program, facts: dict[str, Facts], target: GpuTarget, form: str) -> bytes:
    """One module in which each kernel has its own name, and a thread for each work-item."""
    with closing(
        _module(_variables_ir(program) if program.variable_bytes else "", target)
    ) as whole:
        for name, its_facts in facts.items():
            fitted = target.fitted(signature := program.kernels[name])
            if (width := signature.required_sub_group) not in (0, fitted.sub_group_size):
                raise CompileError(
                    f"error: {name} requires sub-groups of {width}, which {target.processor} lacks"
                )
            kernel, rest = read_kernel(program, name, its_facts, fitted, dump := Dump(name))
            with closing(_optimised(kernel, rest, Tiling(), program, fitted, dump)) as module:
                symbol = re.sub(r"\W", lambda found: f"${ord(found[0]):x}", name, flags=re.ASCII)
                whole.link(module.text().replace(f"@{ENTRY}(", f"@{symbol}("))
        if form == "ir":
            return whole.text().encode()
        return _loadable(whole, target) if form == "object" else _assembly(whole, target)


def _assembly(module: backend.Module, target: GpuTarget) -> bytes:
    return target.polish(module.assembly(), False).encode()


def _loadable(module: backend.Module, target: GpuTarget) -> bytes:
    return target.link(module.object_file()) if target.link else _assembly(module, target)


def _optimised(
    kernel: Kernel, rest: str, tiling: Tiling, program: Program, target: GpuTarget, dump: Dump
) -> backend.Module:
    flush = ' "denormal-fp-math-f32"="preserve-sign,preserve-sign"' * program.flush_denormals
    ir = Driver(kernel, tiling, target).write(f'nounwind "no-builtins"{flush}')
    dump.after("driver", lambda: ir)
    support = (kernel.signature.checked and target.checked_support) or target.support
    module = _module(rest + ir + support + LOOP_HINTS, target)
    module.run("always_inliner", "global_dead_code_eliminate")
    if kernel.facts.hot:
        module.simplify(ENTRY, 1)
        if kernel.has_loops:
            module.unroll_partly(ENTRY, any_trips=True)
        if tiling.unrolls:
            module.simplify(ENTRY, 2)
    if target.stand_in:
        module.optimise()  # Only the whole pipeline infers address spaces.
    module.run("global_dead_code_eliminate")
    dump.after("optimise", module.text)
    return module


def compile_variables(program: Program, target: GpuTarget) -> bytes:
    """Code that defines the program's variables, and the table that kernels find them by."""
    with closing(_module(_variables_ir(program), target)) as module:
        return _loadable(module, target)


def _variables_ir(program: Program) -> str:
    symbols = _variables(program)
    ir = _EXPORTED.sub(r"\n\1 = internal ", without_metadata(variables_module(program)))
    addresses = ", ".join(f"ptr {symbol}" for symbol in symbols)
    table = f"\n@{VARIABLES} = addrspace(1) global [{len(symbols)} x ptr] [{addresses}]\n"
    return ir + table


def _own(program: Program) -> dict[str, text.Function]:
    return text.functions(program.ir)


def _variables(program: Program) -> list[str]:
    """If any is writable, all live outside the code, since one may hold another's address."""
    found = text.variables(program.ir).items() if program.variable_bytes else ()
    return [
        symbol
        for symbol, rest in found
        if re.match(r"(?:\w+ )*addrspace\([12]\) (?:global|constant) ", rest)
        and 'section "llvm.metadata"' not in rest
    ]


def _module(ir: str, target: GpuTarget) -> backend.Module:
    machine = backend.target_machine(target.triple, target.features, 2, target.processor)
    header = f'target datalayout = "{machine.target_data}"\ntarget triple = "{target.triple}"\n'
    return backend.Module(header + target.legalise(ir), machine)


def _in_child(make: Callable[[Tiling], GpuCode], tiling: Tiling) -> Callable[[], GpuCode | None]:
    """Start on another core. The result is a function that waits for the code."""
    file = memory_files.create()
    if not (child := os.fork()):
        status = 1
        try:
            with os.fdopen(file, "wb") as sink:
                marshal.dump(tuple(make(tiling)), sink)
            status = 0
        except Exception:
            log.exception(f"{tiling} failed to compile")
        finally:
            os._exit(status)

    def collect() -> GpuCode | None:
        with os.fdopen(file, "rb") as source:
            if os.waitpid(child, 0)[1]:
                return None
            source.seek(0)
            return GpuCode(*marshal.loads(source.read()))

    return collect
