"""Memory that is slow to move holds up only the commands that need it."""

import threading

import pytest
from runtime.mock_device import MockDevice, MockStream
from runtime.support import Rig

from lanewise import runtime
from lanewise.runtime import storage

ADD = "kernel void k(global uchar *a) {}"


@pytest.fixture
def moving(artefacts, monkeypatch):
    """A launch whose buffer is on its way from another device, and what lets that go on."""
    monkeypatch.setattr(storage, "SLOW_BYTES", 64)
    first, second = MockDevice(), MockDevice()
    rig, gate, read = Rig(first, second), threading.Event(), MockStream.read
    kernel = rig.kernel(ADD, memory := rig.buffer([0] * 16))
    assert rig.queue.launch(kernel, (1,)).wait() == runtime.COMPLETE

    def slow_read(stream, host, address, size):
        assert size < 64 or gate.wait(60)
        return read(stream, host, address, size)

    monkeypatch.setattr(MockStream, "read", slow_read)
    yield rig, kernel, memory, rig.new_queue(second).launch(kernel, (1,)), gate
    gate.set()


def test_others_go_on_and_those_that_use_it_wait(moving):
    rig, kernel, memory, event, gate = moving
    later = rig.new_queue().launch(kernel, (1,))
    assert list(rig.read(rig.buffer([7]))) == [7]
    assert (event.status(), later.status()) == (runtime.QUEUED, runtime.QUEUED)
    gate.set()
    assert (event.wait(), later.wait()) == (runtime.COMPLETE, runtime.COMPLETE)
    assert rig.read(memory)[0] == 3


def test_a_move_that_fails_fails_its_command_and_loses_nothing(moving, monkeypatch):
    def refuse(*_):
        raise runtime.DeviceError("the cable is loose")

    rig, _, memory, event, gate = moving
    monkeypatch.setattr(MockStream, "write", refuse)
    gate.set()
    assert event.wait() == runtime.FAILED
    assert str(event.error) == "the cable is loose"
    assert rig.read(memory)[0] == 1


def test_a_move_does_not_make_the_host_wait_for_a_kernel(artefacts):
    rig = Rig(runtime.survey().devices[0], mock := MockDevice())
    flag = runtime.Memory.wrap(rig.context, (host := rig.read(rig.buffer([0]))).ctypes.data, 4)
    source = "kernel void k(volatile global int *f, global int *a) { while (!*f) {} *a = 5; }"
    rig.queue.launch(rig.kernel(source, flag, memory := rig.buffer([0])), (1,))
    event = rig.new_queue(mock).launch(rig.kernel(ADD, memory), (1,))
    host[0] = 1
    assert event.wait() == runtime.COMPLETE
    assert rig.read(memory)[0] == 6
