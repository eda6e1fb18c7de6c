"""Kernel objects and their arguments."""

from lanewise import runtime
from lanewise.api.opencl import constants as cl
from lanewise.api.opencl import pointers
from lanewise.api.opencl.devices import Device
from lanewise.api.opencl.errors import CLError
from lanewise.api.opencl.memory import BUFFERS, IMAGES
from lanewise.api.opencl.objects import Live, Object
from lanewise.api.opencl.pointers import WORD
from lanewise.api.opencl.programs import PROGRAMS, Program
from lanewise.api.opencl.samplers import SAMPLERS
from lanewise.api.opencl.svm import check_svm
from lanewise.compiler.images import Order, Shape
from lanewise.compiler.program import Kind, Parameter

KERNELS: "Live[Kernel]" = Live(cl.INVALID_KERNEL, "kernel")

_get_word = WORD.unpack
_IMAGE_TYPES = {
    "image1d_t": Shape.IMAGE1D,
    "image1d_buffer_t": Shape.IMAGE1D_BUFFER,
    "image1d_array_t": Shape.IMAGE1D_ARRAY,
    "image2d_t": Shape.IMAGE2D,
    "image2d_depth_t": Shape.IMAGE2D,
    "image2d_array_t": Shape.IMAGE2D_ARRAY,
    "image2d_array_depth_t": Shape.IMAGE2D_ARRAY,
    "image3d_t": Shape.IMAGE3D,
}
_INDIRECT_ACCESS = (
    cl.KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL,
    cl.KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL,
    cl.KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL,
)
_FORBIDDEN_FLAGS = {
    "read_only": cl.MEM_WRITE_ONLY,
    "write_only": cl.MEM_READ_ONLY,
    "read_write": cl.MEM_WRITE_ONLY | cl.MEM_READ_ONLY,
}


class Kernel(Object):
    live = KERNELS

    def __init__(self, program: Program, by_device: dict[Device, runtime.Kernel]) -> None:
        self.program = program
        self.context = program.context
        self.by_device = by_device
        self.cores = tuple(dict.fromkeys(by_device.values()))
        """More than one only if devices were built apart. Each gets every argument."""
        self.sole_core = self.cores[0] if len(self.cores) == 1 else None
        self.signature = self.cores[0].signature
        parameters = list(enumerate(self.signature.parameters))
        self.value_sizes = {i: each.size for i, each in parameters if each.kind == Kind.VALUE}
        self.buffers = {i for i, each in parameters if each.kind == Kind.BUFFER}
        program.kernel_count += 1
        super().__init__(program)

    def destroy(self) -> None:
        self.program.kernel_count -= 1

    def parameter(self, index: int) -> Parameter:
        parameters = self.signature.parameters
        if index >= len(parameters):
            raise CLError(
                cl.INVALID_ARG_INDEX,
                f"kernel {self.signature.name} has no argument {index}",
            )
        return parameters[index]

    def refusal(self, code: int, index: int, fault: str) -> CLError:
        name = self.parameter(index).name
        return CLError(code, f"argument {index} ({name}) of kernel {self.signature.name} {fault}")


def _create(program: Program, name: str) -> int:
    executables = program.executables(name)
    distinct = dict.fromkeys(executables.values())
    signatures = [each.code.kernels.get(name) for each in distinct]
    if not any(signatures) or any(name in each.code.initializers for each in distinct):
        raise CLError(cl.INVALID_KERNEL_NAME, f"the program has no kernel named {name!r}")
    shapes = {each and tuple((p.kind, p.size) for p in each.parameters) for each in signatures}
    if len(shapes) > 1:
        raise CLError(cl.INVALID_KERNEL_DEFINITION, f"kernel {name} differs between devices")
    cores = {executable: runtime.Kernel(executable, name) for executable in distinct}
    return Kernel(program, {device: cores[each] for device, each in executables.items()}).handle


def clCreateKernel(handle: int, name: bytes | None) -> int:
    program = PROGRAMS[handle]
    if name is None:
        raise CLError(cl.INVALID_VALUE, "the kernel's name is NULL")
    return _create(program, name.decode(errors="replace"))


def clCreateKernelsInProgram(handle: int, room: int, kernels_out: int, count_out: int) -> None:
    program = PROGRAMS[handle]
    names = program.kernel_names()
    if kernels_out:
        if room < len(names):
            raise CLError(cl.INVALID_VALUE, f"there is room for {room} of {len(names)} kernels")
        handles: list[int] = []
        try:
            handles.extend(_create(program, name) for name in names)
        except BaseException:
            for made in handles:
                clReleaseKernel(made)
            raise
        pointers.write_words(kernels_out, handles)
    pointers.write_uint(count_out, len(names))


def clCloneKernel(handle: int) -> int:
    kernel = KERNELS[handle]
    twins = {core: core.clone() for core in kernel.cores}
    by_device = {device: twins[core] for device, core in kernel.by_device.items()}
    return Kernel(kernel.program, by_device).handle


def clRetainKernel(handle: int) -> None:
    KERNELS[handle].retain()


def clReleaseKernel(handle: int) -> None:
    KERNELS[handle].release()


def clSetKernelArg(handle: int, index: int, size: int, value: bytes | None) -> None:
    """Values and buffers that are right take the shortest way."""
    kernel = KERNELS[handle]
    if value:
        if kernel.value_sizes.get(index) == size and (sole := kernel.sole_core):
            sole.set_value(index, value)
            return
        if index in kernel.buffers:
            buffer = BUFFERS.get(_get_word(value)[0]) if size == 8 else None
            if buffer is not None and buffer.context is kernel.context:
                for core in kernel.cores:
                    core.set_buffer(index, buffer.memory)
                return
    _SETTERS[kernel.parameter(index).kind](kernel, index, size, value)


def _set_value(kernel: Kernel, index: int, size: int, value: bytes | None) -> None:
    if value is None:
        raise kernel.refusal(cl.INVALID_ARG_VALUE, index, "needs a value, not NULL")
    if size != (expected := kernel.value_sizes[index]):
        raise kernel.refusal(cl.INVALID_ARG_SIZE, index, f"has {expected} bytes, not {size}")
    if len(value) != size:
        raise kernel.refusal(cl.OUT_OF_RESOURCES, index, "is over the limit of 64 KiB")
    for core in kernel.cores:
        core.set_value(index, value)


def _read_handle(kernel: Kernel, index: int, size: int, value: bytes | None) -> int:
    if size != WORD.size:
        raise kernel.refusal(cl.INVALID_ARG_SIZE, index, f"is a handle of 8 bytes, not {size}")
    return int.from_bytes(value or b"", "little")


def _set_buffer(kernel: Kernel, index: int, size: int, value: bytes | None) -> None:
    memory = None
    if handle := _read_handle(kernel, index, size, value):
        kernel.context.check_owns(buffer := BUFFERS[handle])
        memory = buffer.memory
    for core in kernel.cores:
        core.set_buffer(index, memory)


def _set_local(kernel: Kernel, index: int, size: int, value: bytes | None) -> None:
    if value is not None:
        raise kernel.refusal(cl.INVALID_ARG_VALUE, index, "is local memory, so takes NULL")
    for core in kernel.cores:
        core.set_local(index, size)


def _set_image(kernel: Kernel, index: int, size: int, value: bytes | None) -> None:
    image, parameter = IMAGES[_read_handle(kernel, index, size, value)], kernel.parameter(index)
    kernel.context.check_owns(image)
    lacks_depth = (
        parameter.type_name.endswith("_depth_t") and image.core.format.order != Order.DEPTH
    )
    if lacks_depth or _IMAGE_TYPES.get(parameter.type_name, image.type) != image.type:
        raise kernel.refusal(cl.INVALID_MEM_OBJECT, index, f"needs an {parameter.type_name}")
    if image.flags & _FORBIDDEN_FLAGS[parameter.access]:
        fault = f"is {parameter.access}, which the image's flags forbid"
        raise kernel.refusal(cl.INVALID_ARG_VALUE, index, fault)
    for core in kernel.cores:
        core.set_image(index, image.core)


def _set_sampler(kernel: Kernel, index: int, size: int, value: bytes | None) -> None:
    sampler = SAMPLERS[_read_handle(kernel, index, size, value)]
    kernel.context.check_owns(sampler)
    for core in kernel.cores:
        core.set_sampler(index, sampler.bits)


_SETTERS = {
    Kind.VALUE: _set_value,
    Kind.BUFFER: _set_buffer,
    Kind.LOCAL: _set_local,
    Kind.IMAGE: _set_image,
    Kind.SAMPLER: _set_sampler,
}


def clSetKernelArgSVMPointer(handle: int, index: int, address: int) -> None:
    kernel = KERNELS[handle]
    check_svm(kernel.context)
    set_pointer(kernel, index, address)


def set_pointer(kernel: Kernel, index: int, address: int) -> None:
    if index not in kernel.buffers:
        raise kernel.refusal(cl.INVALID_ARG_VALUE, index, "is not a global or constant pointer")
    for core in kernel.cores:
        core.set_pointer(index, address)


def clSetKernelExecInfo(handle: int, name: int, size: int, value: int) -> None:
    """Kernels can always reach every SVM and USM allocation, so this only checks."""
    kernel = KERNELS[handle]
    if size and not value:
        raise CLError(cl.INVALID_VALUE, "the value is NULL")
    if name == cl.KERNEL_EXEC_INFO_SVM_PTRS and size % WORD.size == 0:
        check_svm(kernel.context)
    elif name == cl.KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM and size == pointers.UINT.size:
        if any(pointers.read_bytes(value, size)):
            raise CLError(cl.INVALID_OPERATION, "no device supports fine-grained system SVM")
    elif not (
        (name in _INDIRECT_ACCESS and size == pointers.UINT.size)
        or (name == cl.KERNEL_EXEC_INFO_USM_PTRS_INTEL and size % WORD.size == 0)
    ):
        raise CLError(cl.INVALID_VALUE, f"no execution setting {name:#x} takes {size} bytes")
