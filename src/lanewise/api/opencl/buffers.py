"""Buffers and sub-buffers, and the commands on a range of one."""

from lanewise import runtime
from lanewise.api.opencl import constants as cl
from lanewise.api.opencl import flags as rules
from lanewise.api.opencl import pointers
from lanewise.api.opencl.contexts import CONTEXTS
from lanewise.api.opencl.errors import CLError
from lanewise.api.opencl.events import conclude, read_waits
from lanewise.api.opencl.flags import HOST_CANNOT_READ, HOST_CANNOT_WRITE
from lanewise.api.opencl.memory import BUFFERS, Mapping, MemoryObject, read_memory_properties
from lanewise.api.opencl.queues import QUEUES, Queue

_MAX_PATTERN_BYTES = 128


class Buffer(MemoryObject):
    live = BUFFERS
    type = cl.MEM_OBJECT_BUFFER

    def check_range(self, offset: int, size: int) -> None:
        if offset + size > self.size:
            raise CLError(
                cl.INVALID_VALUE,
                f"{size} bytes at offset {offset} do not fit in a buffer of {self.size} bytes",
            )

    def shares_storage(self, other: "Buffer") -> bool:
        return (self.parent or self) is (other.parent or other)


def find_buffer(queue: Queue, handle: int) -> Buffer:
    buffer = BUFFERS[handle]
    queue.context.check_owns(buffer)
    return buffer


def check_pointer(address: int) -> None:
    if not address:
        raise CLError(cl.INVALID_VALUE, "the pointer to the data is NULL")


def read_pattern(address: int, length: int, start: int, size: int) -> bytes:
    """The pattern for a fill of `size` bytes, from the offset or address `start`."""
    check_pointer(address)
    if length.bit_count() != 1 or length > _MAX_PATTERN_BYTES:
        raise CLError(cl.INVALID_VALUE, f"a pattern has 1, 2, 4 ... 128 bytes, not {length}")
    if start % length or size % length:
        raise CLError(cl.INVALID_VALUE, f"the start and the size must be multiples of {length}")
    return pointers.read_bytes(address, length)


def clCreateBuffer(context_handle: int, flags: int, size: int, pointer: int) -> int:
    return clCreateBufferWithProperties(context_handle, 0, flags, size, pointer)


def clCreateBufferWithProperties(
    context_handle: int, properties: int, flags: int, size: int, pointer: int
) -> int:
    context = CONTEXTS[context_handle]
    listed = read_memory_properties(properties) if properties else []
    rules.check_memory(flags)
    if not 0 < size <= context.max_allocation:
        raise CLError(
            cl.INVALID_BUFFER_SIZE, f"a buffer has 1 to {context.max_allocation} bytes, not {size}"
        )
    rules.check_host_pointer(flags, pointer)
    shared = context.core.find_shared(pointer) if pointer else None
    if shared and pointer + size > shared.address + shared.size:
        raise CLError(cl.INVALID_BUFFER_SIZE, "the buffer is bigger than its SVM allocation")
    if flags & cl.MEM_USE_HOST_PTR:
        memory = runtime.Memory.wrap(context.core, pointer, size)
    else:
        memory = runtime.Memory.allocate(context.core, size, pointer)
    return Buffer(context, memory, flags, pointer, None, listed).handle


def clCreateSubBuffer(handle: int, flags: int, kind: int, region: int) -> int:
    parent = BUFFERS[handle]
    if parent.parent:
        raise CLError(cl.INVALID_MEM_OBJECT, "a sub-buffer cannot have sub-buffers")
    flags = rules.inherit(flags, parent.flags)
    if kind != cl.BUFFER_CREATE_TYPE_REGION or not region:
        raise CLError(cl.INVALID_VALUE, "a sub-buffer needs a CL_BUFFER_CREATE_TYPE_REGION")
    offset, size = pointers.read_words(region, 2)
    if not size:
        raise CLError(cl.INVALID_BUFFER_SIZE, "a sub-buffer cannot be empty")
    parent.check_range(offset, size)
    if offset % runtime.ALIGNMENT:
        raise CLError(
            cl.MISALIGNED_SUB_BUFFER_OFFSET,
            f"the origin {offset} is not a multiple of {runtime.ALIGNMENT} bytes",
        )
    memory = parent.memory.part(offset, size)
    buffer = Buffer(parent.context, memory, flags, parent.host_pointer + offset, parent, ())
    buffer.offset = offset
    return buffer.handle


def _refuse_transfer(queue: Queue, buffer: Buffer, offset: int, size: int, pointer: int) -> None:
    """Reads and writes test everything in one expression, and only then ask what was wrong."""
    queue.context.check_owns(buffer)
    buffer.check_range(offset, size)
    check_pointer(pointer)


def clEnqueueReadBuffer(
    queue_handle: int,
    handle: int,
    blocking: int,
    offset: int,
    size: int,
    pointer: int,
    count: int,
    events: int,
    event_out: int,
) -> None:
    queue, buffer = QUEUES[queue_handle], BUFFERS[handle]
    if buffer.context is not queue.context or offset + size > buffer.size or not pointer:
        _refuse_transfer(queue, buffer, offset, size, pointer)
    waits = read_waits(queue, count, events) if count or events else ()
    if buffer.flags & HOST_CANNOT_READ:
        buffer.check_host_access(reads=True, writes=False)
    event = queue.core.copy(None, pointer, buffer.memory, offset, size, waits)
    conclude(queue, event, cl.COMMAND_READ_BUFFER, event_out, blocking)


def clEnqueueWriteBuffer(
    queue_handle: int,
    handle: int,
    blocking: int,
    offset: int,
    size: int,
    pointer: int,
    count: int,
    events: int,
    event_out: int,
) -> None:
    queue, buffer = QUEUES[queue_handle], BUFFERS[handle]
    if buffer.context is not queue.context or offset + size > buffer.size or not pointer:
        _refuse_transfer(queue, buffer, offset, size, pointer)
    waits = read_waits(queue, count, events) if count or events else ()
    if buffer.flags & HOST_CANNOT_WRITE:
        buffer.check_host_access(reads=False, writes=True)
    event = queue.core.copy(buffer.memory, offset, None, pointer, size, waits)
    conclude(queue, event, cl.COMMAND_WRITE_BUFFER, event_out, blocking)


def clEnqueueCopyBuffer(
    queue_handle: int,
    source_handle: int,
    target_handle: int,
    source_offset: int,
    target_offset: int,
    size: int,
    count: int,
    events: int,
    event_out: int,
) -> None:
    queue = QUEUES[queue_handle]
    source, target = find_buffer(queue, source_handle), find_buffer(queue, target_handle)
    source.check_range(source_offset, size)
    target.check_range(target_offset, size)
    waits = read_waits(queue, count, events)
    distance = source.offset + source_offset - target.offset - target_offset
    if source.shares_storage(target) and abs(distance) < size:
        raise CLError(cl.MEM_COPY_OVERLAP, "the source and the destination overlap")
    event = queue.core.copy(target.memory, target_offset, source.memory, source_offset, size, waits)
    conclude(queue, event, cl.COMMAND_COPY_BUFFER, event_out)


def clEnqueueFillBuffer(
    queue_handle: int,
    handle: int,
    pattern_address: int,
    pattern_size: int,
    offset: int,
    size: int,
    count: int,
    events: int,
    event_out: int,
) -> None:
    queue = QUEUES[queue_handle]
    buffer = find_buffer(queue, handle)
    buffer.check_range(offset, size)
    pattern = read_pattern(pattern_address, pattern_size, offset, size)
    event = queue.core.fill(buffer.memory, offset, pattern, size, read_waits(queue, count, events))
    conclude(queue, event, cl.COMMAND_FILL_BUFFER, event_out)


def clEnqueueMapBuffer(
    queue_handle: int,
    handle: int,
    blocking: int,
    flags: int,
    offset: int,
    size: int,
    count: int,
    events: int,
    event_out: int,
) -> int:
    queue = QUEUES[queue_handle]
    buffer = find_buffer(queue, handle)
    if not size:
        raise CLError(cl.INVALID_VALUE, "a mapped region cannot be empty")
    buffer.check_range(offset, size)
    mapping = Mapping(offset, size, [offset], [size], bool(flags & rules.MAP_WRITES))
    return buffer.map(queue, mapping, flags, read_waits(queue, count, events), event_out, blocking)
