"""The examples draw the pictures that are beside them, and the manual's code runs."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from commands import output
from distributed import Client
from PIL import Image

import lanewise as lw

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples" / "python"


def example(name):
    return runpy.run_path(EXAMPLES / f"{name}.py")


def coarse(path):
    """Orbits are chaotic, so a star may move between machines."""
    return np.asarray(Image.open(path).convert("RGB").reduce(20), float)


@pytest.mark.parametrize("name", ["mandelbrot", "life", "nbody", "dask_blocks"])
def test_each_draws_its_picture(name, tmp_path):
    path = tmp_path / "picture.png"
    output(sys.executable, EXAMPLES / f"{name}.py", path, timeout=600)
    drawn, kept = coarse(path), coarse(EXAMPLES / f"{name}.png")
    assert np.abs(drawn - kept).mean() < 0.2 * kept.std()


def test_a_glider_goes_round_the_torus():
    start = np.zeros((7, 9), bool)
    start[:3, :3] = [[0, 1, 0], [0, 0, 1], [1, 1, 1]]
    board, _ = example("life")["play"](start, 4 * 10)
    assert np.array_equal(board, np.roll(start, (10, 10), (0, 1)))


def test_gravity():
    bodies = np.random.default_rng(0).random((256, 4), np.float32)
    velocities = np.zeros((256, 3), np.float32)
    example("nbody")["kick"][(256,), (128,)](bodies, velocities, 0.5)
    apart = bodies[None, :, :3] - bodies[:, None, :3]
    pulls = bodies[:, 3] * ((apart**2).sum(2) + 0.01) ** -1.5
    np.testing.assert_allclose(velocities, 0.5 * (apart * pulls[..., None]).sum(1), 1e-3, 1e-2)


def test_dask_workers():
    blocks = example("dask_blocks")

    @lw.kernel
    def put(out, index):
        out[index] = 7

    def task(kernel, index):
        out = np.zeros(3, int)
        with lw.timings() as log:
            kernel[1](out, index)
        return out.tolist(), log[0].device.compute_units

    whole = blocks["picture"](((90,), (100,))).compute(scheduler="synchronous")
    with blocks["local_cluster"]() as cluster, Client(cluster) as client:
        assert np.array_equal(blocks["picture"](((40, 50), (33, 33, 34))).compute(), whole)
        for worker in client.nthreads():
            assert client.submit(task, put, -1, workers=worker, pure=False).result() == (
                [0, 0, 7],
                1,
            )
        with pytest.raises(IndexError, match="index 3 is out of bounds"):
            client.submit(task, put, 3).result()
        with pytest.raises(lw.DeviceError, match="no device 'cpu:1'"):
            client.submit(task, put.on("cpu:1"), 0).result()


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_documented_code_runs(page):
    blocks, scope = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL), {}
    for block in blocks:
        exec(block, scope)
    assert np.array_equal(scope["out"], scope["x"] ** 2)
