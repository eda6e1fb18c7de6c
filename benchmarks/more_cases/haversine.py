"""Great-circle distances between every place and every depot, in double precision."""

import numpy as np
from harness import Bench

SOURCE = """
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef struct { double lat, lon; } LatLon;

__kernel void distances(__global const LatLon *places, __global const LatLon *depots,
                        __global double *km, const uint depot_count, const uint pairs)
{
    size_t id = get_group_id(0) * get_local_size(0) + get_local_id(0);
    if (id >= pairs) return;
    LatLon p = places[id / depot_count], q = depots[id % depot_count];
    double h = pow(sin(radians(q.lat - p.lat) / 2), 2.0)
             + cos(radians(p.lat)) * cos(radians(q.lat))
             * pow(sin(radians(q.lon - p.lon) / 2), 2.0);
    km[id] = 2 * 6371.0 * atan2(sqrt(h), sqrt(1 - h));
}
"""


def setup(b: Bench) -> None:
    n, m = b.pick(6000, 120_000), 50
    places, depots = b.rng.uniform(-70, 70, (n, 2)), b.rng.uniform(-70, 70, (m, 2))
    out = b.output((n, m), np.float64)
    b.launch("distances", n * m, 256, b.input(places), b.input(depots), out, m, n * m)
    at = b.sample(n, 300)
    p, q = np.radians(places[at, None]), np.radians(depots)
    s = np.sin((q - p) / 2) ** 2
    h = s[..., 0] + np.cos(p[..., 0]) * np.cos(q[:, 0]) * s[..., 1]
    b.expect(out, lambda: 2 * 6371 * np.arcsin(np.sqrt(h)), at=at, rtol=1e-10)
