"""Each way to misuse the API gets its code, and a sentence for the context's callback."""

# ruff: noqa: E501  (a case reads best on one line)

import struct

import numpy as np
import pytest
from opencl.binding import R_FLOAT, RGBA8, RefusedError, World, callback, description, words

from lanewise.api.opencl import constants as cl
from lanewise.api.opencl.entry_points import LIBRARY
from lanewise.compiler.images import Shape

# Each line is a status, then a call that deserves it. `w` is a World and `other` is a second one.
REPORTED = """
INVALID_VALUE               GetContextInfo(context, 0, 0, 0, 0)
INVALID_VALUE               GetContextInfo(context, cl.CONTEXT_DEVICES, 7, data, 0)
INVALID_VALUE               SetContextDestructorCallback(context, 0, 0)
INVALID_DEVICE              CreateCommandQueue(context, queue, 0)
INVALID_VALUE               CreateCommandQueue(context, w.device, 1 << 20)
INVALID_VALUE               CreateCommandQueueWithProperties(context, w.device, [7, 1, 0])
INVALID_QUEUE_PROPERTIES    CreateCommandQueueWithProperties(context, w.device, [0x1093, 5, 0])
INVALID_COMMAND_QUEUE       GetCommandQueueInfo(queue, cl.QUEUE_SIZE, 4, data, 0)
INVALID_COMMAND_QUEUE       Finish(context)
INVALID_BUFFER_SIZE         w.buffer(0)
INVALID_BUFFER_SIZE         w.buffer(2**63)
INVALID_VALUE               w.buffer(8, cl.MEM_READ_ONLY | cl.MEM_WRITE_ONLY)
INVALID_VALUE               w.buffer(8, cl.MEM_HOST_READ_ONLY | cl.MEM_HOST_NO_ACCESS)
INVALID_VALUE               w.buffer(8, 1 << 40)
INVALID_HOST_PTR            w.buffer(8, cl.MEM_USE_HOST_PTR)
INVALID_HOST_PTR            CreateBuffer(context, 0, 8, data)
INVALID_PROPERTY            CreateBufferWithProperties(context, [1, 1, 0], 0, 8, 0)
INVALID_BUFFER_SIZE         CreateBuffer(context, cl.MEM_USE_HOST_PTR, 257, svm)
INVALID_VALUE               w.part(buffer, 128, 129)
INVALID_BUFFER_SIZE         w.part(buffer, 0, 0)
MISALIGNED_SUB_BUFFER_OFFSET w.part(buffer, 4, 4)
INVALID_MEM_OBJECT          w.part(w.part(buffer, 0, 128), 0, 4)
INVALID_VALUE               w.part(w.buffer(8, cl.MEM_READ_ONLY), 0, 4, cl.MEM_READ_WRITE)
INVALID_VALUE               w.part(sealed, 0, 4, cl.MEM_HOST_READ_ONLY)
INVALID_VALUE               w.part(buffer, 0, 4, cl.MEM_ALLOC_HOST_PTR)
INVALID_VALUE               EnqueueReadBuffer(queue, buffer, 1, 1, 256, data, 0, 0, 0)
INVALID_VALUE               EnqueueReadBuffer(queue, buffer, 1, -1, 2, data, 0, 0, 0)
INVALID_VALUE               EnqueueWriteBuffer(queue, buffer, 1, 0, 4, 0, 0, 0, 0)
INVALID_MEM_OBJECT          EnqueueReadBuffer(queue, image, 1, 0, 4, data, 0, 0, 0)
INVALID_CONTEXT             EnqueueReadBuffer(queue, other.buffer(), 1, 0, 4, data, 0, 0, 0)
INVALID_OPERATION           EnqueueReadBuffer(queue, sealed, 1, 0, 4, data, 0, 0, 0)
INVALID_OPERATION           EnqueueWriteBuffer(queue, sealed, 1, 0, 4, data, 0, 0, 0)
INVALID_EVENT_WAIT_LIST     EnqueueReadBuffer(queue, buffer, 1, 0, 4, data, 1, 0, 0)
INVALID_EVENT_WAIT_LIST     EnqueueReadBuffer(queue, buffer, 1, 0, 4, data, 0, [w.marker()], 0)
INVALID_EVENT_WAIT_LIST     EnqueueReadBuffer(queue, buffer, 1, 0, 4, data, 1, [buffer], 0)
INVALID_CONTEXT             EnqueueReadBuffer(queue, buffer, 1, 0, 4, data, 1, [other.marker()], 0)
EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST EnqueueReadBuffer(queue, buffer, 1, 0, 4, data, *doomed)
MEM_COPY_OVERLAP            EnqueueCopyBuffer(queue, buffer, buffer, 0, 7, 8, *now)
MEM_COPY_OVERLAP            EnqueueCopyBuffer(queue, w.part(buffer, 128, 8), buffer, 0, 121, 8, *now)
INVALID_VALUE               EnqueueCopyBuffer(queue, buffer, w.buffer(4), 0, 0, 8, *now)
INVALID_VALUE               EnqueueFillBuffer(queue, buffer, data, 3, 0, 6, *now)
INVALID_VALUE               EnqueueFillBuffer(queue, buffer, data, 256, 0, 256, *now)
INVALID_VALUE               EnqueueFillBuffer(queue, buffer, data, 4, 2, 8, *now)
INVALID_VALUE               EnqueueMapBuffer(queue, buffer, 1, cl.MAP_READ, 0, 0, *now)
INVALID_VALUE               EnqueueMapBuffer(queue, buffer, 1, 5, 0, 4, *now)
INVALID_OPERATION           EnqueueMapBuffer(queue, sealed, 1, cl.MAP_READ, 0, 4, *now)
INVALID_OPERATION           [EnqueueMapBuffer(queue, buffer, 1, 2, at, 8, *now) for at in (0, 7)]
INVALID_VALUE               EnqueueUnmapMemObject(queue, buffer, data, *now)
INVALID_VALUE               EnqueueMigrateMemObjects(queue, 0, 0, 0, *now)
INVALID_VALUE               EnqueueMigrateMemObjects(queue, 1, [buffer], 4, *now)
INVALID_VALUE               read_box([4, 0, 1], 0, 0)
INVALID_VALUE               read_box([4, 2, 1], 3, 0)
INVALID_VALUE               read_box([4, 2, 2], 8, 20)
INVALID_VALUE               read_box([4, 2, 2], 8, 256)
MEM_COPY_OVERLAP            copy_box([3, 1, 0], 16)
INVALID_VALUE               copy_box([0, 8, 0], 8)
INVALID_IMAGE_FORMAT_DESCRIPTOR w.image(0, 0)
INVALID_IMAGE_FORMAT_DESCRIPTOR w.image(0, struct.pack("2I", 0x10B6, 0x10DE))
IMAGE_FORMAT_NOT_SUPPORTED  w.image(0, struct.pack("2I", cl.RGB, cl.UNORM_SHORT_565))
INVALID_IMAGE_DESCRIPTOR    CreateImage(context, 0, RGBA8, 0, 0)
INVALID_IMAGE_DESCRIPTOR    create_image(7, 4)
INVALID_IMAGE_DESCRIPTOR    create_image(Shape.IMAGE1D, 4, mips=1)
INVALID_IMAGE_DESCRIPTOR    create_image(Shape.IMAGE1D_BUFFER, 4)
INVALID_IMAGE_DESCRIPTOR    create_image(Shape.IMAGE2D, 4, 4, pitches=(16, 0))
INVALID_IMAGE_DESCRIPTOR    create_image(Shape.IMAGE2D, 4, 4, parent=image)
INVALID_IMAGE_SIZE          create_image(Shape.IMAGE1D_BUFFER, 65, parent=buffer)
INVALID_IMAGE_SIZE          create_image(Shape.IMAGE2D, 4, 0)
INVALID_IMAGE_SIZE          create_image(Shape.IMAGE3D, 4, 4, 2**20)
INVALID_IMAGE_SIZE          CreateImage2D(context, cl.MEM_USE_HOST_PTR, RGBA8, 4, 4, 15, data)
INVALID_IMAGE_SIZE          CreateImage3D(context, 0, RGBA8, 4, 4, 1, 0, 0, 0)
MEM_OBJECT_ALLOCATION_FAILURE create_image(Shape.IMAGE2D_ARRAY, 16384, 16384, layers=2048)
INVALID_VALUE               GetSupportedImageFormats(context, 0, cl.MEM_OBJECT_BUFFER, 0, 0, data)
INVALID_VALUE               EnqueueReadImage(queue, image, 1, [8, 0, 0], one, 0, 0, data, *now)
INVALID_VALUE               EnqueueReadImage(queue, image, 1, [0, 0, 1], one, 0, 0, data, *now)
INVALID_VALUE               EnqueueWriteImage(queue, image, 1, zero, one, 0, 4, data, *now)
IMAGE_FORMAT_MISMATCH       EnqueueCopyImage(queue, image, w.image(0, R_FLOAT), zero, zero, one, *now)
MEM_COPY_OVERLAP            EnqueueCopyImage(queue, image, image, zero, zero, one, *now)
INVALID_VALUE               EnqueueCopyImageToBuffer(queue, image, buffer, zero, one, 253, *now)
INVALID_VALUE               EnqueueFillImage(queue, image, 0, zero, one, *now)
INVALID_VALUE               EnqueueMapImage(queue, image, 1, 1, zero, one, 0, 0, *now)
INVALID_MEM_OBJECT          GetImageInfo(buffer, cl.IMAGE_WIDTH, 8, data, 0)
INVALID_VALUE               CreateSampler(context, 0, 0, cl.FILTER_LINEAR)
INVALID_VALUE               CreateSamplerWithProperties(context, [0x1152, 1, 0x1152, 1, 0])
MEM_COPY_OVERLAP            EnqueueSVMMemcpy(queue, 1, svm, svm + 4, 8, *now)
INVALID_VALUE               EnqueueSVMMemcpy(queue, 1, svm, data, 257, *now)
INVALID_VALUE               EnqueueSVMMemFill(queue, svm + 2, data, 4, 4, *now)
INVALID_VALUE               EnqueueSVMMap(queue, 1, 1, svm, 0, *now)
INVALID_VALUE               EnqueueSVMFree(queue, 1, 0, 0, 0, *now)
INVALID_VALUE               EnqueueSVMMigrateMem(queue, 1, [svm], [257], 0, *now)
INVALID_VALUE               CreateProgramWithSource(context, 1, [0], 0)
INVALID_BINARY              CreateProgramWithBinary(context, 1, w.devices, [64], [data], 0)
INVALID_VALUE               CreateProgramWithBinary(context, 1, w.devices, [0], [data], 0)
INVALID_VALUE               CreateProgramWithBuiltInKernels(context, 1, w.devices, b"none")
BUILD_PROGRAM_FAILURE       w.built(b"kernel void k() { nonsense; }")
INVALID_BUILD_OPTIONS       w.built(options=b"-no-such-option")
INVALID_VALUE               BuildProgram(w.program(), 1, 0, 0, 0, 0)
INVALID_VALUE               BuildProgram(w.program(), 0, 0, 0, 0, 1)
INVALID_OPERATION           BuildProgram(api.number("Kernel", w.kernel(), 0x1194), 0, 0, 0, 0, 0)
COMPILE_PROGRAM_FAILURE     w.compiled(b"#include <absent.h>")
INVALID_COMPILER_OPTIONS    CompileProgram(w.program(), 0, 0, b"-x", 0, 0, 0, 0, 0)
INVALID_VALUE               CompileProgram(w.program(), 0, 0, 0, 1, 0, 0, 0, 0)
INVALID_OPERATION           LinkProgram(context, 0, 0, 0, 1, [w.program()], 0, 0)
INVALID_LINKER_OPTIONS      LinkProgram(context, 0, 0, b"-x", 1, [w.compiled(b" ")], 0, 0)
INVALID_PROGRAM             LinkProgram(context, 0, 0, 0, 1, [buffer], 0, 0)
INVALID_PROGRAM_EXECUTABLE  GetProgramInfo(w.program(), cl.PROGRAM_NUM_KERNELS, 8, data, 0)
INVALID_PROGRAM_EXECUTABLE  CreateKernel(w.program(), b"scale")
INVALID_KERNEL_NAME         w.kernel(b"absent\\xff")
INVALID_VALUE               w.kernel(0)
INVALID_VALUE               CreateKernelsInProgram(w.built(), 1, data, 0)
INVALID_ARG_INDEX           SetKernelArg(w.kernel(b"every"), 5, 4, data)
INVALID_ARG_SIZE            SetKernelArg(w.kernel(b"every"), 0, 4, [buffer])
INVALID_MEM_OBJECT          SetKernelArg(w.kernel(b"every"), 0, 8, [image])
INVALID_CONTEXT             SetKernelArg(w.kernel(b"every"), 0, 8, [other.buffer()])
INVALID_ARG_SIZE            SetKernelArg(w.kernel(b"every"), 1, 8, data)
INVALID_ARG_SIZE            SetKernelArg(w.kernel(b"every"), 1, 2**40, data)
INVALID_ARG_VALUE           SetKernelArg(w.kernel(b"every"), 1, 4, 0)
INVALID_ARG_VALUE           SetKernelArg(w.kernel(b"every"), 2, 4, data)
INVALID_MEM_OBJECT          SetKernelArg(w.kernel(b"every"), 3, 8, [buffer])
INVALID_MEM_OBJECT          SetKernelArg(w.kernel(b"every"), 3, 8, [create_image(Shape.IMAGE1D, 4)])
INVALID_ARG_VALUE           SetKernelArg(w.kernel(b"every"), 3, 8, [w.image(cl.MEM_WRITE_ONLY)])
INVALID_MEM_OBJECT          SetKernelArg(CreateKernel(w.built(DEPTH_KERNEL), b"k"), 0, 8, [image])
INVALID_SAMPLER             SetKernelArg(w.kernel(b"every"), 4, 8, [buffer])
INVALID_ARG_VALUE           SetKernelArgSVMPointer(w.kernel(), 1, svm)
INVALID_OPERATION           SetKernelExecInfo(w.kernel(), 0x11B7, 4, [1])
INVALID_VALUE               SetKernelExecInfo(w.kernel(), cl.KERNEL_EXEC_INFO_SVM_PTRS, 7, data)
INVALID_ARG_INDEX           GetKernelArgInfo(w.kernel(), 2, cl.KERNEL_ARG_NAME, 64, data, 0)
KERNEL_ARG_INFO_NOT_AVAILABLE api.info("KernelArg", CreateKernel(w.built(options=b"-w"), b"scale"), 0, 0x119A)
INVALID_VALUE               GetKernelSubGroupInfo(w.kernel(), 0, 0x2034, 0, 0, 8, data, 0)
INVALID_KERNEL_ARGS         launch(w.kernel(), [4])
INVALID_KERNEL_ARGS         launch((w.scaler(buffer, 1), ReleaseMemObject(buffer))[0], [4])
INVALID_CONTEXT             launch(other.kernel(b"fixed"), [4])
INVALID_WORK_DIMENSION      launch(w.scaler(buffer, 1), [])
INVALID_WORK_DIMENSION      launch(w.scaler(buffer, 1), [1, 1, 1, 1])
INVALID_GLOBAL_WORK_SIZE    launch(w.scaler(buffer, 1), [2**40, 2**40])
INVALID_GLOBAL_OFFSET       launch(w.scaler(buffer, 1), [4], 0, [-2])
INVALID_WORK_GROUP_SIZE     launch(w.scaler(buffer, 1), [4], [3])
INVALID_WORK_GROUP_SIZE     launch(w.scaler(buffer, 1), [4], [0])
INVALID_WORK_GROUP_SIZE     launch(w.scaler(buffer, 1), [256, 256], [256, 256])
INVALID_WORK_ITEM_SIZE      launch(w.scaler(buffer, 1), [2**20], [2**20])
INVALID_WORK_GROUP_SIZE     launch(w.kernel(b"fixed"), [4], [2])
INVALID_WORK_GROUP_SIZE     EnqueueTask(queue, w.kernel(b"fixed"), *now)
OUT_OF_RESOURCES            SetKernelArg(k := w.kernel(b"scratchy"), 0, 2**50, 0), launch(k, [1])
INVALID_VALUE               EnqueueNativeKernel(queue, 0, 0, 0, 0, 0, 0, *now)
INVALID_VALUE               EnqueueNativeKernel(queue, nothing, data, 8, 1, [buffer], [4], *now)
INVALID_EVENT               SetUserEventStatus(w.marker(), 0)
INVALID_VALUE               w.user_event(cl.RUNNING)
INVALID_OPERATION           SetUserEventStatus(w.user_event(0), 0)
INVALID_CONTEXT             WaitForEvents(2, [w.marker(), other.marker()])
EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST WaitForEvents(1, [w.user_event(-7)])
INVALID_VALUE               SetEventCallback(w.marker(), 3, nothing, 0)
INVALID_VALUE               SetEventCallback(w.marker(), 0, 0, 0)
PROFILING_INFO_NOT_AVAILABLE GetEventProfilingInfo(w.marker(), cl.PROFILING_COMMAND_END, 8, data, 0)
INVALID_VALUE               EnqueueMarker(queue, 0)
INVALID_EVENT               EnqueueWaitForEvents(queue, 1, [buffer])
INVALID_OPERATION           CreatePipe(context, 0, 4, 4, 0)
INVALID_VALUE               CreateProgramWithIL(context, data, 20)
INVALID_OPERATION           SetDefaultDeviceCommandQueue(context, w.device, queue)
INVALID_OPERATION           CreateFromGLBuffer(context, 0, 1)
"""

# These name no context, so there is no callback to tell.
UNREPORTED = """
INVALID_VALUE               GetPlatformInfo(api.platform, 0, 0, 0, 0)
INVALID_PLATFORM            GetDeviceIDs(w.device, cl.DEVICE_TYPE_ALL, 0, 0, data)
INVALID_DEVICE_TYPE         GetDeviceIDs(api.platform, 0, 0, 0, data)
DEVICE_NOT_FOUND            GetDeviceIDs(api.platform, cl.DEVICE_TYPE_CUSTOM, 0, 0, data)
INVALID_VALUE               GetDeviceIDs(api.platform, cl.DEVICE_TYPE_ALL, 0, data, 0)
INVALID_VALUE               GetHostTimer(w.device, 0)
INVALID_VALUE               CreateSubDevices(w.device, [0x1088, 1, 0], 0, 0, data)
INVALID_PLATFORM            CreateContext([cl.CONTEXT_PLATFORM, 0, 0], 1, w.devices, 0, 0)
INVALID_PROPERTY            CreateContext([7, 0, 0], 1, w.devices, 0, 0)
INVALID_VALUE               CreateContext(0, 0, w.devices, 0, 0)
INVALID_VALUE               CreateContext(0, 1, w.devices, 0, 1)
INVALID_DEVICE              CreateContext(0, 1, [0], 0, 0)
INVALID_VALUE               WaitForEvents(0, 0)
"""


def rows(table):
    return [line.split(maxsplit=1) for line in table.strip().splitlines()]


def refusal(w, call):
    api, queue, context = w.api, w.queue, w.context
    buffer, data = w.buffer(), np.zeros(512, np.uint8)
    now, zero = (0, 0, 0), [0, 0, 0]

    def launch(kernel, items, group=0, offset=0):
        api.EnqueueNDRangeKernel(queue, kernel, len(items), offset, items, group, *now)

    def read_box(region, *pitches):
        api.EnqueueReadBufferRect(queue, buffer, 1, zero, zero, region, *pitches, 0, 0, data, *now)

    def copy_box(to, pitch):
        api.EnqueueCopyBufferRect(queue, buffer, buffer, zero, to, [4, 2, 1], 16, 0, pitch, 0, *now)

    def create_image(*fields, **named):
        return api.CreateImage(context, 0, RGBA8, description(*fields, **named), 0)

    names = {
        **vars(api),
        **locals(),
        "cl": cl,
        "struct": struct,
        "Shape": Shape,
        "RGBA8": RGBA8,
        "R_FLOAT": R_FLOAT,
        "DEPTH_KERNEL": b"kernel void k(image2d_depth_t image) {}",
        "one": [1, 1, 1],
        "other": World(api),
        "image": w.image(),
        "sealed": w.buffer(8, cl.MEM_HOST_NO_ACCESS),
        "svm": api.SVMAlloc(context, 0, 256, 0),
        "doomed": (1, [w.user_event(-7)], 0),
        "nothing": callback(lambda: None),
    }
    with pytest.raises(RefusedError) as caught:
        eval(call, names)
    return caught.value.code


@pytest.mark.parametrize(("status", "call"), rows(REPORTED))
def test_misuse_is_refused_and_explained(world, status, call):
    assert refusal(world, call) == getattr(cl, status)
    (message,) = world.messages
    assert message.startswith(b"cl") and b"internal error" not in message


@pytest.mark.parametrize(("status", "call"), rows(UNREPORTED))
def test_misuse_outside_a_context_is_refused(world, status, call):
    assert refusal(world, call) == getattr(cl, status)


@pytest.mark.parametrize("handle", [0, 0xBAD0])
def test_every_entry_point_refuses_a_bad_handle(api, handle, monkeypatch, capfd):
    monkeypatch.setenv("LANEWISE_DEBUG", "1")
    without_status = {"clSVMAlloc", "clSVMFree", "clGetExtensionFunctionAddressForPlatform"}
    for name, kinds, *_ in LIBRARY.entries:
        takes_properties = name.startswith("clCreateContext")
        if kinds.startswith("p") and name not in without_status and not takes_properties:
            with pytest.raises(RefusedError):
                getattr(api, name[2:])(handle, *[0] * (len(kinds.rstrip("e")) - 1))
            logged = capfd.readouterr().err
            assert f"{name}: " in logged and "internal error" not in logged


def test_released_handles_are_stale(api, world):
    sampler = api.CreateSampler(world.context, 0, cl.ADDRESS_NONE, cl.FILTER_LINEAR)
    for kind, handle, status in [
        ("MemObject", world.buffer(), "INVALID_MEM_OBJECT"),
        ("Sampler", sampler, "INVALID_SAMPLER"),
        ("Kernel", world.kernel(), "INVALID_KERNEL"),
        ("Program", world.program(), "INVALID_PROGRAM"),
        ("Event", world.marker(), "INVALID_EVENT"),
        ("CommandQueue", world.queue, "INVALID_COMMAND_QUEUE"),
        ("Context", world.context, "INVALID_CONTEXT"),
    ]:
        getattr(api, f"Release{kind}")(handle)
        with pytest.raises(RefusedError) as caught:
            getattr(api, f"Release{kind}")(handle)
        assert caught.value.code == getattr(cl, status)


@pytest.mark.parametrize(
    ("flags", "size", "alignment"),
    [(0, 0, 0), (0, 2**62, 0), (0, 8, 3), (cl.MEM_SVM_ATOMICS, 8, 0), (cl.MEM_USE_HOST_PTR, 8, 0)],
)
def test_bad_shared_allocation_is_null(api, world, flags, size, alignment):
    assert api.SVMAlloc(world.context, flags, size, alignment) == 0
    assert len(world.messages) == 1


def test_fault_of_ours_becomes_a_status(api, world, monkeypatch):
    monkeypatch.setattr("lanewise.runtime.Queue.marker", lambda *_: 1 / 0)
    with pytest.raises(RefusedError) as caught:
        api.EnqueueMarker(world.queue, words(0))
    assert caught.value.code == cl.OUT_OF_RESOURCES
    assert b"ZeroDivisionError" in world.messages[0]


def test_every_core_entry_point_has_a_function():
    from lanewise.api.opencl import front_door, left_out

    names = (entry.name for entry in LIBRARY.entries)
    missing = [name for name in names if getattr(front_door, name) is left_out.extension]
    assert [name for name in missing if "GL" not in name and name[-3:] not in ("KHR", "EXT")] == [
        "clGetPlatformIDs",  # These three are in C.
        "clGetExtensionFunctionAddress",
        "clGetExtensionFunctionAddressForPlatform",
    ]
