"""Images and samplers as kernels see them: formats, the descriptor, and sampler bits.

Orders, channel types and shapes are numbered as in OpenCL, whose kernels can ask for them.
"""

import struct
from enum import IntEnum
from math import ceil
from typing import NamedTuple

from lanewise.compiler.facts import Size


class Order(IntEnum):
    R = 0x10B0
    A = 0x10B1
    RG = 0x10B2
    RA = 0x10B3
    RGBA = 0x10B5
    BGRA = 0x10B6
    ARGB = 0x10B7
    INTENSITY = 0x10B8
    LUMINANCE = 0x10B9
    DEPTH = 0x10BD
    SRGBA = 0x10C1
    SBGRA = 0x10C2
    ABGR = 0x10C3


class Channel(IntEnum):
    SNORM_INT8 = 0x10D0
    SNORM_INT16 = 0x10D1
    UNORM_INT8 = 0x10D2
    UNORM_INT16 = 0x10D3
    SIGNED_INT8 = 0x10D7
    SIGNED_INT16 = 0x10D8
    SIGNED_INT32 = 0x10D9
    UNSIGNED_INT8 = 0x10DA
    UNSIGNED_INT16 = 0x10DB
    UNSIGNED_INT32 = 0x10DC
    HALF_FLOAT = 0x10DD
    FLOAT = 0x10DE


class Shape(IntEnum):
    IMAGE2D = 0x10F1
    IMAGE3D = 0x10F2
    IMAGE2D_ARRAY = 0x10F3
    IMAGE1D = 0x10F4
    IMAGE1D_ARRAY = 0x10F5
    IMAGE1D_BUFFER = 0x10F6


# Which component of a colour each stored channel holds, in memory order.
_COMPONENTS = {
    Order.R: "r",
    Order.A: "a",
    Order.RG: "rg",
    Order.RA: "ra",
    Order.RGBA: "rgba",
    Order.BGRA: "bgra",
    Order.ARGB: "argb",
    Order.INTENSITY: "r",
    Order.LUMINANCE: "r",
    Order.DEPTH: "r",
    Order.SRGBA: "rgba",
    Order.SBGRA: "bgra",
    Order.ABGR: "abgr",
}
_STRUCT_CODES = dict(zip(Channel, "bhBHbhiBHIef", strict=True))
_NORMALISED = (Channel.SNORM_INT8, Channel.SNORM_INT16, Channel.UNORM_INT8, Channel.UNORM_INT16)
_REAL = (*_NORMALISED, Channel.HALF_FLOAT, Channel.FLOAT)
_BYTES = tuple(channel for channel, code in _STRUCT_CODES.items() if code in "bB")
_SRGB = (Order.SRGBA, Order.SBGRA)


class Format(NamedTuple):
    """Equal to a plain pair of numbers, so `(order, channel) in FORMATS` works."""

    order: Order
    channel: Channel


# Every supported format, with the bytes in one of its pixels.
FORMATS: dict[Format, int] = {
    Format(order, channel): len(_COMPONENTS[order]) * struct.calcsize(_STRUCT_CODES[channel])
    for orders, channels in (
        ((Order.R, Order.A, Order.RG, Order.RA, Order.RGBA), tuple(Channel)),
        ((Order.BGRA, Order.ARGB, Order.ABGR), _BYTES),
        ((Order.INTENSITY, Order.LUMINANCE), _REAL),
        ((Order.DEPTH,), (Channel.UNORM_INT16, Channel.FLOAT)),
        (_SRGB, (Channel.UNORM_INT8,)),
    )
    for order in orders
    for channel in channels
}

# The largest images, in pixels or layers.
MAX_2D_SIZE = 16384  # Also the width of a 1D image.
MAX_3D_SIZE = 2048
MAX_LAYERS = 2048
MAX_BUFFER_PIXELS = 2**27


def supported_formats(shape: int, kernels_write: bool) -> list[Format]:
    """Depth images are two-dimensional, and kernels only read sRGB images."""
    flat = shape in (Shape.IMAGE2D, Shape.IMAGE2D_ARRAY)
    return [
        format
        for format in FORMATS
        if (flat or format.order != Order.DEPTH) and not (kernels_write and format.order in _SRGB)
    ]


# Address, row pitch and slice pitch; width, height and depth; order, channel type, whether byte
# offsets need more than 31 bits, and the last mip level. The library's `image_descriptor` is its
# twin, but takes the last two for one: a shader hands it a single level.
DESCRIPTOR = struct.Struct("<3Q5I2H")

# A launch always passes these bytes of a descriptor, and all of a sampler argument, as
# `Facts.constants`: the built-in functions are small only once their switches have folded.
FORMAT_BYTES = slice(36, 48)


def first_row(height: int, level: int) -> int:
    """Mip levels share their pitches, and lie below each other in each slice, from these rows."""
    return 2 * (height - max(height >> level, 1)) + level


def describe(
    address: int, format: Format, size: Size, row_pitch: int, slice_pitch: int, levels: int = 1
) -> bytes:
    """The descriptor that stands for an image in the argument block.

    `size` is (width, height, depth) with 1 for an unused dimension. The layers of an array, also
    of a 1D array, are its depth and lie `slice_pitch` apart. Pitches are in bytes.
    """
    width, height, depth = size
    extent = (depth - 1) * slice_pitch + (height - 1) * row_pitch + width * FORMATS[format]
    large_and_last = extent >= 2**31, levels - 1
    return DESCRIPTOR.pack(address, row_pitch, slice_pitch, *size, *format, *large_and_last)


class Addressing(IntEnum):
    NONE = 0
    CLAMP_TO_EDGE = 2
    CLAMP = 4
    REPEAT = 6
    MIRRORED_REPEAT = 8


NORMALISED_COORDINATES = 0x01
FILTER_NEAREST = 0x10
FILTER_LINEAR = 0x20


class Border(IntEnum):
    """The colour outside an image, under `Addressing.CLAMP`."""

    TRANSPARENT_BLACK = 0
    OPAQUE_BLACK = 0x10000
    OPAQUE_WHITE = 0x30000


def sampler_bits(
    normalised: bool,
    addressing: Addressing,
    linear: bool,
    along_y_and_z: tuple[Addressing, Addressing] | None = None,
    border: Border = Border.TRANSPARENT_BLACK,
) -> int:
    """A sampler's value. Without the last two, the `CLK_` constants of OpenCL C spell it."""
    coordinates = NORMALISED_COORDINATES if normalised else 0
    y, z = along_y_and_z or (addressing, addressing)
    beyond_opencl = (y ^ addressing) << 8 | (z ^ addressing) << 12 | border
    return coordinates | addressing | (FILTER_LINEAR if linear else FILTER_NEAREST) | beyond_opencl


# The rest of a shader's sampler. The places are those of the lowest and highest level of detail,
# and of its bias plus `MOST_BIAS`, each in steps.
OTHER_FILTER_TO_MINIFY, BLENDS_LEVELS = 1 << 18, 1 << 19
DETAIL_PLACES, DETAIL_BITS, DETAIL_STEPS = (20, 32, 44), 12, 256
MOST_BIAS = 2


def detail_bits(lowest: float, highest: float, bias: float) -> int:
    """Without these, a sampler reads the first level, and magnifies."""
    bits = 0
    for place, number in zip(DETAIL_PLACES, (lowest, highest, bias + MOST_BIAS), strict=True):
        bits |= ceil(min(max(0, number * DETAIL_STEPS), 2**DETAIL_BITS - 1)) << place
    return bits


def colour_size(format: Format) -> int:
    """Bytes in a fill colour: one float for a depth image, else four floats or 32-bit integers."""
    return 4 if format.order == Order.DEPTH else 16


def pack_colour(format: Format, colour: bytes) -> bytes:
    """The pixel that holds `colour`, converted as a kernel's write would convert it."""
    order, channel = format
    code = _STRUCT_CODES[channel]
    given = "f" if channel in _REAL else "i" if code.islower() else "I"
    pixel = b""
    for component in _COMPONENTS[order]:
        (value,) = struct.unpack_from("<" + given, colour, 4 * "rgba".index(component))
        if order in _SRGB and component != "a":
            value = 12.92 * value if value < 0.0031308 else 1.055 * value ** (1 / 2.4) - 0.055
        pixel += struct.pack("<" + code, _convert(value, channel))
    return pixel


def _convert(value: float, channel: Channel) -> float:
    if channel == Channel.FLOAT:
        return value
    if channel == Channel.HALF_FLOAT:
        return value * float("inf") if abs(value) >= 65520 else value  # `struct` would refuse it.
    code = _STRUCT_CODES[channel]
    highest: int = 2 ** (8 * struct.calcsize(code) - code.islower()) - 1
    lowest = -highest - 1 if code.islower() else 0
    if channel in _NORMALISED:  # The product is a float, which can decide a tie.
        product = 0 if value != value else min(max(value, -2), 2) * highest
        (value,) = struct.unpack("f", struct.pack("f", product))
    return round(min(max(value, lowest), highest))
