import os

import pytest

from lanewise.devices import discovery
from lanewise.devices.cpu import system

PLUG_IN = """
from lanewise.devices.interface import UnavailableError
from runtime.mock_device import MockDevice

def good(): return [MockDevice()]
def absent(): raise UnavailableError("no driver")
def broken(): return 1 / 0
def confused(): return ["a device"]
def simulator(): return [MockDevice()]
simulator.on_request = True
"""


@pytest.fixture
def site(tmp_path, monkeypatch, artefacts):
    (tmp_path / "chips.py").write_text(PLUG_IN)
    (tmp_path / "chips-1.dist-info").mkdir()
    names = "good", "absent", "broken", "confused", "simulator"
    rows = "".join(f"{name} = chips:{name}\r\n" for name in names)
    text = f"[console_scripts]\r\nx = y:z\r\n[lanewise.devices]\r\n{rows}\r\n[other]\r\nq = r:s\r\n"
    (tmp_path / "chips-1.dist-info" / "entry_points.txt").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delenv("LANEWISE_DEVICES", raising=False)
    return [str(tmp_path), str(tmp_path / "missing")]


def test_each_device_left_out_has_a_reason(site, capfd):
    devices, left_out = discovery.search(site)
    assert [device.info.kind for device in devices] == ["cpu", "accelerator"]
    assert left_out.keys() >= {"absent", "broken", "confused", "simulator"}
    assert left_out["absent"] == "no driver"
    assert "ZeroDivisionError" in left_out["broken"]
    assert capfd.readouterr().err == ""


def test_a_setting_chooses_devices(site, monkeypatch, capfd):
    monkeypatch.setenv("LANEWISE_DEVICES", "simulator, typo")
    devices, left_out = discovery.search(site)
    assert [device.info.name for device in devices] == ["mock"]
    assert "LANEWISE_DEVICES" in left_out["cpu"]
    assert "no installed package" in left_out["typo"]
    assert capfd.readouterr().err.endswith("LANEWISE_DEVICES names `typo`, which nothing offers\n")


@pytest.mark.parametrize(
    "setting",
    ["THREADS=0", "THREADS=two", "THREADS=9999", "CPU_LEVEL=mmx", "SPECIALISE=bogus", "TILING=big"],
)
def test_a_bad_setting_is_named(artefacts, monkeypatch, capfd, setting):
    name, value = f"LANEWISE_{setting}".split("=")
    monkeypatch.setenv(name, value)
    reason = discovery.search([]).left_out["cpu"]
    assert reason.startswith(f"{name} is `{value}`")
    assert capfd.readouterr().err == f"lanewise: {reason}\n"


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/a/b",
            "sys/fs/cgroup/a/b/cpu.max": "max 100000",
            "sys/fs/cgroup/a/cpu.max": "250000 100000",
            "sys/fs/cgroup/a/b/memory.max": "max",
            "sys/fs/cgroup/memory.max": "1048576",
        },
        {
            "proc/self/cgroup": "4:memory:/hidden\n3:cpu,cpuacct:/a\n0::/",
            "sys/fs/cgroup/cpu,cpuacct/a/cpu.cfs_quota_us": "300000",
            "sys/fs/cgroup/cpu,cpuacct/a/cpu.cfs_period_us": "100000",
            "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "-1",
            "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000",
            "sys/fs/cgroup/memory/memory.limit_in_bytes": "1048576",
        },
    ],
)
def test_control_groups_limit_the_device(tmp_path, monkeypatch, files):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)))
    assert system.usable_cores(str(tmp_path)) == 3
    assert system.usable_memory(str(tmp_path)) == 1 << 20
    assert system.usable_cores(str(tmp_path / "none")) == 8
