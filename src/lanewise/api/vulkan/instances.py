"""Instances, and the physical devices that they list."""

import ctypes
import os
from collections.abc import Mapping

from lanewise import runtime
from lanewise.api.vulkan import capabilities, structures
from lanewise.api.vulkan import constants as vk
from lanewise.api.vulkan.errors import VulkanError
from lanewise.api.vulkan.objects import Dispatchable, Live
from lanewise.api.vulkan.structures import array, at, fill, fill_chain, list_out, uint, word

INSTANCES: "Live[Instance]" = Live("instance")
PHYSICAL_DEVICES: "Live[PhysicalDevice]" = Live("physical device")

WANT_CONFORMANCE = {b"wgpu-hal"}
"""Engines that hide a driver whose conformance version is 0. Vulkan 1.1 has no such version.

wgpu has a flag against that, but wgpu-py neither sets it nor reads it from the environment.
"""

_LOCAL = vk.MEMORY_PROPERTY_DEVICE_LOCAL_BIT
_MAPPABLE = (
    vk.MEMORY_PROPERTY_HOST_VISIBLE_BIT
    | vk.MEMORY_PROPERTY_HOST_COHERENT_BIT
    | vk.MEMORY_PROPERTY_HOST_CACHED_BIT
)
_QUEUE_FAMILY = {
    # wgpu ignores a device whose first family cannot draw.
    "queueFlags": vk.QUEUE_GRAPHICS_BIT | vk.QUEUE_COMPUTE_BIT | vk.QUEUE_TRANSFER_BIT,
    "queueCount": 1,
    "timestampValidBits": 64,
    **dict.fromkeys(("width", "height", "depth"), 1),
}


class PhysicalDevice(Dispatchable):
    live = PHYSICAL_DEVICES

    def __init__(self, core: runtime.Device, number: int, engine: bytes) -> None:
        self.core = core
        self.info = info = core.info
        self.extensions = capabilities.extensions(info)
        self.features = capabilities.features(info)
        self.properties = capabilities.properties(info, number)
        if engine in WANT_CONFORMANCE:
            self.properties["apiVersion"] = capabilities.VERSION_1_1
            del self.extensions["VK_KHR_driver_properties"]
        self.memory_types = [_LOCAL | _MAPPABLE] if info.uses_host_memory else [_LOCAL, _MAPPABLE]
        """The flags of each. Each has a heap of its own."""


class Instance(Dispatchable):
    live = INSTANCES

    def __init__(self, engine: bytes) -> None:
        self._engine = engine
        self.devices: list[PhysicalDevice] = []

    def device_handles(self) -> list[int]:
        if not self.devices:
            cores = enumerate(runtime.survey().devices)
            self.devices = [PhysicalDevice(core, n, self._engine).publish() for n, core in cores]
        return [device.handle for device in self.devices]


def check_extensions(offered: Mapping[str, int], count: int, names: int) -> None:
    for address in array(word, count, names):
        if (name := ctypes.string_at(address).decode(errors="replace")) not in offered:
            raise VulkanError(vk.ERROR_EXTENSION_NOT_PRESENT, f"lanewise does not offer {name}")


def _list_extensions(offered: Mapping[str, int], layer: int, count: int, address: int) -> int:
    if layer:
        raise VulkanError(vk.ERROR_LAYER_NOT_PRESENT, "the driver has no layers")
    rows = [{"extensionName": name.encode(), "specVersion": n} for name, n in offered.items()]
    return list_out(structures.ExtensionProperties, rows, count, address)


def vkEnumerateInstanceVersion(version_out: int) -> None:
    at(uint, version_out).value = capabilities.VERSION_1_2


def vkEnumerateInstanceExtensionProperties(layer: int, count: int, address: int) -> int:
    return _list_extensions(capabilities.INSTANCE_EXTENSIONS, layer, count, address)


def vkEnumerateDeviceExtensionProperties(handle: int, layer: int, count: int, address: int) -> int:
    return _list_extensions(PHYSICAL_DEVICES[handle].extensions, layer, count, address)


def vkCreateInstance(info_at: int, allocator: int, handle_out: int) -> None:
    info = at(structures.InstanceCreateInfo, info_at)
    offered = capabilities.INSTANCE_EXTENSIONS
    check_extensions(offered, info.enabledExtensionCount, info.ppEnabledExtensionNames)
    application = info.pApplicationInfo
    name = application and at(structures.ApplicationInfo, application).pEngineName
    Instance(ctypes.string_at(name) if name else b"").publish(handle_out)


def vkDestroyInstance(handle: int) -> None:
    if handle:
        for each in (*INSTANCES[handle].devices, INSTANCES[handle]):
            each.destroy()


def vkEnumeratePhysicalDevices(handle: int, count: int, address: int) -> int:
    return list_out(word, INSTANCES[handle].device_handles(), count, address)


def vkEnumeratePhysicalDeviceGroups(handle: int, count: int, address: int) -> int:
    handles = INSTANCES[handle].device_handles()
    groups = [{"physicalDeviceCount": 1, "physicalDevices": (each,)} for each in handles]
    return list_out(structures.PhysicalDeviceGroupProperties, groups, count, address)


def vkGetPhysicalDeviceFeatures(handle: int, address: int) -> None:
    fill(at(structures.PhysicalDeviceFeatures, address), PHYSICAL_DEVICES[handle].features)


def vkGetPhysicalDeviceFeatures2(handle: int, address: int) -> None:
    fill_chain(at(structures.PhysicalDeviceFeatures2, address), PHYSICAL_DEVICES[handle].features)


def vkGetPhysicalDeviceProperties(handle: int, address: int) -> None:
    fill(at(structures.PhysicalDeviceProperties, address), PHYSICAL_DEVICES[handle].properties)


def vkGetPhysicalDeviceProperties2(handle: int, address: int) -> None:
    properties = PHYSICAL_DEVICES[handle].properties
    fill_chain(at(structures.PhysicalDeviceProperties2, address), properties)


def vkGetPhysicalDeviceQueueFamilyProperties(handle: int, count: int, address: int) -> None:
    list_out(structures.QueueFamilyProperties, [_QUEUE_FAMILY], count, address)


def vkGetPhysicalDeviceQueueFamilyProperties2(handle: int, count: int, address: int) -> None:
    list_out(structures.QueueFamilyProperties2, [_QUEUE_FAMILY], count, address)


def vkGetPhysicalDeviceMemoryProperties(handle: int, address: int) -> None:
    device = PHYSICAL_DEVICES[handle]
    memory = at(structures.PhysicalDeviceMemoryProperties, address)
    fill(memory, dict.fromkeys(("memoryTypeCount", "memoryHeapCount"), len(device.memory_types)))
    for index, flags in enumerate(device.memory_types):
        memory.memoryTypes[index] = flags, index
        if flags & _LOCAL:
            memory.memoryHeaps[index] = device.info.memory_bytes, vk.MEMORY_HEAP_DEVICE_LOCAL_BIT
        else:  # The device needs room for what it uses of this, too.
            host_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
            memory.memoryHeaps[index] = min(host_bytes, device.info.memory_bytes), 0


def vkGetPhysicalDeviceMemoryProperties2(handle: int, address: int) -> None:
    memory = at(structures.PhysicalDeviceMemoryProperties2, address).memoryProperties
    vkGetPhysicalDeviceMemoryProperties(handle, ctypes.addressof(memory))
