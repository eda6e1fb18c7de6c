/* Most programs set every argument before every launch, mostly to the value that it already has.
 * Such a call succeeds here, without entering Python. */

enum { REMEMBERED_SLOTS = 256, REMEMBERED_BYTES = 16 };

struct setting {
    uint64_t epoch, kernel, index, size, has_value;
    char value[REMEMBERED_BYTES];
};

static struct setting last_settings[REMEMBERED_SLOTS];
/* Moves on whenever a remembered handle or argument may have come to mean something else. */
static _Atomic uint64_t epoch = 1;
/* Nobody waits for this, so it cannot deadlock in a finaliser or after a fork. */
static atomic_flag settings_busy;

/* Stores a setting and says whether it was there already. */
static bool swap_setting(struct setting *slot, const struct setting *setting) {
    if (atomic_flag_test_and_set_explicit(&settings_busy, memory_order_acquire)) {
        epoch++;
        return false;
    }
    bool same = memcmp(slot, setting, sizeof *slot) == 0;
    *slot = *setting;
    atomic_flag_clear_explicit(&settings_busy, memory_order_release);
    return same;
}

static int32_t c_clSetKernelArg(uint64_t kernel, uint32_t index, size_t size, const void *value) {
    struct setting setting = {epoch, kernel, index, size, value != NULL};
    bool fits = !value || size <= REMEMBERED_BYTES;
    if (value && fits) memcpy(setting.value, value, size);
    /* Handles are 8 bytes apart, so neighbouring kernels get runs of 17 slots. */
    struct setting *slot = &last_settings[(kernel / 8 * 17 + index) % REMEMBERED_SLOTS];
    if (swap_setting(slot, &setting) && fits) return 0;
    int32_t status = python_clSetKernelArg(kernel, index, size, (uint64_t)value);
    if (status) epoch++;
    return status;
}

#define SETS_POINTER(name)                                                       \
    static int32_t c_##name(uint64_t kernel, uint32_t index, uint64_t address) { \
        epoch++;                                                                 \
        return python_##name(kernel, index, address);                            \
    }

SETS_POINTER(clSetKernelArgSVMPointer)
SETS_POINTER(clSetKernelArgMemPointerINTEL)

#define FORGETS_SETTINGS(name)                 \
    static int32_t c_##name(uint64_t handle) { \
        epoch++;                               \
        return python_##name(handle);          \
    }

FORGETS_SETTINGS(clReleaseKernel)
FORGETS_SETTINGS(clReleaseMemObject)
FORGETS_SETTINGS(clReleaseSampler)
