"""What the shim sees: the entry points of all the modules, and how their errors become codes."""

from collections.abc import Callable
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
    left_out,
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
    *(programs, building, kernels, kernel_info, launches, left_out),
)

# The first that fits applies.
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
    found = (getattr(module, name) for module in MODULES if hasattr(module, name))
    return next(found, None) or _load_late(name)


def _load_late(name: str) -> Callable[..., int | None]:
    """Most hosts use neither of these extensions, and so never pay for them."""
    from lanewise.api.opencl import command_buffers, usm

    return getattr(usm, name, getattr(command_buffers, name, left_out.extension))


def attach(dispatch: int, root: int) -> None:
    objects.Object.pool = HandlePool(dispatch)
    platforms.Platform.handle = root


def failed(name: str, error: Exception, arguments: tuple[Any, ...]) -> tuple[int, int]:
    """Report why a call failed, and give the shim its status and result."""
    refusal = error if isinstance(error, CLError) else _translate(name, error)
    sentence = f"{name}: {refusal.reason}"
    log.debug(f"{sentence} (error {refusal.code})")
    if context := _context(name, arguments):
        context.report(sentence)
    return refusal.code, refusal.result


def _translate(name: str, error: Exception) -> CLError:
    for kind, code in _CODES:
        if isinstance(error, kind):
            return CLError(code, str(error) or "the host is out of memory")
    try:
        raise error
    except Exception:
        log.exception(f"internal error in {name}")
    return CLError(cl.OUT_OF_RESOURCES, f"internal error in lanewise: {error!r}")


def _context(name: str, arguments: tuple[Any, ...]) -> contexts.Context | None:
    """Of the first object that the call names."""
    if name == "clWaitForEvents" and all(arguments):
        arguments = pointers.read_words(arguments[1], 1)
    for argument in arguments[:2]:
        found = objects.find_any(argument) if isinstance(argument, int) else None
        if found and not isinstance(found, devices.Device):
            return found.context
    return None
