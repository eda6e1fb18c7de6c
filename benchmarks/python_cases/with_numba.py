"""The same cases for Numba: `prange` over the first axis on a CPU, or a thread for each element.

Constants are float32, or Numba would work in float64. Indices are not checked.
"""

import inspect
import math
import os
from functools import cache

import numba
import numpy as np
from numpy import float32 as f32

ON_GPU = os.environ["BENCHMARK_DEVICE"] == "gpu"
if ON_GPU:
    vars(np).setdefault("row_stack", np.vstack)  # numba-cuda 0.30 needs it; NumPy has dropped it.
    from numba import cuda

inlined = cuda.jit(device=True) if ON_GPU else numba.njit(inline="always", error_model="numpy")


@cache
def _kernel(body, axes, fast):
    """The loops that a user would write round the body."""
    names = list(inspect.signature(body).parameters)
    ids, rest = names[:axes], names[axes:]
    lines = [f"def run({', '.join([*(f'n_{each}' for each in ids), *rest])}):"]
    if ON_GPU:
        lines.append(f" {', '.join(ids[::-1])} = cuda.grid({axes})")
        lines.append(f" if {' and '.join(f'{each} < n_{each}' for each in ids)}:")
    for depth, each in enumerate(() if ON_GPU else ids, 1):
        lines.append(f"{' ' * depth}for {each} in {'range' if depth > 1 else 'prange'}(n_{each}):")
    lines.append(f"    body({', '.join(names)})")
    scope = {"prange": numba.prange, "__name__": __name__}
    if ON_GPU:
        scope |= {"cuda": cuda, "body": cuda.jit(device=True, fastmath=fast)(body)}
    exec("\n".join(lines), scope := {"body": inlined(body)} | scope)
    if ON_GPU:
        return cuda.jit(fastmath=fast)(scope["run"])
    return numba.njit(parallel=True, fastmath=fast, error_model="numpy")(scope["run"])


def launch(body, shape, *arguments, fast=False):
    kernel = _kernel(body, len(shape), fast)
    if ON_GPU:
        block = [(256,), (32, 8), (64, 4, 1)][len(shape) - 1]
        blocks = tuple(-(-int(n) // step) for n, step in zip(shape[::-1], block, strict=True))
        kernel = kernel[blocks, block]
    kernel(*map(int, shape), *arguments)


def axpy(i, x, y, a):
    y[i] = a * x[i] + y[i]


def saxpy(x, y, a, n):
    launch(axpy, (n,), x, y, a)


@inlined
def normal_cdf(d):
    t = f32(1) / (f32(1) + f32(0.2316419) * abs(d))
    inner = f32(1.781477937) + t * (f32(-1.821255978) + t * f32(1.330274429))
    series = t * (f32(0.31938153) + t * (f32(-0.356563782) + t * inner))
    tail = f32(0.39894228) * math.exp(f32(-0.5) * d * d) * series
    return f32(1) - tail if d > 0 else tail


def price(i, spot, strike, years, call, put, rate, sigma):
    s, k, t = spot[i], strike[i], years[i]
    spread = sigma * math.sqrt(t)
    d1 = (math.log(s / k) + (rate + f32(0.5) * sigma * sigma) * t) / spread
    n1, n2 = normal_cdf(d1), normal_cdf(d1 - spread)
    discounted = k * math.exp(-rate * t)
    call[i] = s * n1 - discounted * n2
    put[i] = discounted * (f32(1) - n2) - s * (f32(1) - n1)


def blackscholes(*arguments):
    launch(price, arguments[-1:], *arguments[:-1])


def escape(py, px, counts, left, top, pitch, limit):
    cx, cy = left + f32(px) * pitch, top + f32(py) * pitch
    x = y = f32(0)
    count = 0
    while count < limit and x * x + y * y <= f32(4):
        x, y = x * x - y * y + cx, f32(2) * x * y + cy
        count += 1
    counts[py, px] = count


def mandelbrot(counts, width, height, *rest):
    shape = int(height), int(width)
    launch(escape, shape, counts.reshape(shape), *rest)


def accelerate(i, bodies, out, softening):
    x, y, z = bodies[i, 0], bodies[i, 1], bodies[i, 2]
    ax = ay = az = f32(0)
    for j in range(len(bodies)):
        dx, dy, dz = bodies[j, 0] - x, bodies[j, 1] - y, bodies[j, 2] - z
        inverse = f32(1) / math.sqrt(dx * dx + dy * dy + dz * dz + softening)
        pull = bodies[j, 3] * inverse * inverse * inverse
        ax, ay, az = ax + dx * pull, ay + dy * pull, az + dz * pull
    out[i, 0], out[i, 1], out[i, 2], out[i, 3] = ax, ay, az, f32(0)


def nbody(bodies, out, tile, n, softening):
    launch(accelerate, (n,), bodies, out, softening, fast=True)


def product(row, column, a, b, c):
    total = f32(0)
    for k in range(a.shape[1]):
        total += a[row, k] * b[k, column]
    c[row, column] = total


def matmul_naive(a, b, c, *sizes):
    launch(product, c.shape, a, b, c)


def diffuse(y, x, grid, out, k):
    height, width = grid.shape
    t = grid[y, x]
    if 0 < x < width - 1 and 0 < y < height - 1:
        t += k * (grid[y, x - 1] + grid[y, x + 1] + grid[y - 1, x] + grid[y + 1, x] - f32(4) * t)
    out[y, x] = t


def stencil2d(grid, out, width, height, k):
    launch(diffuse, grid.shape, grid, out, k)


def sweep(z, y, x, grid, out, centre, side):
    nz, ny, nx = grid.shape
    t = grid[z, y, x]
    if 0 < x < nx - 1 and 0 < y < ny - 1 and 0 < z < nz - 1:
        around = grid[z, y, x - 1] + grid[z, y, x + 1] + grid[z, y - 1, x] + grid[z, y + 1, x]
        t = centre * t + side * (around + grid[z - 1, y, x] + grid[z + 1, y, x])
    out[z, y, x] = t


def stencil3d(grid, out, nx, ny, nz, centre, side):
    launch(sweep, grid.shape, grid, out, centre, side)


def convolve(y, x, image, out, taps, radius):
    height, width = image.shape
    total = f32(0)
    for dy in range(-radius, radius + 1):
        row = min(max(np.int64(y) + dy, 0), height - 1)
        for dx in range(-radius, radius + 1):
            column = min(max(np.int64(x) + dx, 0), width - 1)
            total += image[row, column] * taps[dy + radius, dx + radius]
    out[y, x] = total


def conv2d(image, out, taps, width, height, radius):
    launch(convolve, image.shape, image, out, taps, radius)


def assign(point, features, centres, labels):
    best, best_distance = 0, f32(math.inf)
    for cluster in range(centres.shape[0]):
        distance = f32(0)
        for d in range(centres.shape[1]):
            delta = features[d, point] - centres[cluster, d]
            distance += delta * delta
        if distance < best_distance:
            best, best_distance = cluster, distance
    labels[point] = best


def kmeans(features, centres, labels, *sizes):
    launch(assign, labels.shape, features, centres, labels)


@inlined
def next_uniform(state):
    state = np.uint32(state ^ state << np.uint32(13))
    state = np.uint32(state ^ state >> np.uint32(17))
    state = np.uint32(state ^ state << np.uint32(5))
    return state, f32(state >> np.uint32(8)) * f32(2.0**-24)


def fly(i, seeds, ends, steps):
    state, x, y = seeds[i], f32(0), f32(0)
    for _ in range(steps):
        state, turn = next_uniform(state)
        state, stride = next_uniform(state)
        x += stride * math.cos(f32(math.tau) * turn)
        y += stride * math.sin(f32(math.tau) * turn)
    ends[i, 0], ends[i, 1] = x, y


def montecarlo(seeds, ends, steps, n):
    launch(fly, (n,), seeds, ends, steps)


def flip(y, x, matrix, out):
    out[y, x] = matrix[x, y]


def transpose(matrix, out, width, height):
    launch(flip, out.shape, matrix, out)


def sparse_product(row, row_start, columns, values, x, y):
    total = f32(0)
    for j in range(row_start[row], row_start[row + 1]):
        total += values[j] * x[columns[j]]
    y[row] = total


def spmv(*arguments):
    launch(sparse_product, arguments[-1:], *arguments[:-1])


def row_product(row, matrix, x, y):
    total = f32(0)
    for j in range(len(x)):
        total += matrix[row, j] * x[j]
    y[row] = total


def matvec(matrix, x, y, *sizes):
    launch(row_product, y.shape, matrix, x, y)


def exchange(item, keys, run, gap):
    i = np.int64(item)
    partner = i ^ gap
    if partner > i:
        mine, theirs = keys[i], keys[partner]
        if (mine > theirs) == (i & run == 0):
            keys[i], keys[partner] = theirs, mine


def bitonic(keys, run, gap):
    launch(exchange, keys.shape, keys, run, gap)
