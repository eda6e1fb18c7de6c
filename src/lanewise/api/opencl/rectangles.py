"""Reading, writing and copying boxes of bytes in buffers."""

from functools import partial

from lanewise.api.opencl import constants as cl
from lanewise.api.opencl import pointers
from lanewise.api.opencl.buffers import check_pointer, find_buffer
from lanewise.api.opencl.errors import CLError
from lanewise.api.opencl.events import conclude, read_waits
from lanewise.api.opencl.queues import QUEUES
from lanewise.compiler.facts import Size
from lanewise.runtime import Layout


def read_origin(address: int) -> Size:
    if not address:
        raise CLError(cl.INVALID_VALUE, "an origin or the region is NULL")
    x, y, z = pointers.read_words(address, 3)
    return x, y, z


def read_region(address: int) -> Size:
    if 0 in (region := read_origin(address)):
        raise CLError(cl.INVALID_VALUE, f"the region {region} is empty")
    return region


def make_layout(start: int, extent: Size, row_pitch: int, slice_pitch: int, code: int) -> Layout:
    """A pitch of zero means packed. One that is too short raises `code`."""
    width, height, _ = extent
    row_pitch = row_pitch or width
    slice_pitch = slice_pitch or height * row_pitch
    if row_pitch < width:
        raise CLError(code, f"the row pitch {row_pitch} is less than a row's {width} bytes")
    if slice_pitch < height * row_pitch:
        raise CLError(code, f"the slice pitch {slice_pitch} is less than {height} row pitches")
    return Layout(start, row_pitch, slice_pitch)


def span(layout: Layout, extent: Size) -> int:
    """Bytes from the first of a box to the last."""
    width, height, depth = extent
    return (depth - 1) * layout.slice_pitch + (height - 1) * layout.row_pitch + width


def check_addressable(layout: Layout, extent: Size) -> None:
    if layout.start + span(layout, extent) >= 2**63:
        raise CLError(cl.INVALID_VALUE, "the region reaches beyond the host's address space")


def _read_layout(origin: int, extent: Size, row_pitch: int, slice_pitch: int) -> Layout:
    x, y, z = read_origin(origin)
    _, row_pitch, slice_pitch = make_layout(0, extent, row_pitch, slice_pitch, cl.INVALID_VALUE)
    if slice_pitch % row_pitch:
        raise CLError(cl.INVALID_VALUE, "the slice pitch is not a multiple of the row pitch")
    return Layout(x + y * row_pitch + z * slice_pitch, row_pitch, slice_pitch)


def boxes_overlap(first: Layout, second: Layout, extent: Size) -> bool:
    """Exact for equal pitches. Otherwise, whether the ranges that they span overlap."""
    width, height, depth = extent
    distance = second.start - first.start
    if first[1:] != second[1:]:
        return -span(second, extent) < distance < span(first, extent)
    # They overlap if the distance is a step from one byte of a box to another.
    _, row_pitch, slice_pitch = first
    for slices in distance // slice_pitch, distance // slice_pitch + 1:
        rest = distance - slices * slice_pitch
        for rows in rest // row_pitch, rest // row_pitch + 1:
            if abs(slices) < depth and abs(rows) < height and abs(rest - rows * row_pitch) < width:
                return True
    return False


def _transfer(
    command: int,
    queue_handle: int,
    handle: int,
    blocking: int,
    buffer_origin: int,
    host_origin: int,
    region: int,
    buffer_row_pitch: int,
    buffer_slice_pitch: int,
    host_row_pitch: int,
    host_slice_pitch: int,
    pointer: int,
    count: int,
    events: int,
    event_out: int,
) -> None:
    queue = QUEUES[queue_handle]
    buffer, extent = find_buffer(queue, handle), read_region(region)
    inside = _read_layout(buffer_origin, extent, buffer_row_pitch, buffer_slice_pitch)
    outside = _read_layout(host_origin, extent, host_row_pitch, host_slice_pitch).moved(pointer)
    buffer.check_range(inside.start, span(inside, extent))
    check_pointer(pointer)
    check_addressable(outside, extent)
    waits = read_waits(queue, count, events)
    reads = command == cl.COMMAND_READ_BUFFER_RECT
    buffer.check_host_access(reads, not reads)
    if reads:
        event = queue.core.copy_box(None, outside, buffer.memory, inside, extent, waits)
    else:
        event = queue.core.copy_box(buffer.memory, inside, None, outside, extent, waits)
    conclude(queue, event, command, event_out, blocking)


clEnqueueReadBufferRect = partial(_transfer, cl.COMMAND_READ_BUFFER_RECT)
clEnqueueWriteBufferRect = partial(_transfer, cl.COMMAND_WRITE_BUFFER_RECT)


def clEnqueueCopyBufferRect(
    queue_handle: int,
    source_handle: int,
    target_handle: int,
    source_origin: int,
    target_origin: int,
    region: int,
    source_row_pitch: int,
    source_slice_pitch: int,
    target_row_pitch: int,
    target_slice_pitch: int,
    count: int,
    events: int,
    event_out: int,
) -> None:
    queue = QUEUES[queue_handle]
    source, target = find_buffer(queue, source_handle), find_buffer(queue, target_handle)
    extent = read_region(region)
    start = _read_layout(source_origin, extent, source_row_pitch, source_slice_pitch)
    to = _read_layout(target_origin, extent, target_row_pitch, target_slice_pitch)
    source.check_range(start.start, span(start, extent))
    target.check_range(to.start, span(to, extent))
    if source is target and start[1:] != to[1:]:
        raise CLError(cl.INVALID_VALUE, "a copy within one buffer needs equal pitches")
    waits = read_waits(queue, count, events)
    if source.shares_storage(target) and boxes_overlap(
        start.moved(source.offset), to.moved(target.offset), extent
    ):
        raise CLError(cl.MEM_COPY_OVERLAP, "the source and the destination overlap")
    event = queue.core.copy_box(target.memory, to, source.memory, start, extent, waits)
    conclude(queue, event, cl.COMMAND_COPY_BUFFER_RECT, event_out)
