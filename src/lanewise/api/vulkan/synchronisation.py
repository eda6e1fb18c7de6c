"""Submission, and the fences, semaphores and events that go with it."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from lanewise import runtime
from lanewise.api.vulkan import constants as vk
from lanewise.api.vulkan import structures
from lanewise.api.vulkan.command_buffers import COMMAND_BUFFERS
from lanewise.api.vulkan.devices import DEVICES
from lanewise.api.vulkan.errors import invalid
from lanewise.api.vulkan.objects import Dispatchable, Live, Object, destroyer
from lanewise.api.vulkan.queues import QUEUES, Signal, Step
from lanewise.api.vulkan.structures import array, at, word

FENCES: "Live[Fence]" = Live("fence")
SEMAPHORES: "Live[Semaphore]" = Live("semaphore")
EVENTS: "Live[Event]" = Live("event")


class Fence(Signal, Object):
    live = FENCES


class Semaphore(Signal, Dispatchable):
    """The word at its handle is the value that it will end with, for `loader.c`."""

    live = SEMAPHORES
    is_timeline = False

    def set(self, value: int) -> None:
        super().set(value)
        at(word, self.handle).value = max(at(word, self.handle).value, value)

    def promise(self, value: int, event: runtime.Event | None = None) -> None:
        at(word, self.handle).value = value
        super().promise(value, event)


class Event(Signal, Object):
    live = EVENTS


def _timeline_values(
    count: int, handles: int, value_count: int, values_at: int
) -> Iterator[tuple[Semaphore, int]]:
    """A binary semaphore is signalled earlier on the same queue than it is waited for."""
    for index, handle in enumerate(array(word, count, handles)):
        if (semaphore := SEMAPHORES[handle]).is_timeline:
            if index >= value_count:
                raise invalid("a timeline semaphore is submitted without a value")
            yield semaphore, array(word, value_count, values_at)[index]


def _batch(info: Any) -> list[Step]:
    steps: list[Step] = []
    for handle in array(word, info.commandBufferCount, info.pCommandBuffers):
        steps += COMMAND_BUFFERS[handle].recorded()
    if not (info.waitSemaphoreCount or info.signalSemaphoreCount):
        return steps
    kind = structures.TimelineSemaphoreSubmitInfo
    values = structures.find(info, kind) or kind()
    waits = _timeline_values(
        info.waitSemaphoreCount,
        info.pWaitSemaphores,
        values.waitSemaphoreValueCount,
        values.pWaitSemaphoreValues,
    )
    signals = _timeline_values(
        info.signalSemaphoreCount,
        info.pSignalSemaphores,
        values.signalSemaphoreValueCount,
        values.pSignalSemaphoreValues,
    )
    return [
        *(partial(semaphore.expect, value) for semaphore, value in waits),
        *steps,
        *(partial(semaphore.promise, value) for semaphore, value in signals),
    ]


def vkQueueSubmit(handle: int, count: int, infos: int, fence: int) -> None:
    steps: list[Step] = []
    for info in array(structures.SubmitInfo, count, infos):
        steps += _batch(info)
    if fence:
        steps.append(partial(FENCES[fence].promise, 1))
    QUEUES[handle].submit(steps)


def vkCreateFence(handle: int, info_at: int, allocator: int, handle_out: int) -> None:
    flags = at(structures.FenceCreateInfo, info_at).flags
    Fence(DEVICES[handle].queue, flags & vk.FENCE_CREATE_SIGNALED_BIT).publish(handle_out)


def vkResetFences(device: int, count: int, handles: int) -> None:
    for handle in array(word, count, handles):
        FENCES[handle].set(0)


def vkGetFenceStatus(device: int, handle: int) -> int:
    return vk.SUCCESS if FENCES[handle].poll() else vk.NOT_READY


def vkWaitForFences(handle: int, count: int, handles: int, wait_all: int, timeout: int) -> int:
    wanted = [(FENCES[each], 1) for each in array(word, count, handles)]
    return DEVICES[handle].queue.wait(wanted, timeout, any_of=not wait_all)


def vkCreateSemaphore(handle: int, info_at: int, allocator: int, handle_out: int) -> None:
    info = at(structures.SemaphoreCreateInfo, info_at)
    kind = structures.find(info, structures.SemaphoreTypeCreateInfo)
    value = kind.initialValue if kind else 0
    semaphore = Semaphore(DEVICES[handle].queue, value)
    semaphore.is_timeline = bool(kind) and kind.semaphoreType == vk.SEMAPHORE_TYPE_TIMELINE
    at(word, semaphore.publish(handle_out).handle).value = value


def vkGetSemaphoreCounterValue(device: int, handle: int, value_out: int) -> None:
    at(word, value_out).value = SEMAPHORES[handle].poll()


def vkSignalSemaphore(device: int, info_at: int) -> None:
    info = at(structures.SemaphoreSignalInfo, info_at)
    SEMAPHORES[info.semaphore].set(info.value)


def vkWaitSemaphores(handle: int, info_at: int, timeout: int) -> int:
    info = at(structures.SemaphoreWaitInfo, info_at)
    count = info.semaphoreCount
    wanted = list(_timeline_values(count, info.pSemaphores, count, info.pValues))
    return DEVICES[handle].queue.wait(wanted, timeout, bool(info.flags & vk.SEMAPHORE_WAIT_ANY_BIT))


def vkCreateEvent(handle: int, info_at: int, allocator: int, handle_out: int) -> None:
    Event(DEVICES[handle].queue).publish(handle_out)


def vkGetEventStatus(device: int, handle: int) -> int:
    return vk.EVENT_SET if EVENTS[handle].poll() else vk.EVENT_RESET


def vkSetEvent(device: int, handle: int) -> None:
    EVENTS[handle].set(1)


def vkResetEvent(device: int, handle: int) -> None:
    EVENTS[handle].set(0)


def vkCmdSetEvent(handle: int, event: int) -> None:
    COMMAND_BUFFERS[handle].steps.append(partial(EVENTS[event].promise, 1))


def vkCmdResetEvent(handle: int, event: int) -> None:
    COMMAND_BUFFERS[handle].steps.append(partial(EVENTS[event].promise, 0))


def vkCmdWaitEvents(handle: int, count: int, events: int) -> None:
    for event in array(word, count, events):
        COMMAND_BUFFERS[handle].steps.append(partial(EVENTS[event].expect, 1))


vkDestroyFence = destroyer(FENCES)
vkDestroySemaphore = destroyer(SEMAPHORES)
vkDestroyEvent = destroyer(EVENTS)
