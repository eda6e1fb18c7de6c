"""Enqueueing kernels. The runtime checks sizes and arguments, once for each new combination."""

from ctypes import addressof, create_string_buffer

from lanewise import runtime
from lanewise.api.opencl import constants as cl
from lanewise.api.opencl import pointers
from lanewise.api.opencl.buffers import find_buffer
from lanewise.api.opencl.contexts import check_callback
from lanewise.api.opencl.errors import CLError
from lanewise.api.opencl.events import conclude, read_waits
from lanewise.api.opencl.kernels import KERNELS, Kernel
from lanewise.api.opencl.queues import QUEUES, Queue
from lanewise.shim import host

Sizes = tuple[int, ...] | None


def _core(queue: Queue, kernel: Kernel, dimensions: int) -> runtime.Kernel:
    queue.context.check_owns(kernel)
    if queue.device not in kernel.by_device:
        name = queue.device.info.name
        raise CLError(cl.INVALID_PROGRAM_EXECUTABLE, f"the program was not built for {name}")
    if not 1 <= dimensions <= 3:
        raise CLError(
            cl.INVALID_WORK_DIMENSION, f"a launch has 1 to 3 dimensions, not {dimensions}"
        )
    return kernel.by_device[queue.device]


def clEnqueueNDRangeKernel(
    queue_handle: int,
    handle: int,
    dimensions: int,
    offset: Sizes,
    global_size: Sizes,
    local_size: Sizes,
    count: int,
    events: int,
    event_out: int,
) -> None:
    queue, kernel = QUEUES[queue_handle], KERNELS[handle]
    core = kernel.by_device.get(queue.device)
    if core is None or not global_size or kernel.context is not queue.context:
        core = _core(queue, kernel, dimensions)
        global_size = (0,) * dimensions  # Since OpenCL 2.1, NULL means no work-items.
    waits = read_waits(queue, count, events) if count or events else ()
    event = queue.core.launch(core, global_size, local_size, offset, waits)
    if event_out:
        conclude(queue, event, cl.COMMAND_NDRANGE_KERNEL, event_out)


def clEnqueueTask(queue_handle: int, handle: int, count: int, events: int, event_out: int) -> None:
    queue = QUEUES[queue_handle]
    core = _core(queue, KERNELS[handle], 1)
    event = queue.core.launch(core, (1,), (1,), None, read_waits(queue, count, events))
    conclude(queue, event, cl.COMMAND_TASK, event_out)


def clGetKernelSuggestedLocalWorkSize(
    queue_handle: int, handle: int, dimensions: int, offset: Sizes, global_size: Sizes, out: int
) -> None:
    queue = QUEUES[queue_handle]
    core = _core(queue, KERNELS[handle], dimensions)
    if not global_size or 0 in global_size:
        raise CLError(cl.INVALID_GLOBAL_WORK_SIZE, "the global size is NULL or empty")
    if offset and max(map(sum, zip(offset, global_size, strict=True))) >= 2**64:
        raise CLError(cl.INVALID_GLOBAL_OFFSET, f"the offset {offset} takes ids past 64 bits")
    if not out:
        raise CLError(cl.INVALID_VALUE, "the pointer for the local size is NULL")
    pointers.write_words(out, core.local_size(queue.device.core, global_size)[:dimensions])


def clEnqueueNativeKernel(
    handle: int,
    function: int,
    arguments: int,
    size: int,
    length: int,
    buffer_list: int,
    place_list: int,
    count: int,
    events: int,
    event_out: int,
) -> None:
    """The function gets a copy of its arguments, with a buffer's address at each listed place."""
    queue = QUEUES[handle]
    check_callback(function)
    if bool(arguments) != bool(size):
        raise CLError(cl.INVALID_VALUE, "the arguments need both an address and a size")
    if not bool(length) == bool(buffer_list) == bool(place_list):
        raise CLError(cl.INVALID_VALUE, "buffers need a count, a list, and a list of their places")
    memories = [
        find_buffer(queue, each).memory for each in pointers.read_words(buffer_list, length)
    ]
    block = create_string_buffer(pointers.read_bytes(arguments, size))
    for memory, place in zip(memories, pointers.read_words(place_list, length), strict=True):
        if not arguments <= place <= arguments + size - 8:
            raise CLError(cl.INVALID_VALUE, "the place of a buffer is not within the arguments")
        pointers.write_word(addressof(block) + place - arguments, memory.host_address())
    waits = read_waits(queue, count, events)
    event = queue.core.call(lambda: host.call(function, size and addressof(block)), memories, waits)
    conclude(queue, event, cl.COMMAND_NATIVE_KERNEL, event_out)
