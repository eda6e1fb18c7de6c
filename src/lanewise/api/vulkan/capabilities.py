"""What a device offers: extensions, features, properties and limits, by the names of members.

Whatever is not named here is zero. So is `conformanceVersion`: the driver is not conformant.
"""

from _blake2 import blake2b
from typing import Any

from lanewise import __version__, runtime, settings
from lanewise.api.vulkan import constants as vk
from lanewise.compiler import images
from lanewise.compiler.frontends.spirv.vulkan.slots import MOST_DESCRIPTORS, MOST_PUSH_BYTES

VERSION_1_1, VERSION_1_2 = (1 << 22 | minor << 12 for minor in (1, 2))
MOST_SETS = 32
MOST_IN_A_SET = 1 << 16
MOST_GROUP_ITEMS = 1024
MOST_GROUPS = (1 << 22, 65535, 65535)  # Ids have 32 bits.
MOST_BOUND_BYTES = 2**31
OFFSET_ALIGNMENT = 16  # As `Facts.separate` needs.

INSTANCE_EXTENSIONS = {"VK_KHR_get_physical_device_properties2": 2}

_EXTENSIONS = {
    **{"VK_KHR_16bit_storage": 1, "VK_KHR_8bit_storage": 1, "VK_KHR_bind_memory2": 1},
    **{"VK_KHR_dedicated_allocation": 3, "VK_KHR_descriptor_update_template": 1},
    **{"VK_KHR_driver_properties": 1, "VK_KHR_get_memory_requirements2": 1},
    **{"VK_KHR_maintenance1": 2, "VK_KHR_maintenance2": 1, "VK_KHR_maintenance3": 1},
    **{"VK_KHR_push_descriptor": 2, "VK_KHR_relaxed_block_layout": 1, "VK_KHR_spirv_1_4": 1},
    **{"VK_KHR_shader_atomic_int64": 1, "VK_KHR_shader_float16_int8": 1},
    **{"VK_KHR_shader_float_controls": 4, "VK_KHR_shader_subgroup_extended_types": 1},
    **{"VK_KHR_storage_buffer_storage_class": 1, "VK_KHR_timeline_semaphore": 2},
    **{"VK_KHR_uniform_buffer_standard_layout": 1, "VK_KHR_vulkan_memory_model": 3},
    **{"VK_KHR_zero_initialize_workgroup_memory": 1, "VK_EXT_host_query_reset": 1},
    **{"VK_EXT_image_robustness": 1, "VK_EXT_robustness2": 1, "VK_EXT_scalar_block_layout": 1},
    **{"VK_EXT_shader_atomic_float": 1, "VK_EXT_subgroup_size_control": 2},
}

_FEATURES = """
robustBufferAccess robustBufferAccess2 robustImageAccess hostQueryReset timelineSemaphore
shaderInt8 shaderInt16 shaderInt64 shaderFloat16 shaderFloat64
storageBuffer8BitAccess uniformAndStorageBuffer8BitAccess storagePushConstant8
storageBuffer16BitAccess uniformAndStorageBuffer16BitAccess storagePushConstant16
scalarBlockLayout uniformBufferStandardLayout vulkanMemoryModel vulkanMemoryModelDeviceScope
shaderBufferInt64Atomics shaderSharedInt64Atomics shaderZeroInitializeWorkgroupMemory
shaderBufferFloat32Atomics shaderBufferFloat32AtomicAdd
shaderSharedFloat32Atomics shaderSharedFloat32AtomicAdd
shaderSubgroupExtendedTypes subgroupBroadcastDynamicId subgroupSizeControl computeFullSubgroups
shaderImageGatherExtended shaderStorageImageExtendedFormats
shaderStorageImageReadWithoutFormat shaderStorageImageWriteWithoutFormat
shaderUniformBufferArrayDynamicIndexing shaderStorageBufferArrayDynamicIndexing
shaderSampledImageArrayDynamicIndexing shaderStorageImageArrayDynamicIndexing
"""

_ALL_SUB_GROUP_OPERATIONS = 0xFF
# wgpu offers sub-groups only if fragment shaders have them too, and its GLSL `barrier` needs them.
_SUB_GROUP_STAGES = vk.SHADER_STAGE_COMPUTE_BIT | vk.SHADER_STAGE_FRAGMENT_BIT
_DESCRIPTOR_KINDS = """
Resources Samplers SampledImages StorageImages InputAttachments
UniformBuffers StorageBuffers UniformBuffersDynamic StorageBuffersDynamic
"""

# Nothing is drawn, but clients that could draw want at least the values that Vulkan requires.
_DRAWING_LIMITS = {
    **{"maxVertexInputAttributes": 16, "maxVertexInputBindings": 16, "maxViewports": 1},
    **{"maxVertexInputAttributeOffset": 2047, "maxVertexInputBindingStride": 2048},
    **{"maxVertexOutputComponents": 128, "maxFragmentInputComponents": 128},
    **{"maxFragmentOutputAttachments": 8, "maxColorAttachments": 8, "maxSampleMaskWords": 1},
    **{"maxFragmentCombinedOutputResources": MOST_DESCRIPTORS, "subPixelPrecisionBits": 4},
    **{"maxDrawIndexedIndexValue": 2**24 - 1, "maxDrawIndirectCount": 1},
    **{"maxViewportDimensions": (16384, 16384), "viewportBoundsRange": (-32768, 32767)},
    **{"maxFramebufferWidth": 16384, "maxFramebufferHeight": 16384, "maxFramebufferLayers": 256},
    **{"pointSizeRange": (1, 1), "lineWidthRange": (1, 1)},
    **{f"framebuffer{kind}SampleCounts": 1 for kind in ("Color", "Depth", "Stencil")},
    **{f"framebuffer{kind}SampleCounts": 1 for kind in ("NoAttachments", "IntegerColor")},
}

_DESCRIPTOR_LIMITS = {
    f"max{scope}{timing}{kind}": MOST_DESCRIPTORS
    for scope in ("PerStage", "PerStageDescriptor", "DescriptorSet")
    for timing in ("", "UpdateAfterBind")  # The second counts descriptors of either timing.
    for kind in _DESCRIPTOR_KINDS.split()
}

_LIMITS = {
    **{f"maxImageDimension{kind}": images.MAX_2D_SIZE for kind in ("1D", "2D", "Cube")},
    **{"maxImageDimension3D": images.MAX_3D_SIZE, "maxImageArrayLayers": images.MAX_LAYERS},
    **{"maxTexelBufferElements": images.MAX_BUFFER_PIXELS, "maxPushConstantsSize": MOST_PUSH_BYTES},
    **{"maxUniformBufferRange": MOST_BOUND_BYTES, "maxStorageBufferRange": MOST_BOUND_BYTES},
    **{"maxMemoryAllocationCount": 2**32 - 1, "maxSamplerAllocationCount": 2**20},
    **{"maxBoundDescriptorSets": MOST_SETS, "maxPerSetDescriptors": MOST_IN_A_SET},
    **{
        "maxUpdateAfterBindDescriptorsInAllPools": 2**32 - 1,
        "maxPushDescriptors": MOST_DESCRIPTORS,
    },
    **{"maxComputeWorkGroupCount": MOST_GROUPS, "maxTimelineSemaphoreValueDifference": 2**64 - 1},
    **{"subTexelPrecisionBits": 8, "mipmapPrecisionBits": 4, "discreteQueuePriorities": 2},
    "maxSamplerLodBias": images.MOST_BIAS,
    **{"maxSamplerAnisotropy": 1, "storageImageSampleCounts": 1},
    **{f"sampledImage{kind}SampleCounts": 1 for kind in ("Color", "Integer", "Depth", "Stencil")},
    **{"minTexelOffset": -8, "maxTexelOffset": 7, "timestampComputeAndGraphics": True},
    **{"minTexelGatherOffset": -32, "maxTexelGatherOffset": 31, "timestampPeriod": 1},
    **{"minMemoryMapAlignment": runtime.ALIGNMENT, "bufferImageGranularity": 1},
    **{f"min{k}BufferOffsetAlignment": OFFSET_ALIGNMENT for k in ("Texel", "Uniform", "Storage")},
    **{f"optimalBufferCopy{kind}Alignment": 1 for kind in ("Offset", "RowPitch")},
    **{"robustStorageBufferAccessSizeAlignment": 4, "robustUniformBufferAccessSizeAlignment": 4},
    **{"nonCoherentAtomSize": 64, "requiredSubgroupSizeStages": vk.SHADER_STAGE_COMPUTE_BIT},
    **dict.fromkeys(("subgroupSupportedStages", "supportedStages"), _SUB_GROUP_STAGES),
    **dict.fromkeys(
        ("subgroupSupportedOperations", "supportedOperations"), _ALL_SUB_GROUP_OPERATIONS
    ),
    **{
        f"shader{control}Float{bits}": True
        for control in ("SignedZeroInfNanPreserve", "DenormPreserve", "RoundingModeRTE")
        for bits in (16, 32, 64)
    },
    "denormBehaviorIndependence": vk.SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE,
    "roundingModeIndependence": vk.SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE,
}


def sees_host(info: runtime.DeviceInfo) -> bool:
    """Whether some memory has one address for the device and the host."""
    return info.uses_host_memory or info.shares_addresses


def extensions(info: runtime.DeviceInfo) -> dict[str, int]:
    return _EXTENSIONS | ({"VK_KHR_buffer_device_address": 1} if sees_host(info) else {})


def features(info: runtime.DeviceInfo) -> dict[str, bool]:
    return dict.fromkeys(_FEATURES.split(), True) | {"bufferDeviceAddress": sees_host(info)}


def properties(info: runtime.DeviceInfo, number: int) -> dict[str, Any]:
    """`number` tells like devices apart."""
    major, minor, *_ = __version__.split(".")
    kind = {"cpu": vk.PHYSICAL_DEVICE_TYPE_CPU, "gpu": vk.PHYSICAL_DEVICE_TYPE_DISCRETE_GPU}
    if settings.AS_GPU.get():
        kind["cpu"] = vk.PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU
    items = min(info.max_group_items, MOST_GROUP_ITEMS)
    return {
        **_DRAWING_LIMITS,
        **_DESCRIPTOR_LIMITS,
        **_LIMITS,
        "apiVersion": VERSION_1_2,
        "driverVersion": int(major) << 22 | int(minor) << 12,
        # There is no `vendorID`: the hardware's would bring on work-arounds for other drivers.
        "deviceID": number,
        "deviceType": kind.get(info.kind, vk.PHYSICAL_DEVICE_TYPE_OTHER),
        "deviceName": f"lanewise ({info.name[:60]})".encode(),
        "driverName": b"lanewise",
        "driverInfo": f"{__version__}, compute only, not conformant".encode(),
        "deviceUUID": _uuid(info.name, number),
        "driverUUID": _uuid("driver", __version__),
        "pipelineCacheUUID": _uuid("cache", __version__),
        "maxMemoryAllocationSize": info.max_allocation_bytes,
        "maxComputeSharedMemorySize": info.local_memory_bytes,
        "maxComputeWorkGroupInvocations": items,
        "maxComputeWorkGroupSize": (items,) * 3,
        "subgroupSize": info.sub_group_size,
        "minSubgroupSize": info.sub_group_sizes[0],
        "maxSubgroupSize": info.sub_group_sizes[-1],
        "maxComputeWorkgroupSubgroups": items // info.sub_group_sizes[0],
    }


def _uuid(*parts: object) -> tuple[int, ...]:
    return tuple(blake2b(ascii(parts).encode(), digest_size=16).digest())
