"""The devices, and which of them runs a launch."""

import os
import re
import sys
from contextvars import ContextVar
from functools import cache
from threading import RLock, local
from typing import Any, NamedTuple, Self

from lanewise import runtime, settings
from lanewise.runtime import DeviceError


class Scope(NamedTuple):
    """What `with` statements have chosen."""

    device: "Device | None" = None
    is_timed: bool = False
    outer: "Scope | None" = None


scope: ContextVar[Scope] = ContextVar("lanewise scope", default=Scope())  # noqa: B039


class Device:
    """Within `with`, it runs the launches of this thread and holds its new arrays."""

    default: "Device | None" = None
    """What `set_device` chose."""

    def __init__(self, native: runtime.Device, label: str) -> None:
        self.native = native
        self.label = label
        """Such as "gpu:0", which `device` takes."""
        self.name = native.info.name
        self.kind = native.info.kind
        """One of "cpu", "gpu" and "accelerator"."""
        self.compute_units = native.info.compute_units
        self.memory_bytes = native.info.memory_bytes
        self.uses_host_memory = native.info.uses_host_memory
        self.context = runtime.Context([native])
        self._queues = local()

    def queue(self, timed: bool = False) -> runtime.Queue:
        """The calling thread's own."""
        queues: dict[str, runtime.Queue] = vars(self._queues)
        if (name := "timed" if timed else "plain") not in queues:
            queues[name] = runtime.Queue(self.context, self.native, timed=timed)
        return queues[name]

    def __enter__(self) -> Self:
        outer = scope.get()
        scope.set(Scope(self, outer.is_timed, outer))
        return self

    def __exit__(self, *exception: object) -> None:
        scope.set(scope.get().outer or Scope())

    def __repr__(self) -> str:
        return f"<lanewise device {self.label}: {self.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return device, (self.label,)


Request = Device | str | int

_lock = RLock()
os.register_at_fork(after_in_child=_lock._at_fork_reinit)  # type: ignore[attr-defined]


@cache
def _all() -> tuple[Device, ...]:
    found: list[Device] = []
    for native in runtime.survey().devices:
        number = sum(each.kind == native.info.kind for each in found)
        found.append(Device(native, f"{native.info.kind}:{number}"))
    return tuple(found)


@cache
def _part(whole: Device, threads: int) -> Device:
    return Device(whole.native.part(threads), whole.label)


def devices() -> list[Device]:
    """Those that can be used. In a Dask worker, the CPU has as many threads as the worker."""
    worker = _dask_worker()
    threads = worker.state.nthreads if worker and not settings.THREADS.get() else sys.maxsize
    with _lock:
        return [
            _part(each, threads) if each.kind == "cpu" and threads < each.compute_units else each
            for each in _all()
        ]


def device(request: Request | None = None) -> Device:
    """By its place in `devices()`, its kind, its label, or part of its name or vendor's.

    Without a request, it is the one now chosen. Raises DeviceError, with the reason.
    """
    request = (scope.get().device or Device.default or 0) if request is None else request
    if isinstance(request, Device):
        return request
    usable = devices()
    if isinstance(request, int):
        found = usable[request : request + 1 or None]
    elif isinstance(request, str):
        text = request.casefold()
        found = [each for each in usable if text in (each.kind, each.label)]
        if text and not re.fullmatch(r"(cpu|gpu|accelerator)(:\d+)?", text):
            found = [each for each in usable if _plain(text) in _plain(_names(each))]
    else:
        raise TypeError(f"a device is chosen by a string or a number, not by {request!r}")
    if not found:
        offered = ", ".join(f"{each.label} ({each.name})" for each in usable) or "none"
        reasons = (
            f"\n  {name} is left out: {why}" for name, why in runtime.survey().left_out.items()
        )
        raise DeviceError(
            f"no device {request!r} can be used; there is {offered}{''.join(reasons)}"
        )
    return found[_rank() % len(found)]


def set_device(request: Request | None) -> None:
    """Choose for the whole process. None goes back to the first of `devices()`."""
    Device.default = None if request is None else device(request)


def _names(device: Device) -> str:
    return f"{device.name} {device.native.info.vendor} {type(device.native).__name__}"


def _plain(text: str) -> str:
    return text.casefold().replace("-", "")


def _dask_worker() -> Any:
    """The one whose task this thread is running."""
    if distributed := sys.modules.get("distributed"):
        try:
            return distributed.get_worker()
        except ValueError:
            return None
    return None


def _rank() -> int:
    """Dask's workers take turns among devices that fit alike, by the number in their names."""
    if not (worker := _dask_worker()):
        return 0
    return int(number[0]) if (number := re.search(r"\d+$", str(worker.name))) else os.getpid()
