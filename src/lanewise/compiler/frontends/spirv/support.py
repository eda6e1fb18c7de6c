"""The versions, capabilities and extensions that OpenCL modules may use."""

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
# Only so that a refusal can name them.
LACKING = {
    **{0: "Matrix", 1: "Shader", 15: "ImageMipmap", 17: "Pipes", 19: "DeviceEnqueue"},
    **{59: "NamedBarrier", 60: "PipeStorage", 68: "GroupNonUniformQuad", 5055: "ShaderClockKHR"},
    **{4473: "UntypedPointersKHR", 5603: "FunctionPointersINTEL", 5606: "AsmINTEL"},
    **{5616: "AtomicFloat16MinMaxEXT", 5617: "VectorComputeINTEL", 6016: "DotProductInputAll"},
    **{5817: "VariableLengthArrayINTEL", 6022: "CooperativeMatrixKHR", 6089: "LongCompositesINTEL"},
    **{6095: "AtomicFloat16AddEXT", 6115: "BFloat16ConversionINTEL", 6141: "SplitBarrierINTEL"},
    **{6169: "FPMaxErrorINTEL", 6528: "BindlessImagesINTEL"},
}
