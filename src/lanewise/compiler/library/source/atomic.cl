// Atomic functions. Every scope is served as the widest, and every order but relaxed as the
// strongest.
#include "common.h"

#define STRONG __ATOMIC_SEQ_CST
#define ORDERED(order, function, ...)                                        \
    (order == memory_order_relaxed ? function(__VA_ARGS__, __ATOMIC_RELAXED) \
                                   : function(__VA_ARGS__, STRONG))

// OpenCL 1.x. The specification asks for no ordering, but programs build locks from these.
#define OLD_UPDATE(prefix, T, name, function) \
    BUILTIN T prefix##name(volatile T *p, T value) { return function((T *)p, value, STRONG); }
#define OLD(prefix, T)                                                                     \
    OLD_UPDATE(prefix, T, add, __atomic_fetch_add)                                         \
    OLD_UPDATE(prefix, T, sub, __atomic_fetch_sub)                                         \
    OLD_UPDATE(prefix, T, min, __atomic_fetch_min)                                         \
    OLD_UPDATE(prefix, T, max, __atomic_fetch_max)                                         \
    OLD_UPDATE(prefix, T, and, __atomic_fetch_and)                                         \
    OLD_UPDATE(prefix, T, or, __atomic_fetch_or)                                           \
    OLD_UPDATE(prefix, T, xor, __atomic_fetch_xor)                                         \
    OLD_UPDATE(prefix, T, xchg, __atomic_exchange_n)                                       \
    BUILTIN T prefix##inc(volatile T *p) { return __atomic_fetch_add((T *)p, 1, STRONG); } \
    BUILTIN T prefix##dec(volatile T *p) { return __atomic_fetch_sub((T *)p, 1, STRONG); } \
    BUILTIN T prefix##cmpxchg(volatile T *p, T expected, T value) {                        \
        return __sync_val_compare_and_swap((T *)p, expected, value);                       \
    }
OLD(atomic_, int)
OLD(atomic_, uint)
OLD(atom_, int)
OLD(atom_, uint)
OLD(atom_, long)
OLD(atom_, ulong)

BUILTIN float atomic_xchg(volatile float *p, float value) {
    return as_float(atomic_xchg((volatile uint *)p, as_uint(value)));
}

// OpenCL 2.0: each function with an order and a scope, with an order alone, and with neither.
#define UNPACK(...) __VA_ARGS__
#define FORMS(R, name, parameters, ...)                                                      \
    BUILTIN R name##_explicit(UNPACK parameters, memory_order order, memory_scope scope) {   \
        return __VA_ARGS__;                                                                  \
    }                                                                                        \
    BUILTIN R name##_explicit(UNPACK parameters, memory_order order) { return __VA_ARGS__; } \
    BUILTIN R name(UNPACK parameters) {                                                      \
        memory_order order = memory_order_seq_cst;                                           \
        return __VA_ARGS__;                                                                  \
    }
#define OBJECT(T) volatile atomic_##T *p
#define FETCH(T, operand, name)                               \
    FORMS(T, atomic_fetch_##name, (OBJECT(T), operand value), \
          ORDERED(order, __atomic_fetch_##name, (T *)p, value))

#define COMPARE_EXCHANGE(T, U, name)                                                    \
    BUILTIN bool name(OBJECT(T), T *expected, T value) {                                \
        U wanted = as_##U(*expected);                                                   \
        U found = __sync_val_compare_and_swap((U *)p, wanted, as_##U(value));           \
        if (found != wanted) *expected = as_##T(found);                                 \
        return found == wanted;                                                         \
    }                                                                                   \
    BUILTIN bool name##_explicit(OBJECT(T), T *expected, T value, memory_order success, \
                                 memory_order failure) {                                \
        return name(p, expected, value);                                                \
    }                                                                                   \
    BUILTIN bool name##_explicit(OBJECT(T), T *expected, T value, memory_order success, \
                                 memory_order failure, memory_scope scope) {            \
        return name(p, expected, value);                                                \
    }

#define NUMBER(T, U)                                                                    \
    BUILTIN void atomic_init(OBJECT(T), T value) { *(T *)p = value; }                   \
    FORMS(T, atomic_load, (OBJECT(T)), as_##T(ORDERED(order, __atomic_load_n, (U *)p))) \
    FORMS(void, atomic_store, (OBJECT(T), T value),                                     \
          ORDERED(order, __atomic_store_n, (U *)p, as_##U(value)))                      \
    FORMS(T, atomic_exchange, (OBJECT(T), T value),                                     \
          as_##T(ORDERED(order, __atomic_exchange_n, (U *)p, as_##U(value))))           \
    COMPARE_EXCHANGE(T, U, atomic_compare_exchange_strong)                              \
    COMPARE_EXCHANGE(T, U, atomic_compare_exchange_weak)                                \
    FETCH(T, T, add)                                                                    \
    FETCH(T, T, sub)                                                                    \
    FETCH(T, T, min)                                                                    \
    FETCH(T, T, max)
#define INTEGER(T, U) \
    NUMBER(T, U)      \
    FETCH(T, T, and)  \
    FETCH(T, T, or)   \
    FETCH(T, T, xor)
INTEGER(int, uint)
INTEGER(uint, uint)
INTEGER(long, ulong)
INTEGER(ulong, ulong)
NUMBER(float, uint)
NUMBER(double, ulong)
FETCH(ulong, long, add)
FETCH(ulong, long, sub)  // An atomic_uintptr_t and a ptrdiff_t.

FORMS(bool, atomic_flag_test_and_set, (OBJECT(flag)),
      ORDERED(order, __atomic_exchange_n, (int *)p, 1))
FORMS(void, atomic_flag_clear, (OBJECT(flag)), ORDERED(order, __atomic_store_n, (int *)p, 0))
