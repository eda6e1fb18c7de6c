"""Creating images, and their queries."""

import struct
from collections.abc import Sequence
from typing import NamedTuple

from lanewise import runtime
from lanewise.api.opencl import constants as cl
from lanewise.api.opencl import flags as rules
from lanewise.api.opencl import info, pointers
from lanewise.api.opencl.contexts import CONTEXTS, Context
from lanewise.api.opencl.errors import CLError
from lanewise.api.opencl.info import uint, word
from lanewise.api.opencl.memory import BUFFERS, IMAGES, MemoryObject, read_memory_properties
from lanewise.api.opencl.rectangles import make_layout, span
from lanewise.compiler import images
from lanewise.compiler.facts import Size
from lanewise.compiler.images import FORMATS, Channel, Format, Order, Shape

_FORMAT = struct.Struct("2I")
_DESCRIPTION = struct.Struct("I6Q2IQ")

# The greatest width, height and depth. Layers lie along the depth, and 1 marks an unused axis.
_LIMITS: dict[int, Size] = {
    Shape.IMAGE1D: (images.MAX_2D_SIZE, 1, 1),
    Shape.IMAGE1D_BUFFER: (images.MAX_BUFFER_PIXELS, 1, 1),
    Shape.IMAGE1D_ARRAY: (images.MAX_2D_SIZE, 1, images.MAX_LAYERS),
    Shape.IMAGE2D: (images.MAX_2D_SIZE, images.MAX_2D_SIZE, 1),
    Shape.IMAGE2D_ARRAY: (images.MAX_2D_SIZE, images.MAX_2D_SIZE, images.MAX_LAYERS),
    Shape.IMAGE3D: (images.MAX_3D_SIZE, images.MAX_3D_SIZE, images.MAX_3D_SIZE),
}
# One image can be seen as another if their orders form one of these pairs.
_VIEWS = ({Order.RGBA, Order.SRGBA}, {Order.BGRA, Order.SBGRA}, {Order.R, Order.DEPTH})


class Description(NamedTuple):
    """A cl_image_desc."""

    shape: int
    width: int
    height: int
    depth: int = 0
    layers: int = 0
    row_pitch: int = 0
    slice_pitch: int = 0
    mip_levels: int = 0
    samples: int = 0
    parent: int = 0


class Image(MemoryObject):
    live = IMAGES

    def __init__(
        self,
        context: Context,
        core: runtime.Image,
        shape: int,
        flags: int,
        host_pointer: int,
        parent: MemoryObject | None,
        properties: Sequence[int],
    ) -> None:
        self.core = core
        self.type = shape
        _, max_height, max_depth = _LIMITS[shape]
        self.has_rows, self.has_slices = max_height > 1, max_depth > 1
        self.is_array = shape in (Shape.IMAGE1D_ARRAY, Shape.IMAGE2D_ARRAY)
        super().__init__(context, core.memory, flags, host_pointer, parent, properties)


def _read_format(address: int) -> Format:
    if not address:
        raise CLError(cl.INVALID_IMAGE_FORMAT_DESCRIPTOR, "the image format is NULL")
    order, channel = pair = _FORMAT.unpack_from(pointers.MEMORY, address)
    if pair in FORMATS:
        return Format(Order(order), Channel(channel))
    name = f"channel order {order:#x} with data type {channel:#x}"
    if _is_standard(order, channel):
        raise CLError(cl.IMAGE_FORMAT_NOT_SUPPORTED, f"{name} is not supported")
    raise CLError(cl.INVALID_IMAGE_FORMAT_DESCRIPTOR, f"{name} is not an image format")


def _is_standard(order: int, channel: int) -> bool:
    """Whether it is one of the formats that OpenCL defines and we lack."""
    if order in (cl.RGB, cl.RGBx):
        return channel in (cl.UNORM_SHORT_565, cl.UNORM_SHORT_555, cl.UNORM_INT_101010)
    if order in (cl.sRGB, cl.sRGBx):
        return channel == Channel.UNORM_INT8
    if order in (cl.Rx, cl.RGx):
        return channel in tuple(Channel)
    return (order, channel) == (Order.RGBA, cl.UNORM_INT_101010_2)


def _formats(shape: int, flags: int) -> list[Format]:
    return images.supported_formats(shape, kernels_write=not flags & cl.MEM_READ_ONLY)


def _size(description: Description) -> Size:
    shape, width, height, depth, layers, *_ = description
    if shape not in _LIMITS:
        raise CLError(cl.INVALID_IMAGE_DESCRIPTOR, f"{shape:#x} is not a type of image")
    if description.mip_levels or description.samples:
        raise CLError(cl.INVALID_IMAGE_DESCRIPTOR, "mip levels and samples must be zero")
    limits = _LIMITS[shape]
    depth = depth if shape == Shape.IMAGE3D else layers
    size = width, height if limits[1] > 1 else 1, depth if limits[2] > 1 else 1
    if not all(0 < length <= limit for length, limit in zip(size, limits, strict=True)):
        raise CLError(cl.INVALID_IMAGE_SIZE, f"the size {size} is empty or more than {limits}")
    return size


def _find_parent(context: Context, description: Description) -> MemoryObject | None:
    shape, handle = description.shape, description.parent
    if not handle and shape != Shape.IMAGE1D_BUFFER:
        return None
    parent: MemoryObject | None = None
    if shape in (Shape.IMAGE1D_BUFFER, Shape.IMAGE2D):
        parent = BUFFERS.get(handle) or IMAGES.get(handle)
    if not parent or parent.type not in (cl.MEM_OBJECT_BUFFER, shape) or parent.context != context:
        raise CLError(cl.INVALID_IMAGE_DESCRIPTOR, f"this image cannot be made from {handle:#x}")
    return parent


def _layout(
    description: Description, format: Format, size: Size, pointer: int, code: int
) -> runtime.Layout:
    """Of the pixels that the host or the parent holds."""
    row_pitch = description.row_pitch
    slice_pitch = description.slice_pitch if _LIMITS[description.shape][2] > 1 else 0
    if (row_pitch or slice_pitch) and not (pointer or description.parent):
        raise CLError(code, "an image without a host pointer has no pitches to give")
    pixel = FORMATS[format]
    layout = make_layout(pointer, (size[0] * pixel, *size[1:]), row_pitch, slice_pitch, code)
    if layout.row_pitch % pixel or layout.slice_pitch % layout.row_pitch:
        raise CLError(code, "a row pitch must hold whole pixels, and a slice pitch whole rows")
    return layout


def _view(
    parent: MemoryObject, format: Format, size: Size, layout: runtime.Layout
) -> runtime.Image:
    if isinstance(parent, Image):
        old = parent.core
        orders = {format.order, old.format.order}
        if format.channel != old.format.channel or (len(orders) > 1 and orders not in _VIEWS):
            raise CLError(cl.INVALID_IMAGE_FORMAT_DESCRIPTOR, "the format does not fit the parent")
        if size != old.size:
            raise CLError(cl.INVALID_IMAGE_DESCRIPTOR, f"the parent image has the size {old.size}")
        return runtime.Image(old.memory.part(0, parent.size), format, size, old.row_pitch)
    needed = span(layout, (size[0] * FORMATS[format], *size[1:]))
    if needed > parent.size:
        raise CLError(
            cl.INVALID_IMAGE_SIZE, f"the image needs {needed} bytes; the buffer has {parent.size}"
        )
    memory = parent.memory.part(0, min(layout.slice_pitch, parent.size))
    return runtime.Image(memory, format, size, layout.row_pitch)


def _create(
    context_handle: int,
    properties: int,
    flags: int,
    format_address: int,
    description: Description | None,
    pointer: int,
    pitch_error: int,
) -> int:
    context = CONTEXTS[context_handle]
    listed = read_memory_properties(properties)
    rules.check_memory(flags)
    format = _read_format(format_address)
    if description is None:
        raise CLError(cl.INVALID_IMAGE_DESCRIPTOR, "the image description is NULL")
    size, parent = _size(description), _find_parent(context, description)
    all_flags = rules.inherit(flags, parent.flags) if parent else flags
    rules.check_host_pointer(flags, pointer)
    if format not in _formats(description.shape, all_flags):
        raise CLError(
            cl.IMAGE_FORMAT_NOT_SUPPORTED, "sRGB images must be read-only, and depth images 2D"
        )
    layout = _layout(description, format, size, pointer, pitch_error)
    if parent:
        core, pointer = _view(parent, format, size, layout), parent.host_pointer
    elif layout.slice_pitch * size[2] > context.max_allocation:
        raise CLError(cl.MEM_OBJECT_ALLOCATION_FAILURE, "no device can hold so big an image")
    elif flags & cl.MEM_USE_HOST_PTR:
        memory = runtime.Memory.wrap(context.core, pointer, layout.slice_pitch * size[2])
        core = runtime.Image(memory, format, size, layout.row_pitch, layout.slice_pitch)
    else:
        core = runtime.Image.allocate(context.core, format, size, layout if pointer else None)
    return Image(context, core, description.shape, all_flags, pointer, parent, listed).handle


def clCreateImageWithProperties(
    context: int, properties: int, flags: int, format: int, address: int, pointer: int
) -> int:
    given = Description(*_DESCRIPTION.unpack_from(pointers.MEMORY, address)) if address else None
    return _create(context, properties, flags, format, given, pointer, cl.INVALID_IMAGE_DESCRIPTOR)


def clCreateImage(context: int, flags: int, format: int, description: int, pointer: int) -> int:
    return clCreateImageWithProperties(context, 0, flags, format, description, pointer)


def clCreateImage2D(
    context: int, flags: int, format: int, width: int, height: int, row_pitch: int, pointer: int
) -> int:
    description = Description(Shape.IMAGE2D, width, height, row_pitch=row_pitch)
    return _create(context, 0, flags, format, description, pointer, cl.INVALID_IMAGE_SIZE)


def clCreateImage3D(
    context: int,
    flags: int,
    format: int,
    width: int,
    height: int,
    depth: int,
    row_pitch: int,
    slice_pitch: int,
    pointer: int,
) -> int:
    CONTEXTS[context]
    if depth < 2:
        raise CLError(cl.INVALID_IMAGE_SIZE, "clCreateImage3D needs a depth of 2 or more")
    description = Description(Shape.IMAGE3D, width, height, depth, 0, row_pitch, slice_pitch)
    return _create(context, 0, flags, format, description, pointer, cl.INVALID_IMAGE_SIZE)


def clGetSupportedImageFormats(
    context: int, flags: int, shape: int, room: int, formats_out: int, count_out: int
) -> None:
    CONTEXTS[context]
    rules.check_memory(flags & ~cl.MEM_KERNEL_READ_AND_WRITE)
    if shape not in _LIMITS:
        raise CLError(cl.INVALID_VALUE, f"{shape:#x} is not a type of image")
    if formats_out and not room:
        raise CLError(cl.INVALID_VALUE, "there is no room for formats")
    formats = _formats(shape, flags)
    if formats_out:
        pointers.write_bytes(formats_out, b"".join(map(_pack_format, formats[:room])))
    pointers.write_uint(count_out, len(formats))


def _pack_format(format: Format) -> bytes:
    return _FORMAT.pack(*format)


IMAGE_INFO: info.Table = {
    cl.IMAGE_FORMAT: (_pack_format, lambda image: image.core.format),
    cl.IMAGE_ELEMENT_SIZE: (word, lambda image: image.core.pixel_bytes),
    cl.IMAGE_ROW_PITCH: (word, lambda image: image.core.row_pitch),
    cl.IMAGE_SLICE_PITCH: (word, lambda image: image.core.slice_pitch if image.has_slices else 0),
    cl.IMAGE_WIDTH: (word, lambda image: image.core.size[0]),
    cl.IMAGE_HEIGHT: (word, lambda image: image.core.size[1] if image.has_rows else 0),
    cl.IMAGE_DEPTH: (word, lambda image: image.core.size[2] if image.type == Shape.IMAGE3D else 0),
    cl.IMAGE_ARRAY_SIZE: (word, lambda image: image.core.size[2] if image.is_array else 0),
    cl.IMAGE_BUFFER: (word, lambda image: image.parent.handle if image.parent else 0),
    cl.IMAGE_NUM_MIP_LEVELS: (uint, 0),
    cl.IMAGE_NUM_SAMPLES: (uint, 0),
}


def clGetImageInfo(handle: int, name: int, room: int, value_out: int, size_out: int) -> None:
    info.answer(IMAGE_INFO, name, room, value_out, size_out, IMAGES[handle])
