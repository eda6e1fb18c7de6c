/* A vendor with one device, which misbehaves as its macros say. It can run no real kernel, so it
 * has no compiler unless BUILD_FAILS or WRONG_RESULT asks for one. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef EXTENSIONS
#define EXTENSIONS "cl_khr_icd"
#endif
#ifndef HAS_DEVICE
#define HAS_DEVICE 1
#endif
#ifndef ON_LOAD
#define ON_LOAD
#endif
#if defined BUILD_FAILS || defined WRONG_RESULT
#define HAS_COMPILER 1
#else
#define HAS_COMPILER 0
#endif

int helper(void);
static cl_icd_dispatch dispatch, *object = &dispatch;

__attribute__((constructor)) static void load(void) { ON_LOAD; }

static cl_int answer(const void *data, size_t bytes, void *value, size_t *size) {
    if (value) memcpy(value, data, bytes);
    if (size) *size = bytes;
    return CL_SUCCESS;
}

static cl_int platform_info(void *platform, cl_uint name, size_t room, void *value, size_t *size) {
    const char *text = name == CL_PLATFORM_EXTENSIONS ? EXTENSIONS
                       : name == CL_PLATFORM_VERSION  ? "OpenCL 1.2 fake"
                                                      : NAME;
    return answer(text, strlen(text) + 1, value, size);
}

static cl_int device_ids(void *platform, cl_ulong type, cl_uint room, void **ids, cl_uint *count) {
    if (count) *count = !!(HAS_DEVICE);
    if (ids) ids[0] = &object;
    return HAS_DEVICE ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

static cl_int device_info(void *device, cl_uint name, size_t room, void *value, size_t *size) {
    if (name == CL_DEVICE_COMPILER_AVAILABLE) return answer(&(int){HAS_COMPILER}, 4, value, size);
    return answer(NAME " chip", sizeof NAME " chip", value, size);
}

static cl_int build(void) {
#ifdef BUILD_FAILS
    return CL_BUILD_PROGRAM_FAILURE;
#endif
    return CL_SUCCESS;
}

static cl_int build_info(void *p, void *device, cl_uint name, size_t room, void *value, size_t *size) {
    return answer("ld: cannot find crti.o", 23, value, size);
}

static void *create(void) { return &object; }
static cl_int succeed(void) { return CL_SUCCESS; }

static cl_int platform_ids(cl_uint room, void **platforms, cl_uint *count) {
    dispatch.clGetPlatformInfo = (void *)platform_info;
    dispatch.clGetDeviceIDs = (void *)device_ids;
    dispatch.clGetDeviceInfo = (void *)device_info;
    dispatch.clBuildProgram = (void *)build;
    dispatch.clGetProgramBuildInfo = (void *)build_info;
    dispatch.clCreateContext = (void *)create;
    dispatch.clCreateCommandQueue = (void *)create;
    dispatch.clCreateProgramWithSource = (void *)create;
    dispatch.clCreateBuffer = (void *)create;
    dispatch.clCreateKernel = (void *)create;
    dispatch.clSetKernelArg = (void *)succeed;
    dispatch.clEnqueueNDRangeKernel = (void *)succeed;
    dispatch.clEnqueueReadBuffer = (void *)succeed;
    dispatch.clFinish = (void *)succeed;
    if (platforms) platforms[0] = &object;
    if (count) *count = 1;
    return CL_SUCCESS;
}

void *clGetExtensionFunctionAddress(const char *name) {
    if (strcmp(name, "clGetPlatformInfo") == 0) return platform_info;
    return strcmp(name, "clIcdGetPlatformIDsKHR") == 0 ? platform_ids : NULL;
}
