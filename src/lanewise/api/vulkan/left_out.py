"""Drawing, and the other parts of Vulkan 1.2 that a client may ask about but cannot have."""

import ctypes

from lanewise.api.vulkan import structures
from lanewise.api.vulkan.errors import unsupported
from lanewise.api.vulkan.objects import Live, Object, destroyer
from lanewise.api.vulkan.structures import at, fill, uint

_INERT: "Live[Inert]" = Live("render pass or framebuffer")


class Inert(Object):
    """It can be made, so that a client gets as far as the pipeline, whose failure it expects."""

    live = _INERT


def vkCreateRenderPass(device: int, info_at: int, allocator: int, handle_out: int) -> None:
    Inert().publish(handle_out)


def vkCreateGraphicsPipelines(
    device: int, cache: int, count: int, infos: int, allocator: int, handles_out: int
) -> None:
    ctypes.memset(handles_out, 0, 8 * count)
    raise unsupported("graphics pipelines: it is a compute-only driver")


def vkGetRenderAreaGranularity(device: int, render_pass: int, extent_out: int) -> None:
    at(uint * 2, extent_out)[:] = 1, 1


def refuse(handle: int) -> None:
    raise unsupported("this command: it is a compute-only driver")


def vkGetImageSparseMemoryRequirements(device: int, image: int, count_out: int) -> None:
    at(uint, count_out).value = 0


def vkGetPhysicalDeviceSparseImageFormatProperties(
    device: int, format: int, type: int, samples: int, usage: int, tiling: int, count_out: int
) -> None:
    at(uint, count_out).value = 0


def vkGetPhysicalDeviceExternalBufferProperties(device: int, info_at: int, out: int) -> None:
    fill(at(structures.ExternalBufferProperties, out), {})


def vkGetPhysicalDeviceExternalFenceProperties(device: int, info_at: int, out: int) -> None:
    fill(at(structures.ExternalFenceProperties, out), {})


def vkGetPhysicalDeviceExternalSemaphoreProperties(device: int, info_at: int, out: int) -> None:
    fill(at(structures.ExternalSemaphoreProperties, out), {})


vkCreateRenderPass2 = vkCreateFramebuffer = vkCreateRenderPass
vkDestroyRenderPass = vkDestroyFramebuffer = destroyer(_INERT)
vkGetImageSparseMemoryRequirements2 = vkGetImageSparseMemoryRequirements
vkGetPhysicalDeviceSparseImageFormatProperties2 = vkGetImageSparseMemoryRequirements
