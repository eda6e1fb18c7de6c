"""Images as the OpenCL specification describes them, in NumPy, and their twins on the device."""

from itertools import product
from typing import NamedTuple

import numpy as np
import pyopencl as cl

from lanewise.compiler.images import Addressing, Channel, Order, Shape

STORAGE = {
    Channel.SNORM_INT8: "i1",
    Channel.SNORM_INT16: "i2",
    Channel.UNORM_INT8: "u1",
    Channel.UNORM_INT16: "u2",
    Channel.SIGNED_INT8: "i1",
    Channel.SIGNED_INT16: "i2",
    Channel.SIGNED_INT32: "i4",
    Channel.UNSIGNED_INT8: "u1",
    Channel.UNSIGNED_INT16: "u2",
    Channel.UNSIGNED_INT32: "u4",
    Channel.HALF_FLOAT: "f2",
    Channel.FLOAT: "f4",
}
_SINGLE = {Order.INTENSITY: "RGBA", Order.LUMINANCE: "RGB", Order.DEPTH: "R"}


class Kind(NamedTuple):
    type: str
    shape: Shape
    size: tuple  # Layers come last.
    layered: bool = False

    @property
    def dimensions(self):
        return len(self.size) - self.layered

    @property
    def width(self):
        """Of a coordinate vector."""
        return ("", "2", "4")[len(self.size) - 1]

    def coordinates(self, vector):
        return vector + (".x", ".xy", "")[len(self.size) - 1]


KINDS = [
    Kind("image1d_t", Shape.IMAGE1D, (19,)),
    Kind("image1d_buffer_t", Shape.IMAGE1D_BUFFER, (37,)),
    Kind("image1d_array_t", Shape.IMAGE1D_ARRAY, (7, 3), layered=True),
    Kind("image2d_t", Shape.IMAGE2D, (21, 5)),
    Kind("image2d_depth_t", Shape.IMAGE2D, (6, 5)),
    Kind("image2d_array_t", Shape.IMAGE2D_ARRAY, (5, 4, 3), layered=True),
    Kind("image2d_array_depth_t", Shape.IMAGE2D_ARRAY, (3, 4, 2), layered=True),
    Kind("image3d_t", Shape.IMAGE3D, (5, 3, 4)),
]


def stored_components(order):
    """For each stored channel, the components of a colour that it is read into."""
    names = [_SINGLE[order]] if order in _SINGLE else order.name.removeprefix("S")
    return [["RGBA".index(letter) for letter in name] for name in names]


def access(channel):
    """The suffix of the functions that read and write such a channel, and their scalar type."""
    if "SIGNED" not in channel.name:
        return "f", "float", np.float32
    return ("ui", "uint", np.uint32) if "UNSIGNED" in channel.name else ("i", "int", np.int32)


def random_pixels(rng, format, size):
    """Indexed last dimension first, and then by channel."""
    dtype, shape = (
        np.dtype(STORAGE[format.channel]),
        (*size[::-1], len(stored_components(format.order))),
    )
    if dtype.kind == "f":
        return rng.uniform(-2, 2, shape).astype(dtype)
    limits = np.iinfo(dtype)
    pixels = rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    pixels.flat[:3] = limits.min, limits.max, 0
    return pixels


def decode(format, pixels):
    """Colours, as doubles."""
    levels = pixels.astype(float)
    if "NORM" in format.channel.name:
        levels = np.maximum(levels / np.iinfo(pixels.dtype).max, -1)
    colours = np.zeros((*pixels.shape[:-1], 4)) + np.array([0, 0, 0, 1])
    for channel, components in enumerate(stored_components(format.order)):
        colours[..., components] = levels[..., channel, None]
    if format.order in (Order.SRGBA, Order.SBGRA):
        c = colours[..., :3]
        c[...] = np.where(c <= 0.04045, c / 12.92, ((c + 0.055) / 1.055) ** 2.4)
    return colours


def encode(format, colours):
    dtype = np.dtype(STORAGE[format.channel])
    levels = colours[..., [components[0] for components in stored_components(format.order)]]
    with np.errstate(over="ignore"):
        if dtype.kind == "f":
            return levels.astype(dtype)
        limits = np.iinfo(dtype)
        if "NORM" in format.channel.name:
            levels = np.rint(np.nan_to_num(levels * np.float32(limits.max)))
    return levels.astype(float).clip(limits.min, limits.max).astype(dtype)


def _taps(s, size, normalised, addressing, linear):
    """The indices and weights along one axis. Indices outside the image stand for the border."""
    if addressing == Addressing.REPEAT:
        s = s - np.floor(s)
    if addressing == Addressing.MIRRORED_REPEAT:
        s = abs(s - 2 * np.rint(s / 2))
    u = s * (size if normalised else 1) - 0.5 * linear
    first, fraction = np.floor(u).astype(int), u - np.floor(u)
    taps = [(first, 1 - fraction), (first + 1, fraction)] if linear else [(first, 1)]
    if addressing == Addressing.REPEAT:
        return [(index % size, weight) for index, weight in taps]
    border = addressing == Addressing.CLAMP
    return [(index.clip(-border, size - 1 + border), weight) for index, weight in taps]


def sample(kind, format, pixels, points, *sampler):
    colours = decode(format, np.pad(pixels, [(0, 1)] * len(kind.size) + [(0, 0)]))
    points = points.astype(float).T
    axes = [_taps(points[n], kind.size[n], *sampler) for n in range(kind.dimensions)]
    if kind.layered:
        axes.append([(np.rint(points[len(axes)]).clip(0, kind.size[-1] - 1).astype(int), 1)])
    total = 0
    for corner in product(*axes):
        indices, weights = zip(*corner, strict=True)
        weight = np.prod(np.broadcast_arrays(points[0] * 0 + 1, *weights), axis=0)
        total += colours[indices[::-1]] * weight[:, None]
    return total


def upload(queue, kind, format, pixels, flags=cl.mem_flags.READ_WRITE):
    descriptor = cl.ImageDescriptor()
    descriptor.image_type = kind.shape
    descriptor.shape = kind.size[: kind.dimensions]
    descriptor.array_size = kind.size[-1] if kind.layered else 0
    descriptor.pitches = (0, 0)
    descriptor.num_mip_levels = descriptor.num_samples = 0
    context, format, copy = queue.context, cl.ImageFormat(*format), cl.mem_flags.COPY_HOST_PTR
    if kind.shape == Shape.IMAGE1D_BUFFER:
        storage = cl.Buffer(context, copy, hostbuf=pixels)  # The descriptor keeps no reference.
        descriptor.buffer = storage
        return cl.Image(context, flags, format, desc=descriptor)
    return cl.Image(context, flags | copy, format, hostbuf=pixels, desc=descriptor)


def download(queue, kind, image, like):
    """By mapping, as PyOpenCL cannot copy 1D images. Rows are taken to have no padding."""
    region = ((0, 0, 0), kind.size, like.shape, like.dtype)
    mapped, *_ = cl.enqueue_map_image(queue, image, cl.map_flags.READ, *region)
    with mapped.base:
        return mapped.copy()


def launch(queue, parameters, body, count, arguments):
    """Runs `body` with `i` counting to `count`. Arrays are passed as buffers, and read back."""
    source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
    source += f"kernel void run({', '.join(parameters)}) {{ int i = get_global_id(0);\n{body}\n}}"
    kernel = cl.Kernel(cl.Program(queue.context, source).build("-cl-std=CL3.0"), "run")
    values = [
        cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=each)
        if isinstance(each, np.ndarray)
        else each
        for each in arguments
    ]
    kernel(queue, (count,), None, *values)
    for argument, value in zip(arguments, values, strict=True):
        if isinstance(argument, np.ndarray):
            cl.enqueue_copy(queue, argument, value)
