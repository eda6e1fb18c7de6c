"""Yield to maturity and modified duration of coupon bonds, by Newton's method in double."""

import numpy as np
from harness import Bench, Host

SOURCE = """
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
__kernel void solve(__global const double *price, __global const double *coupon,
                    __global const int *periods, __global double2 *result, const unsigned int n)
{
    unsigned int i = get_global_id(0);
    if (i < n) {
        double y = 0.03, slope = 0.0;
        for (int iter = 0; iter < 50; iter++) {
            double v = 1.0 / (1.0 + 0.5 * y), df = 1.0, pv = 0.0;
            slope = 0.0;
            for (int k = 1; k <= periods[i]; k++) {
                double cash = 0.5 * coupon[i];
                if (k == periods[i]) cash += 100.0;
                df *= v;
                pv += cash * df;
                slope += 0.5 * k * cash * df * v;
            }
            double dy = (pv - price[i]) / slope;
            y += dy;
            if (fabs(dy) < 1e-11) break;
        }
        result[i] = (double2)(y, slope / price[i]);
    }
}
"""


def setup(b: Bench) -> None:
    n = b.pick(50_000, 1_000_000)
    rate, coupon = b.rng.uniform(0.01, 0.09, n), b.rng.uniform(1, 8, n)
    periods = b.integers(n, 2, 61)
    last = (1 + rate / 2) ** -periods
    price = coupon * (1 - last) / rate + 100 * last
    result = b.output((n, 2), np.float64)
    b.launch("solve", n, 128, b.input(price), b.input(coupon), b.input(periods), result, n)

    def reference() -> Host:
        falls = periods * last / (2 + rate)
        slope = coupon * (1 - last) / rate**2 + (100 - coupon / rate) * falls
        return np.stack([rate, slope / price], 1)

    b.expect(result, reference, rtol=1e-7)
