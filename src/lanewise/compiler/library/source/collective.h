// The operations by which work-groups and sub-groups combine values, each with its identity.
#pragma once
#include "common.h"

#define combine_add(a, b) sum(a, b)
#define combine_mul(a, b) product(a, b)
#define combine_min(a, b) __builtin_elementwise_min(a, b)
#define combine_max(a, b) __builtin_elementwise_max(a, b)
#define combine_and(a, b) (a & b)
#define combine_or(a, b) (a | b)
#define combine_xor(a, b) (a ^ b)

#define identity_add(T) (T)0
#define identity_mul(T) (T)1
#define identity_min(T) greatest((T)0)
#define identity_max(T) least((T)0)
#define identity_and(T) (T)-1
#define identity_or(T) (T)0
#define identity_xor(T) (T)0

// Integers wrap round. The parameter of `least` and `greatest` only chooses the type.
#define ARITHMETIC(T, Wrapping, LEAST, GREATEST)                     \
    HELPER T sum(T a, T b) { return (Wrapping)a + (Wrapping)b; }     \
    HELPER T product(T a, T b) { return (Wrapping)a * (Wrapping)b; } \
    HELPER T least(T type) { return LEAST; }                         \
    HELPER T greatest(T type) { return GREATEST; }
#define SIGNED_ARITHMETIC(T, U) ARITHMETIC(T, ulong, (T)~((U)-1 >> 1), (U)-1 >> 1)
#define UNSIGNED_ARITHMETIC(T, U) ARITHMETIC(T, ulong, 0, (T)-1)
#define REAL_ARITHMETIC(T, U) ARITHMETIC(T, T, -INFINITY, INFINITY)
EACH_SIGNED(SIGNED_ARITHMETIC)
EACH_UNSIGNED(UNSIGNED_ARITHMETIC)
EACH_REAL(REAL_ARITHMETIC)
