"""Launches one kernel on one grid, and learns which of its alternatives is fastest there."""

import ctypes
import struct
from ctypes import addressof
from typing import TYPE_CHECKING, NamedTuple

from lanewise import log
from lanewise.compiler.gpu.code import HEADER, GpuCode, Tiling
from lanewise.devices import gpu_grids
from lanewise.devices.interface import Dispatch, Grid, OutOfResourcesError
from lanewise.devices.nvidia.cuda import cu
from lanewise.devices.race import Race

if TYPE_CHECKING:
    from lanewise.devices.nvidia.modules import NvidiaKernel

_CONFIGURATION = struct.Struct("<7I4xQQI4x")  # A CUlaunchConfig.
_SAMPLES = 3  # Launches that are timed where there is nothing to choose.

Trial = tuple["NvidiaDispatch", int, bytes]  # A launch that is to be timed: by whom and of what.


class Function(NamedTuple):
    handle: int
    code: GpuCode
    image: object  # Keeps it loaded.


class Launcher:
    """All that the driver reads at a launch. Each stream has its own, and patches it."""

    def __init__(self, function: Function, grid: Grid, variables: int, stream: int) -> None:
        self._function = function
        shared = gpu_grids.shared_bytes(function.code, grid)
        self._pieces = []
        for blocks, threads, header in gpu_grids.pieces(function.code, grid, variables):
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


class NvidiaDispatch(Dispatch):
    def __init__(self, kernel: "NvidiaKernel", grid: Grid) -> None:
        super().__init__(kernel, grid)
        self._kernel = kernel
        needed, limit = (
            gpu_grids.shared_bytes(kernel.functions[0].code, grid),
            kernel.module.shared_bytes,
        )
        if needed > limit:
            raise OutOfResourcesError(f"a group needs {needed} bytes of local memory, of {limit}")
        self._launchers: dict[tuple[int, int], Launcher] = {}
        self._race = Race()
        self._chosen = self._launches = self._spent = self._finished = 0
        self._entrants = 1  # Those that the choice was made from.
        self.settled: dict[int, Launcher] = {}
        """By stream, once there is nothing left to time."""

    def usage(self) -> tuple[int, int]:
        return self._spent, self._finished

    def choose(self, arguments: bytes, stream: int) -> tuple[Launcher, Trial | None]:
        """How to launch next, and what to `record` if that launch should be timed."""
        kernel, entrant, trial = self._kernel, self._chosen, None
        is_loaded, entrants = not kernel.pending, len(kernel.functions)
        self._launches += 1
        if entrants != self._entrants:
            entrant = self._race.pick(arguments, entrants)
        if entrants != self._entrants or self._launches <= _SAMPLES:
            trial = self, entrant, arguments
        if not (launcher := self._launchers.get((entrant, stream))):
            launcher = Launcher(
                kernel.functions[entrant], self.grid, kernel.module.variables, stream
            )
            self._launchers[entrant, stream] = launcher
        if is_loaded and not trial:
            self.settled[stream] = launcher
        return launcher, trial

    def record(self, entrant: int, arguments: bytes, nanoseconds: int) -> None:
        self._spent += nanoseconds
        self._finished += 1
        functions = self._kernel.functions[:]
        if len(functions) == self._entrants:
            return
        if scores := self._race.record(arguments, entrant, nanoseconds, len(functions)):
            self._chosen, self._entrants = scores.index(min(scores)), len(functions)
            results = (
                f"{Tiling(*function.code.tiling).describe()} {score / 1e3:.1f}"
                for function, score in zip(functions, scores, strict=True)
            )
            log.debug(f"microseconds by tiling on {self.grid.global_size}: {', '.join(results)}")
