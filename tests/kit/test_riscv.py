"""The simulated accelerator."""

import csv
import gc
import json
import struct
import sys
import threading
from array import array

import pytest
from commands import LANEWISE, output
from fuzz.campaign import Campaign
from fuzz.kernels import generate
from fuzz.launch import prepare
from kit.support import HERE, bench_for

from lanewise import runtime
from lanewise.cli.checks.bench import CheckError
from lanewise.devices.riscv import counters, target
from lanewise.devices.riscv.device import RiscvDevice

SOURCE = """
kernel void poke(ulong address) { *(global int *)address = 1; }
kernel void peek(ulong address, global int *out) { *out = *(global int *)address; }
kernel void fetch(ulong address, global int *out) {
    local int tile[4];
    event_t done = async_work_group_copy(tile, (global int *)address, 4, 0);
    wait_group_events(1, &done);
    *out = tile[1];
}
kernel void where(global ulong *out) {
    local int tile[4];
    out[get_group_id(0)] = (ulong)tile;
}
kernel void take_tickets(global int *next, global int *owners) {
    for (int k = 0; k < 30000; k++) owners[atomic_inc(next)] = get_group_id(0);
}
kernel void spin(global volatile int *word, int rounds) {
    for (int k = 0; k < rounds; k++) word[0] = word[1];
}
kernel void lock(global int *state) {
    for (int k = 0; k < 5000; k++) {
        while (atomic_cmpxchg(state, 0, 1)) {}
        ((volatile global int *)state)[1]++;
        atomic_xchg(state, 0);
    }
}
"""
HOST = """
import ctypes, os, time, numpy as np, pyopencl as cl
context = cl.Context(cl.get_platforms()[0].get_devices())
queue, shared = cl.CommandQueue(context), cl.SVM(cl.csvm_empty(context, 3, np.int32))
program = cl.Program(context, "kernel void bump(global int *x) { x[get_global_id(0)]++; }"
                              "kernel void spin(global volatile int *x) { while (*x); }").build()
step, data = program.bump, np.arange(3, dtype=np.int32)

def advance():
    step(queue, (3,), None, shared)
    cl.enqueue_copy(queue, data, shared)
    print(data, flush=True)

cl.enqueue_copy(queue, shared, data)
advance()
if not os.fork():
    advance()
    os._exit(0)
os.wait()
forever = program.spin(queue, (1,), None, shared), queue, shared
ctypes.pythonapi.Py_IncRef(ctypes.py_object(forever))  # PyOpenCL would wait for it.
time.sleep(0.2)
"""


@pytest.fixture(scope="module")
def bench(artefacts):
    return bench_for(RiscvDevice(), SOURCE)


def word(number):
    return struct.pack("<Q", number)


def test_it_is_listed_only_on_request_and_in_the_order_asked():
    def listed(wanted):
        return json.loads(output(*LANEWISE, "devices", "--json", LANEWISE_DEVICES=wanted))

    assert "LANEWISE_DEVICES" in listed(None)["left_out"]["riscv"]
    assert [each["type"] for each in listed("riscv, cpu")["devices"]] == ["ACCELERATOR", "CPU"]


def test_check_device_passes():
    assert "checks passed" in output(*LANEWISE, "check-device", "riscv")


def test_field_reports_pass():
    script = HERE.parent / "outside/test_field_reports.py"
    cases = "import sys, runpy; m = runpy.run_path(sys.argv[1]); [*map(m['run_case'], m['CASES'])]"
    printed = output(sys.executable, "-c", cases, script, LANEWISE_DEVICES="riscv")
    assert printed.count("finished ") == script.read_text().count("\n@isolated")


def test_shared_memory_in_a_fork_and_exit_under_a_running_kernel():
    assert output(sys.executable, "-c", HOST, LANEWISE_DEVICES="riscv") == "[1 2 3]\n[2 3 4]\n"


def test_random_kernels_match_the_reference():
    with Campaign() as campaign:
        for seed in range(8):
            when = "always" if seed % 2 else "never"
            settings = ("LANEWISE_DEVICES", "riscv"), ("LANEWISE_SPECIALISE", when)
            assert not campaign.check(prepare(*generate(seed)), settings), seed


def test_a_wild_pointer_fails_the_event_and_the_device_lives_on(bench):
    out = array("i", [0])
    for address in 0, 0xDEAD_0000_0000, out.buffer_info()[0], target.CODE.start:
        with pytest.raises(CheckError, match=f"kernel poke wrote to the bad address {address:#x},"):
            bench.launch("poke", (1,), None, word(address))
    with pytest.raises(CheckError, match="kernel peek read from the bad address 0x8,"):
        bench.launch("peek", (1,), None, word(8), out)
    with pytest.raises(CheckError, match=r"kernel fetch .* DMA .* 0x123400"):
        bench.launch("fetch", (1,), None, word(0x123400), out)
    address = bench.device.allocate(4)
    bench.launch("poke", (1,), None, word(address))
    bench.launch("peek", (1,), None, word(address), out)
    assert out[0] == 1


@pytest.mark.parametrize("illegal", ["0000", "ffffffff", "57700001"])  # The last is `vsetvli`.
def test_an_illegal_instruction_fails_the_event(illegal):
    class Corrupted(RiscvDevice):
        def run(self, calls):
            self.entry = calls[0].entry
            self.write(self.entry, bytes.fromhex("0100" + illegal))
            super().run(calls)

    bench = bench_for(Corrupted(), SOURCE)
    with pytest.raises(CheckError) as error:
        bench.launch("poke", (1,), None, word(0))
    wanted = f"kernel poke ran into an illegal instruction at {bench.device.entry + 2:#x},"
    assert wanted in str(error.value)


def test_memory_that_was_never_written_moves_there_and_back(bench):
    memory = runtime.Memory.allocate(bench.context, 64)
    for to_host in False, True:
        assert bench.queue.migrate([memory], to_host).wait() == runtime.COMPLETE


def test_a_bad_row_fails_a_box_that_had_to_wait(bench):
    stream, data = bench.device.open_stream(False), array("i", [0, 0])
    stream._last = stream._worker.submit((gate := threading.Event()).wait)
    starts = data.buffer_info()[0], target.MEMORY.start - 4
    host, source = (runtime.Layout(start, 4, 0) for start in starts)
    completion = stream.read_box(host, source, (4, 2, 1))
    gate.set()
    with pytest.raises(runtime.DeviceError, match="has no 4 bytes"):
        stream.settle(completion)


def test_each_hart_has_local_memory_in_its_scratchpad(bench):
    bench.launch("where", (4,), (1,), out := array("Q", [0] * 4))
    assert all(address in pad for address, pad in zip(out, bench.device.scratchpads, strict=True))


def test_harts_interleave_and_lose_no_atomic_update(bench):
    tickets, owners = array("i", [0]), array("i", [-1]) * 120_000
    bench.launch("take_tickets", (4,), (1,), tickets, owners)
    assert [tickets[0], *map(owners.count, range(4))] == [120_000, *[30_000] * 4]
    assert list(owners) != sorted(owners)
    bench.launch("lock", (4,), (1,), state := array("i", [0, 0]))
    assert list(state) == [0, 20_000]


def test_new_code_at_an_old_address_is_what_runs():
    class Watched(RiscvDevice):
        def run(self, calls):
            entries.append(calls[0].entry)
            super().run(calls)

    device, entries = Watched(), []
    for number in range(1, 4):
        bench = bench_for(device, f"kernel void k(global int *out) {{ *out = {number}; }}")
        bench.launch("k", (1,), None, out := array("i", [0]))
        assert out[0] == number
        del bench
        gc.collect()
    assert len(set(entries)) < len(entries)


def test_counters_are_exact(tmp_path, monkeypatch):
    monkeypatch.setenv("LANEWISE_COUNTERS", str(tmp_path / "my cöunts.csv"))
    monkeypatch.setenv("LANEWISE_SPECIALISE", "never")
    bench = bench_for(RiscvDevice(), SOURCE)
    for rounds in 1000, 2000, 31_000:  # The last takes several turns.
        bench.launch("spin", (1,), None, array("i", [0] * 25), struct.pack("i", rounds))
    bench.launch("fetch", (1,), None, word(bench.device.allocate(16)), array("i", [0]))
    with open(tmp_path / "my cöunts.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    *spins, fetch = (row for row in rows if row["operation"] == "launch")

    def growth(column):
        first, second, third = (int(row[column]) for row in spins)
        return (second - first) / 1000, (third - first) / 30_000

    assert growth("loaded_bytes") == growth("stored_bytes") == (4, 4)
    assert growth("instructions") in ((4, 4), (5, 5))
    assert (fetch["kernel"], fetch["dma_bytes"]) == ("fetch", "16")
    assert [row["host_bytes"] for row in rows if row["operation"] == "read"] == ["100"] * 3 + ["4"]


def test_bytes_moved_by_each_kind_of_instruction():
    moved = {
        0x0005_4503: (1, 0),  # lbu a0, 0(a0)
        0x00B5_1023: (0, 2),  # sh a1, 0(a0)
        0x0005_3507: (8, 0),  # fld fa0, 0(a0)
        0x00B5_252F: (4, 4),  # amoadd.w a0, a1, (a0)
        0x1005_352F: (8, 0),  # lr.d a0, (a0)
        0x18B5_252F: (0, 4),  # sc.w a0, a1, (a0)
        0x4108: (4, 0),  # c.lw a0, 0(a0)
        0xE406: (0, 8),  # c.sdsp ra, 8(sp)
        0x4501: (0, 0),  # c.li a0, 0
        0x8082: (0, 0),  # ret
    }
    assert {code: counters.bytes_moved(code) for code in moved} == moved
