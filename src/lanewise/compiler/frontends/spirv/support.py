"""The versions, capabilities and extensions that OpenCL's modules may use, and shaders."""

VERSIONS = tuple((1, minor) for minor in range(7))
INSTRUCTION_SETS = ("OpenCL.std",)

CAPABILITIES = {
    **{4: "Addresses", 5: "Linkage", 6: "Kernel", 7: "Vector16", 8: "Float16Buffer"},
    **{9: "Float16", 10: "Float64", 11: "Int64", 12: "Int64Atomics", 13: "ImageBasic"},
    **{14: "ImageReadWrite", 18: "Groups", 20: "LiteralSampler", 22: "Int16"},
    **{38: "GenericPointer", 39: "Int8", 43: "Sampled1D", 44: "Image1D", 46: "SampledBuffer"},
    **{47: "ImageBuffer", 58: "SubgroupDispatch", 61: "GroupNonUniform", 71: "UniformDecoration"},
    **{62: "GroupNonUniformVote", 63: "GroupNonUniformArithmetic", 64: "GroupNonUniformBallot"},
    **{65: "GroupNonUniformShuffle", 66: "GroupNonUniformShuffleRelative"},
    **{67: "GroupNonUniformClustered", 6026: "GroupNonUniformRotateKHR"},
    **{5568: "SubgroupShuffleINTEL", 5569: "SubgroupBufferBlockIOINTEL"},
    **{5570: "SubgroupImageBlockIOINTEL", 5629: "ExpectAssumeKHR", 6025: "BitInstructions"},
    **{5612: "AtomicFloat32MinMaxEXT", 5613: "AtomicFloat64MinMaxEXT"},
    **{6033: "AtomicFloat32AddEXT", 6034: "AtomicFloat64AddEXT"},
    **{6017: "DotProductInput4x8Bit", 6018: "DotProductInput4x8BitPacked", 6019: "DotProduct"},
    6400: "GroupUniformArithmeticKHR",
}
EXTENSIONS = (
    *("SPV_KHR_bit_instructions", "SPV_KHR_expect_assume", "SPV_KHR_integer_dot_product"),
    *("SPV_KHR_linkonce_odr", "SPV_KHR_no_integer_wrap_decoration", "SPV_KHR_subgroup_rotate"),
    *("SPV_KHR_uniform_group_instructions", "SPV_EXT_shader_atomic_float_add"),
    *("SPV_EXT_shader_atomic_float_min_max", "SPV_INTEL_subgroups"),
)

# DPC++ uses these without asking. Most are hints; the rest work as far as it needs them to.
TOLERATED = {
    **{5837: "FPFastMathModeINTEL", 5844: "ArbitraryPrecisionIntegersINTEL", 6094: "OptNoneEXT"},
    **{5886: "UnstructuredLoopControlsINTEL", 5888: "FPGALoopControlsINTEL"},
    **{5892: "KernelAttributesINTEL", 5910: "MemoryAccessAliasingINTEL"},
    **{5935: "USMStorageClassesINTEL", 5619: "VectorAnyINTEL", 6114: "DebugInfoModuleINTEL"},
    **{6187: "GlobalVariableHostAccessINTEL", 6441: "CacheControlsINTEL"},
    **{6029: "FloatControls2", 6460: "RegisterLimitsINTEL"},
}
SHADER = 1
SHADER_CAPABILITIES = {
    **{
        number: CAPABILITIES[number]
        for number in (9, 10, 11, 12, 22, 39, 43, 44, 46, 47, *range(61, 68), 71, 5612, 5613)
    },
    **{number: CAPABILITIES[number] for number in (5629, 6017, 6018, 6019, 6026, 6033, 6034)},
    **{0: "Matrix", SHADER: "Shader", 25: "ImageGatherExtended", 50: "ImageQuery"},
    **{49: "StorageImageExtendedFormats", 55: "StorageImageReadWithoutFormat"},
    **{56: "StorageImageWriteWithoutFormat", 68: "GroupNonUniformQuad", 4437: "DeviceGroup"},
    **{4433: "StorageBuffer16BitAccess", 4434: "UniformAndStorageBuffer16BitAccess"},
    **{4448: "StorageBuffer8BitAccess", 4449: "UniformAndStorageBuffer8BitAccess"},
    **{4435: "StoragePushConstant16", 4450: "StoragePushConstant8", 4464: "DenormPreserve"},
    **{4466: "SignedZeroInfNanPreserve", 4467: "RoundingModeRTE", 5301: "ShaderNonUniform"},
    **dict.fromkeys((28, 29, 30, 31, 5304, 5305), "ArrayDynamicIndexing"),
    **dict.fromkeys((5306, 5307, 5308, 5309, 5311, 5312), "ArrayNonUniformIndexing"),
    **{5345: "VulkanMemoryModel", 5346: "VulkanMemoryModelDeviceScope"},
    **{5347: "PhysicalStorageBufferAddresses", 6016: "DotProductInputAll"},
}
# They serve other stages, whose entry points a module may have beside its compute shaders.
OTHER_STAGES = (2, 3, 23, 24, 32, 33, 35, 51, 52, 57, 4427, 4436, 4439, 5379)

# Only so that a refusal can name them.
LACKING = {
    **{15: "ImageMipmap", 17: "Pipes", 19: "DeviceEnqueue", 27: "StorageImageMultisample"},
    **{34: "ImageCubeArray", 41: "SparseResidency", 45: "SampledCubeArray", 42: "MinLod"},
    **{4423: "SubgroupBallotKHR", 4428: "WorkgroupMemoryExplicitLayoutKHR"},
    **{4431: "SubgroupVoteKHR", 4441: "VariablePointersStorageBuffer", 4442: "VariablePointers"},
    **{4465: "DenormFlushToZero", 4468: "RoundingModeRTZ", 4472: "RayQueryKHR"},
    **{5016: "Int64ImageEXT", 5116: "BFloat16TypeKHR", 5302: "RuntimeDescriptorArray"},
    **{59: "NamedBarrier", 60: "PipeStorage", 5055: "ShaderClockKHR"},
    **{4473: "UntypedPointersKHR", 5603: "FunctionPointersINTEL", 5606: "AsmINTEL"},
    **{
        5616: "AtomicFloat16MinMaxEXT",
        5617: "VectorComputeINTEL",
    },
    **{5817: "VariableLengthArrayINTEL", 6022: "CooperativeMatrixKHR", 6089: "LongCompositesINTEL"},
    **{6095: "AtomicFloat16AddEXT", 6115: "BFloat16ConversionINTEL", 6141: "SplitBarrierINTEL"},
    **{6169: "FPMaxErrorINTEL", 6528: "BindlessImagesINTEL"},
}
NAMES = CAPABILITIES | SHADER_CAPABILITIES | LACKING
