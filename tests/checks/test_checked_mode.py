"""Each kind of fault is planted, and checked mode must name it."""

import re

import numpy as np
import pytest
from checks.support import MODES, rig_for
from fuzz.campaign import Campaign, settings_for
from fuzz.kernels import generate
from fuzz.launch import prepare
from runtime.support import Rig, set_arguments

from lanewise import runtime

ITEMS, GROUP = 128, 64
PRELUDE = """constant int table[4] = {1, 2, 3, 4};
typedef struct { int a, b, c; } triple;
int second(int *pair, int at) { return pair[at]; }
kernel void k(global int *data, global int *out, local int *tile, int slip) {
    int i = get_global_id(0), l = get_local_id(0), last = i == 127 ? slip : 0;
"""
DATA = "argument 0 (data), whose indices are 0 to"
# One line that is right if `slip` is 0 and wrong if it is 1, and the report's text.
FAULTS = {
    "read": ("out[i] = data[i + slip];", f"(127) reads index 128 of {DATA} 127"),
    "write": ("data[i - slip] = 7;", f"(0) writes index -1 of {DATA} 127"),
    "gather": ("out[i] = data[data[i] + slip];", f"(127) reads index 128 of {DATA} 127"),
    "far": ("data[i + ((long)last << 40)] = 7;", f"(127) writes index {2**40 + 127} of {DATA} 127"),
    "atomic": ("atomic_inc(data + i + slip);", f"(127) atomically updates index 128 of {DATA} 127"),
    "exchange": ("out[i] = atomic_cmpxchg(data + i + last, 0, 0);", "(127) atomically updates"),
    "vector": ("out[i] = vload4(0, data + i / 4 * 4 + last).w;", "16 bytes at offset 500 in an"),
    "structure": (
        "out[i] = ((global triple *)data)[i % 42 + 41 * last].c;",
        f"(127) reads index 42 of {DATA} 41 (4 bytes at offset 512 in an allocation of 512)",
    ),
    "masked": ("if (i % 3 == 1) data[i + slip] = 7;", f"(127) writes index 128 of {DATA} 127"),
    "loop": (
        "int s = 0; for (int j = i; j < 128 + last; j++) s += data[j]; out[i] = s;",
        f"(127) reads index 128 of {DATA} 127",
    ),
    "walk": (
        "for (global int *p = data + i; p < data + 128 + last; p += 1) out[i] += *p;",
        f"(127) reads index 128 of {DATA} 127",
    ),
    "either": ("(i & 1 ? out : data)[i + last] = 7;", "writes index 128 of argument 1 (out)"),
    "null": ("global int *p = last ? 0 : data; out[i] = *p;", "(127) reads through a null pointer"),
    "local argument": (
        "tile[l + last] = i; barrier(CLK_LOCAL_MEM_FENCE); out[i] = tile[63 - l];",
        "(127) writes index 64 of argument 2 (tile), whose indices are 0 to 63",
    ),
    "local variable": (
        "local int own[64]; own[l] = i; barrier(CLK_LOCAL_MEM_FENCE); out[i] = own[l + last];",
        "(127) reads index 64 of local variable own, whose indices are 0 to 63",
    ),
    "copy": (
        "event_t e = async_work_group_copy(tile, data + 64 + slip, 64, 0);"
        " wait_group_events(1, &e); out[i] = tile[l];",
        f"reads index 128 of {DATA} 127",
    ),
    "constant": ("out[i] = table[i % 4 + last];", "(127) reads index 4 of variable table"),
    "private": (
        "int a[4]; for (int j = 0; j < 4 + last; j++) a[j] = j; out[i] = a[i % 4];",
        "(127) writes index 4 of a private variable, whose indices are 0 to 3",
    ),
    "private scalar": (
        "int one = i; out[i] = last ? second(&one, 1) : one;",
        "line 3: work-item (127) reads index 1 of a private variable",
    ),
    "return": (
        "if (last) return; barrier(CLK_LOCAL_MEM_FENCE); out[i] = 1;",
        "waits at a barrier that 1 of its group did not reach",
    ),
    "barrier in a loop": (
        "for (int j = 0; j < 2 + last; j++) barrier(CLK_LOCAL_MEM_FENCE);",
        "(127) waits at a barrier that 63 of its group did not reach",
    ),
    "two barriers": (
        "if (last) barrier(CLK_LOCAL_MEM_FENCE);\nbarrier(CLK_LOCAL_MEM_FENCE);",
        "a barrier",
    ),
}


@pytest.fixture(params=MODES)
def rig(request, artefacts, monkeypatch):
    monkeypatch.setenv("LANEWISE_CHECK", "1")
    return rig_for(request.param, monkeypatch)


def launch(rig, kernel, slip):
    """The event, and all of the allocation in whose middle `data` lies."""
    whole = rig.buffer(np.r_[[-5] * ITEMS, range(ITEMS), [-5] * ITEMS].astype(np.int32))
    set_arguments(kernel, whole.part(4 * ITEMS, 4 * ITEMS), rig.buffer([0] * ITEMS))
    kernel.set_local(2, 4 * GROUP)
    kernel.set_value(3, np.int32(slip).tobytes())
    event = rig.queue.launch(kernel, (ITEMS,), (GROUP,))
    event.wait()
    return event, rig.read(whole)


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_named_and_not_made(rig, name, capfd):
    line, expected = FAULTS[name]
    kernel = rig.kernel(f"{PRELUDE}{line}\n}}", options="-cl-std=CL3.0")
    event, memory = launch(rig, kernel, 1)
    assert event.status() == runtime.FAILED and isinstance(event.error, runtime.FaultError)
    assert expected in str(event.error)
    assert str(event.error).startswith(f"kernel k, line {3 if 'line 3' in expected else 6}: ")
    assert set(memory[:ITEMS]) == set(memory[-ITEMS:]) == {-5}
    assert capfd.readouterr().err == f"lanewise: {event.error}\n"
    event, _ = launch(rig, kernel, 0)
    assert (event.status(), event.error) == (runtime.COMPLETE, None)


def test_only_the_launch_at_fault_fails_and_it_is_reported_once(rig, capfd, monkeypatch, tmp_path):
    monkeypatch.setenv("LANEWISE_CHECK_LOG", str(tmp_path / "log"))
    source = """kernel void k(global int *data, int width) {
        data[get_global_id(1) * width + get_global_id(0)] = 1;
        if (!width) printf("");
    }"""
    kernel, gate, events = rig.kernel(source), runtime.UserEvent(rig.context), []
    for items in 40 * 6, 40 * 6 - 1, 40 * 6, 40 * 6 - 1:
        set_arguments(kernel, rig.buffer([0] * items), 40)
        events.append(rig.queue.launch(kernel, (40, 6), waits=[gate]))
    gate.finish()
    assert [event.wait() for event in events] == [runtime.COMPLETE, runtime.FAILED] * 2
    (report,) = capfd.readouterr().err.splitlines()
    assert "line 2: work-item (39, 5) writes index 239 of argument 0 (data)" in report
    assert (tmp_path / "log").read_text() == report + "\n"


def test_a_buffer_smaller_than_its_element(rig):
    kernel = rig.kernel("kernel void k(global int2 *x) { x[0] = 1; }", rig.buffer([0]))
    (event := rig.queue.launch(kernel, (1,))).wait()
    assert "argument 0 (x), which is too small for one element of 8 bytes" in str(event.error)


def test_what_lists_a_faulty_launch_does_not_run(rig):
    source = """kernel void k(volatile global int *data, int at) {
        for (int i = 0; i < 100000; i++) data[1] = i;
        data[at]++;
    }"""
    kernel = rig.kernel(source, memory := rig.buffer([0, 0]), 2)
    faulty = rig.queue.launch(kernel, (1,))
    dependent = rig.queue.launch(set_arguments(kernel, memory, 0), (1,), waits=[faulty])
    rig.queue.launch(kernel, (1,))
    assert rig.read(memory)[0] == 1
    assert isinstance(dependent.error, runtime.DependencyError)


def test_a_fault_ends_those_that_wait_for_its_work_item(rig):
    source = """kernel void k(volatile global int *flags) {
        int i = get_global_id(0);
        while (i && !flags[i - 1]) {}
        flags[i ? i : 1000] = 1;
    }"""
    event = rig.queue.launch(rig.kernel(source, rig.buffer([0] * 64)), (64,), (1,))
    assert event.wait() == runtime.FAILED
    assert "(0) writes index 1000" in str(event.error)


def test_a_shared_pointer_may_look_back_within_its_allocation(artefacts, monkeypatch):
    monkeypatch.setenv("LANEWISE_CHECK", "1")
    rig = Rig(runtime.survey().devices[0])
    memory = runtime.Memory.shared(rig.context, 400)
    kernel = rig.kernel("kernel void k(global int *p, int at) { p[at] = 1; }")
    kernel.set_pointer(0, memory.address + 40)
    reports = []
    for at in -11, -10, 89, 90:
        kernel.set_value(1, np.int32(at).tobytes())
        (event := rig.queue.launch(kernel, (1,))).wait()
        reports.append(event.error and re.search(r"index (\S+) .* are (.*) \(", str(event.error)))
    found = [report and report.groups() for report in reports]
    assert found == [("-11", "-10 to 89"), None, None, ("90", "-10 to 89")]


@pytest.fixture(scope="module")
def campaign(artefacts):
    with Campaign() as campaign:
        yield campaign


@pytest.mark.parametrize("seed", range(1000, 1030))
def test_a_random_kernel_raises_no_alarm_and_keeps_its_results(campaign, seed):
    settings = settings_for(seed)[-1 if seed % 4 == 0 else seed % 2]
    assert not campaign.check(prepare(*generate(seed)), (*settings, ("LANEWISE_CHECK", "1")))
