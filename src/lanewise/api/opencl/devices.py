"""Listing and dividing devices, and their clocks."""

from _thread import RLock
from collections.abc import Sequence
from time import monotonic_ns

from lanewise import runtime, settings
from lanewise.api.opencl import constants as cl
from lanewise.api.opencl import pointers
from lanewise.api.opencl.errors import CLError
from lanewise.api.opencl.objects import Live, Object
from lanewise.api.opencl.platforms import Platform, check_platform

DEVICES: "Live[Device]" = Live(cl.INVALID_DEVICE, "device")

_TYPES = {
    "cpu": cl.DEVICE_TYPE_CPU,
    "gpu": cl.DEVICE_TYPE_GPU,
    "accelerator": cl.DEVICE_TYPE_ACCELERATOR,
}
_KNOWN_TYPES = cl.DEVICE_TYPE_DEFAULT | cl.DEVICE_TYPE_CUSTOM | sum(_TYPES.values())


class Device(Object):
    live = DEVICES

    def __init__(
        self, core: runtime.Device, parent: "Device | None" = None, partition: Sequence[int] = ()
    ) -> None:
        self.core = core
        self.info = core.info
        self.parent = parent
        self.partition = partition
        as_gpu = core.info.kind == "cpu" and settings.AS_GPU.get()
        self.type = cl.DEVICE_TYPE_GPU if as_gpu else _TYPES[core.info.kind]
        self.max_parts = self.info.compute_units if self.info.divisible else 0
        if self.max_parts == 1:
            self.max_parts = 0
        super().__init__(*filter(None, [parent]))


_roots: list[Device] = []
_listing = RLock()


def devices_of_type(type: int) -> list[Device]:
    if not type or (type & ~_KNOWN_TYPES and type != cl.DEVICE_TYPE_ALL):
        raise CLError(cl.INVALID_DEVICE_TYPE, f"{type:#x} is not a device type")
    survey = runtime.survey()
    with _listing:
        if not _roots:
            _roots.extend([Device(core) for core in survey.devices])
    default = _roots[:1] if type & cl.DEVICE_TYPE_DEFAULT else []
    if found := [device for device in _roots if device.type & type or device in default]:
        return found
    reasons = "".join(f"; {name} is left out: {why}" for name, why in survey.left_out.items())
    raise CLError(cl.DEVICE_NOT_FOUND, f"no device has the type {type:#x}{reasons}")


def read_devices(count: int, address: int) -> list[Device]:
    if not count or not address:
        raise CLError(cl.INVALID_VALUE, "the device list is NULL, or its length is zero")
    return [DEVICES[handle] for handle in pointers.read_words(address, count)]


def clGetDeviceIDs(platform: int, type: int, room: int, devices_out: int, count_out: int) -> None:
    check_platform(platform or Platform.handle)
    if not (room if devices_out else count_out):
        raise CLError(cl.INVALID_VALUE, "there is no room for devices, nor for their number")
    pointers.write_uint(count_out, 0)
    found = devices_of_type(type)
    if devices_out:
        pointers.write_words(devices_out, [device.handle for device in found[:room]])
    pointers.write_uint(count_out, len(found))


def clCreateSubDevices(
    handle: int, properties: int, room: int, devices_out: int, count_out: int
) -> None:
    device = DEVICES[handle]
    partition, sizes = _read_partition(device, properties)
    if devices_out:
        if room < len(sizes):
            raise CLError(cl.INVALID_VALUE, f"there is room for {room} of {len(sizes)} sub-devices")
        cores = [device.core.part(size) for size in sizes]
        parts = [Device(core, device, partition) for core in cores]
        pointers.write_words(devices_out, [part.handle for part in parts])
    pointers.write_uint(count_out, len(sizes))


def _read_partition(device: Device, address: int) -> tuple[list[int], list[int]]:
    """The list of properties, and the compute units of each part."""
    scheme = pointers.read_words(address, 1)[0] if address else 0
    if scheme not in (cl.DEVICE_PARTITION_EQUALLY, cl.DEVICE_PARTITION_BY_COUNTS):
        raise CLError(cl.INVALID_VALUE, "devices are partitioned only equally or by counts")
    if not device.max_parts:
        raise CLError(cl.INVALID_VALUE, f"{device.info.name} cannot be partitioned")
    units = device.info.compute_units
    sizes: list[int] = []
    while sum(sizes) <= units and (size := pointers.read_words(address + 8 + 8 * len(sizes), 1)[0]):
        sizes.append(size)
    if sum(sizes) > units:
        raise CLError(cl.INVALID_DEVICE_PARTITION_COUNT, f"the device has {units} compute units")
    if not sizes:
        raise CLError(cl.INVALID_VALUE, "a sub-device needs at least one compute unit")
    if scheme == cl.DEVICE_PARTITION_BY_COUNTS:
        return [scheme, *sizes, 0, 0], sizes
    if len(sizes) > 1:
        raise CLError(cl.INVALID_VALUE, "an equal partition takes one size, and then 0")
    if sizes == [units]:
        raise CLError(cl.DEVICE_PARTITION_FAILED, "one part would be the whole device")
    return [scheme, *sizes, 0], sizes * (units // sizes[0])


def clRetainDevice(handle: int) -> None:
    if (device := DEVICES[handle]).parent:
        device.retain()


def clReleaseDevice(handle: int) -> None:
    if (device := DEVICES[handle]).parent:
        device.release()


def clGetDeviceAndHostTimer(handle: int, device_time_out: int, host_time_out: int) -> None:
    """The runtime reports every device's times by the host's clock."""
    DEVICES[handle]
    if not device_time_out or not host_time_out:
        raise CLError(cl.INVALID_VALUE, "the pointer for a timestamp is NULL")
    now = monotonic_ns()
    pointers.write_word(device_time_out, now)
    pointers.write_word(host_time_out, now)


def clGetHostTimer(handle: int, time_out: int) -> None:
    clGetDeviceAndHostTimer(handle, time_out, time_out)
