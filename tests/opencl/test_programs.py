"""Programs, kernels and devices."""

import ctypes
import struct
import sys
from pathlib import Path

import numpy as np
import pyopencl
import pytest
from commands import output
from numpy.testing import assert_array_equal
from opencl.binding import SOURCE, RefusedError, World, callback, words

from lanewise.api.opencl import constants as cl

NOW = 0, 0, 0  # No wait list and no event.
SEVEN = b"kernel void k(global int *out) { *out = 7; }"


def result(world, program, queue=None):
    """What the program's kernel `k` stores."""
    api, out = world.api, world.buffer(4)
    kernel = api.CreateKernel(program, b"k")
    api.SetKernelArg(kernel, 0, 8, [out])
    api.EnqueueTask(queue or world.queue, kernel, *NOW)
    api.Finish(queue or world.queue)
    api.ReleaseKernel(kernel)
    return world.download(out)[0]


def reloaded(world, program):
    api = world.api
    data = np.zeros(api.number("Program", program, cl.PROGRAM_BINARY_SIZES), np.uint8)
    api.GetProgramInfo(program, cl.PROGRAM_BINARIES, 8, [data], 0)
    return api.CreateProgramWithBinary(world.context, 1, world.devices, [data.size], [data], 0)


def in_fresh_process(script, **variables):
    return output(sys.executable, "-c", script, cwd=Path(__file__).parents[1], **variables).strip()


def test_failed_build_has_a_log_and_calls_back(api, world):
    pieces = [b"kernel void k() {\0", b"\n\nmissing = 1; }ignored"]
    program = api.CreateProgramWithSource(world.context, 2, pieces, [18, 16])
    statuses = []

    def note(handle, _):
        statuses.append(api.number("ProgramBuild", handle, world.device, cl.PROGRAM_BUILD_STATUS))

    with pytest.raises(RefusedError):
        api.BuildProgram(program, 0, 0, 0, callback(note), 0)
    log = api.info("ProgramBuild", program, world.device, cl.PROGRAM_BUILD_LOG)
    assert statuses == [cl.BUILD_ERROR]
    assert b":3:1: error" in log and b"missing" in world.messages[0]


def test_objects_libraries_and_executables_survive_as_binaries(api, world):
    main = world.program(b'#include "a b/f.h"\nkernel void k(global int *out) { *out = f(N); }')
    header = world.program(b"int f(int);")
    api.CompileProgram(main, 0, 0, b"-D N=6", 1, [header], [b"a b/f.h"], 0, 0)
    helper = world.compiled(b"int f(int x) { return 7 * x; }")
    library = api.LinkProgram(world.context, 0, 0, b"-create-library", 1, [helper], 0, 0)
    inputs = [reloaded(world, main), reloaded(world, library)]
    linked = reloaded(world, api.LinkProgram(world.context, 0, 0, 0, 2, inputs, 0, 0))
    kinds = [
        api.number("ProgramBuild", each, world.device, cl.PROGRAM_BINARY_TYPE)
        for each in (header, *inputs, linked)
    ]
    assert kinds == [0, 1, 2, 4]
    assert result(world, linked) == 42
    api.BuildProgram(linked, 0, 0, 0, 0, 0)
    assert result(world, linked) == 42


def test_failed_link_returns_a_program_with_the_log(api, world):
    main = world.compiled(b"int absent(void); kernel void k(global int *p) { *p = absent(); }")
    with pytest.raises(RefusedError) as caught:
        api.LinkProgram(world.context, 0, 0, 0, 1, [main], 0, 0)
    assert caught.value.code == cl.LINK_PROGRAM_FAILURE
    program = caught.value.result
    assert b"absent" in api.info("ProgramBuild", program, world.device, cl.PROGRAM_BUILD_LOG)


def test_clone_has_the_arguments_and_then_its_own(api, world):
    buffer = world.upload(np.int32([1, 1]))
    kernel = world.scaler(buffer, 3)
    twin = api.CloneKernel(kernel)
    api.SetKernelArg(kernel, 1, 4, struct.pack("i", 5))
    api.EnqueueNDRangeKernel(world.queue, twin, 1, 0, [2], 0, *NOW)
    api.EnqueueNDRangeKernel(world.queue, kernel, 1, [1], [1], 0, *NOW)
    api.EnqueueNDRangeKernel(world.queue, kernel, 2, 0, 0, 0, *NOW)
    assert_array_equal(world.download(buffer), [3, 15])


def test_sub_group_queries_agree_with_kernels(api, world):
    source = b"""
    kernel void k(global int *out) {
        out[0] = get_max_sub_group_size(), out[1] = get_num_sub_groups();
    }"""
    kernel, out = api.CreateKernel(world.built(source, b"-cl-std=CL3.0"), b"k"), world.buffer(8)
    api.SetKernelArg(kernel, 0, 8, [out])

    def ask(name, *given):
        return api.number("KernelSubGroup", kernel, 0, name, 8 * len(given), [*given])

    for group in [5, 7], [ask(cl.KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, 3), 1]:
        api.EnqueueNDRangeKernel(world.queue, kernel, 2, 0, group, group, *NOW)
        size = ask(cl.KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, *group)
        count = ask(cl.KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, *group)
        assert_array_equal(world.download(out), [size, count])
    assert count == 3


def test_extension_functions_are_found_by_name(api, world):
    def find(name, result, count):
        address = api.GetExtensionFunctionAddressForPlatform(api.platform, name)
        return ctypes.CFUNCTYPE(result, *[ctypes.c_uint64] * count)(address)

    create = find(b"clCreateCommandQueueWithPropertiesKHR", ctypes.c_uint64, 4)
    suggest = find(b"clGetKernelSuggestedLocalWorkSizeKHR", ctypes.c_int32, 6)
    queue, items, group = create(world.context, world.device, 0, 0), words(64), words(0)
    assert suggest(queue, world.kernel(b"fixed"), 1, 0, items.ctypes.data, group.ctypes.data) == 0
    assert group[0] == 4


def test_argument_info(context):
    kernel = pyopencl.Program(context, SOURCE.decode()).build("-cl-kernel-arg-info").every
    names = "NAME", "TYPE_NAME", "ADDRESS_QUALIFIER", "ACCESS_QUALIFIER"
    space, access = pyopencl.kernel_arg_address_qualifier, pyopencl.kernel_arg_access_qualifier
    assert [
        [kernel.get_arg_info(index, getattr(pyopencl.kernel_arg_info, name)) for name in names]
        for index in range(4)
    ] == [
        ["buffer", "int*", space.GLOBAL, access.NONE],
        ["value", "int", space.PRIVATE, access.NONE],
        ["scratch", "int*", space.LOCAL, access.NONE],
        ["image", "image2d_t", space.GLOBAL, access.READ_ONLY],
    ]


def test_pyopencl_can_read_every_core_device_query(context):
    """PyOpenCL knows each answer's type, and fails if ours is bigger. It has three wrong."""
    queries = {n: v for n, v in vars(pyopencl.device_info).items() if isinstance(v, int)}
    unreadable = "PRINTF_BUFFER_SIZE", "IMAGE_PITCH_ALIGNMENT", "IMAGE_BASE_ADDRESS_ALIGNMENT"
    core = {n: v for n, v in queries.items() if 0x1000 <= v < 0x105F and n not in unreadable}
    answers = {name: context.devices[0].get_info(value) for name, value in core.items()}
    assert len(answers) > 85
    assert answers["VERSION"].startswith("OpenCL 3.1 ")
    assert answers["MAX_PIPE_ARGS"] == answers["MAX_ON_DEVICE_QUEUES"] == 0


def test_cpu_can_pose_as_a_gpu(artefacts):
    script = "import pyopencl as cl; print(cl.Context(dev_type=cl.device_type.GPU).devices[0].type)"
    assert in_fresh_process(script, LANEWISE_AS_GPU="1") == str(cl.DEVICE_TYPE_GPU)


def check_sub_devices(api):
    root, parts = World(api).device, words(0, 0)
    api.CreateSubDevices(root, [cl.DEVICE_PARTITION_BY_COUNTS, 1, 3, 0, 0], 2, parts, 0)
    assert [api.number("Device", each, cl.DEVICE_MAX_COMPUTE_UNITS) for each in parts] == [1, 3]
    assert api.number("Device", parts[1], cl.DEVICE_PARENT_DEVICE) == root
    api.CreateSubDevices(parts[1], [cl.DEVICE_PARTITION_EQUALLY, 1, 0], 0, 0, count := words(0))
    assert count[0] == 3

    world = World(api, [*map(int, parts)])
    program = world.program(b"kernel void k(global int *out) { *out = N; }")
    queues = [api.CreateCommandQueue(world.context, each, 0) for each in parts]
    api.BuildProgram(program, 1, parts, b"-DN=10", 0, 0)
    api.BuildProgram(program, 1, parts[1:], b"-DN=20", 0, 0)
    assert [result(world, program, queue) for queue in queues] == [10, 20]

    api.BuildProgram(program := world.program(), 1, parts, 0, 0, 0)
    with pytest.raises(RefusedError) as caught:
        api.EnqueueNDRangeKernel(queues[1], api.CreateKernel(program, b"fixed"), 1, 0, [4], 0, *NOW)
    assert caught.value.code == cl.INVALID_PROGRAM_EXECUTABLE

    world = World(api, [root, int(parts[0])])
    api.BuildProgram(program := world.program(SEVEN), 1, [root], 0, 0, 0)
    assert api.number("ProgramBuild", program, parts[0], cl.PROGRAM_BUILD_STATUS) == 0
    assert result(world, program, api.CreateCommandQueue(world.context, parts[0], 0)) == 7
    print("checked")


def test_sub_devices_share_a_context_with_builds_of_their_own(artefacts):
    script = "from opencl import binding, test_programs as t; t.check_sub_devices(binding.Api())"
    assert in_fresh_process(script, LANEWISE_THREADS="4") == "checked"


def test_constants_agree_with_pyopencl():
    groups = {"": "status_code", "DEVICE_": "device_info", "COMMAND_": "command_type"}
    groups |= {"MEM_": "mem_flags", "KERNEL_": "kernel_info", "PROGRAM_": "program_info"}
    theirs = {
        prefix + name: value
        for prefix, group in groups.items()
        for name, value in vars(getattr(pyopencl, group)).items()
        if name.isupper() and hasattr(cl, prefix + name)
    }
    assert len(theirs) > 180
    assert {name: getattr(cl, name) for name in theirs} == theirs
