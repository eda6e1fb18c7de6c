"""These need an NVIDIA GPU, PyTorch, CuPy and JAX, so run only when this file is named."""

import gc
import os

import numpy as np
import pytest

import lanewise as lw

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
pytestmark = pytest.mark.usefixtures("artefacts")


@lw.kernel
def squares(x, out):
    i = lw.global_id(0)
    out[i] = x[i] * x[i]


def run_in_place(x, out):
    with lw.timings() as log:
        squares[len(out)](x, out)
    assert (log[0].device.kind, log[0].bytes_to_device, log[0].bytes_from_device) == ("gpu", 0, 0)


def test_numpy_arrays_and_faults():
    x, out = np.arange(1 << 21, dtype=np.float32), np.zeros(1 << 21, np.float32)
    with lw.device("nvidia"), lw.timings() as log:
        squares[len(x)](x, out[::-1])
        with pytest.raises(IndexError, match=r"index 2097151 .* `x` of shape \(2097151,\)"):
            squares[len(x)](x[1:], np.zeros_like(x))
        squares[3](x, np.zeros(3))
    assert np.array_equal(out[::-1], x * x)
    assert log[0][-2:] == (x.nbytes, x.nbytes) and "NVIDIA" in str(log[0])


def test_pytorch():
    import torch

    out, busy = torch.zeros(1000, 2, device="cuda"), torch.ones(4096, 4096, device="cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.synchronize()
        x = torch.arange(1000, device="cuda") + (busy @ busy @ busy)[0, 0] * 0
    run_in_place(x, out[:, 1])
    assert torch.equal(out[:, 1], x * x) and not out[:, 0].any()
    ours = lw.to_device(np.arange(6.0).reshape(2, 3), "gpu")
    theirs = torch.from_dlpack(ours.T)
    theirs += 1
    assert ours.get().tolist() == [[1, 2, 3], [4, 5, 6]]
    del ours
    gc.collect()
    lw.zeros((2, 3), device="gpu")
    assert theirs.sum() == 21
    on_host = torch.arange(4)
    squares[4](on_host, on_host)
    assert on_host.tolist() == [0, 1, 4, 9]


def test_cupy():
    import cupy

    x, ours = cupy.arange(100)[::-1], lw.zeros(100, int, "gpu")
    run_in_place(x, ours)
    for theirs in (cupy.asarray(ours), cupy.from_dlpack(ours)):
        assert theirs.data.ptr == ours.view.address and (theirs == x * x).all()


def test_jax():
    import jax.numpy as jnp

    x, out = jnp.arange(100.0) + 1, lw.empty(100, np.float32, "gpu")
    run_in_place(x, out)
    assert (jnp.from_dlpack(out) == x * x).all()
    with pytest.raises(ValueError, match="read-only"):
        squares[100](out, x)
