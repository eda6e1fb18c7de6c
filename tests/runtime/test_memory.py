"""Transfers on the CPU and through the interface's defaults, and memory that moves."""

import numpy as np
import pytest
from runtime.mock_device import MockDevice
from runtime.support import Rig, eventually

from lanewise import runtime
from lanewise.compiler.images import Channel, Format, Order
from lanewise.devices import host_memory
from lanewise.runtime import Layout, Memory

BUMP = "kernel void k(global uchar *a) { a[get_global_id(0)]++; }"


@pytest.fixture(params=["cpu", "mock"])
def either(request, cpu):
    return Rig(cpu if request.param == "cpu" else MockDevice(memory_bytes=8 << 20))


def noise(size, seed=1):
    return np.random.default_rng(seed).integers(0, 256, size, dtype=np.uint8)


@pytest.mark.parametrize("size", [384, 1_000_064])
def test_copy_and_fill(either, size):
    source, want = noise(size), noise(size, 2)
    first, second = either.buffer(source), either.buffer(want)
    either.queue.copy(second, 3, first, 5, size - 9)
    want[3:-6] = source[5:-4]
    assert np.array_equal(either.read(second, np.uint8), want)
    for length in (1, 4, 128):
        pattern = noise(length, length)
        either.queue.fill(second, 128, pattern.tobytes(), size - 256 + length)
        want[128 : size - 128 + length].reshape(-1, length)[:] = pattern
        assert np.array_equal(either.read(second, np.uint8), want)


@pytest.mark.parametrize("width", [7, 70_001])
def test_boxes(either, width):
    source, want = noise((4, 5, width + 3)), noise((3, 4, width + 9), 2)
    first, second = either.buffer(source), either.buffer(want)
    at = Layout(want.strides[0] + 2, *want.strides[1::-1])
    start = Layout(source.strides[1] + 1, *source.strides[1::-1])
    either.queue.copy_box(second, at, first, start, (width, 3, 2))
    want[1:, :3, 2 : 2 + width] = source[:2, 1:4, 1 : 1 + width]
    either.queue.fill_box(second, at, b"ab", (4, 2, 2))
    want[1:, :2, 2:6] = list(b"abab")
    got = np.zeros_like(want)
    whole = at._replace(start=0)
    either.queue.copy_box(
        None, whole.moved(got.ctypes.data), second, whole, want.shape[::-1]
    ).wait()
    assert np.array_equal(got, want)


def test_a_copy_that_bypasses_the_caches(rig):
    source = np.arange(9 << 20, dtype=np.int32).view(np.uint8)
    memory = rig.buffer(np.zeros_like(source))
    rig.queue.copy(memory, 1, None, source.ctypes.data + 6, source.size - 7)
    got = rig.read(memory, np.uint8)
    assert np.array_equal(got[1:-6], source[6:-1]) and not got[0] and not got[-6:].any()


@pytest.mark.parametrize("alignment", [128, 4096, 1 << 22])
def test_allocations_are_aligned_and_apart(alignment):
    sizes = [1, 1000, 1 << 20, 3 << 20] * 3
    for _ in range(2):  # The second round reuses what the first freed.
        ranges = sorted((host_memory.allocate(size, alignment), size) for size in sizes)
        for (start, size), (following, _) in zip(ranges, [*ranges[1:], (2**64, 0)], strict=True):
            assert start % alignment == 0 and start + size <= following
            host_memory.store(start + size - 1, b"x")
            host_memory.free(start)


def test_too_much_is_an_error(rig):
    with pytest.raises(runtime.OutOfMemoryError):
        Memory.allocate(rig.context, 2**63)
    mock = Rig(MockDevice(memory_bytes=1024))
    with pytest.raises(runtime.OutOfMemoryError, match="full"):
        mock.queue.fill(Memory.allocate(mock.context, 1024), 0, b"x", 1)
    assert list(mock.read(mock.buffer([7]))) == [7]


def test_memory_moves_only_when_it_must(cpu):
    first, second = MockDevice(), MockDevice()
    rig = Rig(cpu, first, second)
    memory = rig.buffer(np.zeros(256, np.uint8))
    kernel = rig.kernel(BUMP, memory.part(128, 128))
    event = rig.queue.marker()
    for device in (first, first, second, cpu, first):
        event = rig.new_queue(device).launch(kernel, (100,), waits=[event])
    event.wait()
    assert first.transfers == [("in", 256), ("out", 256), ("in", 256)]
    assert second.transfers == [("in", 256), ("out", 256)]
    assert list(rig.read(memory, np.uint8)) == [0] * 128 + [5] * 100 + [0] * 28


def test_mapping_shows_and_takes_changes(either):
    host = np.zeros(256, np.uint8)
    memory = Memory.wrap(either.context, host.ctypes.data, 256)
    kernel = either.kernel(BUMP, memory)
    either.queue.launch(kernel, (256,))
    either.queue.map(memory).wait()
    assert memory.host_address() == host.ctypes.data and (host == 1).all()
    host[128:] = 10
    either.queue.launch(kernel, (128,))  # On the part that is not being written.
    either.queue.unmap(memory, 128, 128, written=True)
    either.queue.launch(kernel, (256,))
    assert list(either.read(memory, np.uint8)) == [3] * 128 + [11] * 128


def test_release_waits_for_parts_and_commands():
    rig = Rig(device := MockDevice())
    memory, gate, calls = rig.buffer([1] * 64), runtime.UserEvent(rig.context), []
    part = memory.part(128, 4)
    memory.on_release(lambda: calls.append("first"))
    memory.on_release(lambda: calls.append("second"))
    part.on_release(lambda: calls.append("part"))
    rig.queue.fill(part, 0, b"x", 4, [gate])
    memory.release()
    part.release()
    assert device.allocations and not calls
    gate.finish()
    eventually(lambda: len(calls) == 3)
    assert calls == ["part", "second", "first"] and not device.allocations


def test_shared_allocations_are_found_by_address(rig):
    shared = Memory.shared(rig.context, 64, 4096)
    assert shared.address % 4096 == 0
    found = [rig.context.find_shared(shared.address + at) for at in (-1, 0, 63, 64)]
    assert found == [None, shared, shared, None]
    rig.queue.fill(None, shared.address, b"\0", 64)
    kernel = rig.kernel(BUMP)
    kernel.set_pointer(0, shared.address + 60)
    rig.queue.launch(kernel, (3,)).wait()
    assert host_memory.load(shared.address + 59, 5) == b"\0\1\1\1\0"
    shared.release()
    assert rig.context.find_shared(shared.address) is None
    with pytest.raises(runtime.ArgumentError, match="released"):
        rig.queue.launch(kernel, (3,))


def test_an_image_packs_the_rows_that_it_is_given(either):
    host = noise((2, 3, 24))
    format = Format(Order.RGBA, Channel.UNORM_INT8)
    image = runtime.Image.allocate(
        either.context, format, (5, 3, 2), Layout(host.ctypes.data, 24, 72)
    )
    assert np.array_equal(either.read(image.memory, np.uint8), host[:, :, :20].ravel())
    assert image.layout((1, 2, 1)) == (104, 20, 60)
