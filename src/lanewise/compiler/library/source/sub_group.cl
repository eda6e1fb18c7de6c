// Sub-group functions and their extensions, over the ballot and shuffle primitives.
#include "collective.h"

#define WIDTH __lw_max_sub_group_size()
#define LANE __lw_sub_group_lane()

BUILTIN uint get_max_sub_group_size(void) { return WIDTH; }
BUILTIN uint get_sub_group_id(void) { return __lw_sub_group_id(); }
BUILTIN uint get_sub_group_local_id(void) { return LANE; }
BUILTIN uint get_num_sub_groups(void) { return ((uint)items_in_group() + WIDTH - 1) / WIDTH; }

BUILTIN uint get_sub_group_size(void) {
    return __builtin_elementwise_min(WIDTH, (uint)items_in_group() - __lw_sub_group_id() * WIDTH);
}

BUILTIN uint get_enqueued_num_sub_groups(void) {
    uint items =
        __lw_enqueued_local_size_0() * __lw_enqueued_local_size_1() * __lw_enqueued_local_size_2();
    return (items + WIDTH - 1) / WIDTH;
}

BUILTIN void sub_group_barrier(cl_mem_fence_flags flags) { __lw_sub_group_barrier(); }

BUILTIN void sub_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
    bool beyond_group = scope == memory_scope_device || scope == memory_scope_all_devices;
    if (beyond_group) __atomic_thread_fence(__ATOMIC_RELEASE);
    __lw_sub_group_barrier();
    if (beyond_group) __atomic_thread_fence(__ATOMIC_ACQUIRE);
}

// Sets of lanes, one bit for each.
HELPER ulong active(void) { return __lw_ballot(1); }
HELPER ulong first_lanes(uint count) { return count >= 64 ? ~0ul : (1ul << count) - 1; }
HELPER ulong possible(void) { return first_lanes(WIDTH); }
HELPER ulong cluster(uint size) { return first_lanes(size) << (LANE & -size); }
HELPER uint first_active(void) { return __builtin_ctzg(active(), 0); }
HELPER uint4 as_ballot(ulong lanes) { return (uint4)((uint)lanes, (uint)(lanes >> 32), 0, 0); }
HELPER ulong as_lanes(uint4 ballot) { return ballot.x | (ulong)ballot.y << 32; }

BUILTIN int sub_group_all(int predicate) { return __lw_ballot(!predicate) == 0; }
BUILTIN int sub_group_any(int predicate) { return __lw_ballot(predicate) != 0; }
BUILTIN int sub_group_non_uniform_all(int predicate) { return sub_group_all(predicate); }
BUILTIN int sub_group_non_uniform_any(int predicate) { return sub_group_any(predicate); }
BUILTIN int sub_group_elect(void) { return LANE == first_active(); }

BUILTIN uint4 sub_group_ballot(int predicate) { return as_ballot(__lw_ballot(predicate)); }
BUILTIN int sub_group_inverse_ballot(uint4 ballot) { return as_lanes(ballot) >> LANE & 1; }
BUILTIN int sub_group_ballot_bit_extract(uint4 ballot, uint lane) {
    return as_lanes(ballot) >> lane & 1;
}

HELPER uint count_among(uint4 ballot, ulong lanes) {
    return __builtin_popcountg(as_lanes(ballot) & lanes);
}
BUILTIN uint sub_group_ballot_bit_count(uint4 ballot) { return count_among(ballot, possible()); }
BUILTIN uint sub_group_ballot_inclusive_scan(uint4 ballot) {
    return count_among(ballot, first_lanes(LANE + 1));
}
BUILTIN uint sub_group_ballot_exclusive_scan(uint4 ballot) {
    return count_among(ballot, first_lanes(LANE));
}
BUILTIN uint sub_group_ballot_find_lsb(uint4 ballot) {
    return __builtin_ctzg(as_lanes(ballot) & possible(), 64);
}
BUILTIN uint sub_group_ballot_find_msb(uint4 ballot) {
    return 63 - __builtin_clzg(as_lanes(ballot) & possible(), 64);
}

BUILTIN uint4 get_sub_group_eq_mask(void) { return as_ballot(1ul << LANE); }
BUILTIN uint4 get_sub_group_lt_mask(void) { return as_ballot(first_lanes(LANE)); }
BUILTIN uint4 get_sub_group_le_mask(void) { return as_ballot(first_lanes(LANE + 1)); }
BUILTIN uint4 get_sub_group_ge_mask(void) { return as_ballot(possible() & ~first_lanes(LANE)); }
BUILTIN uint4 get_sub_group_gt_mask(void) { return as_ballot(possible() & ~first_lanes(LANE + 1)); }

#define MOVES(T, U)                                                                                \
    BUILTIN T sub_group_shuffle(T x, uint lane) {                                                  \
        U bits = as_##U(x);                                                                        \
        return as_##T(                                                                             \
            (U)(sizeof(T) == 8 ? __lw_shuffle_64(bits, lane) : __lw_shuffle_32(bits, lane)));      \
    }                                                                                              \
    BUILTIN T sub_group_broadcast(T x, uint lane) { return sub_group_shuffle(x, lane); }           \
    BUILTIN T sub_group_non_uniform_broadcast(T x, uint lane) {                                    \
        return sub_group_shuffle(x, lane);                                                         \
    }                                                                                              \
    BUILTIN T sub_group_broadcast_first(T x) { return sub_group_shuffle(x, first_active()); }      \
    BUILTIN T sub_group_shuffle_xor(T x, uint mask) { return sub_group_shuffle(x, LANE ^ mask); }  \
    BUILTIN T sub_group_shuffle_up(T x, uint delta) { return sub_group_shuffle(x, LANE - delta); } \
    BUILTIN T sub_group_shuffle_down(T x, uint delta) {                                            \
        return sub_group_shuffle(x, LANE + delta);                                                 \
    }                                                                                              \
    BUILTIN T sub_group_clustered_rotate(T x, int delta, uint size) {                              \
        return sub_group_shuffle(x, (LANE & -size) | ((LANE + delta) & (size - 1)));               \
    }                                                                                              \
    BUILTIN T sub_group_rotate(T x, int delta) {                                                   \
        return sub_group_clustered_rotate(x, delta, WIDTH);                                        \
    }                                                                                              \
    BUILTIN int sub_group_non_uniform_all_equal(T x) {                                             \
        return sub_group_all(x == sub_group_broadcast_first(x));                                   \
    }
EACH_SCALAR(MOVES)

// When every lane takes part, a scan needs only a step for each doubling of the distance.
#define CONVERGED(T, op)                                                                      \
    BUILTIN T sub_group_scan_inclusive_##op(T x) {                                            \
        for (uint distance = 1; distance < WIDTH; distance *= 2) {                            \
            T before = sub_group_shuffle_up(x, distance);                                     \
            x = LANE >= distance ? combine_##op(before, x) : x;                               \
        }                                                                                     \
        return x;                                                                             \
    }                                                                                         \
    BUILTIN T sub_group_scan_exclusive_##op(T x) {                                            \
        T before = sub_group_shuffle_up(sub_group_scan_inclusive_##op(x), 1);                 \
        return LANE ? before : identity_##op(T);                                              \
    }                                                                                         \
    BUILTIN T sub_group_reduce_##op(T x) {                                                    \
        return sub_group_shuffle(sub_group_scan_inclusive_##op(x), get_sub_group_size() - 1); \
    }

// Otherwise each lane combines, in order, the values of the active lanes among those it wants.
#define FOLD(T, op)                                                         \
    HELPER T fold_##op(T x, ulong wanted) {                                 \
        wanted &= active();                                                 \
        T total = identity_##op(T);                                         \
        for (uint lane = 0; lane < WIDTH; lane++) {                         \
            T next = sub_group_shuffle(x, lane);                            \
            total = wanted >> lane & 1 ? combine_##op(total, next) : total; \
        }                                                                   \
        return total;                                                       \
    }
#define FOLDED(T, name, fold)                                                    \
    BUILTIN T sub_group_non_uniform_reduce_##name(T x) { return fold(x, ~0ul); } \
    BUILTIN T sub_group_non_uniform_scan_inclusive_##name(T x) {                 \
        return fold(x, first_lanes(LANE + 1));                                   \
    }                                                                            \
    BUILTIN T sub_group_non_uniform_scan_exclusive_##name(T x) {                 \
        return fold(x, first_lanes(LANE));                                       \
    }                                                                            \
    BUILTIN T sub_group_clustered_reduce_##name(T x, uint size) { return fold(x, cluster(size)); }
#define DIVERGED(T, op) \
    FOLD(T, op)         \
    FOLDED(T, op, fold_##op)

#define NUMERIC(T, U) \
    CONVERGED(T, add) \
    CONVERGED(T, min) \
    CONVERGED(T, max) \
    DIVERGED(T, add)  \
    DIVERGED(T, mul)  \
    DIVERGED(T, min)  \
    DIVERGED(T, max)
#define BITWISE(T, U) \
    DIVERGED(T, and)  \
    DIVERGED(T, or)   \
    DIVERGED(T, xor)
EACH_SCALAR(NUMERIC)
EACH_INTEGER(BITWISE)

HELPER int all_of(int x, ulong wanted) { return (__lw_ballot(!x) & wanted) == 0; }
HELPER int any_of(int x, ulong wanted) { return (__lw_ballot(x) & wanted) != 0; }
HELPER int parity_of(int x, ulong wanted) {
    return __builtin_popcountg(__lw_ballot(x) & wanted) & 1;
}
FOLDED(int, logical_and, all_of)
FOLDED(int, logical_or, any_of)
FOLDED(int, logical_xor, parity_of)
