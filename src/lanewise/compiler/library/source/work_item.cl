// Work-item functions, barriers, fences, address-space queries and copies by a whole group.
#include "common.h"

#define BY_DIMENSION(name, beyond)                                                  \
    BUILTIN size_t get_##name(uint d) {                                             \
        size_t x = __lw_##name##_0(), y = __lw_##name##_1(), z = __lw_##name##_2(); \
        return d == 0 ? x : d == 1 ? y : d == 2 ? z : beyond;                       \
    }
BY_DIMENSION(global_id, 0)
BY_DIMENSION(local_id, 0)
BY_DIMENSION(group_id, 0)
BY_DIMENSION(global_offset, 0)
BY_DIMENSION(global_size, 1)
BY_DIMENSION(local_size, 1)
BY_DIMENSION(enqueued_local_size, 1)
BY_DIMENSION(num_groups, 1)

BUILTIN uint get_work_dim(void) { return __lw_work_dim(); }
BUILTIN size_t get_local_linear_id(void) { return item_in_group(); }

BUILTIN size_t get_global_linear_id(void) {
    size_t x = get_global_id(0) - get_global_offset(0);
    size_t y = get_global_id(1) - get_global_offset(1);
    size_t z = get_global_id(2) - get_global_offset(2);
    return (z * get_global_size(1) + y) * get_global_size(0) + x;
}

BUILTIN void barrier(cl_mem_fence_flags flags) { __lw_barrier(); }
BUILTIN void work_group_barrier(cl_mem_fence_flags flags) { __lw_barrier(); }

BUILTIN void work_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
    bool beyond_group = scope == memory_scope_device || scope == memory_scope_all_devices;
    if (beyond_group) __atomic_thread_fence(__ATOMIC_RELEASE);
    __lw_barrier();
    if (beyond_group) __atomic_thread_fence(__ATOMIC_ACQUIRE);
}

BUILTIN void mem_fence(cl_mem_fence_flags flags) { __atomic_thread_fence(__ATOMIC_ACQ_REL); }
BUILTIN void read_mem_fence(cl_mem_fence_flags flags) { __atomic_thread_fence(__ATOMIC_ACQUIRE); }
BUILTIN void write_mem_fence(cl_mem_fence_flags flags) { __atomic_thread_fence(__ATOMIC_RELEASE); }

BUILTIN void atomic_work_item_fence(cl_mem_fence_flags flags, memory_order order,
                                    memory_scope scope) {
    __atomic_thread_fence(order);
}

// Clang calls these four by their plain names.
ulong __translate_sampler_initializer(int bits) { return (uint)bits; }
local void *__to_local(void *p) { return __lw_is_local(p) ? (local void *)p : 0; }
private
void *__to_private(void *p) { return __lw_is_private(p) ? (private void *)p : 0; }
global void *__to_global(void *p) {
    return __lw_is_local(p) | __lw_is_private(p) ? 0 : (global void *)p;
}

BUILTIN cl_mem_fence_flags get_fence(const void *p) {
    return __lw_is_local(p) ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE;
}

// Behind the asynchronous copies: each work-item moves its share at once, and waiting is a barrier.
// An element is `units` scalars, and `stride` elements lie between those in global memory.
#define SPREAD(i) (stride == 1 ? i : i / units * stride * units + i % units)
#define EACH_SHARE(i) for (ulong i = item_in_group(); i < count * units; i += items_in_group())
#define GROUP_COPY(T, U)                                                             \
    BUILTIN void __group_copy(local T *to, global T *from, ulong count, ulong units, \
                              ulong stride) {                                        \
        EACH_SHARE (i) to[i] = from[SPREAD(i)];                                      \
    }                                                                                \
    BUILTIN void __group_copy(global T *to, local T *from, ulong count, ulong units, \
                              ulong stride) {                                        \
        EACH_SHARE (i) to[SPREAD(i)] = from[i];                                      \
    }
EACH_UNSIGNED(GROUP_COPY)

BUILTIN void wait_group_events(int count, event_t *events) { __lw_barrier(); }
