"""The constants of Vulkan that the driver uses, without their `VK_`."""

SUCCESS = 0
INCOMPLETE = 5
ERROR_FEATURE_NOT_PRESENT = -8
ERROR_UNKNOWN = -13
