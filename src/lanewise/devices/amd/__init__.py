"""AMD GPUs, through the kernel driver and ROCr alone."""

import os
from collections.abc import Sequence

from lanewise.devices.interface import Backend, Device, UnavailableError

DRIVER = "/dev/kfd"


def backend_for(name: str) -> Backend:
    """For a name such as `gfx1100`."""
    return Backend("lanewise.devices.amd.backend", (name,))


def devices() -> Sequence[Device | UnavailableError]:
    if not os.path.exists(DRIVER):
        raise UnavailableError(f"AMD's kernel driver is not loaded: no {DRIVER}")
    if not os.access(DRIVER, os.R_OK | os.W_OK):
        raise UnavailableError(
            f"no permission to use {DRIVER}: join the group that owns it (usually `render`), "
            "and log in again"
        )
    from lanewise.devices.amd.self_test import open_proven  # Only machines with the driver pay.

    return open_proven()
