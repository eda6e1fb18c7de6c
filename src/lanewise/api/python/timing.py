"""How long launches took, and where."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from lanewise.api.python.choice import Device, scope


class Timing(NamedTuple):
    kernel: str
    device: Device
    shape: tuple[int, ...]
    seconds: float
    """That the kernel ran for, by the device's clock."""
    total_seconds: float
    """From the call to its return, with any compiling and copying."""
    bytes_to_device: int
    bytes_from_device: int

    def __str__(self) -> str:
        copied = f", {self.bytes_to_device:,} bytes in, {self.bytes_from_device:,} out"
        return (
            f"{self.kernel}{list(self.shape)} on {self.device.name}: {self.seconds * 1e3:.3f} ms "
            f"of {self.total_seconds * 1e3:.3f}{copied * (not self.device.uses_host_memory)}"
        )


_logs: ContextVar[tuple[list[Timing], ...]] = ContextVar("lanewise timings", default=())


@contextmanager
def timings() -> Iterator[list[Timing]]:
    """A list that gets an entry for each launch that this thread makes within `with`."""
    log: list[Timing] = []
    outer_logs = _logs.set((*_logs.get(), log))
    outer_scope = scope.set(scope.get()._replace(is_timed=True))
    try:
        yield log
    finally:
        scope.reset(outer_scope)
        _logs.reset(outer_logs)


def record(timing: Timing) -> None:
    for log in _logs.get():
        log.append(timing)
