/* An old loader of OpenCL 1.2. It takes OCL_ICD_VENDORS for a folder, to which it adds no slash,
 * and knows no other variable. With FAULTY it loses every vendor. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <dirent.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
    static cl_platform_id found[16];
    static cl_uint total, has_looked;
    const char *folder = getenv("OCL_ICD_VENDORS") ?: FOLDER;
    DIR *listing = has_looked++ || FAULTY ? NULL : opendir(folder);
    for (struct dirent *entry; listing && (entry = readdir(listing));) {
        char path[4096];
        snprintf(path, sizeof path, "%s%s", folder, entry->d_name);
        FILE *file = fopen(path, "r");
        void *library = file && fscanf(file, "%4095[^\n]", path) == 1 ? dlopen(path, RTLD_NOW) : 0;
        if (!library) continue;
        void *(*find)(const char *) = dlsym(library, "clGetExtensionFunctionAddress");
        __typeof__(clGetPlatformIDs) *list = find("clIcdGetPlatformIDsKHR");
        total += list(1, found + total, NULL) == CL_SUCCESS;
    }
    for (cl_uint i = 0; i < room && i < total; i++) platforms[i] = found[i];
    if (count) *count = total;
    return total ? CL_SUCCESS : -1001;
}

cl_int clGetPlatformInfo(cl_platform_id id, cl_uint name, size_t room, void *value, size_t *size) {
    return (*(cl_icd_dispatch **)id)->clGetPlatformInfo(id, name, room, value, size);
}

const char newest_function[] = "clCompileProgram";
