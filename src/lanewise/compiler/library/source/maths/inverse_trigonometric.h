// Each function is written once for a unit of angle, and serves both radians and half turns.

typedef struct {
  real per_radian, right_angle, right_angle_low;
} angle_unit;

#define RADIANS ((angle_unit){1, HALF_PI_HIGH, HALF_PI_LOW})
#define HALF_TURNS ((angle_unit){M_1_PI, HALF, -(real)0})

// asin(|x|) up to 1/2, and beyond that acos(|x|) / 2 = asin(sqrt((1 - |x|) / 2)).
HELPER real folded_asin(real x) {
  bool folded = fabs(x) > HALF;
  real z = choose(folded, FMA(fabs(x), -HALF, HALF), x * x);
  real root = choose(folded, sqrt(z), fabs(x));
  return FMA(asin_polynomial(z), z * root, root);
}

HELPER real asin_in(angle_unit unit, real x) {
  real part = folded_asin(x);
  real unfolded = FMA(part, -2 * unit.per_radian, unit.right_angle) + unit.right_angle_low;
  return copysign(choose(fabs(x) > HALF, unfolded, part * unit.per_radian), x);
}

HELPER real acos_in(angle_unit unit, real x) {
  real part = copysign(folded_asin(x), x);
  real right_angle = unit.right_angle + unit.right_angle_low;
  real unfolded = FMA(part, 2 * unit.per_radian, choose(x < 0, 2 * right_angle, 0));
  return choose(fabs(x) > HALF, unfolded, FMA(part, -unit.per_radian, right_angle));
}

// atan(ratio), or atan(1 / ratio) if steep, for a ratio in [0, 1].
HELPER real first_quadrant(angle_unit unit, real ratio, bool steep) {
  real z = ratio * ratio, part = FMA(atan_polynomial(z), z * ratio, ratio) * unit.per_radian;
  return choose(steep, unit.right_angle + (unit.right_angle_low - part), part);
}

HELPER real atan_in(angle_unit unit, real x) {
  bool steep = fabs(x) > 1;
  return copysign(first_quadrant(unit, choose(steep, 1 / fabs(x), fabs(x)), steep), x);
}

HELPER real atan2_in(angle_unit unit, real y, real x) {
  real rise = fabs(y), run = fabs(x), right_angle = unit.right_angle + unit.right_angle_low;
  bool steep = rise > run;
  real result = first_quadrant(unit, choose(steep, run, rise) / choose(steep, rise, run), steep);
  result = choose(rise == run, choose(run == 0, 0, right_angle / 2), result);
  return copysign(choose(to_bits(x) >> SIGN_SHIFT, 2 * right_angle - result, result), y);
}

BUILTIN real asin(real x) { return asin_in(RADIANS, x); }
BUILTIN real acos(real x) { return acos_in(RADIANS, x); }
BUILTIN real atan(real x) { return atan_in(RADIANS, x); }
BUILTIN real atan2(real y, real x) { return atan2_in(RADIANS, y, x); }
BUILTIN real asinpi(real x) { return asin_in(HALF_TURNS, x); }
BUILTIN real acospi(real x) { return acos_in(HALF_TURNS, x); }
BUILTIN real atanpi(real x) { return atan_in(HALF_TURNS, x); }
BUILTIN real atan2pi(real y, real x) { return atan2_in(HALF_TURNS, y, x); }
