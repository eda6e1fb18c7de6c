// The maths, common and geometric functions for half. Nearly all round the float function's result.
#include "common.h"

// Declaring a half overload hides the standard float one, so each macro declares both.
#define UNARY(name)          \
  BUILTIN float name(float); \
  BUILTIN half name(half x) { return name((float)x); }
#define BINARY(name)                \
  BUILTIN float name(float, float); \
  BUILTIN half name(half x, half y) { return name((float)x, (float)y); }
#define TERNARY(name)                      \
  BUILTIN float name(float, float, float); \
  BUILTIN half name(half x, half y, half z) { return name((float)x, (float)y, (float)z); }
#define WITH_INT(name)            \
  BUILTIN float name(float, int); \
  BUILTIN half name(half x, int n) { return name((float)x, n); }
#define STORES_INT(name)            \
  BUILTIN float name(float, int *); \
  BUILTIN half name(half x, int *out) { return name((float)x, out); }

UNARY(acos) UNARY(acosh) UNARY(acospi) UNARY(asin) UNARY(asinh) UNARY(asinpi)
UNARY(atan) UNARY(atanh) UNARY(atanpi) UNARY(cospi) UNARY(sinpi) UNARY(tanpi)
UNARY(cos) UNARY(sin) UNARY(tan) UNARY(cosh) UNARY(sinh) UNARY(tanh)
UNARY(erf) UNARY(erfc) UNARY(lgamma) UNARY(tgamma)
UNARY(exp) UNARY(exp2) UNARY(exp10) UNARY(expm1) UNARY(log) UNARY(log2) UNARY(log10) UNARY(log1p)
UNARY(cbrt) UNARY(rsqrt) UNARY(sqrt) UNARY(logb) UNARY(degrees) UNARY(radians) UNARY(sign)
UNARY(ceil) UNARY(floor) UNARY(rint) UNARY(round) UNARY(trunc)
BINARY(atan2) BINARY(atan2pi) BINARY(hypot) BINARY(pow) BINARY(powr) BINARY(fdim)
BINARY(fmax) BINARY(fmin) BINARY(maxmag) BINARY(minmag) BINARY(fmod) BINARY(remainder)
BINARY(max) BINARY(min) BINARY(step)
TERNARY(clamp) TERNARY(mad) TERNARY(mix) TERNARY(smoothstep)
WITH_INT(ldexp) WITH_INT(pown) WITH_INT(rootn)
STORES_INT(frexp) STORES_INT(lgamma_r)

BUILTIN half fabs(half x) { return __builtin_elementwise_abs(x); }
BUILTIN half copysign(half x, half y) { return __builtin_elementwise_copysign(x, y); }
BUILTIN half nan(ushort code) { return as_half((ushort)(0x7e00 | code)); }

BUILTIN half sincos(half x, half *cos_out) {
  *cos_out = cos(x);
  return sin(x);
}

BUILTIN int ilogb(float);
BUILTIN int ilogb(half x) { return ilogb((float)x); }

BUILTIN float remquo(float, float, int *);
BUILTIN half remquo(half x, half y, int *quotient) { return remquo((float)x, (float)y, quotient); }

BUILTIN float modf(float, float *);
BUILTIN half modf(half x, half *whole) {
  float unused;
  *whole = trunc(x);
  return modf((float)x, &unused);
}

BUILTIN float fract(float, float *);
BUILTIN half fract(half x, half *whole) {
  float unused;
  *whole = floor(x);
  return min(fract((float)x, &unused), 0x1.ffcp-1f);
}

BUILTIN half nextafter(half x, half y) {
  float from = x, to = y;
  ushort next = as_ushort(x) + ((from < to) == (from > 0) ? 1 : -1);
  ushort smallest = (as_ushort(y) & 0x8000) | 1;
  half moved = as_half((ushort)(from == 0 ? smallest : next));
  half unmoved = from == to ? y : (half)NAN;
  return ((from < to) | (from > to)) ? moved : unmoved;
}

// The product is exact in float. Rounding the sum to odd keeps the second rounding right.
BUILTIN half fma(half a, half b, half c) {
  float product = (float)a * (float)b, addend = c;
  float sum = product + addend, from_addend = sum - product;
  float error = (product - (sum - from_addend)) + (addend - from_addend);
  uint truncated = as_uint(sum) - (error * sum < 0);
  return as_float(truncated | (__builtin_elementwise_abs(error) > 0));
}

#define WIDEN(p, n) __builtin_convertvector(p, float##n)
#define NARROW(p, n) __builtin_convertvector(p, half##n)

BUILTIN float normalize(float);
BUILTIN half normalize(half p) { return normalize((float)p); }
BUILTIN half dot(half p, half q) { return p * q; }
BUILTIN half length(half p) { return fabs(p); }
BUILTIN half distance(half p, half q) { return fabs(p - q); }

// Squares of halves are far from float's limits, so lengths need no scaling.
#define GEOMETRY(n)                                                                               \
  BUILTIN float dot(float##n, float##n);                                                          \
  BUILTIN float##n normalize(float##n);                                                           \
  BUILTIN half dot(half##n p, half##n q) { return dot(WIDEN(p, n), WIDEN(q, n)); }                \
  BUILTIN half length(half##n p) { return fast_length(WIDEN(p, n)); }                             \
  BUILTIN half distance(half##n p, half##n q) { return fast_distance(WIDEN(p, n), WIDEN(q, n)); } \
  BUILTIN half##n normalize(half##n p) { return NARROW(normalize(WIDEN(p, n)), n); }
GEOMETRY(2) GEOMETRY(3) GEOMETRY(4)

#define CROSS(n)                              \
  BUILTIN float##n cross(float##n, float##n); \
  BUILTIN half##n cross(half##n p, half##n q) { return NARROW(cross(WIDEN(p, n), WIDEN(q, n)), n); }
CROSS(3) CROSS(4)
