"""Fences, semaphores, events and timestamps."""

import numpy as np
import pytest
from vulkan.client import FOREVER, new, vk, words

pytestmark = pytest.mark.parametrize("mirrored", [False, True])

MILLISECOND, MINUTE = 10**6, 60 * 10**9
TRANSFER, HOST = vk.PIPELINE_STAGE_TRANSFER_BIT, vk.PIPELINE_STAGE_HOST_BIT


@pytest.fixture
def data(client):
    """Too large for a transfer to finish within its submission."""
    return client.buffer(np.zeros(1 << 20, np.uint32))


def filling(client, data, value):
    with client.record() as commands:
        commands.FillBuffer(data.handle, 0, vk.WHOLE_SIZE, value)
        commands.barrier()
    return commands


def timeline(client, value=0):
    kind = new(
        "SemaphoreTypeCreateInfo", semaphoreType=vk.SEMAPHORE_TYPE_TIMELINE, initialValue=value
    )
    return client.make("Semaphore", pNext=kind)


def wait(client, wanted, timeout, flags=0):
    info = new(
        "SemaphoreWaitInfo",
        flags=flags,
        semaphoreCount=len(wanted),
        pSemaphores=words(*wanted),
        pValues=words(*wanted.values()),
    )
    return client.vkWaitSemaphores(client.device, info, timeout)


@pytest.mark.parametrize("timeout", [MINUTE, FOREVER])
def test_fences(client, data, timeout):
    device, idle, busy = client.device, client.make("Fence"), client.make("Fence", flags=1)
    assert [client.vkGetFenceStatus(device, each) for each in (idle, busy)] == [vk.NOT_READY, 0]
    client.vkResetFences(device, 1, words(busy))
    assert client.vkWaitForFences(device, 1, words(busy), True, 0) == vk.TIMEOUT
    client.submit(filling(client, data, 7), fence=busy)
    assert client.vkWaitForFences(device, 2, words(idle, busy), False, timeout) == vk.SUCCESS
    assert (data.array == 7).all()
    assert client.vkWaitForFences(device, 2, words(idle, busy), True, MILLISECOND) == vk.TIMEOUT
    client.vkQueueSubmit(client.queue, 0, 0, idle)
    assert client.vkWaitForFences(device, 2, words(idle, busy), True, timeout) == vk.SUCCESS


def test_binary_semaphores(client, data):
    semaphore = client.make("Semaphore")
    client.submit(filling(client, data, 1), signals={semaphore: 0})
    client.submit(filling(client, data, 2), waits={semaphore: 0})
    client.vkQueueWaitIdle(client.queue)
    assert (data.array == 2).all()


@pytest.mark.parametrize("timeout", [MINUTE, FOREVER])
def test_a_submission_waits_for_the_host_to_signal(client, data, timeout):
    start, end = timeline(client, 3), timeline(client)
    client.submit(filling(client, data, 1), waits={start: 5}, signals={end: 2**40})
    client.submit(filling(client, data, 2), waits={end: 2**40}, signals={end: 2**40 + 1})
    client.vkSignalSemaphore(client.device, new("SemaphoreSignalInfo", semaphore=start, value=4))
    assert wait(client, {start: 4, end: 1}, MILLISECOND) == vk.TIMEOUT
    assert wait(client, {start: 4, end: 1}, 0, vk.SEMAPHORE_WAIT_ANY_BIT) == vk.SUCCESS
    assert not data.array.any()
    client.vkSignalSemaphore(client.device, new("SemaphoreSignalInfo", semaphore=start, value=6))
    assert wait(client, {end: 2**40 + 1}, timeout) == vk.SUCCESS
    assert (data.array == 2).all()
    assert client.result("vkGetSemaphoreCounterValue", client.device, end) == 2**40 + 1


def test_events(client, data):
    device, from_host, from_device = client.device, client.make("Event"), client.make("Event")
    client.vkSetEvent(device, from_host)
    with client.record() as commands:
        commands.WaitEvents(1, words(from_host), HOST, TRANSFER, 0, 0, 0, 0, 0, 0)
        commands.FillBuffer(data.handle, 0, vk.WHOLE_SIZE, 4)
        commands.SetEvent(from_device, TRANSFER)
        commands.barrier()
        commands.ResetEvent(from_host, TRANSFER)
    assert client.vkGetEventStatus(device, from_device) == vk.EVENT_RESET
    client.submit(commands)
    while client.vkGetEventStatus(device, from_device) != vk.EVENT_SET:
        pass
    assert (data.array == 4).all()
    client.vkDeviceWaitIdle(device)
    client.vkResetEvent(device, from_device)
    assert {client.vkGetEventStatus(device, each) for each in (from_host, from_device)} == {
        vk.EVENT_RESET
    }


def test_timestamps(client, data):
    pool = client.make("QueryPool", queryType=vk.QUERY_TYPE_TIMESTAMP, queryCount=3)
    copied, stamps = client.buffer(np.zeros((2, 3), np.uint64)), words(*[9] * 6)
    flags = vk.QUERY_RESULT_64_BIT | vk.QUERY_RESULT_WITH_AVAILABILITY_BIT
    waiting = flags | vk.QUERY_RESULT_WAIT_BIT
    with client.record() as commands:
        commands.ResetQueryPool(pool, 0, 3)
        commands.WriteTimestamp(TRANSFER, pool, 0)
        commands.FillBuffer(data.handle, 0, vk.WHOLE_SIZE, 4)
        commands.WriteTimestamp(TRANSFER, pool, 1)
        commands.CopyQueryPoolResults(pool, 0, 2, copied.handle, 0, 24, waiting)
    last = 0
    for _ in range(2):
        client.submit(commands)
        assert client.vkGetQueryPoolResults(client.device, pool, 0, 2, 48, stamps, 16, waiting) == 0
        assert last < stamps[0] < stamps[2]
        last = stamps[2]
        client.vkQueueWaitIdle(client.queue)
        assert copied.array.tolist() == [[stamps[0], 1, 0], [stamps[2], 1, 0]]
    client.vkResetQueryPool(client.device, pool, 0, 1)
    stamps[0] = 9
    assert (
        client.vkGetQueryPoolResults(client.device, pool, 0, 3, 48, stamps, 16, flags)
        == vk.NOT_READY
    )
    assert stamps[:] == [9, 0, last, 1, 9, 0]
