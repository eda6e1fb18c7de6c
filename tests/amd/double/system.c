// Agents and memory.
#include "double.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pid_t owner;
char *chips[8];
static int last_agent;
static size_t used[8];
static struct memory *memories;
struct work *culprit;
static hsa_amd_system_event_callback_t on_event;

void breach(const char *function, const char *rule) {
    fprintf(stderr, "ROCr's double: in %s, this must hold: %s\n", function, rule);
    _exit(99);
}

int flawed(int agent, const char *flaw) {
    return agent == last_agent && !strcmp(getenv("DOUBLE_FLAW") ?: "", flaw);
}

int enter(void) {
    REQUIRE(owner == getpid());  // After hsa_init, and not after fork.
    return pthread_mutex_lock(&lock);
}

void leave(int *unused) {
    struct work *work = culprit;
    culprit = 0;
    pthread_mutex_unlock(&lock);
    if (work && flawed(work->agent, "trap")) {
        work->queue->on_error(HSA_STATUS_ERROR_EXCEPTION, &work->queue->public, 0);
    } else if (work && flawed(work->agent, "scratch")) {
        work->queue->on_error(HSA_STATUS_ERROR_OUT_OF_RESOURCES, &work->queue->public, 0);
    } else if (work) {
        hsa_amd_event_t event = {HSA_AMD_GPU_MEMORY_FAULT_EVENT, {{{work->agent}, 0xbad000}}};
        if (flawed(work->agent, "reset")) event.event_type = (int)HW_EXCEPTION_EVENT;
        if (!on_event || on_event(&event, 0)) abort();
    }
}

void *object(uint64_t handle, const char *type) {
    REQUIRE(handle && *(const char **)handle && !strcmp(*(const char **)handle, type));
    return (void *)handle;
}

uint64_t ticks(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (now.tv_sec + 12345) * 100000000ul + now.tv_nsec / 10;
}

struct memory *find(const void *address, size_t size, int agent) {
    struct memory *each = memories;
    while (each &&
           ((char *)address < each->start || (char *)address + size > each->start + each->size))
        each = each->next;
    REQUIRE(each && "the range lies in one allocation");
    REQUIRE(!agent || each->agents >> agent & 1);
    return each;
}

char *map(size_t size, int pool) {
    struct memory *memory = NEW(memory);
    int protection = pool % 4 == COARSE ? PROT_NONE : PROT_READ | PROT_WRITE;
    char *start = mmap(0, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(start, size, MADV_DONTFORK);
    *memory = (struct memory){memories, start, size, pool, 1 << pool / 4};
    memories = memory;
    used[pool / 4] += size;
    return start;
}

void unmap(void *start) {
    struct memory *memory = find(start, 1, 0), **link = &memories;
    REQUIRE(memory->start == start);
    while (*link != memory) link = &(*link)->next;
    *link = memory->next;
    used[memory->pool / 4] -= memory->size;
    munmap(start, memory->size);
}

void protect_gpus(int protection) {
    for (struct memory *each = memories; each; each = each->next)
        if (each->pool % 4 == COARSE) mprotect(each->start, each->size, protection);
}

// The system and its agents.

hsa_status_t hsa_init(void) {
    char *list = strdup(getenv("DOUBLE_CHIPS"));
    last_agent = CPU;
    for (char *chip = strtok(list, ","); chip; chip = strtok(0, ",")) chips[++last_agent] = chip;
    owner = getpid();
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_status_string(hsa_status_t status, const char **value) {
    GIVE(const char *, status == HSA_STATUS_ERROR_EXCEPTION ? "an exception" : "an error");
}

hsa_status_t hsa_system_get_info(hsa_system_info_t attribute, void *value) {
    ENTER;
    if (attribute == HSA_SYSTEM_INFO_TIMESTAMP) GIVE(uint64_t, ticks());
    if (attribute == HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY) GIVE(uint64_t, 100000000);
    REQUIRE(attribute == HSA_AMD_SYSTEM_INFO_SVM_SUPPORTED);
    GIVE(bool, !getenv("DOUBLE_NO_SVM"));
}

hsa_status_t hsa_amd_register_system_event_handler(hsa_amd_system_event_callback_t handler,
                                                   void *data) {
    ENTER;
    on_event = handler;
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_iterate_agents(hsa_status_t (*visit)(hsa_agent_t, void *), void *data) {
    REQUIRE(owner);
    for (int agent = CPU; agent <= last_agent; agent++) REQUIRE(!visit((hsa_agent_t){agent}, data));
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_agent_get_info(hsa_agent_t agent, hsa_agent_info_t attribute, void *value) {
    ENTER;
    int number = agent.handle, is_cpu = number == CPU;
    REQUIRE(number >= CPU && number <= last_agent);
    switch ((int)attribute) {
    case HSA_AGENT_INFO_DEVICE:
        GIVE(hsa_device_type_t, is_cpu ? HSA_DEVICE_TYPE_CPU : HSA_DEVICE_TYPE_GPU);
    case HSA_AGENT_INFO_PROFILE: GIVE(hsa_profile_t, HSA_PROFILE_BASE);
    case HSA_AGENT_INFO_QUEUE_MAX_SIZE: GIVE(uint32_t, PACKETS);
    case HSA_AMD_AGENT_INFO_CACHELINE_SIZE: GIVE(uint32_t, 128);
    case HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT: GIVE(uint32_t, 4);
    case HSA_AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY: GIVE(uint32_t, 2100);
    case HSA_AMD_AGENT_INFO_BDFID: GIVE(uint32_t, number << 8 | 1 << 3);
    case HSA_AMD_AGENT_INFO_DOMAIN: GIVE(uint32_t, 0);
    case HSA_AGENT_INFO_CACHE_SIZE: memcpy(value, (uint32_t[4]){1 << 15, 6 << 20}, 16); break;
    case HSA_AGENT_INFO_NAME: strncpy(value, is_cpu ? "host" : chips[number], 64); break;
    case HSA_AMD_AGENT_INFO_PRODUCT_NAME:
        snprintf(value, 64, "Double %d", number - FIRST_GPU);
        break;
    case HSA_AMD_AGENT_INFO_UUID:
        snprintf(value, 21, "GPU-%s", getenv("DOUBLE_UUID") ?: "XX");
        break;
    default: REQUIRE(!"the attribute is known");
    }
    return HSA_STATUS_SUCCESS;
}

// Memory.

hsa_status_t hsa_amd_agent_iterate_memory_pools(
    hsa_agent_t agent, hsa_status_t (*visit)(hsa_amd_memory_pool_t, void *), void *data) {
    for (int kind = FINE; kind <= GROUP; kind++)
        if (kind != (agent.handle == CPU ? GROUP : KERNARG))
            REQUIRE(!visit((hsa_amd_memory_pool_t){4 * agent.handle + kind}, data));
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_pool_get_info(hsa_amd_memory_pool_t pool,
                                          hsa_amd_memory_pool_info_t attribute, void *value) {
    ENTER;
    int kind = pool.handle % 4;
    switch ((int)attribute) {
    case HSA_AMD_MEMORY_POOL_INFO_SEGMENT:
        GIVE(hsa_amd_segment_t, kind == GROUP ? HSA_AMD_SEGMENT_GROUP : HSA_AMD_SEGMENT_GLOBAL);
    case HSA_AMD_MEMORY_POOL_INFO_SIZE: GIVE(size_t, kind == GROUP ? GROUP_BYTES : MEMORY_BYTES);
    case HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED: GIVE(bool, kind != GROUP);
    }
    REQUIRE(attribute == HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS && kind != GROUP);
    if (kind == COARSE) GIVE(uint32_t, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED);
    GIVE(uint32_t, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED |
                       (kind == KERNARG) * HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT);
}

hsa_status_t hsa_amd_memory_pool_allocate(hsa_amd_memory_pool_t pool, size_t size, uint32_t flags,
                                          void **value) {
    ENTER;
    int agent = pool.handle / 4, kind = pool.handle % 4;
    REQUIRE(size && !flags && (agent == CPU ? kind < COARSE : kind == COARSE));
    if (size > MEMORY_BYTES) return HSA_STATUS_ERROR_INVALID_ALLOCATION;
    if (used[agent] + size > MEMORY_BYTES || flawed(agent, "full"))
        return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
    GIVE(void *, map(size, pool.handle));
}

hsa_status_t hsa_amd_memory_pool_free(void *start) {
    ENTER;
    unmap(start);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_agents_allow_access(uint32_t count, const hsa_agent_t *agents,
                                         const uint32_t *flags, const void *start) {
    ENTER;
    struct memory *memory = find(start, 1, 0);
    REQUIRE(count && !flags && memory->start == start);
    memory->agents = 1 << memory->pool / 4;  // Each call replaces the list.
    while (count--) memory->agents |= 1 << agents[count].handle;
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_svm_attributes_set(void *start, size_t size,
                                        hsa_amd_svm_attribute_pair_t *list, size_t count) {
    ENTER;
    REQUIRE(!getenv("DOUBLE_NO_SVM") && size && count == 1);
    REQUIRE(list->attribute == HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE_IN_PLACE);
    struct memory *memory = NEW(memory);
    *memory = (struct memory){memories, start, size, 4 * CPU + FINE, 1 << list->value};
    memories = memory;
    return HSA_STATUS_SUCCESS;
}
