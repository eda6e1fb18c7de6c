"""Runs built-ins over arrays, and measures their error in units in the last place."""

import math

import mpmath as mp
import numpy as np
import pyopencl as cl

REALS = {"half": np.float16, "float": np.float32, "double": np.float64}
TYPE_NAMES = {np.dtype(dtype): name for name, dtype in {**REALS, "int": np.int32}.items()}
INF, NAN = math.inf, math.nan


def evaluate(queue, body, inputs, outputs, options="", width=1):
    """Run `body` once per element. It reads x, y and z, and sets the outputs a, b and c."""
    inputs = dict(zip("xyz", map(np.ascontiguousarray, inputs), strict=False))
    count = inputs["x"].size
    outputs = {name: np.empty(count, dtype) for name, dtype in zip("abc", outputs, strict=False)}
    parameters, before, after = [], [], []
    for name, array in (inputs | outputs).items():
        element = TYPE_NAMES[array.dtype]
        parameters.append(f"global {element} *{name}s")
        if width == 1:
            value, load, store = element, f"{name}s[i]", f"{name}s[i] = {name};"
        else:
            value, load = f"{element}{width}", f"vload{width}(i, {name}s)"
            store = f"vstore{width}({name}, i, {name}s);"
        before.append(f"{value} {name} = {load if name in inputs else 0};")
        after.append(store if name in outputs else "")
    source = f"""
        #pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void apply({", ".join(parameters)}) {{
            size_t i = get_global_id(0);
            {" ".join(before)} {body}; {" ".join(after)}
        }}"""
    buffers = {
        name: cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=array)
        for name, array in (inputs | outputs).items()
    }
    program = cl.Program(queue.context, source).build(options)
    program.apply(queue, (count // width,), None, *buffers.values())
    for name, array in outputs.items():
        cl.enqueue_copy(queue, array, buffers[name])
    return list(outputs.values())


def call(queue, name, inputs, options=""):
    body = f"a = {name}({', '.join('xyz'[: len(inputs)])})"
    return evaluate(queue, body, inputs, [inputs[0].dtype], options)[0]


def cast(values, dtype):
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(values).astype(dtype)


def landmarks(dtype):
    """The values at which functions have special cases, and the ends of the format."""
    info = np.finfo(dtype)
    ends = [info.smallest_subnormal, info.smallest_normal, info.max, INF, NAN]
    near_one = [1 - info.epsneg, 1 + info.eps, 0.5 - info.epsneg / 2, 1 / info.eps + 1]
    values = cast([0, 0.5, 1, 1.5, 2, 2.5, 3, *near_one, *ends], dtype)
    return np.concatenate([values, -values])


def samples(dtype, seed, count=64):
    """Shuffled values of every magnitude, denser where functions change method or overflow."""
    random, info = np.random.default_rng(seed), np.finfo(dtype)
    magnitudes = [
        2 ** random.uniform(info.minexp - info.nmant, info.maxexp, count),
        2 ** random.uniform(-info.nmant, info.nmant, count),
        1 + random.choice([-1, 1], count) * 2 ** random.uniform(-info.nmant, 0, count),
        *(random.uniform(0, end, count) for end in (1, 3, 30, 1.2 * math.log(info.max))),
    ]
    values = random.permutation(np.concatenate(magnitudes))
    return cast(values * random.choice([-1, 1], len(values)), dtype)


def arguments(dtype, arity):
    """Every combination of landmarks, then random values."""
    grids = np.meshgrid(*[landmarks(dtype)] * arity)
    return [np.concatenate([grid.ravel(), samples(dtype, seed)]) for seed, grid in enumerate(grids)]


def ulp_error(got, exact):
    """A Python float is a prescribed result, which must be met to the bit; an mpf has some room."""
    if isinstance(exact, float):
        return 0 if same(got, type(got)(exact)) else INF
    info = np.finfo(type(got))
    if math.isnan(got):
        return INF
    # An infinity stands for the next power of two, and for everything beyond it.
    limit = mp.ldexp(1, info.maxexp)
    value, exact = (max(-limit, min(limit, number)) for number in (mp.mpf(float(got)), exact))
    exponent = min(mp.frexp(exact)[1], info.maxexp) - 1 if exact else info.minexp
    return float(mp.ldexp(abs(value - exact), info.nmant - max(exponent, info.minexp)))


def assert_within(limit, results, reference, inputs):
    with mp.workprec(100):
        rows = list(zip(*(array.tolist() for array in inputs), strict=True))
        errors = [ulp_error(got, reference(*row)) for got, row in zip(results, rows, strict=True)]
    worst = int(np.argmax(errors))
    assert errors[worst] <= limit, f"{rows[worst]} gave {results[worst]!r}: {errors[worst]} ulp"


def same(got, expected):
    """Equal to the bit, except that all NaNs are alike."""
    equal = (got == expected) & (np.signbit(got) == np.signbit(expected))
    return equal | (np.isnan(got) & np.isnan(expected))


def assert_same(got, expected, inputs):
    wrong = np.flatnonzero(~same(got, cast(expected, got.dtype)))
    cases = [([array[i] for array in inputs], got[i], expected[i]) for i in wrong[:5]]
    assert not cases, f"(arguments, result, expected): {cases}"
