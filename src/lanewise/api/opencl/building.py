"""Building, compiling and linking. Each has finished, and called its callback, when it returns."""

import os
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple, TypeVar

from lanewise import compiler, runtime
from lanewise.api.opencl import constants as cl
from lanewise.api.opencl import pointers
from lanewise.api.opencl.contexts import CONTEXTS, Context, check_optional_callback
from lanewise.api.opencl.devices import Device, read_devices
from lanewise.api.opencl.errors import CLError
from lanewise.api.opencl.programs import PROGRAMS, Build, Code, Program
from lanewise.compiler.frontends import opencl_c
from lanewise.compiler.frontends.units import Deferred, Unit
from lanewise.compiler.program import CompileError
from lanewise.shim import host

Input = TypeVar("Input")
Job = Callable[[], tuple[Code | Deferred, str]]


class Step(NamedTuple):
    """The codes with which one of the three fails."""

    bad_options: int
    failure: int


_BUILD = Step(cl.INVALID_BUILD_OPTIONS, cl.BUILD_PROGRAM_FAILURE)
_COMPILE = Step(cl.INVALID_COMPILER_OPTIONS, cl.COMPILE_PROGRAM_FAILURE)
_LINK = Step(cl.INVALID_LINKER_OPTIONS, cl.LINK_PROGRAM_FAILURE)


def _read_targets(owner: Context | Program, count: int, address: int) -> tuple[Device, ...]:
    if not count and not address:
        return owner.devices
    return tuple(owner.find_device(device.handle) for device in read_devices(count, address))


def _run(
    step: Step,
    program: Program,
    jobs: Iterable[tuple[list[Device], Job]],
    options: str,
    callback: int,
    user_data: int,
) -> None:
    """Do each job, and record the outcome for its devices."""
    if program.kernel_count:
        raise CLError(cl.INVALID_OPERATION, "the program has kernel objects")
    if not program.building.acquire(blocking=False):
        raise CLError(cl.INVALID_OPERATION, "the program is being built by another call")
    refusal = None
    try:
        for devices, job in jobs:
            program.builds.update(dict.fromkeys(devices, Build(cl.BUILD_IN_PROGRESS, options)))
            build = Build(cl.BUILD_ERROR, options)
            try:
                code, log = job()
                core = program.context.core
                executable = (
                    None if isinstance(code, Unit | Deferred) else runtime.Program(core, code)
                )
                build = Build(cl.BUILD_SUCCESS, options, log, code, executable)
            except CompileError as error:
                build = build._replace(log=str(error))
                is_options = isinstance(error, opencl_c.OptionError)
                refusal = step.bad_options if is_options else step.failure, _summary(build.log)
            finally:
                program.builds.update(dict.fromkeys(devices, build))
    finally:
        program.building.release()
    if callback and not (refusal and refusal[0] == step.bad_options):
        host.call(callback, program.handle, user_data)
    if refusal:
        raise CLError(*refusal)


def _summary(log: str) -> str:
    lines = log.splitlines() or ["the compiler gave no reason"]
    return next((line for line in lines if "error" in line), lines[0])


def _group(inputs: dict[Device, Input]) -> dict[Input, list[Device]]:
    """Devices with the same input share one job."""
    groups: dict[Input, list[Device]] = {}
    for device, given in inputs.items():
        groups.setdefault(given, []).append(device)
    return groups


def _require_compiler(code: int = cl.COMPILER_NOT_AVAILABLE) -> None:
    if not compiler.is_installed():
        raise CLError(code, compiler.NOT_INSTALLED)


def _expect_build(context: Context) -> None:
    _require_compiler()
    runtime.Program.expect_build(context.core)


def _finish_binary(code: Code, options: str) -> tuple[Code, str]:
    opencl_c.options.parse(options)
    return opencl_c.link([code]) if isinstance(code, Unit) else (code, "")


def clBuildProgram(
    handle: int, count: int, listed: int, given: bytes | None, callback: int, user_data: int
) -> None:
    program, options = PROGRAMS[handle], os.fsdecode(given or b"")
    devices = _read_targets(program, count, listed)
    check_optional_callback(callback, user_data)
    jobs: list[tuple[list[Device], Job]]
    warm_up = partial(_expect_build, program.context)
    if program.il:
        jobs = [([*devices], partial(program.il.build, options, warm_up))]
    elif program.source is not None:
        jobs = [([*devices], partial(opencl_c.build, program.source, options, warm_up))]
    elif program.binaries:
        codes = {device: program.binaries[device] for device in devices}
        identities = {
            each: code.ir if isinstance(code, Unit) else code.digest for each, code in codes.items()
        }
        jobs = [
            (group, partial(_finish_binary, codes[group[0]], options))
            for group in _group(identities).values()
        ]
    else:
        raise CLError(cl.INVALID_OPERATION, "a program that was made by linking cannot be built")
    _run(_BUILD, program, jobs, options, callback, user_data)
    # Hosts that pass no options at all are used to getting argument info without asking.
    program.describes_arguments = given is None or opencl_c.options.parse(options).argument_info


def _source(program: Program) -> bytes:
    if program.source is None:
        raise CLError(cl.INVALID_OPERATION, "the program was not created from source")
    return program.source


def _read_programs(context: Context, count: int, address: int) -> list[Program]:
    programs = [PROGRAMS[handle] for handle in pointers.read_words(address, count)]
    for program in programs:
        context.check_owns(program)
    return programs


def clCompileProgram(
    handle: int,
    count: int,
    listed: int,
    given: bytes | None,
    header_count: int,
    header_programs: int,
    header_names: int,
    callback: int,
    user_data: int,
) -> None:
    program, options = PROGRAMS[handle], os.fsdecode(given or b"")
    devices = _read_targets(program, count, listed)
    check_optional_callback(callback, user_data)
    _require_compiler()
    if not bool(header_count) == bool(header_programs) == bool(header_names):
        raise CLError(cl.INVALID_VALUE, "embedded headers need a count, programs and names")
    names = pointers.read_words(header_names, header_count)
    if not all(names):
        raise CLError(cl.INVALID_VALUE, "the name of an embedded header is NULL")
    headers: dict[str, bytes] = {}
    sources = _read_programs(program.context, header_count, header_programs)
    for name, header in zip(names, sources, strict=True):
        headers.setdefault(os.fsdecode(pointers.read_text(name)), _source(header))
    if program.il:
        job = partial(program.il.compile, options)
    else:
        job = partial(opencl_c.compile, _source(program), options, headers)
    _run(_COMPILE, program, [([*devices], job)], options, callback, user_data)


def _units(programs: list[Program], device: Device) -> tuple[Unit, ...]:
    """What to link for a device: something from every program, or from none."""
    builds = [program.build_for(device) for program in programs]
    if any(build.status == cl.BUILD_IN_PROGRESS for build in builds):
        raise CLError(cl.INVALID_OPERATION, "an input program is still being compiled")
    units = tuple(build.code for build in builds if isinstance(build.code, Unit))
    if units and len(units) < len(programs):
        raise CLError(cl.INVALID_OPERATION, "an input is neither a compiled object nor a library")
    return units


def clLinkProgram(
    context_handle: int,
    count: int,
    listed: int,
    given: bytes | None,
    input_count: int,
    inputs: int,
    callback: int,
    user_data: int,
) -> int:
    context, options = CONTEXTS[context_handle], os.fsdecode(given or b"")
    devices = _read_targets(context, count, listed)
    check_optional_callback(callback, user_data)
    _require_compiler(cl.LINKER_NOT_AVAILABLE)
    if not input_count or not inputs:
        raise CLError(cl.INVALID_VALUE, "the list of programs is NULL, or its length is zero")
    programs = _read_programs(context, input_count, inputs)
    groups = _group({device: _units(programs, device) for device in devices})
    jobs = [
        (each, partial(opencl_c.link, units, options)) for units, each in groups.items() if units
    ]
    if not jobs:
        raise CLError(cl.INVALID_OPERATION, "no input is a compiled object or a library")
    program = Program(context, [*dict.fromkeys(devices)])
    try:
        _run(_LINK, program, jobs, options, callback, user_data)
    except BaseException as error:
        if isinstance(error, CLError) and error.code == _LINK.failure:
            error.result = program.handle
        else:
            program.release()
        raise
    return program.handle
