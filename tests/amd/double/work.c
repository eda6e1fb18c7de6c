// Signals, queues and copies.
#include "double.h"

static struct work *newest;
static int copies_are_timed, is_halted, polls;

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
    REQUIRE(find(kernel, sizeof *kernel, agent)->pool % 4 == GROUP &&
            packet->kernel_object % 64 == 0);
    REQUIRE(!(kernel->properties & DYNAMIC_STACK) &&
            packet->private_segment_size == kernel->private_bytes);
    int wave = strncmp(chips[agent], "gfx9", 4) ? 32 : 64;
    REQUIRE(wave == 32 || !(kernel->properties & WAVE_32));
    REQUIRE((uint64_t)packet->private_segment_size * wave <= WAVE_PRIVATE_BYTES);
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
        REQUIRE((uint64_t)hidden->blocks[d] * group[d] == grid[d] &&
                hidden->blocks[d] == header->last_block[d] + 1);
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
    REQUIRE(index == queue->rung++ && index < queue->write &&
            index < queue->read + queue->public.size);
    REQUIRE(is_dispatch || type == HSA_PACKET_TYPE_BARRIER_AND);
    REQUIRE(packet->header >> HSA_PACKET_HEADER_BARRIER & 1);
    REQUIRE((packet->header >> HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE & 3) ==
            HSA_FENCE_SCOPE_SYSTEM);
    REQUIRE(packet->header >> HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE == HSA_FENCE_SCOPE_SYSTEM);
    hsa_barrier_and_packet_t *barrier = (void *)packet;
    struct work *work =
        add_work(queue->agent, barrier->dep_signal, is_dispatch ? 0 : 5, packet->completion_signal);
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
        if (flawed(agent, "fault") || flawed(agent, "trap") || flawed(agent, "reset") ||
            flawed(agent, "scratch"))
            culprit = work;
        if ((is_halted = culprit || flawed(agent, "hang"))) return 0;
        protect_gpus(PROT_READ | PROT_WRITE);
        if (!flawed(agent, "idle")) run_kernel(packet, agent);
    } else if (!work->queue) {
        find(work->target, work->size, agent), find(work->source, work->size, agent);
        protect_gpus(PROT_READ | PROT_WRITE);
        memcpy(work->target, work->source, work->size);
    }
    protect_gpus(PROT_NONE);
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

hsa_status_t hsa_amd_memory_async_copy(void *target, hsa_agent_t receiver, const void *source,
                                       hsa_agent_t sender, size_t size, uint32_t count,
                                       const hsa_signal_t *waits, hsa_signal_t done) {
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

hsa_status_t hsa_signal_create(hsa_signal_value_t start, uint32_t count,
                               const hsa_agent_t *consumers, hsa_signal_t *value) {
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

hsa_signal_value_t hsa_signal_wait_scacquire(hsa_signal_t handle, hsa_signal_condition_t condition,
                                             hsa_signal_value_t limit, uint64_t patience,
                                             hsa_wait_state_t state) {
    ENTER;
    struct signal *signal = OBJECT(signal, handle);
    REQUIRE(condition == HSA_SIGNAL_CONDITION_LT && state == HSA_WAIT_STATE_BLOCKED);
    while (signal->value >= limit && step()) continue;
    REQUIRE(signal->value < limit || is_halted);  // Or it would wait for ever.
    if (signal->value >= limit && !culprit) usleep(patience / 100);
    return signal->value;
}

hsa_status_t hsa_queue_create(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                              void (*on_error)(hsa_status_t, hsa_queue_t *, void *), void *data,
                              uint32_t private_bytes, uint32_t group_bytes, hsa_queue_t **value) {
    ENTER;
    static int made[8];
    REQUIRE(agent.handle >= FIRST_GPU && size == PACKETS && type == HSA_QUEUE_TYPE_MULTI &&
            ++made[agent.handle] <= 8);
    REQUIRE(on_error && private_bytes == UINT32_MAX && group_bytes == UINT32_MAX);
    if (flawed(agent.handle, "queues")) return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
    struct queue *queue = NEW(queue);
    struct signal *doorbell = NEW(signal);
    *doorbell = (struct signal){"signal", .rings = queue};
    *queue =
        (struct queue){{type, .base_address = aligned_alloc(64, 64 * size), HANDLE(doorbell), size},
                       agent.handle,
                       .on_error = on_error};
    for (uint32_t each = 0; each < size; each++)
        slot(queue, each)->header = HSA_PACKET_TYPE_INVALID;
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
    while (queue->write - queue->read > handle->size / 2 && queue->write - seen == handle->size &&
           step())
        continue;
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

hsa_status_t hsa_amd_profiling_get_dispatch_time(hsa_agent_t agent, hsa_signal_t signal,
                                                 hsa_amd_profiling_dispatch_time_t *value) {
    ENTER;
    value->start = times(signal, 0)[0], value->end = times(signal, 0)[1];
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_profiling_get_async_copy_time(hsa_signal_t signal,
                                                   hsa_amd_profiling_async_copy_time_t *value) {
    ENTER;
    value->start = times(signal, 1)[0], value->end = times(signal, 1)[1];
    return HSA_STATUS_SUCCESS;
}
