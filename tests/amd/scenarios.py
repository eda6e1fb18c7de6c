"""What tests do with the double of ROCr. Each runs in a process of its own, named by argument."""

import os
import sys
from array import array
from time import monotonic_ns

import numpy as np
from numpy.testing import assert_array_equal

from lanewise.compiler.facts import Facts
from lanewise.compiler.frontends import opencl_c
from lanewise.devices import amd, host_memory
from lanewise.devices.amd import backend, known_answers
from lanewise.devices.amd.device import AmdDevice
from lanewise.devices.amd.system import system
from lanewise.devices.interface import (
    DeviceError,
    Grid,
    Layout,
    OutOfMemoryError,
    OutOfResourcesError,
)

MIX = b"""global int start = 77;
kernel void k(global int *a, int n) {
    size_t i = get_global_linear_id();
    a[i] = a[i] * 3 + n;
}
"""
random = np.random.default_rng(5)


class Bench:
    """The kernel MIX on a device, with a buffer of zeros."""

    def __init__(self, model="mix", size=(100, 1, 1), group=(32, 1, 1), gpu=0, facts=None):
        os.environ["DOUBLE_KERNEL"] = model
        self.device = device = AmdDevice(system().gpus[gpu])
        program, _ = opencl_c.build(MIX, "-cl-std=CL3.0")
        self.module = device.load(backend.compile_variables(program, device.backend.target))
        compiled = backend.compile_kernel(program, "k", facts or Facts(), device.backend.target)
        self.code = self.module.find_kernel(program.kernels["k"], compiled)
        self.dispatch = self.code.prepare(device, Grid(3, size, (0, 5, 0), group, 256))
        self.stream, self.address = device.open_stream(False), device.allocate(1 << 20)

    def launch(self, number, stream=None, address=0):
        block = (address or self.address).to_bytes(8, "little") + number.to_bytes(4, "little")
        block = block.ljust(self.code.signature.block_size, b"\0")
        return (stream or self.stream).launch(self.dispatch, block, 0)

    def read(self, count=100, dtype="u4"):
        out = np.empty(count, dtype)
        self.stream.settle(self.stream.read(out.ctypes.data, self.address, out.nbytes))
        return out


def failure(action, *arguments):
    try:
        action(*arguments)
    except DeviceError as error:
        return error
    raise AssertionError("it succeeded")


def memory_checks():
    from lanewise.cli.checks import bench, memory

    for check in memory.CHECKS:
        check.run(bench.Bench(AmdDevice(system().gpus[0])))


def transfers_chain_without_waits():
    device = AmdDevice(system().gpus[0])
    stream = device.open_stream(False)
    for size in 1, 65_536, 65_537, 300_001, (9 << 20) + 3:
        sent = random.integers(0, 256, size, "u1")
        between, back = np.zeros_like(sent), np.zeros_like(sent)
        first, second, third = (device.allocate(size) for _ in range(3))
        stream.write(first, sent.ctypes.data, size)
        stream.read(between.ctypes.data, first, size)
        stream.write(second, between.ctypes.data, size)
        stream.copy(third, second, size)
        stream.copy(third, second, 0)
        stream.settle(stream.read(back.ctypes.data, third, size))
        assert_array_equal(back, sent)


def boxes_and_fills():
    bench, extent = Bench(), (5, 700, 3)  # More rows than there may be copies in flight.
    stream, model = bench.stream, np.frombuffer(b"abc" * 100_000, "u1").copy()
    host, back = random.integers(0, 256, (3, 700, 7), "u1"), np.zeros((3, 700, 7), "u1")
    first, second = (Layout(bench.address + start, 10, 7000) for start in (0, 21_000))
    stream.fill(bench.address, b"abc", model.size)
    stream.write_box(first, Layout(host.ctypes.data, 7, 4900), extent)
    stream.copy_box(second, first, extent)
    stream.fill_box(first, b"x", extent)
    stream.read_box(Layout(back.ctypes.data, 7, 4900), second, extent)
    boxes = model[:42_000].reshape(2, 3, 700, 10)[..., :5]
    boxes[0], boxes[1] = ord("x"), host[..., :5]
    assert_array_equal(bench.read(model.size, "u1"), model)
    assert_array_equal(back, host * (np.arange(7) < 5))


def launches_and_copies_keep_their_order():
    bench, model = Bench(), np.zeros(100, "u4")
    for turn in range(3000):
        bench.launch(turn)
        model = model * 3 + turn
        if turn % 7 == 0:
            bench.stream.copy(bench.address, bench.address + 200, 200)
            model[:50] = model[50:]
        if turn % 11 == 0:
            bench.stream.fill(bench.address + 300, turn.to_bytes(4, "little"), 40)
            model[75:85] = turn
    assert_array_equal(bench.read(), model)


def streams_follow_each_other():
    bench, model, last, point = Bench(), np.zeros(100, "u4"), None, 0
    streams = [bench.device.open_stream(False) for _ in range(11)]  # They share queues.
    for turn, stream in enumerate(random.choice(streams, 400)):
        assert not last or last is stream or stream.follow(last, point)
        last, point = stream, bench.launch(turn, stream)
        model = model * 3 + turn
        if turn % 3 == 0:
            point, model[0] = stream.fill(bench.address, bytes(4), 4), 0
        other = random.choice(streams)
        other.reached(other.mark())  # Its signals are freed, though others may still await them.
    last.settle(point)
    assert_array_equal(bench.read(), model)


def short_groups_cover_a_grid_once():
    bench = Bench(size=(7, 5, 3), group=(3, 2, 2))
    bench.launch(1)
    assert_array_equal(bench.read(106), [1] * 105 + [0])


def huge_grids_take_several_packets():
    bench = Bench("count", (2**33 + 5, 1, 70_000), (1024, 1, 1))
    bench.launch(0)
    assert bench.read(1, "u8")[0] == (2**33 + 5) * 70_000


def variables_are_loaded():
    bench = Bench("fetch", gpu=1)
    bench.launch(0)
    assert bench.read(1)[0] == 77


def tilings_race_and_one_stays():
    size, group = (16_384, 1, 1), (64, 1, 1)
    bench = Bench("note", size, group, facts=Facts(True, True, 31, True, group, size, (0,)))
    while bench.code.pending:
        os.sched_yield()
    for _ in range(60):
        bench.stream.settle(bench.launch(0))
    count, *codes = bench.read(61, "u8")
    assert (count, len(set(codes[-20:]))) == (60, 1)
    assert len(set(codes)) == len(bench.code.functions) > 1
    assert min(bench.dispatch.usage()) > 0


def timestamps_are_in_order():
    bench, host = Bench(), np.zeros(100_000, "u1")
    stream, moments = bench.device.open_stream(True), [monotonic_ns()]
    points = [
        bench.launch(1, stream),
        stream.mark(),
        stream.fill(bench.address, b"ab", 300_000),
        stream.read(host.ctypes.data, bench.address, host.size),
        bench.launch(2, stream),
    ]
    stream.settle(points[-1])
    for point in points:
        start, end = stream.times(point)
        assert start < end
        moments += start, end
    moments.append(monotonic_ns())
    assert moments == sorted(moments)


def gpus_share_host_memory():
    first, second = Bench(), Bench(gpu=1)
    shared, plain = first.device.allocate_shared(400), np.arange(100, dtype="u4")
    first.stream.copy_shared(shared, plain.ctypes.data, 400)
    first.launch(1, address=shared)
    assert not second.stream.follow(first.stream, first.stream.mark())
    first.stream.settle(first.stream.mark())
    second.launch(2, address=shared)
    second.stream.write(second.address, shared, 400)  # It must see what that launch writes.
    assert_array_equal(second.read(), plain * 9 + 5)
    assert host_memory.load(shared, 400) == (plain * 9 + 5).tobytes()
    first.device.free_shared(shared, 400)
    assert isinstance(failure(first.device.allocate_shared, 1 << 40), OutOfMemoryError)


def registered_memory_is_reached_in_place():
    bench, plain = Bench(), np.arange(100, dtype="u4")
    assert bench.device.reach(plain.ctypes.data, 400)
    bench.launch(1, address=plain.ctypes.data)
    bench.stream.copy(bench.address, plain.ctypes.data, 400)  # The double checks this access.
    assert_array_equal(bench.read(), np.arange(100) * 3 + 1)
    os.environ["DOUBLE_NO_SVM"] = "1"
    assert not bench.device.reach(plain.ctypes.data, 400)


def faults_fail_commands_and_spare_the_process(flaw="fault", words="at address 0xbad000"):
    bench, host = Bench(gpu=1), np.zeros(1 << 20, "u1")
    os.environ["DOUBLE_FLAW"] = flaw
    points = bench.launch(1), bench.stream.read(host.ctypes.data, bench.address, host.size)
    for point in points:
        assert words in str(failure(bench.stream.settle, point))
    assert words in str(failure(bench.launch, 1))
    bench.device.free(bench.address, 1 << 20)


def queue_errors_do_too():
    faults_fail_commands_and_spare_the_process("trap", "an exception")


def resets_do_too():
    faults_fail_commands_and_spare_the_process("reset", "has reset the GPU")


def failed_copies_are_reported():
    bench = Bench(gpu=1)
    os.environ["DOUBLE_FLAW"] = "copies"
    point = bench.stream.copy(bench.address, bench.address + 8, 8)
    assert "failed to copy" in str(failure(bench.stream.settle, point))
    assert "failed to copy" in str(failure(bench.read))


def use_after_fork_is_an_error():
    bench = Bench()
    point = bench.launch(1)
    if not os.fork():
        errors = failure(bench.stream.settle, point), failure(bench.launch, 1)
        del bench
        os._exit(not all("after fork" in str(error) for error in errors))
    assert os.wait()[1] == 0
    assert_array_equal(bench.read(), 1)


def private_memory_has_a_limit():
    bench = Bench()
    function = bench.code.functions[0]
    function = function._replace(image=function.image._replace(private_bytes=300_000))
    error = failure(bench.module.launcher, function, bench.dispatch.grid, 0)
    assert isinstance(error, OutOfResourcesError)


def binaries_run_without_a_compiler():
    from lanewise import compiler, runtime
    from lanewise.cli.checks import bench
    from lanewise.cli.compile import _with_machine_code

    backends = [amd.backend_for(chip) for chip in ("gfx90a", "gfx942")]
    program = _with_machine_code(opencl_c.build(MIX, "-cl-std=CL3.0")[0], backends)
    compiler.is_installed = lambda: False
    os.environ["DOUBLE_KERNEL"] = "mix"
    first, second = (AmdDevice(gpu) for gpu in system().gpus)
    assert (first.info.sub_group_sizes, second.info.sub_group_sizes) == ([32, 64], [64])
    assert [*map(first.accepts, backends), *map(second.accepts, backends)] == [0, 0, 0, 1]
    known_answers.examine(second)  # Its kernel would fail, with this model.
    user = bench.Bench(second)
    user.program = runtime.Program(user.context, program._replace(ir=""))
    user.launch("k", (3,), None, values := array("i", [1, 2, 3]), bytes([5, 0, 0, 0]))
    assert values.tolist() == [8, 11, 14]


def opencl_programs_use_two_gpus():
    import pyopencl as cl

    amd.DRIVER = os.devnull
    (platform,) = cl.get_platforms()
    gpus = platform.get_devices(cl.device_type.GPU)
    assert [(gpu.name, gpu.vendor_id) for gpu in gpus] == [(f"Double {n}", 0x1002) for n in (0, 1)]
    assert [(gpu.local_mem_size, gpu.global_mem_cache_size) for gpu in gpus] == [
        (56_320, 6 << 20)
    ] * 2
    os.environ["DOUBLE_KERNEL"] = "mix"
    context, values, events = cl.Context(gpus), np.arange(500, dtype="u4"), []
    timed = cl.command_queue_properties.PROFILING_ENABLE
    queues = [cl.CommandQueue(context, gpu, timed) for gpu in (*gpus, gpus[1])]
    buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
    kernel, out = cl.Program(context, MIX.decode()).build("-cl-std=CL3.0").k, np.empty_like(values)
    for turn in range(6):
        arguments = queues[turn % 3], (500,), None, buffer, np.int32(turn)
        events.append(kernel(*arguments, wait_for=events[-1:]))
        values = values * 3 + turn
    cl.enqueue_copy(queues[0], out, buffer, wait_for=events)
    assert_array_equal(out, values)
    for times in (event.profile for event in events):
        assert 0 < times.queued <= times.submit <= times.start < times.end


if __name__ == "__main__":
    exec(os.environ.get("MISTAKE", ""))  # One that the double must catch.
    globals()[sys.argv[1]]()
