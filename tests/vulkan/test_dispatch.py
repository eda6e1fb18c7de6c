"""Pipelines, descriptors and dispatches."""

import ctypes
import struct

import numpy as np
import pytest
from vulkan.client import Client, Refused, compile_glsl, new, several, uints, vk, words, writes

from lanewise.api.vulkan import pipelines

pytestmark = pytest.mark.parametrize("mirrored", [False, True])

COMPUTE = vk.PIPELINE_BIND_POINT_COMPUTE
STORAGE = vk.DESCRIPTOR_TYPE_STORAGE_BUFFER
ADD = """#version 450
layout(local_size_x = 8) in;
layout(constant_id = 3) const uint SCALE = 1;
layout(binding = 0) readonly buffer Source { uint source[]; };
layout(binding = 1) buffer Target { uint target[]; };
layout(push_constant) uniform Push { uint first, second; };
void main() {
    uint i = gl_GlobalInvocationID.x;
    target[i] += source[i] * SCALE + first * 100 + second;
}"""
NUMBERS = np.arange(64, dtype=np.uint32)
NO_PUSH = bytes(8)


def part(buffer, offset=0, size=vk.WHOLE_SIZE):
    return new("DescriptorBufferInfo", buffer=buffer.handle, offset=offset, range=size)


@pytest.fixture
def add(client):
    """The pipeline, its source and its target."""
    return (
        client.pipeline(compile_glsl(ADD), 2),
        client.buffer(NUMBERS, offset=128),
        client.buffer(NUMBERS * 0),
    )


def test_push_constants_are_those_of_each_dispatch_on_every_submission(client, add):
    pipeline, source, target = add
    with client.record() as commands:
        commands.dispatch(pipeline, [source, target], (8,), struct.pack("2I", 1, 2))
        commands.PushConstants(pipeline.layout, vk.SHADER_STAGE_COMPUTE_BIT, 4, 4, uints(5))
        commands.Dispatch(8, 1, 1)
        commands.Dispatch(0, 1, 1)
    client.run(commands)
    assert (target.array == 2 * NUMBERS + 207).all()
    source.array[:] = 1
    client.run(commands)
    assert (target.array == 2 * NUMBERS + 2 + 2 * 207).all()


def test_bindings_reach_the_runtime_as_buffers_that_overlap_or_not(client, add):
    pipeline, source, _ = add
    with client.record() as commands:
        commands.dispatch(pipeline, [part(source, 0, 128), part(source, 128)], (4,), NO_PUSH)
        commands.dispatch(pipeline, [source, source], (8,), NO_PUSH)
    client.run(commands)
    assert (source.array == 2 * (NUMBERS + np.r_[NUMBERS[:32] * 0, NUMBERS[:32]])).all()
    (made,) = pipelines.PIPELINES.values()
    plans = made.program.variants(made.queue.device, "main").plans.values()
    assert [len(plan.facts.separate) for plan in plans] == [2, 0]


def test_dispatch_base_and_secondary_command_buffers(client):
    flags = vk.PIPELINE_CREATE_DISPATCH_BASE_BIT
    pipeline = client.pipeline(compile_glsl(ADD), 2, flags=flags)
    source, target = client.buffer(NUMBERS), client.buffer(NUMBERS * 0)
    with client.record(level=vk.COMMAND_BUFFER_LEVEL_SECONDARY) as secondary:
        secondary.bind(pipeline, [source, target], NO_PUSH)
        secondary.DispatchBase(2, 0, 0, 3, 1, 1)
    with client.record() as commands:
        commands.ExecuteCommands(1, words(secondary.handle))
    client.run(commands)
    assert (target.array == NUMBERS * ((NUMBERS >= 16) & (NUMBERS < 40))).all()


def test_indirect_dispatch_reads_what_earlier_commands_wrote(client, add):
    pipeline, source, target = add
    groups = client.buffer(np.zeros(1 << 20, np.uint32), mappable=False)
    with client.record() as commands:
        commands.FillBuffer(groups.handle, 0, vk.WHOLE_SIZE, 1)  # Too much to finish at once.
        commands.barrier()
        commands.UpdateBuffer(groups.handle, 16, 4, uints(3))
        commands.barrier()
        commands.bind(pipeline, [source, target], NO_PUSH)
        commands.DispatchIndirect(groups.handle, 16)
    for _ in range(2):
        client.run(commands)
    assert (target.array == 2 * NUMBERS * (NUMBERS < 24)).all()


def test_the_host_may_write_what_a_running_shader_leaves_alone(client, add, monkeypatch):
    pipeline, source, target = add
    launch = pipelines.Launcher.launch

    def launch_and_write(*arguments):
        event = launch(*arguments)
        event.wait()
        target.array[8] = 99
        return event

    monkeypatch.setattr(pipelines.Launcher, "launch", launch_and_write)
    with client.record() as commands:
        commands.dispatch(pipeline, [source, target], (1,), NO_PUSH)
    client.run(commands)
    assert target.array[:10].tolist() == [*range(8), 99, 0]


def test_dynamic_offsets(client):
    pipeline = client.pipeline(compile_glsl(ADD), [vk.DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC] * 2)
    source, target = client.buffer(NUMBERS), client.buffer(NUMBERS * 0)
    descriptors = client.descriptor_set(pipeline, [part(source, 32, 32), part(target, 0, 32)])
    with client.record() as commands:
        commands.dispatch(pipeline, descriptors, (1,), NO_PUSH, offsets=(64, 0))
        commands.dispatch(pipeline, descriptors, (1,), NO_PUSH, offsets=(0, 32))
    client.run(commands)
    assert target.array[:17].tolist() == [*range(24, 32), *range(8, 16), 0]


def template(client, pipeline, kind):
    entry = new(
        "DescriptorUpdateTemplateEntry",
        descriptorCount=2,
        descriptorType=STORAGE,
        offset=8,
        stride=32,
    )
    return client.make(
        "DescriptorUpdateTemplate",
        descriptorUpdateEntryCount=1,
        pDescriptorUpdateEntries=entry,
        templateType=kind,
        descriptorSetLayout=pipeline.set_layout,
        pipelineBindPoint=COMPUTE,
        pipelineLayout=pipeline.layout,
    )


def test_templates_and_copies_run_on_into_the_next_binding(client, add):
    pipeline, source, target = add
    first, second = client.descriptor_set(pipeline), client.descriptor_set(pipeline)
    data = words(0, source.handle, 32, 32, 0, target.handle, 0, 32)
    client.vkUpdateDescriptorSetWithTemplate(
        client.device, first, template(client, pipeline, 0), data
    )
    copy = new("CopyDescriptorSet", srcSet=first, dstSet=second, descriptorCount=2)
    client.vkUpdateDescriptorSets(client.device, 0, 0, 1, copy)
    with client.record() as commands:
        commands.dispatch(pipeline, second, (1,), NO_PUSH)
    client.run(commands)
    assert target.array[:9].tolist() == [*range(8, 16), 0]


def test_pushed_descriptors_change_one_by_one(client):
    flags = vk.DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR
    pipeline = client.pipeline(compile_glsl(ADD), 2, set_flags=flags)
    source, target, other = (client.buffer(NUMBERS * n) for n in (1, 0, 2))
    pusher = template(client, pipeline, vk.DESCRIPTOR_UPDATE_TEMPLATE_TYPE_PUSH_DESCRIPTORS_KHR)
    with client.record() as commands:
        data = words(0, source.handle, 0, 256, 0, target.handle, 0, 256)
        commands.PushDescriptorSetWithTemplateKHR(pusher, pipeline.layout, 0, data)
        commands.dispatch(pipeline, None, (8,), NO_PUSH)
        commands.PushDescriptorSetKHR(COMPUTE, pipeline.layout, 0, 1, writes(pipeline, [other]))
        commands.Dispatch(8, 1, 1)
    client.run(commands)
    assert (target.array == 3 * NUMBERS).all()


def test_arrays_of_descriptors_uniform_buffers_and_lengths(client):
    source = """#version 450
    layout(binding = 0) uniform Choice { uint choice; };
    layout(binding = 1) buffer Data { uint data[]; } buffers[3];
    void main() { buffers[choice].data[0] = buffers[0].data.length(); }"""
    pipeline = client.pipeline(
        compile_glsl(source), [vk.DESCRIPTOR_TYPE_UNIFORM_BUFFER, (STORAGE, 3)]
    )
    choice, data = client.buffer(np.full(4, 2, np.uint32)), client.buffer(NUMBERS * 0)
    with client.record() as commands:
        commands.dispatch(pipeline, [choice, several([part(data, 64 * n, 28) for n in range(3)])])
    client.run(commands)
    assert (data.array == 7 * (NUMBERS == 32)).all()


def test_device_addresses(client, mirrored):
    if mirrored:
        with pytest.raises(Refused):
            client.open_device({"PhysicalDeviceVulkan12Features": ["bufferDeviceAddress"]}, [])
        client.messages.clear()  # The loader reports the refusal.
        return
    source = """#version 450
    #extension GL_EXT_buffer_reference : require
    layout(local_size_x = 64) in;
    layout(buffer_reference) buffer Numbers { uint at[]; };
    layout(binding = 0) buffer Bound { uint bound[]; };
    layout(push_constant) uniform Push { Numbers far; };
    void main() {
        uint i = gl_GlobalInvocationID.x;
        bound[i] = far.at[i] += bound[i];
    }"""
    far = client.buffer(NUMBERS, mappable=False, offset=256, addressable=True)
    near = client.buffer(NUMBERS, addressable=True)
    info = new("BufferDeviceAddressInfo", buffer=far.handle)
    address = client.vkGetBufferDeviceAddress(client.device, info)
    with client.record() as commands:
        commands.FillBuffer(far.handle, 0, 256, 9)
        commands.barrier()
        commands.dispatch(
            client.pipeline(compile_glsl(source), 1), [near], push=struct.pack("Q", address)
        )
    client.run(commands)
    assert (near.array == NUMBERS + 9).all()


def test_required_sub_group_sizes(client):
    source = """#version 450
    #extension GL_KHR_shader_subgroup_arithmetic : require
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer Data { uint data[]; };
    void main() { data[gl_GlobalInvocationID.x] = subgroupAdd(1); }"""
    sizes = new("PhysicalDeviceSubgroupSizeControlProperties")
    client.vkGetPhysicalDeviceProperties2(
        client.physical, new("PhysicalDeviceProperties2", pNext=sizes)
    )
    data = client.buffer(NUMBERS)
    for size in sizes.minSubgroupSize, sizes.maxSubgroupSize:
        required = new(
            "PipelineShaderStageRequiredSubgroupSizeCreateInfo", requiredSubgroupSize=size
        )
        with client.record() as commands:
            commands.dispatch(client.pipeline(compile_glsl(source), 1, pNext=required), [data])
        client.run(commands)
        assert (data.array == size).all()


def test_robust_access_ends_at_the_bound_range():
    features = {
        "PhysicalDeviceFeatures": ["robustBufferAccess"],
        "PhysicalDeviceRobustness2FeaturesEXT": ["robustBufferAccess2"],
    }
    with Client(features=features, extensions=["VK_EXT_robustness2"], validate=True) as client:
        source, target = client.buffer(NUMBERS), client.buffer(NUMBERS * 0)
        with client.record() as commands:
            bound = [part(source, 0, 20), part(target, 0, 40)]
            commands.dispatch(
                client.pipeline(compile_glsl(ADD), 2), bound, (1000,), struct.pack("2I", 0, 1)
            )
        client.run(commands)
        assert target.array.tolist() == [1, 2, 3, 4, 5] + [1] * 5 + [0] * 54
    assert client.messages == []


def test_a_pipeline_cache_keeps_each_specialisation(client, monkeypatch):
    def saved(cache):
        size = words(0)
        client.vkGetPipelineCacheData(client.device, cache, size, 0)
        data = ctypes.create_string_buffer(size[0])
        assert client.vkGetPipelineCacheData(client.device, cache, size, data) == vk.SUCCESS
        assert client.vkGetPipelineCacheData(client.device, cache, words(31), data) == vk.INCOMPLETE
        return data.raw

    def restored(data):
        return client.make("PipelineCache", initialDataSize=len(data), pInitialData=data)

    code, first, merged = compile_glsl(ADD), restored(b""), restored(b"")
    for scale in 2, 3:
        client.pipeline(code, 2, {3: struct.pack("I", scale)}, first)
    data = saved(first)
    assert data[16:32] == bytes(client.properties.pipelineCacheUUID)
    assert saved(restored(data[:-1] + b"?")) == saved(restored(data[:50])) == data[:32]
    client.vkMergePipelineCaches(client.device, merged, 1, words(restored(data)))

    monkeypatch.setattr(pipelines.Shader, "build", None)
    source, target = client.buffer(NUMBERS), client.buffer(NUMBERS * 0)
    with client.record() as commands:
        for scale in 2, 3:
            pipeline = client.pipeline(code, 2, {3: struct.pack("I", scale)}, merged)
            commands.dispatch(pipeline, [source, target], (8,), NO_PUSH)
    client.run(commands)
    assert (target.array == 5 * NUMBERS).all()
