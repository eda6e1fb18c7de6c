import numpy as np
import pytest


@pytest.mark.parametrize("width", [1, 4])
@pytest.mark.parametrize("code", ["f2", "f4", "f8"])
def test_comparisons_and_classes(check, samples, code, width):
    a, b = samples(code), samples(code)
    b[::5] = a[::5]
    integer = f"i{a.itemsize}"
    c = samples(integer)
    with np.errstate(invalid="ignore"):
        truths = {
            "isequal(a, b)": a == b,
            "isnotequal(a, b)": a != b,
            "isgreater(a, b)": a > b,
            "isgreaterequal(a, b)": a >= b,
            "isless(a, b)": a < b,
            "islessequal(a, b)": a <= b,
            "islessgreater(a, b)": (a < b) | (a > b),
            "isordered(a, b)": ~np.isnan(a) & ~np.isnan(b),
            "isunordered(a, b)": np.isnan(a) | np.isnan(b),
            "isfinite(a)": np.isfinite(a),
            "isinf(a)": np.isinf(a),
            "isnan(a)": np.isnan(a),
            "isnormal(a)": np.isfinite(a) & (abs(a) >= np.finfo(code).tiny),
            "signbit(a)": np.signbit(a),
        }
    expected = {k: v.astype("i4") if width == 1 else -v.astype(integer) for k, v in truths.items()}
    expected["select(a, b, c)"] = np.where(c != 0 if width == 1 else c < 0, b, a)
    first, second = a.view(integer), b.view(integer)
    mixed = (first ^ (first ^ second) & (-a).view(integer)).view(code)
    expected["bitselect(a, b, -a)"] = np.ma.masked_where(np.isnan(a), mixed)  # -NaN is any NaN.
    check({"a": a, "b": b, "c": c}, expected, width)


@pytest.mark.parametrize("width", [2, 16])
def test_any_all_and_shuffles(check, samples, width):
    a, b, mask = samples("i2"), samples("i2"), samples("u2")
    rows, picks = a.reshape(-1, width), mask.reshape(-1, width)
    both = np.hstack([rows, b.reshape(-1, width)])
    expected = {
        "(int#)any(a)": (rows < 0).any(axis=1).repeat(width).astype("i4"),
        "(int#)all(a)": (rows < 0).all(axis=1).repeat(width).astype("i4"),
        "(int#)any(a.s0)": (rows[:, 0] < 0).repeat(width).astype("i4"),
        "shuffle(a, mask)": np.take_along_axis(rows, picks % width, 1).ravel(),
        "shuffle(a.s01, mask)": np.take_along_axis(rows, picks % 2, 1).ravel(),
        "shuffle2(a, b, mask)": np.take_along_axis(both, picks % (2 * width), 1).ravel(),
    }
    check({"a": a, "b": b, "mask": mask}, expected, width)
