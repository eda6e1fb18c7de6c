// What differs between float and double, and the operations that targets have instructions for.
#include "../common.h"

#if IS_DOUBLE
#define PICK(for_float, for_double) for_double
#else
#define PICK(for_float, for_double) for_float
#endif

typedef PICK(float, double) real;
typedef PICK(float2, double2) real2;
typedef PICK(float3, double3) real3;
typedef PICK(float4, double4) real4;
typedef PICK(uint, ulong) word;
typedef PICK(int, long) signed_word;

#define FRACTION_BITS PICK(23, 52)
#define BIAS PICK(127, 1023)
#define SIGN_SHIFT (BITS(word) - 1)
#define SMALLEST_NORMAL PICK(FLT_MIN, DBL_MIN)
#define LARGEST PICK(FLT_MAX, DBL_MAX)
#define EPSILON PICK(FLT_EPSILON, DBL_EPSILON)
#define INF ((real)INFINITY)
#define QUIET_NAN PICK(__builtin_nanf(""), __builtin_nan(""))
#define HALF ((real)0.5)
#define PI ((real)M_PI)
#define LN2 ((real)M_LN2)

// Adding this rounds a small number to an integer, which then lies in the sum's low bits.
// That spares conversions between double and long, which AVX2 lacks.
#define ROUNDER PICK(0x1.8p23f, 0x1.8p52)

#define FMA(a, b, c) __builtin_elementwise_fma((real)(a), (real)(b), (real)(c))
#define RARELY(condition) __builtin_expect((condition), 0)

// The unevaluated sum high + low, for about twice the precision.
typedef struct {
  real high, low;
} pair;

HELPER word to_bits(real x) { return __builtin_astype(x, word); }
HELPER real from_bits(word bits) { return __builtin_astype(bits, real); }

// Unlike `?:`, this computes both sides, so no branch is ever made.
HELPER real choose(bool condition, real yes, real no) { return condition ? yes : no; }

// These are one instruction on x86, unlike fmin and fmax. They pass a NaN in x along.
HELPER real at_most(real x, real limit) { return choose(x > limit, limit, x); }
HELPER real at_least(real x, real limit) { return choose(x < limit, limit, x); }

// Negates x if the top bit of `sign` is set.
HELPER real flip_sign(real x, word sign) {
  return from_bits(to_bits(x) ^ (sign & (word)1 << SIGN_SHIFT));
}

// 2^(biased - BIAS). Bits above the exponent's width are ignored.
HELPER real from_exponent(word biased) { return from_bits(biased << FRACTION_BITS); }

// a + b exactly, given that a is zero or has no smaller exponent than b.
HELPER pair ordered_sum(real a, real b) {
  real high = a + b;
  return (pair){high, (a - high) + b};
}

HELPER pair exact_product(real a, real b) {
  real high = a * b;
  return (pair){high, FMA(a, b, -high)};
}

BUILTIN real fabs(real x) { return __builtin_elementwise_abs(x); }
BUILTIN real copysign(real x, real y) { return __builtin_elementwise_copysign(x, y); }
BUILTIN real floor(real x) { return __builtin_elementwise_floor(x); }
BUILTIN real ceil(real x) { return __builtin_elementwise_ceil(x); }
BUILTIN real trunc(real x) { return __builtin_elementwise_trunc(x); }
BUILTIN real rint(real x) { return __builtin_elementwise_rint(x); }
BUILTIN real sqrt(real x) { return __builtin_elementwise_sqrt(x); }
BUILTIN real fmin(real x, real y) { return __builtin_elementwise_minnum(x, y); }
BUILTIN real fmax(real x, real y) { return __builtin_elementwise_maxnum(x, y); }
BUILTIN real fma(real a, real b, real c) { return FMA(a, b, c); }

// The target decides whether to fuse this.
BUILTIN real mad(real a, real b, real c) {
#pragma clang fp contract(on)
  return a * b + c;
}
