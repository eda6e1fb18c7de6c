"""Where PyOpenCL's own tests ask for more accuracy than the specification does."""

import numpy as np
from pyopencl import array, clmath


def test_atan_is_within_an_ulp_and_a_half(queue):
    x = np.linspace(-10, 10, 1 << 20, dtype=np.float32)
    wanted = np.arctan(np.float64(x))
    error = abs(clmath.atan(array.to_device(queue, x)).get() - wanted)
    assert (error <= 1.5 * np.spacing(abs(np.float32(wanted)))).all()
