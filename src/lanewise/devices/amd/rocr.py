"""The functions of ROCr, AMD's HSA runtime, that we use."""

import ctypes
from collections.abc import Callable
from contextlib import suppress
from ctypes import byref, c_char_p, c_int64, c_uint32, c_uint64, c_void_p
from functools import cache
from typing import Any

from lanewise.devices.amd import abi
from lanewise.devices.interface import DeviceError, OutOfMemoryError, UnavailableError

LIBRARY = "libhsa-runtime64.so.1"
_ROCM_FOLDER = "/opt/rocm/lib/"  # AMD's own packages put it off the loader's path.

# A result, then the parameters. `w` is any 64-bit word; a handle is a structure of just one.
_TYPES: dict[str, Any] = {"w": c_void_p, "u": c_uint32, "q": c_int64, "b": ctypes.c_bool, "-": None}
QUICK = {  # These take no lock, and keep the GIL: to get it back from a busy thread takes 5 ms.
    "signal_load_scacquire": "qw",
    "signal_store_screlease": "-wq",
    "queue_load_read_index_scacquire": "qw",
    "queue_load_write_index_relaxed": "qw",
    "queue_add_write_index_scacq_screl": "qwq",
    "system_get_info": "uuw",
}
SLOW = {
    "init": "u",
    "status_string": "uuw",
    "iterate_agents": "uww",
    "agent_get_info": "uwuw",
    "amd_agent_iterate_memory_pools": "uwww",
    "amd_memory_pool_get_info": "uwuw",
    "amd_memory_pool_allocate": "uwwuw",
    "amd_memory_pool_free": "uw",
    "amd_agents_allow_access": "uuwww",
    "amd_svm_attributes_set": "uwwww",
    "amd_memory_async_copy": "uwwwwwuww",
    "amd_register_system_event_handler": "uww",
    "signal_create": "uquww",
    "signal_wait_scacquire": "qwuqwu",
    "queue_create": "uwuuwwuuw",
    "amd_profiling_set_profiler_enabled": "uwu",
    "amd_profiling_async_copy_enable": "ub",
    "amd_profiling_get_dispatch_time": "uwww",
    "amd_profiling_get_async_copy_time": "uww",
    "code_object_reader_create_from_memory": "uwww",
    "code_object_reader_destroy": "uw",
    "executable_create_alt": "uuuww",
    "executable_load_agent_code_object": "uwwwww",
    "executable_freeze": "uww",
    "executable_destroy": "uw",
    "executable_get_symbol_by_name": "uwwww",
    "executable_symbol_get_info": "uwuw",
}
_VISITOR = ctypes.CFUNCTYPE(c_uint32, c_uint64, c_void_p)


@cache
def library() -> ctypes.CDLL:
    try:
        return ctypes.CDLL(LIBRARY)
    except OSError as error:
        with suppress(OSError):
            return ctypes.CDLL(_ROCM_FOLDER + LIBRARY)
        raise UnavailableError(f"ROCr, AMD's HSA runtime, is not installed: {error}") from None


class _Functions:
    """Each is bound at first use."""

    def __getattr__(self, name: str) -> Callable[..., int]:
        source = library()
        if name in QUICK:
            source = ctypes.PyDLL(LIBRARY, handle=source._handle)
        try:
            function = source[f"hsa_{name}"]
        except AttributeError:
            raise DeviceError(f"this ROCr is too old: it lacks hsa_{name}") from None
        function.restype, *parameters = (_TYPES[each] for each in QUICK.get(name) or SLOW[name])
        function.argtypes = parameters
        setattr(self, name, function)
        return function


hsa = _Functions()


def describe(status: int) -> str:
    text = c_char_p()
    hsa.status_string(status, byref(text))
    return (text.value or b"status %#x" % status).decode(errors="replace")


def check(status: int) -> None:
    if status:
        is_full = status == abi.STATUS_ERROR_OUT_OF_RESOURCES
        raise (OutOfMemoryError if is_full else DeviceError)(f"ROCr reports: {describe(status)}")


def output(function: Callable[..., int], *arguments: object, type_: Any = c_uint64) -> Any:
    """Call a function whose last parameter receives its result."""
    result = type_()
    check(function(*arguments, byref(result)))
    return getattr(result, "value", result)


def listed(iterate: Callable[..., int], *arguments: int) -> list[int]:
    """The handles that an iterating function visits."""
    found: list[int] = []

    def visit(handle: int, _: object) -> int:
        found.append(handle)
        return abi.STATUS_SUCCESS

    check(iterate(*arguments, _VISITOR(visit), None))
    return found
