// What the specification calls the common functions.

// It leaves these two undefined for NaNs, which makes them cheaper than fmin and fmax.
BUILTIN real min(real x, real y) { return at_most(x, y); }
BUILTIN real max(real x, real y) { return at_least(x, y); }

BUILTIN real clamp(real x, real low, real high) { return fmin(fmax(x, low), high); }
BUILTIN real degrees(real x) { return x * (real)(180 / M_PI); }
BUILTIN real radians(real x) { return x * (real)(M_PI / 180); }
BUILTIN real mix(real x, real y, real share) { return FMA(y - x, share, x); }
BUILTIN real step(real edge, real x) { return choose(x < edge, 0, 1); }

BUILTIN real smoothstep(real low, real high, real x) {
  real t = at_least(at_most((x - low) / (high - low), 1), 0);
  return t * t * FMA(t, -2, 3);
}

BUILTIN real sign(real x) { return choose(x == x, copysign(choose(x == 0, 0, 1), x), 0); }
