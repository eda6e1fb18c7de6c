"""The construction kit: all that a new device imports. docs/devices.md is its manual.

Derive from `Accelerator`, describe the processor in a `Target`, and define five operations. The kit
compiles and links kernels, lays out their arguments and memory, and shares out their work-groups.
"""

from lanewise.devices.interface import (
    ALIGNMENT,
    Backend,
    Device,
    DeviceError,
    DeviceInfo,
    OutOfMemoryError,
    UnavailableError,
)
from lanewise.devices.kit.accelerator import Accelerator, Call, Target, describe
from lanewise.devices.kit.heap import Heap

__all__ = [
    "ALIGNMENT",
    "Accelerator",
    "Backend",
    "Call",
    "Device",
    "DeviceError",
    "DeviceInfo",
    "Heap",
    "OutOfMemoryError",
    "Target",
    "UnavailableError",
    "describe",
]
