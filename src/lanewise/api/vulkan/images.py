"""Images, their views, texel buffers and samplers.

Whatever its tiling, an image is packed rows, with its mip levels where `images.first_row` says.
Layers lie along z, as the runtime has them.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from lanewise import runtime
from lanewise.api.vulkan import constants as vk
from lanewise.api.vulkan import structures
from lanewise.api.vulkan.devices import DEVICES, Device
from lanewise.api.vulkan.errors import VulkanError, invalid, unsupported
from lanewise.api.vulkan.formats import format_of, image_limits
from lanewise.api.vulkan.memory import BUFFERS, Resource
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

    @property
    def end(self) -> int:
        (_, height, depth), (start, row_pitch, slice_pitch) = self
        return start + (depth - 1) * slice_pitch + height * row_pitch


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
        row, last = width * self.pixel_bytes, info.mipLevels - 1
        pitch = row * (images.first_row(height, last) + max(height >> last, 1))
        self.levels: list[Level] = []
        for level in range(info.mipLevels):
            x, y, z = (max(side >> level, 1) for side in (width, height, depth))
            layout = runtime.Layout(row * images.first_row(height, level), row, pitch)
            self.levels.append(Level((x, y, z * info.arrayLayers), layout))
        super().__init__(device, pitch * depth * info.arrayLayers)

    def level(self, number: int) -> Level:
        if number >= len(self.levels):
            raise invalid(f"the image has no mip level {number}")
        return self.levels[number]

    def parts(self, subresources: Any, all_slices: bool) -> list[Level]:
        """Some layers of some levels. Without `all_slices`, slices count as layers."""
        first, count = subresources.baseMipLevel, subresources.levelCount
        end = len(self.levels) if count == vk.REMAINING_MIP_LEVELS else first + count
        first_layer, layers, parts = subresources.baseArrayLayer, subresources.layerCount, []
        for (width, height, depth), layout in map(self.level, range(first, max(end, first + 1))):
            left = depth - first_layer
            count = left if all_slices or layers == vk.REMAINING_ARRAY_LAYERS else layers
            if not 0 < count <= left:
                raise invalid(f"the image lacks {count} layers from {first_layer}")
            start = first_layer * layout.slice_pitch
            parts.append(Level((width, height, count), layout.moved(start)))
        return parts


class View(Object):
    """Pixels as a shader sees them."""

    def __init__(self, resource: Resource, format: Format, levels: Sequence[Level]) -> None:
        size, (start, *pitches) = levels[0]
        self.range = resource.range(start, max(level.end for level in levels) - start)
        memory = self.range.memory.part(self.range.offset, self.range.size)
        self.core = runtime.Image(memory, format, size, *pitches)
        self.core.levels = len(levels)


class ImageView(View):
    live = IMAGE_VIEWS


class BufferView(View):
    live = BUFFER_VIEWS


class Sampler(Object):
    live = SAMPLERS

    def __init__(self, info: Any) -> None:
        modes = info.addressModeU, info.addressModeV, info.addressModeW
        filters = info.magFilter, info.minFilter
        if not _ADDRESSING.keys() >= set(modes) or max(filters) > vk.FILTER_LINEAR:
            raise unsupported(f"the address modes {modes} with the filters {filters}")
        normalised, linear = not info.unnormalizedCoordinates, info.magFilter == vk.FILTER_LINEAR
        if info.borderColor > vk.BORDER_COLOR_INT_OPAQUE_WHITE:
            raise unsupported("custom border colours")
        (u, v, w), border = map(_ADDRESSING.__getitem__, modes), _BORDERS[info.borderColor // 2]
        self.bits = (
            images.sampler_bits(normalised, u, linear, (v, w), border)
            | images.detail_bits(info.minLod, info.maxLod, info.mipLodBias)
            | images.OTHER_FILTER_TO_MINIFY * (info.minFilter != info.magFilter)
            | images.BLENDS_LEVELS * (info.mipmapMode == vk.SAMPLER_MIPMAP_MODE_LINEAR)
        )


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
    level = size, (start, row_pitch, pitch) = image.level(subresource.mipLevel)
    layout = {
        "offset": start + subresource.arrayLayer * pitch,
        "size": level.end - start if image.is_3d else size[1] * row_pitch,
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
    levels = image.parts(wanted, all_slices=info.viewType == vk.IMAGE_VIEW_TYPE_3D)
    ImageView(image, format, levels).publish(handle_out)


def vkCreateBufferView(device: int, info_at: int, allocator: int, handle_out: int) -> None:
    info = at(structures.BufferViewCreateInfo, info_at)
    buffer, format = BUFFERS[info.buffer], format_of(info.format)
    size = buffer.range(info.offset, info.range).size
    pixels = size // images.FORMATS[format]
    if not 1 <= pixels <= images.MAX_BUFFER_PIXELS:
        raise invalid(f"a buffer view has 1 to {images.MAX_BUFFER_PIXELS} texels, not {pixels}")
    row = pixels * images.FORMATS[format]
    level = Level((pixels, 1, 1), runtime.Layout(info.offset, row, row))
    BufferView(buffer, format, [level]).publish(handle_out)


def vkCreateSampler(device: int, info_at: int, allocator: int, handle_out: int) -> None:
    Sampler(at(structures.SamplerCreateInfo, info_at)).publish(handle_out)


vkDestroyImage = destroyer(IMAGES)
vkDestroyImageView = destroyer(IMAGE_VIEWS)
vkDestroyBufferView = destroyer(BUFFER_VIEWS)
vkDestroySampler = destroyer(SAMPLERS)
