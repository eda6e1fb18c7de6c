"""The one exception by which an entry point refuses a call."""

from lanewise.api.vulkan import constants as vk


class VulkanError(Exception):
    """A VkResult, and a sentence for the debug log."""

    def __init__(self, code: int, reason: str) -> None:
        super().__init__(reason)
        self.code = code


def invalid(reason: str) -> VulkanError:
    """For a call that breaks the rules of Vulkan, which gives such calls no code of their own."""
    return VulkanError(vk.ERROR_UNKNOWN, reason)


def unsupported(what: str) -> VulkanError:
    return VulkanError(vk.ERROR_FEATURE_NOT_PRESENT, f"lanewise does not support {what}")
