// Functions whose results are exact or correctly rounded.

HELPER bool is_finite_nonzero(real x) { return (x != 0) & (fabs(x) < INF); }

BUILTIN real round(real x) {
  // Adding a full half would carry the number just below one half up to 1.
  return trunc(x + copysign(HALF - EPSILON / 4, x));
}

BUILTIN real fract(real x, real *whole) {
  *whole = floor(x);
  real fraction = at_most(x - floor(x), 1 - EPSILON / 2);
  return choose((x == 0) | (fabs(x) == INF), copysign(0, x), fraction);
}

BUILTIN real modf(real x, real *whole) {
  *whole = trunc(x);
  return copysign(choose(fabs(x) == INF, 0, x - trunc(x)), x);
}

BUILTIN real fdim(real x, real y) { return choose(x <= y, 0, x - y); }

BUILTIN real maxmag(real x, real y) {
  return choose(fabs(x) > fabs(y), x, choose(fabs(y) > fabs(x), y, fmax(x, y)));
}

BUILTIN real minmag(real x, real y) {
  return choose(fabs(x) < fabs(y), x, choose(fabs(y) < fabs(x), y, fmin(x, y)));
}

BUILTIN real nan(word code) { return from_bits(to_bits(QUIET_NAN) | code); }

BUILTIN real nextafter(real x, real y) {
  bool outwards = (x < y) == (x > 0);
  real next = from_bits(to_bits(x) + (outwards ? 1 : -1));
  next = choose(x == 0, copysign(from_bits(1), y), next);
  return choose((x < y) | (x > y), next, choose(x == y, y, x + y));
}

BUILTIN real frexp(real x, int *exponent) {
  bool subnormal = fabs(x) < SMALLEST_NORMAL;
  word bits = to_bits(choose(subnormal, x / EPSILON, x));
  int biased = (bits & to_bits(INF)) >> FRACTION_BITS;
  int unbiased = biased - (subnormal ? BIAS - 1 + FRACTION_BITS : BIAS - 1);
  *exponent = is_finite_nonzero(x) ? unbiased : 0;
  return choose(is_finite_nonzero(x), from_bits((bits & ~to_bits(INF)) | to_bits(HALF)), x);
}

BUILTIN int ilogb(real x) {
  int exponent;
  frexp(x, &exponent);
  int special = x == 0 ? FP_ILOGB0 : x != x ? FP_ILOGBNAN : INT_MAX;
  return is_finite_nonzero(x) ? exponent - 1 : special;
}

BUILTIN real logb(real x) {
  int exponent;
  frexp(x, &exponent);
  return choose(is_finite_nonzero(x), exponent - 1, choose(x == 0, -INF, x * x));
}

HELPER int normal_exponent(int n) {
  return __builtin_elementwise_min(__builtin_elementwise_max(n, 1 - BIAS), BIAS);
}

BUILTIN real ldexp(real x, int n) {
  // The largest factor comes last, so anything that was rounded before it ends as zero.
  int last = normal_exponent(n);
  int middle = normal_exponent(n - last);
  int first = normal_exponent(n - last - middle);
  return x * from_exponent(first + BIAS) * from_exponent(middle + BIAS) *
         from_exponent(last + BIAS);
}
