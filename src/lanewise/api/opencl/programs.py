"""Program objects and their queries. `building` compiles and links them."""

from _thread import allocate_lock
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from lanewise import compiler, runtime
from lanewise.api.opencl import constants as cl
from lanewise.api.opencl import info, pointers
from lanewise.api.opencl.contexts import CONTEXTS, Context
from lanewise.api.opencl.devices import DEVICES, Device, read_devices
from lanewise.api.opencl.errors import CLError
from lanewise.api.opencl.info import sint, text, uint, word, words
from lanewise.api.opencl.objects import Live, Object
from lanewise.compiler import program as compiled
from lanewise.compiler.frontends import binary
from lanewise.compiler.frontends.units import Deferred, Unit

if TYPE_CHECKING:
    from lanewise.compiler.frontends.spirv.source import Source

PROGRAMS: "Live[Program]" = Live(cl.INVALID_PROGRAM, "program")

Code = compiled.Program | Unit


class Build(NamedTuple):
    """A program's state for a device. The code is portable, so devices built together share it."""

    status: int = cl.BUILD_NONE
    options: str = ""
    log: str = ""
    code: Code | Deferred | None = None
    executable: runtime.Program | None = None

    def binary(self) -> bytes:
        if isinstance(self.code, Deferred):
            return binary.dump(self.code.translate(self.code.names))
        return binary.dump(self.code) if self.code else b""

    def binary_type(self) -> int:
        if isinstance(self.code, Unit):
            if self.code.is_library:
                return cl.PROGRAM_BINARY_TYPE_LIBRARY
            return cl.PROGRAM_BINARY_TYPE_COMPILED_OBJECT
        return cl.PROGRAM_BINARY_TYPE_EXECUTABLE if self.code else cl.PROGRAM_BINARY_TYPE_NONE


class Program(Object):
    live = PROGRAMS

    def __init__(
        self,
        context: Context,
        devices: Sequence[Device],
        source: bytes | None = None,
        binaries: dict[Device, Code] | None = None,
        il: "Source | None" = None,
    ) -> None:
        self.context = context
        self.devices = tuple(devices)
        self.source = source
        self.il = il
        self.binaries = binaries or {}
        self.builds = {device: Build(code=self.binaries.get(device)) for device in devices}
        self.describes_arguments = True
        self.kernel_count = 0
        self._parts: dict[tuple[Deferred, str], runtime.Program] = {}
        self.building = allocate_lock()  # Never waited for.
        super().__init__(context)

    def find_device(self, handle: int) -> Device:
        if (device := DEVICES[handle]) not in self.builds:
            raise CLError(cl.INVALID_DEVICE, f"the program is not for {device.info.name}")
        return device

    def build_for(self, device: Device) -> Build:
        """A sub-device that has none of its own uses its parent's."""
        build = self.builds.get(device, Build())
        if build.status == cl.BUILD_NONE and not build.code and device.parent:
            return self.build_for(device.parent)
        return build

    def _runnable(self) -> dict[Device, runtime.Program | Deferred]:
        """For each device that can run the program."""
        for device, build in self.builds.items():
            # Some hosts do not build a binary that is an executable already.
            if isinstance(build.code, compiled.Program) and not build.executable:
                loaded = runtime.Program(self.context.core, build.code)
                self.builds[device] = build._replace(executable=loaded)
        found: dict[Device, runtime.Program | Deferred] = {}
        for device in self.context.devices:
            build = self.build_for(device)
            if runnable := build.code if isinstance(build.code, Deferred) else build.executable:
                found[device] = runnable
        if not found:
            raise CLError(cl.INVALID_PROGRAM_EXECUTABLE, "the program has not been built")
        return found

    def executables(self, name: str) -> dict[Device, runtime.Program]:
        """For each device, one that has the kernel if the program does."""
        return {
            device: self._part(device, each, name) if isinstance(each, Deferred) else each
            for device, each in self._runnable().items()
        }

    def _part(self, device: Device, code: Deferred, name: str) -> runtime.Program:
        if (code, name) not in self._parts:
            try:
                part = code.translate((name,) if name in code.names else ())
            except compiled.CompileError as error:
                self.builds[device] = self.build_for(device)._replace(log=str(error))
                raise
            self._parts[code, name] = runtime.Program(self.context.core, part)
        return self._parts[code, name]

    def kernel_names(self) -> list[str]:
        """Of the kernels that every executable has."""
        first, *others = map(_kernel_names, self._runnable().values())
        return [name for name in first if all(name in names for names in others)]


def _kernel_names(runnable: runtime.Program | Deferred) -> Sequence[str]:
    if isinstance(runnable, Deferred):
        return runnable.names
    return [name for name in runnable.code.kernels if name not in runnable.code.initializers]


def clCreateProgramWithSource(context_handle: int, count: int, strings: int, lengths: int) -> int:
    context = CONTEXTS[context_handle]
    addresses = pointers.read_words(strings, count) if strings else ()
    if not addresses or not all(addresses):
        raise CLError(cl.INVALID_VALUE, "there are no source strings, or one is NULL")
    sizes = pointers.read_words(lengths, count) if lengths else [0] * count
    source = b"".join(
        # Many hosts count the terminator in the length.
        pointers.read_bytes(address, size).rstrip(b"\0") if size else pointers.read_text(address)
        for address, size in zip(addresses, sizes, strict=True)
    )
    return Program(context, context.devices, source).handle


def clCreateProgramWithIL(context_handle: int, address: int, size: int) -> int:
    from lanewise.compiler.frontends.spirv.source import Source  # Most hosts never need it.

    context = CONTEXTS[context_handle]
    if not address or not size:
        raise CLError(cl.INVALID_VALUE, "the module is NULL or empty")
    try:
        il = Source(pointers.read_bytes(address, size))
    except compiled.CompileError as error:
        raise CLError(cl.INVALID_VALUE, str(error).strip()) from None
    return Program(context, context.devices, il=il).handle


def clSetProgramSpecializationConstant(handle: int, id: int, size: int, address: int) -> None:
    if not (il := PROGRAMS[handle].il):
        raise CLError(cl.INVALID_PROGRAM, "the program was not created from SPIR-V")
    if (expected := il.constant_sizes.get(id)) is None:
        raise CLError(cl.INVALID_SPEC_ID, f"the module has no specialisation constant {id}")
    if size != expected or not address:
        raise CLError(cl.INVALID_VALUE, f"the constant {id} needs a value of {expected} bytes")
    il.constants[id] = pointers.read_bytes(address, size)


def _read_context_devices(context: Context, count: int, address: int) -> list[Device]:
    return [context.find_device(device.handle) for device in read_devices(count, address)]


def clCreateProgramWithBinary(
    context_handle: int, count: int, listed: int, lengths: int, binaries: int, statuses_out: int
) -> int:
    context = CONTEXTS[context_handle]
    devices = _read_context_devices(context, count, listed)
    if not lengths or not binaries:
        raise CLError(cl.INVALID_VALUE, "the list of binaries or of their lengths is NULL")
    given = zip(
        devices,
        pointers.read_words(binaries, count),
        pointers.read_words(lengths, count),
        strict=True,
    )
    codes, errors = {}, []
    for index, (device, address, size) in enumerate(given):
        status = cl.SUCCESS
        try:
            codes[device] = _load(device, address, size)
        except CLError as error:
            status = error.code
            errors.append((error.code, f"binary {index}: {error.reason}"))
        pointers.write_uint(statuses_out and statuses_out + 4 * index, status)
    if errors:
        raise CLError(*max(errors))  # CL_INVALID_VALUE comes before CL_INVALID_BINARY.
    return Program(context, list(codes), binaries=codes).handle


def _load(device: Device, address: int, size: int) -> Code:
    if not address or not size:
        raise CLError(cl.INVALID_VALUE, "it is NULL or empty")
    try:
        code = binary.load(pointers.read_bytes(address, size))
    except binary.BinaryError as error:
        raise CLError(cl.INVALID_BINARY, str(error)) from None
    is_ready = isinstance(code, compiled.Program) and runtime.prebuilt_backend(device.core, code)
    if not (is_ready or compiler.is_installed()):
        reason = f"it has no machine code for {device.info.name}, and {compiler.NOT_INSTALLED}"
        raise CLError(cl.INVALID_BINARY, reason)
    return code


def clCreateProgramWithBuiltInKernels(
    context_handle: int, count: int, listed: int, names: bytes | None
) -> int:
    _read_context_devices(CONTEXTS[context_handle], count, listed)
    raise CLError(cl.INVALID_VALUE, "no device has built-in kernels")


def clRetainProgram(handle: int) -> None:
    PROGRAMS[handle].retain()


def clReleaseProgram(handle: int) -> None:
    PROGRAMS[handle].release()


def _scope_functions_present(program: Program) -> bool:
    """SPIR-V's initializers are refused, but these queries still need an executable."""
    program.kernel_names()
    return False


PROGRAM_INFO: info.Table = {
    cl.PROGRAM_REFERENCE_COUNT: (uint, lambda program: program.references),
    cl.PROGRAM_CONTEXT: (word, lambda program: program.context.handle),
    cl.PROGRAM_NUM_DEVICES: (uint, lambda program: len(program.devices)),
    cl.PROGRAM_DEVICES: (words, lambda program: [device.handle for device in program.devices]),
    cl.PROGRAM_SOURCE: (bytes, lambda program: (program.source or b"") + b"\0"),
    cl.PROGRAM_IL: (bytes, lambda program: program.il.data if program.il else b""),
    cl.PROGRAM_BINARY_SIZES: (
        words,
        lambda program: [len(build.binary()) for build in program.builds.values()],
    ),
    cl.PROGRAM_NUM_KERNELS: (word, lambda program: len(program.kernel_names())),
    cl.PROGRAM_KERNEL_NAMES: (text, lambda program: ";".join(program.kernel_names())),
    cl.PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT: (uint, _scope_functions_present),
    cl.PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT: (uint, _scope_functions_present),
}

BUILD_INFO: info.Table = {
    cl.PROGRAM_BUILD_STATUS: (sint, lambda build: build.status),
    cl.PROGRAM_BUILD_OPTIONS: (text, lambda build: build.options),
    cl.PROGRAM_BUILD_LOG: (text, lambda build: build.log),
    cl.PROGRAM_BINARY_TYPE: (uint, Build.binary_type),
    cl.PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE: (
        word,
        lambda build: build.executable.code.variable_bytes if build.executable else 0,
    ),
}


def clGetProgramInfo(handle: int, name: int, room: int, value_out: int, size_out: int) -> None:
    program = PROGRAMS[handle]
    if name != cl.PROGRAM_BINARIES:
        return info.answer(PROGRAM_INFO, name, room, value_out, size_out, program)
    # The one query whose value is an input: where each binary goes.
    count = len(program.devices)
    if value_out:
        info.check_room(8 * count, room)
        addresses = pointers.read_words(value_out, count)
        for address, build in zip(addresses, program.builds.values(), strict=True):
            if address:
                pointers.write_bytes(address, build.binary())
    return pointers.write_word(size_out, 8 * count)


def clGetProgramBuildInfo(
    handle: int, device: int, name: int, room: int, value_out: int, size_out: int
) -> None:
    program = PROGRAMS[handle]
    build = program.build_for(program.find_device(device))
    info.answer(BUILD_INFO, name, room, value_out, size_out, build)
