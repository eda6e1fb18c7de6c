/* What an ICD loader asks of every vendor, answered without starting Python.
 * `libraries.py` puts the tables `platform_texts` and `extension_functions` before this. */

enum { CL_INVALID_VALUE = -30, CL_PLATFORM_NOT_FOUND_KHR = -1001 };

/* A process may be shown several installed copies of lanewise. They share one Python, so only
 * the first to be loaded, which the library's name then stands for, offers a platform. */
static bool is_first_copy(void) {
    Dl_info first, self;
    void *library = dlopen("liblanewise.so", RTLD_LAZY | RTLD_NOLOAD);
    return !library || !dladdr(dlsym(library, "clIcdGetPlatformIDsKHR"), &first) ||
           !dladdr(&root, &self) || first.dli_fbase == self.dli_fbase;
}

static int32_t list_platforms(bool offered, uint32_t room, struct handle **platforms,
                              uint32_t *count) {
    if (platforms ? room == 0 : !count) return CL_INVALID_VALUE;
    if (count) *count = offered;
    if (!offered) return CL_PLATFORM_NOT_FOUND_KHR;
    if (platforms) platforms[0] = &root;
    return 0;
}

static int32_t c_clGetPlatformIDs(uint32_t room, struct handle **platforms, uint32_t *count) {
    return list_platforms(true, room, platforms, count);
}

/* The ICD loader whose code is at `address`, or NULL if that is some other library. It is kept
 * loaded, so that it never has to ask for our platform again. */
static void *loader_at(void *address) {
    Dl_info caller, owner;
    if (!dladdr(address, &caller)) return NULL;
    void *library = dlopen(caller.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    if (!library) return NULL;
    if (dladdr(dlsym(library, "clGetPlatformIDs"), &owner) && owner.dli_fbase == caller.dli_fbase)
        return library;
    dlclose(library);
    return NULL;
}

/* Some loaders ask again for each file or variable that names us, and list every answer. So each
 * loader of the process is given the platform once. */
static int32_t list_platforms_once(uint32_t room, struct handle **platforms, uint32_t *count) {
    enum { MAX_LOADERS = 16 };
    static void *_Atomic served[MAX_LOADERS];
    static atomic_uint served_count;
    void *loader = loader_at(__builtin_return_address(0));
    bool offered = is_first_copy();
    for (int i = 0; loader && i < MAX_LOADERS; i++) offered &= served[i] != loader;
    int32_t status = list_platforms(offered, room, platforms, count);
    if (status == 0 && platforms && loader) served[served_count++ % MAX_LOADERS] = loader;
    return status;
}

static int32_t c_clGetPlatformInfo(struct handle *platform, uint32_t name, size_t room, char *value,
                                   size_t *size_out) {
    for (const struct platform_text *row = platform_texts; row->text; row++) {
        size_t size = strlen(row->text) + 1;
        if (row->name != name || (platform && platform != &root) || (value && room < size)) continue;
        if (value) memcpy(value, row->text, size);
        if (size_out) *size_out = size;
        return 0;
    }
    return python_clGetPlatformInfo((uint64_t)platform, name, room, (uint64_t)value,
                                    (uint64_t)size_out);
}

/* ocl-icd puts the platform with the most GPUs first. To be installed must not change which one a
 * program gets by default, so we own up to none when the loader asks for itself: that is, from
 * anywhere but its own clGetDeviceIDs. */
static int32_t c_clGetDeviceIDs(struct handle *platform, uint64_t type, uint32_t room,
                                struct handle **devices, uint32_t *count) {
    enum { CL_DEVICE_TYPE_GPU = 4, CL_DEVICE_NOT_FOUND = -1 };
    void *from = __builtin_return_address(0), *loader;
    Dl_info caller;
    if (type == CL_DEVICE_TYPE_GPU && !devices && count && (loader = loader_at(from))) {
        dlclose(loader);
        if (dladdr(from, &caller) && !caller.dli_sname) {
            *count = 0;
            return CL_DEVICE_NOT_FOUND;
        }
    }
    return python_clGetDeviceIDs((uint64_t)platform, type, room, (uint64_t)devices,
                                 (uint64_t)count);
}

static void *c_clGetExtensionFunctionAddress(const char *name) {
    if (!name) return NULL;
    if (strcmp(name, "clIcdGetPlatformIDsKHR") == 0) return list_platforms_once;
    if (strcmp(name, "clGetPlatformInfo") == 0) return c_clGetPlatformInfo;
    for (const struct extension_function *row = extension_functions; row->name; row++)
        if (strcmp(name, row->name) == 0) return row->function;
    return NULL;
}

static void *c_clGetExtensionFunctionAddressForPlatform(struct handle *platform, const char *name) {
    return platform == &root ? c_clGetExtensionFunctionAddress(name) : NULL;
}

/* The table holds the static names, because these would bind to the loader's functions. */
EXPORT __typeof__(list_platforms_once) clIcdGetPlatformIDsKHR
    __attribute__((alias("list_platforms_once")));
EXPORT __typeof__(c_clGetPlatformInfo) clGetPlatformInfo
    __attribute__((alias("c_clGetPlatformInfo")));
EXPORT __typeof__(c_clGetExtensionFunctionAddress) clGetExtensionFunctionAddress
    __attribute__((alias("c_clGetExtensionFunctionAddress")));
