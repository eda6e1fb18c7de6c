"""`lanewise demo`: run three kernels through OpenCL, check them, and say how fast they were."""

import ctypes
import random
import time
from array import array
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import typer

from lanewise.cli.client import Client, OpenCLError, Session
from lanewise.cli.devices import describe
from lanewise.cli.errors import fail

_SAMPLES = 300  # Python takes seconds to redo all of a kernel's work, so it checks a sample.
_TIMED_SECONDS = 0.3
_WIDTH, _HEIGHT, _STEP_LIMIT = 768, 640, 200


class Result(NamedTuple):
    title: str
    right: bool
    seconds: float
    work: float
    """In billions of what `unit` counts."""
    unit: str
    picture: str = ""


def demo() -> None:
    """Run a few kernels on the first device, check the results and time them."""
    client = Client()
    try:
        if not (devices := client.devices()):
            fail("there is no device; `lanewise devices` says why")
        device = describe(client, devices[0])
        session = Session(client, devices[0], Path(__file__).with_name("demo.cl").read_text())
        results = [_squares(session), _matrix_product(session), _mandelbrot(session)]
    except OpenCLError as error:
        fail(str(error))
    typer.echo("".join(result.picture for result in results))
    typer.echo(f"Device: {device.name}, {device.compute_units} compute units")
    for result in results:
        verdict = "correct" if result.right else "WRONG"
        speed = f"{result.seconds * 1e3:8.2f} ms {result.work / result.seconds:8.1f} {result.unit}"
        typer.echo(f"{result.title:<36}{verdict:<8}{speed}")
    if not all(result.right for result in results):
        fail("a kernel gave a wrong result")


def _best_time(
    session: Session, kernel: int, items: Sequence[int], group: Sequence[int] = ()
) -> float:
    session.run(kernel, items, group)  # The first launch compiles.
    times: list[float] = []
    while sum(times) < _TIMED_SECONDS:
        start = time.perf_counter()
        session.run(kernel, items, group)
        times.append(time.perf_counter() - start)
    return min(times)


def _sample(count: int) -> list[int]:
    return [0, count - 1, *random.Random(0).sample(range(count), _SAMPLES)]


def _squares(session: Session) -> Result:
    count = 1_000_000
    values = array("I", range(count))
    result = session.buffer(values)
    kernel = session.kernel("squares", session.buffer(values), result)
    seconds = _best_time(session, kernel, [count])
    session.read(result, values)
    right = all(value == at * at % 2**32 for at, value in enumerate(values))
    return Result(f"Squares of {count:,} numbers", right, seconds, 8 * count / 1e9, "GB/s")


def _matrix_product(session: Session) -> Result:
    n = 512
    # Small whole numbers, whose sums of products a float holds exactly.
    a, b = (array("f", list(random.Random(seed).randbytes(n * n))) for seed in (1, 2))
    b = array("f", [value % 16 for value in b])
    c = array("f", [-1]) * (n * n)
    buffers = [session.buffer(matrix) for matrix in (a, b, c)]
    kernel = session.kernel("matrix_product", *buffers, ctypes.c_int32(n))
    seconds = _best_time(session, kernel, [n, n], [16, 16])
    session.read(buffers[2], c)
    right = all(
        c[at] == sum(a[at // n * n + k] * b[k * n + at % n] for k in range(n))
        for at in _sample(n * n)
    )
    return Result(f"Tiled matrix product, {n} x {n}", right, seconds, 2 * n**3 / 1e9, "GFLOP/s")


def _mandelbrot(session: Session) -> Result:
    steps = array("i", [-1]) * (_WIDTH * _HEIGHT)
    result = session.buffer(steps)
    kernel = session.kernel("mandelbrot", result, ctypes.c_int32(_STEP_LIMIT))
    seconds = _best_time(session, kernel, [_WIDTH, _HEIGHT])
    session.read(result, steps)
    right = all(steps[at] == _escape_steps(*divmod(at, _WIDTH)) for at in _sample(len(steps)))
    rows = (steps[row * _WIDTH : (row + 1) * _WIDTH : 11] for row in range(12, _HEIGHT, 28))
    picture = "".join("".join(map(_shade, row)).rstrip() + "\n" for row in rows)
    title = f"Mandelbrot set, {_WIDTH} x {_HEIGHT}"
    return Result(title, right, seconds, sum(steps) / 1e9, "G steps/s", picture)


def _escape_steps(row: int, column: int) -> int:
    def single(value: float) -> float:
        return ctypes.c_float(value).value

    cx, cy = column / 256 - 2.25, row / 256 - 1.25
    x = y = 0.0
    for step in range(_STEP_LIMIT):
        xx, yy = single(x * x), single(y * y)
        if single(xx + yy) > 4:
            return step
        x, y = single(single(xx - yy) + cx), single(single(2 * x * y) + cy)
    return _STEP_LIMIT


def _shade(steps: int) -> str:
    return "@" if steps == _STEP_LIMIT else "    ..::--==++**#"[min(steps, 16)]
