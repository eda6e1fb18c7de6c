"""The device extensions beyond those of the language, and the queries that extensions add."""

import ctypes
from _blake2 import blake2b
from functools import cache

from lanewise import __version__, runtime
from lanewise.api.opencl import constants as cl
from lanewise.api.opencl import info
from lanewise.api.opencl.devices import Device
from lanewise.api.opencl.info import name_versions, text, uint, version, word, words
from lanewise.compiler.frontends.spirv import support

EXTENSIONS = (
    "cl_khr_image2d_from_buffer",
    "cl_khr_device_uuid",
    "cl_khr_expect_assume",
    "cl_khr_il_program",
    "cl_khr_spirv_queries",
    "cl_khr_spirv_linkonce_odr",
    "cl_khr_spirv_no_integer_wrap_decoration",
    "cl_khr_command_buffer",
    "cl_intel_spirv_subgroups",
    "cl_intel_unified_shared_memory",
)

_EVERY_ACCESS = 0b1111  # Plain, atomic, concurrent, and concurrent atomic.
_DEVICE_ACCESS = 0b11
_BOTH_DOT_INPUTS = 0b11
_NO_ACCELERATION = bytes(6 * 4)


@cache
def _strings(names: tuple[str, ...]) -> "ctypes.Array[ctypes.c_char_p]":
    """Kept for good, as the host gets only their addresses."""
    return (ctypes.c_char_p * len(names))(*map(str.encode, names))


def _uuid(*parts: object) -> bytes:
    return blake2b(ascii(parts).encode(), digest_size=16).digest()


def _position(device: Device) -> int:
    """Among the platform's devices of its name. A part has that of the whole."""
    twins = [each for each in runtime.survey().devices if each.info.name == device.info.name]
    return twins.index(device.core.whole)


def _with_host(device: Device) -> int:
    if device.info.uses_host_memory:
        return _EVERY_ACCESS
    return _DEVICE_ACCESS if device.info.shares_addresses else 0


EXTENSION_INFO: info.Table = {
    cl.DEVICE_IL_VERSION: (text, " ".join(f"SPIR-V_{a}.{b}" for a, b in support.VERSIONS)),
    cl.DEVICE_ILS_WITH_VERSION: (
        name_versions,
        [("SPIR-V", version(*each)) for each in support.VERSIONS],
    ),
    cl.DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS: (
        bytes,
        lambda _: _strings(support.INSTRUCTION_SETS),
    ),
    cl.DEVICE_SPIRV_EXTENSIONS: (bytes, lambda _: _strings(support.EXTENSIONS)),
    cl.DEVICE_SPIRV_CAPABILITIES: (b"".join, [*map(uint, support.CAPABILITIES)]),
    cl.DEVICE_UUID: (bytes, lambda device: _uuid(device.info.name, _position(device))),
    cl.DRIVER_UUID: (bytes, lambda _: _uuid("lanewise", __version__)),
    cl.DEVICE_LUID_VALID: (uint, False),
    cl.DEVICE_LUID: (bytes, bytes(8)),
    cl.DEVICE_NODE_MASK: (uint, 0),
    cl.DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES: (word, _BOTH_DOT_INPUTS),
    cl.DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT: (bytes, _NO_ACCELERATION),
    cl.DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_PACKED: (bytes, _NO_ACCELERATION),
    cl.DEVICE_SUB_GROUP_SIZES_INTEL: (words, lambda device: device.info.sub_group_sizes),
    cl.DEVICE_HOST_MEM_CAPABILITIES_INTEL: (word, _with_host),
    cl.DEVICE_DEVICE_MEM_CAPABILITIES_INTEL: (
        word,
        lambda each: _with_host(each) or _DEVICE_ACCESS,
    ),
    cl.DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL: (word, _with_host),
    cl.DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL: (word, _with_host),
    cl.DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL: (word, 0),
    cl.DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR: (
        word,
        cl.COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR,
    ),
    cl.DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR: (
        word,
        cl.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | cl.QUEUE_PROFILING_ENABLE,
    ),
    cl.DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR: (word, 0),
}
