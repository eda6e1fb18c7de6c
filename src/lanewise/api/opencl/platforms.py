"""The one platform. `platform.c` answers its commonest queries without starting Python."""

from lanewise.api.opencl import constants as cl
from lanewise.api.opencl import info
from lanewise.api.opencl.entry_points import PLATFORM_EXTENSIONS, PLATFORM_TEXTS
from lanewise.api.opencl.errors import CLError
from lanewise.api.opencl.info import name_versions, text, uint, version, word

_VERSIONS = {
    "cl_khr_command_buffer": version(0, 9) + 8,
    "cl_khr_integer_dot_product": version(2, 0),
    "cl_intel_unified_shared_memory": version(1, 1),
}


class Platform:
    handle = 0


def check_platform(handle: int) -> None:
    if handle != Platform.handle:
        raise CLError(cl.INVALID_PLATFORM, f"{handle:#x} is not the lanewise platform")


def with_versions(extensions: tuple[str, ...]) -> list[tuple[str, int]]:
    return [(name, _VERSIONS.get(name, version(1, 0))) for name in extensions]


PLATFORM_INFO: info.Table = {
    **{name: (text, value) for name, value in PLATFORM_TEXTS.items()},
    cl.PLATFORM_HOST_TIMER_RESOLUTION: (word, 1),
    cl.PLATFORM_NUMERIC_VERSION: (uint, version(3, 1)),
    cl.PLATFORM_EXTENSIONS_WITH_VERSION: (name_versions, with_versions(PLATFORM_EXTENSIONS)),
}


def clGetPlatformInfo(handle: int, name: int, room: int, value_out: int, size_out: int) -> None:
    check_platform(handle or Platform.handle)
    info.answer(PLATFORM_INFO, name, room, value_out, size_out)


def clUnloadPlatformCompiler(handle: int) -> None:
    """A hint with nothing to act on: the compiler runs in other processes."""
    check_platform(handle)


def clUnloadCompiler() -> None:
    clUnloadPlatformCompiler(Platform.handle)
