// log(x) = n ln 2 + log(1 + f), where 1 + f lies between sqrt(1/2) and sqrt(2).

typedef struct {
  real exponent, fraction;
} log_reduction;

// The n of a normal x, where an exponent belongs.
HELPER word log_exponent_bits(real x) {
  return (to_bits(x) - to_bits(M_SQRT1_2)) & ~(word)0 << FRACTION_BITS;
}

HELPER real exponent_value(word exponent_bits) {
#if IS_DOUBLE
  word biased = (exponent_bits + to_bits(1)) >> FRACTION_BITS;
  return from_bits(to_bits(ROUNDER) | biased) - (ROUNDER + BIAS);
#else
  return (signed_word)exponent_bits >> FRACTION_BITS;
#endif
}

HELPER log_reduction reduce_log(real x) {
  bool subnormal = x < SMALLEST_NORMAL;
  x = choose(subnormal, x / EPSILON, x);
  word exponent_bits = log_exponent_bits(x);
  real exponent = exponent_value(exponent_bits);
  return (log_reduction){choose(subnormal, exponent - FRACTION_BITS, exponent),
                         from_bits(to_bits(x) - exponent_bits) - 1};
}

// log(1 + f) = f + a b. Callers fuse the product into their own sums.
HELPER real2 log_tail(real f) {
#if IS_DOUBLE
  // A division is cheaper than the twelve further terms that a polynomial in f would need.
  real u = f / FMA(f, HALF, 1), z = u * u;
  return (real2)(u, FMA(log_polynomial(z), z, -HALF * f));
#else
  return (real2)(f * f, log_polynomial(f));
#endif
}

HELPER real log1p_near_zero(real f) {
  real2 tail = log_tail(f);
  return FMA(tail.x, tail.y, f);
}

// These three are for a positive, finite x.
HELPER real ordinary_log(real x) {
  log_reduction reduced = reduce_log(x);
  return FMA(reduced.exponent, LN2, log1p_near_zero(reduced.fraction));
}

HELPER real ordinary_log2(real x) {
  log_reduction reduced = reduce_log(x);
  return FMA(log1p_near_zero(reduced.fraction), M_LOG2E, reduced.exponent);
}

HELPER real ordinary_log10(real x) {
  log_reduction reduced = reduce_log(x);
  real2 tail = log_tail(reduced.fraction);
  real small = FMA(tail.x * tail.y, M_LOG10E, reduced.exponent * LOG10_2_LOW);
  return FMA(reduced.exponent, LOG10_2_HIGH, FMA(reduced.fraction, M_LOG10E, small));
}

HELPER real with_log_specials(real x, real ordinary) {
  return choose(x > 0, choose(x < INF, ordinary, x), choose(x == 0, -INF, QUIET_NAN));
}

BUILTIN real log(real x) { return with_log_specials(x, ordinary_log(x)); }
BUILTIN real log2(real x) { return with_log_specials(x, ordinary_log2(x)); }
BUILTIN real log10(real x) { return with_log_specials(x, ordinary_log10(x)); }

// log(1 + x) + doublings ln 2, for a finite x above -1.
HELPER real ordinary_log1p(real x, real doublings) {
  // f = x 2^-n + (2^-n - 1) keeps the bits that 1 + x rounds away. 2^-n itself may be subnormal.
  word exponent_bits = log_exponent_bits(1 + x);
  real offset = FMA(from_bits(to_bits(4) - exponent_bits), 0.25, -1);
  real fraction = from_bits(to_bits(x) - exponent_bits) + offset;
  return FMA(exponent_value(exponent_bits) + doublings, LN2, log1p_near_zero(fraction));
}

BUILTIN real log1p(real x) {
  return with_log_specials(1 + x, choose(x == 0, x, ordinary_log1p(x, -(real)0)));
}

// log(x) with the extra bits that pow needs, since its exponent multiplies the error.
HELPER pair log_as_pair(real x) {
  log_reduction reduced = reduce_log(x);
  real f = reduced.fraction;

  // log(1 + f) = 2 atanh(u/2), with u = f / (1 + f/2).
  real reciprocal = 1 / FMA(f, HALF, 1), u = f * reciprocal;
  real u_low = FMA(-HALF * f, u, f - u) * reciprocal;
  pair square = exact_product(u, u);
  real z = square.high;
  real low = FMA(reduced.exponent, LN2_LOW, FMA(u_low * (real)0.25, z, u_low));
#if IS_DOUBLE
  pair cube = exact_product(z, u), tail = exact_product(cube.high, 1.0 / 12);
  real twelfth_low = FMA(-12, 1.0 / 12, 1) / 12;
  low += FMA(FMA(square.low, u, cube.low), 1.0 / 12, tail.low);
  pair series = ordered_sum(tail.high, cube.high * FMA(atanh_polynomial(z), z, twelfth_low));
  low += series.low;
  real higher_terms = series.high;
#else
  real higher_terms = u * z * atanh_polynomial(z);
#endif
  pair head = ordered_sum(reduced.exponent * LN2_HIGH, u);
  pair sum = ordered_sum(head.high, higher_terms);
  return (pair){with_log_specials(x, sum.high), (low + head.low) + sum.low};
}
