// Geometric functions. Their results mix components, so each width is written out.

BUILTIN real dot(real p, real q) { return p * q; }
BUILTIN real dot(real2 p, real2 q) { return FMA(p.y, q.y, p.x * q.x); }
BUILTIN real dot(real3 p, real3 q) { return FMA(p.z, q.z, dot(p.xy, q.xy)); }
BUILTIN real dot(real4 p, real4 q) { return FMA(p.w, q.w, dot(p.xyz, q.xyz)); }

// Not fused, so that cross(p, p) is exactly zero.
BUILTIN real3 cross(real3 p, real3 q) { return p.yzx * q.zxy - p.zxy * q.yzx; }
BUILTIN real4 cross(real4 p, real4 q) { return (real4)(cross(p.xyz, q.xyz), 0); }

HELPER real largest(real2 p) { return at_least(fabs(p.x), fabs(p.y)); }
HELPER real largest(real3 p) { return at_least(largest(p.xy), fabs(p.z)); }
HELPER real largest(real4 p) { return at_least(largest(p.xy), largest(p.zw)); }

// Infinities become 1, and the rest 0 or NaN.
HELPER real infinite_part(real x) { return choose(fabs(x) == INF, copysign(1, x), 0 * x); }
HELPER real2 infinite_part(real2 p) { return (real2)(infinite_part(p.x), infinite_part(p.y)); }
HELPER real3 infinite_part(real3 p) { return (real3)(infinite_part(p.xy), infinite_part(p.z)); }
HELPER real4 infinite_part(real4 p) { return (real4)(infinite_part(p.xy), infinite_part(p.zw)); }

BUILTIN real length(real p) { return fabs(p); }
BUILTIN real distance(real p, real q) { return fabs(p - q); }
BUILTIN real normalize(real p) { return choose(fabs(p) > 0, copysign(1, p), p); }

#define SCALED_GEOMETRY(vector)                                       \
  BUILTIN real length(vector p) {                                     \
    real unit = unit_near(largest(p));                                \
    p *= inverse_of_unit(unit);                                       \
    return sqrt(dot(p, p)) * unit;                                    \
  }                                                                   \
  BUILTIN real distance(vector p, vector q) { return length(p - q); } \
  BUILTIN vector normalize(vector p) {                                \
    real size = largest(p);                                           \
    vector finite = p * inverse_of_unit(unit_near(size));             \
    vector infinite = infinite_part(p);                               \
    p = size == INF ? infinite : finite;                              \
    return p * rsqrt(at_least(dot(p, p), SMALLEST_NORMAL));           \
  }
SCALED_GEOMETRY(real2)
SCALED_GEOMETRY(real3)
SCALED_GEOMETRY(real4)
