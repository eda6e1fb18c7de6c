"""Each format, and each limit that a shader can reach, is as good as the device says."""

import re

import numpy as np
import pytest
from vulkan.client import Client, compile_glsl, new, several, uints, vk, words
from vulkan.test_images import EVERYTHING, GENERAL, described, image, region

from lanewise.api.vulkan import capabilities, formats

NAMES = {n: name for name, n in vars(vk).items() if re.fullmatch(r"FORMAT_[RGBA]\d.*", name)}
STORAGE = vk.DESCRIPTOR_TYPE_STORAGE_BUFFER


@pytest.fixture
def client(driver):
    """With every feature."""
    wanted = {"PhysicalDeviceVulkan12Features": [], "PhysicalDeviceFeatures": []}
    wanted["PhysicalDeviceSubgroupSizeControlFeatures"] = []
    for structure, names in wanted.items():
        names += (name for name in capabilities._FEATURES.split() if hasattr(new(structure), name))
    extensions = ["VK_EXT_subgroup_size_control"]
    with Client(features=wanted, extensions=extensions, validate=True) as client:
        yield client
    assert not client.messages, "\n".join(client.messages)


def encoded(format, colour):
    """The bytes of a pixel, by the format's name; and the colour that they stand for."""
    _, shape, kind, *packed = NAMES[format].split("_")
    order = ["RGBA".index(each) for each in re.sub(r"\d", "", shape)[:: -1 if packed else 1]]
    letter = {"SFLOAT": "f", "SINT": "i", "SNORM": "i"}.get(kind, "u")
    dtype = np.dtype(f"{letter}{int(re.search(r'[0-9]+', shape)[0]) // 8}")
    scale = np.iinfo(dtype).max if kind in ("UNORM", "SNORM", "SRGB") else 1
    given = np.maximum(colour, 0 if letter == "u" else -np.inf)
    is_curved = np.array([kind == "SRGB"] * 3 + [False]) & (given > 0)
    stored = np.where(is_curved, 1.055 * abs(given) ** (1 / 2.4) - 0.055, given) * scale
    stored = (stored if letter == "f" else stored.round()).astype(dtype)
    meant = stored / scale
    meant = np.where(is_curved, ((abs(meant) + 0.055) / 1.055) ** 2.4, meant)
    return stored[order].tobytes(), np.where(np.isin(range(4), order), meant, [0, 0, 0, 1])


@pytest.mark.parametrize(
    ("prefix", "kinds", "dtype", "colour"),
    [
        ("", "NORM|SRGB|SFLOAT", "f4", (0.2, -0.6, 0.875, 0.4)),
        ("i", "SINT", "i4", (-128, 2, 127, -4)),
        ("u", "UINT", "u4", (255, 2, 128, 4)),
    ],
)
def test_formats(client, prefix, kinds, dtype, colour):
    """Each is cleared and sampled. If it is for storage, its pixel is also copied by a shader."""
    chosen = [format for format in formats.FORMATS if re.search(kinds, NAMES[format])]
    sampler = client.make("Sampler", **dict.fromkeys(("minFilter", "magFilter"), int(not prefix)))
    result = client.buffer(np.zeros((len(chosen), 3, 4), dtype))
    textures, slates, texels, body, copies = [], [], [], [], []
    with client.record() as commands:
        for n, format in enumerate(chosen):
            offered = new("FormatProperties")
            client.vkGetPhysicalDeviceFormatProperties(client.physical, format, offered)
            stores = offered.linearTilingFeatures & vk.FORMAT_FEATURE_STORAGE_IMAGE_BIT
            assert bool(stores) == bool(offered.bufferFeatures) == ("SRGB" not in NAMES[format])
            handle, _ = image(client, format, (2, 1, 1), usage=0xF if stores else 0x7)
            commands.ClearColorImage(
                handle, GENERAL, np.array(colour, dtype).tobytes(), 1, EVERYTHING
            )
            textures.append(described(client, handle, format, sampler=sampler))
            body.append(f"o[{n}][0] = o[{n}][1] = o[{n}][2] = texture(textures[{n}], vec2(0.25));")
            pixel, _ = encoded(format, colour)
            copies.append((handle, client.buffer(np.zeros(2 * len(pixel), np.uint8)), pixel))
            if stores:
                k, source = len(slates), client.buffer(np.frombuffer(pixel, np.uint8))
                slates.append(textures[-1])
                view = {"buffer": source.handle, "format": format, "range": vk.WHOLE_SIZE}
                texels.append(client.make("BufferView", **view))
                body.append(f"o[{n}][1] = imageLoad(slates[{k}], ivec2(0));")
                body.append(f"o[{n}][2] = texelFetch(texels[{k}], 0);")
                body.append(f"imageStore(slates[{k}], ivec2(1, 0), o[{n}][2]);")
        source = f"""#version 450
        #extension GL_EXT_shader_image_load_formatted : require
        layout(binding = 0) uniform {prefix}sampler2D textures[{len(textures)}];
        layout(binding = 1) uniform {prefix}image2D slates[{len(slates)}];
        layout(binding = 2) uniform {prefix}samplerBuffer texels[{len(texels)}];
        layout(binding = 3) buffer Result {{ {prefix}vec4 o[][3]; }};
        void main() {{ {" ".join(body)} }}"""
        bindings = [
            (vk.DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, len(textures)),
            (vk.DESCRIPTOR_TYPE_STORAGE_IMAGE, len(slates)),
            (vk.DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER, len(texels)),
            STORAGE,
        ]
        commands.barrier()
        pipeline = client.pipeline(compile_glsl(source), bindings)
        commands.dispatch(pipeline, [textures, slates, words(*texels), result])
        for handle, copy, _ in copies:
            commands.CopyImageToBuffer(handle, GENERAL, copy.handle, 1, region((2, 1, 1)))
    client.run(commands)
    for format, found, (_, copy, pixel) in zip(chosen, result.array, copies, strict=True):
        assert np.allclose(found, encoded(format, colour)[1], atol=1e-6), NAMES[format]
        assert copy.array.tobytes() == 2 * pixel, NAMES[format]


def test_a_shader_at_the_limits(client):
    limits = client.properties.limits
    items, count = limits.maxComputeWorkGroupInvocations, limits.maxPerStageResources
    shared, pushed = limits.maxComputeSharedMemorySize // 4, limits.maxPushConstantsSize // 4
    last_set = limits.maxBoundDescriptorSets - 1
    source = f"""#version 450
    layout(local_size_z_id = 0) in;
    layout(set = {last_set}, binding = 0) buffer Data {{ uint data[]; }} buffers[{count}];
    layout(push_constant) uniform Push {{ uint pushed[{pushed}]; }};
    shared uint board[{shared}];
    void main() {{
        uint i = gl_LocalInvocationIndex;
        board[{shared - 1} - i] = i + pushed[i % {pushed}];
        barrier();
        buffers[{count - 1}].data[i] = board[{shared - items} + i] + buffers[0].data[i];
    }}"""
    numbers = np.arange(items, dtype=np.uint32)
    first, last = client.buffer(numbers * 1000), client.buffer(numbers)
    constants = {0: bytes(uints(items))}
    pipeline = client.pipeline(compile_glsl(source), [(STORAGE, count)], constants, set=last_set)
    whole = [new("DescriptorBufferInfo", buffer=b.handle, range=4 * items) for b in (first, last)]
    with client.record() as commands:
        buffers = several([whole[0]] * (count - 1) + [whole[1]])
        commands.dispatch(pipeline, [buffers], push=bytes(uints(*range(pushed))))
    client.run(commands)
    assert (last.array == (numbers + numbers % pushed)[::-1] + first.array).all()


def test_the_most_groups(client):
    source = """#version 450
    layout(binding = 0) buffer Data { uint data[]; };
    void main() {
        uvec3 id = gl_WorkGroupID, count = gl_NumWorkGroups;
        if (id + 1 == count) data[count.x > 1 ? 0 : count.y > 1 ? 1 : 2] = id.x + id.y + id.z + 1;
    }"""
    most = client.properties.limits.maxComputeWorkGroupCount[:]
    pipeline, data = client.pipeline(compile_glsl(source), 1), client.buffer(np.zeros(3, np.uint32))
    with client.record() as commands:
        for groups in np.diag(most).clip(1):
            commands.dispatch(pipeline, [data], groups)
    client.run(commands)
    assert data.array.tolist() == most


@pytest.mark.parametrize("size", [(1, 1), (3, 7), (8, 8), (32, 3)])
def test_sub_groups_have_the_stated_size_in_any_group(client, size):
    source = f"""#version 450
    #extension GL_KHR_shader_subgroup_arithmetic : require
    layout(local_size_x = {size[0]}, local_size_y = {size[1]}) in;
    layout(binding = 0) buffer Data {{ uvec4 data[]; }};
    void main() {{
        data[gl_LocalInvocationIndex] =
            uvec4(gl_SubgroupSize, gl_NumSubgroups, gl_SubgroupID, subgroupAdd(1));
    }}"""
    stated = new("PhysicalDeviceSubgroupProperties")
    client.vkGetPhysicalDeviceProperties2(
        client.physical, new("PhysicalDeviceProperties2", pNext=stated)
    )
    data, width = client.buffer(np.zeros((size[0] * size[1], 4), np.uint32)), stated.subgroupSize
    with client.record() as commands:
        commands.dispatch(client.pipeline(compile_glsl(source), 1), [data])
    client.run(commands)
    widths, counts, ids, members = data.array.T
    assert (widths == width).all() and (counts == ids.max() + 1).all()
    assert (members == np.bincount(ids)[ids]).all()
    assert size[0] % width or (members == width).all()  # As `computeFullSubgroups` promises.
