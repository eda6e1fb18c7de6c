"""Device memory, and the buffers that lie in it."""

from typing import Any, NamedTuple
from weakref import WeakSet

from lanewise import runtime
from lanewise.api.vulkan import capabilities, structures
from lanewise.api.vulkan import constants as vk
from lanewise.api.vulkan.devices import DEVICES, Device
from lanewise.api.vulkan.errors import VulkanError, invalid, unsupported
from lanewise.api.vulkan.objects import Live, Object, destroyer
from lanewise.api.vulkan.structures import array, at, fill, fill_chain, word
from lanewise.rounding import round_up
from lanewise.runtime.storage import place_of

MEMORIES: "Live[DeviceMemory]" = Live("device memory")
BUFFERS: "Live[Buffer]" = Live("buffer")


class DeviceMemory(Object):
    live = MEMORIES

    def __init__(self, device: Device, size: int, mappable: bool, addressable: bool) -> None:
        context, place = device.context, place_of(device.physical.core)
        self.addressable = addressable
        self.is_mirrored = mappable and not capabilities.sees_host(device.physical.info)
        """The host maps a copy, and each command moves the ranges that it uses there and back."""
        if mappable and context.sharer:
            self.core = runtime.Memory.shared(context, size)
        elif addressable:
            self.core = runtime.Memory.pinned(context, size, runtime.ALIGNMENT, place)
        else:
            self.core = runtime.Memory.allocate(context, size)
            self.core.storage.address(place)  # Now is the time to find that there is no room.
        self.host_address = self.core.host_address() if mappable else 0
        self._parts: WeakSet[runtime.Memory] = WeakSet()

    def part(self, offset: int, size: int, by_address_too: bool = False) -> runtime.Memory:
        """For a shader, which may or may not be one that follows device addresses."""
        if self.core.released:
            raise invalid("the memory of a buffer or an image has been freed")
        part = self.core.part(offset, size)
        part.is_private = not (by_address_too and self.addressable)
        self._parts.add(part)
        return part

    def destroy(self) -> None:
        super().destroy()
        for memory in (*self._parts, self.core):
            memory.release()


class Range(NamedTuple):
    memory: DeviceMemory
    offset: int
    size: int

    def within(self, offset: int, size: int) -> "Range":
        if size == vk.WHOLE_SIZE:
            size = max(self.size - offset, 0)
        if offset + size > self.size:
            raise invalid(f"{size} bytes at offset {offset} do not fit in {self.size}")
        return Range(self.memory, self.offset + offset, size)


class Resource(Object):
    """A buffer or an image."""

    _bound: Range | None = None

    def __init__(self, device: Device, size: int) -> None:
        if size > (limit := device.physical.info.max_allocation_bytes):
            reason = f"the {self.live.noun} needs {size} bytes; an allocation has at most {limit}"
            raise VulkanError(vk.ERROR_OUT_OF_DEVICE_MEMORY, reason)
        self.size = size
        self.requirements = {
            "size": round_up(size, 4),
            "alignment": runtime.ALIGNMENT,
            "memoryTypeBits": 2 ** len(device.physical.memory_types) - 1,
        }

    def bind(self, memory_handle: int, offset: int) -> None:
        memory = MEMORIES[memory_handle]
        if offset % capabilities.OFFSET_ALIGNMENT:
            raise invalid(f"the offset {offset} lacks the alignment of the {self.live.noun}")
        self._bound = Range(memory, 0, memory.core.size).within(offset, self.size)

    def range(self, offset: int = 0, size: int = vk.WHOLE_SIZE) -> Range:
        if not self._bound or self._bound.memory.core.released:
            raise invalid(f"the {self.live.noun} has no memory")
        return self._bound.within(offset, size)


class Buffer(Resource):
    live = BUFFERS


def vkAllocateMemory(handle: int, info_at: int, allocator: int, handle_out: int) -> None:
    device, info = DEVICES[handle], at(structures.MemoryAllocateInfo, info_at)
    size, limit = info.allocationSize, device.physical.info.max_allocation_bytes
    if not size or info.memoryTypeIndex >= len(device.physical.memory_types):
        raise invalid(f"there is no memory of {size} bytes and type {info.memoryTypeIndex}")
    if size > limit:
        reason = f"an allocation has at most {limit} bytes, not {size}"
        raise VulkanError(vk.ERROR_OUT_OF_DEVICE_MEMORY, reason)
    properties = device.physical.memory_types[info.memoryTypeIndex]
    mappable = bool(properties & vk.MEMORY_PROPERTY_HOST_VISIBLE_BIT)
    flags: Any = structures.find(info, structures.MemoryAllocateFlagsInfo)
    addressable = bool(flags and flags.flags & vk.MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT)
    if addressable and not device.physical.features["bufferDeviceAddress"]:
        raise unsupported("buffer device addresses on this device")
    DeviceMemory(device, size, mappable, addressable).publish(handle_out)


def vkMapMemory(device: int, handle: int, offset: int, size: int, flags: int, out: int) -> None:
    memory = MEMORIES[handle]
    if not memory.host_address:
        raise VulkanError(vk.ERROR_MEMORY_MAP_FAILED, "the memory's type is not host visible")
    if offset + (1 if size == vk.WHOLE_SIZE else size) > memory.core.size:
        raise VulkanError(vk.ERROR_MEMORY_MAP_FAILED, f"the memory has {memory.core.size} bytes")
    at(word, out).value = memory.host_address + offset


def vkGetDeviceMemoryCommitment(device: int, handle: int, size_out: int) -> None:
    at(word, size_out).value = MEMORIES[handle].core.size


def vkCreateBuffer(handle: int, info_at: int, allocator: int, handle_out: int) -> None:
    info = at(structures.BufferCreateInfo, info_at)
    if info.flags:
        raise unsupported("sparse, protected or replayed buffers")
    Buffer(DEVICES[handle], info.size).publish(handle_out)


def vkGetBufferMemoryRequirements(device: int, handle: int, out: int) -> None:
    fill(at(structures.MemoryRequirements, out), BUFFERS[handle].requirements)


def vkGetBufferMemoryRequirements2(device: int, info_at: int, out: int) -> None:
    buffer = BUFFERS[at(structures.BufferMemoryRequirementsInfo2, info_at).buffer]
    fill_chain(at(structures.MemoryRequirements2, out), buffer.requirements)


def vkBindBufferMemory(device: int, handle: int, memory: int, offset: int) -> None:
    BUFFERS[handle].bind(memory, offset)


def vkBindBufferMemory2(device: int, count: int, infos: int) -> None:
    for info in array(structures.BindBufferMemoryInfo, count, infos):
        BUFFERS[info.buffer].bind(info.memory, info.memoryOffset)


def vkGetBufferDeviceAddress(device: int, info_at: int) -> int:
    memory, offset, _ = BUFFERS[at(structures.BufferDeviceAddressInfo, info_at).buffer].range()
    if not memory.addressable:
        raise invalid("the buffer's memory lacks VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT")
    return memory.core.address + offset


vkFreeMemory = destroyer(MEMORIES)
vkDestroyBuffer = destroyer(BUFFERS)
