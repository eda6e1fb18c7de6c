// The functions of C's library that LLVM may call, for devices that have no such library.
// `__c_NAME` is linked as NAME, so none may compile to a call of itself.
#include "common.h"

typedef unsigned _BitInt(128) wide;

// Volatile, or the optimiser would see each loop as the function that it is.
#define BYTES(p) ((volatile private uchar *)(p))
#define WORDS(p) ((volatile private ulong *)(p))
#define COPY_UP                                                          \
    ulong i = 0;                                                         \
    if ((((ulong)to | (ulong)from) & 7) == 0)                            \
        for (; i + 8 <= size; i += 8) WORDS(to)[i / 8] = WORDS(from)[i / 8]; \
    for (; i < size; i++) BYTES(to)[i] = BYTES(from)[i];                 \
    return to;

typedef private uchar *address;

address __c_memcpy(address to, address from, ulong size) { COPY_UP }

address __c_memmove(address to, address from, ulong size) {
    if ((ulong)to - (ulong)from < size) {
        while (size--) BYTES(to)[size] = BYTES(from)[size];
        return to;
    }
    COPY_UP
}

address __c_memset(address to, int byte, ulong size) {
    ulong i = 0;
    if (((ulong)to & 7) == 0)
        for (; i + 8 <= size; i += 8) WORDS(to)[i / 8] = (uchar)byte * 0x0101010101010101ul;
    for (; i < size; i++) BYTES(to)[i] = byte;
    return to;
}

#define ABS __builtin_elementwise_abs
#define SIGNED __builtin_elementwise_copysign

// From `big` on all numbers are whole, so adding it rounds the fraction away.
#define ROUNDING(T, f, big)                                                          \
    HELPER T nearest(T x) { return ABS(x) < big ? SIGNED(ABS(x) + big - big, x) : x; } \
    HELPER T below(T x) { return nearest(x) > x ? nearest(x) - 1 : nearest(x); }     \
    T __c_rint##f(T x) { return nearest(x); }                                        \
    T __c_roundeven##f(T x) { return nearest(x); }                                   \
    T __c_floor##f(T x) { return below(x); }                                         \
    T __c_ceil##f(T x) { return SIGNED(below(-x), x); }                              \
    T __c_trunc##f(T x) { return SIGNED(below(ABS(x)), x); }                         \
    T __c_fmin##f(T x, T y) { return x < y || y != y ? x : y; }                      \
    T __c_fmax##f(T x, T y) { return x > y || y != y ? x : y; }
ROUNDING(float, f, 0x1p23f)
ROUNDING(double, , 0x1p52)

// The product is exact in a double. Rounding the sum to odd makes the second rounding harmless.
float __c_fmaf(float a, float b, float c) {
    double product = (double)a * b, sum = product + c, part = sum - product;
    double error = (product - (sum - part)) + (c - part);
    long bits = as_long(sum);
    if (ABS(error) > 0 && !(bits & 1)) bits += (error > 0) == (sum > 0) ? 1 : -1;
    return as_double(bits);
}

// A finite number other than zero is its significand, of exactly 53 bits, times 2 to its exponent.
HELPER int spare_bits(double x) {
    return __builtin_elementwise_max(__builtin_clzg(as_ulong(ABS(x)), 64) - 11, 0);
}

HELPER wide significand(double x) {
    return (as_ulong(x) << spare_bits(x) & (1ul << 52) - 1) | 1ul << 52;
}

HELPER int exponent(double x) {
    return __builtin_elementwise_max((int)(as_ulong(ABS(x)) >> 52), 1) - 1075 - spare_bits(x);
}

// The lowest bit remembers whether any were lost.
HELPER wide shift_down(wide x, int by) {
    return by >= 128 ? x != 0 : x >> by | (x >> by << by != x);
}

double __c_fma(double a, double b, double c) {
    if (!(ABS(a) < INFINITY && ABS(b) < INFINITY) || a == 0 || b == 0) return a * b + c;
    if (!(ABS(c) < INFINITY)) return c + c;
    if (c == 0) return a * b;
    wide product = significand(a) * significand(b) << 20, addend = significand(c) << 72;
    int product_scale = exponent(a) + exponent(b) - 20, addend_scale = exponent(c) - 72;
    int scale = __builtin_elementwise_max(product_scale, addend_scale);
    product = shift_down(product, scale - product_scale);
    addend = shift_down(addend, scale - addend_scale);
    ulong product_sign = (as_ulong(a) ^ as_ulong(b)) >> 63, addend_sign = as_ulong(c) >> 63;
    ulong sign = product > addend ? product_sign : addend_sign;
    wide sum = product > addend ? product - addend : addend - product;
    if (product_sign == addend_sign) sum = product + addend;
    if (sum == 0) return 0;

    // Keep 53 bits, or fewer of a denormal, and two more to round by.
    int dropped = __builtin_elementwise_max(128 - __builtin_clzg(sum) - 53, -1074 - scale);
    ulong kept = dropped > 2 ? shift_down(sum, dropped - 2) : sum << (2 - dropped);
    ulong rounded = (kept + 1 + (kept >> 2 & 1)) >> 2, biased = scale + dropped + 1074;
    ulong magnitude = biased >= 2046 ? 2047ul << 52 : (biased << 52) + rounded;
    return as_double(sign << 63 | magnitude);
}
