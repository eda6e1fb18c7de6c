"""What the OpenCL C front end accepts: versions, extensions and optional features."""

# By the value of `-cl-std`. OpenCL C 2.0 is accepted but not listed, as it demands pipes.
STANDARDS = (
    *("CL1.0", "CL1.1", "CL1.2", "CL2.0", "CL3.0", "CL3.1"),
    *("CLC++", "CLC++1.0", "CLC++2021"),
)
DEFAULT_STANDARD = "CL1.2"
VERSIONS = ((1, 0), (1, 1), (1, 2), (3, 0), (3, 1))
CXX_VERSION = (2021, 0)

EXTENSIONS = (
    "cl_khr_byte_addressable_store",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_3d_image_writes",
    "cl_khr_depth_images",
    "cl_khr_extended_bit_ops",
    "cl_khr_integer_dot_product",
    "cl_khr_subgroups",
    "cl_khr_subgroup_extended_types",
    "cl_khr_subgroup_non_uniform_vote",
    "cl_khr_subgroup_ballot",
    "cl_khr_subgroup_non_uniform_arithmetic",
    "cl_khr_subgroup_shuffle",
    "cl_khr_subgroup_shuffle_relative",
    "cl_khr_subgroup_clustered_reduce",
    "cl_khr_subgroup_rotate",
    "cl_intel_subgroups",
    "cl_intel_required_subgroup_size",
    "cl_ext_float_atomics",
    "cl_ext_cxx_for_opencl",
)

FEATURES = (
    "__opencl_c_3d_image_writes",
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_fp64",
    "__opencl_c_generic_address_space",
    "__opencl_c_images",
    "__opencl_c_int64",
    "__opencl_c_integer_dot_product_input_4x8bit",
    "__opencl_c_integer_dot_product_input_4x8bit_packed",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_read_write_images",
    "__opencl_c_subgroups",
    "__opencl_c_work_group_collective_functions",
    # Of cl_ext_float_atomics: every operation, on float and double, in both address spaces.
    *(
        f"__opencl_c_ext_{real}_{space}_atomic_{operation}"
        for real in ("fp32", "fp64")
        for space in ("global", "local")
        for operation in ("add", "min_max")
    ),
)
