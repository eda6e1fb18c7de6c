"""GPUs, their kernel drivers and their device files."""

import errno
import grp
import os
import pwd
import re
from collections.abc import Iterator
from pathlib import Path

from lanewise.cli import system
from lanewise.cli.doctor.findings import Finding, Level, fault, install, ok, shell, warning
from lanewise.cli.doctor.patient import Patient
from lanewise.cli.system import AMD, INTEL, NVIDIA, Gpu
from lanewise.devices.nvidia import LIBRARY as CUDA

_DRIVERS = {NVIDIA: ("nvidia",), AMD: ("amdgpu",), INTEL: ("i915", "xe")}
_MAIN_FILES = {NVIDIA: "dev/nvidiactl", AMD: "dev/kfd"}
_SANDBOXES = {
    ".flatpak-info": ("Flatpak", "flatpak override --user --device=all APPLICATION"),
    "run/.containerenv": ("Podman", "podman run --device {podman} ..."),
    ".dockerenv": ("Docker", "docker run {docker} ..."),
}
_PASSING = {
    NVIDIA: {"podman": "nvidia.com/gpu=all", "docker": "--gpus all"},
    AMD: {"podman": "/dev/kfd --device /dev/dri", "docker": "--device /dev/kfd --device /dev/dri"},
}
_STUB, _NO_DEVICE, _MISMATCH, _CANNOT_RUN_AHEAD, _UNKNOWN = 34, 100, 803, 804, 999  # Of cuInit.


def has_nvidia(root: Path) -> bool:
    return os.path.exists(root / _MAIN_FILES[NVIDIA])


def examine(patient: Patient) -> Iterator[Finding]:
    root = patient.root
    gpus = system.gpus(root)
    yield from map(_kernel_driver, gpus)
    for vendor, file in _MAIN_FILES.items():
        driven = [gpu for gpu in gpus if gpu.driver in _DRIVERS[vendor]]
        if driven and not os.path.exists(root / file):
            yield _absent_file(root, vendor)
        elif vendor == AMD:
            yield from _unsupported(root, driven)
    yield from _permissions(patient, gpus)
    is_wsl = os.path.exists(root / "dev/dxg")
    if has_nvidia(root) or (is_wsl and patient.linker.find(CUDA)):
        yield from _cuda(patient, is_wsl)
    if not gpus and not is_wsl and not has_nvidia(root):
        yield Finding(Level.NOTE, "no-gpu", "the PCI bus has no GPU by NVIDIA, AMD or Intel")


def _kernel_driver(gpu: Gpu) -> Finding:
    title, wanted = f"{gpu.name} at {gpu.address}", _DRIVERS[gpu.vendor]
    if gpu.driver in wanted:
        return ok("gpu", f"{title} has the kernel driver {gpu.driver}")
    if gpu.driver:
        message = f"{title} is held by {gpu.driver}, but computing on it needs {wanted[0]}"
        fix = shell("sudo", "driverctl", "set-override", gpu.address, wanted[0])
        return warning("kernel-driver", message, fix)
    message = f"{title} has no kernel driver"
    fix = f"sudo modprobe {wanted[0]}  # if that fails, install the driver"
    return fault("kernel-driver", message, fix, is_certain=gpu.vendor != INTEL)


def _absent_file(root: Path, vendor: int) -> Finding:
    message = f"{system.MAKERS[vendor]}'s kernel driver is loaded, but /{_MAIN_FILES[vendor]}"
    for marker, (sandbox, fix) in _SANDBOXES.items():
        if os.path.exists(root / marker):
            message += f" is not passed into this {sandbox} sandbox"
            return warning("sandbox", message, fix.format_map(_PASSING[vendor]))
    fix = "nvidia-modprobe -c 0 -u" if vendor == NVIDIA else "sudo dmesg | grep -i kfd  # says why"
    return fault("device-file", f"{message} does not exist", fix)


def _unsupported(root: Path, gpus: list[Gpu]) -> Iterator[Finding]:
    """Those that the kernel's compute driver has skipped."""
    nodes = [*map(system.read, root.glob("sys/class/kfd/kfd/topology/nodes/*/properties"))]
    if not nodes or not all(nodes):  # A container may not read those of other containers' GPUs.
        return
    accepted = {int(id) for node in nodes for id in re.findall(r"^device_id (\d+)", node, re.M)}
    for gpu in gpus:
        if system.number(gpu.folder / "device") not in accepted:
            yield warning(
                "unsupported-gpu",
                f"{gpu.name} at {gpu.address} is not offered for computing by amdgpu: the model"
                " is too old, or its slot lacks PCIe atomics",
                "sudo dmesg | grep -i kfd  # says which",
            )


def _permissions(patient: Patient, gpus: list[Gpu]) -> Iterator[Finding]:
    dev = patient.root / "dev"
    needed = [dev / "kfd", dev / "nvidiactl", dev / "nvidia-uvm", dev / "dxg"]
    # A cluster gives a job some of the GPUs, so one of each maker's is enough.
    groups = [
        *([file] for file in needed),
        sorted(dev.glob("nvidia[0-9]*")),
        _render_nodes(dev, gpus, AMD),
        optional := _render_nodes(dev, gpus, INTEL),
    ]
    if not (paths := [str(file) for group in groups for file in group if os.path.exists(file)]):
        return
    outcome = patient.children.probe("device_files", paths=paths)
    if outcome.death:
        yield fault("device-file", f"opening the GPUs' device files {outcome.death}", "sudo reboot")
        return
    refused = dict(outcome.all("refused"))
    for group in groups:
        present = [file for file in group if str(file) in paths]
        is_certain = group is not optional and all(str(file) in refused for file in present)
        for file in present:
            if str(file) in refused:
                yield fault("permission", *_refusal(file, refused[str(file)]), is_certain)
    if opened := [path for path in paths if path not in refused]:
        yield ok("permission", f"this user can open {', '.join(opened)}")


def _render_nodes(dev: Path, gpus: list[Gpu], vendor: int) -> list[Path]:
    nodes = (
        node for gpu in gpus if gpu.vendor == vendor for node in gpu.folder.glob("drm/render*")
    )
    return [dev / "dri" / node.name for node in nodes]


def _refusal(file: Path, code: int) -> tuple[str, str]:
    """The cause, and the fix."""
    message, status = f"{file} cannot be opened: {os.strerror(code)}", file.stat()
    if code == errno.EPERM:
        message += ". The container or the job has not been given this device"
        return message, f"docker run --device {shell(file)} ...  # or ask the scheduler for a GPU"
    if code != errno.EACCES:
        return message, "sudo dmesg | tail  # the driver says why"
    if status.st_mode & 0o060 != 0o060 or status.st_gid in (os.getegid(), *os.getgroups()):
        message += f". Its mode is {status.st_mode & 0o777:03o}"
        return message, shell("sudo", "chmod", "a+rw", file)
    try:
        group, user = grp.getgrgid(status.st_gid), pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        message += f". It belongs to group {status.st_gid} of the machine outside this container"
        return message, f"docker run --group-add {status.st_gid} ..."
    if user in group.gr_mem:
        message += f". {user} joined its group, {group.gr_name}, after this session began"
        return message, f"{shell('newgrp', group.gr_name)}  # or log in again"
    message += f". It belongs to the group {group.gr_name}, and {user} does not"
    return message, f"{shell('sudo', 'usermod', '-aG', group.gr_name, user)}  # then log in again"


def _cuda(patient: Patient, is_wsl: bool) -> Iterator[Finding]:
    outcome = patient.children.probe("cuda", name=CUDA)
    if problem := outcome.problem:
        fix = "sudo reboot" if outcome.death else install("libcuda1")
        yield fault("cuda", f"NVIDIA's library {CUDA} {problem}", fix)
        return
    (status,) = outcome.all("status")
    library = next((path.resolve() for path in patient.linker.find(CUDA)), Path(CUDA))
    said = system.read(patient.root / "proc/driver/nvidia/version")
    version = "".join(re.findall(r" (\d{3,}\.[\d.]+)", said)[:1]) or "of unknown version"
    reload = "sudo rmmod nvidia_uvm && sudo modprobe nvidia_uvm"
    if not status:
        yield ok("cuda", f"{library} works with NVIDIA's kernel driver {version}")
        if is_wsl:
            message = "WSL 2 has CUDA but not NVIDIA's OpenCL. lanewise drives the GPU through CUDA"
            yield Finding(Level.NOTE, "wsl", message, f"lanewise run -- {patient.host.words}")
    elif status in (_MISMATCH, _CANNOT_RUN_AHEAD):
        message = f"{library} does not match NVIDIA's kernel driver {version}"
        yield fault("driver-mismatch", message, "sudo reboot  # after an update of the driver")
    elif status == _STUB:
        message = f"{library} is the toolkit's stub, which is only for linking"
        yield fault("cuda", message, "unset LD_LIBRARY_PATH  # or drop its `stubs` folder")
    elif (mask := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None and status == _NO_DEVICE:
        message = f"CUDA_VISIBLE_DEVICES={shell(mask)} hides every NVIDIA GPU"
        yield warning("masked", message, "unset CUDA_VISIBLE_DEVICES")
    elif not is_wsl and not os.path.exists(patient.root / "dev/nvidia-uvm"):
        message = "NVIDIA's driver cannot compute, because its module nvidia_uvm is not loaded"
        yield fault("nvidia-uvm", message, "sudo modprobe nvidia_uvm && nvidia-modprobe -c 0 -u")
    elif status == _UNKNOWN:
        message = "cuInit fails with code 999, as it does if nvidia_uvm is stuck after a suspend"
        yield fault("nvidia-uvm", message, reload)
    else:
        yield fault("cuda", f"cuInit of {library} fails with code {status}", "nvidia-smi")
