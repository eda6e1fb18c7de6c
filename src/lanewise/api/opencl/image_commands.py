"""Reading, writing, copying, filling and mapping images."""

from functools import partial
from math import prod
from typing import NamedTuple

from lanewise.api.opencl import constants as cl
from lanewise.api.opencl import pointers
from lanewise.api.opencl.buffers import Buffer, check_pointer, find_buffer
from lanewise.api.opencl.errors import CLError
from lanewise.api.opencl.events import conclude, read_waits
from lanewise.api.opencl.flags import MAP_WRITES
from lanewise.api.opencl.images import Image
from lanewise.api.opencl.memory import IMAGES, Mapping, regions_overlap
from lanewise.api.opencl.queues import QUEUES, Queue
from lanewise.api.opencl.rectangles import (
    check_addressable,
    make_layout,
    read_origin,
    read_region,
    span,
)
from lanewise.compiler import images
from lanewise.compiler.facts import Size
from lanewise.runtime import Layout


class Box(NamedTuple):
    """Part of an image, with the layers of any array along z."""

    origin: Size
    region: Size
    layout: Layout
    extent: Size


def _find_image(queue: Queue, handle: int) -> Image:
    image = IMAGES[handle]
    queue.context.check_owns(image)
    return image


def _read_box(image: Image, origin_address: int, region_address: int) -> Box:
    origin, region = read_origin(origin_address), read_region(region_address)
    described = f"the region {region} at {origin}"
    if image.type == images.Shape.IMAGE1D_ARRAY:  # OpenCL gives its layers as y.
        origin, region = (origin[0], origin[2], origin[1]), (region[0], region[2], region[1])
    sides = zip(origin, region, image.core.size, strict=True)
    if any(start + length > size for start, length, size in sides):
        raise CLError(cl.INVALID_VALUE, f"{described} is not inside the image")
    return Box(origin, region, image.core.layout(origin), image.core.extent(region))


def _transfer(
    command: int,
    queue_handle: int,
    handle: int,
    blocking: int,
    origin: int,
    region: int,
    row_pitch: int,
    slice_pitch: int,
    pointer: int,
    count: int,
    events: int,
    event_out: int,
) -> None:
    queue = QUEUES[queue_handle]
    image = _find_image(queue, handle)
    _, _, inside, extent = _read_box(image, origin, region)
    check_pointer(pointer)
    if slice_pitch and not image.has_slices:
        raise CLError(cl.INVALID_VALUE, "the slice pitch must be zero for a 1D or 2D image")
    outside = make_layout(pointer, extent, row_pitch, slice_pitch, cl.INVALID_VALUE)
    check_addressable(outside, extent)
    waits = read_waits(queue, count, events)
    reads = command == cl.COMMAND_READ_IMAGE
    image.check_host_access(reads, not reads)
    if reads:
        event = queue.core.copy_box(None, outside, image.memory, inside, extent, waits)
    else:
        event = queue.core.copy_box(image.memory, inside, None, outside, extent, waits)
    conclude(queue, event, command, event_out, blocking)


clEnqueueReadImage = partial(_transfer, cl.COMMAND_READ_IMAGE)
clEnqueueWriteImage = partial(_transfer, cl.COMMAND_WRITE_IMAGE)


def clEnqueueCopyImage(
    queue_handle: int,
    source_handle: int,
    target_handle: int,
    source_origin: int,
    target_origin: int,
    region: int,
    count: int,
    events: int,
    event_out: int,
) -> None:
    queue = QUEUES[queue_handle]
    source, target = _find_image(queue, source_handle), _find_image(queue, target_handle)
    if source.core.format != target.core.format:
        raise CLError(cl.IMAGE_FORMAT_MISMATCH, "the two images have different formats")
    start, to = _read_box(source, source_origin, region), _read_box(target, target_origin, region)
    waits = read_waits(queue, count, events)
    if source is target and regions_overlap(start.origin, start.region, to.origin, to.region):
        raise CLError(cl.MEM_COPY_OVERLAP, "the source and the destination overlap")
    extent = source.core.extent(read_region(region))
    event = queue.core.copy_box(
        target.memory, _as_given(target, to), source.memory, _as_given(source, start), extent, waits
    )
    conclude(queue, event, cl.COMMAND_COPY_IMAGE, event_out)


def _as_given(image: Image, box: Box) -> Layout:
    """The layers of a 1D array as rows, so that they can meet the rows of another image."""
    if image.type == images.Shape.IMAGE1D_ARRAY:
        start, _, layer_pitch = box.layout
        return Layout(start, layer_pitch, layer_pitch * box.region[2])
    return box.layout


def _packed_in(buffer: Buffer, offset: int, image: Image, extent: Size) -> Layout:
    if image.parent is buffer and image.type == images.Shape.IMAGE1D_BUFFER:
        raise CLError(cl.INVALID_MEM_OBJECT, "the image was made from this buffer")
    buffer.check_range(offset, prod(extent))
    return Layout(offset, extent[0], extent[0] * extent[1])


def clEnqueueCopyImageToBuffer(
    queue_handle: int,
    image_handle: int,
    buffer_handle: int,
    origin: int,
    region: int,
    offset: int,
    count: int,
    events: int,
    event_out: int,
) -> None:
    queue = QUEUES[queue_handle]
    image, buffer = _find_image(queue, image_handle), find_buffer(queue, buffer_handle)
    _, _, start, extent = _read_box(image, origin, region)
    to, waits = _packed_in(buffer, offset, image, extent), read_waits(queue, count, events)
    event = queue.core.copy_box(buffer.memory, to, image.memory, start, extent, waits)
    conclude(queue, event, cl.COMMAND_COPY_IMAGE_TO_BUFFER, event_out)


def clEnqueueCopyBufferToImage(
    queue_handle: int,
    buffer_handle: int,
    image_handle: int,
    offset: int,
    origin: int,
    region: int,
    count: int,
    events: int,
    event_out: int,
) -> None:
    queue = QUEUES[queue_handle]
    buffer, image = find_buffer(queue, buffer_handle), _find_image(queue, image_handle)
    _, _, to, extent = _read_box(image, origin, region)
    start, waits = _packed_in(buffer, offset, image, extent), read_waits(queue, count, events)
    event = queue.core.copy_box(image.memory, to, buffer.memory, start, extent, waits)
    conclude(queue, event, cl.COMMAND_COPY_BUFFER_TO_IMAGE, event_out)


def clEnqueueFillImage(
    queue_handle: int,
    handle: int,
    colour: int,
    origin: int,
    region: int,
    count: int,
    events: int,
    event_out: int,
) -> None:
    queue = QUEUES[queue_handle]
    image = _find_image(queue, handle)
    _, _, layout, extent = _read_box(image, origin, region)
    check_pointer(colour)
    format = image.core.format
    pixel = images.pack_colour(format, pointers.read_bytes(colour, images.colour_size(format)))
    waits = read_waits(queue, count, events)
    event = queue.core.fill_box(image.memory, layout, pixel, extent, waits)
    conclude(queue, event, cl.COMMAND_FILL_IMAGE, event_out)


def clEnqueueMapImage(
    queue_handle: int,
    handle: int,
    blocking: int,
    flags: int,
    origin: int,
    region: int,
    row_pitch_out: int,
    slice_pitch_out: int,
    count: int,
    events: int,
    event_out: int,
) -> int:
    queue = QUEUES[queue_handle]
    image = _find_image(queue, handle)
    box = _read_box(image, origin, region)
    if not row_pitch_out or (image.has_slices and not slice_pitch_out):
        raise CLError(cl.INVALID_VALUE, "the pointer for one of the image's pitches is NULL")
    size, writes = span(box.layout, box.extent), bool(flags & MAP_WRITES)
    mapping = Mapping(box.layout.start, size, box.origin, box.region, writes)
    waits = read_waits(queue, count, events)
    address = image.map(queue, mapping, flags, waits, event_out, blocking)
    pointers.write_word(row_pitch_out, box.layout.row_pitch)
    pointers.write_word(slice_pitch_out, box.layout.slice_pitch if image.has_slices else 0)
    return address
