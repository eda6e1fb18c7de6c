"""Shared virtual memory: allocations that have one address for the host and every device."""

from array import array

from lanewise import runtime
from lanewise.api.opencl import constants as cl
from lanewise.api.opencl import flags as rules
from lanewise.api.opencl import pointers
from lanewise.api.opencl.buffers import check_pointer, read_pattern
from lanewise.api.opencl.contexts import CONTEXTS, Context
from lanewise.api.opencl.errors import CLError
from lanewise.api.opencl.events import conclude, read_waits
from lanewise.api.opencl.queues import QUEUES, Queue
from lanewise.shim import host

_FINE_GRAINED = cl.MEM_SVM_FINE_GRAIN_BUFFER | cl.MEM_SVM_ATOMICS


def check_svm(context: Context) -> None:
    if not (context.core.unified or context.core.sharer):
        raise CLError(cl.INVALID_OPERATION, "a device of the context does not support SVM")


def _find_queue(handle: int) -> Queue:
    queue = QUEUES[handle]
    check_svm(queue.context)
    return queue


def check_range(context: Context, address: int, size: int) -> None:
    """The host's own memory has no known end, so only an allocation's can be checked."""
    check_pointer(address)
    memory = context.core.find_shared(address)
    if address + size > (memory.address + memory.size if memory else 2**63):
        raise CLError(cl.INVALID_VALUE, f"{size} bytes at {address:#x} overrun their allocation")


def _free(context: Context, address: int) -> None:
    memory = context.core.find_shared(address)
    if memory and memory.address == address:
        memory.release()
    elif address:
        raise CLError(cl.INVALID_VALUE, f"{address:#x} is not an SVM allocation of this context")


def clSVMAlloc(handle: int, flags: int, size: int, alignment: int) -> int:
    context = CONTEXTS[handle]
    check_svm(context)
    rules.check_memory(flags, rules.KERNEL_ACCESS | _FINE_GRAINED)
    if flags & _FINE_GRAINED and not context.core.unified:
        raise CLError(cl.INVALID_VALUE, "a device of the context has only coarse-grained SVM")
    if flags & _FINE_GRAINED == cl.MEM_SVM_ATOMICS:
        raise CLError(cl.INVALID_VALUE, "CL_MEM_SVM_ATOMICS needs CL_MEM_SVM_FINE_GRAIN_BUFFER")
    if not 0 < size <= context.max_allocation:
        raise CLError(
            cl.INVALID_VALUE, f"an allocation has 1 to {context.max_allocation} bytes, not {size}"
        )
    if alignment.bit_count() > 1:
        raise CLError(cl.INVALID_VALUE, f"the alignment {alignment} is not a power of two")
    return runtime.Memory.shared(context.core, size, alignment or runtime.ALIGNMENT).address


def clSVMFree(handle: int, address: int) -> None:
    _free(CONTEXTS[handle], address)


def clEnqueueSVMFree(
    handle: int,
    length: int,
    list_address: int,
    callback: int,
    user_data: int,
    count: int,
    events: int,
    event_out: int,
) -> None:
    queue = _find_queue(handle)
    if bool(length) != bool(list_address):
        raise CLError(cl.INVALID_VALUE, "a list of pointers needs both an address and a length")
    addresses = array("Q", pointers.read_words(list_address, length))
    waits = read_waits(queue, count, events)

    def free() -> None:
        if callback:
            host.call(callback, handle, length, addresses.buffer_info()[0], user_data)
        else:
            for address in addresses:
                _free(queue.context, address)

    conclude(queue, queue.core.call(free, (), waits), cl.COMMAND_SVM_FREE, event_out)


def clEnqueueSVMMemcpy(
    handle: int,
    blocking: int,
    target: int,
    source: int,
    size: int,
    count: int,
    events: int,
    event_out: int,
) -> None:
    queue = _find_queue(handle)
    check_range(queue.context, target, size)
    check_range(queue.context, source, size)
    if abs(target - source) < size:
        raise CLError(cl.MEM_COPY_OVERLAP, "the source and the destination overlap")
    event = queue.core.copy(None, target, None, source, size, read_waits(queue, count, events))
    conclude(queue, event, cl.COMMAND_SVM_MEMCPY, event_out, blocking)


def clEnqueueSVMMemFill(
    handle: int,
    address: int,
    pattern_address: int,
    pattern_size: int,
    size: int,
    count: int,
    events: int,
    event_out: int,
) -> None:
    queue = _find_queue(handle)
    check_range(queue.context, address, size)
    pattern = read_pattern(pattern_address, pattern_size, address, size)
    event = queue.core.fill(None, address, pattern, size, read_waits(queue, count, events))
    conclude(queue, event, cl.COMMAND_SVM_MEMFILL, event_out)


# Shared memory has one copy, so the commands below move nothing. They only take their turn.


def clEnqueueSVMMap(
    handle: int,
    blocking: int,
    flags: int,
    address: int,
    size: int,
    count: int,
    events: int,
    event_out: int,
) -> None:
    queue = _find_queue(handle)
    check_range(queue.context, address, size)
    if not size:
        raise CLError(cl.INVALID_VALUE, "a mapped region cannot be empty")
    rules.check_map(flags)
    event = queue.core.migrate((), True, read_waits(queue, count, events))
    conclude(queue, event, cl.COMMAND_SVM_MAP, event_out, blocking)


def clEnqueueSVMUnmap(handle: int, address: int, count: int, events: int, event_out: int) -> None:
    queue = _find_queue(handle)
    check_pointer(address)
    event = queue.core.migrate((), False, read_waits(queue, count, events))
    conclude(queue, event, cl.COMMAND_SVM_UNMAP, event_out)


def clEnqueueSVMMigrateMem(
    handle: int,
    length: int,
    list_address: int,
    sizes_address: int,
    flags: int,
    count: int,
    events: int,
    event_out: int,
) -> None:
    queue = _find_queue(handle)
    if not length or not list_address:
        raise CLError(cl.INVALID_VALUE, "the list of pointers is NULL, or its length is zero")
    sizes = pointers.read_words(sizes_address, length) if sizes_address else [0] * length
    for address, size in zip(pointers.read_words(list_address, length), sizes, strict=True):
        if size and not queue.context.core.find_shared(address):
            raise CLError(cl.INVALID_VALUE, f"{address:#x} is not in an SVM allocation")
        check_range(queue.context, address, size)
    rules.check_migration(flags)
    to_host = bool(flags & cl.MIGRATE_MEM_OBJECT_HOST)
    event = queue.core.migrate((), to_host, read_waits(queue, count, events))
    conclude(queue, event, cl.COMMAND_SVM_MIGRATE_MEM, event_out)
