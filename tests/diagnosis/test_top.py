import json
import os
import pty
import re
import signal
import subprocess

from commands import LANEWISE, output
from diagnosis.machine import AMD, INTEL, NVIDIA

from lanewise.cli.sensors import Sensors

AMD_FILES = {
    "product_name": "Radeon [Mock]",
    "gpu_busy_percent": 87,
    "mem_info_vram_used": 2 << 30,
    "mem_info_vram_total": 16 << 30,
    "hwmon/hwmon3/temp1_input": 54000,
    "hwmon/hwmon3/temp2_input": 70000,
    "hwmon/hwmon3/pwm1": 51,
    "hwmon/hwmon3/fan1_input": 1200,
    "hwmon/hwmon3/power1_input": 180_000_000,
    "hwmon/hwmon3/power1_cap": 255_000_000,
    "hwmon/hwmon3/freq1_input": 2_400_000_000,
    "hwmon/hwmon3/freq2_input": 1_000_000_000,
}


def test_each_makers_sensors(machine):
    machine.gpu(0x3B, NVIDIA, "nvidia")
    machine.gpu(0x40, AMD, "amdgpu", **AMD_FILES)
    machine.gpu(0x41, INTEL, "i915", **{"hwmon/hwmon4/temp1_input": "N/A"})
    folder = machine.compile("lib/libnvidia-ml.so.1", "nvml.c").parent
    command = *LANEWISE, "top", "--once", "--root", machine.root
    _, *gpus = json.loads(output(*command, "--json", LD_LIBRARY_PATH=folder))["adapters"]
    assert [list(gpu.values())[2:] for gpu in gpus] == [
        ["0000:3b:00.0", 0, 3 << 30, 80 << 30, 61, None, None, 123.5, 700, 1980, 2619],
        ["0000:40:00.0", 87, 2 << 30, 16 << 30, 54, 20, 1200, 180, 255, 2400, 1000],
        ["0000:41:00.0", *[None] * 10],
    ]
    lines = output(*command, LD_LIBRARY_PATH=folder).splitlines()
    assert [re.split("  +", line) for line in lines[2:]] == [
        ["NVIDIA Mock", "0%", "3.0 / 80.0", "61 C", "-", "124 / 700", "1980", "2619"],
        ["Radeon [Mock]", "87%", "2.0 / 16.0", "54 C", "20%", "180 / 255", "2400", "1000"],
        ["Intel GPU 1234", *"-------"],
    ]


def test_a_gpu_whose_library_is_missing_is_still_listed(machine):
    machine.gpu(0x3B, NVIDIA, "nvidia")
    folder = machine.write("lib/libnvidia-ml.so.1").parent
    text = output(*LANEWISE, "top", "--once", "--root", machine.root, LD_LIBRARY_PATH=folder)
    assert re.search(r"NVIDIA GPU 1234( +-){7}\nNVIDIA's sensors cannot be read: .*Not Found", text)


def test_the_cpu(machine):
    machine.write("proc/stat", "cpu  100 0 100 700 100 0 0 0 50 0\ncpu0 1 2 3")
    machine.write("proc/meminfo", "MemTotal:  4096 kB\nMemAvailable:  1024 kB\n")
    machine.write("proc/cpuinfo", "model name\t: Mock\ncpu MHz\t: 1000\n\ncpu MHz\t: 3000.0\n")
    for number, (name, value) in enumerate([("nvme", 90000), ("k10temp", 45500)]):
        machine.write(f"sys/class/hwmon/hwmon{number}/name", name)
        machine.write(f"sys/class/hwmon/hwmon{number}/temp1_input", value)
    sensors = Sensors(machine.root)
    machine.write("proc/stat", "cpu  150 0 125 720 105 0 0 0 90 0\n")
    cpu = sensors.read()[0]
    assert cpu == ("Mock", "cpu", None, 75, 3 << 20, 4 << 20, 45.5, *[None] * 4, 2000, None)


def test_it_redraws_a_terminal_until_interrupted():
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(
        (*LANEWISE, "top", "--interval", "0.1"),
        stdout=theirs,
        env=environment,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as top:
        os.close(theirs)
        shown = b""
        while shown.count(b"Adapter") < 2:
            shown += os.read(ours, 4096)
        top.send_signal(signal.SIGINT)
    os.close(ours)
    assert top.returncode == 0
    assert b"\x1b[1A" in shown
