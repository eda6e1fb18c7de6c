"""The commands that copy, fill and clear."""

import ctypes
from functools import partial
from typing import Any, NamedTuple

from lanewise import runtime
from lanewise.api.vulkan import structures
from lanewise.api.vulkan.command_buffers import COMMAND_BUFFERS, CommandBuffer
from lanewise.api.vulkan.errors import invalid
from lanewise.api.vulkan.images import IMAGES, Image, size_of
from lanewise.api.vulkan.memory import BUFFERS, Range, Resource
from lanewise.api.vulkan.structures import array
from lanewise.compiler import images
from lanewise.compiler.facts import Size


class Box(NamedTuple):
    span: Range  # From its first byte to its last.
    layout: runtime.Layout  # In the span's memory.


def _box(resource: Resource, layout: runtime.Layout, extent: Size) -> Box:
    (start, row_pitch, slice_pitch), (width, height, depth) = layout, extent
    span = resource.range(start, (depth - 1) * slice_pitch + (height - 1) * row_pitch + width)
    return Box(span, layout._replace(start=span.offset))


def _image_box(image: Image, layers: Any, offset: Any, region: Size) -> tuple[Box, Size]:
    """Also its extent. Layers of one image may be slices of the other, so either may count them."""
    size, layout = image.level(layers.mipLevel)
    origin = x, y, z = offset.x, offset.y, offset.z + layers.baseArrayLayer
    region = *region[:2], max(region[2], layers.layerCount)
    if not all(0 <= at < at + n <= end for at, n, end in zip(origin, region, size, strict=True)):
        raise invalid(f"{region} pixels from {origin} do not lie in an image of {size}")
    start = x * image.pixel_bytes + y * layout.row_pitch + z * layout.slice_pitch
    extent = region[0] * image.pixel_bytes, region[1], region[2]
    return _box(image, layout.moved(start), extent), extent


def _copy_box(commands: CommandBuffer, target: Box, source: Box, extent: Size) -> None:
    to, start = target.span.memory.core, source.span.memory.core
    step = partial(commands.queue.core.copy_box, to, target.layout, start, source.layout, extent)
    commands.add(step, [(source.span, False), (target.span, True)])


def _fill(commands: CommandBuffer, target: Range, pattern: bytes) -> None:
    if target.size:
        memory, offset, size = target
        step = partial(commands.queue.core.fill, memory.core, offset, pattern, size)
        commands.add(step, [(target, True)], writes_all=True)


def vkCmdCopyBuffer(handle: int, source: int, target: int, count: int, regions: int) -> None:
    commands = COMMAND_BUFFERS[handle]
    for region in array(structures.BufferCopy, count, regions):
        start = BUFFERS[source].range(region.srcOffset, region.size)
        to = BUFFERS[target].range(region.dstOffset, start.size)
        places = to.memory.core, to.offset, start.memory.core, start.offset
        commands.add(
            partial(commands.queue.core.copy, *places, to.size),
            [(start, False), (to, True)],
            writes_all=True,
        )


def vkCmdFillBuffer(handle: int, buffer: int, offset: int, size: int, value: int) -> None:
    target = BUFFERS[buffer].range(offset, size)
    _fill(COMMAND_BUFFERS[handle], target.within(0, target.size & -4), value.to_bytes(4, "little"))


def vkCmdUpdateBuffer(handle: int, buffer: int, offset: int, size: int, data: bytes | None) -> None:
    if not data:
        raise invalid("an update needs from 4 to 65536 bytes of data")
    commands, target = COMMAND_BUFFERS[handle], BUFFERS[buffer].range(offset, size)
    kept = ctypes.create_string_buffer(data, size)
    copy = partial(commands.queue.core.copy, target.memory.core, target.offset, None)
    commands.add(lambda: copy(ctypes.addressof(kept), size), [(target, True)], writes_all=True)


def _buffer_and_image(buffer: int, handle: int, region: Any) -> tuple[Box, Box, Size]:
    image, size = IMAGES[handle], size_of(region.imageExtent)
    pixels, extent = _image_box(image, region.imageSubresource, region.imageOffset, size)
    row_pitch = (region.bufferRowLength or size[0]) * image.pixel_bytes
    slice_pitch = (region.bufferImageHeight or size[1]) * row_pitch
    rows = _box(
        BUFFERS[buffer], runtime.Layout(region.bufferOffset, row_pitch, slice_pitch), extent
    )
    return rows, pixels, extent


def vkCmdCopyBufferToImage(
    handle: int, buffer: int, image: int, layout: int, count: int, regions: int
) -> None:
    for region in array(structures.BufferImageCopy, count, regions):
        rows, pixels, extent = _buffer_and_image(buffer, image, region)
        _copy_box(COMMAND_BUFFERS[handle], pixels, rows, extent)


def vkCmdCopyImageToBuffer(
    handle: int, image: int, layout: int, buffer: int, count: int, regions: int
) -> None:
    for region in array(structures.BufferImageCopy, count, regions):
        _copy_box(COMMAND_BUFFERS[handle], *_buffer_and_image(buffer, image, region))


def vkCmdCopyImage(
    handle: int, source: int, source_layout: int, target: int, layout: int, count: int, regions: int
) -> None:
    for region in array(structures.ImageCopy, count, regions):
        size = size_of(region.extent)
        start, extent = _image_box(IMAGES[source], region.srcSubresource, region.srcOffset, size)
        to, other = _image_box(IMAGES[target], region.dstSubresource, region.dstOffset, size)
        if extent != other:
            raise invalid("the images of a copy differ in their pixels' size, or in their layers")
        _copy_box(COMMAND_BUFFERS[handle], to, start, extent)


def vkCmdClearColorImage(
    handle: int, image_handle: int, layout: int, colour: int, count: int, ranges: int
) -> None:
    image = IMAGES[image_handle]
    pixel = images.pack_colour(image.format, bytes(array(ctypes.c_char, 16, colour)))
    for wanted in array(structures.ImageSubresourceRange, count, ranges):
        for (_, height, depth), (start, row, pitch) in image.parts(wanted, image.is_3d):
            size = height * row
            if size == pitch:  # No other level lies between the slices.
                size, depth = size * depth, 1
            for z in range(depth):
                _fill(COMMAND_BUFFERS[handle], image.range(start + z * pitch, size), pixel)
