"""What goes wrong says so, with its line, and harms nothing."""

import inspect
import random

import numpy as np
import pytest

import lanewise as lw


def line_marked(kernel):
    lines, first = inspect.getsourcelines(kernel.function)
    return first + next(number for number, line in enumerate(lines) if "# here" in line)


@lw.kernel
def shifted(x, out, by):
    i, j = lw.global_ids()
    out[i, j + by] = x[i, j]  # here


@pytest.mark.parametrize(("by", "index"), [(1, 40), (-41, -41), (2**40, None), (-(2**63), None)])
def test_an_index_out_of_range_touches_nothing_outside(by, index):
    x, whole = np.ones((3, 40), np.float32), np.zeros((5, 44), np.float32)
    with pytest.raises(IndexError) as caught:
        shifted[x.shape](x, whole[1:4, 2:42], by)
    message = str(caught.value)
    assert index is None or f"index {index} is out of bounds for axis 1 with size 40" in message
    assert "`out` of shape (3, 40)" in message
    assert f'test_errors.py", line {line_marked(shifted)}, in shifted' in message
    whole[1:4, 2:42] = 0
    assert not whole.any()
    shifted[x.shape](x, whole[1:4, 2:42], -40)
    assert whole.sum() == x.size


def test_empty_arrays_and_launches():
    nothing = np.zeros((0, 3))
    shifted[nothing.shape](nothing, nothing, 0)
    with pytest.raises(IndexError, match=r"shape \(0, 3\), in work-item \(0, 0\)"):
        shifted[1, 1](nothing, np.zeros((1, 1)), 0)


def last_of(row, count):
    return row[count]


def test_faults_in_views_helpers_and_local_arrays():
    @lw.kernel
    def reach(x, a, b, c):
        i = lw.global_id(0)
        tile = lw.local_array((2, 8), np.int32)
        tile[a, i] = last_of(x[0, 1:], b)
        lw.barrier()
        x[1, i] = tile[a, 7 - i] + (1, 2)[c]

    x = np.arange(16, dtype=np.int32).reshape(2, 8)
    with pytest.raises(IndexError, match=r"(?s)size 7, in a view of `x`.*in last_of.*in reach"):
        reach[(8,), (8,)](x, 0, 7, 0)
    with pytest.raises(IndexError, match=r"index 2 .* a local array of shape \(2, 8\)"):
        reach[(8,), (8,)](x, 2, 0, 0)
    with pytest.raises(IndexError, match="index -3 is out of range for a tuple of 2"):
        reach[(8,), (8,)](x, 0, 0, -3)
    reach[(8,), (8,)](x, 1, 6, 1)
    assert x[1].tolist() == [9] * 8


def checked_root(value):
    if value < 0:
        raise KeyError("negative")
    return value**0.5


@lw.kernel
def troubled(out, case, zero):
    if case == 0:
        out[0] = 1 // zero
    elif case == 1:
        out[0] = 300 + zero
    elif case == 2:
        out[0] = int(np.float32(zero) / 0)
    elif case == 3:
        out[0] = checked_root(zero - 1)
    elif case == 4:
        _, _ = out
    elif case == 5:
        out[0] = len(range(0, 5, zero))
    elif case == 6:
        out[0] = np.int32(2) ** (zero - 1)
    else:
        for k in range(zero):  # noqa: B007
            pass
        out[0] = k


ERRORS = ZeroDivisionError, OverflowError, ValueError, KeyError, ValueError, ValueError, ValueError


@pytest.mark.parametrize(("case", "error"), [*enumerate((*ERRORS, UnboundLocalError))])
def test_it_raises_what_python_does(case, error):
    for runner in (troubled, lw.interpret(troubled)):
        with pytest.raises(error):
            runner[3](np.zeros(3, np.uint8), case, 0)


def test_assert():
    scope = {}
    exec("def positive(x): assert x[0] > 0, 'not positive'", scope)  # Out of pytest's reach.
    kernel = lw.kernel(scope["positive"])
    kernel[1](np.ones(1))
    with pytest.raises(AssertionError, match=r"not positive\nraised in work-item \(0,\)"):
        kernel[1](np.zeros(1))


def test_a_read_only_array_is_refused_before_the_kernel_runs():
    @lw.kernel
    def both(x, first, second):
        first[0] = x[0]
        row = second[:1] if x[0] < 0 else first
        row[0] = 2

    x, first, second = np.frombuffer(bytes(8)), np.ones(1), np.ones(1)
    both[1](x, first, second)
    first[0], second.flags.writeable = 5, False
    with pytest.raises(ValueError, match="writes to `second`, which is read-only"):
        both[1](x, first, second)
    assert first[0] == 5


def forever(n):
    return forever(n - 1) if n else 0


BIG = np.zeros(1 << 14)
REFUSED = {
    "x[0] = {1: 2}[i]": "dictionaries",
    "x[0] = sum([v for v in x])": "comprehensions",
    "x[0] = sum(v for v in x)": "comprehensions",
    "x[0] = (lambda v: lambda: v)(i)()": "after its function returned",
    "x[0] = random.random()": "cannot call `random`",
    "print(i)": "lanewise.interpret",
    "x[0] = np.sum(x)": "cannot call `sum`",
    "x[0] = missing": "`missing` is not defined",
    "x[0] = forever(i)": "recursion",
    "x[0] = x + 1": "one element at a time",
    "x[0.5] = 1": "index must be an integer",
    "x[0, 0] = 1": "too many",
    "x[0] = 1j * i": "complex cannot become float64",
    "x[0] = x[0] << 1": "not defined for float64",
    "x[0] = np.int8(i) + 300": "300 is out of bounds for int8",
    "x[0] = lw.global_id(1)": "no axis 1",
    "x[0] = BIG[i]": "pass it as an argument",
    "v = x if i else 1; x[0] = v": "depends on the path taken",
    "v = [1, 2]; v[0] = i": "private_array",
    "v = np.zeros(i)": "must be constant",
    "for _ in range(i): v, x = x, np.zeros(1)": "two kinds of memory",
    "with x: pass": "`try` or `with`",
    "v = zip(x, x)": "iterator cannot be kept",
    "x[0] = np.zeros(()) + 1": "index it with",
    "import os": "imports",
    "return i": "cannot return a value",
}


@pytest.mark.parametrize(("statement", "reason"), REFUSED.items())
def test_unsupported_python_points_at_its_line(statement, reason, tmp_path):
    path = tmp_path / "a kernel é.py"
    path.write_text(f"def bad(x):\n    i = lw.global_id(0)\n    {statement}\n    x[0] = 0\n")
    scope = {"lw": lw, "np": np, "random": random, "forever": forever, "BIG": BIG}
    exec(compile(path.read_text(), path, "exec"), scope)
    with pytest.raises(lw.CompileError, match=reason) as caught:
        lw.kernel(scope["bad"])[1](np.zeros(1))
    assert f'"{path}", line 3, in bad\n    {statement}' in str(caught.value)


def test_an_array_cannot_outlive_the_pass_that_made_it():
    @lw.kernel
    def keeps(x):
        old = np.zeros(2)
        for _ in range(len(x)):
            new = np.zeros(2)
            new[0] = old[0] + 1
            old = new
        x[0] = old[0]

    with pytest.raises(lw.CompileError, match="`old` would keep an array"):
        keeps[1](np.zeros(3))


X = np.zeros((2, 2))


@pytest.mark.parametrize(
    ("sizes", "arguments", "error", "reason"),
    [
        ((2, 2), (X, X), TypeError, "missing a required argument: 'by'"),
        ((2, 2), (X, [[1]], 0), TypeError, "not a list"),
        ((2, 2), (X, X.astype(object), 0), TypeError, "cannot hold object"),
        ((2, 2), (X, X.astype(">f8"), 0), TypeError, "byte order"),
        ((2, 2), (X, np.ma.array(X), 0), TypeError, "mask"),
        ((2, 2), (X, X, 2**63), OverflowError, "`by` is 9223372036854775808"),
        ([2, 2], (X, X, 0), TypeError, "shape is an integer"),
        (np.array([2, 2]), (X, X, 0), TypeError, "shape is an integer"),
        ((2, 2.5), (X, X, 0), TypeError, "shape is an integer"),
        ((2, -1), (X, X, 0), ValueError, "negative"),
        (((2, 2), (2,)), (X, X, 0), ValueError, "each axis"),
        (((2, 2), (100, 100)), (X, X, 0), ValueError, "local size"),
    ],
)
def test_bad_launches(sizes, arguments, error, reason):
    shifted[2, 2](X, X, 0)
    with pytest.raises(error, match=reason):
        shifted[sizes](*arguments)


def test_a_launch_needs_a_shape_and_ids_need_a_launch():
    with pytest.raises(TypeError, match="needs a shape"):
        shifted(X, X, 0)
    with pytest.raises(RuntimeError, match="only in a kernel"):
        lw.global_id(0)
