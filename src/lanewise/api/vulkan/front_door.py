"""What the shim sees: the entry points of all the modules, and how their errors become results."""

from collections.abc import Callable
from typing import Any

from lanewise import log, runtime
from lanewise.api.vulkan import (
    command_buffers,
    descriptors,
    devices,
    dispatches,
    formats,
    images,
    instances,
    left_out,
    memory,
    pipeline_caches,
    pipelines,
    queries,
    synchronisation,
    transfers,
)
from lanewise.api.vulkan import constants as vk
from lanewise.api.vulkan.entry_points import REFUSED
from lanewise.api.vulkan.errors import VulkanError
from lanewise.compiler.program import CompileError

MODULES = (
    *(instances, formats, devices, memory, images, descriptors, pipeline_caches, pipelines),
    *(command_buffers, dispatches, transfers, synchronisation, queries, left_out),
)

_CODES = (
    (runtime.OutOfMemoryError, vk.ERROR_OUT_OF_DEVICE_MEMORY),
    (runtime.DeviceError, vk.ERROR_DEVICE_LOST),
    (CompileError, vk.ERROR_INVALID_SHADER_NV),  # Vulkan's only word for a bad shader.
    (MemoryError, vk.ERROR_OUT_OF_HOST_MEMORY),
)
# Vulkan has no build log, and wgpu calls each of these a lost device. Clients expect the others.
_UNEXPECTED = vk.ERROR_INVALID_SHADER_NV, vk.ERROR_FEATURE_NOT_PRESENT, vk.ERROR_UNKNOWN


def __getattr__(name: str) -> Callable[..., int | None]:
    found = (getattr(module, name) for module in MODULES if hasattr(module, name))
    function = left_out.refuse if name in REFUSED else next(found, None)
    if not (function and name.startswith("vk")):
        raise AttributeError(name)
    return function


def attach(dispatch: int, root: int) -> None:
    """Vulkan's loader keeps the dispatch tables."""


def failed(name: str, error: Exception, arguments: tuple[Any, ...]) -> tuple[int, int]:
    """Report why a call failed, and give the shim its result."""
    if not isinstance(error, VulkanError):
        error = VulkanError(*runtime.translate_error(name, error, _CODES, vk.ERROR_UNKNOWN))
    report = log.say if error.code in _UNEXPECTED else log.debug
    if name.startswith("vkCmd") and (commands := command_buffers.COMMAND_BUFFERS.get(arguments[0])):
        report = log.debug  # The first is said when recording ends.
        commands.error = commands.error or VulkanError(error.code, f"{name}: {error}")
    report(f"{name}: {error} (error {error.code})")
    return error.code, 0
