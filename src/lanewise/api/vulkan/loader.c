/* How Vulkan's loader finds the driver's functions, and those that are not Python's alone. */

enum { VK_ERROR_INCOMPATIBLE_DRIVER = -9, OLDEST_INTERFACE = 2, NEWEST_INTERFACE = 5 };

struct command {
    const char *name;
    void *function;
    bool of_device;
};

/* `entry_points.py` defines it. The last row has no name. */
static const struct command *all_commands(void);

static uint64_t do_nothing(void) { return 0; }

/* Once Python has shut down, waits succeed at once, and a counter must agree with them. */
static int32_t c_vkGetSemaphoreCounterValue(uint64_t device, uint64_t *semaphore, uint64_t *value) {
    if (python_state == RUNNING && py.Py_IsInitialized())
        return python_vkGetSemaphoreCounterValue(device, (uint64_t)semaphore, (uint64_t)value);
    *value = *semaphore;
    return 0;
}

static void *find_command(const char *name, bool of_device) {
    for (const struct command *row = all_commands(); name && row->name; row++)
        if (row->of_device >= of_device && strcmp(name, row->name) == 0) return row->function;
    return NULL;
}

static void *c_vkGetInstanceProcAddr(void *instance, const char *name) {
    return find_command(name, false);
}

static void *c_vkGetDeviceProcAddr(void *device, const char *name) {
    return find_command(name, true);
}

EXPORT void *vk_icdGetInstanceProcAddr(void *instance, const char *name) {
    return find_command(name, false);
}

/* For commands that the loader has never heard of. We have none. */
EXPORT void *vk_icdGetPhysicalDeviceProcAddr(void *instance, const char *name) { return NULL; }

EXPORT int32_t vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *version) {
    if (*version > NEWEST_INTERFACE) *version = NEWEST_INTERFACE;
    return *version < OLDEST_INTERFACE ? VK_ERROR_INCOMPATIBLE_DRIVER : 0;
}
