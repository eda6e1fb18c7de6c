"""Every format's conversions, in kernels and in the packing of fill colours."""

import numpy as np
import pyopencl as cl
import pytest
from images import image_model as model

from lanewise.compiler import images
from lanewise.compiler.images import Channel, Format, Order, Shape

SIZE = (19, 3)
COUNT = SIZE[0] * SIZE[1]
PLANE = model.Kind("image2d_t", Shape.IMAGE2D, SIZE)
AT = f"(int2)(i % {SIZE[0]}, i / {SIZE[0]})"
WRITABLE = images.supported_formats(Shape.IMAGE2D, kernels_write=True)


def by_order(formats):
    orders = dict.fromkeys(format.order for format in formats)
    return [pytest.param([f for f in formats if f.order == o], id=o.name) for o in orders]


def spelling(format):
    """The image type, the functions' suffix, the colour type, and the part that is used."""
    suffix, scalar, _ = model.access(format.channel)
    depth = format.order == Order.DEPTH
    return "image2d_depth_t" if depth else "image2d_t", suffix, f"{scalar}4", ".x" * depth


def awkward_colours(rng, format):
    dtype = model.access(format.channel)[2]
    if dtype != np.float32:
        bits = rng.integers(0, 2**32, (COUNT, 4), np.uint32).view(dtype)
        return bits >> rng.integers(0, 32, bits.shape).astype(dtype)
    colours = rng.uniform(-1.2, 1.2, (COUNT, 4))
    special = [np.nan, np.inf, -np.inf, 1, -1, 0, 1e30, 65519.9, 65520, 1e-7]
    ties = [(n + 0.5) / top for top in (127, 255, 32767, 65535) for n in (0, 1, 2, 77, 126)]
    colours[: len(special + ties)] = np.array(special + ties)[:, None]
    return colours.astype(dtype)


@pytest.mark.parametrize("formats", by_order(images.FORMATS))
def test_reads_convert_pixels_to_colours(queue, formats):
    rng, parameters, body, arguments, checks = np.random.default_rng(1), [], "", [], []
    for n, format in enumerate(formats):
        image, suffix, colour, part = spelling(format)
        pixels = model.random_pixels(rng, format, SIZE)
        result = np.zeros((COUNT, 4), model.access(format.channel)[2])
        parameters += [f"read_only {image} image{n}", f"global {colour} *out{n}"]
        body += f"out{n}[i]{part} = read_image{suffix}(image{n}, {AT});\n"
        arguments += [model.upload(queue, PLANE, format, pixels, cl.mem_flags.READ_ONLY), result]
        checks.append((format, result, model.decode(format, pixels).reshape(-1, 4)))
    model.launch(queue, parameters, body, COUNT, arguments)
    for format, result, expected in checks:
        used = slice(1 if format.order == Order.DEPTH else 4)
        tolerance = 2e-7 if "NORM" in format.channel.name else 0
        np.testing.assert_allclose(
            result[:, used], expected[:, used], tolerance, err_msg=f"{format}"
        )


@pytest.mark.parametrize("formats", by_order(WRITABLE))
def test_writes_round_and_saturate(queue, formats):
    rng, parameters, body, arguments, checks = np.random.default_rng(2), [], "", [], []
    for n, format in enumerate(formats):
        image, suffix, colour, part = spelling(format)
        colours, pixels = awkward_colours(rng, format), model.random_pixels(rng, format, SIZE)
        parameters += [f"write_only {image} image{n}", f"global {colour} *in{n}"]
        body += f"write_image{suffix}(image{n}, {AT}, in{n}[i]{part});\n"
        arguments += [model.upload(queue, PLANE, format, pixels), colours]
        checks.append((format, arguments[-2], model.encode(format, colours).reshape(pixels.shape)))
    model.launch(queue, parameters, body, COUNT, arguments)
    for format, image, expected in checks:
        actual = model.download(queue, PLANE, image, expected)
        np.testing.assert_array_equal(actual, expected, err_msg=f"{format}")


@pytest.mark.parametrize(
    "format",
    [Format(Order.RGBA, channel) for channel in Channel if "NORM" in channel.name]
    + [Format(Order.SRGBA, Channel.UNORM_INT8)],
    ids=lambda format: f"{format.order.name}-{format.channel.name}",
)
def test_every_normalised_level_is_read_within_its_bound(queue, format):
    dtype = np.dtype(model.STORAGE[format.channel])
    levels = np.arange(np.iinfo(dtype).min, np.iinfo(dtype).max + 1).astype(dtype)
    pixels = levels.reshape(-1, 4) if dtype.itemsize > 1 else levels.repeat(4).reshape(-1, 4)
    line = model.Kind("image1d_buffer_t", Shape.IMAGE1D_BUFFER, (len(pixels),))
    image = model.upload(queue, line, format, pixels, cl.mem_flags.READ_ONLY)
    result = np.zeros(pixels.shape, np.float32)
    parameters = ["read_only image1d_buffer_t image", "global float4 *out"]
    model.launch(queue, parameters, "out[i] = read_imagef(image, i);", len(pixels), [image, result])
    expected = model.decode(format, pixels)
    bound = 1.5 if format.order == Order.RGBA else 2.5
    assert (abs(result - expected) <= bound * np.spacing(abs(expected).astype(np.float32))).all()
    whole = expected == np.rint(expected)
    np.testing.assert_array_equal(result[whole], expected[whole])


def test_fill_colours_convert_as_writes_do():
    rng = np.random.default_rng(3)
    for format in WRITABLE:
        colours, size = awkward_colours(rng, format), images.colour_size(format)
        packed = b"".join(images.pack_colour(format, each.tobytes()[:size]) for each in colours)
        expected = model.encode(format, colours)
        assert len(packed) == COUNT * images.FORMATS[format]
        actual = np.frombuffer(packed, expected.dtype)
        np.testing.assert_array_equal(actual, expected.ravel(), err_msg=f"{format}")


@pytest.mark.parametrize("order", [Order.SRGBA, Order.SBGRA])
def test_srgb_fill_colours_read_back_as_given(order):
    format = Format(order, Channel.UNORM_INT8)
    pixels = ((np.arange(256)[:, None] + [0, 50, 100, 150]) % 256).astype(np.uint8)
    colours = model.decode(format, pixels).astype(np.float32)
    packed = b"".join(images.pack_colour(format, colour.tobytes()) for colour in colours)
    assert packed == pixels.tobytes()
