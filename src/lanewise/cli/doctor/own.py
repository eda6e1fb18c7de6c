"""What lanewise itself needs: a Python for other languages' programs, devices, and a cache."""

import json
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from lanewise import cache, settings
from lanewise.cli.doctor import libraries
from lanewise.cli.doctor.drivers import MOVE_CACHE, Driver
from lanewise.cli.doctor.findings import Finding, Level, fault, install, nearest, ok, warning
from lanewise.cli.doctor.patient import Patient

_ABOUT_PYTHON = "import json, sys; print(json.dumps([sys.version_info[1], sys.base_prefix]))"
_TRIAL_BYTES = 64 << 10


def unwritable(folder: str) -> str:
    """Why no file can be put in `folder`, which need not exist yet; or an empty string."""
    try:
        with tempfile.TemporaryFile(dir=nearest(Path(folder))) as file:  # It never has a name.
            file.write(bytes(_TRIAL_BYTES))
    except OSError as error:
        return f"{folder} cannot be written: {error.strerror}"
    return ""


def examine_cache(has_other_vendors: bool) -> Iterator[Finding]:
    if not (folder := cache.folder()):
        message = "the cache is off, or this user has no home, so each run compiles afresh"
        yield Finding(Level.NOTE, "cache", message)
    elif problem := unwritable(folder):
        yield warning("cache", f"{problem}. Each run compiles its kernels afresh", MOVE_CACHE)
    elif has_other_vendors and os.statvfs(nearest(Path(folder))).f_flag & os.ST_NOEXEC:
        message = f"{nearest(Path(folder))} is mounted noexec, which stops drivers such as PoCL"
        yield warning("cache", message, MOVE_CACHE)
    else:
        yield ok("cache", f"the cache, {folder}, can be written")


def examine_python(patient: Patient) -> Iterator[Finding]:
    """It follows `shim/locate.c`, which only a program that has no Python of its own runs."""
    python = settings.PYTHON.get() or sys.executable
    ended = patient.children.run((python, "-I", "-S", "-c", _ABOUT_PYTHON))
    try:
        minor, base = json.loads(ended.output)
    except (ValueError, TypeError):
        minor, base = 0, ""
    if minor < 11:
        message = f"{settings.PYTHON.name} names {python}, which is no Python of 3.11 or later"
        yield fault("python", message, f"unset {settings.PYTHON.name}")
        return
    name = f"libpython3.{minor}.so.1.0"
    places = (
        [name] if base == "/usr" else [f"{base}/{folder}/{name}" for folder in ("lib64", "lib")]
    )
    found = (path for place in places for path in patient.linker.find(place))
    if library := next(filter(libraries.inspect, found), None):
        yield ok("libpython", f"programs not written in Python get {library}")
        return
    yield fault(
        "libpython",
        f"{python} has no {name}, which lanewise needs in programs not written in Python",
        install(f"libpython3.{minor}")
        if base == "/usr"
        else f"PYTHON_CONFIGURE_OPTS=--enable-shared pyenv install 3.{minor}"
        "  # or any Python with a shared library; install lanewise there",
        is_certain=bool(patient.host.command) and not patient.host.is_python,
    )


def examine_left_out(driver: Driver) -> Iterator[Finding]:
    wanted = [name.strip() for name in settings.DEVICES.get().split(",") if name.strip()]
    for left_out in driver.outcome.all("left_out"):
        for name, reason in left_out.items():
            message = f"{name} is left out: {reason}"
            if name in wanted or (name == "cpu" and not wanted):
                blamed = [*re.findall(r"LANEWISE_\w+", reason), settings.DEVICES.name][0]
                is_certain = not (wanted and driver.outcome.all("device"))
                yield fault("left-out", message, f"unset {blamed}", is_certain)
            else:
                yield Finding(Level.NOTE, "left-out", message)
