"""Unified shared memory, command buffers, Intel's sub-groups and OpenCL C 3.1."""

import struct

import numpy as np
import pyopencl
import pytest
from opencl.binding import Api, RefusedError, World, words
from spirv.assembly import assemble, module

from lanewise.api.opencl import constants as cl

NO_EVENTS = 0, 0, 0
NO_POINTS = 0, 0, 0, 0


@pytest.fixture
def world(artefacts):
    return World(Api())


def refusal(function, *arguments):
    with pytest.raises(RefusedError) as caught:
        function(*arguments)
    return caught.value.code


def test_modules_and_constants_are_checked(world):
    api = world.api
    data = assemble(
        module("OpStore %out %n", "%n = OpSpecConstant %int 1", "OpDecorate %n SpecId 3")
    )
    assert refusal(api.CreateProgramWithIL, world.context, data, len(data) - 4) == cl.INVALID_VALUE
    assert b"OpFunctionEnd" in world.messages[-1]
    program = api.CreateProgramWithIL(world.context, data, len(data))
    assert api.info("Program", program, cl.PROGRAM_IL) == data
    specialise = api.SetProgramSpecializationConstant
    assert refusal(specialise, program, 4, 4, bytes(4)) == cl.INVALID_SPEC_ID
    assert refusal(specialise, program, 3, 8, bytes(8)) == cl.INVALID_VALUE
    assert refusal(specialise, world.program(), 3, 4, bytes(4)) == cl.INVALID_PROGRAM


def test_an_allocation_is_filled_used_described_and_freed(world):
    api, context, queue = world.api, world.context, world.queue
    address = api.DeviceMemAllocINTEL(context, world.device, 0, 64, 256)
    assert address % 256 == 0
    api.EnqueueMemFillINTEL(queue, address, struct.pack("i", 7), 4, 64, *NO_EVENTS)
    kernel = world.scaler(buffer := world.upload(np.int32([1] * 4)), 3)
    api.SetKernelArgMemPointerINTEL(kernel, 0, address + 8)
    api.EnqueueNDRangeKernel(queue, kernel, 1, 0, [2], 0, *NO_EVENTS)
    api.SetKernelArg(kernel, 0, 8, [buffer])  # The same as last time, but no longer in force.
    api.EnqueueNDRangeKernel(queue, kernel, 1, 0, [4], 0, *NO_EVENTS)
    api.EnqueueMemcpyINTEL(queue, 1, host := np.zeros(5, np.int32), address, 20, *NO_EVENTS)
    assert host.tolist() == [7, 7, 21, 21, 7]
    assert world.download(buffer).tolist() == [3] * 4

    def ask(name):
        api.GetMemAllocInfoINTEL(context, address + 9, name, 8, answer := words(0), 0)
        return answer[0]

    assert ask(cl.MEM_ALLOC_BASE_PTR_INTEL) == address
    assert ask(cl.MEM_ALLOC_DEVICE_INTEL) == world.device
    assert refusal(api.EnqueueMemcpyINTEL, queue, 1, host, address + 60, 8, *NO_EVENTS) == -30
    assert refusal(api.MemFreeINTEL, context, address + 4) == cl.INVALID_VALUE
    assert refusal(api.HostMemAllocINTEL, context, 0, 0, 0) == cl.INVALID_BUFFER_SIZE
    assert refusal(api.HostMemAllocINTEL, context, 0, 8, 3) == cl.INVALID_VALUE
    api.MemBlockingFreeINTEL(context, address)
    assert ask(cl.MEM_ALLOC_TYPE_INTEL) == cl.MEM_TYPE_UNKNOWN_INTEL


def test_a_command_buffer_replays_what_it_was_given(world):
    api = world.api
    data, copy = world.upload(np.int32([1, 2])), world.buffer(8)
    kernel, commands = world.scaler(data, 3), api.CreateCommandBufferKHR(1, [world.queue], 0)
    point = np.zeros(1, np.uint32)
    api.CommandNDRangeKernelKHR(commands, 0, 0, kernel, 1, 0, [2], 0, 0, 0, point, 0)
    api.CommandCopyBufferKHR(commands, 0, 0, data, copy, 0, 0, 8, 1, point, 0, 0)
    assert refusal(api.CommandCopyBufferKHR, commands, 0, 0, data, copy, 0, 0, 9, *NO_POINTS) == -30
    unknown = refusal(api.CommandBarrierWithWaitListKHR, commands, 0, 0, 1, point + 9, 0, 0)
    assert unknown == cl.INVALID_SYNC_POINT_WAIT_LIST_KHR
    assert refusal(api.EnqueueCommandBufferKHR, 0, 0, commands, *NO_EVENTS) == cl.INVALID_OPERATION
    api.FinalizeCommandBufferKHR(commands)
    api.SetKernelArg(kernel, 1, 4, struct.pack("i", 100))
    api.ReleaseKernel(kernel)
    api.ReleaseMemObject(data)
    for _ in range(2):
        api.EnqueueCommandBufferKHR(0, 0, commands, *NO_EVENTS)
    api.ReleaseCommandBufferKHR(commands)
    assert world.download(copy).tolist() == [9, 18]


SUB_GROUPS = """
__attribute__((intel_reqd_sub_group_size(WIDTH)))
kernel void k(global uint *out, read_only image2d_t from, write_only image2d_t to) {
    uint i = get_global_id(0), first = i - get_sub_group_local_id();
    uint4 results = {
        sub_group_reduce_add(1), intel_sub_group_shuffle_down(i, i + WIDTH, 3),
        __OPENCL_C_VERSION__ == CL_VERSION_3_1, dot_4x8packed_uu_uint(i, 0x0102)};
    intel_sub_group_block_write4(out + 4 * first, results);
    int2 at = {4 * first, 0};
    intel_sub_group_block_write2(to, at, intel_sub_group_block_read2(from, at).yx);
}"""


@pytest.mark.parametrize("width", [8, 16, 32])
def test_sub_groups_have_the_required_size(queue, width):
    context = queue.context
    kernel = pyopencl.Program(context, SUB_GROUPS).build(f"-cl-std=CL3.1 -DWIDTH={width}").k
    query = pyopencl.kernel_sub_group_info.MAX_SUB_GROUP_SIZE_FOR_NDRANGE
    assert kernel.get_sub_group_info(queue.device, query, (64,)) == width
    pixels = np.arange(2 * 64 * 4).astype(np.uint8).reshape(2, 64, 4) + np.uint8([[[0]], [[5]]])
    images = [pyopencl.image_from_array(context, pixels, 4, mode) for mode in "rw"]
    buffer = pyopencl.Buffer(context, 0, 1024)
    kernel(queue, (64,), (64,), buffer, *images)
    pyopencl.enqueue_copy(queue, out := np.zeros((64 // width, 4, width), np.uint32), buffer)
    items = np.arange(64)
    expected = [0 * items + width, items + 3, 0 * items + 1, 2 * items]
    assert np.array_equal(out.swapaxes(0, 1).reshape(4, 64), expected)
    written = np.zeros_like(pixels)
    pyopencl.enqueue_copy(queue, written, images[1], origin=(0, 0), region=(64, 2))
    assert np.array_equal(written, pixels[::-1])


def test_another_sub_group_size_is_refused(world):
    source = b"__attribute__((intel_reqd_sub_group_size(4))) kernel void k(void) {}"
    kernel = world.api.CreateKernel(world.built(source), b"k")
    assert refusal(world.api.EnqueueTask, world.queue, kernel, *NO_EVENTS) == cl.OUT_OF_RESOURCES
    assert b"sub-groups of 4" in world.messages[-1]
