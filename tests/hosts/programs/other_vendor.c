/* The least that a loader accepts as a vendor: a platform named "other", with no devices. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <string.h>

static cl_int platform_info(cl_platform_id platform, cl_platform_info name, size_t room,
                            void *value, size_t *size) {
    const char *text = name == CL_PLATFORM_EXTENSIONS ? "cl_khr_icd"
                       : name == CL_PLATFORM_VERSION  ? "OpenCL 1.2 other"
                                                      : "other";
    if (value) strncpy(value, text, room);
    if (size) *size = strlen(text) + 1;
    return CL_SUCCESS;
}

static cl_int device_ids(cl_platform_id platform, cl_device_type type, cl_uint room,
                         cl_device_id *devices, cl_uint *count) {
    if (count) *count = 0;
    return CL_DEVICE_NOT_FOUND;
}

static cl_icd_dispatch dispatch = {.clGetPlatformInfo = platform_info, .clGetDeviceIDs = device_ids};
static cl_icd_dispatch *platform = &dispatch;

static cl_int platform_ids(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
    if (platforms) platforms[0] = (cl_platform_id)&platform;
    if (count) *count = 1;
    return CL_SUCCESS;
}

void *clGetExtensionFunctionAddress(const char *name) {
    if (strcmp(name, "clGetPlatformInfo") == 0) return platform_info;
    return strcmp(name, "clIcdGetPlatformIDsKHR") == 0 ? platform_ids : NULL;
}
