"""Choosing devices, and arrays on one that has memory of its own."""

import gc
import pickle
import weakref
from types import SimpleNamespace

import numpy as np
import pytest

import lanewise as lw
from lanewise.api.python import choice, dlpack, staging
from lanewise.devices import riscv


@pytest.fixture(scope="module")
def apart(artefacts):
    """A device whose memory is not the host's."""
    return lw.Device(riscv.devices()[0], "accelerator:0")


@lw.kernel
def squares(x, out):
    i = lw.global_id(0)
    out[i] = x[i] * x[i]


@lw.kernel
def bump(x, y):
    i = lw.global_id(0)
    x[i] += 1
    y[i] += 10


def test_choosing(apart):
    cpu = lw.devices()[0]
    assert cpu is lw.device() is lw.device("cpu") is lw.device("CPU:0") is lw.device(cpu.name)
    assert pickle.loads(pickle.dumps(cpu)) is cpu is lw.device(0)
    x = np.ones(4)
    with lw.timings() as log:
        with apart:
            squares[4](x, x)
            squares.on("cpu")[4](x, x)
        squares[4](x, x)
        lw.set_device(apart)
        try:
            squares[4](x, x)
        finally:
            lw.set_device(None)
    squares[4](x, x)
    assert [timing.device for timing in log] == [apart, cpu, cpu, apart]
    assert all(0 <= timing.seconds <= timing.total_seconds for timing in log)
    assert str(log[1]).startswith(f"squares[4] on {cpu.name}: ")


@pytest.mark.parametrize("wanted", ["riscv", "accelerator", "cpu:1", 99, ""])
def test_a_device_that_cannot_be_used_says_why(wanted):
    with pytest.raises(lw.DeviceError, match=r"riscv is left out: .* LANEWISE_DEVICES names it"):
        squares.on(wanted)[1](np.ones(1), np.ones(1))


def test_only_what_is_needed_is_copied(apart):
    x, out = np.arange(100, dtype="i4"), np.full(100, -1, "i8")
    with apart, lw.timings() as log:
        squares[90](x, out)
        assert out[88:92].tolist() == [88**2, 89**2, -1, -1]
        squares[100](x, out)
    assert np.array_equal(out, x * x)
    assert [timing[-2:] for timing in log] == [(1200, 800), (400, 800)]


def test_views_overlaps_and_faults_on_a_device(apart):
    whole, kernel = np.zeros((6, 3), "f4"), bump.on(apart)
    kernel[6](whole[::-1, 0], whole[:, 2])
    kernel[6](whole[:, 0], whole[:, 0])
    assert whole.tolist() == [[12, 0, 10]] * 6
    out = np.full(5, 7.0)
    with pytest.raises(IndexError, match=r"`x` of shape \(4,\)"):
        squares.on(apart)[5](np.ones(4), out)
    assert set(out) <= {1, 7}


@pytest.mark.parametrize("where", ["cpu", "apart"])
def test_device_arrays(where, apart):
    device, host = apart if where == "apart" else lw.device(), np.arange(24.0).reshape(4, 6)
    array, counts = lw.to_device(host, device), lw.zeros(4, int, device)
    with lw.timings() as log:
        for _ in range(3):
            bump[4](array.T[1, ::-1], counts)
    host[:, 1] += 3
    assert {timing[-2:] for timing in log} == {(0, 0)} and log[0].device is device
    for each in (array, host):
        each[1:3, ::2] = [-1, -2, -3]
    assert np.array_equal(array, host) and np.array_equal(array[::-2, 1:].get(), host[::-2, 1:])
    assert (array.reshape(-1)[7], len(array), array[:0].get().shape) == (10, 4, (0, 6))
    lw.interpret(bump)[4](counts, counts)
    assert counts.get().tolist() == [41] * 4
    allocation = weakref.ref(array.allocation)
    del array
    gc.collect()
    assert allocation() is None


def test_the_gaps_in_a_view_are_left_to_others_during_a_launch(apart, monkeypatch):
    whole, download = np.zeros((6, 3)), staging.download

    def meanwhile(*details):
        whole[:, 1] += 1
        download(*details)

    monkeypatch.setattr(staging, "download", meanwhile)
    bump.on(apart)[6](whole[::-1, 0], whole[:, 2])
    assert whole.tolist() == [[1, 2, 10]] * 6


@pytest.mark.parametrize(
    "key", [np.s_[..., 1], np.s_[::-1, 1:3], np.s_[1:, ::-2, 1::2], np.s_[1, None], np.s_[:, 2, 3]]
)
def test_setting_a_view_leaves_its_gaps_to_others(key, apart):
    array, expected = lw.zeros((3, 4, 5), "i2", apart), np.full((3, 4, 5), -1)
    expected[key] = values = np.arange(expected[key].size).reshape(expected[key].shape)

    class Meanwhile:
        def __array__(self, dtype=None, copy=None):
            array.set(-1)
            return values

    array[key] = Meanwhile()
    assert np.array_equal(array, expected)


def test_the_interpreter_sees_that_device_arrays_overlap(apart):
    array, nothing = lw.zeros(5, int, apart), lw.zeros(0, int, apart)
    lw.interpret(bump)[4](array[1:], array[-2::-1])
    lw.interpret(bump)[0](nothing, nothing)
    assert array.get().tolist() == [10, 11, 11, 11, 1]


def test_an_array_is_not_moved_in_silence(apart):
    array = lw.zeros(4, device=apart)
    with pytest.raises(ValueError, match="an array is on <lanewise device accelerator:0"):
        squares.on("cpu")[4](array, array)
    with pytest.raises(BufferError):
        np.from_dlpack(array)
    assert not hasattr(array, "__cuda_array_interface__")
    assert not np.from_dlpack(array, device="cpu").any()


def test_dlpack_on_the_cpu():
    array = lw.to_device([1.0, 2.0, 3.0])
    lent = np.from_dlpack(array)
    squares[3](lent, lw.asarray(lent))
    assert array.get().tolist() == [1, 4, 9]
    del array
    assert lent.tolist() == [1, 4, 9]


@pytest.mark.parametrize("protocol", ["dlpack", "interface"])
def test_device_memory_is_lent_and_borrowed(protocol, apart, monkeypatch):
    """With the simulator in a GPU's place. tests/nvidia has the real libraries."""
    waits = []
    monkeypatch.setattr(apart.native, "dlpack_device", (dlpack.CUDA, 5))
    monkeypatch.setattr(apart.native, "holds", lambda address: True)
    monkeypatch.setattr(apart.native, "wait_for_others", lambda: waits.append(1))
    monkeypatch.setattr(choice, "devices", lambda: [apart])
    array = lw.to_device(np.arange(8, dtype="i2"), apart)

    class Foreign:
        def __init__(self, lent):
            if protocol == "dlpack":
                self.__dlpack__, self.__dlpack_device__ = lent.__dlpack__, lent.__dlpack_device__
            else:
                self.__cuda_array_interface__ = lent.__cuda_array_interface__

    with lw.timings() as log:
        squares[4](Foreign(array[4:]), Foreign(array[:4][::-1]))
    assert waits and log[0][-2:] == (0, 0)
    assert array.get().tolist() == [49, 36, 25, 16, 4, 5, 6, 7]


def test_dask_workers_take_turns_among_gpus(monkeypatch):
    natives = [riscv.devices()[0] for _ in range(2)]
    gpus = [lw.Device(native, f"gpu:{number}") for number, native in enumerate(natives)]
    for gpu in gpus:
        gpu.kind = "gpu"
    monkeypatch.setattr(choice, "_all", lambda: gpus)
    chosen = []
    for name in (0, 1, 2, "node-a-3"):
        worker = SimpleNamespace(name=name, state=SimpleNamespace(nthreads=1))
        monkeypatch.setattr(choice, "_dask_worker", lambda worker=worker: worker)
        chosen.append((lw.device("gpu").label, lw.device("gpu:0").label))
    assert chosen == [("gpu:0", "gpu:0"), ("gpu:1", "gpu:0")] * 2
