"""Queries about devices and objects, and how long objects last."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from vulkan.client import Client, compile_glsl, new, uints, vk, words

from lanewise.api.vulkan import memory, objects, pipelines

COUNT = """#version 450
layout(binding = 0) buffer Data { uint data[]; };
void main() { data[0] += 1; }"""


def test_the_longer_queries_agree_with_the_shorter(client):
    for query, member, *arguments in (
        ("PhysicalDeviceFeatures", "features"),
        ("PhysicalDeviceProperties", "properties"),
        ("PhysicalDeviceMemoryProperties", "memoryProperties"),
        ("FormatProperties", "formatProperties", vk.FORMAT_R8G8B8A8_SRGB),
        ("QueueFamilyProperties", "queueFamilyProperties", uints(1)),
    ):
        command = f"vkGetPhysicalDevice{query.removeprefix('PhysicalDevice')}"
        short, long = new(query), new(f"{query}2")
        getattr(client, command)(client.physical, *arguments, short)
        getattr(client, f"{command}2")(client.physical, *arguments, long)
        assert bytes(short) == bytes(getattr(long, member)) != bytes(new(query))
    group = new("PhysicalDeviceGroupProperties")
    client.vkEnumeratePhysicalDeviceGroups(client.instance, uints(1), group)
    assert group.physicalDevices[: group.physicalDeviceCount] == [client.physical]
    assert (
        client.result("vkGetDeviceQueue2", client.device, new("DeviceQueueInfo2")) == client.queue
    )


def test_layouts_past_the_limit_are_not_supported(client):
    def supported(count):
        binding = new("DescriptorSetLayoutBinding", descriptorCount=count)
        info = new("DescriptorSetLayoutCreateInfo", bindingCount=1, pBindings=binding)
        answer = new("DescriptorSetLayoutSupport", supported=7)
        client.vkGetDescriptorSetLayoutSupport(client.device, info, answer)
        return answer.supported

    limit = new("PhysicalDeviceMaintenance3Properties")
    client.vkGetPhysicalDeviceProperties2(
        client.physical, new("PhysicalDeviceProperties2", pNext=limit)
    )
    assert [supported(limit.maxPerSetDescriptors + extra) for extra in (0, 1)] == [1, 0]


def test_a_buffer_and_an_image_may_share_memory(client):
    device, data = client.device, client.buffer(np.arange(64, dtype=np.uint32))
    image = client.make(
        "Image",
        format=vk.FORMAT_R32_UINT,
        extent=(8, 1, 1),
        **dict.fromkeys(("mipLevels", "arrayLayers", "samples", "tiling", "usage"), 1),
        initialLayout=vk.IMAGE_LAYOUT_PREINITIALIZED,
    )
    target = client.make("Buffer", size=32, usage=vk.BUFFER_USAGE_TRANSFER_DST_BIT)
    for kind, handle, offset in ("Image", image, 128), ("Buffer", target, 0):
        named, needs = {kind.lower(): handle}, new("MemoryRequirements2")
        getattr(client, f"vkGet{kind}MemoryRequirements2")(
            device, new(f"{kind}MemoryRequirementsInfo2", **named), needs
        )
        assert needs.memoryRequirements.size == 32
        info = new(f"Bind{kind}MemoryInfo", memory=data.memory, memoryOffset=offset, **named)
        getattr(client, f"vkBind{kind}Memory2")(device, 1, info)
    general, colour = vk.IMAGE_LAYOUT_GENERAL, vk.IMAGE_ASPECT_COLOR_BIT
    layouts = {"oldLayout": vk.IMAGE_LAYOUT_PREINITIALIZED, "newLayout": general}
    region = new("BufferImageCopy", imageSubresource=(colour, 0, 0, 1), imageExtent=(8, 1, 1))
    with client.record() as commands:
        commands.barrier(
            new("ImageMemoryBarrier", image=image, subresourceRange=(colour, 0, 1, 0, 1), **layouts)
        )
        commands.CopyImageToBuffer(image, general, target, 1, region)
    client.run(commands)
    assert data.array[:9].tolist() == [*range(32, 40), 8]


def test_nothing_outlives_its_owner(driver):
    def handles():
        return sum(len(each) for each in gc.get_objects() if type(each) is objects.Live)

    before = handles()
    with Client() as client:
        device, data = client.device, client.buffer(np.zeros(1, np.uint32))
        pipeline = client.pipeline(compile_glsl(COUNT), 1)
        with client.record() as commands:
            commands.dispatch(pipeline, [data])
        client.run(commands)
        pool = client.make(
            "DescriptorPool", flags=1, maxSets=2, poolSizeCount=1, pPoolSizes=uints(7, 2)
        )
        layouts, sets = words(*[pipeline.set_layout] * 2), words(0, 0)
        info = new(
            "DescriptorSetAllocateInfo",
            descriptorPool=pool,
            descriptorSetCount=2,
            pSetLayouts=layouts,
        )
        count = handles()
        client.vkAllocateDescriptorSets(device, info, sets)
        client.vkFreeDescriptorSets(device, pool, 2, words(sets[1], 0))
        assert handles() == count + 1
        client.vkResetDescriptorPool(device, pool, 0)
        with client.record() as spare:
            spare.FillBuffer(data.handle, 0, 4, 0)
        client.vkResetCommandPool(device, client.pool, 0)
        client.vkFreeCommandBuffers(device, client.pool, 1, words(spare.handle))
        assert handles() == count
        storage = memory.MEMORIES[data.memory].core.storage
        kept = pipelines.PIPELINES[pipeline.handle]  # It remembers the buffer.
    assert (handles(), storage.addresses, kept.handle) == (before, {}, pipeline.handle)


def test_threads_with_devices_of_their_own(driver):
    def count(times):
        with Client() as client:
            data = client.buffer(np.zeros(1, np.uint32))
            with client.record() as commands:
                commands.dispatch(client.pipeline(compile_glsl(COUNT), 1), [data])
            for _ in range(times):
                client.run(commands)
            return int(data.array[0])

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(count, range(300, 304))) == [300, 301, 302, 303]
