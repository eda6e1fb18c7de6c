"""OpenCV's OpenCL kernels, against the same operations on its own CPU code."""

import os
import sys

import numpy as np
import pytest

RANDOM = np.random.default_rng(5)
COLOUR = RANDOM.integers(0, 256, (123, 211, 3), dtype=np.uint8)
GREY, OTHER = (np.ascontiguousarray(COLOUR[..., channel]) for channel in (0, 1))
REAL = RANDOM.random((96, 128), dtype=np.float32)
WIDE, NARROW = (RANDOM.random((rows, 64), dtype=np.float32) for rows in (128, 96))
TURN = np.float32([[0.9, 0.2, 3], [-0.2, 0.9, 7]])

# What to do, to which arrays, and how far the two implementations may differ by rounding.
OPERATIONS = {
    "add": (lambda cv, a, b: cv.add(a, b), [GREY, OTHER], 0),
    "threshold": (lambda cv, a: cv.threshold(a, 99, 255, cv.THRESH_TOZERO)[1], [GREY], 0),
    "to_hsv": (lambda cv, a: cv.cvtColor(a, cv.COLOR_BGR2HSV), [COLOUR], 1),
    "gaussian_blur": (lambda cv, a: cv.GaussianBlur(a, (7, 7), 1.5), [REAL], 1e-5),
    "sobel": (lambda cv, a: cv.Sobel(a, cv.CV_32F, 1, 0), [GREY], 1e-3),
    "median": (lambda cv, a: cv.medianBlur(a, 5), [GREY], 0),
    "erode": (lambda cv, a: cv.erode(a, np.ones((5, 3), np.uint8)), [GREY], 0),
    "resize": (lambda cv, a: cv.resize(a, (300, 170)), [REAL], 1e-4),
    "warp": (lambda cv, a: cv.warpAffine(a, TURN, (128, 96)), [REAL], 0.05),
    "transpose": (lambda cv, a: cv.transpose(a), [COLOUR], 0),
    "equalise": (lambda cv, a: cv.equalizeHist(a), [GREY // 3], 1),
    "integral": (lambda cv, a: cv.integral(a), [GREY], 0),
    "sum": (lambda cv, a: cv.sumElems(a), [GREY], 0),
    "extremes": (lambda cv, a: cv.minMaxLoc(a)[:2], [REAL], 0),
    "exp": (lambda cv, a: cv.exp(a), [REAL], 1e-5),
    "fourier": (lambda cv, a: cv.dft(a, flags=cv.DFT_COMPLEX_OUTPUT), [REAL], 0.01),
    "product": (lambda cv, a, b, c: cv.gemm(a, b, 1, c, 0.5), [REAL, WIDE, NARROW], 1e-4),
    "products_of_transposes": (
        lambda cv, a, b, c: cv.gemm(a, b, 1, c, 0, flags=cv.GEMM_1_T | cv.GEMM_2_T),
        [WIDE[:, :50].copy(), REAL, REAL[:50, :96].copy()],
        1e-4,
    ),
    "bilateral": (lambda cv, a: cv.bilateralFilter(a, 5, 40, 3), [GREY], 1),
}


@pytest.fixture(scope="module")
def cv(artefacts):
    os.environ["OPENCV_OPENCL_DEVICE"] = "lanewise:CPU:"
    os.environ["OPENCV_OPENCL_RAISE_ERROR"] = "1"
    import cv2

    assert cv2.ocl.useOpenCL()
    return cv2


@pytest.mark.xdist_group("opencv")
@pytest.mark.parametrize("name", OPERATIONS)
def test_umat_matches_mat(cv, name):
    operation, arrays, tolerance = OPERATIONS[name]
    calls = set()
    sys.setprofile(lambda frame, *_: calls.add(frame.f_code.co_name))
    try:
        got = operation(cv, *map(cv.UMat, arrays))
    finally:
        sys.setprofile(None)
    assert "clEnqueueNDRangeKernel" in calls, "OpenCV fell back to its CPU code"
    got = got.get() if isinstance(got, cv.UMat) else got
    wanted = operation(cv, *arrays)
    np.testing.assert_allclose(np.float64(got), np.float64(wanted), rtol=0, atol=tolerance)
