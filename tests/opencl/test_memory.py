"""Buffers, images and shared memory hold what NumPy says that they should."""

import ctypes
import itertools
import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from opencl.binding import RGBA8, callback, description, words

from lanewise.api.opencl import constants as cl
from lanewise.api.opencl.rectangles import boxes_overlap
from lanewise.compiler.images import Shape
from lanewise.runtime import Layout

NOW = 0, 0, 0  # No wait list and no event.


def noise(*shape):
    return np.random.default_rng(3).integers(0, 256, shape, np.uint8)


def view(address, size):
    return np.frombuffer((ctypes.c_char * size).from_address(address), np.uint8)


def test_write_copy_and_fill_reach_through_sub_buffers(api, world):
    want = noise(512)
    buffer = world.upload(want)
    low, high = world.part(buffer, 0, 256), world.part(buffer, 256, 256)
    api.EnqueueWriteBuffer(world.queue, high, 1, 3, 5, b"hello", *NOW)
    api.EnqueueCopyBuffer(world.queue, high, low, 1, 100, 50, *NOW)
    api.EnqueueFillBuffer(world.queue, high, b"abcd", 4, 200, 12, *NOW)
    api.EnqueueMigrateMemObjects(world.queue, 2, [low, high], cl.MIGRATE_MEM_OBJECT_HOST, *NOW)
    want[259:264] = list(b"hello")
    want[100:150] = want[257:307]
    want[456:468] = list(b"abcd" * 3)
    assert_array_equal(world.download(buffer, np.uint8), want)


def test_sub_buffer_inherits_and_keeps_its_parent(api, world):
    host = noise(256)
    flags = cl.MEM_USE_HOST_PTR | cl.MEM_READ_ONLY | cl.MEM_HOST_READ_ONLY
    buffer = api.CreateBuffer(world.context, flags, 256, host)
    part = world.part(buffer, 128, 64)
    api.ReleaseMemObject(buffer)
    names = cl.MEM_FLAGS, cl.MEM_HOST_PTR, cl.MEM_OFFSET, cl.MEM_ASSOCIATED_MEMOBJECT
    answers = [api.number("MemObject", part, name) for name in names]
    assert answers == [flags, host.ctypes.data + 128, 128, buffer]
    assert_array_equal(world.download(part, np.uint8), host[128:192])


def test_boxes_are_written_copied_and_read(api, world):
    host, want = noise(3, 5, 7), np.zeros((4, 6, 16), np.uint8)
    buffer, queue, region = world.upload(want), world.queue, [4, 3, 2]
    api.EnqueueWriteBufferRect(
        queue, buffer, 0, [1, 2, 1], [3, 1, 0], region, 16, 96, 7, 35, host, *NOW
    )
    api.EnqueueCopyBufferRect(
        queue, buffer, buffer, [1, 2, 1], [5, 1, 2], region, 16, 96, 16, 96, *NOW
    )
    got = np.zeros((2, 3, 4), np.uint8)
    api.EnqueueReadBufferRect(queue, buffer, 1, [5, 1, 2], [0] * 3, region, 16, 96, 0, 0, got, *NOW)
    want[1:3, 2:5, 1:5] = want[2:4, 1:4, 5:9] = host[:2, 1:4, 3:7]
    assert_array_equal(world.download(buffer, np.uint8), want.ravel())
    assert_array_equal(got, host[:2, 1:4, 3:7])


def test_overlap_of_boxes_matches_their_bytes():
    def occupied(layout, extent):
        return {row + x for row in layout.rows(extent) for x in range(extent[0])}

    for extent in itertools.product((1, 3, 4), (1, 2, 3), (1, 2)):
        for start in range(64):
            first, second = Layout(30, 4, 12), Layout(start, 4, 12)
            shared = occupied(first, extent) & occupied(second, extent)
            assert boxes_overlap(first, second, extent) == bool(shared)


def test_map_shows_the_hosts_own_memory(api, world):
    host = np.arange(64, dtype=np.int32)
    buffer = api.CreateBuffer(world.context, cl.MEM_USE_HOST_PTR, 256, host)
    api.EnqueueNDRangeKernel(world.queue, world.scaler(buffer, 3), 1, 0, [64], 0, *NOW)
    address = api.EnqueueMapBuffer(world.queue, buffer, 1, cl.MAP_READ | cl.MAP_WRITE, 8, 16, *NOW)
    assert address == host.ctypes.data + 8
    assert_array_equal(host[2:6], [6, 9, 12, 15])
    assert api.number("MemObject", buffer, cl.MEM_MAP_COUNT) == 1
    host[2] = -1
    api.EnqueueUnmapMemObject(world.queue, buffer, address, *NOW)
    assert api.number("MemObject", buffer, cl.MEM_MAP_COUNT) == 0
    assert world.download(buffer)[2] == -1


def test_destructors_wait_for_commands_and_run_latest_first(api, world):
    order = []
    note = callback(lambda handle, label: order.append(label))
    buffer, gate = world.buffer(), world.user_event()
    api.SetContextDestructorCallback(world.context, note, 4)
    api.SetContextDestructorCallback(world.context, note, 3)
    api.SetMemObjectDestructorCallback(buffer, note, 2)
    api.SetMemObjectDestructorCallback(buffer, note, 1)
    api.EnqueueFillBuffer(world.queue, buffer, b"x", 1, 0, 256, 1, [gate], 0)
    api.ReleaseMemObject(buffer)
    api.ReleaseContext(world.context)
    assert order == []
    api.SetUserEventStatus(gate, cl.COMPLETE)
    api.ReleaseEvent(gate)
    api.Finish(world.queue)
    api.ReleaseCommandQueue(world.queue)
    world.await_callbacks()
    assert order == [1, 2, 3, 4]


# A description, the (layers or depth, height, width) that it has, and a box within it as OpenCL's
# origin and region and as NumPy's index.
SHAPES = [
    ((Shape.IMAGE1D, 6), (1, 1, 6), [1, 0, 0], [3, 1, 1], np.s_[:, :, 1:4]),
    ((Shape.IMAGE1D_ARRAY, 6, 0, 0, 4), (4, 1, 6), [1, 2, 0], [3, 2, 1], np.s_[2:4, :, 1:4]),
    ((Shape.IMAGE2D, 6, 5), (1, 5, 6), [1, 2, 0], [3, 2, 1], np.s_[:, 2:4, 1:4]),
    ((Shape.IMAGE2D_ARRAY, 6, 5, 0, 4), (4, 5, 6), [1, 2, 1], [3, 2, 2], np.s_[1:3, 2:4, 1:4]),
    ((Shape.IMAGE3D, 6, 5, 4), (4, 5, 6), [1, 2, 1], [3, 2, 2], np.s_[1:3, 2:4, 1:4]),
]


@pytest.mark.parametrize("placement", [cl.MEM_COPY_HOST_PTR, cl.MEM_USE_HOST_PTR])
@pytest.mark.parametrize(("fields", "size", "origin", "region", "box"), SHAPES)
def test_image_commands(api, world, placement, fields, size, origin, region, box):
    depth, height, width = size
    padded = noise(depth, height + 1, width + 2, 4)
    pitches = padded.strides[1], padded.strides[0] if depth > 1 else 0
    want, queue = padded[:, :height, :width].copy(), world.queue
    described = description(*fields, pitches=pitches)
    image = api.CreateImage(world.context, placement, RGBA8, described, padded)

    def read_box():
        got = np.zeros_like(want[box])
        api.EnqueueReadImage(queue, image, 1, origin, region, 0, 0, got, *NOW)
        return got

    assert_array_equal(read_box(), want[box])

    twin = api.CreateImage(world.context, 0, RGBA8, description(*fields), 0)
    buffer = world.buffer(want[box].nbytes)
    api.EnqueueCopyImage(queue, image, twin, origin, [0, 0, 0], region, *NOW)
    api.EnqueueCopyImageToBuffer(queue, twin, buffer, [0, 0, 0], region, 0, *NOW)
    assert_array_equal(world.download(buffer, np.uint8), want[box].ravel())

    api.EnqueueFillImage(queue, image, struct.pack("4I", 1, 2, 3, 999), origin, region, *NOW)
    assert (read_box() == [1, 2, 3, 255]).all()
    api.EnqueueCopyBufferToImage(queue, buffer, image, 0, origin, region, *NOW)
    assert_array_equal(read_box(), want[box])

    api.EnqueueWriteImage(queue, image, 1, origin, region, 0, 0, ~want[box], *NOW)
    row, layer = words(0), words(0)
    address = api.EnqueueMapImage(queue, image, 1, cl.MAP_READ, origin, region, row, layer, *NOW)
    strides = int(layer[0]), int(row[0]), 4, 1
    mapped = np.lib.stride_tricks.as_strided(view(address, 1), want[box].shape, strides)
    assert_array_equal(mapped, ~want[box])


def test_layers_of_a_1d_array_copy_to_rows(api, world):
    pixels, zero = noise(8, 8, 4), [0, 0, 0]
    described = description(Shape.IMAGE1D_ARRAY, 8, layers=8)
    layered = api.CreateImage(world.context, cl.MEM_COPY_HOST_PTR, RGBA8, described, pixels)
    flat, got = world.image(), np.zeros((3, 8, 4), np.uint8)
    api.EnqueueCopyImage(world.queue, layered, flat, [0, 2, 0], zero, [8, 3, 1], *NOW)
    api.EnqueueReadImage(world.queue, flat, 1, zero, [8, 3, 1], 0, 0, got, *NOW)
    assert_array_equal(got, pixels[2:5])


def test_kernel_samples_images_made_from_a_buffer(api, world):
    source = b"""
    kernel void k(image2d_t plane, image1d_buffer_t line, sampler_t sampler, global uint4 *out) {
        out[0] = read_imageui(plane, sampler, (int2)(9, 2));
        out[1] = read_imageui(line, 5);
    }"""
    pixels, context = noise(3, 4, 4), world.context
    buffer, out = world.upload(pixels), world.buffer(32)
    plane = description(Shape.IMAGE2D, 2, 3, pitches=(16, 0), parent=buffer)
    line = description(Shape.IMAGE1D_BUFFER, 12, parent=buffer)
    images = [api.CreateImage(context, 0, RGBA8, each, 0) for each in (plane, line)]
    modes = [cl.SAMPLER_NORMALIZED_COORDS, 0, cl.SAMPLER_ADDRESSING_MODE, cl.ADDRESS_CLAMP_TO_EDGE]
    sampler = api.CreateSamplerWithProperties(context, [*modes, 0])
    kernel = api.CreateKernel(world.built(source), b"k")
    for index, handle in enumerate([*images, sampler, out]):
        api.SetKernelArg(kernel, index, 8, [handle])
    api.EnqueueTask(world.queue, kernel, *NOW)
    assert_array_equal(world.download(out).reshape(2, 4), [pixels[2, 1], pixels[1, 1]])


def test_shared_memory_holds_pointers_that_kernels_follow(api, world):
    source = b"""
    kernel void k(global ulong *link) { atomic_fetch_add((global atomic_int *)*link, 2); }"""
    flags, queue = cl.MEM_SVM_FINE_GRAIN_BUFFER | cl.MEM_SVM_ATOMICS, world.queue
    link, counter = (api.SVMAlloc(world.context, flags, 64, 4096) for _ in range(2))
    assert link % 4096 == counter % 4096 == 0
    api.EnqueueSVMMemFill(queue, counter, struct.pack("i", 5), 4, 64, *NOW)
    api.EnqueueSVMMemcpy(queue, 1, link + 8, [counter + 4], 8, *NOW)
    kernel = api.CreateKernel(world.built(source, b"-cl-std=CL3.0"), b"k")
    api.SetKernelArgSVMPointer(kernel, 0, link + 8)
    api.SetKernelExecInfo(kernel, cl.KERNEL_EXEC_INFO_SVM_PTRS, 8, [counter])
    api.EnqueueSVMMigrateMem(queue, 2, [link, counter], 0, 0, *NOW)
    api.EnqueueNDRangeKernel(queue, kernel, 1, 0, [100], 0, *NOW)
    api.EnqueueSVMMap(queue, 1, cl.MAP_READ, counter, 64, *NOW)
    assert_array_equal(view(counter, 12).view(np.int32), [5, 205, 5])
    api.EnqueueSVMUnmap(queue, counter, *NOW)

    buffer = api.CreateBuffer(world.context, cl.MEM_USE_HOST_PTR, 64, counter)
    assert api.number("MemObject", buffer, cl.MEM_USES_SVM_POINTER) == 1
    api.EnqueueSVMFree(queue, 2, [link, counter], 0, 0, *NOW)
    api.Finish(queue)
    assert api.number("MemObject", buffer, cl.MEM_USES_SVM_POINTER) == 0


def test_image_shares_the_pixels_of_another_under_a_new_order(api, world):
    zero, got = [0, 0, 0], np.zeros(4, np.uint8)
    srgba, described = struct.pack("2I", 0x10C1, 0x10D2), description(Shape.IMAGE2D, 8, 8)
    rgba = struct.pack("2I", 0x10B5, 0x10D2)
    linear = api.CreateImage(world.context, 0, rgba, described, 0)
    described = description(Shape.IMAGE2D, 8, 8, parent=linear)
    encoded = api.CreateImage(world.context, cl.MEM_READ_ONLY, srgba, described, 0)
    api.EnqueueFillImage(world.queue, encoded, np.float32([0.5] * 4), zero, [8, 8, 1], *NOW)
    api.EnqueueReadImage(world.queue, linear, 1, [7, 7, 0], [1, 1, 1], 0, 0, got, *NOW)
    assert_array_equal(got, [188, 188, 188, 128])
