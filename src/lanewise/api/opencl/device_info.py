"""What a device says about itself."""

from collections.abc import Callable

from lanewise import __version__, compiler, runtime
from lanewise.api.opencl import constants as cl
from lanewise.api.opencl import extension_info, info
from lanewise.api.opencl.devices import DEVICES, Device
from lanewise.api.opencl.entry_points import PLATFORM_EXTENSIONS
from lanewise.api.opencl.info import name_versions, text, uint, version, word, words
from lanewise.api.opencl.platforms import Platform, with_versions
from lanewise.compiler import images
from lanewise.compiler.frontends.opencl_c import language
from lanewise.rounding import divide_up

EXTENSIONS = tuple(
    dict.fromkeys((*PLATFORM_EXTENSIONS, *language.EXTENSIONS, *extension_info.EXTENSIONS))
)
QUEUE_PROPERTIES = cl.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | cl.QUEUE_PROFILING_ENABLE

# Nothing in lanewise limits these. Programs size arrays by them, so they are modest.
_PARAMETER_BYTES = 4096
_IMAGE_ARGUMENTS = 128
_SAMPLERS = 16
_CONSTANT_ARGUMENTS = 64
_CONSTANT_BYTES = 4 << 20
_VARIABLE_BYTES = 1 << 20

_IEEE = cl.FP_DENORM | cl.FP_INF_NAN | cl.FP_ROUND_TO_NEAREST | cl.FP_FMA
_DIRECTED = cl.FP_ROUND_TO_ZERO | cl.FP_ROUND_TO_INF
_ATOMICS = (
    cl.DEVICE_ATOMIC_ORDER_RELAXED
    | cl.DEVICE_ATOMIC_ORDER_ACQ_REL
    | cl.DEVICE_ATOMIC_ORDER_SEQ_CST
    | cl.DEVICE_ATOMIC_SCOPE_WORK_GROUP
    | cl.DEVICE_ATOMIC_SCOPE_DEVICE
    | cl.DEVICE_ATOMIC_SCOPE_ALL_DEVICES
)
_FLOAT_ATOMICS = (
    cl.DEVICE_GLOBAL_FP_ATOMIC_LOAD_STORE_EXT
    | cl.DEVICE_GLOBAL_FP_ATOMIC_ADD_EXT
    | cl.DEVICE_GLOBAL_FP_ATOMIC_MIN_MAX_EXT
    | cl.DEVICE_LOCAL_FP_ATOMIC_LOAD_STORE_EXT
    | cl.DEVICE_LOCAL_FP_ATOMIC_ADD_EXT
    | cl.DEVICE_LOCAL_FP_ATOMIC_MIN_MAX_EXT
)
_SVM = cl.DEVICE_SVM_COARSE_GRAIN_BUFFER | cl.DEVICE_SVM_FINE_GRAIN_BUFFER | cl.DEVICE_SVM_ATOMICS


def max_sub_groups(device: Device) -> int:
    return divide_up(device.info.max_group_items, device.info.sub_group_size)


def _native_width(element_bytes: int) -> Callable[[Device], int]:
    return lambda device: min(max(device.info.vector_bytes // element_bytes, 1), 16)


def _print_buffer_bytes(device: Device) -> int:
    from lanewise.compiler import printing  # Few programs ask.

    return printing.BUFFER_BYTES


_IDENTITY: info.Table = {
    cl.DEVICE_TYPE: (word, lambda device: device.type),
    cl.DEVICE_NAME: (text, lambda device: device.info.name),
    cl.DEVICE_VENDOR: (text, lambda device: device.info.vendor),
    cl.DEVICE_VENDOR_ID: (uint, lambda device: device.info.vendor_id),
    cl.DEVICE_PLATFORM: (word, lambda device: Platform.handle),
    cl.DEVICE_PROFILE: (  # Only the embedded profile may lack a compiler.
        text,
        lambda device: "FULL_PROFILE" if compiler.is_installed() else "EMBEDDED_PROFILE",
    ),
    cl.DEVICE_VERSION: (text, "OpenCL 3.1 lanewise"),
    cl.DEVICE_NUMERIC_VERSION: (uint, version(3, 1)),
    cl.DRIVER_VERSION: (text, __version__),
    # The query must give a date. This one is before any suite existed: we are not certified.
    cl.DEVICE_LATEST_CONFORMANCE_VERSION_PASSED: (text, "v0000-01-01-00"),
    cl.DEVICE_EXTENSIONS: (text, " ".join(EXTENSIONS)),
    cl.DEVICE_EXTENSIONS_WITH_VERSION: (name_versions, with_versions(EXTENSIONS)),
    cl.DEVICE_AVAILABLE: (uint, True),
    cl.DEVICE_REFERENCE_COUNT: (uint, lambda device: device.references),
    cl.DEVICE_PARENT_DEVICE: (word, lambda device: device.parent.handle if device.parent else 0),
    cl.DEVICE_PARTITION_MAX_SUB_DEVICES: (uint, lambda device: device.max_parts),
    cl.DEVICE_PARTITION_PROPERTIES: (
        words,
        lambda device: (
            [cl.DEVICE_PARTITION_EQUALLY, cl.DEVICE_PARTITION_BY_COUNTS]
            if device.max_parts
            else [0]
        ),
    ),
    cl.DEVICE_PARTITION_AFFINITY_DOMAIN: (word, 0),
    cl.DEVICE_PARTITION_TYPE: (words, lambda device: device.partition),
}

_EXECUTION: info.Table = {
    cl.DEVICE_MAX_COMPUTE_UNITS: (uint, lambda device: device.info.compute_units),
    cl.DEVICE_MAX_CLOCK_FREQUENCY: (uint, lambda device: device.info.clock_mhz),
    cl.DEVICE_MAX_WORK_ITEM_DIMENSIONS: (uint, 3),
    cl.DEVICE_MAX_WORK_ITEM_SIZES: (words, lambda device: [device.info.max_group_items] * 3),
    cl.DEVICE_MAX_WORK_GROUP_SIZE: (word, lambda device: device.info.max_group_items),
    cl.DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE: (word, lambda device: device.info.sub_group_size),
    cl.DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT: (uint, True),
    cl.DEVICE_MAX_NUM_SUB_GROUPS: (uint, max_sub_groups),
    cl.DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS: (uint, False),
    cl.DEVICE_MAX_PARAMETER_SIZE: (word, _PARAMETER_BYTES),
    cl.DEVICE_PRINTF_BUFFER_SIZE: (word, _print_buffer_bytes),
    cl.DEVICE_EXECUTION_CAPABILITIES: (word, cl.EXEC_KERNEL | cl.EXEC_NATIVE_KERNEL),
    cl.DEVICE_QUEUE_ON_HOST_PROPERTIES: (word, QUEUE_PROPERTIES),
    cl.DEVICE_PROFILING_TIMER_RESOLUTION: (word, 1),
    cl.DEVICE_PREFERRED_INTEROP_USER_SYNC: (uint, True),
    # Work-items fill the vector lanes, so kernels gain nothing from vector types.
    cl.DEVICE_PREFERRED_VECTOR_WIDTH_CHAR: (uint, 1),
    cl.DEVICE_PREFERRED_VECTOR_WIDTH_SHORT: (uint, 1),
    cl.DEVICE_PREFERRED_VECTOR_WIDTH_INT: (uint, 1),
    cl.DEVICE_PREFERRED_VECTOR_WIDTH_LONG: (uint, 1),
    cl.DEVICE_PREFERRED_VECTOR_WIDTH_HALF: (uint, 1),
    cl.DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT: (uint, 1),
    cl.DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE: (uint, 1),
    cl.DEVICE_NATIVE_VECTOR_WIDTH_CHAR: (uint, _native_width(1)),
    cl.DEVICE_NATIVE_VECTOR_WIDTH_SHORT: (uint, _native_width(2)),
    cl.DEVICE_NATIVE_VECTOR_WIDTH_INT: (uint, _native_width(4)),
    cl.DEVICE_NATIVE_VECTOR_WIDTH_LONG: (uint, _native_width(8)),
    cl.DEVICE_NATIVE_VECTOR_WIDTH_HALF: (uint, _native_width(2)),
    cl.DEVICE_NATIVE_VECTOR_WIDTH_FLOAT: (uint, _native_width(4)),
    cl.DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE: (uint, _native_width(8)),
}

_MEMORY: info.Table = {
    cl.DEVICE_ADDRESS_BITS: (uint, 64),
    cl.DEVICE_ENDIAN_LITTLE: (uint, True),
    cl.DEVICE_GLOBAL_MEM_SIZE: (word, lambda device: device.info.memory_bytes),
    cl.DEVICE_MAX_MEM_ALLOC_SIZE: (word, lambda device: device.info.max_allocation_bytes),
    cl.DEVICE_GLOBAL_MEM_CACHE_TYPE: (uint, cl.READ_WRITE_CACHE),
    cl.DEVICE_GLOBAL_MEM_CACHE_SIZE: (word, lambda device: device.info.cache_bytes),
    cl.DEVICE_GLOBAL_MEM_CACHELINE_SIZE: (uint, lambda device: device.info.cache_line_bytes),
    cl.DEVICE_LOCAL_MEM_TYPE: (
        uint,
        lambda device: cl.GLOBAL if device.info.uses_host_memory else cl.LOCAL,
    ),
    cl.DEVICE_LOCAL_MEM_SIZE: (word, lambda device: device.info.local_memory_bytes),
    cl.DEVICE_MAX_CONSTANT_BUFFER_SIZE: (word, _CONSTANT_BYTES),
    cl.DEVICE_MAX_CONSTANT_ARGS: (uint, _CONSTANT_ARGUMENTS),
    cl.DEVICE_MAX_GLOBAL_VARIABLE_SIZE: (word, _VARIABLE_BYTES),
    cl.DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE: (word, _VARIABLE_BYTES),
    cl.DEVICE_MEM_BASE_ADDR_ALIGN: (uint, 8 * runtime.ALIGNMENT),
    cl.DEVICE_MIN_DATA_TYPE_ALIGN_SIZE: (uint, runtime.ALIGNMENT),
    cl.DEVICE_ERROR_CORRECTION_SUPPORT: (uint, False),
    cl.DEVICE_HOST_UNIFIED_MEMORY: (uint, lambda device: device.info.uses_host_memory),
    cl.DEVICE_SVM_CAPABILITIES: (
        word,
        lambda device: (
            _SVM
            if device.info.uses_host_memory
            else cl.DEVICE_SVM_COARSE_GRAIN_BUFFER * device.info.shares_addresses
        ),
    ),
    # Zero means the type's own alignment.
    cl.DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT: (uint, 0),
    cl.DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT: (uint, 0),
    cl.DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT: (uint, 0),
}

_IMAGES: info.Table = {
    cl.DEVICE_IMAGE_SUPPORT: (uint, True),
    cl.DEVICE_MAX_READ_IMAGE_ARGS: (uint, _IMAGE_ARGUMENTS),
    cl.DEVICE_MAX_WRITE_IMAGE_ARGS: (uint, _IMAGE_ARGUMENTS),
    cl.DEVICE_MAX_READ_WRITE_IMAGE_ARGS: (uint, _IMAGE_ARGUMENTS),
    cl.DEVICE_MAX_SAMPLERS: (uint, _SAMPLERS),
    cl.DEVICE_IMAGE2D_MAX_WIDTH: (word, images.MAX_2D_SIZE),
    cl.DEVICE_IMAGE2D_MAX_HEIGHT: (word, images.MAX_2D_SIZE),
    cl.DEVICE_IMAGE3D_MAX_WIDTH: (word, images.MAX_3D_SIZE),
    cl.DEVICE_IMAGE3D_MAX_HEIGHT: (word, images.MAX_3D_SIZE),
    cl.DEVICE_IMAGE3D_MAX_DEPTH: (word, images.MAX_3D_SIZE),
    cl.DEVICE_IMAGE_MAX_BUFFER_SIZE: (word, images.MAX_BUFFER_PIXELS),
    cl.DEVICE_IMAGE_MAX_ARRAY_SIZE: (word, images.MAX_LAYERS),
    cl.DEVICE_IMAGE_PITCH_ALIGNMENT: (uint, 1),
    cl.DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT: (uint, 1),
}

_LANGUAGE: info.Table = {
    cl.DEVICE_COMPILER_AVAILABLE: (uint, lambda device: compiler.is_installed()),
    cl.DEVICE_LINKER_AVAILABLE: (uint, lambda device: compiler.is_installed()),
    # The newest version that lacks nothing. 3.0 has optional features, so it is listed below.
    cl.DEVICE_OPENCL_C_VERSION: (text, "OpenCL C 1.2 lanewise"),
    cl.DEVICE_OPENCL_C_ALL_VERSIONS: (
        name_versions,
        [("OpenCL C", version(*each)) for each in language.VERSIONS],
    ),
    cl.DEVICE_OPENCL_C_FEATURES: (
        name_versions,
        [(name, version(3, 0)) for name in language.FEATURES],
    ),
    cl.DEVICE_CXX_FOR_OPENCL_NUMERIC_VERSION_EXT: (uint, version(*language.CXX_VERSION)),
    cl.DEVICE_HALF_FP_CONFIG: (word, _IEEE),
    cl.DEVICE_SINGLE_FP_CONFIG: (word, _IEEE | _DIRECTED | cl.FP_CORRECTLY_ROUNDED_DIVIDE_SQRT),
    cl.DEVICE_DOUBLE_FP_CONFIG: (word, _IEEE | _DIRECTED),
    cl.DEVICE_ATOMIC_MEMORY_CAPABILITIES: (word, _ATOMICS),
    cl.DEVICE_ATOMIC_FENCE_CAPABILITIES: (word, _ATOMICS | cl.DEVICE_ATOMIC_SCOPE_WORK_ITEM),
    cl.DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT: (word, 0),
    cl.DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT: (word, _FLOAT_ATOMICS),
    cl.DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT: (word, _FLOAT_ATOMICS),
    cl.DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT: (uint, True),
    cl.DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT: (uint, True),
}

_LEFT_OUT: info.Table = {
    cl.DEVICE_BUILT_IN_KERNELS: (text, ""),
    cl.DEVICE_BUILT_IN_KERNELS_WITH_VERSION: (name_versions, ()),
    cl.DEVICE_PIPE_SUPPORT: (uint, False),
    cl.DEVICE_MAX_PIPE_ARGS: (uint, 0),
    cl.DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS: (uint, 0),
    cl.DEVICE_PIPE_MAX_PACKET_SIZE: (uint, 0),
    cl.DEVICE_DEVICE_ENQUEUE_CAPABILITIES: (word, 0),
    cl.DEVICE_QUEUE_ON_DEVICE_PROPERTIES: (word, 0),
    cl.DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE: (uint, 0),
    cl.DEVICE_QUEUE_ON_DEVICE_MAX_SIZE: (uint, 0),
    cl.DEVICE_MAX_ON_DEVICE_QUEUES: (uint, 0),
    cl.DEVICE_MAX_ON_DEVICE_EVENTS: (uint, 0),
}

DEVICE_INFO = {**_IDENTITY, **_EXECUTION, **_MEMORY, **_IMAGES, **_LANGUAGE, **_LEFT_OUT}
DEVICE_INFO |= extension_info.EXTENSION_INFO


def clGetDeviceInfo(handle: int, name: int, room: int, value_out: int, size_out: int) -> None:
    info.answer(DEVICE_INFO, name, room, value_out, size_out, DEVICES[handle])
