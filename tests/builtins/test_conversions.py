import math

import numpy as np
import pytest

INTEGERS = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]
REALS = ["f2", "f4", "f8"]
TO_WHOLE = {"": math.trunc, "_rte": round, "_rtp": math.ceil, "_rtn": math.floor}


def to_integer(x, target, rounding):
    """The saturated result, and whether saturation was needed."""
    info = np.iinfo(target)
    if not math.isfinite(x):
        return (0 if math.isnan(x) else info.max if x > 0 else info.min), True
    whole = TO_WHOLE[rounding](x)
    return min(max(whole, info.min), info.max), not info.min <= whole <= info.max


def to_real(values, target, rounding):
    """Python compares integers and floats exactly, which tells on which side the nearest lies."""
    with np.errstate(over="ignore", invalid="ignore", under="ignore"):
        results = values.astype(target)
        for i, (exact, nearest) in enumerate(zip(values.tolist(), results.tolist(), strict=True)):
            up = rounding == "_rtp" or (rounding == "_rtz" and exact < 0)
            if rounding != "_rte" and (nearest < exact if up else nearest > exact):
                results[i] = np.nextafter(results[i], results.dtype.type(np.inf if up else -np.inf))
    return results


@pytest.mark.parametrize(
    ("source", "width"), [*((code, 1) for code in INTEGERS + REALS), ("f4", 3), ("i8", 2)]
)
def test_conversions(check, samples, c_name, source, width):
    x, expected = samples(source), {}
    for target in INTEGERS:
        for rounding in TO_WHOLE if source in REALS else [""]:
            results, outside = zip(
                *(to_integer(v, target, rounding) for v in x.tolist()), strict=True
            )
            saturated = np.array(results, target)
            plain = np.ma.masked_where(outside, saturated) if source in REALS else x.astype(target)
            expected[f"convert_{c_name(target)}#_sat{rounding}(x)"] = saturated
            expected[f"convert_{c_name(target)}#{rounding}(x)"] = plain
    for target in REALS:
        for rounding in ("_rte", "_rtz", "_rtp", "_rtn"):
            expected[f"convert_{c_name(target)}#{rounding}(x)"] = to_real(x, target, rounding)
        expected[f"convert_{c_name(target)}#(x)"] = to_real(x, target, "_rte")
    check({"x": x}, expected, width)


def test_casts_to_and_from_half(check, samples):
    inputs = {"h": samples("f2"), "f": samples("f4"), "d": samples("f8")}
    expected = {f"(half){name}": to_real(inputs[name], "f2", "_rte") for name in "fd"}
    expected["(float)h"] = to_real(inputs["h"], "f4", "_rte")
    expected["(double)h"] = to_real(inputs["h"], "f8", "_rte")
    check(inputs, expected)


def test_half_loads_and_stores(run, samples):
    source = """kernel void k(global double *x, global half *out, global half *in,
                              global float *back) {
        size_t i = get_global_id(0);
        vstore_half_rtz(x[i], i, out);
        vstore_half_rtp((float)x[i], i, out + 960);
        back[i] = vload_half(i, in);
        if (i < 240) {
            vstore_half4_rtn(vload4(i, x), i, out + 2 * 960);
            vstorea_half3(vload4(i, x).xyz, i, out + 3 * 960);
            vstore3(vloada_half3(i, in), 0, back + 960 + 4 * i);
        }
        if (i < 320) vstore3(vload_half3(i, in), i, back + 2 * 960);
    }"""
    x, halves = samples("f8"), samples("f2")
    _, out, _, back = run(
        source, (960,), None, x, np.zeros((4, 960), "f2"), halves, np.zeros((3, 960), "f4")
    )
    in_three = np.arange(960) % 4 < 3
    np.testing.assert_array_equal(out[0], to_real(x, "f2", "_rtz"))
    np.testing.assert_array_equal(out[1], to_real(to_real(x, "f4", "_rte"), "f2", "_rtp"))
    np.testing.assert_array_equal(out[2], to_real(x, "f2", "_rtn"))
    np.testing.assert_array_equal(out[3], np.where(in_three, to_real(x, "f2", "_rte"), 0))
    np.testing.assert_array_equal(back, [halves, np.where(in_three, halves, 0), halves])
