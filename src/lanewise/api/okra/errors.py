"""How a call fails: a status for the caller, and a sentence that it may ask for."""

from _thread import _local
from ctypes import create_string_buffer
from enum import IntEnum

from lanewise import settings


class Status(IntEnum):
    """Those of `okra_status_t` that are ever returned."""

    CONTEXT_NO_DEVICE_FOUND = 1
    MEMORY_REGISTRATION_FAILED = 4
    MEMORY_DEREGISTRATION_FAILED = 5
    CONTEXT_CREATE_FAILED = 6
    KERNEL_HSAIL_ASSEMBLING_FAILED = 8
    KERNEL_FINALIZE_FAILED = 9
    KERNEL_CREATE_FAILED = 10
    KERNEL_INVALID_ELF_CONTAINER = 12
    KERNEL_MISSING_DATA_SECTION = 14
    KERNEL_MISSING_CODE_SECTION = 15
    KERNEL_MISSING_OPERAND_SECTION = 16
    KERNEL_CREATE_FROM_BINARY_FAILED = 20
    RANGE_INVALID_DIMENSION = 23
    RANGE_INVALID_GLOBAL_SIZE = 24
    RANGE_INVALID_GROUP_SIZE = 25
    EXECUTE_FAILED = 26
    INVALID_ARGUMENT = 28
    UNKNOWN = 29


class OkraError(Exception):
    def __init__(self, reason: str, status: Status = Status.INVALID_ARGUMENT) -> None:
        super().__init__(reason)
        self.status = status


class _LastError(_local):
    text = create_string_buffer(1)


last = _LastError()
"""Of the calling thread."""

verbose = bool(settings.OKRA_VERBOSE.get())
"""Every failure is printed."""
