/* OKRA's C interface, as lanewise offers it. Link with -lokra_x86_64 (on Arm, -lokra_aarch64).
 *
 * Any thread may call, but a kernel is for one thread at a time. */
#ifndef OKRA_H
#define OKRA_H

#include <stddef.h>
#include <stdint.h>

#define OKRA_API
#define OKRA_LANEWISE 1 /* The additions at the end of this file are there. */

#ifdef __cplusplus
extern "C" {
#endif

/* Used only through pointers. */
typedef uint64_t okra_context_t;
typedef uint64_t okra_kernel_t;

typedef struct okra_range_s {
    uint32_t dimension;      /* 1, 2 or 3. Sizes beyond it are ignored. */
    uint32_t global_size[3]; /* In work-items, each at least 1. */
    uint32_t group_size[3];  /* All 0, for the library to pick; or all set, up to 2048 in all. */
    uint32_t reserved;
} okra_range_t;

typedef enum okra_status_t {
    OKRA_SUCCESS = 0,
    OKRA_CONTEXT_NO_DEVICE_FOUND = 1,
    OKRA_CONTEXT_QUEUE_CREATION_FAILED = 2,
    OKRA_SET_MEMORY_POLICY_FAILED = 3,
    OKRA_MEMORY_REGISTRATION_FAILED = 4,
    OKRA_MEMORY_DEREGISTRATION_FAILED = 5,
    OKRA_CONTEXT_CREATE_FAILED = 6,
    OKRA_CONTEXT_ALREADY_EXIST = 7,
    OKRA_KERNEL_HSAIL_ASSEMBLING_FAILED = 8,
    OKRA_KERNEL_FINALIZE_FAILED = 9,
    OKRA_KERNEL_CREATE_FAILED = 10,
    OKRA_KERNEL_ELF_INITIALIZATION_FAILED = 11,
    OKRA_KERNEL_INVALID_ELF_CONTAINER = 12,
    OKRA_KERNEL_INVALID_SECTION_HEADER = 13,
    OKRA_KERNEL_MISSING_DATA_SECTION = 14,
    OKRA_KERNEL_MISSING_CODE_SECTION = 15,
    OKRA_KERNEL_MISSING_OPERAND_SECTION = 16,
    OKRA_KERNEL_MISSING_DEBUG_SECTION = 17,
    OKRA_LOAD_BRIG_FAILED = 18,
    OKRA_UNLOAD_BRIG_FAILED = 19,
    OKRA_KERNEL_CREATE_FROM_BINARY_FAILED = 20,
    OKRA_KERNEL_PUSH_KERNARG_FAILED = 21,
    OKRA_KERNEL_CLEARARG_FAILED = 22,
    OKRA_RANGE_INVALID_DIMENSION = 23,
    OKRA_RANGE_INVALID_GLOBAL_SIZE = 24,
    OKRA_RANGE_INVALID_GROUP_SIZE = 25,
    OKRA_EXECUTE_FAILED = 26,
    OKRA_DISPOSE_FAILED = 27,
    OKRA_INVALID_ARGUMENT = 28,
    OKRA_UNKNOWN = 29
} okra_status_t;

/* The context of the first device that shares the host's address space. Every call gives the same
 * one, which lasts, with its kernels, until it has been disposed of as many times. */
okra_status_t okra_get_context(okra_context_t **context);
okra_status_t okra_dispose_context(okra_context_t *context);

/* `source` is HSAIL of any dialect, or OpenCL C. The "&" of `entry` is optional. */
okra_status_t okra_create_kernel(okra_context_t *context, const char *source, const char *entry,
                                 okra_kernel_t **kernel);
/* `binary` is BRIG, bare or in ELF; SPIR-V; what `lanewise compile` writes; or source text. */
okra_status_t okra_create_kernel_from_binary(okra_context_t *context, const char *binary,
                                             size_t size, const char *entry,
                                             okra_kernel_t **kernel);
okra_status_t okra_dispose_kernel(okra_kernel_t *kernel);

/* Each appends an argument. They stay until they are cleared, and surplus ones are ignored. */
okra_status_t okra_push_pointer(okra_kernel_t *kernel, void *address);
okra_status_t okra_push_boolean(okra_kernel_t *kernel, unsigned char value);
okra_status_t okra_push_byte(okra_kernel_t *kernel, char value);
okra_status_t okra_push_int(okra_kernel_t *kernel, int value);
okra_status_t okra_push_long(okra_kernel_t *kernel, long value);
okra_status_t okra_push_float(okra_kernel_t *kernel, float value);
okra_status_t okra_push_double(okra_kernel_t *kernel, double value);
okra_status_t okra_clear_args(okra_kernel_t *kernel);

/* Returns when the kernel has ended. */
okra_status_t okra_execute_kernel(okra_context_t *context, okra_kernel_t *kernel,
                                  okra_range_t *range);

/* The rest is what lanewise adds. */

/* Why this thread's latest failed call failed, or "". It is valid until the next one fails. */
const char *okra_get_last_error(void);

typedef struct okra_device_info_s {
    char name[128];
    char kind[16]; /* "cpu", "gpu" or "accelerator". */
    uint64_t memory_bytes;
    uint32_t compute_units;
    uint32_t max_group_size;
    uint32_t shares_host_memory; /* If not, it needs OKRA_REGISTERED_MEMORY_ONLY. */
    uint32_t reserved;
} okra_device_info_t;

okra_status_t okra_get_device_count(uint32_t *count);
okra_status_t okra_get_device_info(uint32_t device, okra_device_info_t *info);

/* A promise that kernels reach only registered memory, and only through their pointer arguments. */
#define OKRA_REGISTERED_MEMORY_ONLY 1u

/* Like okra_get_context, for any device. `flags` is 0 or the above. */
okra_status_t okra_get_device_context(uint32_t device, uint32_t flags, okra_context_t **context);

/* Kernels do not write the range, so it is never copied back. */
#define OKRA_READ_ONLY 1u

/* A device with memory of its own gets a copy of the range before each launch that has a pointer
 * into it, and the host gets it back afterwards. `flags` is 0 or the above. */
okra_status_t okra_register_memory(okra_context_t *context, void *address, size_t size,
                                   uint32_t flags);
okra_status_t okra_deregister_memory(okra_context_t *context, void *address);

typedef struct okra_module_s {
    const void *data; /* Anything that okra_create_kernel_from_binary takes. */
    size_t size;
} okra_module_t;

/* Links modules, and makes one kernel of theirs. */
okra_status_t okra_create_kernel_from_modules(okra_context_t *context, const okra_module_t *modules,
                                              uint32_t count, const char *entry,
                                              okra_kernel_t **kernel);

#ifdef __cplusplus
}
#endif

#endif
