"""Kernels on a Dask cluster: `map_blocks` draws ripples, and `map_overlap` lights them.

Usage: dask_blocks.py [PICTURE]
"""

import math
import sys

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster
from PIL import Image

import lanewise as lw

DROPS = (120, 150), (250, 330), (90, 400)


@lw.kernel
def ripples(heights, top, left):
    y, x = lw.global_ids()
    total = 0.0
    for drop_y, drop_x in DROPS:
        distance = math.hypot(top + y - drop_y, left + x - drop_x)
        total += math.cos(distance / 4) * math.exp(-distance / 90)
    heights[y, x] = total


@lw.kernel
def shade(heights, light):
    """Each element needs its neighbours, so the outermost are left out."""
    y, x = lw.global_id(0) + 1, lw.global_id(1) + 1
    slope = heights[y + 1, x] - heights[y - 1, x] + heights[y, x + 1] - heights[y, x - 1]
    light[y, x] = np.clip(128 + 160 * slope, 0, 255)


def ripple_block(block_info=None):
    (top, _), (left, _) = block_info[None]["array-location"]
    heights = np.empty(block_info[None]["chunk-shape"], np.float32)
    ripples[heights.shape](heights, top, left)
    return heights


def shade_block(heights):
    light = np.zeros(heights.shape, np.uint8)
    shade[len(heights) - 2, heights.shape[1] - 2](heights, light)
    return light


def picture(chunks):
    heights = da.map_blocks(ripple_block, chunks=chunks, meta=np.empty((0, 0), np.float32))
    return heights.map_overlap(shade_block, 1, "nearest", meta=np.empty((0, 0), np.uint8))


def local_cluster():
    """Two processes, which listen only on this machine."""
    return LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
    )


def main(path="dask_blocks.png"):
    with local_cluster() as cluster, Client(cluster):
        light = picture(((120,) * 3, (160,) * 3)).compute()
    Image.fromarray(light).quantize(16).save(path)


if __name__ == "__main__":
    main(*sys.argv[1:])
