"""The CPU device."""

import os

from lanewise import settings
from lanewise.compiler.cpu.code import OTHER_SUB_GROUP_SIZES
from lanewise.compiler.primitives import MAX_GROUP_ITEMS, SUB_GROUP_SIZE
from lanewise.devices import host_memory
from lanewise.devices.cpu import system
from lanewise.devices.cpu.dispatch import CpuModule
from lanewise.devices.cpu.stream import CpuStream, TimedStream
from lanewise.devices.cpu.workers import Workers
from lanewise.devices.interface import (
    Backend,
    Device,
    DeviceInfo,
    Module,
    OutOfMemoryError,
    SettingError,
    Stream,
)

MAX_THREADS = 1024
LOCAL_MEMORY_BYTES = 1 << 20

_VECTOR_BYTES = {"": 64, "avx2": 32, "sse4": 16, "sse2": 16}  # By LANEWISE_CPU_LEVEL.
_BACKEND = "lanewise.devices.cpu.backend"
_PORTABLE = {  # The machine and the features that each needs, as Linux names them.
    "x86-64": ("x86_64", "sse2"),
    "x86-64-v3": ("x86_64", "abm avx avx2 bmi1 bmi2 f16c fma movbe popcnt sse4_2"),
    "aarch64": ("aarch64", "asimd fp"),
}
_PCI_VENDORS = {"GenuineIntel": 0x8086, "AuthenticAMD": 0x1022, "ARM": 0x13B5}


class CpuDevice(Device):
    def __init__(self, info: DeviceInfo, backend: Backend, parent: Device | None = None) -> None:
        self.info, self.backend, self.parent = info, backend, parent
        self.workers = Workers(info.compute_units, info.memory_bytes)

    def allocate(self, size: int) -> int:
        try:
            return host_memory.allocate(size)
        except MemoryError as error:
            raise OutOfMemoryError(str(error)) from None

    def free(self, address: int, size: int) -> None:
        host_memory.free(address)

    def load(self, variables: bytes | None) -> Module:
        return CpuModule(variables)

    def open_stream(self, timed: bool) -> Stream:
        return (TimedStream if timed else CpuStream)(self.workers)

    def accepts(self, backend: Backend) -> bool:
        if backend.module != _BACKEND:
            return False
        (_, machine, *_, needed), (_, own, *_, present) = backend.target, self.backend.target
        return machine == own and set(str(needed).split()) <= set(str(present).split())

    def part(self, compute_units: int) -> Device:
        return CpuDevice(self.info._replace(compute_units=compute_units), self.backend, self)


def devices() -> list[Device]:
    level = settings.CPU_LEVEL.get()
    if level not in _VECTOR_BYTES:
        raise SettingError(f"{settings.CPU_LEVEL.name} is `{level}`, not sse2, sse4 or avx2")
    processor, machine = system.processor(), os.uname().machine
    features = processor.get("flags") or processor.get("Features", "")
    widest = 64 if " avx512f" in features else 32 if " avx2" in features else 16
    vendor = processor.get("vendor_id", "ARM")
    name = processor.get("model name") or f"{machine} CPU"
    memory = system.usable_memory()
    info = DeviceInfo(
        name=name,
        vendor=vendor,
        kind="cpu",
        compute_units=_threads(),
        memory_bytes=memory,
        max_allocation_bytes=memory // 2 & -4096,
        local_memory_bytes=LOCAL_MEMORY_BYTES,
        max_group_items=MAX_GROUP_ITEMS,
        sub_group_size=SUB_GROUP_SIZE,
        other_sub_group_sizes=OTHER_SUB_GROUP_SIZES,
        uses_host_memory=True,
        divisible=True,
        vendor_id=_PCI_VENDORS.get(vendor, 0),
        clock_mhz=int(float(processor.get("cpu MHz", 0))),
        vector_bytes=min(widest, _VECTOR_BYTES[level]),
        cache_bytes=system.cache_bytes(),
    )
    # Machines that share a home folder share its cache, so the key must tell their CPUs apart.
    target = level, machine, name, processor.get("CPU part", ""), features
    return [CpuDevice(info, Backend(_BACKEND, target))]


def backend_for(name: str) -> Backend:
    """For `lanewise compile`."""
    if name == "host":
        return devices()[0].backend
    machine, features = _PORTABLE[name]
    return Backend(_BACKEND, (name, machine, features))


def _threads() -> int:
    if not (text := settings.THREADS.get().strip()):
        return min(system.usable_cores(), MAX_THREADS)
    if not (text.isdecimal() and len(text) < 9 and 1 <= int(text) <= MAX_THREADS):
        raise SettingError(
            f"{settings.THREADS.name} is `{text}`, not a number from 1 to {MAX_THREADS}"
        )
    return int(text)
