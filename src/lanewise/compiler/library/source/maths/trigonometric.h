// An angle is reduced to quadrant pi/2 + rest, with |rest| <= pi/4. sin and cos then differ only
// in their last few steps, so a kernel that takes both of one angle pays for little more than one.

// Up to here, three parts of pi/2 are enough.
#define HUGE_ANGLE PICK(0x1p17f, 0x1p40)

typedef struct {
  word quadrant;  // In the two low bits.
  real rest;
} angle;

HELPER angle reduce_radians(real x) {
  real shifted = FMA(x, M_2_PI, ROUNDER), n = shifted - ROUNDER;
  real rest = FMA(n, -HALF_PI_LOWEST, FMA(n, -HALF_PI_LOW, FMA(n, -HALF_PI_HIGH, x)));
  return (angle){to_bits(shifted), rest};
}

HELPER angle reduce_half_turns(real x) {
  x = FMA(rint(x * HALF), -2, x);
  real shifted = FMA(x, 2, ROUNDER), rest = FMA(shifted - ROUNDER, -HALF, x);
  return (angle){to_bits(shifted), FMA(rest, 2 * HALF_PI_HIGH, rest * (2 * HALF_PI_LOW))};
}

HELPER real sine(angle x) {
  real z = x.rest * x.rest;
  // A zero cube is made +0. The polynomial is negative, so sin(-0) is then -0.
  real near_sine = FMA(sin_polynomial(z), FMA(z, x.rest, 0), x.rest);
  real near_cosine = FMA(cos_polynomial(z), z, 1);
  return flip_sign(choose(x.quadrant & 1, near_cosine, near_sine), x.quadrant << (SIGN_SHIFT - 1));
}

HELPER real cosine(angle x) { return sine((angle){x.quadrant + 1, x.rest}); }

HELPER real tangent(angle x) {
  real z = x.rest * x.rest, near_tangent = FMA(tan_polynomial(z), z * x.rest, x.rest);
  return choose(x.quadrant & 1, -1 / near_tangent, near_tangent);
}

static constant ulong two_over_pi[] = {TWO_OVER_PI_WORDS};

// The 64 digits of the table that start at a position.
HELPER ulong two_over_pi_digits(uint position) {
  uint index = position / 64, shift = position % 64;
  return two_over_pi[index] << shift | two_over_pi[index + 1] >> 1 >> (63 - shift);
}

// sin(x + quadrants pi/2), by Payne and Hanek's reduction: of the product of x and 2/pi,
// only the digits around the binary point matter.
COLD BUILTIN real sine_of_huge(real x, int quadrants) {
  ulong bits = as_ulong((double)fabs(x));
  ulong mantissa = bits << 12 >> 12 | 1ul << 52;
  // |x| = mantissa 2^e. Digits of 2/pi above 2^(1 - e) add whole turns.
  uint position = (uint)(bits >> 52) - (1023 + 52) + 62;
  ulong first = two_over_pi_digits(position), second = two_over_pi_digits(position + 64);
  ulong carried = mul_hi(mantissa, two_over_pi_digits(position + 128));
  ulong low = mantissa * second + carried;
  ulong high = mantissa * first + mul_hi(mantissa, second) + (low < carried) + (low >> 63);

  // Now |x| 2/pi = (high + (long)low 2^-64) 2^-62, modulo 4.
  ulong quadrant = (high + (1ul << 61)) >> 62;
  long fraction = high - (quadrant << 62);
  double head = fraction, tail = (fraction - (long)head) + (long)low * 0x1p-64;
  real rest = __builtin_elementwise_fma(head, M_PI * 0x1p-63, tail * (M_PI * 0x1p-63));
  angle reduced = {(x < 0 ? -quadrant : quadrant) + quadrants, flip_sign(rest, to_bits(x))};
  return choose(fabs(x) < INF, sine(reduced), QUIET_NAN);
}

BUILTIN real sin(real x) {
  real result = sine(reduce_radians(x));
  if (RARELY(fabs(x) > HUGE_ANGLE)) result = sine_of_huge(x, 0);
  return result;
}

BUILTIN real cos(real x) {
  real result = cosine(reduce_radians(x));
  if (RARELY(fabs(x) > HUGE_ANGLE)) result = sine_of_huge(x, 1);
  return result;
}

BUILTIN real sincos(real x, real *cos_out) {
  angle reduced = reduce_radians(x);
  real sin_x = sine(reduced), cos_x = cosine(reduced);
  if (RARELY(fabs(x) > HUGE_ANGLE)) {
    sin_x = sine_of_huge(x, 0);
    cos_x = sine_of_huge(x, 1);
  }
  *cos_out = cos_x;
  return sin_x;
}

BUILTIN real tan(real x) {
  real result = tangent(reduce_radians(x));
  if (RARELY(fabs(x) > HUGE_ANGLE)) result = sine_of_huge(x, 0) / sine_of_huge(x, 1);
  return result;
}

BUILTIN real sinpi(real x) {
  real result = sine(reduce_half_turns(x));
  return choose(result == 0, copysign(0, x), result);
}

// Adding zero turns -0 into +0.
BUILTIN real cospi(real x) { return cosine(reduce_half_turns(x)) + 0; }

BUILTIN real tanpi(real x) {
  angle reduced = reduce_half_turns(x);
  // The prescribed zeros and infinities change sign from one integer to the next.
  real on_axis = choose(reduced.quadrant & 1, INF, copysign(0, x));
  on_axis = flip_sign(on_axis, reduced.quadrant << (SIGN_SHIFT - 1));
  return choose(reduced.rest == 0, on_axis, tangent(reduced));
}
