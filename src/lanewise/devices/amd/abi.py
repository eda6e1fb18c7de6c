"""Constants and structures of hsa.h and hsa_ext_amd.h, under their names there without `HSA_`."""

from ctypes import Structure, c_uint16, c_uint32, c_uint64

STATUS_SUCCESS = 0
STATUS_ERROR = 0x1000
STATUS_ERROR_INVALID_ALLOCATION = 0x1003
STATUS_ERROR_OUT_OF_RESOURCES = 0x1008

SYSTEM_INFO_TIMESTAMP = 2
SYSTEM_INFO_TIMESTAMP_FREQUENCY = 3
AMD_SYSTEM_INFO_SVM_SUPPORTED = 0x201

AGENT_INFO_NAME = 0
AGENT_INFO_PROFILE = 4
AGENT_INFO_QUEUE_MAX_SIZE = 14
AGENT_INFO_DEVICE = 17
AGENT_INFO_CACHE_SIZE = 18
AMD_AGENT_INFO_CACHELINE_SIZE = 0xA001
AMD_AGENT_INFO_COMPUTE_UNIT_COUNT = 0xA002
AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY = 0xA003
AMD_AGENT_INFO_BDFID = 0xA006
AMD_AGENT_INFO_PRODUCT_NAME = 0xA009
AMD_AGENT_INFO_DOMAIN = 0xA00F
AMD_AGENT_INFO_UUID = 0xA011
DEVICE_TYPE_CPU = 0
DEVICE_TYPE_GPU = 1

AMD_MEMORY_POOL_INFO_SEGMENT = 0
AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS = 1
AMD_MEMORY_POOL_INFO_SIZE = 2
AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED = 5
AMD_SEGMENT_GLOBAL = 0
AMD_SEGMENT_GROUP = 3
AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT = 1
AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED = 2
AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED = 4
AMD_SVM_ATTRIB_AGENT_ACCESSIBLE_IN_PLACE = 0x201

DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT = 0
EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE = 11
EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE = 13
EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE = 14
EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS = 21
EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT = 22

QUEUE_TYPE_MULTI = 0
PACKET_TYPE_KERNEL_DISPATCH = 2
PACKET_TYPE_BARRIER_AND = 3
PACKET_HEADER_BARRIER = 8
PACKET_HEADER_SCACQUIRE_FENCE_SCOPE = 9
PACKET_HEADER_SCRELEASE_FENCE_SCOPE = 11
FENCE_SCOPE_SYSTEM = 2

SIGNAL_CONDITION_LT = 2
WAIT_STATE_BLOCKED = 0
AMD_GPU_MEMORY_FAULT_EVENT = 0


class Queue(Structure):
    _fields_ = (
        *(("type", c_uint32), ("features", c_uint32), ("base_address", c_uint64)),
        *(("doorbell_signal", c_uint64), ("size", c_uint32), ("reserved1", c_uint32)),
        ("id", c_uint64),
    )


class KernelDispatchPacket(Structure):
    _fields_ = (
        *(("header", c_uint16), ("setup", c_uint16)),
        *((f"workgroup_size_{axis}", c_uint16) for axis in "xyz"),
        ("reserved0", c_uint16),
        *((f"grid_size_{axis}", c_uint32) for axis in "xyz"),
        *(("private_segment_size", c_uint32), ("group_segment_size", c_uint32)),
        *(("kernel_object", c_uint64), ("kernarg_address", c_uint64), ("reserved2", c_uint64)),
        ("completion_signal", c_uint64),
    )


class BarrierAndPacket(Structure):
    _fields_ = (
        *(("header", c_uint16), ("reserved0", c_uint16), ("reserved1", c_uint32)),
        *(("dep_signal", c_uint64 * 5), ("reserved2", c_uint64), ("completion_signal", c_uint64)),
    )


class AmdProfilingDispatchTime(Structure):
    _fields_ = (("start", c_uint64), ("end", c_uint64))


class AmdProfilingAsyncCopyTime(AmdProfilingDispatchTime):
    pass


class AmdSvmAttributePair(Structure):
    _fields_ = (("attribute", c_uint64), ("value", c_uint64))


class AmdGpuMemoryFaultInfo(Structure):
    _fields_ = (("agent", c_uint64), ("virtual_address", c_uint64), ("fault_reason_mask", c_uint32))


class AmdEvent(Structure):
    _fields_ = (("event_type", c_uint32), ("memory_fault", AmdGpuMemoryFaultInfo))
