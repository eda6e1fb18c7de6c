// Relational functions. True is 1 for a scalar, and all bits set in a lane of a vector.
#include "common.h"

#define TEST(S, name, parameters, condition)          \
    BUILTIN int name parameters { return condition; } \
    BUILTIN S __lane_##name parameters { return -(S)(condition); }

// Classes are told by their bits, so that they are right under relaxed maths too.
#define MAGNITUDE(U, x) (U)(as_##U(x) & (U) ~(U)0 >> 1)
#define TESTS(T, S, U, INFINITE, LEAST_NORMAL)                                              \
    TEST(S, isequal, (T a, T b), a == b)                                                    \
    TEST(S, isnotequal, (T a, T b), a != b)                                                 \
    TEST(S, isgreater, (T a, T b), a > b)                                                   \
    TEST(S, isgreaterequal, (T a, T b), a >= b)                                             \
    TEST(S, isless, (T a, T b), a < b)                                                      \
    TEST(S, islessequal, (T a, T b), a <= b)                                                \
    TEST(S, islessgreater, (T a, T b), (a < b) | (a > b))                                   \
    TEST(S, isordered, (T a, T b), (a == a) & (b == b))                                     \
    TEST(S, isunordered, (T a, T b), (a != a) | (b != b))                                   \
    TEST(S, isfinite, (T x), MAGNITUDE(U, x) < INFINITE)                                    \
    TEST(S, isinf, (T x), MAGNITUDE(U, x) == INFINITE)                                      \
    TEST(S, isnan, (T x), MAGNITUDE(U, x) > INFINITE)                                       \
    TEST(S, isnormal, (T x), (U)(MAGNITUDE(U, x) - LEAST_NORMAL) < INFINITE - LEAST_NORMAL) \
    TEST(S, signbit, (T x), as_##S(x) < 0)
TESTS(half, short, ushort, 0x7c00, 0x400)
TESTS(float, int, uint, 0x7f800000u, 0x800000u)
TESTS(double, long, ulong, 0x7ff0000000000000ul, 0x10000000000000ul)

#define SELECT(T, C, S)                                   \
    BUILTIN T select(T a, T b, C c) { return c ? b : a; } \
    BUILTIN T __lane_select(T a, T b, C c) { return (S)c < 0 ? b : a; }
#define CHOICES(T, S, U)                                                        \
    SELECT(T, S, S)                                                             \
    SELECT(T, U, S)                                                             \
    BUILTIN T bitselect(T a, T b, T c) {                                        \
        return as_##T((U)((as_##U(a) & ~as_##U(c)) | (as_##U(b) & as_##U(c)))); \
    }
#define BOTH_SIGNS(S, U) \
    CHOICES(S, S, U)     \
    CHOICES(U, S, U)
EACH_SIGNED(BOTH_SIGNS)
CHOICES(half, short, ushort)
CHOICES(float, int, uint)
CHOICES(double, long, ulong)
