"""Entry points of features that lanewise lacks. Each says what is missing."""

from typing import NoReturn

from lanewise.api.opencl import constants as cl
from lanewise.api.opencl.contexts import CONTEXTS
from lanewise.api.opencl.errors import CLError
from lanewise.api.opencl.programs import PROGRAMS


def _refuse(feature: str) -> NoReturn:
    raise CLError(cl.INVALID_OPERATION, f"lanewise does not support {feature}")


def clCreatePipe(context: int, *rest: int) -> None:
    CONTEXTS[context]
    _refuse("pipes")


def clGetPipeInfo(handle: int, *rest: int) -> None:
    raise CLError(cl.INVALID_MEM_OBJECT, f"{handle:#x} is not a pipe: lanewise has none")


def clSetDefaultDeviceCommandQueue(context: int, device: int, queue: int) -> None:
    CONTEXTS[context].find_device(device)
    _refuse("device-side queues")


def clSetProgramReleaseCallback(program: int, *rest: int) -> None:
    PROGRAMS[program]
    _refuse("destructors of program-scope variables")


def extension(*arguments: object) -> None:
    """Stands for the dispatch table's entries for OpenGL, EGL, Direct3D and device fission."""
    _refuse("the extension that this function belongs to")
