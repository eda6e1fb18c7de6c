"""Launches one function on one grid."""

import ctypes
import struct
from ctypes import addressof

from lanewise.compiler.gpu.code import HEADER
from lanewise.devices.gpu import grids
from lanewise.devices.gpu.kernels import Function
from lanewise.devices.interface import Grid
from lanewise.devices.nvidia.cuda import cu

_CONFIGURATION = struct.Struct("<7I4xQQI4x")  # A CUlaunchConfig.


class Launcher:
    """All that the driver reads at a launch. Each stream has its own, and patches it."""

    def __init__(self, function: Function, grid: Grid, variables: int, stream: int) -> None:
        self._function = function
        shared = grids.shared_bytes(function.code, grid)
        self._pieces = []
        for blocks, threads, header in grids.pieces(function.code, grid, variables):
            start = _CONFIGURATION.size + 8  # After it comes the list of parameters, then the one.
            memory = ctypes.create_string_buffer(start + HEADER.size + function.code.block_size)
            base, view = addressof(memory), memoryview(memory).cast("B")
            _CONFIGURATION.pack_into(view, 0, *blocks, *threads, shared, stream, 0, 0)
            struct.pack_into(f"<Q{HEADER.size}s", view, _CONFIGURATION.size, base + start, header)
            tail = view[start + HEADER.size - 16 :]
            parameters = ctypes.c_void_p(base + _CONFIGURATION.size)
            call = ctypes.c_void_p(base), ctypes.c_void_p(function.handle), parameters, None
            self._pieces.append((call, tail[:16].cast("Q"), tail[16:]))

    def launch(self, arguments: bytes, backwards: int, print_buffer: int) -> int:
        """Returns the driver's status."""
        for call, words, block in self._pieces:
            words[0], words[1], block[:] = backwards, print_buffer, arguments
            if status := cu.cuLaunchKernelEx(*call):
                return status
        return 0
