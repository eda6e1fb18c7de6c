"""Faults of GPUs' kernel drivers and device files."""

import errno
import grp
import pwd
from types import SimpleNamespace

import pytest
from diagnosis.machine import AMD, INTEL, NVIDIA

from lanewise.cli.doctor import hardware

CUDA = """
#include <stdlib.h>
int cuInit(unsigned flags) { return atoi(getenv("CUDA_STATUS")); }
int cuGetErrorName(int status, char **name) { return *name = "ERROR", 0; }
int cuGetErrorString(int status, char **text) { return *text = "a planted error", 0; }
"""


def test_drivers_and_device_files(machine):
    machine.gpu(1, NVIDIA, None)
    machine.gpu(2, NVIDIA, "nouveau")
    machine.gpu(3, AMD, "amdgpu", device=0x67DF, **{"drm/renderD128/dev": ""})
    machine.gpu(4, INTEL, "i915", **{"drm/renderD129/dev": ""})
    machine.write("sys/class/kfd/kfd/topology/nodes/0/properties", "device_id 0\n")
    for name in "kfd", "dri/renderD128", "dri/renderD129":
        machine.write(f"dev/{name}").chmod(0o400)
    report = machine.doctor()
    report.find("fault", "kernel-driver", "0000:01:00.0 has no kernel driver")
    report.find("warning", "kernel-driver", "nouveau")
    report.find("warning", "unsupported-gpu", "AMD GPU 67df", "PCIe atomics")
    report.find("fault", "permission", "dev/kfd", "Permission denied")
    report.find("fault", "permission", "renderD128")
    report.find("warning", "permission", "renderD129")


def test_device_files_that_are_absent(machine):
    machine.gpu(1, NVIDIA, "nvidia")
    machine.doctor().find("fault", "device-file", "/dev/nvidiactl does not exist")
    machine.write(".dockerenv")
    assert "--gpus all" in machine.doctor().find("warning", "sandbox", "Docker")["fix"]


@pytest.mark.parametrize(
    ("members", "code", "words", "fix"),
    [
        ([], errno.EACCES, "group render, and ada does not", "sudo usermod -aG render ada"),
        (["ada"], errno.EACCES, "after this session began", "newgrp render"),
        (None, errno.EACCES, "outside this container", "docker run --group-add 54321"),
        ([], errno.EPERM, "has not been given this device", "docker run --device"),
    ],
)
def test_a_refusal_is_explained_by_groups(members, code, words, fix, monkeypatch):
    groups = {} if members is None else {54321: SimpleNamespace(gr_name="render", gr_mem=members)}
    monkeypatch.setattr(grp, "getgrgid", groups.__getitem__)
    monkeypatch.setattr(pwd, "getpwuid", lambda _: SimpleNamespace(pw_name="ada"))
    file = SimpleNamespace(stat=lambda: SimpleNamespace(st_mode=0o20660, st_gid=54321))
    message, command = hardware._refusal(file, code)
    assert words in message
    assert command.startswith(fix)


def test_nvidias_driver(machine):
    library = machine.compile("lib/libcuda.so.550.54", CUDA)
    library.with_name("libcuda.so.1").symlink_to(library.name)
    machine.variables["LD_LIBRARY_PATH"] = library.parent
    machine.write("dev/nvidiactl")
    machine.write(
        "proc/driver/nvidia/version", "NVRM version: NVIDIA x86_64 Module  535.104.05  Sat"
    )
    report = machine.doctor(CUDA_STATUS=803)
    report.find("fault", "driver-mismatch", "libcuda.so.550.54", "535.104.05")
    report.find("note", "left-out", "nvidia", "a planted error")
    machine.doctor(CUDA_STATUS=999).find("fault", "nvidia-uvm", "not loaded")
    machine.write("dev/nvidia-uvm")
    machine.doctor(CUDA_STATUS=999).find("fault", "nvidia-uvm", "suspend")
    report = machine.doctor(CUDA_STATUS=100, CUDA_VISIBLE_DEVICES="")
    report.find("warning", "masked", "CUDA_VISIBLE_DEVICES")


def test_wsl(machine):
    machine.variables["LD_LIBRARY_PATH"] = machine.compile("lib/libcuda.so.1", CUDA).parent
    machine.write("dev/dxg")
    report = machine.doctor(CUDA_STATUS=0)
    assert report.find("note", "wsl", "through CUDA")["fix"].startswith("lanewise run")
    assert report.alarms == []
