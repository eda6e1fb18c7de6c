"""Every kind of image, with every sampler and access qualifier."""

import mmap
from itertools import product

import numpy as np
import pyopencl as cl
import pytest
from images import image_model as model

from lanewise.compiler.images import Addressing, Channel, Format, Order, Shape

COUNT = 150
SAMPLED = [kind for kind in model.KINDS if kind.shape != Shape.IMAGE1D_BUFFER]
SAMPLERS = [
    (normalised, addressing, linear)
    for normalised, addressing, linear in product((False, True), Addressing, (False, True))
    if normalised or "REPEAT" not in addressing.name
]
QUALIFIED = (("read_only", "in"), ("write_only", "out"), ("read_write", "both"))
BYTES = Format(Order.RGBA, Channel.UNORM_INT8)


def each_kind(kinds):
    return pytest.mark.parametrize("kind", kinds, ids=lambda kind: kind.type)


def real_format(kind, other):
    """A format that suits `kind`, and the part of a colour that its functions take."""
    return (Format(Order.DEPTH, Channel.FLOAT), ".x") if "depth" in kind.type else (other, "")


def sampler_object(context, normalised, addressing, linear):
    filter = cl.filter_mode.LINEAR if linear else cl.filter_mode.NEAREST
    return cl.Sampler(context, normalised, getattr(cl.addressing_mode, addressing.name), filter)


def points_for(rng, kind, normalised, addressing):
    """Multiples of 1/64, so that floats pick the same pixels as the model's doubles."""
    reach = (0, 64) if addressing == Addressing.NONE else (-160, 224)
    points = rng.integers(*reach, (COUNT, 4)) / 64
    for axis, size in enumerate(kind.size):
        if not normalised or axis == kind.dimensions:
            points[:, axis] *= size if addressing == Addressing.NONE else size / 2
    return points.astype(np.float32)


@each_kind(SAMPLED)
@pytest.mark.parametrize("linear", [False, True], ids=["nearest", "linear"])
def test_samplers_address_and_filter(queue, kind, linear):
    rng = np.random.default_rng(4)
    format, part = real_format(kind, BYTES if linear else Format(Order.RG, Channel.SNORM_INT16))
    samplers = [sampler for sampler in SAMPLERS if sampler[2] == linear]
    pixels = model.random_pixels(rng, format, kind.size)
    points = np.array([points_for(rng, kind, *sampler[:2]) for sampler in samplers])
    result = np.zeros_like(points)
    parameters = [f"read_only {kind.type} image", "global float4 *at", "global float4 *out"]
    parameters += [f"sampler_t sampler{n}" for n in range(len(samplers))]
    body = "".join(
        f"out[i]{part} = read_imagef(image, sampler{n}, {kind.coordinates('at[i]')}); i += {COUNT};"
        for n in range(len(samplers))
    )
    arguments = [model.upload(queue, kind, format, pixels), points, result]
    arguments += [sampler_object(queue.context, *sampler) for sampler in samplers]
    model.launch(queue, parameters, body, COUNT, arguments)
    used = slice(1 if part else 4)
    for sampler, at, actual in zip(samplers, points, result, strict=True):
        expected = model.sample(kind, format, pixels, at, *sampler)
        np.testing.assert_allclose(
            actual[:, used], expected[:, used], 0, 1e-6, err_msg=f"{sampler}"
        )


@each_kind([kind for kind in SAMPLED if "depth" not in kind.type])
def test_integer_pixels_through_samplers_in_the_source(queue, kind):
    rng, format = np.random.default_rng(5), Format(Order.RG, Channel.SIGNED_INT16)
    pixels = model.random_pixels(rng, format, kind.size)
    points = rng.integers(-2, np.resize(kind.size, 4) + 2, (COUNT, 4)).astype(np.int32)
    modes = (Addressing.CLAMP, Addressing.CLAMP_TO_EDGE)
    result, body = np.zeros((COUNT, 2, 2, 4), np.int32), "out += i * 4;"
    for mode in modes:
        body += f"const sampler_t {mode.name} = CLK_ADDRESS_{mode.name} | CLK_FILTER_NEAREST;"
        for at in ("at[i]", "(convert_float4(at[i]) + 0.25f)"):
            body += f"*out++ = read_imagei(image, {mode.name}, {kind.coordinates(at)});"
    parameters = [f"read_only {kind.type} image", "global int4 *at", "global int4 *out"]
    arguments = [model.upload(queue, kind, format, pixels), points, result]
    model.launch(queue, parameters, body, COUNT, arguments)
    for n, mode in enumerate(modes):
        expected = model.sample(kind, format, pixels, points, False, mode, False)
        np.testing.assert_array_equal(result[:, n], np.stack([expected] * 2, axis=1))


@each_kind(model.KINDS)
def test_read_write_images_and_writes_beyond_the_edge(queue, kind):
    rng = np.random.default_rng(6)
    format, part = real_format(kind, Format(Order.RGBA, Channel.HALF_FLOAT))
    suffix = "f" if part else "h"
    pixels = model.random_pixels(rng, format, kind.size)
    ranges = [range(-2, size + 2) for size in kind.size] + [[0]] * (4 - len(kind.size))
    points = np.array(list(product(*ranges)), np.int32)
    at = kind.coordinates("at[i]")
    body = f"""
        write_image{suffix}(both, {at}, -read_image{suffix}(both, {at}));
        atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
        write_image{suffix}(out, {at},
                            read_image{suffix}(both, {at}) + read_image{suffix}(in, {at}) * 3);
    """
    parameters = [f"{access} {kind.type} {name}" for access, name in QUALIFIED]
    objects = [model.upload(queue, kind, format, pixels) for _ in QUALIFIED]
    model.launch(queue, [*parameters, "global int4 *at"], body, len(points), [*objects, points])
    np.testing.assert_array_equal(model.download(queue, kind, objects[2], pixels), -pixels)
    np.testing.assert_allclose(model.download(queue, kind, objects[1], pixels), 2 * pixels, 2e-3)


@each_kind(model.KINDS)
def test_queries(queue, kind):
    format, _ = real_format(kind, Format(Order.RA, Channel.UNSIGNED_INT16))
    answers = dict(zip(("width", "height", "depth"), kind.size[: kind.dimensions], strict=False))
    answers |= {"channel_order": format.order, "channel_data_type": format.channel}
    answers |= {"array_size": kind.size[-1]} if kind.layered else {}
    calls = {f"get_image_{name}({{}})": answer for name, answer in answers.items()}
    dim = {1: (), 2: kind.size[:2], 3: (*kind.size, 0)}[kind.dimensions]
    calls |= {f"get_image_dim({{}}).s{n}": size for n, size in enumerate(dim)}
    body = "".join(f"*result++ = {call.format(name)};" for _, name in QUALIFIED for call in calls)
    pixels = model.random_pixels(np.random.default_rng(7), format, kind.size)
    result = np.zeros(len(QUALIFIED) * len(calls), np.int32)
    parameters = [f"{access} {kind.type} {name}" for access, name in QUALIFIED]
    objects = [model.upload(queue, kind, format, pixels) for _ in QUALIFIED]
    model.launch(queue, [*parameters, "global int *result"], body, 1, [*objects, result])
    assert result.tolist() == [*calls.values()] * len(QUALIFIED)


def test_wild_coordinates_stay_inside_the_image(queue):
    kind, format = model.KINDS[-1], Format(Order.INTENSITY, Channel.FLOAT)
    wild = (np.nan, np.inf, -np.inf, 3e38, -3e38, 2.0**31, -(2.0**31), 0.5)
    points = np.array(list(product(wild, wild, wild, [0])), np.float32)
    samplers = [sampler for sampler in SAMPLERS if sampler[0] and not sampler[2]]
    body = "".join(
        f"*out++ = read_imagef(image, sampler{n}, {at}).x;"
        for n in range(len(samplers))
        for at in ("at[i]", "convert_int4_sat(at[i])")
    )
    result = np.zeros((len(points), 2 * len(samplers)), np.float32)
    parameters = ["read_only image3d_t image", "global float4 *at", "global float *out"]
    parameters += [f"sampler_t sampler{n}" for n in range(len(samplers))]
    pixels = np.full((*kind.size[::-1], 1), 7, np.float32)
    arguments = [model.upload(queue, kind, format, pixels), points, result]
    arguments += [sampler_object(queue.context, *sampler) for sampler in samplers]
    model.launch(queue, parameters, f"out += i * {result.shape[1]}; {body}", len(points), arguments)
    assert set(result.flat) == {0, 7}


def test_offsets_beyond_32_bits(queue):
    """Only three pages of the host's memory are ever touched."""
    pitch, rows = 2**30 + 4096, 3
    memory = np.frombuffer(mmap.mmap(-1, pitch * rows), np.uint32).reshape(rows, -1)
    memory[:, 1] = 10, 20, 30
    format = cl.ImageFormat(Order.R, Channel.UNSIGNED_INT32)
    flags = cl.mem_flags.USE_HOST_PTR
    image = cl.create_image(queue.context, flags, format, (2, rows), (pitch,), memory)
    body = "write_imageui(image, (int2)(0, i), read_imageui(image, (int2)(1, i)) + 1);"
    model.launch(queue, ["read_write image2d_t image"], body, rows, [image])
    cl.enqueue_map_image(queue, image, cl.map_flags.READ, (0, 0), (1, 1), (1,), np.uint32)
    assert memory[:, 0].tolist() == [11, 21, 31]
