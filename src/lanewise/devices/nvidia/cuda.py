"""The functions of libcuda that we use, and a GPU's primary context."""

import ctypes
from collections.abc import Callable
from ctypes import byref, c_char_p, c_int, c_uint, c_void_p
from typing import Any

from lanewise.devices.gpu.context import FORKED, GpuContext
from lanewise.devices.interface import DeviceError, OutOfMemoryError, OutOfResourcesError
from lanewise.devices.nvidia import LIBRARY

OUT_OF_MEMORY, NOT_READY, OUT_OF_RESOURCES = 2, 600, 701
NON_BLOCKING_STREAM, UNTIMED_EVENT = 1, 2

_FAULTS = (700, 702, 710, *range(714, 720))  # A context never recovers from these.
_TYPES: dict[str, Any] = {"w": c_void_p, "i": c_int, "u": c_uint}  # `w` is any 64-bit word.
_QUICK = {  # These keep the GIL: to get it back from a busy thread takes 5 ms.
    "cuCtxPushCurrent_v2": "w",
    "cuCtxPopCurrent_v2": "w",
    "cuLaunchKernelEx": "wwww",
    "cuEventCreate": "wu",
    "cuEventRecord": "ww",
    "cuEventQuery": "w",
    "cuEventElapsedTime": "www",
    "cuStreamQuery": "w",
    "cuStreamWaitEvent": "wwu",
    "cuGetErrorName": "iw",
    "cuGetErrorString": "iw",
}
_SLOW = {
    "cuInit": "u",
    "cuDriverGetVersion": "w",
    "cuDeviceGetCount": "w",
    "cuDeviceGet": "wi",
    "cuDeviceGetName": "wii",
    "cuDeviceGetAttribute": "wii",
    "cuDeviceTotalMem_v2": "wi",
    "cuDevicePrimaryCtxRetain": "wi",
    "cuCtxSynchronize": "",
    "cuPointerGetAttribute": "wiw",
    "cuMemGetInfo_v2": "ww",
    "cuMemAlloc_v2": "ww",
    "cuMemAllocManaged": "wwu",
    "cuMemHostAlloc": "wwu",
    "cuMemFree_v2": "w",
    "cuMemcpyAsync": "wwww",
    "cuMemcpy2DAsync_v2": "ww",
    "cuMemsetD8Async": "wuww",
    "cuMemsetD32Async": "wuww",
    "cuStreamCreate": "wu",
    "cuStreamSynchronize": "w",
    "cuEventSynchronize": "w",
    "cuLinkCreate_v2": "uwww",
    "cuLinkAddData_v2": "wiwwwuww",
    "cuLinkComplete": "www",
    "cuLinkDestroy": "w",
    "cuModuleLoadData": "ww",
    "cuModuleUnload": "w",
    "cuModuleGetFunction": "www",
    "cuModuleGetGlobal_v2": "wwww",
    "cuFuncSetAttribute": "wii",
}


class _Functions:
    """Each is bound at first use, and returns a status."""

    _quick, _slow = ctypes.PyDLL(LIBRARY), ctypes.CDLL(LIBRARY)

    def __getattr__(self, name: str) -> Callable[..., int]:
        function = (self._quick if name in _QUICK else self._slow)[name]
        function.argtypes = [_TYPES[letter] for letter in _QUICK.get(name) or _SLOW[name]]
        setattr(self, name, function)
        return function


cu = _Functions()


def check(status: int) -> None:
    if not status:
        return
    name, text = c_char_p(), c_char_p()
    cu.cuGetErrorName(status, byref(name))
    cu.cuGetErrorString(status, byref(text))
    message = f"{(text.value or b'unknown error').decode()} ({(name.value or b'').decode()})"
    if status in _FAULTS:
        raise DeviceError(
            f"a kernel faulted on the GPU: {message}; this process cannot use that GPU again"
        )
    kinds = {OUT_OF_MEMORY: OutOfMemoryError, OUT_OF_RESOURCES: OutOfResourcesError}
    raise kinds.get(status, DeviceError)(f"NVIDIA's driver reports: {message}")


def output(function: Callable[..., int], *arguments: object, type_: Any = c_void_p) -> int:
    """Call a function whose first parameter receives its result."""
    result = type_()
    check(function(byref(result), *arguments))
    return int(result.value or 0)


class Context(GpuContext):
    """Within `with`, it is the thread's current context. The host's own is then put back.

    Other libraries share the primary context, so it is retained at first use and never reset.
    """

    def __init__(self, device: int) -> None:
        self._device = device
        self._handle = 0

    def __enter__(self) -> None:
        if Context.forked:
            raise DeviceError(FORKED)
        if not self._handle:
            self._handle = output(cu.cuDevicePrimaryCtxRetain, self._device)
        if status := cu.cuCtxPushCurrent_v2(self._handle):
            check(status)

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        cu.cuCtxPopCurrent_v2(None)
