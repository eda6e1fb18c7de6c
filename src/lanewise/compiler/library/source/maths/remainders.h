// fmod, remainder and remquo. All are exact.

// One division gives a quotient below this to within 1.
#define SHORT_QUOTIENT PICK(0x1p22f, 0x1p51)
// remquo reports the quotient modulo this.
#define QUOTIENT_MODULUS 128

typedef struct {
  real quotient, rest;
} division;

HELPER division divide_short(real a, real b) {
  real quotient = trunc(a / b);
  real rest = choose(a < b, a, FMA(-quotient, b, a));
  bool rounded_up = rest < 0;
  return (division){choose(rounded_up, quotient - 1, quotient), choose(rounded_up, rest + b, rest)};
}

COLD BUILTIN real long_remainder(real a, real b) {
  while (a >= b) {
    real multiple = b;
    while (multiple * SHORT_QUOTIENT <= a) multiple *= SHORT_QUOTIENT;
    a = divide_short(a, multiple).rest;
  }
  return a;
}

// Divides magnitudes. The quotient is right modulo QUOTIENT_MODULUS.
HELPER division divide_magnitudes(real x, real y) {
  real a = fabs(x), b = fabs(y);
  if (RARELY((a > b * SHORT_QUOTIENT) & (a < INF) & (b > 0)))
    a = long_remainder(a, b * QUOTIENT_MODULUS);
  return divide_short(a, b);
}

BUILTIN real fmod(real x, real y) { return copysign(divide_magnitudes(x, y).rest, x); }

BUILTIN real remquo(real x, real y, int *quotient) {
  division down = divide_magnitudes(x, y);
  real shortfall = fabs(y) - down.rest;
  int count = to_bits(down.quotient + (ROUNDER - SHORT_QUOTIENT));
  bool up = (down.rest > shortfall) | ((down.rest == shortfall) & count);
  count = down.rest == down.rest ? (count + (uint)up) % QUOTIENT_MODULUS : 0;
  *quotient = (x < 0) != (y < 0) ? -count : count;
  return flip_sign(choose(up, -shortfall, down.rest), to_bits(x));
}

BUILTIN real remainder(real x, real y) {
  int quotient;
  return remquo(x, y, &quotient);
}
