"""Bad input gets a VkResult and a logged reason, and the device goes on working."""

from contextlib import contextmanager

import numpy as np
import pytest
from vulkan.client import Client, Refused, compile_glsl, new, uints, vk, words

COUNT = """#version 450
layout(local_size_x_id = 0) in;
layout(binding = 0) buffer Data { uint data[]; };
void main() { data[0] += 1; }"""


@pytest.fixture
def client(driver):
    """Without the validation layer, which would stop these calls."""
    with Client() as client:
        yield client
        data = client.buffer(np.zeros(1, np.uint32))
        with client.record() as commands:
            commands.dispatch(client.pipeline(compile_glsl(COUNT), 1), [data])
        client.run(commands)
        assert data.array[0] == 1


@pytest.fixture
def refused(capfd, monkeypatch):
    """The reason is on stderr; but only on request, for errors that clients expect to handle."""

    @contextmanager
    def check(code, reason):
        unasked = vk.ERROR_INVALID_SHADER_NV, vk.ERROR_FEATURE_NOT_PRESENT, vk.ERROR_UNKNOWN
        monkeypatch.setenv("LANEWISE_DEBUG", "" if code in unasked else "1")
        with pytest.raises(Refused) as caught:
            yield
        assert caught.value.code == code
        log = capfd.readouterr().err
        assert reason in log and "internal error" not in log

    return check


def test_it_says_that_it_is_not_conformant(client):
    driver = new("PhysicalDeviceDriverProperties", conformanceVersion=(9, 9, 9, 9))
    client.vkGetPhysicalDeviceProperties2(
        client.physical, new("PhysicalDeviceProperties2", pNext=driver)
    )
    assert (driver.driverName, bytes(driver.conformanceVersion)) == (b"lanewise", bytes(4))


def test_lists_that_do_not_fit(client):
    count, rows = uints(1), [new("ExtensionProperties")]
    assert (
        client.vkEnumerateDeviceExtensionProperties(client.physical, 0, count, rows)
        == vk.INCOMPLETE
    )


def test_features_that_are_lacking(client, refused):
    lacking = vk.ERROR_FEATURE_NOT_PRESENT
    with refused(lacking, "geometryShader"):
        client.open_device({"PhysicalDeviceFeatures": ["shaderInt64", "geometryShader"]}, [])
    with refused(lacking, "multiview"):
        client.open_device({"PhysicalDeviceVulkan11Features": ["multiview"]}, [])
    with refused(vk.ERROR_EXTENSION_NOT_PRESENT, ""):  # The loader may answer for us.
        client.open_device({}, ["VK_KHR_swapchain"])
    with refused(lacking, "sparse"):
        client.make("Buffer", flags=vk.BUFFER_CREATE_SPARSE_BINDING_BIT, size=64, usage=1)
    with refused(lacking, "timestamps"):
        client.make("QueryPool", queryType=vk.QUERY_TYPE_OCCLUSION, queryCount=1)
    good = {"imageType": 1, "extent": (4, 4, 1), "mipLevels": 1, "arrayLayers": 1, "samples": 1}
    good |= {"format": vk.FORMAT_R8_UNORM, "usage": vk.IMAGE_USAGE_SAMPLED_BIT}
    for change, reason in (
        ({"format": vk.FORMAT_BC1_RGB_UNORM_BLOCK}, "the format 131"),
        ({"usage": vk.IMAGE_USAGE_COLOR_ATTACHMENT_BIT}, "usage 0x10"),
        ({"samples": 4}, "sampleCounts"),
        ({"extent": (1 << 20, 1, 1)}, "width"),
    ):
        with refused(vk.ERROR_FORMAT_NOT_SUPPORTED, reason):
            client.make("Image", **good | change)


def test_drawing(client, refused):
    vertex = compile_glsl("#version 450\nvoid main() { gl_Position = vec4(0); }", "vert")
    client.make("ShaderModule", codeSize=len(vertex), pCode=vertex)
    info, handle = words(vk.STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO, *[0] * 17), words(1)
    with refused(vk.ERROR_FEATURE_NOT_PRESENT, "graphics pipelines: it is a compute-only driver"):
        client.vkCreateGraphicsPipelines(client.device, 0, 1, info, 0, handle)
    assert handle[0] == 0
    with refused(vk.ERROR_FEATURE_NOT_PRESENT, "vkCmdDraw"), client.record() as commands:
        commands.Draw(3, 1, 0, 0)


def test_memory(client, refused):
    with refused(vk.ERROR_OUT_OF_DEVICE_MEMORY, "at most"):
        client.result(
            "vkAllocateMemory", client.device, new("MemoryAllocateInfo", allocationSize=2**60), 0
        )
    small = client.buffer(np.zeros(4, np.uint32))
    with refused(vk.ERROR_MEMORY_MAP_FAILED, "has 16 bytes"):
        client.result("vkMapMemory", client.device, small.memory, 8, 16, 0)
    with refused(vk.ERROR_UNKNOWN, "do not fit"):
        client.vkBindBufferMemory(client.device, client.make("Buffer", size=64), small.memory, 0)
    with refused(vk.ERROR_UNKNOWN, "is not a valid device memory"):
        client.vkBindBufferMemory(client.device, small.handle, small.handle, 0)
    with refused(vk.ERROR_UNKNOWN, "do not fit"), client.record() as commands:
        commands.FillBuffer(small.handle, 8, 16, 1)
    with refused(vk.ERROR_UNKNOWN, "recorded to its end"):
        client.run(commands)


def test_shaders(client, refused):
    code, bad = compile_glsl(COUNT), vk.ERROR_INVALID_SHADER_NV
    for broken in b"", b"not SPIR-V at all...", code[:-8], code[:41]:
        with refused(bad, "vkCreate"):
            client.pipeline(broken, 1)
    with refused(bad, "absent"):
        client.pipeline(code, 1, pName=b"absent")
    with refused(vk.ERROR_UNKNOWN, "maxComputeWorkGroupInvocations"):
        client.pipeline(code, 1, {0: (2048).to_bytes(4, "little")})
    with refused(vk.ERROR_UNKNOWN, "no buffer at set 0, binding 0"):
        client.pipeline(code, [vk.DESCRIPTOR_TYPE_SAMPLER])


def test_dispatches(client, refused):
    pipeline, data = client.pipeline(compile_glsl(COUNT), 1), client.buffer(np.zeros(1, np.uint32))
    with refused(vk.ERROR_UNKNOWN, "no compute pipeline"), client.record() as commands:
        commands.Dispatch(1, 1, 1)
    for resources, groups, reason in (
        (None, (1,), "is not bound"),
        (client.descriptor_set(pipeline), (1,), "has not been written"),
        ([data], (1, 1 << 20), "at most"),
    ):
        with refused(vk.ERROR_UNKNOWN, reason), client.record() as commands:
            commands.dispatch(pipeline, resources, groups)


def test_views(client, refused):
    shape = {"imageType": 1, "extent": (4, 4, 1), "mipLevels": 2, "arrayLayers": 1, "samples": 1}
    image = client.make("Image", format=vk.FORMAT_R8_UNORM, usage=4, **shape)
    client.back("Image", image)
    view = {"image": image, "viewType": 1, "format": vk.FORMAT_R8_UNORM}
    with refused(vk.ERROR_FEATURE_NOT_PRESENT, "rearrange"):
        client.make("ImageView", components=(vk.COMPONENT_SWIZZLE_G, 0, 0, 0), **view)
    for subresources, reason in (
        ((1, 0, 2**31, 0, 1), "no mip level 2"),
        ((1, 2, 2**32 - 1, 0, 1), "no mip level 2"),
        ((1, 0, 1, 1, 1), "lacks 1 layers"),
    ):
        with refused(vk.ERROR_UNKNOWN, reason):
            client.make("ImageView", subresourceRange=subresources, **view)


def test_a_command_that_fails_loses_the_device(driver, refused, capfd):
    client = Client()
    data = client.buffer(np.full(3, 2**32 - 1, np.uint32))
    with client.record() as commands:
        commands.bind(client.pipeline(compile_glsl(COUNT), 1), [data])
        commands.DispatchIndirect(data.handle, 0)
    with pytest.raises(Refused, match=str(vk.ERROR_DEVICE_LOST)):
        client.run(commands)
    assert capfd.readouterr().err.count("a dispatch has at most") == 1
    with refused(vk.ERROR_DEVICE_LOST, "a dispatch has at most"):
        client.vkDeviceWaitIdle(client.device)
    client.close()
