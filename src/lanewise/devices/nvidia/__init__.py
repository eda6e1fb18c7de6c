"""NVIDIA GPUs, through the driver's libcuda alone."""

import ctypes

from lanewise.devices.interface import Backend, Device, UnavailableError

LIBRARY = "libcuda.so.1"


def backend_for(name: str) -> Backend:
    """For a name such as `sm_90`."""
    return Backend("lanewise.devices.nvidia.backend", (int(name.removeprefix("sm_")),))


def devices() -> list[Device]:
    try:
        ctypes.CDLL(LIBRARY)
    except OSError:
        raise UnavailableError(f"NVIDIA's driver is not installed: no {LIBRARY}") from None
    from lanewise.devices.nvidia import device  # Only machines with the driver pay for this.

    return device.open_all()
