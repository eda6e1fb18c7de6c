// The error and gamma functions.

BUILTIN real erf(real x) {
  real a = at_most(fabs(x), PICK(4, 6));
  return copysign(expm1_in_range(a * erf_polynomial(a)), x);
}

BUILTIN real erfc(real x) {
  real a = at_most(fabs(x), PICK(11, 28));
  real factor = erfc_polynomial((a - 3) / (a + 3)) / (a + HALF);
  real result = exp_of_pair(exact_product(-a, a), factor);
  return choose(x < 0, 2 - result, choose(x == 0, 1, result));
}

// gamma(x) = exp(exponent) numerator / denominator.
typedef struct {
  pair exponent;
  real numerator, denominator;
} gamma_parts;

// Stirling's formula for gamma(a + 1), with a fitted correction that holds down to a = 0.
// Then gamma(a) = gamma(a + 1) / a, and gamma(-a) = pi / (sinpi(-a) gamma(a + 1)).
HELPER gamma_parts split_gamma(real x, real limit) {
  real a = at_most(fabs(x), limit), t = a / (a + 2);
  real correction = FMA(gamma_polynomial(t), t, 1);

  // The exponent (a + 1/2) log(base) - (base - 1) hardly depends on how the base was rounded.
  real base = a + 1;
  pair logarithm = log_as_pair(base), product = exact_product(a, logarithm.high);
  pair linear = ordered_sum(1 - base, HALF * logarithm.high);
  real high = product.high + linear.high, from_linear = high - product.high;
  real low = (product.high - (high - from_linear)) + (linear.high - from_linear);
  low += FMA(a + HALF, logarithm.low, product.low + linear.low);

  bool reflected = x < 0;
  return (gamma_parts){{choose(reflected, -high, high), choose(reflected, -low, low)},
                       choose(reflected, PI, correction),
                       choose(reflected, sinpi(x) * correction, copysign(a, x))};
}

BUILTIN real tgamma(real x) {
  gamma_parts parts = split_gamma(x, PICK(50, 200));
  real result = exp_of_pair(parts.exponent, parts.numerator / parts.denominator);
  // sinpi of a subnormal has too few digits.
  result = choose(fabs(x) < EPSILON * EPSILON, 1 / x, result);
  return choose((x < 0) & (parts.denominator == 0), QUIET_NAN, result);
}

BUILTIN real lgamma_r(real x, int *sign) {
  gamma_parts parts = split_gamma(x, FAR_FROM_ONE);
  *sign = (parts.denominator > 0) - (parts.denominator < 0);

  bool far = x > FAR_FROM_ONE, tiny = fabs(x) < EPSILON * EPSILON;
  real logarithm = log(fabs(choose(far | tiny, x, parts.denominator / parts.numerator)));
  real result = (parts.exponent.high - logarithm) + parts.exponent.low;
  result = choose(far, x * (logarithm - 1), result);

  // The zeros at 1 and 2 would be lost to cancellation. Adding zero makes both positive.
  real t = x - (real)1.5;
  result = choose(fabs(t) < (real)0.75, FMA((x - 1) * (x - 2), lgamma_polynomial(t), 0), result);
  return choose(x == -INF, INF, result);
}

BUILTIN real lgamma(real x) {
  int sign;
  return lgamma_r(x, &sign);
}
