"""Contexts."""

from collections.abc import Sequence
from ctypes import addressof, create_string_buffer

from lanewise import runtime
from lanewise.api.opencl import constants as cl
from lanewise.api.opencl import info, pointers
from lanewise.api.opencl.devices import DEVICES, Device, devices_of_type, read_devices
from lanewise.api.opencl.errors import CLError
from lanewise.api.opencl.info import uint, words
from lanewise.api.opencl.objects import Live, Object
from lanewise.api.opencl.platforms import Platform, check_platform
from lanewise.shim import host

CONTEXTS: "Live[Context]" = Live(cl.INVALID_CONTEXT, "context")


class Context(Object):
    live = CONTEXTS

    def __init__(
        self, devices: Sequence[Device], properties: list[int], callback: int, user_data: int
    ) -> None:
        self.devices = tuple(dict.fromkeys(devices))
        self.core = runtime.Context([device.core for device in self.devices])
        self.properties = properties
        self.max_allocation = max(device.info.max_allocation_bytes for device in devices)
        self.destructors: list[tuple[int, int]] = []
        self._callback = callback, user_data
        super().__init__(*self.devices)

    @property
    def context(self) -> "Context":  # type: ignore[override]
        return self

    def report(self, sentence: str) -> None:
        function, user_data = self._callback
        if function:
            message = create_string_buffer(sentence.encode(errors="replace"))
            host.call(function, addressof(message), 0, 0, user_data)

    def find_device(self, handle: int) -> Device:
        if (device := DEVICES[handle]) not in self.devices:
            raise CLError(cl.INVALID_DEVICE, f"{device.info.name} is not in the context")
        return device

    def check_owns(self, member: Object) -> None:
        if member.context is not self:
            raise CLError(cl.INVALID_CONTEXT, f"the {member.live.noun} belongs to another context")

    def destroy(self) -> None:
        for function, user_data in reversed(self.destructors):
            host.call(function, self.handle, user_data)


def check_optional_callback(function: int, user_data: int) -> None:
    if user_data and not function:
        raise CLError(cl.INVALID_VALUE, "there is user data, but no callback to pass it to")


def check_callback(function: int) -> None:
    if not function:
        raise CLError(cl.INVALID_VALUE, "the callback is NULL")


def _read_properties(address: int) -> list[int]:
    known = cl.CONTEXT_PLATFORM, cl.CONTEXT_INTEROP_USER_SYNC
    properties = pointers.read_properties(address, known, cl.INVALID_PROPERTY)
    if properties:
        check_platform(properties.get(cl.CONTEXT_PLATFORM, Platform.handle))
        if properties.get(cl.CONTEXT_INTEROP_USER_SYNC, 0) > 1:
            raise CLError(cl.INVALID_PROPERTY, "CL_CONTEXT_INTEROP_USER_SYNC is not a cl_bool")
    return pointers.property_words(properties)


def clCreateContext(
    properties: int, count: int, devices: int, callback: int, user_data: int
) -> int:
    listed = _read_properties(properties)
    check_optional_callback(callback, user_data)
    return Context(read_devices(count, devices), listed, callback, user_data).handle


def clCreateContextFromType(properties: int, type: int, callback: int, user_data: int) -> int:
    listed = _read_properties(properties)
    check_optional_callback(callback, user_data)
    return Context(devices_of_type(type), listed, callback, user_data).handle


def clRetainContext(handle: int) -> None:
    CONTEXTS[handle].retain()


def clReleaseContext(handle: int) -> None:
    CONTEXTS[handle].release()


def clSetContextDestructorCallback(handle: int, callback: int, user_data: int) -> None:
    context = CONTEXTS[handle]
    check_callback(callback)
    context.destructors.append((callback, user_data))


CONTEXT_INFO: info.Table = {
    cl.CONTEXT_REFERENCE_COUNT: (uint, lambda context: context.references),
    cl.CONTEXT_NUM_DEVICES: (uint, lambda context: len(context.devices)),
    cl.CONTEXT_DEVICES: (words, lambda context: [device.handle for device in context.devices]),
    cl.CONTEXT_PROPERTIES: (words, lambda context: context.properties),
}


def clGetContextInfo(handle: int, name: int, room: int, value_out: int, size_out: int) -> None:
    info.answer(CONTEXT_INFO, name, room, value_out, size_out, CONTEXTS[handle])
