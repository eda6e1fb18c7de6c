"""Offers only the cards that have passed the known-answer test, and remembers each verdict."""

import os
from contextlib import suppress

from lanewise import built, cache, compiler
from lanewise.devices.amd import abi, rocr
from lanewise.devices.amd.device import AmdDevice
from lanewise.devices.amd.system import Agent, system
from lanewise.devices.interface import Device, DeviceError, UnavailableError

SECONDS = 30  # Well within the time that `lanewise doctor` gives a driver.

# It has a time limit of its own, lest it outlive a host that is killed while it waits.
_PROGRAM = """
import faulthandler, os, sys
faulthandler.dump_traceback_later({} + 1, exit=True)
sys.path += sys.argv[2:]
from lanewise.devices.amd.known_answers import main
main(int(sys.argv[1]))
os._exit(0)
"""


def open_proven() -> list[Device | UnavailableError]:
    try:
        agents = system().gpus
    except DeviceError as error:
        raise UnavailableError(str(error)) from None
    found: list[Device | UnavailableError] = []
    software = _software()
    for index, agent in enumerate(agents):
        try:
            device = AmdDevice(agent)
            _prove(index, agent, software)
            found.append(device)
        except DeviceError as error:
            found.append(UnavailableError(f"{agent.name} at {agent.place}: {error}"))
    return found


def _prove(index: int, agent: Agent, software: tuple[object, ...]) -> None:
    """A failure is remembered until the machine restarts, which may well cure a card."""
    card = agent.chip, agent.place, agent.text(abi.AMD_AGENT_INFO_UUID)
    passed = cache.key("self-test", *card, *software)
    if cache.get(passed):
        return
    failed = cache.key(passed, _read("/proc/sys/kernel/random/boot_id"))
    if not (reason := (cache.get(failed) or b"").decode()):
        from lanewise.devices.amd.known_answers import BUSY, FAILED, PASSED

        verdict, _, reason = _run(index).partition(" ")
        if verdict == PASSED:
            cache.put(passed, PASSED.encode())
            return
        if verdict == BUSY:
            raise DeviceError(f"its self-test could not run: {reason}")
        reason = reason if verdict == FAILED else f"{verdict} {reason}"
        cache.put(failed, reason.encode())
    raise DeviceError(f"it failed its self-test: {reason}")


def _run(index: int) -> str:
    """The verdict and its reason, or else what became of the test."""
    from lanewise import time_limits
    from lanewise.compiler.server_process import import_folders

    command = built.python, "-I", "-S", "-c", _PROGRAM.format(SECONDS), str(index)
    ended = time_limits.run((*command, *import_folders()), SECONDS, {"LD_PRELOAD": None})
    if ended.status is None:
        return f"no answer in {SECONDS} s"
    ending = f"it ended with status {ended.status} {ended.errors.strip()[-300:]}"
    said = ended.output.strip().rpartition("\n")[2] or " ".join(ending.split())
    return os.fsencode(said).decode(errors="replace")


def _software() -> tuple[object, ...]:
    """The driver, ROCr and its settings, and whether kernels are tested. Keys add our release."""
    stem = "/" + rocr.LIBRARY
    paths = {
        line.split(None, 5)[5] for line in _read("/proc/self/maps").split("\n") if stem in line
    }
    files = [(path, os.stat(path).st_mtime_ns) for path in sorted(filter(os.path.exists, paths))]
    variables = sorted(each for each in os.environ.items() if each[0].startswith("HSA_"))
    driver = os.uname().release, _read("/sys/module/amdgpu/version")
    return *driver, files, variables, compiler.is_installed()


def _read(path: str) -> str:
    with suppress(OSError), open(path, errors="surrogateescape") as file:
        return file.read()
    return ""
