// Hyperbolic functions and their inverses.

// Beyond this, x^2 + 1 rounds to x^2, and x + 1 to x. Its square is still finite.
#define FAR_FROM_ONE ((real)0x1p60)

// sinh(|x|) and cosh(x), by the addition formulas for n ln 2 + r. They need no division.
HELPER real2 sinh_and_cosh(real x) {
  exp_reduction reduced = reduce_exp(at_most(fabs(x), PICK(90, 711)));
  real r = reduced.rest, z = r * r;
  real sinh_r = FMA(sinh_polynomial(z), z * r, r), cosh_r_excess = cosh_polynomial(z) * z;

  // A quarter of the true values, as 2^n may overflow where the results don't.
  real up = from_exponent(reduced.exponent - BIAS - 3);
  real down = inverse_of_unit(64 * at_most(up, FAR_FROM_ONE));
  real sinh_n = up - down, cosh_n = up + down;
  return 4 * (real2)(sinh_n + FMA(cosh_n, sinh_r, sinh_n * cosh_r_excess),
                     cosh_n + FMA(sinh_n, sinh_r, cosh_n * cosh_r_excess));
}

BUILTIN real sinh(real x) { return choose(fabs(x) < EPSILON, x, copysign(sinh_and_cosh(x).x, x)); }
BUILTIN real cosh(real x) { return sinh_and_cosh(x).y; }

BUILTIN real tanh(real x) {
  exp_reduction reduced = reduce_exp(2 * at_most(fabs(x), 20));
  real power = from_exponent(reduced.exponent - BIAS);
  real excess = FMA(expm1_near_zero(reduced.rest), power, power - 1);
  return copysign(excess / (excess + 2), x);
}

// log1p(near), or log(2x) where x is so large that `near` may have overflowed.
HELPER real log1p_or_log_of_twice(real near, real x) {
  bool far = x > FAR_FROM_ONE;
  return choose(x < INF, ordinary_log1p(choose(far, x, near), choose(far, 1, 0)), x);
}

BUILTIN real asinh(real x) {
  real a = fabs(x);
  return copysign(log1p_or_log_of_twice(a + a * a / (1 + sqrt(FMA(a, a, 1))), a), x);
}

BUILTIN real acosh(real x) {
  real t = x - 1;
  return choose(x < 1, QUIET_NAN, log1p_or_log_of_twice(t + sqrt(FMA(t, t, 2 * t)), x));
}

BUILTIN real atanh(real x) {
  real a = fabs(x), result = HALF * ordinary_log1p(2 * a / (1 - a), -(real)0);
  return copysign(choose(a < 1, result, choose(a == 1, INF, QUIET_NAN)), x);
}
