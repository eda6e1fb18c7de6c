"""Fit the polynomials of the maths built-ins, and write them and their constants as a header.

Run it after changing a fit or a constant, and commit the header with it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import mpmath as mp

HEADER = Path(__file__).parents[1] / "src/lanewise/compiler/library/source/maths/polynomials.h"
GRID_POINTS = 600
MAX_EXCHANGES = 40
TWO_OVER_PI_WORDS = 19  # Enough for a 192-bit window at the largest double's exponent.

mp.mp.prec = 256

Number = Any
Curve = Callable[[Number], Number]
Interval = tuple[Number, Number]


@dataclass(frozen=True)
class Format:
    name: str
    precision: int
    exponent_bits: int
    suffix: str

    def round(self, value: Number) -> Number:
        return mp.fadd(value, 0, prec=self.precision)

    def literal(self, value: Number) -> str:
        digits, exponent = float(self.round(value)).hex().split("p")
        return f"{digits.rstrip('0').rstrip('.')}p{exponent}{self.suffix}"


FLOAT = Format("float", 24, 8, "f")
DOUBLE = Format("double", 53, 11, "")


@dataclass(frozen=True)
class Fit:
    """A polynomial P that minimises the largest |(P - curve) * weight| on an interval.

    The weight turns an error in P into the relative error of the built-in that uses it.
    """

    name: str
    purpose: str
    curve: Curve
    weight: Curve
    interval: Interval
    terms: int


def minimax(fit: Fit) -> tuple[list[Number], Number]:
    """Remez's exchange on a grid. Returns the coefficients, lowest first, and the worst error."""
    low, high = fit.interval
    angles = (mp.mpf(2 * i + 1) / (2 * GRID_POINTS) for i in range(GRID_POINTS))
    grid = [low + (high - low) * (1 - mp.cospi(angle)) / 2 for angle in angles]
    points = [(x, fit.curve(x), abs(fit.weight(x))) for x in grid]
    nodes = [(2 * i + 1) * GRID_POINTS // (2 * fit.terms + 2) for i in range(fit.terms + 1)]
    for _ in range(MAX_EXCHANGES):
        chosen = [points[node] for node in nodes]
        rows = [
            [*(x**power for power in range(fit.terms)), (-1) ** i / weight]
            for i, (x, _, weight) in enumerate(chosen)
        ]
        *coefficients, level = mp.lu_solve(rows, [value for _, value, _ in chosen])
        errors = [(horner(coefficients, x) - value) * weight for x, value, weight in points]
        worst = max(map(abs, errors))
        if worst < abs(level) * 1.001:
            return coefficients, worst
        nodes = alternating_peaks(errors, len(nodes))
    raise ArithmeticError(f"the fit of {fit.name} does not converge")


def horner(coefficients: list[Number], x: Number) -> Number:
    total = mp.mpf(0)
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def alternating_peaks(errors: list[Number], count: int) -> list[int]:
    runs = groupby(range(len(errors)), key=lambda i: errors[i] > 0)
    peaks = [max(run, key=lambda i: abs(errors[i])) for _, run in runs]
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def relative(name: str, purpose: str, curve: Curve, interval: Interval, terms: int) -> Fit:
    return Fit(name, purpose, curve, lambda x: 1 / curve(x), interval, terms)


def tail(name: str, purpose: str, whole: Curve, interval: Interval, terms: int) -> Fit:
    """Fit P in whole(x) = 1 + x P(x), so that the leading term stays exact."""
    return Fit(name, purpose, lambda x: (whole(x) - 1) / x, lambda x: x / whole(x), interval, terms)


def odd(function: Curve) -> Curve:
    """An odd function divided by its argument, as a function of the argument's square."""
    return lambda z: function(mp.sqrt(z)) / mp.sqrt(z)


def even(function: Curve) -> Curve:
    return lambda z: function(mp.sqrt(z))


def erf_exponent(a: Number) -> Number:
    return mp.log(mp.erfc(a)) / a


def erfc_scaled(t: Number) -> Number:
    a = 3 * (1 + t) / (1 - t)
    return mp.erfc(a) * mp.exp(a * a) * (a + 0.5)


def stirling_ratio(t: Number) -> Number:
    a = 2 * t / (1 - t)
    return mp.exp(mp.loggamma(a + 1) - (a + 0.5) * mp.log1p(a) + a)


def lgamma_without_zeros(t: Number) -> Number:
    return mp.loggamma(t + 1.5) / (t * t - 0.25)


def fits(form: Format) -> Iterator[Fit]:
    def pick(for_float: Any, for_double: Any) -> Any:
        return for_float if form is FLOAT else for_double

    # Reductions round their quotient, so their results stray a little beyond the ideal interval.
    half_ln2 = mp.ln2 / 2 * 1.001
    exp_range = (-half_ln2, half_ln2)
    octant = (0, (mp.pi / 4 * pick(1.006, 1.001)) ** 2)
    mantissas = (mp.sqrt(0.5) - 1, mp.sqrt(2) - 1)
    ratios = (0, (6 - 4 * mp.sqrt(2)) ** 2)

    yield tail("exp", "exp(x) = 1 + x P(x)", mp.exp, exp_range, pick(5, 11))
    yield tail("exp2", "2^x = 1 + x P(x)", lambda x: 2**x, (-0.5, 0.5), pick(5, 11))
    yield tail(
        "expm1", "expm1(x) = x + x^2 P(x)", lambda x: mp.expm1(x) / x, exp_range, pick(5, 10)
    )
    yield tail("sinh", "sinh(x) = x + x^3 P(x^2)", odd(mp.sinh), (0, half_ln2**2), pick(2, 5))
    yield tail("cosh", "cosh(x) = 1 + x^2 P(x^2)", even(mp.cosh), (0, half_ln2**2), pick(3, 5))
    yield tail("sin", "sin(x) = x + x^3 P(x^2)", odd(mp.sin), octant, pick(3, 6))
    yield tail("cos", "cos(x) = 1 + x^2 P(x^2)", even(mp.cos), octant, pick(3, 6))
    yield tail("tan", "tan(x) = x + x^3 P(x^2)", odd(mp.tan), octant, pick(6, 14))
    yield tail("asin", "asin(x) = x + x^3 P(x^2)", odd(mp.asin), (0, 0.25), pick(5, 12))
    yield tail("atan", "atan(x) = x + x^3 P(x^2)", odd(mp.atan), (0, 1), pick(8, 19))
    yield relative("cbrt", "x^(-1/3)", lambda x: 1 / mp.cbrt(x), (0.35, 2.83), 6)

    twice_atanh = odd(lambda u: 2 * mp.atanh(u / 2))
    if form is FLOAT:
        yield tail("log", "log1p(x) = x + x^2 P(x)", lambda x: mp.log1p(x) / x, mantissas, 8)
        yield tail("atanh", "2 atanh(x/2) = x + x^3 P(x^2)", twice_atanh, ratios, 3)
    else:
        yield tail("log", "2 atanh(x/2) = x + x^3 P(x^2)", twice_atanh, ratios, 7)
        yield Fit(
            "atanh",
            "2 atanh(x/2) = x + x^3/12 + x^5 P(x^2)",
            lambda z: (twice_atanh(z) - 1 - z / 12) / z**2,
            lambda z: z**2,
            ratios,
            7,
        )

    yield Fit(
        "erf",
        "erf(x) = -expm1(x P(x))",
        erf_exponent,
        lambda a: a * mp.erfc(a) / mp.erf(a),
        (0, pick(4, 6)),
        pick(7, 21),
    )
    yield relative(
        "erfc",
        "erfc(x) = exp(-x^2) P((x - 3) / (x + 3)) / (x + 1/2)",
        erfc_scaled,
        (-1, pick(0.58, 0.81)),
        pick(9, 22),
    )
    yield tail(
        "gamma",
        "gamma(x + 1) = (x + 1)^(x + 1/2) exp(-x) (1 + t P(t)), with t = x / (x + 2)",
        stirling_ratio,
        (0, 1),
        pick(7, 19),
    )
    yield relative(
        "lgamma",
        "lgamma(x) = (x - 1) (x - 2) P(x - 3/2)",
        lgamma_without_zeros,
        (-0.75, 0.75),
        pick(11, 26),
    )
    if form is FLOAT:
        yield from relaxed_fits()


def relaxed_fits() -> Iterator[Fit]:
    yield tail("relaxed_exp2", "2^x = 1 + x P(x)", lambda x: 2**x, (0, 1), 5)
    # These two aim low by their own error, so that no result lies outside [-1, 1].
    yield relative(
        "relaxed_sin",
        "sinpi(2x) = x (1/4 - x^2) P(x^2)",
        lambda z: odd(lambda x: mp.sinpi(2 * x))(z) / (0.25 - z) * (1 - 1.6e-5),
        (0, 0.25),
        4,
    )
    yield Fit(
        "relaxed_cos",
        "cospi(2x) = 1 + x^2 P(x^2)",
        lambda z: (mp.cospi(2 * mp.sqrt(z)) - 1) / z * (1 - 1e-6),
        lambda z: z,
        (0, 0.25),
        5,
    )


def split(name: str, value: Number, precisions: list[int]) -> Iterator[tuple[str, Number]]:
    """A constant as a sum. Every part is positive, so that a reduction keeps the sign of -0."""
    for label, precision in zip(("HIGH", "LOW", "LOWEST"), precisions, strict=False):
        part = mp.fadd(value, 0, prec=precision, rounding="d")
        yield f"{name}_{label}", part
        value -= part


def constants(form: Format) -> Iterator[tuple[str, Number]]:
    full = form.precision
    short = full - form.exponent_bits  # Leaves room for an exact product with any exponent.
    yield from split("HALF_PI", mp.pi / 2, [full] * 3)
    yield from split("LN2", +mp.ln2, [short, full])
    yield from split("LOG10_2", mp.log10(2), [short, full])


def function_lines(fit: Fit, form: Format) -> Iterator[str]:
    coefficients, error = minimax(fit)
    highest, *rest = map(form.literal, reversed(coefficients))
    yield f"// {fit.purpose}; error 2^{float(mp.log(error, 2)):.1f}"
    yield f"HELPER real {fit.name}_polynomial(real x) {{"
    yield f"  real sum = {highest};"
    yield from (f"  sum = FMA(sum, x, {coefficient});" for coefficient in rest)
    yield "  return sum;"
    yield "}"


def two_over_pi_lines() -> Iterator[str]:
    with mp.workprec(64 * (TWO_OVER_PI_WORDS + 2)):
        digits = int(mp.ldexp(2 / mp.pi, 64 * TWO_OVER_PI_WORDS))
    words = [digits >> 64 * i & (2**64 - 1) for i in reversed(range(TWO_OVER_PI_WORDS + 1))]
    yield "// The binary digits of 2/pi, after one word for its integer part."
    yield "#define TWO_OVER_PI_WORDS \\"
    rows = [words[start : start + 4] for start in range(0, len(words), 4)]
    yield ", \\\n".join("  " + ", ".join(f"0x{word:016x}ul" for word in row) for row in rows)


def header_lines() -> Iterator[str]:
    yield "// Written by tools/fit_polynomials.py: edit that, not this."
    yield from two_over_pi_lines()
    for form, condition in ((FLOAT, "#if !IS_DOUBLE"), (DOUBLE, "#else")):
        yield ""
        yield condition
        yield from (f"#define {name} {form.literal(value)}" for name, value in constants(form))
        for fit in fits(form):
            yield from function_lines(fit, form)
    yield "#endif"


def header() -> str:
    return "".join(f"{line}\n" for line in header_lines())


if __name__ == "__main__":
    HEADER.write_text(header())
