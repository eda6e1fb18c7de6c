"""Storage images, sampled images and texel buffers in shaders."""

import numpy as np
import pytest
from spirv.shaders import arrays, glsl

from lanewise import runtime
from lanewise.compiler.images import Addressing, Border, Channel, Format, Order, sampler_bits

FLOATS = Format(Order.RGBA, Channel.FLOAT)
BYTES = Format(Order.RGBA, Channel.UNORM_INT8)
ID = np.arange(32)


def image(rig, format, pixels):
    """From an array of (depth, height, width, channels)."""
    return runtime.Image(rig.buffer(pixels), format, pixels.shape[2::-1])


def test_storage_images_and_texel_buffers(rig):
    declarations = """
    layout(binding = 0, rgba32f) uniform readonly image1DArray rows;
    layout(binding = 1, rgba8) uniform writeonly image2D colours;
    layout(binding = 2, r32ui) uniform uimage3D counts;
    layout(binding = 3) uniform isamplerBuffer texels;
    layout(binding = 4, rg8ui) uniform uimageBuffer pairs;
    layout(binding = 5) buffer O { vec4 o[]; };"""
    body = """int n = int(i);
    o[i] = imageLoad(rows, ivec2(n % 8, n / 8)) + texelFetch(texels, n - 1).x;
    imageStore(colours, ivec2(n % 4, n / 4), vec4(n / 255.0, 2, -1, 0.2));
    imageAtomicAdd(counts, ivec3(n & 1, n >> 1 & 1, n >> 3), i);
    imageStore(pairs, n, uvec4(i, 0x80000000u, 0, 0));
    if (i == 0) o[32] = vec4(imageSize(rows), imageSize(counts).z, textureSize(texels));"""
    rows = np.arange(96, dtype="f4").reshape(3, 1, 8, 4)
    made = [
        image(rig, FLOATS, rows),
        image(rig, BYTES, np.zeros((1, 7, 4, 4), "u1")),
        image(rig, Format(Order.R, Channel.UNSIGNED_INT32), np.ones((3, 2, 2, 1), "u4")),
        image(rig, Format(Order.R, Channel.SIGNED_INT16), -ID.astype("i2").reshape(1, 1, 32, 1)),
        image(rig, Format(Order.RG, Channel.UNSIGNED_INT8), np.zeros((1, 1, 30, 2), "u1")),
    ]
    out = np.zeros((33, 4), "f4")
    rig.run(glsl(declarations, body), [*made, out])
    inside = np.vstack([rows.reshape(24, 4), np.zeros((8, 4))])
    assert (out[:32] == inside - (ID - 1).clip(0)[:, None]).all()
    assert out[32].tolist() == [8, 3, 3, 32]
    assert rig.read(made[1].memory, "u1").reshape(28, 4).tolist() == [
        [n, 255, 0, 51] for n in ID[:28]
    ]
    assert (rig.read(made[2].memory) == 1 + ID[:24].reshape(3, 2, 4).sum(1).ravel()).all()
    assert rig.read(made[4].memory, "u1").reshape(30, 2).tolist() == [[n, 255] for n in ID[:30]]


def texel(pixels, x, y, border):
    """It repeats along x, and has a border along y."""
    return pixels[y, x % pixels.shape[1]] if 0 <= y < len(pixels) else np.array(border)


def blended(pixels, u, v, border):
    x, y = u * pixels.shape[1] - 0.5, v * len(pixels) - 0.5
    return sum(
        texel(pixels, int(x // 1) + dx, int(y // 1) + dy, border)
        * abs(1 - dx - x % 1)
        * abs(1 - dy - y % 1)
        for dy, dx in np.ndindex(2, 2)
    )


@pytest.mark.parametrize(
    ("border", "colour"),
    [(Border.OPAQUE_WHITE, [1, 1, 1, 1]), (Border.OPAQUE_BLACK, [0, 0, 0, 1])],
)
def test_samplers(rig, border, colour):
    declarations = arrays(at="vec2", o="vec4")
    declarations += """
    layout(binding = 2) uniform sampler2D combined;
    layout(binding = 3) uniform texture2DArray layers[2];
    layout(binding = 4) uniform sampler plain;
    vec4 pick(texture2DArray all[2], uint n, vec2 p) {
        return textureLod(sampler2DArray(all[n], plain), vec3(p, 0), 0);
    }
    vec4 look(sampler2D s, vec2 p) { return textureLodOffset(s, p, 0, ivec2(1, -1)); }"""
    body = """vec2 p = at[i];
    o[i] = texture(combined, p);
    o[32 + i] = look(combined, p);
    o[64 + i] = textureGather(combined, p, 1);
    o[96 + i] = textureLod(sampler2DArray(layers[nonuniformEXT(i & 1)], plain), vec3(p, 1), 0);
    o[96 + i] += 2 * pick(layers, i >> 4, p);
    o[128 + i] = texelFetchOffset(combined, ivec2(i & 3, 0), 0, ivec2(2, 1));
    o[128 + i] *= textureQueryLevels(combined);"""
    source = np.random.default_rng(7)
    pixels, at = source.integers(0, 256, (1, 4, 8, 4), "u1"), source.uniform(-0.3, 1.3, (32, 2))
    layers = source.random((2, 2, 2, 2, 4), "f4")
    modes = Addressing.CLAMP, Addressing.CLAMP
    combined = image(rig, BYTES, pixels), sampler_bits(True, Addressing.REPEAT, True, modes, border)
    plain = sampler_bits(True, Addressing.CLAMP_TO_EDGE, False)
    out, shades = np.zeros((5, 32, 4), "f4"), pixels[0] / 255
    resources = [
        at.astype("f4"),
        out,
        combined,
        [image(rig, FLOATS, each) for each in layers],
        plain,
    ]
    rig.run(glsl(declarations, body), resources)
    for n, (u, v) in enumerate(at):
        x, y = int((u * 8 - 0.5) // 1), int((v * 4 - 0.5) // 1)
        wanted = (
            blended(shades, u, v, colour),
            blended(shades, u + 1 / 8, v - 1 / 4, colour),
            [
                texel(shades, x + dx, y + dy, colour)[1]
                for dx, dy in ((0, 1), (1, 1), (1, 0), (0, 0))
            ],
            (layers[n & 1, 1] + 2 * layers[n >> 4, 0])[int(v >= 0.5), int(u >= 0.5)],
            shades[1, (n & 3) + 2],
        )
        assert np.allclose(out[:, n], wanted, atol=1e-5)


@pytest.mark.usefixtures("both_variants")
def test_images_without_formats_and_gathers_with_offsets(rig):
    declarations = """#extension GL_EXT_shader_image_load_formatted : require
    layout(binding = 0) uniform image2D slates[2];
    layout(binding = 1) uniform sampler2D ramp;
    layout(binding = 2) buffer O { double total; vec4 o[]; };
    layout(push_constant) uniform P { uint which; };
    const ivec2 FOUR[4] = ivec2[](ivec2(0), ivec2(1, 0), ivec2(0, 2), ivec2(-3, -1));"""
    body = """ivec2 at = ivec2(i & 7, i >> 3);
    imageStore(slates[which], at, imageLoad(slates[1 - which], at).wzyx);
    o[i] = textureGatherOffset(ramp, vec2(0.5), at - 3);
    if (i == 0) o[32] = textureGatherOffsets(ramp, vec2(0.5), FOUR);
    atomicAdd(total, 0.5lf);"""
    pixels = np.arange(128, dtype="u1").reshape(1, 4, 8, 4)
    slates = [image(rig, BYTES, pixels), image(rig, FLOATS, np.zeros(pixels.shape, "f4"))]
    steps = np.arange(256, dtype="f4").reshape(1, 16, 16, 1)
    linear = sampler_bits(True, Addressing.CLAMP_TO_EDGE, True)
    ramp, out = image(rig, Format(Order.R, Channel.FLOAT), steps), np.zeros((34, 4), "f4")
    rig.run(glsl(declarations, body), [slates, (ramp, linear), out], push=bytes([1, 0, 0, 0]))
    assert np.allclose(rig.read(slates[1].memory, "f4"), pixels[..., ::-1].ravel() / 255)
    corners = 7 * 17 + (ID & 7) - 3 + 16 * ((ID >> 3) - 3)
    assert (out[1:33] == corners[:, None] + [16, 17, 1, 0]).all()
    assert out[33].tolist() == [119, 120, 151, 100] and out[0].view("f8")[0] == 16
