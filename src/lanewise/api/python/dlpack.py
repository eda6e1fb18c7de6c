"""DLPack for memory that is not the host's.

NumPy makes and consumes the capsules, and so sees to ownership. It never touches the elements, and
only the field that names the device has to be changed.
"""

import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray

HOST = 1, 0
CUDA, CUDA_HOST, CUDA_MANAGED = 2, 3, 13

_DEVICE_OFFSETS = {b"dltensor": 8, b"dltensor_versioned": 40}
_LEGACY_STREAM = 1
_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def relabel(capsule: object, device: tuple[int, int]) -> object:
    name = _name(capsule)
    (ctypes.c_int32 * 2).from_address(_pointer(capsule, name) + _DEVICE_OFFSETS[name])[:] = [
        *device
    ]
    return capsule


class Disguise:
    """Holds a producer's memory, which `layout` describes as if it were the host's."""

    def __init__(self, producer: Any) -> None:
        self._producer = producer
        self.layout: NDArray[Any] = np.from_dlpack(self)

    def __dlpack__(self, **options: Any) -> Any:
        return relabel(self._producer.__dlpack__(**options | {"stream": _LEGACY_STREAM}), HOST)
