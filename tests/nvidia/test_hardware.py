"""These need an NVIDIA GPU, PyTorch and NVIDIA's OpenCL, so run only when this file is named."""

import os
import shutil
import sys
import textwrap
from pathlib import Path

import numpy as np
import pyopencl as cl
import pytest
from commands import run
from numpy.testing import assert_array_equal

PRELUDE = """
import os, numpy as np, pyopencl as cl
(platform,) = [each for each in cl.get_platforms() if each.name == "lanewise"]
cpu, gpu = (platform.get_devices(kind)[0] for kind in (cl.device_type.CPU, cl.device_type.GPU))
def bump(device, index="0"):
    context = cl.Context([device])
    queue, out = cl.CommandQueue(context), np.zeros(1, "i4")
    buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=out)
    source = f"kernel void k(global int *a) {{ a[{index}]++; }}"
    cl.Program(context, source).build().k(queue, (1,), None, buffer).wait()
    cl.enqueue_copy(queue, out, buffer)
    return out[0]
"""
ADD = "kernel void add(global int *a, int n) { a[get_global_id(0)] += n; }"


def script(text, prelude=PRELUDE, **variables):
    done = run(sys.executable, "-c", prelude + textwrap.dedent(text), timeout=60, **variables)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="module")
def platform(artefacts):
    (platform,) = [each for each in cl.get_platforms() if each.name == "lanewise"]
    return platform


@pytest.fixture(scope="module")
def context(platform):
    return cl.Context(platform.get_devices(cl.device_type.GPU)[:1])


def upload(context, array):
    return cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=array)


def download(queue, buffer, dtype="i4", **options):
    out = np.empty(buffer.size // np.dtype(dtype).itemsize, dtype)
    cl.enqueue_copy(queue, out, buffer, **options)
    return out


@pytest.mark.parametrize("size", [1, 65_537, 300_001, (4 << 20) + 3, (70 << 20) + 1])
def test_transfers_chain_through_the_host_without_waits(queue, size):
    sent = np.random.default_rng(size).integers(0, 256, size, "u1")
    between, back = np.zeros_like(sent), np.zeros_like(sent)
    first, second = (cl.Buffer(queue.context, 0, size) for _ in range(2))
    steps = (first, sent), (between, first), (second, between), (back, second)
    events = [cl.enqueue_copy(queue, *step, is_blocking=False) for step in steps]
    events[-1].wait()
    assert_array_equal(back, sent)


@pytest.mark.parametrize(
    ("size", "group"),
    [((3, 70_001, 1), (2, 1, 1)), ((1, 2, 140_003), (1, 1, 2)), ((1, 1, 999), (1, 1, 500))],
)
def test_ranges_beyond_the_limits_of_a_grid(queue, size, group):
    source = """kernel void k(global int *a) {
        a[get_global_linear_id()] += get_group_id(1) + get_group_id(2) + get_local_id(2) + 1;
    }"""
    buffer = upload(queue.context, np.zeros(size, "i4"))
    cl.Program(queue.context, source).build("-cl-std=CL3.0").k(queue, size, group, buffer)
    z, y, _ = np.indices(size[::-1])
    assert_array_equal(download(queue, buffer), (y + z // group[2] + z % group[2] + 1).ravel())


def test_ids_beyond_32_bits(queue):
    source = "kernel void k(global ulong *a) { if (get_global_id(0) >> 32) *a = get_global_id(0); }"
    buffer = upload(queue.context, np.zeros(1, "u8"))
    kernel = cl.Program(queue.context, source).build("-cl-std=CL3.0").k
    kernel(queue, (2**32 + 1,), (1024,), buffer)
    assert download(queue, buffer, "u8")[0] == 2**32


def test_no_launch_is_repeated_or_lost_while_tilings_race(queue):
    buffer = upload(queue.context, np.zeros(4_000_037, "i4"))
    kernel = cl.Program(queue.context, ADD).build().add
    for _ in range(20_000):
        kernel(queue, (4_000_037,), None, buffer, np.int32(1))
    assert_array_equal(download(queue, buffer), 20_000)


def test_program_variables_serve_every_kernel(queue):
    source = """global int total = 5; global int *constant place = &total;
        kernel void add() { atomic_inc(place); }
        kernel void get(global int *out) { *out = total; }"""
    program, out = cl.Program(queue.context, source), cl.Buffer(queue.context, 0, 4)
    program.build("-cl-std=CL3.0").add(queue, (100,), None)
    program.get(queue, (1,), None, out)
    assert download(queue, out)[0] == 105


def test_cpu_and_gpu_take_turns_on_one_buffer(platform):
    context = cl.Context(platform.get_devices())
    timed = cl.command_queue_properties.PROFILING_ENABLE
    queues = [cl.CommandQueue(context, device, timed) for device in context.devices]
    buffer, events = upload(context, np.zeros(3 << 20, "i4")), []
    kernel = cl.Program(context, ADD).build().add
    for turn in range(6):
        queue = queues[turn % len(queues)]
        events += [kernel(queue, (3 << 20,), None, buffer, np.int32(turn), wait_for=events[-1:])]
    assert_array_equal(download(queues[0], buffer, wait_for=events), 15)
    for times in (event.profile for event in events):
        assert 0 < times.queued <= times.submit <= times.start < times.end


def test_kernels_follow_pointers_in_coarse_grained_svm(queue):
    link, data = (cl.SVM(cl.csvm_empty(queue.context, 8, "u8")) for _ in range(2))
    cl.enqueue_copy(queue, data, np.arange(8, dtype="u8"))
    with link.map_rw(queue) as words:
        words[0] = data.svm_ptr
    source = "kernel void k(global ulong *link) { ((global ulong *)*link)[get_global_id(0)] *= 3; }"
    cl.Program(queue.context, source).build().k(queue, (8,), None, link)
    with data.map_ro(queue) as words:
        assert_array_equal(words, 3 * np.arange(8))


def test_context_outlives_a_lack_of_memory(queue):
    size, buffers = queue.device.max_mem_alloc_size, []
    with pytest.raises(cl.MemoryError):
        for _ in range(3):
            buffers.append(cl.Buffer(queue.context, 0, size))
            cl.enqueue_fill_buffer(queue, buffers[-1], np.uint8(1), 0, 4).wait()
    buffers.clear()
    assert_array_equal(download(queue, upload(queue.context, np.int32([7]))), 7)


def test_fault_fails_its_event_and_spares_the_cpu(artefacts):
    done = script(
        """
        try:
            bump(gpu, "1l << 40")
        except cl.Error as error:
            print(error.code, bump(cpu))
        """,
        LANEWISE_DEBUG="1",
    )
    assert done.stdout.split() == ["-14", "1"]
    assert "a kernel faulted on the GPU" in done.stderr


def test_use_after_fork_is_an_error(artefacts):
    done = script(
        """
        bump(gpu)
        if not os.fork():
            try:
                bump(gpu)
            except cl.Error:
                print("refused", bump(cpu), flush=True)
            os._exit(0)
        os.wait()
        print(bump(gpu))
        """,
        LANEWISE_DEBUG="1",
    )
    assert done.stdout.split() == ["refused", "1", "1"]
    assert "after fork" in done.stderr


def test_current_context_is_left_as_it_was(artefacts):
    done = script("""
        import ctypes, torch
        def current():
            handle = ctypes.c_void_p()
            ctypes.CDLL("libcuda.so.1").cuCtxGetCurrent(ctypes.byref(handle))
            return handle.value
        print(bump(gpu), current())
        ones = torch.ones(3, device="cuda")
        before = current()
        print(bump(gpu), current() == before, int(ones.sum()))
    """)
    assert done.stdout.split() == ["1", "None", "1", "True", "3"]


@pytest.mark.parametrize("name", ["a", "z"])
def test_nvidias_platform_stays_the_default(artefacts, tmp_path, name):
    shutil.copy(Path(os.environ["OCL_ICD_VENDORS"], "lanewise.icd"), tmp_path / f"{name}.icd")
    (tmp_path / "nvidia.icd").write_text("libnvidia-opencl.so.1\n")
    text = "print(cl.get_platforms()[0].name)"
    assert script(text, OCL_ICD_VENDORS=str(tmp_path)).stdout == "NVIDIA CUDA\n"
