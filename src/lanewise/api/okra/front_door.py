"""What the shim sees: the C and Java functions, and how their errors become statuses."""

from collections.abc import Callable
from ctypes import create_string_buffer
from typing import cast

from lanewise import log, runtime
from lanewise.api.okra import c_functions, errors, handles
from lanewise.api.okra.errors import OkraError, Status
from lanewise.compiler.program import CompileError
from lanewise.shim.handles import HandlePool

JNI_PREFIX = "Java_com_amd_okra_"

_STATUSES = (
    (runtime.GlobalSizeError, Status.RANGE_INVALID_GLOBAL_SIZE),
    (runtime.GroupSizeError, Status.RANGE_INVALID_GROUP_SIZE),
    (runtime.ItemSizeError, Status.RANGE_INVALID_GROUP_SIZE),
    (runtime.LaunchError, Status.INVALID_ARGUMENT),
    (runtime.DeviceError, Status.EXECUTE_FAILED),
    (CompileError, Status.KERNEL_FINALIZE_FAILED),  # Machine code is made at the first launch.
    (MemoryError, Status.UNKNOWN),
)
# Programs that were written for OKRA cannot ask why a kernel was not made, or did not run.
_ALWAYS_PRINTED = ("create_kernel", "execute_kernel", "KernelJNI", "dispatchKernel")


def __getattr__(name: str) -> Callable[..., int | None]:
    if name.startswith(JNI_PREFIX):
        from lanewise.api.okra import java_functions

        found = getattr(java_functions, name.removeprefix(JNI_PREFIX))
    elif name.startswith("okra_"):
        found = getattr(c_functions, name)
    else:
        raise AttributeError(name)
    return cast("Callable[..., int | None]", found)


def attach(dispatch: int, root: int) -> None:
    handles.Handles.pool = HandlePool(dispatch)


def failed(name: str, error: Exception, arguments: tuple[object, ...]) -> tuple[int, int]:
    """Keep the reason for `okra_get_last_error`, and give the shim its status."""
    if isinstance(error, OkraError):
        status, reason = error.status, str(error).rstrip()
    else:
        status, reason = runtime.translate_error(name, error, _STATUSES, Status.UNKNOWN)
    errors.last.text = create_string_buffer(reason.encode(errors="replace").replace(b"\0", b"?"))
    is_printed = errors.verbose or any(part in name for part in _ALWAYS_PRINTED)
    (log.say if is_printed else log.debug)(f"{name.removeprefix(JNI_PREFIX)}: {reason}")
    return status, 0
