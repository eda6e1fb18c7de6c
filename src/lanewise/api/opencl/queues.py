"""Command queues."""

from lanewise import runtime
from lanewise.api.opencl import constants as cl
from lanewise.api.opencl import info, pointers
from lanewise.api.opencl.contexts import CONTEXTS, Context
from lanewise.api.opencl.device_info import QUEUE_PROPERTIES
from lanewise.api.opencl.devices import Device
from lanewise.api.opencl.errors import CLError
from lanewise.api.opencl.info import uint, word, words
from lanewise.api.opencl.objects import Live, Object

QUEUES: "Live[Queue]" = Live(cl.INVALID_COMMAND_QUEUE, "command queue")

_ON_DEVICE = cl.QUEUE_ON_DEVICE | cl.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE


class Queue(Object):
    live = QUEUES

    def __init__(self, context: Context, device: Device, flags: int, properties: list[int]) -> None:
        self.context = context
        self.device = device
        self.properties = properties
        self.open(flags)
        super().__init__(context)

    def open(self, flags: int) -> None:
        in_order = not flags & cl.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
        timed = bool(flags & cl.QUEUE_PROFILING_ENABLE)
        self.core = runtime.Queue(self.context.core, self.device.core, in_order, timed)
        self.flags = flags


def _check_flags(flags: int) -> None:
    if flags & ~QUEUE_PROPERTIES:
        raise CLError(cl.INVALID_VALUE, f"{flags:#x} is not a valid set of queue properties")


def clCreateCommandQueue(context_handle: int, device_handle: int, flags: int) -> int:
    context = CONTEXTS[context_handle]
    device = context.find_device(device_handle)
    _check_flags(flags)
    return Queue(context, device, flags, []).handle


def clCreateCommandQueueWithProperties(context_handle: int, device_handle: int, given: int) -> int:
    context = CONTEXTS[context_handle]
    device = context.find_device(device_handle)
    known = cl.QUEUE_PROPERTIES, cl.QUEUE_SIZE
    properties = pointers.read_properties(given, known, cl.INVALID_VALUE)
    flags = properties.get(cl.QUEUE_PROPERTIES, 0) if properties else 0
    if flags & ~(cl.QUEUE_PROFILING_ENABLE | cl.QUEUE_ON_DEVICE_DEFAULT) == _ON_DEVICE:
        raise CLError(cl.INVALID_QUEUE_PROPERTIES, "lanewise has no device-side queues")
    _check_flags(flags)
    if properties and cl.QUEUE_SIZE in properties:
        raise CLError(cl.INVALID_VALUE, "only a device-side queue has a size")
    return Queue(context, device, flags, pointers.property_words(properties)).handle


def clSetCommandQueueProperty(handle: int, flags: int, enable: int, old_out: int) -> None:
    queue = QUEUES[handle]
    _check_flags(flags)
    pointers.write_word(old_out, queue.flags)
    if (changed := queue.flags | flags if enable else queue.flags & ~flags) != queue.flags:
        earlier = queue.core.marker()
        queue.open(changed)
        queue.core.barrier([earlier])


def clRetainCommandQueue(handle: int) -> None:
    QUEUES[handle].retain()


def clReleaseCommandQueue(handle: int) -> None:
    QUEUES[handle].release()


def clFlush(handle: int) -> None:
    """Commands start by themselves, so there is only the handle to check."""
    QUEUES[handle]


def clFinish(handle: int) -> None:
    QUEUES[handle].core.finish()


def _size(queue: Queue) -> int:
    raise CLError(cl.INVALID_COMMAND_QUEUE, "only a device-side queue has a size")


QUEUE_INFO: info.Table = {
    cl.QUEUE_CONTEXT: (word, lambda queue: queue.context.handle),
    cl.QUEUE_DEVICE: (word, lambda queue: queue.device.handle),
    cl.QUEUE_REFERENCE_COUNT: (uint, lambda queue: queue.references),
    cl.QUEUE_PROPERTIES: (word, lambda queue: queue.flags),
    cl.QUEUE_PROPERTIES_ARRAY: (words, lambda queue: queue.properties),
    cl.QUEUE_SIZE: (uint, _size),
    cl.QUEUE_DEVICE_DEFAULT: (word, 0),
}


def clGetCommandQueueInfo(handle: int, name: int, room: int, value_out: int, size_out: int) -> None:
    info.answer(QUEUE_INFO, name, room, value_out, size_out, QUEUES[handle])
