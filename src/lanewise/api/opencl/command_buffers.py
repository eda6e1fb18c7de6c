"""cl_khr_command_buffer. A command is checked by its `clEnqueue` twin, on a queue that records.

Commands replay one after another, which satisfies every synchronisation point and barrier.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from lanewise import runtime
from lanewise.api.opencl import buffers, image_commands, info, launches, pointers, rectangles, svm
from lanewise.api.opencl import constants as cl
from lanewise.api.opencl.errors import CLError
from lanewise.api.opencl.events import EVENTS, clEnqueueBarrierWithWaitList, conclude, read_waits
from lanewise.api.opencl.info import uint, word, words
from lanewise.api.opencl.objects import Live, Object, find_any
from lanewise.api.opencl.queues import QUEUES, Queue

COMMAND_BUFFERS: "Live[CommandBuffer]" = Live(cl.INVALID_COMMAND_BUFFER_KHR, "command buffer")


class Recorder:
    """Stands in for a `runtime.Queue`. Each command is a method's name and all but its waits."""

    def __init__(self, device: runtime.Device) -> None:
        self._device = device
        self.commands: list[tuple[str, tuple[Any, ...]]] = []

    def launch(self, kernel: runtime.Kernel, *arguments: Any) -> None:
        frozen, sizes = kernel.clone(), arguments[:-1]
        frozen.plan(self._device, *sizes)  # So that faults show now, and replay finds code ready.
        self.commands.append(("launch", (frozen, *sizes)))

    def barrier(self, waits: object) -> None:
        """The order of replay is all that it asks for."""

    def __getattr__(self, name: str) -> Callable[..., None]:
        return lambda *arguments: self.commands.append((name, arguments[:-1]))


class CommandBuffer(Object):
    live = COMMAND_BUFFERS

    def __init__(self, queue: Queue, properties: list[int]) -> None:
        self.context = queue.context
        self.queue = queue
        self.properties = properties
        self.is_final = False
        self.points = 0
        self.recorder = Recorder(queue.device.core)
        self.stand_in = Queue(queue.context, queue.device, 0, [])
        self.stand_in.core = self.recorder  # type: ignore[assignment]
        super().__init__(queue, self.stand_in)
        self.stand_in.release()

    def check_recording(self) -> None:
        if self.is_final:
            raise CLError(cl.INVALID_OPERATION, "the command buffer has been finalised")


def _read_queue(count: int, address: int) -> Queue:
    if count != 1 or not address:
        raise CLError(cl.INVALID_VALUE, "a command buffer has exactly one queue")
    return QUEUES[pointers.read_words(address, 1)[0]]


def clCreateCommandBufferKHR(count: int, queues: int, properties: int) -> int:
    queue = _read_queue(count, queues)
    listed = pointers.read_properties(properties, [cl.COMMAND_BUFFER_FLAGS_KHR], cl.INVALID_VALUE)
    if listed and listed[cl.COMMAND_BUFFER_FLAGS_KHR]:
        raise CLError(cl.INVALID_PROPERTY, "no flag of command buffers is supported")
    return CommandBuffer(queue, pointers.property_words(listed)).handle


def clRetainCommandBufferKHR(handle: int) -> None:
    COMMAND_BUFFERS[handle].retain()


def clReleaseCommandBufferKHR(handle: int) -> None:
    COMMAND_BUFFERS[handle].release()


def clFinalizeCommandBufferKHR(handle: int) -> None:
    buffer = COMMAND_BUFFERS[handle]
    buffer.check_recording()
    buffer.is_final = True


def clEnqueueCommandBufferKHR(
    queue_count: int, queues: int, handle: int, count: int, events: int, event_out: int
) -> None:
    buffer = COMMAND_BUFFERS[handle]
    if not buffer.is_final:
        raise CLError(cl.INVALID_OPERATION, "the command buffer has not been finalised")
    queue = _read_queue(queue_count, queues) if queue_count or queues else buffer.queue
    buffer.context.check_owns(queue)
    if queue.device is not buffer.queue.device:
        raise CLError(cl.INVALID_DEVICE, "the command buffer was recorded for another device")
    event = first = queue.core.migrate((), False, read_waits(queue, count, events))
    for name, arguments in buffer.recorder.commands:
        event = getattr(queue.core, name)(*arguments, [event])
    conclude(queue, event, cl.COMMAND_COMMAND_BUFFER_KHR, event_out)
    if event_out:
        EVENTS[pointers.read_words(event_out, 1)[0]].first = first


def _record(
    enqueue: Callable[..., None], objects: int, handle: int, queue: int, properties: int, *rest: Any
) -> None:
    """The first `objects` of the command's own arguments are handles, which must stay valid."""
    *arguments, count, listed, point_out, mutable_out = rest
    buffer = COMMAND_BUFFERS[handle]
    if queue:
        raise CLError(cl.INVALID_COMMAND_QUEUE, "the queue must be NULL")
    buffer.check_recording()
    pointers.read_properties(properties, (), cl.INVALID_VALUE)
    if mutable_out:
        raise CLError(cl.INVALID_VALUE, "commands cannot be made mutable")
    awaited = memoryview(pointers.read_bytes(listed, 4 * count) if listed else b"").cast("I")
    if bool(count) != bool(listed) or not all(0 < point <= buffer.points for point in awaited):
        raise CLError(cl.INVALID_SYNC_POINT_WAIT_LIST_KHR, "a synchronisation point is not valid")
    enqueue(buffer.stand_in.handle, *arguments, 0, 0, 0)
    for used in filter(None, map(find_any, arguments[:objects])):
        used.hold()
        buffer.parents += (used,)
    buffer.points += 1
    pointers.write_uint(point_out, buffer.points)


clCommandBarrierWithWaitListKHR = partial(_record, clEnqueueBarrierWithWaitList, 0)
clCommandCopyBufferKHR = partial(_record, buffers.clEnqueueCopyBuffer, 2)
clCommandCopyBufferRectKHR = partial(_record, rectangles.clEnqueueCopyBufferRect, 2)
clCommandCopyBufferToImageKHR = partial(_record, image_commands.clEnqueueCopyBufferToImage, 2)
clCommandCopyImageKHR = partial(_record, image_commands.clEnqueueCopyImage, 2)
clCommandCopyImageToBufferKHR = partial(_record, image_commands.clEnqueueCopyImageToBuffer, 2)
clCommandFillBufferKHR = partial(_record, buffers.clEnqueueFillBuffer, 1)
clCommandFillImageKHR = partial(_record, image_commands.clEnqueueFillImage, 1)
clCommandNDRangeKernelKHR = partial(_record, launches.clEnqueueNDRangeKernel, 1)
clCommandSVMMemFillKHR = partial(_record, svm.clEnqueueSVMMemFill, 0)
clCommandSVMMemcpyKHR = partial(
    _record, lambda queue, *arguments: svm.clEnqueueSVMMemcpy(queue, False, *arguments), 0
)

COMMAND_BUFFER_INFO: info.Table = {
    cl.COMMAND_BUFFER_QUEUES_KHR: (word, lambda buffer: buffer.queue.handle),
    cl.COMMAND_BUFFER_NUM_QUEUES_KHR: (uint, 1),
    cl.COMMAND_BUFFER_REFERENCE_COUNT_KHR: (uint, lambda buffer: buffer.references),
    cl.COMMAND_BUFFER_STATE_KHR: (uint, lambda buffer: buffer.is_final),
    cl.COMMAND_BUFFER_PROPERTIES_ARRAY_KHR: (words, lambda buffer: buffer.properties),
    cl.COMMAND_BUFFER_CONTEXT_KHR: (word, lambda buffer: buffer.context.handle),
}


def clGetCommandBufferInfoKHR(
    handle: int, name: int, room: int, value_out: int, size_out: int
) -> None:
    info.answer(COMMAND_BUFFER_INFO, name, room, value_out, size_out, COMMAND_BUFFERS[handle])
