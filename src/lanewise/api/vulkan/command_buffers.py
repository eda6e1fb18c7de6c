"""Command pools and buffers. Recording makes the steps that `queues` runs."""

from collections.abc import Sequence

from lanewise.api.vulkan import mirrors, structures
from lanewise.api.vulkan.capabilities import MOST_SETS
from lanewise.api.vulkan.descriptors import Descriptor, SetLayout
from lanewise.api.vulkan.devices import DEVICES
from lanewise.api.vulkan.errors import VulkanError, invalid
from lanewise.api.vulkan.objects import Dispatchable, Live, Object, destroyer
from lanewise.api.vulkan.pipelines import Pipeline
from lanewise.api.vulkan.queues import Queue, Step
from lanewise.api.vulkan.structures import array, at, word
from lanewise.compiler.frontends.spirv.vulkan.slots import MOST_PUSH_BYTES

COMMAND_POOLS: "Live[CommandPool]" = Live("command pool")
COMMAND_BUFFERS: "Live[CommandBuffer]" = Live("command buffer")


class CommandBuffer(Dispatchable):
    live = COMMAND_BUFFERS

    def __init__(self, queue: Queue) -> None:
        self.queue = queue
        self.reset()

    def reset(self) -> None:
        self.steps: list[Step] = []
        self.has_ended = False
        self.error: VulkanError | None = None
        """Of the first command that was refused. Commands have no result, so the end returns it."""
        self.pipeline: Pipeline | None = None
        self.sets: list[Sequence[Descriptor]] = [()] * MOST_SETS
        self.pushed_sets: dict[int, tuple[SetLayout, list[Descriptor]]] = {}
        self.push = bytes(MOST_PUSH_BYTES)

    def add(self, step: Step, uses: mirrors.Uses, writes_all: bool = False) -> None:
        """Record a step. If `writes_all`, it writes every byte of the ranges that it may write."""
        for range, _ in uses:
            if range.memory.is_mirrored:
                self.steps += mirrors.around(self.queue, step, uses, writes_all)
                return
        self.steps.append(step)

    def recorded(self) -> list[Step]:
        if not self.has_ended:
            raise invalid("a command buffer has not been recorded to its end")
        return self.steps


class CommandPool(Object):
    live = COMMAND_POOLS

    def __init__(self) -> None:
        self.buffers: set[CommandBuffer] = set()

    def destroy(self) -> None:
        for buffer in self.buffers:
            buffer.destroy()
        super().destroy()


def vkCreateCommandPool(device: int, info_at: int, allocator: int, handle_out: int) -> None:
    CommandPool().publish(handle_out)


def vkResetCommandPool(device: int, handle: int) -> None:
    for buffer in COMMAND_POOLS[handle].buffers:
        if buffer.steps or buffer.has_ended:
            buffer.reset()


def vkAllocateCommandBuffers(handle: int, info_at: int, handles_out: int) -> None:
    info = at(structures.CommandBufferAllocateInfo, info_at)
    queue, pool = DEVICES[handle].queue, COMMAND_POOLS[info.commandPool]
    for index in range(info.commandBufferCount):
        pool.buffers.add(CommandBuffer(queue).publish(handles_out + 8 * index))


def vkFreeCommandBuffers(device: int, pool: int, count: int, handles: int) -> None:
    for handle in filter(None, array(word, count, handles)):
        COMMAND_POOLS[pool].buffers.discard(COMMAND_BUFFERS[handle])
        COMMAND_BUFFERS[handle].destroy()


def vkResetCommandBuffer(handle: int) -> None:
    COMMAND_BUFFERS[handle].reset()


def vkEndCommandBuffer(handle: int) -> None:
    buffer = COMMAND_BUFFERS[handle]
    if buffer.error:
        raise buffer.error
    buffer.has_ended = True


def vkCmdExecuteCommands(handle: int, count: int, handles: int) -> None:
    for secondary in array(word, count, handles):
        COMMAND_BUFFERS[handle].steps += COMMAND_BUFFERS[secondary].recorded()


vkBeginCommandBuffer = vkResetCommandBuffer
vkDestroyCommandPool = destroyer(COMMAND_POOLS)
