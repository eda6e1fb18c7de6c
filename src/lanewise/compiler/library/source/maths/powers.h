// Powers and roots.

BUILTIN real rsqrt(real x) { return 1 / sqrt(x); }

// y log(x). Zeros and infinities give what powr prescribes.
HELPER pair power_exponent(real x, real y) {
  pair logarithm = log_as_pair(x), product = exact_product(logarithm.high, y);
  return (pair){product.high, FMA(logarithm.low, y, product.low)};
}

// |x|^y, negated for a negative x if `odd` is 1.
HELPER real signed_power(real x, pair y, word odd) {
  pair exponent = power_exponent(fabs(x), y.high);
  exponent.low = FMA(log_as_pair(fabs(x)).high, y.low, exponent.low);
  return flip_sign(exp_of_pair(exponent, 1), to_bits(x) & odd << SIGN_SHIFT);
}

BUILTIN real powr(real x, real y) { return exp_of_pair(power_exponent(x, y), 1); }

BUILTIN real pow(real x, real y) {
  bool whole = trunc(y) == y, odd = whole & (trunc(y * HALF) != y * HALF);
  real result = choose((fabs(x) == 1) | (y == 0), 1, powr(fabs(x), y));
  result = choose(odd, copysign(result, x), result);
  result = choose(!whole & (x < 0) & (x > -INF), QUIET_NAN, result);
  // A choice, not a compile-time test: squares are then the same whether or not y is known.
  return choose(y == 2, x * x, result);
}

BUILTIN real pown(real x, int n) {
  pair y = PICK(ordered_sum(n & ~0xff, n & 0xff), ((pair){n, 0}));
  return choose(n == 2, x * x, choose(n == 0, 1, signed_power(x, y, n & 1)));
}

BUILTIN real rootn(real x, int n) {
  real inverse = 1 / (real)n;
  real result = signed_power(x, (pair){inverse, FMA(-inverse, n, 1) * inverse}, n & 1);
  return choose((n == 0) | ((x < 0) & !(n & 1)), QUIET_NAN, result);
}

// Triples the correct digits of an estimate of x^(-1/3).
HELPER real refine_inverse_cbrt(real x, real estimate) {
  real error = FMA(-x * estimate, estimate * estimate, 1);
  return FMA(estimate * error, FMA(error, 2.0 / 9, 1.0 / 3), estimate);
}

BUILTIN real cbrt(real x) {
  log_reduction reduced = reduce_log(fabs(x));
  real shifted = FMA(reduced.exponent, 1.0 / 3, ROUNDER + BIAS);
  real leftover = FMA(shifted - (ROUNDER + BIAS), -3, reduced.exponent);
  real cube = (1 + reduced.fraction) * from_exponent(to_bits(leftover + (ROUNDER + BIAS)));

  real inverse = refine_inverse_cbrt(cube, cbrt_polynomial(cube));
  if (IS_DOUBLE) inverse = refine_inverse_cbrt(cube, inverse);
  real inverse_square = inverse * inverse, root = cube * inverse_square;
  root = FMA(FMA(-root * root, root, cube), inverse_square * (real)(1.0 / 3), root);
  return choose(is_finite_nonzero(x), copysign(root * from_exponent(to_bits(shifted)), x), x);
}

// A power of two near a magnitude. Dividing by it first keeps squares in range.
HELPER real unit_near(real magnitude) {
  real in_range = at_least(at_most(magnitude, 1 / SMALLEST_NORMAL), SMALLEST_NORMAL);
  return from_bits(to_bits(in_range) & to_bits(INF));
}

HELPER real inverse_of_unit(real unit) { return from_bits(2 * to_bits(1) - to_bits(unit)); }

BUILTIN real hypot(real x, real y) {
  real unit = unit_near(at_least(fabs(x), fabs(y)));
  real a = x * inverse_of_unit(unit), b = y * inverse_of_unit(unit);
  return choose((fabs(x) == INF) | (fabs(y) == INF), INF, sqrt(FMA(a, a, b * b)) * unit);
}
