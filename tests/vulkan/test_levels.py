"""Mip levels and filters, against the formulae of Vulkan's specification."""

from math import ceil, floor, log2

import numpy as np
import pytest
from vulkan.client import compile_glsl, new, uints, vk
from vulkan.test_images import ALL, COLOUR, GENERAL, image, region

FORMAT = vk.FORMAT_R32_SFLOAT
TEXTURE, BUFFER = vk.DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, vk.DESCRIPTOR_TYPE_STORAGE_BUFFER


def pyramid(client, extent, layers, count):
    """An image of random levels, and each as an array of (z, y, x)."""
    handle, _ = image(client, FORMAT, extent, layers, count)
    source, levels = np.random.default_rng(3), []
    with client.record() as commands:
        for level in range(count):
            x, y, z = size = tuple(max(side >> level, 1) for side in extent)
            levels.append(source.random((z * layers, y, x), np.float32))
            staged, where = client.buffer(levels[-1]), region(size, level, 0, layers)
            commands.CopyBufferToImage(staged.handle, handle, GENERAL, 1, where)
        commands.barrier()
    client.run(commands)
    return handle, levels


def texture(client, handle, kind, level=0, layer=0, **sampler):
    wanted = COLOUR, level, ALL, layer, ALL
    view = client.make(
        "ImageView", image=handle, viewType=kind, format=FORMAT, subresourceRange=wanted
    )
    sampler = client.make("Sampler", **sampler)
    return new("DescriptorImageInfo", sampler=sampler, imageView=view, imageLayout=GENERAL)


def filtered(pixels, at, linear, offset):
    """The image repeats. `at` and `offset` begin with x."""
    place = (at * pixels.shape[::-1] + offset - linear / 2)[::-1]
    first = np.floor(place).astype(int)
    if not linear:
        return pixels[tuple(first % pixels.shape)]
    return sum(
        pixels[tuple((first + step) % pixels.shape)] * abs(1 - (place - first) - step).prod()
        for step in np.ndindex((2,) * pixels.ndim)
    )


def sampled(levels, at, detail, sampler, offset=0):
    detail += sampler.get("mipLodBias", 0)
    detail = min(max(detail, sampler.get("minLod", 0)), sampler["maxLod"])
    linear = sampler.get("minFilter" if detail > 0 else "magFilter", 0)
    detail = min(max(detail, 0), len(levels) - 1)
    if not sampler.get("mipmapMode"):
        return filtered(levels[ceil(detail + 0.5) - 1], at, linear, offset)
    fine, coarse = (filtered(levels[n(detail)], at, linear, offset) for n in (floor, ceil))
    return fine + (coarse - fine) * (detail % 1)


@pytest.mark.parametrize("mirrored", [False, True])
def test_sampling_and_fetching(client):
    source = """#version 450
    layout(local_size_x = 64) in;
    layout(binding = 0) uniform sampler2DArray layers;
    layout(binding = 1) uniform sampler3D solid;
    layout(binding = 2) uniform sampler2D single;
    layout(binding = 3) buffer Places { vec4 places[]; };
    layout(binding = 4) buffer Result { float result[][10]; };
    void main() {
        int i = int(gl_LocalInvocationIndex), level = i % 4;
        vec4 at = places[i];
        result[i] = float[](
            textureLodOffset(layers, vec3(at.xy, i & 1), at.w, ivec2(1, -2)).r,
            textureLod(solid, at.xyz, at.w).r,
            textureLod(single, at.xy, at.w).r,
            textureGrad(solid, at.xyz, at.xyz / 2, at.zxy / 3).r,
            texelFetch(layers, ivec3(i / 4 % 3, 0, 1), level + i / 60).r,
            textureGather(layers, vec3(0.1, 0.25, 1)).w,
            textureSize(layers, level).x,
            textureSize(layers, level).z,
            textureSize(solid, level).z,
            textureQueryLevels(layers));
    }"""
    layered, layers = pyramid(client, (21, 5, 1), 3, 5)
    solid, slices = pyramid(client, (6, 11, 9), 1, 4)
    single, (plane,) = pyramid(client, (5, 4, 1), 1, 1)
    trilinear = {"magFilter": 1, "minFilter": 1, "mipmapMode": 1, "maxLod": 1000.0}
    limited = {"minFilter": 1, "mipLodBias": -0.75, "minLod": -1.0, "maxLod": 2.25}
    sharp = {"magFilter": 1, "maxLod": 0.25}
    places = np.random.default_rng(4).uniform(-1, (1, 1, 1, 4), (64, 4)).astype(np.float32)
    result = client.buffer(np.zeros((64, 10), np.float32))
    resources = [
        texture(client, layered, vk.IMAGE_VIEW_TYPE_2D_ARRAY, 1, 1, **trilinear),
        texture(client, solid, vk.IMAGE_VIEW_TYPE_3D, **limited),
        texture(client, single, vk.IMAGE_VIEW_TYPE_2D, **sharp),
        *(client.buffer(places), result),
    ]
    pipeline = client.pipeline(compile_glsl(source), [TEXTURE] * 3 + [BUFFER] * 2)
    with client.record() as commands:
        commands.dispatch(pipeline, resources)
    client.run(commands)
    seen = [level[1:] for level in layers[1:]]
    for i, (*at, detail) in enumerate(places.tolist()):
        at, level, x = np.array(at), i % 4, i // 4 % 3
        longer = max(np.linalg.norm(each * (6, 11, 9)) for each in (at / 2, np.roll(at, 1) / 3))
        row = [*seen, np.zeros((2, 1, 0))][level + i // 60][1, 0]
        wanted = (
            sampled([each[i & 1] for each in seen], at[:2], detail, trilinear, (1, -2)),
            sampled(slices, at, detail, limited),
            sampled([plane[0]], at[:2], detail, sharp),
            sampled(slices, at, log2(longer), limited),
            row[x] if x < len(row) else 0,
            seen[0][1, 0, 0],
            *(seen[level].shape[2], 2, len(slices[level]), 4),
        )
        assert result.array[i].tolist() == pytest.approx(wanted, abs=1e-4)


def test_clearing_some_levels_and_layers_leaves_the_rest(client):
    handle, levels = pyramid(client, (9, 3, 1), 3, 4)
    copies = [client.buffer(level * 0) for level in levels]
    with client.record() as commands:
        commands.ClearColorImage(handle, GENERAL, uints(0, 0, 0, 0), 1, uints(COLOUR, 1, 2, 1, 2))
        commands.barrier()
        for number, copy in enumerate(copies):
            where = region((*copy.array.shape[:0:-1], 1), number, 0, 3)
            commands.CopyImageToBuffer(handle, GENERAL, copy.handle, 1, where)
    client.run(commands)
    levels[1][1:] = levels[2][1:] = 0
    assert all((copy.array == level).all() for copy, level in zip(copies, levels, strict=True))
