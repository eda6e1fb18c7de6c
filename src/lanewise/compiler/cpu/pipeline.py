"""From a program to machine code for one of its kernels."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial

from lanewise.compiler import backend, checks, library
from lanewise.compiler.cpu.code import CpuCode, CpuTarget
from lanewise.compiler.cpu.driver import Driver
from lanewise.compiler.cpu.kernel import Kernel, align_tables
from lanewise.compiler.cpu.launch import BODY
from lanewise.compiler.cpu.plan import Plan, make_plan
from lanewise.compiler.cpu.targets import function_attributes, machine_of
from lanewise.compiler.dump import Dump
from lanewise.compiler.facts import Facts, Size
from lanewise.compiler.prepare import KERNEL, prepare, rest_of, variables_module
from lanewise.compiler.primitives import BARRIER, SUB_GROUP_SIZE
from lanewise.compiler.program import Program
from lanewise.compiler.widening import tallies
from lanewise.rounding import round_up

_UNROLL_LIMITS = (600, 200, 50)
_MOST_UNROLLED_BARRIERS = 24  # Each starts a region, which is planned and written on its own.
_MOST_UNROLLED_TRIPS = 16
_MOST_COPIED_LOOPS = 6
_LOOP = ", !llvm.loop !"
_WELL_FILLED = 0.85  # Rows whose vectors are this full need no comparison with a flat range.
_HALF = re.compile(r"\bhalf\b").search
_STACK_FOR_EACH_VALUE = 64
_STACK_FOR_CALLS = 16384


def plan_kernel(
    program: Program, name: str, facts: Facts, target: CpuTarget, dump: Dump, reshapes: bool = True
) -> tuple[Plan, str]:
    """How a kernel will run, and the rest of its module: constants and the functions it calls."""
    kernel, rest = _read_kernel(program, name, facts, target, dump, from_global_ids=False)
    is_plain_grid = facts.hot and facts.no_offset and facts.local_size
    if is_plain_grid and not kernel.cooperates and not kernel.is_tiled:
        # Groups can still merge if their ids serve only to rebuild the global ones.
        merged, its_rest = _read_kernel(program, name, facts, target, dump, from_global_ids=True)
        if merged.is_tiled and not merged.splits_global_ids():
            kernel, rest = merged, its_rest
    machine = machine_of(target)
    kernels = kernel.reshaped() if reshapes and facts.hot and machine.has_vectors else [kernel]
    length = kernels[-1].extent(0) or 1
    if length >= _WELL_FILLED * round_up(length, machine.vector_bits // 32):
        del kernels[:-1]
    return min((make_plan(each, machine, dump) for each in kernels), key=lambda p: p.cycles), rest


def _read_kernel(
    program: Program, name: str, facts: Facts, target: CpuTarget, dump: Dump, from_global_ids: bool
) -> tuple[Kernel, str]:
    machine = machine_of(target)
    width = program.kernels[name].required_sub_group or SUB_GROUP_SIZE
    text, local_variables = prepare(
        program, name, facts, machine.has_fma, from_global_ids=from_global_ids, sub_group_size=width
    )
    dump.after("prepare", lambda: text)
    parse = partial(module_of, target=target, keeps_narrow=True)
    prepared = checks.insert(text, program, name, facts, local_variables, parse)
    # A long loop is worth unrolling only if that may bring a private array into registers.
    most_trips = _UNROLL_LIMITS[0] if " = alloca [" in program.ir else _MOST_UNROLLED_TRIPS
    for unroll_limit in _UNROLL_LIMITS if facts.hot else (0,):
        with closing(parse(prepared)) as module:
            module.run("always_inliner", "global_dead_code_eliminate")
            module.simplify(KERNEL, 2 if facts.hot else 1, unroll_limit, most_trips)
            module.run("global_dead_code_eliminate")
            text = module.text()
        has_few_loops = text.count(_LOOP) <= max(prepared.count(_LOOP), _MOST_COPIED_LOOPS)
        if text.count(f"{BARRIER}()") <= _MOST_UNROLLED_BARRIERS and has_few_loops:
            break
    dump.after("simplify", lambda: text)
    kernel = Kernel(text, program.kernels[name], facts, machine, local_variables)
    dump.after("read", kernel.function)
    return kernel, align_tables(rest_of(text)) if kernel.memory.tables else rest_of(text)


def compile_kernel(program: Program, name: str, facts: Facts, target: CpuTarget) -> CpuCode:
    with optimised(program, name, facts, target) as (module, code):
        return code._replace(image=module.object_file())


@contextmanager
def optimised(
    program: Program, name: str, facts: Facts, target: CpuTarget, reshapes: bool = True
) -> Iterator[tuple[backend.Module, CpuCode]]:
    """A kernel's module, ready for code generation, and all of its CpuCode but the image."""
    dump = Dump(name + "-hot" * facts.hot)
    plan, rest = plan_kernel(program, name, facts, target, dump, reshapes)
    driver, kernel = Driver(plan, dump), plan.lowering.kernel
    text = driver.write(function_attributes(target))
    dump.after("driver", lambda: text)
    if _HALF(text) or _HALF(rest):
        rest += library.half_support()
    with closing(module_of(rest + text, target)) as module:
        if kernel.tallies:
            module.run("always_inliner")
        if not facts.hot:
            module.run("sroa", "instruction_combine", "simplify_cfg")
        elif plan.costliest.gang.items == 1:
            module.optimise()
        else:
            module.simplify(BODY, 1)
        dump.after("optimise", module.text)
        stack = _STACK_FOR_EACH_VALUE * text.count("\n") + tallies.BYTES * len(kernel.tallies)
        code = CpuCode(
            b"",
            driver.launch.fixed_bytes,
            driver.launch.item_bytes,
            plan.lowering.lanes,
            _tile(plan) if kernel.is_tiled else None,
            kernel.waiting_line is not None,
            _STACK_FOR_CALLS + stack,
            kernel.new_range,
            plan.is_settled,
        )
        yield module, code
        dump.after("generate", module.assembly, "s")


def compile_variables(program: Program, target: CpuTarget) -> bytes:
    """An object that defines the writable program-scope variables, for kernels to import."""
    return object_of(variables_module(program), target)


def object_of(text: str, target: CpuTarget) -> bytes:
    with closing(module_of(text, target)) as module:
        return module.object_file()


def module_of(text: str, target: CpuTarget, *, keeps_narrow: bool = False) -> backend.Module:
    machine = backend.target_machine(target.triple, target.features, 2)
    layout = str(machine.target_data)
    if keeps_narrow:  # Or LLVM would widen counters, and half as many would fit in a vector.
        layout = re.sub(r"-n[\d:]+", "-n8:16:32", layout)
    header = f'target datalayout = "{layout}"\ntarget triple = "{target.triple}"\n'
    return backend.Module(header + text, machine)


def _tile(plan: Plan) -> Size:
    gang = plan.choices[0].gang
    return gang.reach(0), gang.reach(1), 1
