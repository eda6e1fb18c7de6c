"""What the shim sees: the entry points of all the modules, and how their errors become codes."""

from collections.abc import Callable, Iterable
from typing import Any

from lanewise import log, runtime
from lanewise.api.opencl import (
    buffers,
    building,
    contexts,
    device_info,
    devices,
    events,
    image_commands,
    images,
    kernel_info,
    kernels,
    launches,
    memory,
    objects,
    platforms,
    pointers,
    programs,
    queues,
    rectangles,
    samplers,
    svm,
)
from lanewise.api.opencl import constants as cl
from lanewise.api.opencl.errors import CLError
from lanewise.compiler.program import CompileError
from lanewise.shim.handles import HandlePool

MODULES = (
    *(platforms, devices, device_info, contexts, queues, events),
    *(memory, buffers, rectangles, images, image_commands, samplers, svm),
    *(programs, building, kernels, kernel_info, launches),
)

_CODES = (
    (runtime.ArgumentError, cl.INVALID_KERNEL_ARGS),
    (runtime.GlobalSizeError, cl.INVALID_GLOBAL_WORK_SIZE),
    (runtime.OffsetError, cl.INVALID_GLOBAL_OFFSET),
    (runtime.GroupSizeError, cl.INVALID_WORK_GROUP_SIZE),
    (runtime.ItemSizeError, cl.INVALID_WORK_ITEM_SIZE),
    (runtime.OutOfMemoryError, cl.MEM_OBJECT_ALLOCATION_FAILURE),
    (runtime.DeviceError, cl.OUT_OF_RESOURCES),
    (CompileError, cl.INVALID_PROGRAM_EXECUTABLE),  # Machine code is made at the first launch.
    (MemoryError, cl.OUT_OF_HOST_MEMORY),
)


def __getattr__(name: str) -> Callable[..., int | None]:
    if not name.startswith("cl"):
        raise AttributeError(name)
    return _find(name, MODULES) or _load_late(name)


def _load_late(name: str) -> Callable[..., int | None]:
    """Most hosts call nothing in these modules, and so never pay for them."""
    from lanewise.api.opencl import command_buffers, left_out, usm

    return _find(name, (usm, command_buffers, left_out)) or left_out.extension


def _find(name: str, modules: Iterable[object]) -> Callable[..., int | None] | None:
    return next((getattr(module, name) for module in modules if hasattr(module, name)), None)


def attach(dispatch: int, root: int) -> None:
    objects.Object.pool = HandlePool(dispatch)
    platforms.Platform.handle = root


def failed(name: str, error: Exception, arguments: tuple[Any, ...]) -> tuple[int, int]:
    """Report why a call failed, and give the shim its status and result."""
    if not isinstance(error, CLError):
        error = CLError(*runtime.translate_error(name, error, _CODES, cl.OUT_OF_RESOURCES))
    sentence = f"{name}: {error.reason}"
    log.debug(f"{sentence} (error {error.code})")
    if context := _context(name, arguments):
        context.report(sentence)
    return error.code, error.result


def _context(name: str, arguments: tuple[Any, ...]) -> contexts.Context | None:
    """Of the first object that the call names."""
    if name == "clWaitForEvents" and all(arguments):
        arguments = pointers.read_words(arguments[1], 1)
    for argument in arguments[:2]:
        found = objects.find_any(argument) if isinstance(argument, int) else None
        if found and not isinstance(found, devices.Device):
            return found.context
    return None
