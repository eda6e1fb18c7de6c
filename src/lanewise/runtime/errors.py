"""What the runtime refuses. Each message names the cause."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeVar

from lanewise import log

if TYPE_CHECKING:
    from lanewise.runtime.event import Event

Status = TypeVar("Status")


class LaunchError(Exception):
    """A launch is wrong as given."""


class ArgumentError(LaunchError):
    """An argument was never set, or its memory has been released."""


class GlobalSizeError(LaunchError):
    """There are more work-items than can be counted."""


class OffsetError(LaunchError):
    """An offset takes ids past 64 bits."""


class GroupSizeError(LaunchError):
    """The local size is empty, too big in all, not the required one, or not a needed divisor."""


class ItemSizeError(LaunchError):
    """One dimension of the local size is too big."""


class FaultError(Exception):
    """The error of a launch that failed a check or met a trap. The message is the report."""


class DependencyError(Exception):
    """The error of a command that did not run, because an event that it waited for failed."""


class NotYetError(Exception):
    """Tells a timeline to hold a command, and to start it afresh once `event` has finished."""

    def __init__(self, event: "Event") -> None:
        self.event = event


def translate_error(
    call: str, error: Exception, statuses: Iterable[tuple[type[Exception], Status]], bug: Status
) -> tuple[Status, str]:
    """The status and the reason that a C interface gives for a failed call.

    The first of `statuses` that fits applies. Any other error is a bug of ours, and is logged.
    """
    for kind, status in statuses:
        if isinstance(error, kind):
            return status, str(error).rstrip() or "the host is out of memory"
    log.exception(f"internal error in {call}", error)
    return bug, f"internal error in lanewise: {error!r}"
