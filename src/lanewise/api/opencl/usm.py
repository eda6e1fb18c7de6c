"""cl_intel_unified_shared_memory: allocations that kernels and commands name by address.

A device with memory of its own has device allocations only, unless it shares addresses.
"""

from functools import partial

from lanewise import runtime
from lanewise.api.opencl import constants as cl
from lanewise.api.opencl import info, pointers
from lanewise.api.opencl.buffers import read_pattern
from lanewise.api.opencl.contexts import CONTEXTS, Context
from lanewise.api.opencl.devices import Device
from lanewise.api.opencl.errors import CLError
from lanewise.api.opencl.events import conclude, read_waits
from lanewise.api.opencl.flags import check_migration
from lanewise.api.opencl.info import uint, word
from lanewise.api.opencl.kernels import KERNELS, set_pointer
from lanewise.api.opencl.queues import QUEUES, Queue
from lanewise.api.opencl.svm import check_range
from lanewise.devices import host_memory
from lanewise.runtime.storage import SharedStorage, place_of

_PLACEMENTS = (
    cl.MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | cl.MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL
)
_MOST_ALIGNMENT = 1 << 21


class Allocation(runtime.Memory):
    """Plain `runtime.Memory` among a context's shared allocations is SVM."""

    kind = cl.MEM_TYPE_UNKNOWN_INTEL
    device: Device | None = None
    flags = 0
    home: runtime.Device | None = None
    """The device whose own memory holds it, out of the host's reach."""


def _find(context: Context, address: int) -> Allocation | None:
    memory = context.core.find_shared(address)
    return memory if isinstance(memory, Allocation) else None


def _allocate(
    kind: int, handle: int, device_handle: int, properties: int, size: int, alignment: int
) -> int:
    context = CONTEXTS[handle]
    is_device = kind == cl.MEM_TYPE_DEVICE_INTEL
    device = context.find_device(device_handle) if device_handle or is_device else None
    users = [device] if device else context.devices
    can_share = context.core.unified or context.core.sharer
    if not (is_device or can_share or any(each.info.uses_host_memory for each in users)):
        raise CLError(cl.INVALID_OPERATION, "the device cannot use the host's memory")
    listed = pointers.read_properties(properties, [cl.MEM_ALLOC_FLAGS_INTEL], cl.INVALID_PROPERTY)
    flags = listed.get(cl.MEM_ALLOC_FLAGS_INTEL, 0) if listed else 0
    if flags & ~(_PLACEMENTS | cl.MEM_ALLOC_WRITE_COMBINED_INTEL) or ~flags & _PLACEMENTS == 0:
        raise CLError(cl.INVALID_PROPERTY, f"{flags:#x} is not a valid set of allocation flags")
    limit = min(each.info.max_allocation_bytes for each in users)
    if not 0 < size <= limit:
        raise CLError(cl.INVALID_BUFFER_SIZE, f"an allocation has 1 to {limit} bytes, not {size}")
    home = place_of(device.core) if device and is_device else None
    if alignment.bit_count() > 1 or alignment > (runtime.ALIGNMENT if home else _MOST_ALIGNMENT):
        raise CLError(cl.INVALID_VALUE, f"the alignment {alignment} is not supported")
    try:
        if is_device or not can_share:
            memory = Allocation.pinned(context.core, size, alignment, home)
            memory.home = home
        else:
            memory = Allocation.shared(context.core, size, alignment or runtime.ALIGNMENT)
    except runtime.OutOfMemoryError as error:
        raise CLError(cl.OUT_OF_RESOURCES, str(error)) from None
    memory.kind, memory.device, memory.flags = kind, device, flags
    return memory.address


def clHostMemAllocINTEL(handle: int, properties: int, size: int, alignment: int) -> int:
    return _allocate(cl.MEM_TYPE_HOST_INTEL, handle, 0, properties, size, alignment)


clDeviceMemAllocINTEL = partial(_allocate, cl.MEM_TYPE_DEVICE_INTEL)
clSharedMemAllocINTEL = partial(_allocate, cl.MEM_TYPE_SHARED_INTEL)


def clMemFreeINTEL(handle: int, address: int) -> None:
    """The memory stays until the commands enqueued so far have finished."""
    memory = _find(CONTEXTS[handle], address)
    if memory and memory.address == address:
        memory.release()
    elif address:
        raise CLError(cl.INVALID_VALUE, f"{address:#x} is not an allocation of this context")


def clMemBlockingFreeINTEL(handle: int, address: int) -> None:
    clMemFreeINTEL(handle, address)
    if address:
        for event in CONTEXTS[handle].core.pending():
            event.wait()


ALLOCATION_INFO: info.Table = {
    cl.MEM_ALLOC_TYPE_INTEL: (uint, lambda memory: (memory or Allocation).kind),
    cl.MEM_ALLOC_FLAGS_INTEL: (word, lambda memory: (memory or Allocation).flags),
    cl.MEM_ALLOC_BASE_PTR_INTEL: (word, lambda memory: memory.address if memory else 0),
    cl.MEM_ALLOC_SIZE_INTEL: (word, lambda memory: memory.size if memory else 0),
    cl.MEM_ALLOC_DEVICE_INTEL: (
        word,
        lambda memory: memory.device.handle if memory and memory.device else 0,
    ),
}


def clGetMemAllocInfoINTEL(
    handle: int, address: int, name: int, room: int, value_out: int, size_out: int
) -> None:
    memory = _find(CONTEXTS[handle], address)
    info.answer(ALLOCATION_INFO, name, room, value_out, size_out, memory)


def clSetKernelArgMemPointerINTEL(handle: int, index: int, address: int) -> None:
    set_pointer(KERNELS[handle], index, address)


def _locate(queue: Queue, address: int, size: int) -> tuple[Allocation | None, int]:
    """As the runtime names a place: device memory and an offset, or None and a host address."""
    check_range(queue.context, address, size)
    memory = None if queue.context.core.unified else _find(queue.context, address)
    if not memory or not (memory.home or isinstance(memory.storage, SharedStorage)):
        return None, address
    if memory.home not in (None, queue.device.core.whole):
        raise CLError(cl.INVALID_VALUE, f"{address:#x} is in the memory of another device")
    return memory, address - memory.address


def clEnqueueMemcpyINTEL(
    handle: int,
    blocking: int,
    target: int,
    source: int,
    size: int,
    count: int,
    events: int,
    event_out: int,
) -> None:
    queue = QUEUES[handle]
    to, start = _locate(queue, target, size), _locate(queue, source, size)
    if abs(target - source) < size and to[0] is start[0]:
        raise CLError(cl.MEM_COPY_OVERLAP, "the source and the destination overlap")
    waits = read_waits(queue, count, events)
    if to[0] or start[0] or queue.device.info.uses_host_memory:
        event = queue.core.copy(*to, *start, size, waits)
    else:
        event = queue.core.call(partial(host_memory.copy, target, source, size), (), waits)
    conclude(queue, event, cl.COMMAND_MEMCPY_INTEL, event_out, blocking)


def clEnqueueMemFillINTEL(
    handle: int,
    address: int,
    pattern_address: int,
    pattern_size: int,
    size: int,
    count: int,
    events: int,
    event_out: int,
) -> None:
    queue = QUEUES[handle]
    memory, offset = _locate(queue, address, size)
    if not memory and not queue.device.info.uses_host_memory:
        raise CLError(cl.INVALID_VALUE, f"{address:#x} is not in the device's memory")
    # DPC++ fills structures, whose addresses need not be multiples of their size.
    pattern = read_pattern(pattern_address, pattern_size, 0, size)
    event = queue.core.fill(memory, offset, pattern, size, read_waits(queue, count, events))
    conclude(queue, event, cl.COMMAND_MEMFILL_INTEL, event_out)


def _take_turn(
    command: int, handle: int, address: int, size: int, count: int, events: int, event_out: int
) -> None:
    """An allocation has one copy, so nothing moves."""
    queue = QUEUES[handle]
    check_range(queue.context, address, size)
    event = queue.core.migrate((), False, read_waits(queue, count, events))
    conclude(queue, event, command, event_out)


def clEnqueueMigrateMemINTEL(handle: int, address: int, size: int, flags: int, *rest: int) -> None:
    QUEUES[handle]
    check_migration(flags)
    _take_turn(cl.COMMAND_MIGRATEMEM_INTEL, handle, address, size, *rest)


def clEnqueueMemAdviseINTEL(handle: int, address: int, size: int, advice: int, *rest: int) -> None:
    _take_turn(cl.COMMAND_MEMADVISE_INTEL, handle, address, size, *rest)
