"""The formats of images and texel buffers, and what each can be used for."""

from lanewise.api.vulkan import constants as vk
from lanewise.api.vulkan import structures
from lanewise.api.vulkan.errors import VulkanError
from lanewise.api.vulkan.instances import PHYSICAL_DEVICES, PhysicalDevice
from lanewise.api.vulkan.structures import at, fill, fill_chain
from lanewise.compiler import images
from lanewise.compiler.images import Channel, Format, Order

# Vulkan numbers the formats of one shape in a run. These are distances from its first.
_BYTES = {
    0: Channel.UNORM_INT8,
    1: Channel.SNORM_INT8,
    4: Channel.UNSIGNED_INT8,
    5: Channel.SIGNED_INT8,
}
_SHORTS = {
    **{0: Channel.UNORM_INT16, 1: Channel.SNORM_INT16, 4: Channel.UNSIGNED_INT16},
    **{5: Channel.SIGNED_INT16, 6: Channel.HALF_FLOAT},
}
_WORDS = {0: Channel.UNSIGNED_INT32, 1: Channel.SIGNED_INT32, 2: Channel.FLOAT}

FORMATS = {
    first + distance: Format(order, channel)
    for first, order, channels in (
        (vk.FORMAT_R8_UNORM, Order.R, _BYTES),
        (vk.FORMAT_R8G8_UNORM, Order.RG, _BYTES),
        (vk.FORMAT_R8G8B8A8_UNORM, Order.RGBA, _BYTES),
        (vk.FORMAT_B8G8R8A8_UNORM, Order.BGRA, _BYTES),
        (vk.FORMAT_A8B8G8R8_UNORM_PACK32, Order.RGBA, _BYTES),
        (vk.FORMAT_R8G8B8A8_SRGB, Order.SRGBA, {0: Channel.UNORM_INT8}),
        (vk.FORMAT_B8G8R8A8_SRGB, Order.SBGRA, {0: Channel.UNORM_INT8}),
        (vk.FORMAT_R16_UNORM, Order.R, _SHORTS),
        (vk.FORMAT_R16G16_UNORM, Order.RG, _SHORTS),
        (vk.FORMAT_R16G16B16A16_UNORM, Order.RGBA, _SHORTS),
        (vk.FORMAT_R32_UINT, Order.R, _WORDS),
        (vk.FORMAT_R32G32_UINT, Order.RG, _WORDS),
        (vk.FORMAT_R32G32B32A32_UINT, Order.RGBA, _WORDS),
    )
    for distance, channel in channels.items()
}

_FEATURE_FOR_USE = {
    vk.IMAGE_USAGE_TRANSFER_SRC_BIT: vk.FORMAT_FEATURE_TRANSFER_SRC_BIT,
    vk.IMAGE_USAGE_TRANSFER_DST_BIT: vk.FORMAT_FEATURE_TRANSFER_DST_BIT,
    vk.IMAGE_USAGE_SAMPLED_BIT: vk.FORMAT_FEATURE_SAMPLED_IMAGE_BIT,
    vk.IMAGE_USAGE_STORAGE_BIT: vk.FORMAT_FEATURE_STORAGE_IMAGE_BIT,
}
_FLAGS = (
    vk.IMAGE_CREATE_MUTABLE_FORMAT_BIT
    | vk.IMAGE_CREATE_CUBE_COMPATIBLE_BIT
    | vk.IMAGE_CREATE_2D_ARRAY_COMPATIBLE_BIT
    | vk.IMAGE_CREATE_EXTENDED_USAGE_BIT
    | vk.IMAGE_CREATE_ALIAS_BIT
)
_LARGEST = {
    vk.IMAGE_TYPE_1D: (images.MAX_2D_SIZE, 1, 1),
    vk.IMAGE_TYPE_2D: (images.MAX_2D_SIZE, images.MAX_2D_SIZE, 1),
    vk.IMAGE_TYPE_3D: (images.MAX_3D_SIZE,) * 3,
}


def _refuse(what: str) -> VulkanError:
    return VulkanError(vk.ERROR_FORMAT_NOT_SUPPORTED, f"lanewise does not support {what}")


def format_of(number: int) -> Format:
    if number not in FORMATS:
        raise _refuse(f"the format {number}")
    return FORMATS[number]


def _features(number: int) -> dict[str, int]:
    if not (format := FORMATS.get(number)):
        return {}
    image, buffer = sum(_FEATURE_FOR_USE.values()), 0
    if "SIGNED" not in format.channel.name:
        image |= vk.FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT
    if format in images.supported_formats(images.Shape.IMAGE2D, kernels_write=True):
        buffer = (
            vk.FORMAT_FEATURE_UNIFORM_TEXEL_BUFFER_BIT | vk.FORMAT_FEATURE_STORAGE_TEXEL_BUFFER_BIT
        )
    else:
        image &= ~vk.FORMAT_FEATURE_STORAGE_IMAGE_BIT
    if number in (vk.FORMAT_R32_UINT, vk.FORMAT_R32_SINT):
        image |= vk.FORMAT_FEATURE_STORAGE_IMAGE_ATOMIC_BIT
        buffer |= vk.FORMAT_FEATURE_STORAGE_TEXEL_BUFFER_ATOMIC_BIT
    return {"linearTilingFeatures": image, "optimalTilingFeatures": image, "bufferFeatures": buffer}


def image_limits(
    device: PhysicalDevice, format: int, type: int, usage: int, flags: int
) -> dict[str, int]:
    """Those of a VkImageFormatProperties. Raises if there can be no such image."""
    format_of(format)
    features = (
        -1
        if flags & vk.IMAGE_CREATE_EXTENDED_USAGE_BIT
        else _features(format)["linearTilingFeatures"]
    )
    if lacking := usage & ~sum(use for use, needs in _FEATURE_FOR_USE.items() if features & needs):
        raise _refuse(f"the image usage {lacking:#x} with the format {format}")
    if flags & ~_FLAGS or type not in _LARGEST:
        raise _refuse(f"images of type {type} with the flags {flags:#x}")
    return {
        **dict(zip(("width", "height", "depth"), _LARGEST[type], strict=True)),
        "maxMipLevels": _LARGEST[type][0].bit_length(),
        "maxArrayLayers": 1 if type == vk.IMAGE_TYPE_3D else images.MAX_LAYERS,
        "sampleCounts": 1,
        "maxResourceSize": device.info.max_allocation_bytes,
    }


def vkGetPhysicalDeviceFormatProperties(handle: int, format: int, out: int) -> None:
    fill(at(structures.FormatProperties, out), _features(format))


def vkGetPhysicalDeviceFormatProperties2(handle: int, format: int, out: int) -> None:
    fill(at(structures.FormatProperties2, out), _features(format))


def vkGetPhysicalDeviceImageFormatProperties(
    handle: int, format: int, type: int, tiling: int, usage: int, flags: int, out: int
) -> None:
    fill(answer := at(structures.ImageFormatProperties, out), {})
    fill(answer, image_limits(PHYSICAL_DEVICES[handle], format, type, usage, flags))


def vkGetPhysicalDeviceImageFormatProperties2(handle: int, info_at: int, out: int) -> None:
    info = at(structures.PhysicalDeviceImageFormatInfo2, info_at)
    fill_chain(answer := at(structures.ImageFormatProperties2, out), {})
    external = structures.find(info, structures.PhysicalDeviceExternalImageFormatInfo)
    if external and external.handleType:
        raise _refuse("external memory")
    device = PHYSICAL_DEVICES[handle]
    fill(answer, image_limits(device, info.format, info.type, info.usage, info.flags))
