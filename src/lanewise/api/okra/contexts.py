"""The choice of a device, and what its kernels have in common."""

from _thread import RLock

from lanewise import runtime
from lanewise.api.okra.errors import OkraError, Status
from lanewise.api.okra.ranges import Ranges


class Context:
    def __init__(self, device: runtime.Device) -> None:
        self.device = device
        self.core = runtime.Context([device])
        self.queue = runtime.Queue(self.core, device)
        self.registered = Ranges()
        self.moving = RLock()
        """Held by a launch for which memory moves, since two may move the same range."""

    def register(self, start: int, size: int, read_only: bool) -> None:
        added = self.registered.add(start, size, read_only)
        try:
            added.in_place = self.device.reach(start, size)
        except runtime.DeviceError as error:
            self.registered.remove(start)
            raise OkraError(str(error), Status.MEMORY_REGISTRATION_FAILED) from None


def default_device() -> runtime.Device:
    devices, left_out = runtime.survey()
    for device in devices:
        if device.info.uses_host_memory:
            return device
    reasons = [f"{device.info.name} has memory of its own" for device in devices]
    if "cpu" in left_out:
        reasons.append(f"the CPU is left out: {left_out['cpu']}")
    raise OkraError(
        f"no device shares the host's address space ({'; '.join(reasons)})",
        Status.CONTEXT_NO_DEVICE_FOUND,
    )


def device_at(index: int) -> runtime.Device:
    devices = runtime.survey().devices
    if not 0 <= index < len(devices):
        raise OkraError(
            f"there is no device {index}: their count is {len(devices)}",
            Status.CONTEXT_NO_DEVICE_FOUND,
        )
    return devices[index]


def open_context(device: runtime.Device) -> Context:
    try:
        return Context(device)
    except runtime.DeviceError as error:
        raise OkraError(str(error), Status.CONTEXT_CREATE_FAILED) from None
