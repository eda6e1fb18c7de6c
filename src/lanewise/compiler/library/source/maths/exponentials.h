// exp(x) = 2^n exp(r), where n is the integer nearest to x / ln 2.

// Beyond this, exp is zero or infinite whatever it is scaled by, and n still fits `scale`.
#define EXP_LIMIT PICK(170, 1400)

typedef struct {
  word exponent;  // n + 2 BIAS, in the low bits.
  real rest;
} exp_reduction;

#define EXP_ROUNDER (ROUNDER + 2 * BIAS)

HELPER real within(real x, real limit) { return at_least(at_most(x, limit), -limit); }

HELPER exp_reduction reduce_exp(real x) {
  real shifted = FMA(x, M_LOG2E, EXP_ROUNDER), n = shifted - EXP_ROUNDER;
  return (exp_reduction){to_bits(shifted), FMA(n, -LN2_LOW, FMA(n, -LN2_HIGH, x))};
}

// x 2^n. Two factors reach overflow and the subnormals with no special case.
HELPER real scale(real x, word exponent) {
  word first = exponent >> 1;
  return x * from_exponent(first) * from_exponent(exponent - first);
}

HELPER real expm1_near_zero(real r) { return FMA(expm1_polynomial(r), r * r, r); }

BUILTIN real exp(real x) {
  exp_reduction reduced = reduce_exp(within(x, EXP_LIMIT));
  return scale(FMA(exp_polynomial(reduced.rest), reduced.rest, 1), reduced.exponent);
}

BUILTIN real exp2(real x) {
  x = within(x, EXP_LIMIT);
  real shifted = x + EXP_ROUNDER, rest = x - (shifted - EXP_ROUNDER);
  return scale(FMA(exp2_polynomial(rest), rest, 1), to_bits(shifted));
}

BUILTIN real exp10(real x) {
  x = within(x, EXP_LIMIT / 3);
  real shifted = FMA(x, M_LN10 / M_LN2, EXP_ROUNDER), n = shifted - EXP_ROUNDER;
  real rest = FMA(n, -LOG10_2_LOW, FMA(n, -LOG10_2_HIGH, x)) * (real)M_LN10;
  return scale(1 + expm1_near_zero(rest), to_bits(shifted));
}

// For x in [-40, ln(2 LARGEST)), though it loses the last bit of a subnormal.
HELPER real expm1_in_range(real x) {
  exp_reduction reduced = reduce_exp(x);
  real half_power = from_exponent(reduced.exponent - BIAS - 1);  // 2^n itself may overflow.
  return 2 * FMA(expm1_near_zero(reduced.rest), half_power, half_power - HALF);
}

BUILTIN real expm1(real x) {
  real result = expm1_in_range(at_least(at_most(x, PICK(89, 710)), -40));
  return choose(fabs(x) < EPSILON / 4, x, result);
}

// factor exp(x), with no overflow or underflow on the way.
HELPER real exp_of_pair(pair x, real factor) {
  exp_reduction reduced = reduce_exp(within(x.high, EXP_LIMIT));
  real rest = reduced.rest + choose(fabs(x.high) < EXP_LIMIT, x.low, 0);
  return scale((1 + expm1_near_zero(rest)) * factor, reduced.exponent);
}
