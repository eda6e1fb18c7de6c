"""OpenCL's C interface, from which `liblanewise.so` and our `libOpenCL.so.1` are generated.

`lanewise.shim` explains the argument kinds and the calling convention. Each entry calls the
function of the same name in `lanewise.api.opencl.icd`, which also has `attach` and `failed`.
The `root` given to `attach` is the platform's handle.

Listing platforms does not start Python: `platform.c` answers `clGetPlatformIDs`,
`clGetExtensionFunctionAddress` and its `ForPlatform` twin, and `clGetPlatformInfo` for the rows
of `PLATFORM_TEXTS`. Any other platform query, and any that is in error, goes on to Python.
"""

from lanewise import __version__
from lanewise.shim.table import Entry, Library

PLATFORM_EXTENSIONS = ("cl_khr_icd",)

PLATFORM_TEXTS = {
    0x0900: "FULL_PROFILE",  # CL_PLATFORM_PROFILE
    0x0901: f"OpenCL 3.0 lanewise {__version__}",  # CL_PLATFORM_VERSION
    0x0902: "lanewise",  # CL_PLATFORM_NAME
    0x0903: "lanewise",  # CL_PLATFORM_VENDOR
    0x0904: " ".join(PLATFORM_EXTENSIONS),  # CL_PLATFORM_EXTENSIONS
    0x0920: "LW",  # CL_PLATFORM_ICD_SUFFIX_KHR
}

EXTENSION_FUNCTIONS = {
    "clGetKernelSubGroupInfoKHR": "clGetKernelSubGroupInfoKHR",
}
"""What `clGetExtensionFunctionAddress` knows: each name, and the entry that serves it."""

# The ICD dispatch table in order: name, argument kinds, result, and the symbol version under which
# loaders export it. Entries beyond the standard's go at the end, with `-` for a version.
_DISPATCH = """
clGetPlatformIDs                         upp             status   1.0
"""
_ROWS = [line.split() for line in _DISPATCH.strip().splitlines()]

# Hosts call these from static destructors and exit handlers, and treat an error as fatal.
_CLEAN_UP = ("clRelease", "clRetain", "clFinish", "clFlush", "clWaitForEvents", "clSVMFree")

LIBRARY = Library(
    module="lanewise.api.opencl.icd",
    entries=tuple(
        Entry(name, kinds.strip("-"), result, name.startswith(_CLEAN_UP))
        for name, kinds, result, _ in _ROWS
    ),
    unsupported=-59,  # CL_INVALID_OPERATION
    broken=-5,  # CL_OUT_OF_RESOURCES
)

SYMBOL_VERSIONS = {name: f"OPENCL_{version}" for name, _, _, version in _ROWS if version != "-"}
