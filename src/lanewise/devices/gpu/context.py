"""The guard around each use of a GPU's driver."""

import os

from lanewise.devices.interface import DeviceError

FORKED = "a GPU cannot be used after fork: start the process with spawn"


class GpuContext:
    """The driver may be called within `with`. Entering raises DeviceError if it may not."""

    forked = False

    def __enter__(self) -> None:
        if GpuContext.forked:
            raise DeviceError(FORKED)

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        return


os.register_at_fork(after_in_child=lambda: setattr(GpuContext, "forked", True))
