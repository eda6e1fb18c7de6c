"""Logical devices."""

from lanewise import runtime
from lanewise.api.vulkan import constants as vk
from lanewise.api.vulkan import structures
from lanewise.api.vulkan.errors import VulkanError, invalid, unsupported
from lanewise.api.vulkan.instances import PHYSICAL_DEVICES, PhysicalDevice, check_extensions
from lanewise.api.vulkan.objects import Dispatchable, Live
from lanewise.api.vulkan.queues import QUEUES, Queue
from lanewise.api.vulkan.structures import array, at, word

DEVICES: "Live[Device]" = Live("device")


class Device(Dispatchable):
    live = DEVICES

    def __init__(self, physical: PhysicalDevice, features: set[str]) -> None:
        self.physical = physical
        self.features = features
        self.context = runtime.Context([physical.core])
        self.queue = Queue(self.context).publish()


def vkCreateDevice(handle: int, info_at: int, allocator: int, handle_out: int) -> None:
    physical, info = PHYSICAL_DEVICES[handle], at(structures.DeviceCreateInfo, info_at)
    check_extensions(physical.extensions, info.enabledExtensionCount, info.ppEnabledExtensionNames)
    lists = [each for each in structures.chain(info) if "Features" in type(each).__name__]
    if info.pEnabledFeatures:
        lists.append(at(structures.PhysicalDeviceFeatures, info.pEnabledFeatures))
    members = (member for each in lists for member in structures.members(each))
    features = {name for owner, name, _ in members if getattr(owner, name)}
    if lacking := sorted(name for name in features if not physical.features.get(name)):
        raise unsupported(", ".join(lacking))
    families = array(
        structures.DeviceQueueCreateInfo, info.queueCreateInfoCount, info.pQueueCreateInfos
    )
    if any(family.queueFamilyIndex or family.queueCount > 1 for family in families):
        raise VulkanError(vk.ERROR_INITIALIZATION_FAILED, "the device has one queue, in family 0")
    Device(physical, features).publish(handle_out)


def vkDestroyDevice(handle: int) -> None:
    if handle:
        DEVICES[handle].queue.destroy()
        DEVICES[handle].destroy()


def vkGetDeviceQueue(handle: int, family: int, index: int, handle_out: int) -> None:
    at(word, handle_out).value = 0 if family or index else DEVICES[handle].queue.handle
    if family or index:
        raise invalid(f"there is no queue {index} of family {family}")


def vkGetDeviceQueue2(handle: int, info_at: int, handle_out: int) -> None:
    info = at(structures.DeviceQueueInfo2, info_at)
    vkGetDeviceQueue(handle, info.queueFamilyIndex, info.queueIndex, handle_out)


def vkQueueWaitIdle(handle: int) -> None:
    QUEUES[handle].wait_idle()


def vkDeviceWaitIdle(handle: int) -> None:
    DEVICES[handle].queue.wait_idle()
