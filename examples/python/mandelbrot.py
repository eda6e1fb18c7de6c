"""The Mandelbrot set. Usage: mandelbrot.py [PICTURE]"""

import math
import sys

import numpy as np
from PIL import Image

import lanewise as lw

LIMIT = 400


def escape_time(c):
    """Smoothed between whole steps, or zero for a point of the set."""
    z = c
    for step in range(LIMIT):
        z = z * z + c
        size = z.real**2 + z.imag**2
        if size > 256:
            return step + 4 - math.log2(math.log2(size))
    return 0


@lw.kernel
def draw(picture, centre, span):
    y, x = lw.global_ids()
    height, width, _ = picture.shape
    time = escape_time(centre + complex(x - width / 2, height / 2 - y) * (span / width))
    for channel, phase in enumerate((3.0, 3.6, 4.2)):
        picture[y, x, channel] = 127.5 * (1 + math.cos(phase + math.sqrt(time))) if time else 0


def main(path="mandelbrot.png"):
    picture = np.empty((360, 480, 3), np.uint8)
    with lw.timings() as timings:
        draw[picture.shape[:2]](picture, -0.7 + 0j, 3.2)
    print(*timings)
    Image.fromarray(picture).quantize(64).save(path)


if __name__ == "__main__":
    main(*sys.argv[1:])
