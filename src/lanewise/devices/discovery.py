"""Finds the devices that installed packages offer, and says why any is left out.

A package names a function in the entry-point group `lanewise.devices`. It returns a list of
devices, or raises UnavailableError. The list may hold such an error in place of a device. A
function with a true attribute `on_request`, as a simulator's should have, is called only if
LANEWISE_DEVICES names it.
"""

import os
import sys
from _thread import RLock
from importlib import import_module
from typing import Any, NamedTuple, cast, get_origin

from lanewise import built, log, settings
from lanewise.devices.interface import Backend, Device, DeviceInfo, SettingError, UnavailableError

GROUP = "lanewise.devices"
BUILT_IN = {
    "cpu": "lanewise.devices.cpu.device:devices",
    "nvidia": "lanewise.devices.nvidia:devices",
    "amd": "lanewise.devices.amd:devices",
    "riscv": "lanewise.devices.riscv:devices",
}


class Survey(NamedTuple):
    devices: tuple[Device, ...]
    left_out: dict[str, str]  # The reason, by entry-point name.


_lock = RLock()
_survey: Survey | None = None


def survey() -> Survey:
    """The same devices on every call."""
    global _survey
    with _lock:
        if _survey is None:
            _survey = search([*sys.path, os.path.dirname(os.path.dirname(built.FOLDER))])
        return _survey


def search(folders: list[str]) -> Survey:
    """Open the built-in devices, and those of the packages installed in `folders`."""
    wanted = [name.strip() for name in settings.DEVICES.get().split(",") if name.strip()]
    providers = dict(BUILT_IN)
    for folder in dict.fromkeys(folders):
        for name, reference in _entry_points(folder):
            providers.setdefault(name, reference)
    found: dict[str, list[Device]] = {}
    left_out = {name: "no installed package offers it" for name in wanted if name not in providers}
    mistakes = [
        f"{settings.DEVICES.name} names `{name}`, which nothing offers" for name in left_out
    ]
    for name, reference in providers.items():
        try:
            found[name], refusals = _open(name, reference, wanted)
            if refusals:
                left_out[name] = refusals
        except UnavailableError as error:
            left_out[name] = str(error)
            if isinstance(error, SettingError):
                mistakes.append(str(error))
        except (Exception, SystemExit) as error:  # A broken plug-in must harm no other device.
            left_out[name] = f"{reference} failed: {type(error).__name__}: {error}"
            log.exception(f"device {name} failed to open")
    for mistake in dict.fromkeys(mistakes):  # A host would only find that devices are missing.
        log.say(mistake)
    for name, reason in left_out.items():
        log.debug(f"device {name} is left out: {reason}")
    if settings.TRACE.get():
        from lanewise.devices.trace import trace_all

        trace_all(_labelled(found))
    if settings.PROFILE.get():
        from lanewise.devices.profile import profile

        for label, device in _labelled(found).items():
            profile(device, label)
    order = dict.fromkeys(wanted or found)
    return Survey(tuple(device for name in order for device in found.get(name, ())), left_out)


def _labelled(found: dict[str, list[Device]]) -> dict[str, Device]:
    """By the name of its entry point, with a number if that offers several."""
    return {
        f"{name}.{number}" if len(offered) > 1 else name: device
        for name, offered in found.items()
        for number, device in enumerate(offered)
    }


def _open(name: str, reference: str, wanted: list[str]) -> tuple[list[Device], str]:
    """Its devices, and why any others are left out."""
    if wanted and name not in wanted:
        raise UnavailableError(f"{settings.DEVICES.name} does not name it")
    module, _, attribute = reference.partition(":")
    provider = getattr(import_module(module.strip()), attribute.strip())
    if not wanted and getattr(provider, "on_request", False):
        raise UnavailableError(f"it is offered only if {settings.DEVICES.name} names it")
    if (when := settings.SPECIALISE.get()) not in ("", "hot", "always", "never"):
        raise SettingError(f"{settings.SPECIALISE.name} is `{when}`, not hot, always or never")
    if (tiling := settings.TILING.get()) and not tiling.isdecimal():
        raise SettingError(f"{settings.TILING.name} is `{tiling}`, not a number")
    listed = list(provider())
    devices = [each for each in listed if not isinstance(each, UnavailableError)]
    if not all(isinstance(device, Device) for device in devices):
        raise TypeError("it returned something other than devices")
    for device in devices:
        _check(device)
    return devices, "; ".join(str(each) for each in listed if isinstance(each, UnavailableError))


def _check(device: Device) -> None:
    """What would otherwise fail later, in a query or a context that other devices are part of."""
    info = device.info
    if not (isinstance(info, DeviceInfo) and isinstance(device.backend, Backend)):
        raise TypeError("a device's `info` must be a DeviceInfo, and its `backend` a Backend")
    for field, type_ in DeviceInfo.__annotations__.items():
        value, is_required = getattr(info, field), field not in DeviceInfo._field_defaults
        type_ = cast(Any, get_origin(type_)) or type_
        if not isinstance(value, type_) or (type_ is int and not is_required <= value < 2**63):
            raise ValueError(f"a device's `info.{field}` cannot be {value!r}")
    if info.kind not in ("cpu", "gpu", "accelerator"):
        raise ValueError(f"a device's `info.kind` cannot be {info.kind!r}")


def _entry_points(folder: str) -> list[tuple[str, str]]:
    """What `importlib.metadata` would find, whose import alone takes longer than our start-up."""
    found = []
    try:
        packages = sorted(name for name in os.listdir(folder) if name.endswith(".dist-info"))
    except OSError:
        return []
    for package in packages:
        try:
            with open(f"{folder}/{package}/entry_points.txt", "rb", buffering=0) as file:
                text = file.readall().decode(errors="replace")
        except OSError:
            continue
        for line in text.partition(f"[{GROUP}]")[2].splitlines():
            if line.startswith("["):
                break
            name, equals, reference = line.partition("=")
            if equals and not name.startswith(("#", ";")):
                found.append((name.strip(), reference.partition("[")[0].strip()))
    return found
