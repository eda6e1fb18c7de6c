"""Transfers, images, samplers and texel buffers."""

import ctypes

import numpy as np
import pytest
from vulkan.client import compile_glsl, new, uints, vk, words

pytestmark = pytest.mark.parametrize("mirrored", [False, True])

GENERAL, COLOUR = vk.IMAGE_LAYOUT_GENERAL, vk.IMAGE_ASPECT_COLOR_BIT
ALL = 2**32 - 1
EVERYTHING = new("ImageSubresourceRange", aspectMask=COLOUR, levelCount=ALL, layerCount=ALL)


def image(client, format, extent, layers=1, levels=1, mappable=False, usage=0xF):
    """A linear one in the general layout, and its memory. By default it has every use."""
    handle = client.make(
        "Image",
        imageType=vk.IMAGE_TYPE_3D if extent[2] > 1 else vk.IMAGE_TYPE_2D,
        format=format,
        extent=extent,
        mipLevels=levels,
        arrayLayers=layers,
        samples=1,
        tiling=vk.IMAGE_TILING_LINEAR,
        usage=usage,
    )
    memory = client.back("Image", handle, mappable)
    with client.record() as commands:
        commands.barrier(
            new("ImageMemoryBarrier", newLayout=GENERAL, image=handle, subresourceRange=EVERYTHING)
        )
    client.run(commands)
    return handle, memory


def described(client, handle, format, level=0, layer=0, sampler=0):
    view = client.make(
        "ImageView",
        image=handle,
        viewType=vk.IMAGE_VIEW_TYPE_2D,
        format=format,
        subresourceRange=(COLOUR, level, 1, layer, 1),
    )
    return new("DescriptorImageInfo", sampler=sampler, imageView=view, imageLayout=GENERAL)


def region(extent, level=0, layer=0, layers=1, **members):
    subresource = COLOUR, level, layer, layers
    return new("BufferImageCopy", imageSubresource=subresource, imageExtent=extent, **members)


def test_buffer_transfers(client):
    staging = client.buffer(np.arange(16, dtype=np.uint32))
    odd = client.buffer(np.zeros(11, np.uint8))
    middle = client.buffer(staging.array, mappable=False)
    with client.record() as commands:
        commands.FillBuffer(odd.handle, 4, vk.WHOLE_SIZE, 0x04030201)
        commands.CopyBuffer(staging.handle, middle.handle, 2, words(0, 32, 32, 32, 0, 32))
        commands.barrier()
        commands.FillBuffer(middle.handle, 4, 8, 77)
        commands.UpdateBuffer(middle.handle, 56, 8, uints(88, 99))
        commands.barrier()
        commands.CopyBuffer(middle.handle, staging.handle, 1, words(0, 0, 64))
    client.run(commands)
    assert staging.array.tolist() == [8, 77, 77, *range(11, 16), *range(6), 88, 99]
    assert odd.array.tolist() == [0] * 4 + [1, 2, 3, 4] + [0] * 3


def test_image_transfers_between_levels_layers_and_slices(client):
    format = vk.FORMAT_R16_UINT
    layered, _ = image(client, format, (12, 10, 1), layers=3, levels=2)
    solid, _ = image(client, format, (7, 6, 4))
    source = client.buffer(np.arange(2 * 5 * 8, dtype=np.uint16).reshape(2, 5, 8))
    result = client.buffer(np.zeros((4, 6, 7), np.uint16))
    padded = region(
        (4, 3, 1), 1, 1, 2, bufferRowLength=8, bufferImageHeight=5, imageOffset=(2, 1, 0)
    )
    copy = new(
        "ImageCopy",
        srcSubresource=(COLOUR, 1, 1, 2),
        dstSubresource=(COLOUR, 0, 0, 1),
        dstOffset=(1, 0, 2),
        extent=(6, 5, 2),
    )
    with client.record() as commands:
        commands.ClearColorImage(layered, GENERAL, uints(500, 0, 0, 0), 1, EVERYTHING)
        commands.ClearColorImage(solid, GENERAL, uints(600, 0, 0, 0), 1, EVERYTHING)
        commands.barrier()
        commands.CopyBufferToImage(source.handle, layered, GENERAL, 1, padded)
        commands.barrier()
        commands.CopyImage(layered, GENERAL, solid, GENERAL, 1, copy)
        commands.barrier()
        commands.CopyImageToBuffer(solid, GENERAL, result.handle, 1, region((7, 6, 4)))
    client.run(commands)
    expected = np.full((4, 6, 7), 600)
    expected[2:, :5, 1:] = 500
    expected[2:, 1:4, 3:] = source.array[:, :3, :4]
    assert (result.array == expected).all()


def test_a_shader_writes_a_linear_image_where_its_layout_says(client):
    source = """#version 450
    layout(local_size_x = 5, local_size_y = 3) in;
    layout(binding = 0, r32f) uniform readonly imageBuffer texels;
    layout(binding = 1, r32f) uniform writeonly image2D target;
    void main() {
        vec4 texel = imageLoad(texels, int(gl_LocalInvocationIndex));
        imageStore(target, ivec2(gl_LocalInvocationID), texel);
    }"""
    format = vk.FORMAT_R32_SFLOAT
    handle, memory = image(client, format, (10, 6, 1), 2, 2, mappable=True)
    texels = client.buffer(np.arange(19, dtype=np.float32))
    view = client.make(
        "BufferView", buffer=texels.handle, format=format, offset=16, range=vk.WHOLE_SIZE
    )
    kinds = [vk.DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER, vk.DESCRIPTOR_TYPE_STORAGE_IMAGE]
    with client.record() as commands:
        commands.dispatch(
            client.pipeline(compile_glsl(source), kinds),
            [view, described(client, handle, format, 1, 1)],
        )
    client.run(commands)
    layout = new("SubresourceLayout")
    client.vkGetImageSubresourceLayout(client.device, handle, uints(COLOUR, 1, 1), layout)
    address = client.result("vkMapMemory", client.device, memory, layout.offset, layout.size, 0)
    pixels = np.ndarray(
        (3, 5), np.float32, ctypes.string_at(address, layout.size), 0, (layout.rowPitch, 4)
    )
    assert (pixels.ravel() == texels.array[4:]).all()


def test_atomics_on_images_and_texels(client):
    source = """#version 450
    layout(local_size_x = 40) in;
    layout(binding = 0, r32i) uniform iimageBuffer texels;
    layout(binding = 1, r32ui) uniform uimage2D pixels;
    void main() {
        int i = int(gl_LocalInvocationIndex);
        imageAtomicMin(texels, i % 2, -i);
        imageAtomicAdd(pixels, ivec2(i % 2, 1), i);
    }"""
    handle, _ = image(client, vk.FORMAT_R32_UINT, (2, 2, 1))
    texels, result = client.buffer(np.zeros(2, np.int32)), client.buffer(np.ones(4, np.uint32))
    view = client.make("BufferView", buffer=texels.handle, format=vk.FORMAT_R32_SINT, range=8)
    kinds = [vk.DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER, vk.DESCRIPTOR_TYPE_STORAGE_IMAGE]
    resources = [view, described(client, handle, vk.FORMAT_R32_UINT)]
    with client.record() as commands:
        commands.ClearColorImage(handle, GENERAL, uints(0, 0, 0, 0), 1, EVERYTHING)
        commands.barrier()
        commands.dispatch(client.pipeline(compile_glsl(source), kinds), resources)
        commands.CopyImageToBuffer(handle, GENERAL, result.handle, 1, region((2, 2, 1)))
    client.run(commands)
    assert (texels.array.tolist(), result.array.tolist()) == ([-38, -39], [0, 0, 380, 400])


def test_samplers(client):
    source = """#version 450
    layout(binding = 0) uniform sampler2D combined;
    layout(binding = 1) uniform texture2D alone;
    layout(binding = 2) uniform sampler samplers[2];
    layout(binding = 3) buffer Result { float result[]; };
    void main() {
        result[0] = textureLod(combined, vec2(0.5, 0.25), 0).r;
        result[1] = textureLod(sampler2D(alone, samplers[0]), vec2(1.25, 1.25), 0).r;
        result[2] = textureLod(sampler2D(alone, samplers[1]), vec2(1.5, 0.5), 0).r;
        result[3] = textureLod(sampler2D(alone, samplers[1]), vec2(2.5, 0.5), 0).r;
        result[4] = textureLod(sampler2D(alone, samplers[1]), vec2(0.5, 2.5), 0).r;
    }"""
    format = vk.FORMAT_R32_SFLOAT
    handle, _ = image(client, format, (2, 2, 1))
    pixels, result = (
        client.buffer(np.array([2, 4, 8, 16], np.float32)),
        client.buffer(np.zeros(5, np.float32)),
    )
    edge, border = vk.SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE, vk.SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER
    linear = client.make("Sampler", magFilter=vk.FILTER_LINEAR, minFilter=vk.FILTER_LINEAR)
    mixed = client.make("Sampler", addressModeU=vk.SAMPLER_ADDRESS_MODE_REPEAT, addressModeV=edge)
    white = client.make(
        "Sampler",
        addressModeU=border,
        addressModeV=edge,
        borderColor=vk.BORDER_COLOR_FLOAT_OPAQUE_WHITE,
        unnormalizedCoordinates=True,
    )
    kinds = [
        *(vk.DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, vk.DESCRIPTOR_TYPE_SAMPLED_IMAGE),
        *((vk.DESCRIPTOR_TYPE_SAMPLER, 2), vk.DESCRIPTOR_TYPE_STORAGE_BUFFER),
    ]
    pipeline = client.pipeline(compile_glsl(source), kinds, samplers={0: words(linear)})
    texture = described(client, handle, format)
    samplers = [new("DescriptorImageInfo", sampler=each) for each in (mixed, white)]
    with client.record() as commands:
        commands.CopyBufferToImage(pixels.handle, handle, GENERAL, 1, region((2, 2, 1)))
        commands.barrier()
        commands.dispatch(pipeline, [texture, texture, samplers, result])
    client.run(commands)
    assert result.array.tolist() == [3, 8, 4, 1, 8]
