/* How Vulkan's loader finds the driver's functions. `entry_points.py` puts the table `commands`
 * before this. */

enum { VK_ERROR_INCOMPATIBLE_DRIVER = -9, OLDEST_INTERFACE = 2, NEWEST_INTERFACE = 5 };

static void *find_command(const char *name, bool of_device) {
    for (const struct command *row = commands; name && row->name; row++)
        if (row->of_device >= of_device && strcmp(name, row->name) == 0) return row->function;
    return NULL;
}

static void *get_instance_proc_addr(void *instance, const char *name) {
    return find_command(name, false);
}

static void *get_device_proc_addr(void *device, const char *name) {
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
