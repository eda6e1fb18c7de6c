"""Images, their views, texel buffers and samplers.

Whatever its tiling, an image is its mip levels one after another, each of packed rows. Layers lie
along z, as the runtime has them.
"""

from math import prod
from typing import Any, NamedTuple

from lanewise import runtime
from lanewise.api.vulkan import constants as vk
from lanewise.api.vulkan import structures
from lanewise.api.vulkan.devices import DEVICES, Device
from lanewise.api.vulkan.errors import VulkanError, invalid, unsupported
from lanewise.api.vulkan.formats import format_of, image_limits
from lanewise.api.vulkan.memory import BUFFERS, Range, Resource
from lanewise.api.vulkan.objects import Live, Object, destroyer
from lanewise.api.vulkan.structures import array, at, fill, fill_chain
from lanewise.compiler import images
from lanewise.compiler.facts import Size
from lanewise.compiler.images import Addressing, Border, Format

IMAGES: "Live[Image]" = Live("image")
IMAGE_VIEWS: "Live[ImageView]" = Live("image view")
BUFFER_VIEWS: "Live[BufferView]" = Live("buffer view")
SAMPLERS: "Live[Sampler]" = Live("sampler")

_ADDRESSING = {
    vk.SAMPLER_ADDRESS_MODE_REPEAT: Addressing.REPEAT,
    vk.SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT: Addressing.MIRRORED_REPEAT,
    vk.SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE: Addressing.CLAMP_TO_EDGE,
    vk.SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER: Addressing.CLAMP,
}
# Vulkan has two of each, for floats and for integers.
_BORDERS = Border.TRANSPARENT_BLACK, Border.OPAQUE_BLACK, Border.OPAQUE_WHITE


class Level(NamedTuple):
    size: Size
    layout: runtime.Layout  # From the start of the image.


class Image(Resource):
    live = IMAGES

    def __init__(self, device: Device, info: Any) -> None:
        limits = image_limits(device.physical, info.format, info.imageType, info.usage, info.flags)
        width, height, depth = size_of(info.extent)
        asked = {
            **{"width": width, "height": height, "depth": depth, "sampleCounts": info.samples},
            **{"maxMipLevels": info.mipLevels, "maxArrayLayers": info.arrayLayers},
        }
        for name, value in asked.items():
            if not 1 <= value <= limits[name]:
                reason = f"the image asks for {value} where {name} is {limits[name]}"
                raise VulkanError(vk.ERROR_FORMAT_NOT_SUPPORTED, reason)
        self.format = format_of(info.format)
        self.pixel_bytes = images.FORMATS[self.format]
        self.is_3d = info.imageType == vk.IMAGE_TYPE_3D
        self.levels: list[Level] = []
        end = 0
        for level in range(info.mipLevels):
            x, y, z = (max(side >> level, 1) for side in (width, height, depth))
            row, size = x * self.pixel_bytes, (x, y, z * info.arrayLayers)
            self.levels.append(Level(size, runtime.Layout(end, row, row * y)))
            end += prod(size) * self.pixel_bytes
        super().__init__(device, end)

    def level(self, number: int) -> Level:
        if number >= len(self.levels):
            raise invalid(f"the image has no mip level {number}")
        return self.levels[number]

    def layers(self, number: int, first: int, count: int) -> tuple[Range, Size]:
        """Whole layers of a mip level, or slices of a 3D image."""
        (width, height, depth), (start, _, pitch) = self.level(number)
        count = depth - first if count == vk.REMAINING_ARRAY_LAYERS else count
        if not 0 < count <= depth - first:
            raise invalid(f"the image lacks {count} layers from {first}")
        return self.range(start + first * pitch, count * pitch), (width, height, count)

    def level_numbers(self, subresources: Any) -> range:
        first, count = subresources.baseMipLevel, subresources.levelCount
        return range(first, len(self.levels) if count == vk.REMAINING_MIP_LEVELS else first + count)


class View(Object):
    """Pixels as a shader sees them."""

    def __init__(self, range: Range, format: Format, size: Size, levels: int = 1) -> None:
        self.range = range
        self.core = runtime.Image(range.memory.part(range.offset, range.size), format, size)
        self.levels = levels


class ImageView(View):
    live = IMAGE_VIEWS


class BufferView(View):
    live = BUFFER_VIEWS


class Sampler(Object):
    live = SAMPLERS

    def __init__(self, info: Any) -> None:
        modes = info.addressModeU, info.addressModeV, info.addressModeW
        if not _ADDRESSING.keys() >= set(modes) or info.magFilter > vk.FILTER_LINEAR:
            raise unsupported(f"the address modes {modes} with the filter {info.magFilter}")
        normalised, linear = not info.unnormalizedCoordinates, info.magFilter == vk.FILTER_LINEAR
        if info.borderColor > vk.BORDER_COLOR_INT_OPAQUE_WHITE:
            raise unsupported("custom border colours")
        (u, v, w), border = map(_ADDRESSING.__getitem__, modes), _BORDERS[info.borderColor // 2]
        self.bits = images.sampler_bits(normalised, u, linear, (v, w), border)


def size_of(extent: Any) -> Size:
    return extent.width, extent.height, extent.depth


def vkCreateImage(handle: int, info_at: int, allocator: int, handle_out: int) -> None:
    Image(DEVICES[handle], at(structures.ImageCreateInfo, info_at)).publish(handle_out)


def vkGetImageMemoryRequirements(device: int, handle: int, out: int) -> None:
    fill(at(structures.MemoryRequirements, out), IMAGES[handle].requirements)


def vkGetImageMemoryRequirements2(device: int, info_at: int, out: int) -> None:
    image = IMAGES[at(structures.ImageMemoryRequirementsInfo2, info_at).image]
    fill_chain(at(structures.MemoryRequirements2, out), image.requirements)


def vkBindImageMemory(device: int, handle: int, memory: int, offset: int) -> None:
    IMAGES[handle].bind(memory, offset)


def vkBindImageMemory2(device: int, count: int, infos: int) -> None:
    for info in array(structures.BindImageMemoryInfo, count, infos):
        IMAGES[info.image].bind(info.memory, info.memoryOffset)


def vkGetImageSubresourceLayout(device: int, handle: int, subresource_at: int, out: int) -> None:
    image, subresource = IMAGES[handle], at(structures.ImageSubresource, subresource_at)
    size, (start, row_pitch, pitch) = image.level(subresource.mipLevel)
    layout = {
        "offset": start + subresource.arrayLayer * pitch,
        "size": pitch * (size[2] if image.is_3d else 1),
        **{"rowPitch": row_pitch, "arrayPitch": pitch, "depthPitch": pitch},
    }
    fill(at(structures.SubresourceLayout, out), layout)


def vkCreateImageView(device: int, info_at: int, allocator: int, handle_out: int) -> None:
    info = at(structures.ImageViewCreateInfo, info_at)
    image, format, wanted = IMAGES[info.image], format_of(info.format), info.subresourceRange
    if images.FORMATS[format] != image.pixel_bytes:
        raise invalid("the pixels of a view must be as large as its image's")
    for itself, name in enumerate("rgba", vk.COMPONENT_SWIZZLE_R):
        if getattr(info.components, name) not in (vk.COMPONENT_SWIZZLE_IDENTITY, itself):
            raise unsupported("views that rearrange components")
    count = (
        vk.REMAINING_ARRAY_LAYERS if info.viewType == vk.IMAGE_VIEW_TYPE_3D else wanted.layerCount
    )
    range, size = image.layers(wanted.baseMipLevel, wanted.baseArrayLayer, count)
    ImageView(range, format, size, len(image.level_numbers(wanted))).publish(handle_out)


def vkCreateBufferView(device: int, info_at: int, allocator: int, handle_out: int) -> None:
    info = at(structures.BufferViewCreateInfo, info_at)
    range, format = BUFFERS[info.buffer].range(info.offset, info.range), format_of(info.format)
    pixels = range.size // images.FORMATS[format]
    if not 1 <= pixels <= images.MAX_BUFFER_PIXELS:
        raise invalid(f"a buffer view has 1 to {images.MAX_BUFFER_PIXELS} texels, not {pixels}")
    BufferView(range, format, (pixels, 1, 1)).publish(handle_out)


def vkCreateSampler(device: int, info_at: int, allocator: int, handle_out: int) -> None:
    Sampler(at(structures.SamplerCreateInfo, info_at)).publish(handle_out)


vkDestroyImage = destroyer(IMAGES)
vkDestroyImageView = destroyer(IMAGE_VIEWS)
vkDestroyBufferView = destroyer(BUFFER_VIEWS)
vkDestroySampler = destroyer(SAMPLERS)
