"""What buffers and images have in common: lifetime, queries, maps and migration."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from lanewise import runtime
from lanewise.api.opencl import constants as cl
from lanewise.api.opencl import flags as rules
from lanewise.api.opencl import info, pointers
from lanewise.api.opencl.contexts import Context, check_callback
from lanewise.api.opencl.errors import CLError
from lanewise.api.opencl.events import conclude, read_waits
from lanewise.api.opencl.info import uint, word, words
from lanewise.api.opencl.objects import Live, Object
from lanewise.api.opencl.pointers import MEMORY, UINT
from lanewise.api.opencl.queues import QUEUES, Queue
from lanewise.shim import host

if TYPE_CHECKING:
    from lanewise.api.opencl.buffers import Buffer
    from lanewise.api.opencl.images import Image

BUFFERS: "Live[Buffer]" = Live(cl.INVALID_MEM_OBJECT, "buffer")
IMAGES: "Live[Image]" = Live(cl.INVALID_MEM_OBJECT, "image")


class Mapping(NamedTuple):
    offset: int
    size: int  # From the first byte to the last.
    origin: Sequence[int]
    region: Sequence[int]
    writes: bool


class MemoryObject(Object):
    type: int
    offset = 0  # Of a sub-buffer, in its parent.

    def __init__(
        self,
        context: Context,
        memory: runtime.Memory,
        flags: int,
        host_pointer: int,
        parent: "MemoryObject | None",
        properties: Sequence[int],
    ) -> None:
        self.context = context
        self.memory = memory
        self.size = memory.size
        self.flags = flags
        self.host_pointer = host_pointer if flags & cl.MEM_USE_HOST_PTR else 0
        self.parent = parent
        self.properties = properties
        self.mappings: list[Mapping] = []
        super().__init__(parent or context)

    def destroy(self) -> None:
        self.memory.release()

    def check_host_access(self, reads: int, writes: int) -> None:
        if reads and self.flags & rules.HOST_CANNOT_READ:
            raise CLError(cl.INVALID_OPERATION, f"the host may not read this {self.live.noun}")
        if writes and self.flags & rules.HOST_CANNOT_WRITE:
            raise CLError(cl.INVALID_OPERATION, f"the host may not write this {self.live.noun}")

    def map(
        self,
        queue: Queue,
        mapping: Mapping,
        flags: int,
        waits: Sequence[runtime.Event],
        event_out: int,
        blocking: int,
    ) -> int:
        rules.check_map(flags)
        self.check_host_access(flags & cl.MAP_READ, flags & rules.MAP_WRITES)
        if mapping.writes and any(
            other.writes and regions_overlap(*other[2:4], *mapping[2:4]) for other in self.mappings
        ):
            raise CLError(cl.INVALID_OPERATION, "part of the region is mapped for writing already")
        address = self.memory.host_address() + mapping.offset
        is_buffer = self.type == cl.MEM_OBJECT_BUFFER
        command = cl.COMMAND_MAP_BUFFER if is_buffer else cl.COMMAND_MAP_IMAGE
        conclude(queue, queue.core.map(self.memory, waits), command, event_out, blocking)
        self.mappings.append(mapping)
        return address


def regions_overlap(
    origin: Sequence[int], region: Sequence[int], other: Sequence[int], other_region: Sequence[int]
) -> bool:
    sides = zip(origin, region, other, other_region, strict=True)
    return all(a < b + b_length and b < a + a_length for a, a_length, b, b_length in sides)


def find_memory(handle: int) -> MemoryObject:
    if found := BUFFERS.get(handle) or IMAGES.get(handle):
        return found
    raise CLError(cl.INVALID_MEM_OBJECT, f"{handle:#x} is not a valid memory object")


def read_memory_properties(address: int) -> list[int]:
    """OpenCL 3.0 defines none, so only an empty list is valid."""
    return pointers.property_words(pointers.read_properties(address, (), cl.INVALID_PROPERTY))


def clRetainMemObject(handle: int) -> None:
    find_memory(handle).retain()


def clReleaseMemObject(handle: int) -> None:
    find_memory(handle).release()


def clSetMemObjectDestructorCallback(handle: int, callback: int, user_data: int) -> None:
    target = find_memory(handle)
    check_callback(callback)
    context = target.context

    def call() -> None:
        host.call(callback, handle, user_data)
        context.let_go()

    context.hold()  # Its own destructor callbacks must come later.
    target.memory.on_release(call)


def _uses_svm(target: MemoryObject) -> bool:
    return target.context.core.find_shared(target.host_pointer) is not None


MEMORY_INFO: info.Table = {
    cl.MEM_TYPE: (uint, lambda target: target.type),
    cl.MEM_FLAGS: (word, lambda target: target.flags),
    cl.MEM_SIZE: (word, lambda target: target.size),
    cl.MEM_HOST_PTR: (word, lambda target: target.host_pointer),
    cl.MEM_MAP_COUNT: (uint, lambda target: len(target.mappings)),
    cl.MEM_REFERENCE_COUNT: (uint, lambda target: target.references),
    cl.MEM_CONTEXT: (word, lambda target: target.context.handle),
    cl.MEM_ASSOCIATED_MEMOBJECT: (
        word,
        lambda target: target.parent.handle if target.parent else 0,
    ),
    cl.MEM_OFFSET: (word, lambda target: target.offset),
    cl.MEM_USES_SVM_POINTER: (uint, _uses_svm),
    cl.MEM_PROPERTIES: (words, lambda target: target.properties),
}


def clGetMemObjectInfo(handle: int, name: int, room: int, value_out: int, size_out: int) -> None:
    buffer = BUFFERS.get(handle)
    if name == cl.MEM_TYPE and buffer and value_out and room >= 4 and not size_out:
        UINT.pack_into(MEMORY, value_out, buffer.type)  # PyOpenCL asks before every copy.
    else:
        info.answer(MEMORY_INFO, name, room, value_out, size_out, buffer or find_memory(handle))


def clEnqueueUnmapMemObject(
    queue_handle: int, handle: int, address: int, count: int, events: int, event_out: int
) -> None:
    queue, target = QUEUES[queue_handle], find_memory(handle)
    queue.context.check_owns(target)
    waits = read_waits(queue, count, events)
    offset = address - target.memory.host_address()
    mapping = next((each for each in target.mappings[::-1] if each.offset == offset), None)
    if mapping is None:
        raise CLError(cl.INVALID_VALUE, f"the {target.live.noun} is not mapped at {address:#x}")
    target.mappings.remove(mapping)
    event = queue.core.unmap(target.memory, offset, mapping.size, mapping.writes, waits)
    conclude(queue, event, cl.COMMAND_UNMAP_MEM_OBJECT, event_out)


def clEnqueueMigrateMemObjects(
    handle: int, length: int, objects: int, flags: int, count: int, events: int, event_out: int
) -> None:
    queue = QUEUES[handle]
    if not length or not objects:
        raise CLError(cl.INVALID_VALUE, "the list of memory objects is NULL, or its length is zero")
    targets = [find_memory(each) for each in pointers.read_words(objects, length)]
    for target in targets:
        queue.context.check_owns(target)
    rules.check_migration(flags)
    memories, to_host = [each.memory for each in targets], bool(flags & cl.MIGRATE_MEM_OBJECT_HOST)
    event = queue.core.migrate(memories, to_host, read_waits(queue, count, events))
    conclude(queue, event, cl.COMMAND_MIGRATE_MEM_OBJECTS, event_out)
