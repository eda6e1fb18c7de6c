"""Timestamps."""

import ctypes
from collections import defaultdict
from functools import partial

from lanewise import runtime
from lanewise.api.vulkan import constants as vk
from lanewise.api.vulkan import structures
from lanewise.api.vulkan.command_buffers import COMMAND_BUFFERS
from lanewise.api.vulkan.devices import DEVICES
from lanewise.api.vulkan.errors import invalid, unsupported
from lanewise.api.vulkan.memory import BUFFERS, Range
from lanewise.api.vulkan.objects import Live, Object, destroyer
from lanewise.api.vulkan.queues import FOREVER, Queue, Signal
from lanewise.api.vulkan.structures import at, uint, word

QUERY_POOLS: "Live[QueryPool]" = Live("query pool")


class QueryPool(Object):
    """A query is a signal that it is available. Its result is when that came about."""

    live = QUERY_POOLS

    def __init__(self, queue: Queue, count: int) -> None:
        self._count = count
        self._queries: dict[int, Signal] = defaultdict(partial(Signal, queue))

    def queries(self, first: int, count: int) -> list[Signal]:
        if first + count > self._count:
            raise invalid(f"the pool lacks {count} queries from {first}: it has {self._count}")
        return [self._queries[index] for index in range(first, first + count)]


def _result_bytes(flags: int) -> int:
    numbers = 2 if flags & vk.QUERY_RESULT_WITH_AVAILABILITY_BIT else 1
    return numbers * (8 if flags & vk.QUERY_RESULT_64_BIT else 4)


def _result(query: Signal, flags: int) -> tuple[int, bytes]:
    """What is to be written for a query, and at which offset: an unavailable time is left out."""
    kind = word if flags & vk.QUERY_RESULT_64_BIT else uint
    time = bytes(kind(query.cause.ended_ns)) if query.read() and query.cause else b""
    availability = bytes(kind(bool(time))) if flags & vk.QUERY_RESULT_WITH_AVAILABILITY_BIT else b""
    return ctypes.sizeof(kind) - len(time), time + availability


def vkCreateQueryPool(handle: int, info_at: int, allocator: int, handle_out: int) -> None:
    info = at(structures.QueryPoolCreateInfo, info_at)
    if info.queryType != vk.QUERY_TYPE_TIMESTAMP:
        raise unsupported("queries other than timestamps")
    QueryPool(DEVICES[handle].queue, info.queryCount).publish(handle_out)


def vkResetQueryPool(device: int, handle: int, first: int, count: int) -> None:
    for query in QUERY_POOLS[handle].queries(first, count):
        query.set(0)


def vkGetQueryPoolResults(
    handle: int, pool: int, first: int, count: int, room: int, address: int, stride: int, flags: int
) -> int:
    queue, queries = DEVICES[handle].queue, QUERY_POOLS[pool].queries(first, count)
    if count and (count - 1) * stride + _result_bytes(flags) > room:
        raise invalid(f"the results of {count} queries do not fit in {room} bytes")
    for query in queries if flags & vk.QUERY_RESULT_WAIT_BIT else ():
        queue.wait([(query, 1)], FOREVER)
    status = vk.SUCCESS
    for index, query in enumerate(queries):
        skipped, data = _result(query, flags)
        ctypes.memmove(address + index * stride + skipped, data, len(data))
        status = vk.NOT_READY if skipped else status
    queue.check()
    return status


def vkCmdResetQueryPool(handle: int, pool: int, first: int, count: int) -> None:
    queries = QUERY_POOLS[pool].queries(first, count)
    # Sooner than the device would, so that a wait cannot find the result of an earlier use.
    COMMAND_BUFFERS[handle].steps += [query.forget for query in queries]


def vkCmdWriteTimestamp(handle: int, stage: int, pool: int, index: int) -> None:
    commands, (query,) = COMMAND_BUFFERS[handle], QUERY_POOLS[pool].queries(index, 1)
    queue = commands.queue

    def stamp() -> runtime.Event:
        event = queue.clock.marker([queue.last])
        query.promise(1, event)
        return queue.core.marker([event])

    commands.steps.append(stamp)


def vkCmdCopyQueryPoolResults(
    handle: int,
    pool: int,
    first: int,
    count: int,
    buffer: int,
    offset: int,
    stride: int,
    flags: int,
) -> None:
    commands, size = COMMAND_BUFFERS[handle], _result_bytes(flags)
    queue = commands.queue

    def copy(query: Signal, target: Range, staging: "ctypes.Array[ctypes.c_char]") -> runtime.Event:
        skipped, data = _result(query, flags)
        staging.raw, start = data, ctypes.addressof(staging)
        to = target.memory.core, target.offset + skipped
        return queue.core.copy(*to, None, start, len(data)) if data else queue.last

    commands.steps.append(queue.catch_up)
    for index, query in enumerate(QUERY_POOLS[pool].queries(first, count)):
        target = BUFFERS[buffer].range(offset + index * stride, size)
        step = partial(copy, query, target, ctypes.create_string_buffer(size))
        commands.add(step, [(target, True)])


vkDestroyQueryPool = destroyer(QUERY_POOLS)
