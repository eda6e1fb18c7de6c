"""Cases of `cases/` as Python kernels, with checks on.

Each function named after a case takes the arguments of its OpenCL kernel.
"""

import math

import numpy as np

import lanewise as lw


@lw.kernel
def axpy(x, y, a):
    i = lw.global_id(0)
    y[i] = a * x[i] + y[i]


def saxpy(x, y, a, n):
    axpy[n](x, y, a)


def normal_cdf(d):
    t = 1 / (1 + 0.2316419 * abs(d))
    inner = 1.781477937 + t * (-1.821255978 + t * 1.330274429)
    series = t * (0.31938153 + t * (-0.356563782 + t * inner))
    tail = 0.39894228 * math.exp(-0.5 * d * d) * series
    return 1 - tail if d > 0 else tail


@lw.kernel
def price(spot, strike, years, call, put, rate, sigma):
    i = lw.global_id(0)
    s, k, t = spot[i], strike[i], years[i]
    spread = sigma * math.sqrt(t)
    d1 = (math.log(s / k) + (rate + 0.5 * sigma * sigma) * t) / spread
    n1, n2 = normal_cdf(d1), normal_cdf(d1 - spread)
    discounted = k * math.exp(-rate * t)
    call[i] = s * n1 - discounted * n2
    put[i] = discounted * (1 - n2) - s * (1 - n1)


def blackscholes(*arguments):
    price[arguments[-1]](*arguments[:-1])


@lw.kernel
def escape(counts, left, top, pitch, limit):
    py, px = lw.global_ids()
    cx, cy = left + px * pitch, top + py * pitch
    x = y = 0.0
    count = 0
    while count < limit and x * x + y * y <= 4:
        x, y = x * x - y * y + cx, 2 * x * y + cy
        count += 1
    counts[py, px] = count


def mandelbrot(counts, width, height, *rest):
    escape[height, width](counts.reshape(height, width), *rest)


@lw.kernel(fast_math=True)
def accelerate(bodies, out, softening):
    i = lw.global_id(0)
    x, y, z, _ = bodies[i]
    ax = ay = az = 0.0
    for other_x, other_y, other_z, mass in bodies:
        dx, dy, dz = other_x - x, other_y - y, other_z - z
        pull = mass * lw.rsqrt(dx * dx + dy * dy + dz * dz + softening) ** 3
        ax, ay, az = ax + dx * pull, ay + dy * pull, az + dz * pull
    out[i] = ax, ay, az, 0


def nbody(bodies, out, tile, n, softening):
    accelerate[n](bodies, out, softening)


@lw.kernel
def product(a, b, c):
    row, column = lw.global_ids()
    total = 0.0
    for k in range(a.shape[1]):
        total += a[row, k] * b[k, column]
    c[row, column] = total


def matmul_naive(a, b, c, *sizes):
    product[c.shape](a, b, c)


@lw.kernel
def diffuse(grid, out, k):
    y, x = lw.global_ids()
    height, width = grid.shape
    t = grid[y, x]
    if 0 < x < width - 1 and 0 < y < height - 1:
        t += k * (grid[y, x - 1] + grid[y, x + 1] + grid[y - 1, x] + grid[y + 1, x] - 4 * t)
    out[y, x] = t


def stencil2d(grid, out, width, height, k):
    diffuse[grid.shape](grid, out, k)


@lw.kernel
def sweep(grid, out, centre, side):
    z, y, x = lw.global_ids()
    nz, ny, nx = grid.shape
    t = grid[z, y, x]
    if 0 < x < nx - 1 and 0 < y < ny - 1 and 0 < z < nz - 1:
        around = grid[z, y, x - 1] + grid[z, y, x + 1] + grid[z, y - 1, x] + grid[z, y + 1, x]
        t = centre * t + side * (around + grid[z - 1, y, x] + grid[z + 1, y, x])
    out[z, y, x] = t


def stencil3d(grid, out, nx, ny, nz, centre, side):
    sweep[grid.shape](grid, out, centre, side)


@lw.kernel
def convolve(image, out, taps, radius):
    y, x = lw.global_ids()
    height, width = image.shape
    total = 0.0
    for dy in range(-radius, radius + 1):
        row = min(max(y + dy, 0), height - 1)
        for dx in range(-radius, radius + 1):
            total += image[row, min(max(x + dx, 0), width - 1)] * taps[dy + radius, dx + radius]
    out[y, x] = total


def conv2d(image, out, taps, width, height, radius):
    convolve[image.shape](image, out, taps, radius)


@lw.kernel
def assign(features, centres, labels):
    point = lw.global_id(0)
    best, best_distance = 0, math.inf
    for cluster, centre in enumerate(centres):
        distance = 0.0
        for d, coordinate in enumerate(centre):
            distance += (features[d, point] - coordinate) ** 2
        if distance < best_distance:
            best, best_distance = cluster, distance
    labels[point] = best


def kmeans(features, centres, labels, *sizes):
    assign[labels.shape](features, centres, labels)


def next_uniform(state):
    state ^= state << 13
    state ^= state >> 17
    state ^= state << 5
    return state, np.float32(state >> 8) / 2**24


@lw.kernel
def fly(seeds, ends, steps):
    i = lw.global_id(0)
    state, x, y = seeds[i], 0.0, 0.0
    for _ in range(steps):
        state, turn = next_uniform(state)
        state, stride = next_uniform(state)
        x += stride * math.cos(math.tau * turn)
        y += stride * math.sin(math.tau * turn)
    ends[i] = x, y


def montecarlo(seeds, ends, steps, n):
    fly[n](seeds, ends, steps)


@lw.kernel
def flip(matrix, out):
    y, x = lw.global_ids()
    ty, tx = lw.local_id(0), lw.local_id(1)
    height, width = matrix.shape
    tile = lw.local_array((16, 17), np.float32)
    if x < width and y < height:
        tile[ty, tx] = matrix[y, x]
    lw.barrier()
    y, x = lw.group_id(1) * 16 + ty, lw.group_id(0) * 16 + tx
    if x < height and y < width:
        out[y, x] = tile[tx, ty]


def transpose(matrix, out, width, height):
    flip[(height + -height % 16, width + -width % 16), (16, 16)](matrix, out)


@lw.kernel
def sparse_product(row_start, columns, values, x, y):
    row = lw.global_id(0)
    total = 0.0
    for j in range(row_start[row], row_start[row + 1]):
        total += values[j] * x[columns[j]]
    y[row] = total


def spmv(*arguments):
    sparse_product[arguments[-1]](*arguments[:-1])


@lw.kernel
def row_product(matrix, x, y):
    row = lw.global_id(0)
    total = 0.0
    for j in range(len(x)):
        total += matrix[row, j] * x[j]
    y[row] = total


def matvec(matrix, x, y, *sizes):
    row_product[y.shape](matrix, x, y)


@lw.kernel
def exchange(keys, run, gap):
    i = lw.global_id(0)
    if (partner := i ^ gap) > i:
        mine, theirs = keys[i], keys[partner]
        if (mine > theirs) == (i & run == 0):
            keys[i], keys[partner] = theirs, mine


def bitonic(keys, run, gap):
    exchange[keys.shape](keys, run, gap)
