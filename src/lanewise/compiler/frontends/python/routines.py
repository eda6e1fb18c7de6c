"""Operations that are written in Python, and inlined like a kernel's own helper functions.

The numbers that each one gets have one type already, which is its result's too.
"""

from typing import Any

import numpy as np


def real_remainder(a: Any, b: Any) -> Any:
    rest = np.fmod(a, b)
    if rest == 0:
        return np.copysign(rest, b)
    return rest + b if (b < 0) != (rest < 0) else rest


def real_floor_divide(a: Any, b: Any) -> Any:
    """From the exact remainder, as `floor(a / b)` can be one too many."""
    rest = np.fmod(a, b)
    quotient = (a - rest) / b
    if rest != 0 and (b < 0) != (rest < 0):
        quotient -= 1
    if b == 0:
        return a / b
    if quotient == 0:
        return np.copysign(quotient, a / b)
    whole = np.floor(quotient)
    return whole + 1 if quotient - whole > 0.5 else whole


def repeated_product(base: Any, exponent: Any) -> Any:
    result = base.dtype.type(1)
    while exponent > 0:
        if exponent & 1:
            result *= base
        base *= base
        exponent >>= 1
    return result


def sign(x: Any) -> Any:
    return x if x != x else x.dtype.type(x > 0) - x.dtype.type(x < 0)


def minimum(a: Any, b: Any) -> Any:
    return a if (a < b) | (a != a) else b


def maximum(a: Any, b: Any) -> Any:
    return a if (a > b) | (a != a) else b


def gcd(a: int, b: int) -> int:
    while b:
        a, b = b, a % b
    return abs(a)


def modf(x: float) -> tuple[float, float]:
    whole = np.trunc(x)
    return np.copysign(0.0 if np.isinf(x) else x - whole, x), whole


def both_parts(a: Any, b: Any) -> Any:
    return np.floor_divide(a, b), np.remainder(a, b)


def clip(a: Any, a_min: Any, a_max: Any) -> Any:
    a = a if a_min is None else np.maximum(a, a_min)
    return a if a_max is None else np.minimum(a, a_max)


# The complex functions return the two parts of their result.


def complex_multiply(a: Any, b: Any) -> Any:
    return a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real


def complex_divide(a: Any, b: Any) -> Any:
    """By Smith's method, which does not overflow on the way."""
    if b == 0:
        return a.real / abs(b.real), a.imag / abs(b.real)
    if abs(b.real) >= abs(b.imag):
        ratio = b.imag / b.real
        scale = 1 / (b.real + b.imag * ratio)
        return (a.real + a.imag * ratio) * scale, (a.imag - a.real * ratio) * scale
    ratio = b.real / b.imag
    scale = 1 / (b.imag + b.real * ratio)
    return (a.real * ratio + a.imag) * scale, (a.imag * ratio - a.real) * scale


def complex_exp(z: Any) -> Any:
    length = np.exp(z.real)
    return length * np.cos(z.imag), length * np.sin(z.imag) if z.imag else z.imag


def complex_log(z: Any) -> Any:
    return np.log(abs(z)), np.arctan2(z.imag, z.real)


def complex_sqrt(z: Any) -> Any:
    larger = np.sqrt(0.5 * abs(z) + 0.5 * abs(z.real))
    smaller = abs(z.imag) / (2 * larger) if larger else larger
    if z.real >= 0:
        return larger, np.copysign(smaller, z.imag)
    return smaller, np.copysign(larger, z.imag)


def complex_sin(z: Any) -> Any:
    return np.sin(z.real) * np.cosh(z.imag), np.cos(z.real) * np.sinh(z.imag)


def complex_cos(z: Any) -> Any:
    return np.cos(z.real) * np.cosh(z.imag), -np.sin(z.real) * np.sinh(z.imag)


def complex_power(a: Any, b: Any) -> Any:
    z = a.dtype.type(b == 0) if a == 0 else np.exp(b * np.log(a))
    return z.real, z.imag


def angle(z: Any) -> Any:
    return np.arctan2(z.imag, z.real)


# These take arrays, or anything that can be iterated over.


def fill(array: Any, value: Any) -> None:
    for position in range(len(array)):
        array[position] = value


def total(iterable: Any, start: Any = 0) -> Any:
    for item in iterable:
        start = start + item
    return start


def least(items: Any) -> Any:
    best = items[0]
    for position in range(1, len(items)):
        best = min(best, items[position])
    return best


def greatest(items: Any) -> Any:
    best = items[0]
    for position in range(1, len(items)):
        best = max(best, items[position])
    return best


def some(iterable: Any) -> bool:
    for item in iterable:  # noqa: SIM110
        if item:
            return True
    return False


def every(iterable: Any) -> bool:
    for item in iterable:  # noqa: SIM110
        if not item:
            return False
    return True


def contains(iterable: Any, wanted: Any) -> bool:
    for item in iterable:  # noqa: SIM110
        if item == wanted:
            return True
    return False


def range_length(start: int, stop: int, step: int) -> int:
    return max(0, -((start - stop) // step))


def slice_bound(bound: int, length: int, step: int) -> int:
    least = 0 if step > 0 else -1
    return max(least, min(bound + length if bound < 0 else bound, length + least))
