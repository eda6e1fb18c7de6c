// Integer functions, and those of cl_khr_extended_bit_ops.
#include "common.h"

#define ANY_INTEGER(T, U)                                                       \
    BUILTIN T min(T a, T b) { return __builtin_elementwise_min(a, b); }         \
    BUILTIN T max(T a, T b) { return __builtin_elementwise_max(a, b); }         \
    BUILTIN T clamp(T x, T low, T high) { return min(max(x, low), high); }      \
    BUILTIN U abs_diff(T a, T b) { return (U)max(a, b) - (U)min(a, b); }        \
    BUILTIN T add_sat(T a, T b) { return __builtin_elementwise_add_sat(a, b); } \
    BUILTIN T sub_sat(T a, T b) { return __builtin_elementwise_sub_sat(a, b); } \
    BUILTIN T hadd(T a, T b) { return (a & b) + ((a ^ b) >> 1); }               \
    BUILTIN T rhadd(T a, T b) { return (a | b) - ((a ^ b) >> 1); }              \
    BUILTIN T clz(T x) { return __builtin_clzg((U)x, BITS(T)); }                \
    BUILTIN T ctz(T x) { return __builtin_ctzg((U)x, BITS(T)); }                \
    BUILTIN T popcount(T x) { return __builtin_popcountg((U)x); }               \
    BUILTIN T rotate(T x, T n) { return __builtin_elementwise_fshl(x, x, n); }  \
    BUILTIN T bit_reverse(T x) { return __builtin_elementwise_bitreverse(x); }
EACH_INTEGER(ANY_INTEGER)

// Negating as unsigned keeps the least value defined.
#define SIGNED_ABS(T, U) \
    BUILTIN U abs(T x) { return x < 0 ? (U)0 - (U)x : (U)x; }
#define UNSIGNED_ABS(T, U) \
    BUILTIN U abs(T x) { return x; }
EACH_SIGNED(SIGNED_ABS)
EACH_UNSIGNED(UNSIGNED_ABS)

#define WITH_WIDER(T, U, W, UW, LOW, HIGH)                                                 \
    BUILTIN T mul_hi(T a, T b) { return (W)a * (W)b >> BITS(T); }                          \
    BUILTIN T mad_sat(T a, T b, T c) { return clamp((W)((W)a * b + c), (W)LOW, (W)HIGH); } \
    BUILTIN W upsample(T high, U low) { return (UW)high << BITS(T) | low; }
WITH_WIDER(char, uchar, short, ushort, CHAR_MIN, CHAR_MAX)
WITH_WIDER(uchar, uchar, ushort, ushort, 0, UCHAR_MAX)
WITH_WIDER(short, ushort, int, uint, SHRT_MIN, SHRT_MAX)
WITH_WIDER(ushort, ushort, uint, uint, 0, USHRT_MAX)
WITH_WIDER(int, uint, long, ulong, INT_MIN, INT_MAX)
WITH_WIDER(uint, uint, ulong, ulong, 0, UINT_MAX)

// From 32-bit halves, which vector units can multiply.
BUILTIN ulong mul_hi(ulong a, ulong b) {
    ulong a_low = (uint)a, a_high = a >> 32, b_low = (uint)b, b_high = b >> 32;
    ulong first = a_high * b_low + (a_low * b_low >> 32);
    ulong second = a_low * b_high + (uint)first;
    return a_high * b_high + (first >> 32) + (second >> 32);
}

BUILTIN long mul_hi(long a, long b) {
    return mul_hi((ulong)a, (ulong)b) - (a >> 63 & b) - (b >> 63 & a);
}

BUILTIN ulong mad_sat(ulong a, ulong b, ulong c) {
    return mul_hi(a, b) ? ULONG_MAX : add_sat(a * b, c);
}

BUILTIN long mad_sat(long a, long b, long c) {
    ulong low = (ulong)a * b + c;
    long high = mul_hi(a, b) + (c >> 63) + (low < (ulong)c);
    return high == (long)low >> 63 ? low : high >> 63 ^ LONG_MAX;
}

#define MAD_HI(T, U) \
    BUILTIN T mad_hi(T a, T b, T c) { return (U)mul_hi(a, b) + (U)c; }
EACH_INTEGER(MAD_HI)

#define FAST(T)                                       \
    BUILTIN T mul24(T a, T b) { return (uint)a * b; } \
    BUILTIN T mad24(T a, T b, T c) { return (uint)a * b + c; }
FAST(int)
FAST(uint)

#define FIELD(U, count) (U)(count >= BITS(U) ? ~(U)0 : ((U)1 << count) - 1)
#define BIT_FIELDS(T, S, U)                                                \
    BUILTIN T bitfield_insert(T base, T insert, uint offset, uint count) { \
        U mask = FIELD(U, count) << offset;                                \
        return (base & ~mask) | ((U)insert << offset & mask);              \
    }                                                                      \
    BUILTIN U bitfield_extract_unsigned(T base, uint offset, uint count) { \
        return (U)base >> offset & FIELD(U, count);                        \
    }                                                                      \
    BUILTIN S bitfield_extract_signed(T base, uint offset, uint count) {   \
        S highest = (U)base << (BITS(T) - offset - count);                 \
        return count ? highest >> (BITS(T) - count) : 0;                   \
    }
#define BOTH_SIGNS(S, U) BIT_FIELDS(S, S, U) BIT_FIELDS(U, S, U)
EACH_SIGNED(BOTH_SIGNS)
