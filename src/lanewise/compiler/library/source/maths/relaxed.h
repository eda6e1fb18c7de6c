// The float functions that may be less exact: half_, native_ and fast_ forms, and what replaces
// the ordinary ones under relaxed maths. There, arguments are taken to be finite and in the domain.

// These flags let a back end refine its reciprocal estimates instead of dividing.
#pragma float_control(push)
#pragma float_control(precise, off)
#pragma clang fp reassociate(off)
BUILTIN float native_divide(float x, float y) { return x / y; }
BUILTIN float native_recip(float x) { return 1 / x; }
BUILTIN float native_rsqrt(float x) { return 1 / __builtin_elementwise_sqrt(x); }
#pragma float_control(pop)

BUILTIN float native_sqrt(float x) { return sqrt(x); }

// Rounding down lets one factor cover every normal result. Subnormal ones become zero.
BUILTIN float native_exp2(float x) {
  x = at_least(at_most(x, BIAS + 1), -BIAS);
  float n = floor(x), rest = x - n;
  return FMA(relaxed_exp2_polynomial(rest), rest, 1) * from_exponent(to_bits(n + (ROUNDER + BIAS)));
}

BUILTIN float native_exp(float x) { return native_exp2(x * M_LOG2E_F); }
BUILTIN float native_exp10(float x) { return native_exp2(x * (float)(M_LN10 / M_LN2)); }
BUILTIN float native_log(float x) { return log(x); }
BUILTIN float native_log2(float x) { return log2(x); }
BUILTIN float native_log10(float x) { return log10(x); }
BUILTIN float native_powr(float x, float y) { return native_exp2(y * log2(x)); }

// One polynomial spans the whole turn, so there are no quadrants to tell apart.
HELPER float sine_of_turns(float turns) {
  float x = turns - rint(turns), z = x * x;
  return relaxed_sin_polynomial(z) * FMA(-x, z, 0.25f * x);
}

HELPER float cosine_of_turns(float turns) {
  float x = turns - rint(turns), z = x * x;
  return FMA(relaxed_cos_polynomial(z), z, 1);
}

BUILTIN float native_sin(float x) { return sine_of_turns(x * (M_1_PI_F / 2)); }
BUILTIN float native_cos(float x) { return cosine_of_turns(x * (M_1_PI_F / 2)); }
BUILTIN float native_tan(float x) { return tangent(reduce_radians(x)); }

// The half_ forms must keep every special value, which rules out the reciprocal estimates.
BUILTIN float half_divide(float x, float y) { return x / y; }
BUILTIN float half_recip(float x) { return 1 / x; }
BUILTIN float half_rsqrt(float x) { return rsqrt(x); }
BUILTIN float half_sqrt(float x) { return sqrt(x); }
BUILTIN float half_exp(float x) { return native_exp(x); }
BUILTIN float half_exp2(float x) { return native_exp2(x); }
BUILTIN float half_exp10(float x) { return native_exp10(x); }
BUILTIN float half_log(float x) { return log(x); }
BUILTIN float half_log2(float x) { return log2(x); }
BUILTIN float half_log10(float x) { return log10(x); }
BUILTIN float half_powr(float x, float y) { return native_powr(x, y); }
BUILTIN float half_sin(float x) { return sin(x); }
BUILTIN float half_cos(float x) { return cos(x); }
BUILTIN float half_tan(float x) { return tan(x); }

#define FAST_GEOMETRY(vector)                                                    \
  BUILTIN float fast_length(vector p) { return sqrt(dot(p, p)); }                \
  BUILTIN float fast_distance(vector p, vector q) { return fast_length(p - q); } \
  BUILTIN vector fast_normalize(vector p) {                                      \
    float square = dot(p, p);                                                    \
    return p * choose(square < FLT_MIN, 1, native_rsqrt(square));                \
  }
FAST_GEOMETRY(float)
FAST_GEOMETRY(float2)
FAST_GEOMETRY(float3)
FAST_GEOMETRY(float4)

BUILTIN float __relaxed_rsqrt(float x) { return native_rsqrt(x); }
BUILTIN float __relaxed_exp(float x) { return native_exp(x); }
BUILTIN float __relaxed_exp2(float x) { return native_exp2(x); }
BUILTIN float __relaxed_exp10(float x) { return native_exp10(x); }
BUILTIN float __relaxed_sin(float x) { return native_sin(x); }
BUILTIN float __relaxed_cos(float x) { return native_cos(x); }
BUILTIN float __relaxed_tan(float x) { return native_tan(x); }
BUILTIN float __relaxed_sinpi(float x) { return sine_of_turns(x / 2); }
BUILTIN float __relaxed_cospi(float x) { return cosine_of_turns(x / 2); }

BUILTIN float __relaxed_sincos(float x, float *cos_out) {
  *cos_out = native_cos(x);
  return native_sin(x);
}

// Zero stays special, since programs rely on pow(0, y) and exp(log(0)).
BUILTIN float __relaxed_log(float x) { return choose(x == 0, -INF, ordinary_log(x)); }
BUILTIN float __relaxed_log2(float x) { return choose(x == 0, -INF, ordinary_log2(x)); }
BUILTIN float __relaxed_log10(float x) { return choose(x == 0, -INF, ordinary_log10(x)); }
BUILTIN float __relaxed_powr(float x, float y) { return native_exp2(y * __relaxed_log2(x)); }

HELPER float relaxed_power(float x, float y, bool odd) {
  float result = choose(y == 0, 1, __relaxed_powr(fabs(x), y));
  return choose(y == 2, x * x, choose(odd, copysign(result, x), result));
}

BUILTIN float __relaxed_pow(float x, float y) { return relaxed_power(x, y, trunc(y / 2) != y / 2); }
BUILTIN float __relaxed_pown(float x, int n) { return relaxed_power(x, n, n & 1); }
BUILTIN float __relaxed_rootn(float x, int n) { return relaxed_power(x, 1.0f / n, n & 1); }
