// Work-group collectives. The first work-item combines the values in order, so a result does not
// depend on how the group is run.
#include "collective.h"

// The scratch memory holds a total, then a slot for each work-item. Outside a pair of barriers an
// item touches only its own slot and reads the total, so one collective may follow another at once.
#define TOTAL(T) *(local T *)__lw_group_scratch()
#define SLOT(T, item) *(local T *)((local ulong *)__lw_group_scratch() + 1 + (item))

#define COLLECTIVES(T, op)                                          \
    HELPER void scan_##op(T x, bool keep_prefixes) {                \
        SLOT(T, item_in_group()) = x;                               \
        __lw_barrier();                                             \
        if (item_in_group() == 0) {                                 \
            T total = SLOT(T, 0);                                   \
            SLOT(T, 0) = identity_##op(T);                          \
            for (ulong item = 1; item < items_in_group(); item++) { \
                T next = SLOT(T, item);                             \
                if (keep_prefixes) SLOT(T, item) = total;           \
                total = combine_##op(total, next);                  \
            }                                                       \
            TOTAL(T) = total;                                       \
        }                                                           \
        __lw_barrier();                                             \
    }                                                               \
    BUILTIN T work_group_reduce_##op(T x) {                         \
        scan_##op(x, false);                                        \
        return TOTAL(T);                                            \
    }                                                               \
    BUILTIN T work_group_scan_exclusive_##op(T x) {                 \
        scan_##op(x, true);                                         \
        return SLOT(T, item_in_group());                            \
    }                                                               \
    BUILTIN T work_group_scan_inclusive_##op(T x) {                 \
        T before = work_group_scan_exclusive_##op(x);               \
        return item_in_group() == 0 ? x : combine_##op(before, x);  \
    }

#define FUNCTIONS(T, U)                                                     \
    COLLECTIVES(T, add)                                                     \
    COLLECTIVES(T, mul)                                                     \
    COLLECTIVES(T, min)                                                     \
    COLLECTIVES(T, max)                                                     \
    BUILTIN T work_group_broadcast(T value, size_t item) {                  \
        SLOT(T, item_in_group()) = value;                                   \
        __lw_barrier();                                                     \
        T chosen = SLOT(T, item < items_in_group() ? item : 0);             \
        __lw_barrier();                                                     \
        return chosen;                                                      \
    }                                                                       \
    BUILTIN T work_group_broadcast(T value, size_t x, size_t y) {           \
        return work_group_broadcast(value, y * __lw_local_size_0() + x);    \
    }                                                                       \
    BUILTIN T work_group_broadcast(T value, size_t x, size_t y, size_t z) { \
        return work_group_broadcast(value, x, z * __lw_local_size_1() + y); \
    }
// Only SPIR-V asks for small integers, products and bitwise operations.
#define BITWISE(T, U)   \
    COLLECTIVES(T, and) \
    COLLECTIVES(T, or)  \
    COLLECTIVES(T, xor)
EACH_SCALAR(FUNCTIONS)
EACH_INTEGER(BITWISE)

BUILTIN int work_group_all(int predicate) { return work_group_reduce_min((int)(predicate != 0)); }
BUILTIN int work_group_any(int predicate) { return work_group_reduce_max((int)(predicate != 0)); }
