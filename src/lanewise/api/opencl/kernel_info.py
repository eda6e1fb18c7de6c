"""Queries about kernels, their arguments, their work-groups and their sub-groups."""

from math import prod
from typing import NamedTuple

from lanewise.api.opencl import constants as cl
from lanewise.api.opencl import info, pointers
from lanewise.api.opencl.devices import Device
from lanewise.api.opencl.errors import CLError
from lanewise.api.opencl.info import text, uint, word, words
from lanewise.api.opencl.kernels import KERNELS, Kernel
from lanewise.rounding import divide_up

_ADDRESS_SPACES = (
    cl.KERNEL_ARG_ADDRESS_PRIVATE,
    cl.KERNEL_ARG_ADDRESS_GLOBAL,
    cl.KERNEL_ARG_ADDRESS_CONSTANT,
    cl.KERNEL_ARG_ADDRESS_LOCAL,
)
_ACCESS = {
    "read_only": cl.KERNEL_ARG_ACCESS_READ_ONLY,
    "write_only": cl.KERNEL_ARG_ACCESS_WRITE_ONLY,
    "read_write": cl.KERNEL_ARG_ACCESS_READ_WRITE,
    "none": cl.KERNEL_ARG_ACCESS_NONE,
}
_QUALIFIERS = {
    "const": cl.KERNEL_ARG_TYPE_CONST,
    "restrict": cl.KERNEL_ARG_TYPE_RESTRICT,
    "volatile": cl.KERNEL_ARG_TYPE_VOLATILE,
}

KERNEL_INFO: info.Table = {
    cl.KERNEL_FUNCTION_NAME: (text, lambda kernel: kernel.signature.name),
    cl.KERNEL_NUM_ARGS: (uint, lambda kernel: len(kernel.signature.parameters)),
    cl.KERNEL_REFERENCE_COUNT: (uint, lambda kernel: kernel.references),
    cl.KERNEL_CONTEXT: (word, lambda kernel: kernel.context.handle),
    cl.KERNEL_PROGRAM: (word, lambda kernel: kernel.program.handle),
    cl.KERNEL_ATTRIBUTES: (
        text,
        lambda kernel: (
            kernel.signature.attributes
            if not (kernel.program.binaries or kernel.program.il)
            else ""
        ),
    ),
}

ARGUMENT_INFO: info.Table = {
    cl.KERNEL_ARG_ADDRESS_QUALIFIER: (uint, lambda each: _ADDRESS_SPACES[each.address_space]),
    cl.KERNEL_ARG_ACCESS_QUALIFIER: (uint, lambda each: _ACCESS[each.access]),
    cl.KERNEL_ARG_TYPE_NAME: (text, lambda each: each.type_name),
    cl.KERNEL_ARG_TYPE_QUALIFIER: (
        word,
        lambda each: sum(bit for name, bit in _QUALIFIERS.items() if name in each.qualifiers),
    ),
    cl.KERNEL_ARG_NAME: (text, lambda each: each.name),
}


GROUP_INFO: info.Table = {
    cl.KERNEL_WORK_GROUP_SIZE: (word, lambda core, device: device.info.max_group_items),
    cl.KERNEL_COMPILE_WORK_GROUP_SIZE: (
        words,
        lambda core, device: core.signature.required_group or (0, 0, 0),
    ),
    cl.KERNEL_LOCAL_MEM_SIZE: (
        word,
        lambda core, device: min(core.signature.local_bytes + core.dynamic_local_bytes, 2**64 - 1),
    ),
    cl.KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE: (
        word,
        lambda core, device: device.info.sub_group_size,
    ),
    cl.KERNEL_PRIVATE_MEM_SIZE: (word, lambda core, device: core.signature.private_bytes),
    cl.KERNEL_SPILL_MEM_SIZE_INTEL: (word, 0),
}


class SubGroups(NamedTuple):
    """Those of one kernel on one device."""

    size: int
    required_size: int
    max_group_items: int


def _group_items(given: tuple[int, ...]) -> int:
    if not 1 <= len(given) <= 3:
        raise CLError(cl.INVALID_VALUE, "the input must be a local size of 1 to 3 dimensions")
    return prod(given)


def _sub_group_size(groups: SubGroups, given: tuple[int, ...], room: int) -> int:
    _group_items(given)
    return groups.size


def _sub_group_count(groups: SubGroups, given: tuple[int, ...], room: int) -> int:
    return min(divide_up(_group_items(given), groups.size), 2**64 - 1)


def _local_size(groups: SubGroups, given: tuple[int, ...], room: int) -> list[int]:
    """For a number of sub-groups, in as many dimensions as the host has left room for."""
    if len(given) != 1:
        raise CLError(cl.INVALID_VALUE, "the input must be one number of sub-groups")
    dimensions = min(max(room // 8, 1), 3)
    items = given[0] * groups.size
    fits = 0 < items <= groups.max_group_items
    return ([items, 1, 1] if fits else [0, 0, 0])[:dimensions]


SUB_GROUP_INFO: info.Table = {
    cl.KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE: (word, _sub_group_size),
    cl.KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE: (word, _sub_group_count),
    cl.KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT: (words, _local_size),
    cl.KERNEL_MAX_NUM_SUB_GROUPS: (
        word,
        lambda groups, *_: divide_up(groups.max_group_items, groups.size),
    ),
    cl.KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL: (word, lambda groups, *_: groups.required_size),
    cl.KERNEL_COMPILE_NUM_SUB_GROUPS: (word, 0),
}


def _find_device(kernel: Kernel, handle: int) -> Device:
    """NULL stands for the kernel's device, if it has only one."""
    if not handle and len(kernel.by_device) == 1:
        return next(iter(kernel.by_device))
    if (device := kernel.context.find_device(handle)) not in kernel.by_device:
        raise CLError(cl.INVALID_DEVICE, f"the kernel was not built for {device.info.name}")
    return device


def clGetKernelInfo(handle: int, name: int, room: int, value_out: int, size_out: int) -> None:
    info.answer(KERNEL_INFO, name, room, value_out, size_out, KERNELS[handle])


def clGetKernelArgInfo(
    handle: int, index: int, name: int, room: int, value_out: int, size_out: int
) -> None:
    kernel = KERNELS[handle]
    parameter = kernel.parameter(index)
    if name in ARGUMENT_INFO and not kernel.program.describes_arguments:
        raise CLError(
            cl.KERNEL_ARG_INFO_NOT_AVAILABLE, "the build options lack -cl-kernel-arg-info"
        )
    info.answer(ARGUMENT_INFO, name, room, value_out, size_out, parameter)


def clGetKernelWorkGroupInfo(
    handle: int, device_handle: int, name: int, room: int, value_out: int, size_out: int
) -> None:
    kernel = KERNELS[handle]
    device = _find_device(kernel, device_handle)
    info.answer(GROUP_INFO, name, room, value_out, size_out, kernel.by_device[device], device)


def clGetKernelSubGroupInfo(
    handle: int,
    device_handle: int,
    name: int,
    input_size: int,
    input: int,
    room: int,
    value_out: int,
    size_out: int,
) -> None:
    device = _find_device(kernel := KERNELS[handle], device_handle)
    required = kernel.by_device[device].signature.required_sub_group
    groups = SubGroups(
        required or device.info.sub_group_size, required, device.info.max_group_items
    )
    readable = input and input_size in (8, 16, 24)
    given = pointers.read_words(input, input_size // 8) if readable else ()
    info.answer(SUB_GROUP_INFO, name, room, value_out, size_out, groups, given, room)


clGetKernelSubGroupInfoKHR = clGetKernelSubGroupInfo
