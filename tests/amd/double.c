// A double of libhsa-runtime64, which ends the process at the first breach of its rules.
//
// Work runs only when the host waits or polls, and then the newest first: whatever is not ordered
// by a queue or a signal comes out wrong. DOUBLE_CHIPS lists the GPUs. DOUBLE_FLAW makes the last
// one's kernels `idle`, `hang`, `crash`, `fault` or `trap`, its memory `full`, or `copies` fail.
#define _GNU_SOURCE
#include "double.h"
#include <elf.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define REQUIRE(rule) ((rule) ? (void)0 : breach(__func__, #rule))
#define ENTER __attribute__((cleanup(leave))) int entered = enter()
#define GIVE(type, what) return *(type *)value = (what), HSA_STATUS_SUCCESS
#define NEW(type) ((struct type *)calloc(1, sizeof(struct type)))
#define OBJECT(type, from) ((struct type *)object((from).handle, #type))
#define HANDLE(pointer) {(uint64_t)(pointer)}

enum { CPU = 1, FIRST_GPU, PACKETS = 64, GROUP_BYTES = 65536, MEMORY_BYTES = 256 << 20 };
enum { FINE, KERNARG, COARSE, GROUP };  // A pool's handle is four times its agent's, plus this.

struct memory { struct memory *next; char *start; size_t size; int pool, agents; };
struct signal { const char *type; int64_t value; int users, is_copy; uint64_t times[2]; struct queue *rings; };
struct queue { hsa_queue_t public; int agent, is_timed; uint64_t read, rung, write; void (*on_error)(hsa_status_t, hsa_queue_t *, void *); };
struct reader { const char *type; const char *content; int users; };
struct executable { const char *type; struct reader *reader; char *image; int agent, is_frozen; };
struct work {
    struct work *older;
    struct queue *queue;  // Null for a copy.
    uint64_t index;
    int agent;
    char *target, *snapshot;
    const char *source;
    size_t size;
    struct signal *waits[5], *done;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pid_t owner;
static char *chips[8];
static int last_agent, copies_are_timed, is_halted, polls;
static size_t used[8];
static struct memory *memories;
static struct work *newest, *culprit;
static hsa_amd_system_event_callback_t on_event;

static void breach(const char *function, const char *rule) {
    fprintf(stderr, "ROCr's double: in %s, this must hold: %s\n", function, rule);
    _exit(99);
}

static int flawed(int agent, const char *flaw) {
    return agent == last_agent && !strcmp(getenv("DOUBLE_FLAW") ?: "", flaw);
}

static int enter(void) {
    REQUIRE(owner == getpid());  // After hsa_init, and not after fork.
    return pthread_mutex_lock(&lock);
}

static void leave(int *unused) {
    struct work *work = culprit;
    culprit = 0;
    pthread_mutex_unlock(&lock);
    if (work && flawed(work->agent, "trap")) {
        work->queue->on_error(HSA_STATUS_ERROR_EXCEPTION, &work->queue->public, 0);
    } else if (work) {
        hsa_amd_event_t event = {HSA_AMD_GPU_MEMORY_FAULT_EVENT, {{{work->agent}, 0xbad000}}};
        if (!on_event || on_event(&event, 0)) abort();
    }
}

static void *object(uint64_t handle, const char *type) {
    REQUIRE(handle && *(const char **)handle && !strcmp(*(const char **)handle, type));
    return (void *)handle;
}

static uint64_t ticks(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (now.tv_sec + 12345) * 100000000ul + now.tv_nsec / 10;
}

static struct memory *find(const void *address, size_t size, int agent) {
    struct memory *each = memories;
    while (each && ((char *)address < each->start || (char *)address + size > each->start + each->size))
        each = each->next;
    REQUIRE(each && "the range lies in one allocation");
    REQUIRE(!agent || each->agents >> agent & 1);
    return each;
}

static char *map(size_t size, int pool) {
    struct memory *memory = NEW(memory);
    char *start = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(start, size, MADV_DONTFORK);
    *memory = (struct memory){memories, start, size, pool, 1 << pool / 4};
    memories = memory;
    used[pool / 4] += size;
    return start;
}

static void unmap(void *start) {
    struct memory *memory = find(start, 1, 0), **link = &memories;
    REQUIRE(memory->start == start);
    while (*link != memory) link = &(*link)->next;
    *link = memory->next;
    used[memory->pool / 4] -= memory->size;
    munmap(start, memory->size);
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

hsa_status_t hsa_amd_register_system_event_handler(hsa_amd_system_event_callback_t handler, void *data) {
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
    case HSA_AGENT_INFO_DEVICE: GIVE(hsa_device_type_t, is_cpu ? HSA_DEVICE_TYPE_CPU : HSA_DEVICE_TYPE_GPU);
    case HSA_AGENT_INFO_PROFILE: GIVE(hsa_profile_t, HSA_PROFILE_BASE);
    case HSA_AGENT_INFO_QUEUE_MAX_SIZE: GIVE(uint32_t, PACKETS);
    case HSA_AMD_AGENT_INFO_CACHELINE_SIZE: GIVE(uint32_t, 128);
    case HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT: GIVE(uint32_t, 4);
    case HSA_AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY: GIVE(uint32_t, 2100);
    case HSA_AMD_AGENT_INFO_BDFID: GIVE(uint32_t, number << 8 | 1 << 3);
    case HSA_AMD_AGENT_INFO_DOMAIN: GIVE(uint32_t, 0);
    case HSA_AGENT_INFO_CACHE_SIZE: memcpy(value, (uint32_t[4]){1 << 15, 6 << 20}, 16); break;
    case HSA_AGENT_INFO_NAME: strncpy(value, is_cpu ? "host" : chips[number], 64); break;
    case HSA_AMD_AGENT_INFO_PRODUCT_NAME: snprintf(value, 64, "Double %d", number - FIRST_GPU); break;
    case HSA_AMD_AGENT_INFO_UUID: snprintf(value, 21, "GPU-%s", getenv("DOUBLE_UUID") ?: "XX"); break;
    default: REQUIRE(!"the attribute is known");
    }
    return HSA_STATUS_SUCCESS;
}

// Memory.

hsa_status_t hsa_amd_agent_iterate_memory_pools(hsa_agent_t agent, hsa_status_t (*visit)(hsa_amd_memory_pool_t, void *), void *data) {
    for (int kind = FINE; kind <= GROUP; kind++)
        if (kind != (agent.handle == CPU ? GROUP : KERNARG))
            REQUIRE(!visit((hsa_amd_memory_pool_t){4 * agent.handle + kind}, data));
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_pool_get_info(hsa_amd_memory_pool_t pool, hsa_amd_memory_pool_info_t attribute, void *value) {
    ENTER;
    int kind = pool.handle % 4;
    switch ((int)attribute) {
    case HSA_AMD_MEMORY_POOL_INFO_SEGMENT: GIVE(hsa_amd_segment_t, kind == GROUP ? HSA_AMD_SEGMENT_GROUP : HSA_AMD_SEGMENT_GLOBAL);
    case HSA_AMD_MEMORY_POOL_INFO_SIZE: GIVE(size_t, kind == GROUP ? GROUP_BYTES : MEMORY_BYTES);
    case HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED: GIVE(bool, kind != GROUP);
    }
    REQUIRE(attribute == HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS && kind != GROUP);
    if (kind == COARSE) GIVE(uint32_t, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED);
    GIVE(uint32_t, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED | (kind == KERNARG) * HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT);
}

hsa_status_t hsa_amd_memory_pool_allocate(hsa_amd_memory_pool_t pool, size_t size, uint32_t flags, void **value) {
    ENTER;
    int agent = pool.handle / 4, kind = pool.handle % 4;
    REQUIRE(size && !flags && (agent == CPU ? kind < COARSE : kind == COARSE));
    if (size > MEMORY_BYTES) return HSA_STATUS_ERROR_INVALID_ALLOCATION;
    if (used[agent] + size > MEMORY_BYTES || flawed(agent, "full")) return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
    GIVE(void *, map(size, pool.handle));
}

hsa_status_t hsa_amd_memory_pool_free(void *start) {
    ENTER;
    unmap(start);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_agents_allow_access(uint32_t count, const hsa_agent_t *agents, const uint32_t *flags, const void *start) {
    ENTER;
    struct memory *memory = find(start, 1, 0);
    REQUIRE(count && !flags && memory->start == start);
    while (count--) memory->agents |= 1 << agents[count].handle;
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_svm_attributes_set(void *start, size_t size, hsa_amd_svm_attribute_pair_t *list, size_t count) {
    ENTER;
    REQUIRE(!getenv("DOUBLE_NO_SVM") && size && count == 1);
    REQUIRE(list->attribute == HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE_IN_PLACE);
    struct memory *memory = NEW(memory);
    *memory = (struct memory){memories, start, size, 4 * CPU + FINE, 1 << list->value};
    memories = memory;
    return HSA_STATUS_SUCCESS;
}

// Code.

hsa_status_t hsa_code_object_reader_create_from_memory(const void *content, size_t size, hsa_code_object_reader_t *value) {
    ENTER;
    const Elf64_Ehdr *file = content;
    REQUIRE(size > sizeof *file && file->e_shoff + file->e_shnum * sizeof(Elf64_Shdr) <= size);
    struct reader *reader = NEW(reader);
    *reader = (struct reader){"reader", content};
    GIVE(hsa_code_object_reader_t, (hsa_code_object_reader_t)HANDLE(reader));
}

hsa_status_t hsa_code_object_reader_destroy(hsa_code_object_reader_t handle) {
    ENTER;
    REQUIRE(!OBJECT(reader, handle)->users);
    OBJECT(reader, handle)->type = 0;
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_create_alt(hsa_profile_t profile, hsa_default_float_rounding_mode_t mode, const char *options, hsa_executable_t *value) {
    ENTER;
    REQUIRE(profile == HSA_PROFILE_BASE && mode == HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT);
    struct executable *executable = NEW(executable);
    executable->type = "executable";
    GIVE(hsa_executable_t, (hsa_executable_t)HANDLE(executable));
}

static const Elf64_Shdr *section(const char *content, uint32_t type) {
    const Elf64_Ehdr *file = (void *)content;
    const Elf64_Shdr *sections = (void *)(content + file->e_shoff);
    for (int each = 0; each < file->e_shnum; each++)
        if (sections[each].sh_type == type) return sections + each;
    return 0;
}

hsa_status_t hsa_executable_load_agent_code_object(hsa_executable_t handle, hsa_agent_t agent, hsa_code_object_reader_t source, const char *options, hsa_loaded_code_object_t *loaded) {
    ENTER;
    static const char *machines[256] = {[0x3f] = "gfx90a", [0x41] = "gfx1100", [0x4c] = "gfx942", [0x4e] = "gfx1201"};
    struct executable *executable = OBJECT(executable, handle);
    const char *content = OBJECT(reader, source)->content;
    const Elf64_Ehdr *file = (void *)content;
    const Elf64_Phdr *first = (void *)(content + file->e_phoff), *end = first + file->e_phnum;
    REQUIRE(!executable->image && file->e_type == ET_DYN && file->e_machine == EM_AMDGPU);
    REQUIRE(file->e_ident[EI_OSABI] == 64 && file->e_ident[EI_ABIVERSION] == 3);  // HSA, version 5.
    REQUIRE(!strcmp(machines[file->e_flags & 255] ?: "", chips[agent.handle]));
    size_t size = 0;
    for (const Elf64_Phdr *each = first; each < end; each++)
        if (each->p_type == PT_LOAD) size = each->p_vaddr + each->p_memsz;
    char *image = map(size, 4 * agent.handle + GROUP);
    for (const Elf64_Phdr *each = first; each < end; each++)
        if (each->p_type == PT_LOAD) memcpy(image + each->p_vaddr, content + each->p_offset, each->p_filesz);
    const Elf64_Shdr *table = section(content, SHT_RELA);
    for (size_t at = 0; table && at < table->sh_size; at += sizeof(Elf64_Rela)) {
        const Elf64_Rela *relocation = (void *)(content + table->sh_offset + at);
        REQUIRE(relocation->r_info == 13);  // R_AMDGPU_RELATIVE64.
        *(char **)(image + relocation->r_offset) = image + relocation->r_addend;
    }
    *executable = (struct executable){"executable", OBJECT(reader, source), image, agent.handle};
    executable->reader->users++;
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_freeze(hsa_executable_t handle, const char *options) {
    ENTER;
    REQUIRE(OBJECT(executable, handle)->image && !OBJECT(executable, handle)->is_frozen++);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_destroy(hsa_executable_t handle) {
    ENTER;
    struct executable *executable = OBJECT(executable, handle);
    executable->reader->users--;
    executable->type = 0;
    unmap(executable->image);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_get_symbol_by_name(hsa_executable_t handle, const char *name, const hsa_agent_t *agent, hsa_executable_symbol_t *value) {
    ENTER;
    struct executable *executable = OBJECT(executable, handle);
    REQUIRE(executable->is_frozen && agent && (int)agent->handle == executable->agent);
    const char *content = executable->reader->content;
    const Elf64_Shdr *table = section(content, SHT_DYNSYM);
    const Elf64_Shdr *names = (Elf64_Shdr *)(content + ((Elf64_Ehdr *)content)->e_shoff) + table->sh_link;
    for (size_t at = 0; at < table->sh_size; at += sizeof(Elf64_Sym)) {
        const Elf64_Sym *symbol = (void *)(content + table->sh_offset + at);
        if (ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT && !strcmp(name, content + names->sh_offset + symbol->st_name))
            GIVE(hsa_executable_symbol_t, (hsa_executable_symbol_t)HANDLE(executable->image + symbol->st_value));
    }
    return HSA_STATUS_ERROR_INVALID_SYMBOL_NAME;
}

hsa_status_t hsa_executable_symbol_get_info(hsa_executable_symbol_t symbol, hsa_executable_symbol_info_t attribute, void *value) {
    ENTER;
    const struct descriptor *kernel = (void *)symbol.handle;
    switch ((int)attribute) {
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE: GIVE(uint32_t, kernel->argument_bytes);
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE: GIVE(uint32_t, kernel->group_bytes);
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE: GIVE(uint32_t, kernel->private_bytes);
    }
    REQUIRE(attribute == HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT || attribute == HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS);
    GIVE(uint64_t, symbol.handle);
}

// Work.

struct hidden {  // The last 256 bytes of a kernel's arguments, in code object version 5.
    uint32_t blocks[3];
    uint16_t group[3], remainder[3];
    uint64_t reserved[2], offset[3];
    uint16_t dimensions;
    uint64_t services[6];
    uint32_t dynamic_bytes;
};

static void check_dispatch(const hsa_kernel_dispatch_packet_t *packet, int agent) {
    const struct descriptor *kernel = (void *)packet->kernel_object;
    REQUIRE(find(kernel, sizeof *kernel, agent)->pool % 4 == GROUP && packet->kernel_object % 64 == 0);
    REQUIRE(!(kernel->properties & DYNAMIC_STACK) && packet->private_segment_size == kernel->private_bytes);
    REQUIRE(packet->group_segment_size <= GROUP_BYTES && !packet->reserved0 && !packet->reserved2);
    REQUIRE(packet->setup == 3 << HSA_KERNEL_DISPATCH_PACKET_SETUP_DIMENSIONS);
    REQUIRE(find(packet->kernarg_address, kernel->argument_bytes, agent)->pool % 4 == KERNARG);
    REQUIRE((uint64_t)packet->kernarg_address % 16 == 0);
    const struct header *header = packet->kernarg_address;
    const struct hidden *hidden = (void *)((char *)header + kernel->argument_bytes - 256);
    const uint16_t *group = &packet->workgroup_size_x;
    const uint32_t *grid = &packet->grid_size_x;
    REQUIRE(group[0] * group[1] * group[2] <= 1024 && hidden->dimensions == 3);
    REQUIRE(kernel->group_bytes + hidden->dynamic_bytes == packet->group_segment_size);
    REQUIRE(header->scratch <= hidden->dynamic_bytes);
    for (int d = 0; d < 3; d++) {
        REQUIRE(group[d] && hidden->group[d] == group[d] && !hidden->remainder[d]);
        REQUIRE((uint64_t)hidden->blocks[d] * group[d] == grid[d] && hidden->blocks[d] == header->last_block[d] + 1);
        REQUIRE(header->first_block[d] + hidden->blocks[d] <= header->groups[d]);
        REQUIRE(hidden->offset[d] == header->offset[d] && (!d || hidden->blocks[d] < 65536));
    }
    for (int each = 0; each < 6; each++) REQUIRE(!hidden->services[each]);
}

static struct work *add_work(int agent, const hsa_signal_t *waits, int count, hsa_signal_t done) {
    struct work *work = NEW(work);
    for (int each = 0; each < count; each++)
        if (waits[each].handle) (work->waits[each] = OBJECT(signal, waits[each]))->users++;
    if (done.handle) {
        work->done = OBJECT(signal, done);
        REQUIRE(work->done->value == 1 && !work->done->users++);
    }
    work->agent = agent, work->older = newest;
    return newest = work;
}

static hsa_kernel_dispatch_packet_t *slot(struct queue *queue, uint64_t index) {
    return (hsa_kernel_dispatch_packet_t *)queue->public.base_address + index % queue->public.size;
}

static void ring(struct queue *queue, uint64_t index) {
    hsa_kernel_dispatch_packet_t *packet = slot(queue, index);
    int type = packet->header & 255, is_dispatch = type == HSA_PACKET_TYPE_KERNEL_DISPATCH;
    REQUIRE(index == queue->rung++ && index < queue->write && index < queue->read + queue->public.size);
    REQUIRE(is_dispatch || type == HSA_PACKET_TYPE_BARRIER_AND);
    REQUIRE(packet->header >> HSA_PACKET_HEADER_BARRIER & 1);
    REQUIRE((packet->header >> HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE & 3) == HSA_FENCE_SCOPE_SYSTEM);
    REQUIRE(packet->header >> HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE == HSA_FENCE_SCOPE_SYSTEM);
    hsa_barrier_and_packet_t *barrier = (void *)packet;
    struct work *work = add_work(queue->agent, barrier->dep_signal, is_dispatch ? 0 : 5, packet->completion_signal);
    work->queue = queue, work->index = index;
    if (is_dispatch) {
        check_dispatch(packet, queue->agent);
        work->size = ((struct descriptor *)packet->kernel_object)->argument_bytes;
        work->snapshot = memcpy(malloc(work->size), packet->kernarg_address, work->size);
    } else {
        REQUIRE(!barrier->reserved0 && !barrier->reserved1 && !barrier->reserved2);
    }
}

static int is_ready(const struct work *work) {
    for (int each = 0; each < 5; each++)
        if (work->waits[each] && work->waits[each]->value > 0) return 0;
    return !work->queue || work->index == work->queue->read;
}

static int step(void) {
    struct work **link = &newest, *work;
    while ((work = *link) && !is_ready(work)) link = &work->older;
    if (!work || is_halted) return 0;
    uint64_t start = ticks();
    int agent = work->agent;
    if (work->snapshot) {
        hsa_kernel_dispatch_packet_t *packet = slot(work->queue, work->index);
        check_dispatch(packet, agent);
        REQUIRE(!memcmp(work->snapshot, packet->kernarg_address, work->size));
        if (flawed(agent, "crash")) _exit(3);
        if (flawed(agent, "fault") || flawed(agent, "trap")) culprit = work;
        if ((is_halted = culprit || flawed(agent, "hang"))) return 0;
        if (!flawed(agent, "idle")) run_kernel(packet, chips[agent]);
    } else if (!work->queue) {
        find(work->target, work->size, agent), find(work->source, work->size, agent);
        memcpy(work->target, work->source, work->size);
    }
    if (work->queue) slot(work->queue, work->queue->read++)->header = HSA_PACKET_TYPE_INVALID;
    for (int each = 0; each < 5; each++)
        if (work->waits[each]) work->waits[each]->users--;
    if (work->done) {
        int is_timed = work->queue ? work->queue->is_timed : copies_are_timed;
        work->done->times[0] = is_timed * start, work->done->times[1] = ticks() + 1;
        work->done->value = !work->queue && flawed(agent, "copies") ? -1 : 0;
        work->done->is_copy = !work->queue, work->done->users--;
    }
    *link = work->older;
    free(work->snapshot), free(work);
    return 1;
}

hsa_status_t hsa_amd_memory_async_copy(void *target, hsa_agent_t receiver, const void *source, hsa_agent_t sender, size_t size, uint32_t count, const hsa_signal_t *waits, hsa_signal_t done) {
    ENTER;
    int agent = sender.handle == CPU ? receiver.handle : sender.handle;
    REQUIRE(size && agent >= FIRST_GPU && done.handle && count <= 5 && !count == !waits);
    REQUIRE((char *)target + size <= (char *)source || (char *)source + size <= (char *)target);
    REQUIRE(find(target, size, agent)->pool / 4 == CPU || receiver.handle != CPU);
    REQUIRE(find(source, size, agent)->pool / 4 == CPU || sender.handle != CPU);
    struct work *work = add_work(agent, waits, count, done);
    work->target = target, work->source = source, work->size = size;
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_signal_create(hsa_signal_value_t start, uint32_t count, const hsa_agent_t *consumers, hsa_signal_t *value) {
    ENTER;
    static int made;
    REQUIRE(!count && !consumers && ++made < 4096);  // The kernel driver has that many events.
    struct signal *signal = NEW(signal);
    *signal = (struct signal){"signal", start};
    GIVE(hsa_signal_t, (hsa_signal_t)HANDLE(signal));
}

void hsa_signal_store_screlease(hsa_signal_t handle, hsa_signal_value_t value) {
    ENTER;
    struct signal *signal = OBJECT(signal, handle);
    REQUIRE(!signal->users);
    if (signal->rings) ring(signal->rings, value);
    signal->value = value;
}

hsa_signal_value_t hsa_signal_load_scacquire(hsa_signal_t handle) {
    ENTER;
    if (++polls % 3 == 0) step();
    return OBJECT(signal, handle)->value;
}

hsa_signal_value_t hsa_signal_wait_scacquire(hsa_signal_t handle, hsa_signal_condition_t condition, hsa_signal_value_t limit, uint64_t patience, hsa_wait_state_t state) {
    ENTER;
    struct signal *signal = OBJECT(signal, handle);
    REQUIRE(condition == HSA_SIGNAL_CONDITION_LT && state == HSA_WAIT_STATE_BLOCKED);
    while (signal->value >= limit && step()) continue;
    REQUIRE(signal->value < limit || is_halted);  // Or it would wait for ever.
    if (signal->value >= limit && !culprit) usleep(patience / 100);
    return signal->value;
}

hsa_status_t hsa_queue_create(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type, void (*on_error)(hsa_status_t, hsa_queue_t *, void *), void *data, uint32_t private_bytes, uint32_t group_bytes, hsa_queue_t **value) {
    ENTER;
    static int made[8];
    REQUIRE(agent.handle >= FIRST_GPU && size == PACKETS && type == HSA_QUEUE_TYPE_MULTI && ++made[agent.handle] <= 8);
    REQUIRE(on_error && private_bytes == UINT32_MAX && group_bytes == UINT32_MAX);
    struct queue *queue = NEW(queue);
    struct signal *doorbell = NEW(signal);
    *doorbell = (struct signal){"signal", .rings = queue};
    *queue = (struct queue){{type, .base_address = aligned_alloc(64, 64 * size), HANDLE(doorbell), size}, agent.handle, .on_error = on_error};
    for (uint32_t each = 0; each < size; each++) slot(queue, each)->header = HSA_PACKET_TYPE_INVALID;
    GIVE(hsa_queue_t *, &queue->public);
}

uint64_t hsa_queue_load_write_index_relaxed(const hsa_queue_t *queue) {
    ENTER;
    return ((struct queue *)queue)->write;
}

uint64_t hsa_queue_add_write_index_scacq_screl(const hsa_queue_t *handle, uint64_t count) {
    ENTER;
    struct queue *queue = (void *)handle;
    REQUIRE(count == 1 && slot(queue, queue->write)->header == HSA_PACKET_TYPE_INVALID);
    return queue->write++;
}

uint64_t hsa_queue_load_read_index_scacquire(const hsa_queue_t *handle) {
    ENTER;
    struct queue *queue = (void *)handle;
    uint64_t seen = queue->read;
    while (queue->write - queue->read > handle->size / 2 && queue->write - seen == handle->size && step()) continue;
    return seen;
}

// Timestamps.

hsa_status_t hsa_amd_profiling_set_profiler_enabled(hsa_queue_t *queue, int enable) {
    ENTER;
    ((struct queue *)queue)->is_timed = enable;
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_profiling_async_copy_enable(bool enable) {
    ENTER;
    copies_are_timed = enable;
    return HSA_STATUS_SUCCESS;
}

static uint64_t *times(hsa_signal_t handle, int is_copy) {
    struct signal *signal = OBJECT(signal, handle);
    REQUIRE(signal->value < 1 && signal->times[0] && signal->is_copy == is_copy);
    return signal->times;
}

hsa_status_t hsa_amd_profiling_get_dispatch_time(hsa_agent_t agent, hsa_signal_t signal, hsa_amd_profiling_dispatch_time_t *value) {
    ENTER;
    value->start = times(signal, 0)[0], value->end = times(signal, 0)[1];
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_profiling_get_async_copy_time(hsa_signal_t signal, hsa_amd_profiling_async_copy_time_t *value) {
    ENTER;
    value->start = times(signal, 1)[0], value->end = times(signal, 1)[1];
    return HSA_STATUS_SUCCESS;
}
