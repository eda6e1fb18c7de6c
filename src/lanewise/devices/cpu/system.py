"""What Linux says about the processor, and how much of it and of memory this process may use."""

import os
from collections.abc import Iterator


def read(path: str) -> str:
    """The start of a small file, or nothing."""
    try:
        with open(path, "rb", buffering=0) as file:
            return (file.read(8192) or b"").decode(errors="replace").strip()
    except OSError:
        return ""


def processor() -> dict[str, str]:
    """The first processor's entry in /proc/cpuinfo."""
    lines = read("/proc/cpuinfo").partition("\n\n")[0].splitlines()
    return {name.strip(): value.strip() for name, _, value in (x.partition(":") for x in lines)}


def cache_bytes() -> int:
    """Of the outermost cache."""
    sizes = (read(f"/sys/devices/system/cpu/cpu0/cache/index{i}/size") for i in (3, 2, 0))
    return next((int(size[:-1]) << 10 for size in sizes if size.endswith("K")), 0)


def usable_cores(root: str = "") -> int:
    cores = len(os.sched_getaffinity(0))
    for folder in _control_groups(root, "cpu"):
        quota, _, period = read(f"{folder}/cpu.max").partition(" ")
        if not period:
            quota, period = read(f"{folder}/cpu.cfs_quota_us"), read(f"{folder}/cpu.cfs_period_us")
        if quota.isdigit() and period.isdigit():
            cores = min(cores, -(-int(quota) // int(period)))
    return cores


def usable_memory(root: str = "") -> int:
    size = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    for folder in _control_groups(root, "memory"):
        limit = read(f"{folder}/memory.max") or read(f"{folder}/memory.limit_in_bytes")
        if limit.isdigit():
            size = min(size, int(limit))
    return size


def _control_groups(root: str, controller: str) -> Iterator[str]:
    """Our group and those above it, in either version. In a container only the top may exist."""
    for line in read(f"{root}/proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            parts = path.rstrip("/").split("/")
            for depth in range(len(parts), 0, -1):
                yield f"{root}/sys/fs/cgroup/{controllers}{'/'.join(parts[:depth])}"
