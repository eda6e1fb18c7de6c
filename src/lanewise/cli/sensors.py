"""Reads the sensors of the CPU and of each GPU. Where there is no such sensor, a value is None."""

from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import pynvml

from lanewise.cli import system
from lanewise.cli.system import number, read

_CPU_THERMOMETERS = ("coretemp", "k10temp", "zenpower", "cpu_thermal")


class Reading(NamedTuple):
    name: str
    kind: str
    address: str | None = None
    load_percent: float | None = None
    memory_used_bytes: int | None = None
    memory_total_bytes: int | None = None
    temperature_celsius: float | None = None
    fan_percent: float | None = None
    fan_rpm: int | None = None
    power_watts: float | None = None
    power_limit_watts: float | None = None
    clock_mhz: float | None = None
    memory_clock_mhz: float | None = None


class Sensors:
    """The CPU's load is that since the last reading, or since this object was made."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._ticks = self._cpu_ticks()
        self._nvml_failure = ""
        try:
            pynvml.nvmlInit()
        except pynvml.NVMLError as error:
            self._nvml_failure = str(error)
        self.remarks: list[str] = []
        """Why adapters of the last reading lack all their sensors."""

    def read(self) -> list[Reading]:
        count = 0 if self._nvml_failure else _ask(pynvml.nvmlDeviceGetCount) or 0
        handles = [_ask(pynvml.nvmlDeviceGetHandleByIndex, index) for index in range(count)]
        readings = [self._cpu(), *(_nvidia(handle) for handle in handles if handle is not None)]
        self.remarks = []
        for gpu in system.gpus(self._root):
            if gpu.driver != "nvidia":
                readings.append(_from_sysfs(gpu))
            elif self._nvml_failure:  # Otherwise NVML lists it, unless it is another container's.
                readings.append(Reading(gpu.name, "gpu", gpu.address))
                self.remarks = [f"NVIDIA's sensors cannot be read: {self._nvml_failure}"]
        return readings

    def _cpu(self) -> Reading:
        before, self._ticks = self._ticks, self._cpu_ticks()
        busy, elapsed = (now - then for now, then in zip(self._ticks, before, strict=True))
        memory = _fields(self._root / "proc/meminfo")
        total, free = (
            int(memory[key][0].split()[0]) << 10 if key in memory else None
            for key in ("MemTotal", "MemAvailable")
        )
        processor = _fields(self._root / "proc/cpuinfo")
        policies = self._root.glob("sys/devices/system/cpu/cpufreq/policy*/scaling_cur_freq")
        clocks = _scaled(policies, 1e3) or [*map(float, processor.get("cpu MHz", ()))]
        thermometers = [
            folder / "temp1_input"
            for folder in self._root.glob("sys/class/hwmon/*")
            if read(folder / "name") in _CPU_THERMOMETERS
        ]
        return Reading(
            processor.get("model name", ["CPU"])[0],
            "cpu",
            load_percent=round(100 * busy / elapsed, 1) if elapsed > 0 else None,
            memory_used_bytes=None if total is None or free is None else total - free,
            memory_total_bytes=total,
            temperature_celsius=max(_scaled(thermometers, 1e3), default=None),
            clock_mhz=round(fmean(clocks)) if clocks else None,
        )

    def _cpu_ticks(self) -> tuple[int, int]:
        """Those that were busy, and all. The columns after these eight count guests again."""
        ticks = [*map(int, read(self._root / "proc/stat").partition("\n")[0].split()[1:9])]
        return sum(ticks) - sum(ticks[3:5]), sum(ticks)


def _nvidia(handle: object) -> Reading:
    def ask(name: str, *arguments: int) -> Any:
        return _ask(getattr(pynvml, f"nvmlDeviceGet{name}"), handle, *arguments)

    def watts(name: str) -> float | None:
        return None if (milliwatts := ask(name)) is None else milliwatts / 1e3

    bus, load = ask("PciInfo"), ask("UtilizationRates")
    memory = ask("MemoryInfo", pynvml.nvmlMemory_v2)  # The first version counts the driver's own.
    return Reading(
        ask("Name") or "NVIDIA GPU",
        "gpu",
        address=bus and f"{bus.domain:04x}:{bus.bus:02x}:{bus.device:02x}.0",
        load_percent=load and load.gpu,
        memory_used_bytes=memory and memory.used,
        memory_total_bytes=memory and memory.total,
        temperature_celsius=ask("Temperature", pynvml.NVML_TEMPERATURE_GPU),
        fan_percent=ask("FanSpeed"),
        power_watts=watts("PowerUsage"),
        power_limit_watts=watts("EnforcedPowerLimit"),
        clock_mhz=ask("ClockInfo", pynvml.NVML_CLOCK_SM),
        memory_clock_mhz=ask("ClockInfo", pynvml.NVML_CLOCK_MEM),
    )


def _ask(function: Callable[..., Any], *arguments: object) -> Any:
    try:
        return function(*arguments)
    except pynvml.NVMLError:
        return None


def _from_sysfs(gpu: system.Gpu) -> Reading:
    """The files are amdgpu's, and the units hwmon's. Other drivers have some of them."""

    def sensor(unit: float, *names: str) -> float | None:
        files = (file for name in names for file in gpu.folder.glob(f"hwmon/*/{name}"))
        return next(iter(_scaled(files, unit)), None)

    duty, rpm = sensor(255 / 100, "pwm1"), sensor(1, "fan1_input")
    return Reading(
        gpu.name,
        "gpu",
        gpu.address,
        load_percent=number(gpu.folder / "gpu_busy_percent"),
        memory_used_bytes=number(gpu.folder / "mem_info_vram_used"),
        memory_total_bytes=number(gpu.folder / "mem_info_vram_total"),
        temperature_celsius=sensor(1e3, "temp1_input", "temp2_input"),
        fan_percent=None if duty is None else round(duty),
        fan_rpm=None if rpm is None else int(rpm),
        power_watts=sensor(1e6, "power1_average", "power1_input"),
        power_limit_watts=sensor(1e6, "power1_cap"),
        clock_mhz=sensor(1e6, "freq1_input"),
        memory_clock_mhz=sensor(1e6, "freq2_input"),
    )


def _scaled(files: Iterable[Path], unit: float) -> list[float]:
    return [value / unit for value in map(number, files) if value is not None]


def _fields(file: Path) -> dict[str, list[str]]:
    fields: dict[str, list[str]] = {}
    for line in read(file).splitlines():
        key, _, value = line.partition(":")
        fields.setdefault(key.strip(), []).append(value.strip())
    return fields
