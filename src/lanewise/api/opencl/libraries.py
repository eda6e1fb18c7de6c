"""The C source of `liblanewise.so`, and of the `libOpenCL.so.1` that stands in for a loader."""

from lanewise.api.opencl.entry_points import (
    EXTENSION_FUNCTIONS,
    LIBRARY,
    PLATFORM_TEXTS,
    SYMBOL_VERSIONS,
)
from lanewise.shim import generate

_ANSWERED_IN_C = (
    "clGetPlatformIDs",
    "clGetPlatformInfo",
    "clGetDeviceIDs",
    "clGetExtensionFunctionAddress",
    "clGetExtensionFunctionAddressForPlatform",
    "clSetKernelArg",
    "clSetKernelArgSVMPointer",
    "clSetKernelArgMemPointerINTEL",
    "clReleaseKernel",
    "clReleaseMemObject",
    "clReleaseSampler",
)

_FIND_DISPATCH = """
#include <stdint.h>
int32_t clIcdGetPlatformIDsKHR(uint32_t, void *const **[], uint32_t *);
static void *const *dispatch;
__attribute__((constructor)) static void find_dispatch(void) {
    void *const **platform;
    if (clIcdGetPlatformIDsKHR(1, &platform, 0) == 0) dispatch = *platform;
}
"""


def driver_source() -> str:
    texts = "".join(f"{{{key}, {generate.c_string(v)}}}, " for key, v in PLATFORM_TEXTS.items())
    functions = "".join(
        f'{{"{key}", {"c" if entry in _ANSWERED_IN_C else "python"}_{entry}}}, '
        for key, entry in EXTENSION_FUNCTIONS.items()
    )
    own_code = f"""
#include "api/opencl/arguments.c"
static const struct platform_text {{ uint32_t name; const char *text; }}
    platform_texts[] = {{{texts}{{0}}}};
static const struct extension_function {{ const char *name; void *function; }}
    extension_functions[] = {{{functions}{{0}}}};
#include "api/opencl/platform.c"
"""
    return generate.source(LIBRARY, own_code, _ANSWERED_IN_C)


def loader_source() -> str:
    return _FIND_DISPATCH + generate.forwarders(LIBRARY, SYMBOL_VERSIONS)


def loader_versions() -> str:
    return generate.version_script(SYMBOL_VERSIONS)
