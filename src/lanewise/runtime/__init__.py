"""Contexts, memory, programs, kernels, queues and events, for any API and any device.

The caller checks what its API's rules forbid (ranges, access flags, mixed contexts). The runtime
checks what depends on a device or a kernel, and raises the errors exported here, or CompileError.
Objects need only be dropped, except that `Memory.release` frees at a known time. A Kernel is for
one thread at a time; everything else may be shared.
"""

from lanewise.devices.discovery import survey
from lanewise.devices.interface import (
    ALIGNMENT,
    Device,
    DeviceError,
    DeviceInfo,
    Layout,
    OutOfMemoryError,
    OutOfResourcesError,
)
from lanewise.runtime.context import Context
from lanewise.runtime.errors import (
    ArgumentError,
    DependencyError,
    FaultError,
    GlobalSizeError,
    GroupSizeError,
    ItemSizeError,
    LaunchError,
    OffsetError,
    translate_error,
)
from lanewise.runtime.event import COMPLETE, FAILED, QUEUED, RUNNING, SUBMITTED, Event, UserEvent
from lanewise.runtime.image import Image
from lanewise.runtime.kernel import Kernel
from lanewise.runtime.loading import prebuilt_backend
from lanewise.runtime.memory import Memory
from lanewise.runtime.program import Program
from lanewise.runtime.queue import Queue

__all__ = [
    "ALIGNMENT",
    "COMPLETE",
    "FAILED",
    "QUEUED",
    "RUNNING",
    "SUBMITTED",
    "ArgumentError",
    "Context",
    "DependencyError",
    "Device",
    "DeviceError",
    "DeviceInfo",
    "Event",
    "FaultError",
    "GlobalSizeError",
    "GroupSizeError",
    "Image",
    "ItemSizeError",
    "Kernel",
    "LaunchError",
    "Layout",
    "Memory",
    "OffsetError",
    "OutOfMemoryError",
    "OutOfResourcesError",
    "Program",
    "Queue",
    "UserEvent",
    "prebuilt_backend",
    "survey",
    "translate_error",
]
